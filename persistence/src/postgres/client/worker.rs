//! The thread that runs a store's connections. Callers only wait for it, so they may be on any runtime, and a
//! busy caller does not delay a query.

use std::sync::{Arc, mpsc};
use std::{io, panic, thread};

use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;

use super::failure::Failure;
use super::url::Url;
use crate::StoreError;

/// The thread ends when the last clone is dropped.
#[derive(Clone)]
pub struct Worker(Arc<Shared>);

struct Shared {
    url: Url,
    runtime: Handle,
    _running: oneshot::Sender<()>,
}

impl Worker {
    pub fn start(url: Url) -> io::Result<Worker> {
        let (running, stopped) = oneshot::channel();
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
        Ok(Worker(Arc::new(Shared { url, runtime, _running: running })))
    }

    pub fn url(&self) -> &Url {
        &self.0.url
    }

    /// Starts `work` at once. It goes on to its end even if the future is dropped.
    pub fn run<T, W>(&self, work: W) -> impl Future<Output = Result<T, StoreError>> + use<T, W>
    where
        T: Send + 'static,
        W: Future<Output = Result<T, Failure>> + Send + 'static,
    {
        let (worker, task) = (self.clone(), self.0.runtime.spawn(work));
        async move {
            let outcome = task.await.unwrap_or_else(|it| panic::resume_unwind(it.into_panic()));
            outcome.map_err(|failure| failure.at(&worker.url().shown))
        }
    }

    /// Starts `work` at once, for a caller that blocks.
    pub fn start_job<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T, Failure>> + Send + 'static,
    ) -> Job<T> {
        let (report, outcome) = mpsc::channel();
        self.0.runtime.spawn(async move { _ = report.send(work.await) });
        Job { worker: self.clone(), outcome }
    }
}

pub struct Job<T> {
    worker: Worker,
    outcome: mpsc::Receiver<Result<T, Failure>>,
}

impl<T> Job<T> {
    pub fn wait(self) -> Result<T, StoreError> {
        let outcome = self.outcome.recv().expect("the store's thread does not panic");
        outcome.map_err(|failure| failure.at(&self.worker.url().shown))
    }
}
