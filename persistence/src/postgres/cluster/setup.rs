//! Prepares a database for a cluster: one node takes a lock, migrates the world, and creates the leases.

use std::fmt;
use std::sync::{Arc, Weak};
use std::time::Duration;

use tokio::time::sleep;
use tokio_postgres::types::Type;
use zonecast_protocol::cluster::{LeaseId, SavedInstance};

use super::membership;
use crate::StoreError;
use crate::postgres::client::{BULK_TIMEOUT, Failure, Parameter, PostgresConnection, TIMEOUT};
use crate::postgres::database::Database;
use crate::postgres::rows::{self, optional_number};
use crate::postgres::{changes, schema};
use crate::system::lock;

/// A holder that stalls or is cut off loses the lock with its connection. One that is only busy keeps it,
/// because the store's thread sends keep-alives.
const SET_IDLE_TIMEOUT: &str = "set idle_session_timeout = '10s'";
const KEEP_ALIVE_EVERY: Duration = Duration::from_secs(1);
const RETRY_EVERY: Duration = Duration::from_millis(50);

/// The lock under which one node prepares a world for a cluster. Until it is dropped, no world can join and
/// no other node can set up. Meanwhile the store's commits go through the connection that has the lock, so a
/// node that has lost the lock can write nothing.
pub struct SetupLock {
    database: Arc<Database>,
    connection: Arc<PostgresConnection>,
    fingerprint: u64,
}

impl SetupLock {
    /// Waits for the lock, unless the world is set up for `fingerprint` first.
    pub(in crate::postgres) async fn acquire(
        database: &Arc<Database>,
        fingerprint: u64,
    ) -> Result<Option<SetupLock>, StoreError> {
        let own = database.clone();
        let connect = async move {
            let connection = schema::open(&own.url).await?;
            connection.run(TIMEOUT, SET_IDLE_TIMEOUT).await?;
            Ok(Arc::new(connection))
        };
        let connection = database.run(connect).await?;
        // This ends with the connection, and so does every step below: a caller may give up waiting.
        drop(database.run(keep_alive(Arc::downgrade(&connection))));
        let store = database.url.shown.clone();
        let mut has_lock = false;
        loop {
            // Only a status that is read under the lock is sure to stay true.
            let (recorded, has_worlds, is_restoring) =
                database.run(read_status(connection.clone())).await?;
            if recorded == Some(fingerprint) {
                return Ok(None);
            } else if has_worlds {
                return Err(StoreError::OtherFingerprint { store });
            } else if has_lock && is_restoring {
                return Err(StoreError::UnfinishedRestore(store.to_string()));
            } else if has_lock {
                *lock(&database.setup) = Arc::downgrade(&connection);
                return Ok(Some(SetupLock { database: database.clone(), connection, fingerprint }));
            }
            has_lock = database.run(try_lock(connection.clone())).await?;
        }
    }

    /// Puts everything in the global shard with its characters offline, makes `leases` the cluster's, all
    /// vacant, and lets in the worlds that have this fingerprint.
    pub async fn finish(self, leases: &[LeaseId]) -> Result<(), StoreError> {
        let leases: Vec<_> = leases.iter().map(|lease| lease.0 as i64).collect();
        let (connection, fingerprint) = (self.connection.clone(), self.fingerprint as i64);
        let work = async move {
            let meta = rows::whole_meta(&connection).await?.unwrap_or_default();
            let (shards, lists) = changes::instance_columns(&SavedInstance::by_shard(&meta));
            let sql = "select zonecast.share_out($1, $2), zonecast.write_instances($3, $4)";
            let values: [Parameter; _] = [
                (&fingerprint, Type::INT8),
                (&leases, Type::INT8_ARRAY),
                (&shards, Type::INT8_ARRAY),
                (&lists, Type::BYTEA_ARRAY),
            ];
            connection.query(BULK_TIMEOUT, sql, &values).await?;
            connection.run(TIMEOUT, "select pg_advisory_unlock_all()").await
        };
        self.database.run(work).await
    }
}

impl Drop for SetupLock {
    fn drop(&mut self) {
        let mut setup = lock(&self.database.setup);
        if setup.as_ptr() == Arc::as_ptr(&self.connection) {
            *setup = Weak::new();
        }
        self.connection.close();
    }
}

impl fmt::Debug for SetupLock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SetupLock").field(&self.fingerprint).finish()
    }
}

/// The recorded fingerprint, whether any world is live, and whether a restore has yet to finish.
async fn read_status(
    connection: Arc<PostgresConnection>,
) -> Result<(Option<u64>, bool, bool), Failure> {
    membership::remove_nodes(&connection, None, TIMEOUT).await?;
    let sql = "select fingerprint, exists (select from zonecast.nodes where is_world),
        is_restoring and meta is null from zonecast.world";
    let row = connection.with_timeout(TIMEOUT, connection.client.query_typed_one(sql, &[])).await?;
    Ok((optional_number(&row, "fingerprint")?, row.try_get(1)?, row.try_get(2)?))
}

async fn try_lock(connection: Arc<PostgresConnection>) -> Result<bool, Failure> {
    let has_lock: bool =
        connection.query_value("select pg_try_advisory_lock(zonecast.gate())").await?;
    if !has_lock {
        sleep(RETRY_EVERY).await;
    }
    Ok(has_lock)
}

async fn keep_alive(connection: Weak<PostgresConnection>) -> Result<(), Failure> {
    loop {
        sleep(KEEP_ALIVE_EVERY).await;
        let Some(connection) = connection.upgrade() else { return Ok(()) };
        connection.run(BULK_TIMEOUT, "select").await?;
    }
}
