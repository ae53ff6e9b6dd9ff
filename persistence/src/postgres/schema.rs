//! Creates the store's tables, and brings them up to date.

use zonecast_protocol::saved::FORMAT;

use super::client::{BULK_TIMEOUT, Failure, PostgresConnection, TIMEOUT, Url};
use super::index;
use crate::StoreError;

/// A store's version is how many of these it has been through. Never change one that has been released.
const MIGRATIONS: [&str; 7] = [
    include_str!("sql/001_tables.sql"),
    include_str!("sql/002_members.sql"),
    include_str!("sql/003_commits.sql"),
    include_str!("sql/004_exchange.sql"),
    include_str!("sql/005_receipts.sql"),
    include_str!("sql/006_shares.sql"),
    include_str!("sql/007_indexes.sql"),
];
const VERSION: u32 = MIGRATIONS.len() as u32;

const LOCK: &str = "begin; select pg_advisory_xact_lock(x'7a6f6e6563617301'::bigint)";

const RUNNING: &str = "select from zonecast.nodes
    where is_world and beat_at between clock_timestamp() - lease and clock_timestamp() limit 1";

/// Connects to a store that has this release's schema, making it so if need be.
pub async fn open(url: &Url) -> Result<PostgresConnection, Failure> {
    migrate(PostgresConnection::open(url).await?, url).await
}

pub async fn migrate(
    connection: PostgresConnection,
    url: &Url,
) -> Result<PostgresConnection, Failure> {
    if versions(&connection, url).await? == Some((VERSION, FORMAT)) {
        return Ok(connection);
    }
    connection.run(BULK_TIMEOUT, LOCK).await?;
    let found = versions(&connection, url).await?;
    if found.is_none() {
        connection.run(TIMEOUT, include_str!("sql/000_version.sql")).await?;
    }
    // Running worlds of the old release would be refused at their next start, even if this call is only
    // `cluster status`.
    if found.is_some() && !connection.query(TIMEOUT, RUNNING, &[]).await?.is_empty() {
        let cause = "worlds of an earlier release are running on it, and this one has to change its \
                     schema: stop them first";
        return Err(Failure::Refused(cause.into()));
    }
    for migration in &MIGRATIONS[found.map_or(0, |(version, _)| version as usize)..] {
        connection.run(BULK_TIMEOUT, migration).await?;
    }
    index::fill(&connection).await?;
    let finish =
        format!("update zonecast.version set schema = {VERSION}, format = {FORMAT}; commit");
    connection.run(TIMEOUT, &finish).await?;
    Ok(connection)
}

/// The store's schema and format, if it has any and neither is too new.
async fn versions(
    connection: &PostgresConnection,
    url: &Url,
) -> Result<Option<(u32, u32)>, Failure> {
    let ask = |sql| connection.with_timeout(TIMEOUT, connection.client.query_typed_opt(sql, &[]));
    let table = "select from pg_tables where schemaname = 'zonecast' and tablename = 'version'";
    if ask(table).await?.is_none() {
        return Ok(None);
    }
    let row = ask("select schema, format from zonecast.version").await?;
    let row = row.ok_or_else(|| Failure::Refused("zonecast.version is empty".into()))?;
    let (schema, format) = (row.try_get::<_, i32>(0)? as u32, row.try_get::<_, i32>(1)? as u32);
    for (what, found, known) in [("schema", schema, VERSION), ("format", format, FORMAT)] {
        if found > known {
            let store = url.shown.clone();
            return Err(StoreError::NewerSchema { store, what, found, known }.into());
        }
    }
    Ok(Some((schema, format)))
}
