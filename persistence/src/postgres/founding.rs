//! Sharing a world out among a cluster's leases.

use std::fmt;
use std::sync::{Arc, Weak};
use std::time::Duration;

use tokio::time::sleep;
use tokio_postgres::types::Type;
use zonecast_protocol::cluster::LeaseId;

use super::changes::Parameter;
use super::connection::{BULK_PATIENCE, Connection, PATIENCE};
use super::failure::Failure;
use super::rows::optional_number;
use super::{PostgresStore, joining, lock, schema};
use crate::StoreError;

/// A founder that stalls or is cut off loses the lock with its connection. One that is only busy keeps
/// it, because the store's thread speaks for it.
const LIMIT_SILENCE: &str = "set idle_session_timeout = '10s'";
const SPEAK_EVERY: Duration = Duration::from_secs(1);
const ASK_EVERY: Duration = Duration::from_millis(50);

/// The right to prepare a world for a cluster, which keeps out worlds and other founders until it is
/// dropped. Meanwhile its store's commits go through the connection that has the lock, so a founder that
/// has lost the lock can write nothing.
pub struct SetupLock {
    store: PostgresStore,
    connection: Arc<Connection>,
    fingerprint: u64,
}

impl SetupLock {
    /// Waits for the lock, unless the world is shared out for `fingerprint` first.
    pub(super) async fn start(
        store: &PostgresStore,
        fingerprint: u64,
    ) -> Result<Option<SetupLock>, StoreError> {
        let worker = store.worker.clone();
        let connect = async move {
            let connection = schema::open(worker.url()).await?;
            connection.run(PATIENCE, LIMIT_SILENCE).await?;
            Ok(Arc::new(connection))
        };
        let connection = store.worker.run(connect).await?;
        // This ends with the connection, and so does every step below: a caller may give up waiting.
        drop(store.worker.run(keep_alive(Arc::downgrade(&connection))));
        let mut has_lock = false;
        loop {
            // Only a look that is taken with the lock is sure to stay true.
            let (recorded, has_worlds, is_restoring) =
                store.worker.run(look(connection.clone())).await?;
            if recorded == Some(fingerprint) {
                return Ok(None);
            } else if has_worlds {
                return Err(StoreError::OtherFingerprint {
                    store: store.worker.url().shown.clone(),
                });
            } else if has_lock && is_restoring {
                return Err(StoreError::UnfinishedRestore(store.to_string()));
            } else if has_lock {
                *lock(&store.shared.founder) = Arc::downgrade(&connection);
                return Ok(Some(SetupLock { store: store.clone(), connection, fingerprint }));
            }
            has_lock = store.worker.run(try_lock(connection.clone())).await?;
        }
    }

    /// Puts everything in the global shard with its characters offline, makes `leases` the cluster's, all
    /// vacant, and lets in the worlds that have this fingerprint.
    pub async fn finish(self, leases: &[LeaseId]) -> Result<(), StoreError> {
        let leases: Vec<_> = leases.iter().map(|lease| lease.0 as i64).collect();
        let (connection, fingerprint) = (self.connection.clone(), self.fingerprint as i64);
        let work = async move {
            let sql = "select zonecast.share_out($1, $2)";
            let values: [Parameter; _] = [(&fingerprint, Type::INT8), (&leases, Type::INT8_ARRAY)];
            connection.within(BULK_PATIENCE, connection.client.query_typed(sql, &values)).await?;
            connection.run(PATIENCE, "select pg_advisory_unlock_all()").await
        };
        self.store.worker.run(work).await
    }
}

impl Drop for SetupLock {
    fn drop(&mut self) {
        let mut founder = lock(&self.store.shared.founder);
        if founder.as_ptr() == Arc::as_ptr(&self.connection) {
            *founder = Weak::new();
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
async fn look(connection: Arc<Connection>) -> Result<(Option<u64>, bool, bool), Failure> {
    joining::sweep(&connection, None, PATIENCE).await?;
    let sql = "select fingerprint, exists (select from zonecast.nodes where is_world),
        is_restoring and meta is null from zonecast.world";
    let row = connection.within(PATIENCE, connection.client.query_typed_one(sql, &[])).await?;
    Ok((optional_number(&row, "fingerprint")?, row.try_get(1)?, row.try_get(2)?))
}

async fn try_lock(connection: Arc<Connection>) -> Result<bool, Failure> {
    let call =
        connection.client.query_typed_one("select pg_try_advisory_lock(zonecast.gate())", &[]);
    let has_lock: bool = connection.within(PATIENCE, call).await?.try_get(0)?;
    if !has_lock {
        sleep(ASK_EVERY).await;
    }
    Ok(has_lock)
}

async fn keep_alive(connection: Weak<Connection>) -> Result<(), Failure> {
    loop {
        sleep(SPEAK_EVERY).await;
        let Some(connection) = connection.upgrade() else { return Ok(()) };
        connection.run(BULK_PATIENCE, "select").await?;
    }
}
