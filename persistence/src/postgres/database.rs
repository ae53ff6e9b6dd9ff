//! What a [`PostgresStore`](super::PostgresStore) shares with its clones, its sessions and its setup lock.

use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use tokio::sync::watch;
use tokio_postgres::Row;

use super::client::{Connection, Failure, Parameter, Worker};
use super::schema;
use crate::Receipt;
use crate::system::lock;

#[derive(Clone)]
pub struct Database {
    pub worker: Worker,
    pub shared: Arc<Shared>,
}

#[derive(Default)]
pub struct Shared {
    /// The connection of the last call that succeeded, unless another call has taken it.
    idle: Mutex<Option<Connection>>,
    /// The connection that holds the setup lock, while there is one.
    pub setup: Mutex<Weak<Connection>>,
    /// How many cuts have yet to start their transaction. A later commit has to wait for them.
    pub opening_cuts: watch::Sender<usize>,
    pub receipt: Mutex<Option<Receipt>>,
}

impl Database {
    pub async fn take_connection(&self) -> Result<Connection, Failure> {
        let idle = lock(&self.shared.idle).take();
        match idle.filter(|connection| !connection.client.is_closed()) {
            Some(connection) => Ok(connection),
            None => schema::open(self.worker.url()).await,
        }
    }

    pub fn return_connection(&self, connection: Connection) {
        *lock(&self.shared.idle) = Some(connection);
    }

    /// Runs one statement on the idle connection, or on a new one.
    pub async fn query(
        &self,
        timeout: Duration,
        sql: &str,
        values: &[Parameter<'_>],
    ) -> Result<Vec<Row>, Failure> {
        let connection = self.take_connection().await?;
        let rows = connection.query(timeout, sql, values).await?;
        self.return_connection(connection);
        Ok(rows)
    }
}
