//! Fills an empty store in one transaction.

use tokio_postgres::types::Type;
use zonecast_protocol::saved::Entry;

use super::changes::{self, Changes, MetaColumns, Parameter};
use super::connection::{BULK_PATIENCE, Connection, PATIENCE};
use super::failure::Failure;
use super::worker::Worker;
use super::{PostgresStore, schema};
use crate::{Commit, SnapshotError};

const PAGE_ENTRIES: usize = 1_000;

/// The caller reads a file between pages, perhaps from a slow disk.
const BEGIN: &str = "begin; set local idle_in_transaction_session_timeout = '1min'";

impl PostgresStore {
    /// Says whether a store that has no world is waiting for one, and returns whether it was. Blocks.
    pub(crate) fn set_restoring(&self, is_restoring: bool) -> Result<bool, SnapshotError> {
        let store = self.clone();
        let work = async move {
            let sql = "update zonecast.world set is_restoring = $1
                from (select is_restoring as was from zonecast.world) earlier
                where meta is null returning was";
            let (connection, values): (_, [Parameter; _]) =
                (store.borrow().await?, [(&is_restoring, Type::BOOL)]);
            let call = connection.client.query_typed_opt(sql, &values);
            let row = connection.within(BULK_PATIENCE, call).await?;
            store.give_back(connection);
            Ok(row.map(|row| row.try_get(0)).transpose()?)
        };
        self.worker.start_job(work).wait()?.ok_or_else(|| SnapshotError::Occupied(self.to_string()))
    }

    /// Blocks. After an error the connection is dropped, and with it all that was written.
    pub(crate) fn restore(
        &self,
        mut entries: impl Iterator<Item = Result<Entry, SnapshotError>>,
    ) -> Result<(), SnapshotError> {
        let Some(Entry::Meta(meta)) = entries.next().transpose()? else {
            return Err(SnapshotError::Damaged("it does not start with a meta".into()));
        };
        let worker = &self.worker;
        let Some(connection) = worker.start_job(begin(worker.clone())).wait()? else {
            return Err(SnapshotError::Occupied(self.to_string()));
        };
        let (mut entries, mut last) =
            (entries.peekable(), worker.start_job(async { Ok(connection) }));
        while entries.peek().is_some() {
            let mut page = Commit::new(meta.clone());
            for entry in entries.by_ref().take(PAGE_ENTRIES) {
                match entry? {
                    Entry::Meta(_) => unreachable!("a snapshot's reader lets one meta through"),
                    Entry::Envelope(id, envelope) => _ = page.envelopes.insert(id, Some(envelope)),
                    Entry::Entity(record) => _ = page.entities.insert(record.id, Some(record)),
                    Entry::Account(id, account) => _ = page.accounts.insert(id, Some(account)),
                }
            }
            let changes = Changes::plain(page);
            last = worker.start_job(write(last.wait()?, changes));
        }
        Ok(worker.start_job(finish(last.wait()?, MetaColumns::of(&meta))).wait()?)
    }
}

/// `None` if the store has a world.
async fn begin(worker: Worker) -> Result<Option<Connection>, Failure> {
    let connection = schema::open(worker.url()).await?;
    let is_empty = async || {
        let call =
            connection.client.query_typed_one("select meta is null from zonecast.world", &[]);
        Ok::<bool, Failure>(connection.within(PATIENCE, call).await?.try_get(0)?)
    };
    if !is_empty().await? {
        return Ok(None);
    }
    connection.run(BULK_PATIENCE, &format!("{BEGIN}; select zonecast.close_gate()")).await?;
    Ok(is_empty().await?.then_some(connection))
}

async fn write(connection: Connection, changes: Changes) -> Result<Connection, Failure> {
    let (sql, nothing) = (changes::call("write", 2), None::<i64>);
    let parameters = changes.after(&[(&nothing, Type::INT8), (&nothing, Type::INT8)]);
    connection.within(BULK_PATIENCE, connection.client.query_typed(&sql, &parameters)).await?;
    Ok(connection)
}

async fn finish(connection: Connection, meta: MetaColumns) -> Result<(), Failure> {
    let (sql, parameters) = ("select zonecast.replace_meta($1, $2, $3, $4)", meta.parameters());
    connection.within(PATIENCE, connection.client.query_typed(sql, &parameters)).await?;
    connection.run(BULK_PATIENCE, "commit").await
}
