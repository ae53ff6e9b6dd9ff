//! Fills an empty database from a snapshot, in one transaction.

use std::sync::Arc;

use tokio_postgres::types::Type;
use zonecast_protocol::saved::SavedEntry;

use super::changes::{self, MetaColumns, RowChanges};
use super::client::{BULK_TIMEOUT, Failure, PostgresConnection, TIMEOUT};
use super::database::Database;
use super::schema;
use crate::{Commit, SnapshotError};

const PAGE_ENTRIES: usize = 1_000;

/// The caller reads a file between pages, perhaps from a slow disk.
const BEGIN: &str = "begin; set local idle_in_transaction_session_timeout = '1min'";

fn occupied(database: &Database) -> SnapshotError {
    SnapshotError::Occupied(database.url.shown.to_string())
}

/// Marks whether a store that has no world is waiting for a restore, and returns whether it was. Blocks.
pub fn set_restoring(database: &Arc<Database>, is_restoring: bool) -> Result<bool, SnapshotError> {
    let own = database.clone();
    let work = async move {
        let sql = "update zonecast.world set is_restoring = $1
            from (select is_restoring as was from zonecast.world) earlier where meta is null returning was";
        let row = own.query(BULK_TIMEOUT, sql, &[(&is_restoring, Type::BOOL)]).await?.pop();
        Ok(row.map(|row| row.try_get(0)).transpose()?)
    };
    database.start_call(work).wait()?.ok_or_else(|| occupied(database))
}

/// Blocks. After an error the connection is dropped, and with it all that was written.
pub fn fill(
    database: &Arc<Database>,
    mut entries: impl Iterator<Item = Result<SavedEntry, SnapshotError>>,
) -> Result<(), SnapshotError> {
    let Some(SavedEntry::Meta(meta)) = entries.next().transpose()? else {
        return Err(SnapshotError::Damaged("it does not start with a meta".into()));
    };
    let connection =
        database.start_call(begin(database.clone())).wait()?.ok_or_else(|| occupied(database))?;
    let mut last = database.start_call(async { Ok(connection) });
    let mut entries = entries.peekable();
    while entries.peek().is_some() {
        let mut page = Commit::new(meta.clone());
        for entry in entries.by_ref().take(PAGE_ENTRIES) {
            match entry? {
                SavedEntry::Meta(_) => unreachable!("a snapshot's reader lets one meta through"),
                SavedEntry::Envelope(id, envelope) => _ = page.envelopes.insert(id, Some(envelope)),
                SavedEntry::Entity(record) => _ = page.entities.insert(record.id, Some(record)),
                SavedEntry::Account(id, account) => _ = page.accounts.insert(id, Some(account)),
            }
        }
        let changes = RowChanges::without_cluster(page);
        last = database.start_call(write(last.wait()?, changes));
    }
    Ok(database.start_call(finish(last.wait()?, MetaColumns::of(&meta))).wait()?)
}

/// `None` if the store has a world.
async fn begin(database: Arc<Database>) -> Result<Option<PostgresConnection>, Failure> {
    let connection = schema::open(&database.url).await?;
    let is_empty = || connection.query_value::<bool>("select meta is null from zonecast.world");
    if !is_empty().await? {
        return Ok(None);
    }
    connection.run(BULK_TIMEOUT, &format!("{BEGIN}; select zonecast.close_gate()")).await?;
    Ok(is_empty().await?.then_some(connection))
}

async fn write(
    connection: PostgresConnection,
    changes: RowChanges,
) -> Result<PostgresConnection, Failure> {
    let (sql, nothing) = (changes::statement("write", 2), None::<i64>);
    let parameters = changes.parameters_after(&[(&nothing, Type::INT8), (&nothing, Type::INT8)]);
    connection.query(BULK_TIMEOUT, &sql, &parameters).await?;
    Ok(connection)
}

async fn finish(connection: PostgresConnection, meta: MetaColumns) -> Result<(), Failure> {
    let (sql, parameters) = ("select zonecast.replace_meta($1, $2, $3, $4)", meta.parameters());
    connection.query(TIMEOUT, sql, &parameters).await?;
    connection.run(BULK_TIMEOUT, "commit").await
}
