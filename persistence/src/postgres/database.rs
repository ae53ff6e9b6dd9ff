//! What a [`PostgresStore`](super::PostgresStore) shares with its clones, its sessions and its setup lock.
//!
//! Their connections all run on one thread. Callers only wait for it, so they may be on any runtime, and a busy
//! caller does not delay a query.

use std::sync::{Arc, Mutex, Weak, mpsc};
use std::time::Duration;
use std::{io, panic, thread};

use tokio::runtime::{Builder, Handle};
use tokio::sync::{oneshot, watch};
use tokio_postgres::Row;

use super::client::{Failure, Parameter, PostgresConnection, Url};
use super::schema;
use crate::system::lock;
use crate::{Receipt, StoreError};

pub struct Database {
    pub url: Url,
    /// The connection that holds the setup lock, while there is one.
    pub setup: Mutex<Weak<PostgresConnection>>,
    /// How many cuts have yet to start their transaction. A later commit has to wait for them.
    pub opening_cuts: watch::Sender<usize>,
    pub receipt: Mutex<Option<Receipt>>,
    /// The connection of the last call that succeeded, unless another call has taken it.
    idle: Mutex<Option<PostgresConnection>>,
    runtime: Handle,
    /// The thread ends when this is dropped.
    _running: oneshot::Sender<()>,
}

impl Database {
    /// Starts the thread, and does not connect yet.
    pub fn start(url: Url) -> io::Result<Arc<Database>> {
        let (_running, stopped) = oneshot::channel();
        let (report, started) = mpsc::channel();
        // A runtime cannot be dropped within another, so it is the thread's from the start.
        thread::Builder::new().name("postgres".into()).spawn(move || {
            match Builder::new_current_thread().enable_io().enable_time().build() {
                Ok(runtime) => {
                    _ = report.send(Ok(runtime.handle().clone()));
                    _ = runtime.block_on(stopped);
                }
                Err(error) => _ = report.send(Err(error)),
            }
        })?;
        let runtime = started.recv().map_err(io::Error::other)??;
        let (setup, opening_cuts, receipt, idle) = Default::default();
        Ok(Arc::new(Database { url, setup, opening_cuts, receipt, idle, runtime, _running }))
    }

    /// Starts `work` at once. It goes on to its end even if the future is dropped.
    pub fn run<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T, Failure>> + Send + 'static,
    ) -> impl Future<Output = Result<T, StoreError>> {
        let task = self.runtime.spawn(work);
        async move {
            let outcome = task.await.unwrap_or_else(|it| panic::resume_unwind(it.into_panic()));
            outcome.map_err(|failure| failure.at(&self.url.shown))
        }
    }

    /// Starts `work` at once, for a caller that blocks.
    pub fn start_call<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl Future<Output = Result<T, Failure>> + Send + 'static,
    ) -> BlockingCall<T> {
        let (report, outcome) = mpsc::channel();
        self.runtime.spawn(async move { _ = report.send(work.await) });
        BlockingCall { database: self.clone(), outcome }
    }

    pub async fn take_connection(&self) -> Result<PostgresConnection, Failure> {
        let idle = lock(&self.idle).take();
        match idle.filter(|connection| !connection.client.is_closed()) {
            Some(connection) => Ok(connection),
            None => schema::open(&self.url).await,
        }
    }

    pub fn return_connection(&self, connection: PostgresConnection) {
        *lock(&self.idle) = Some(connection);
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

pub struct BlockingCall<T> {
    database: Arc<Database>,
    outcome: mpsc::Receiver<Result<T, Failure>>,
}

impl<T> BlockingCall<T> {
    pub fn wait(self) -> Result<T, StoreError> {
        let outcome = self.outcome.recv().expect("the store's thread does not panic");
        outcome.map_err(|failure| failure.at(&self.database.url.shown))
    }
}
