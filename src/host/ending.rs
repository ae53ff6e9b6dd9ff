//! How a world ends.

use std::time::Duration;

use anyhow::{Error, Result, anyhow};
use futures_util::future::join_all;
use tokio::sync::{mpsc, oneshot};

use super::Backups;

/// How long a clean stop waits for the flight recorder and the observers, which may be stuck.
const PATIENCE: Duration = Duration::from_secs(5);

pub(crate) struct Ending {
    pub(super) stopped: oneshot::Receiver<()>,
    pub(super) failures: mpsc::UnboundedReceiver<Error>,
    pub(super) finishing: Vec<oneshot::Receiver<()>>,
    pub(super) backups: Backups,
}

impl Ending {
    /// Waits until the world has stopped with everything saved, or has failed.
    pub async fn wait(&mut self) -> Result<()> {
        tokio::select! {
            biased;
            stopped = &mut self.stopped => stopped.map_err(|_| {
                anyhow!("the world failed, as the log shows; everything acknowledged is saved")
            }),
            Some(error) = self.failures.recv() => Err(self.backups.explain(error)),
        }
    }

    /// Lets the flight recorder and the observers take the last ticks of a world that has stopped.
    pub async fn finish(self) {
        _ = tokio::time::timeout(PATIENCE, join_all(self.finishing)).await;
    }
}
