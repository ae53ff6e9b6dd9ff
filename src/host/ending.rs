//! How a world ends.

use std::time::Duration;

use anyhow::{Error, Result, anyhow};
use tokio::sync::{mpsc, oneshot};

use super::Backups;

/// How long a clean stop waits for the flight recorder, whose disk may be stuck.
const RECORDER_PATIENCE: Duration = Duration::from_secs(5);

pub(crate) struct Ending {
    pub(super) stopped: oneshot::Receiver<()>,
    pub(super) failures: mpsc::UnboundedReceiver<Error>,
    pub(super) recorded: Option<oneshot::Receiver<()>>,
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

    /// Lets the flight recorder write the last ticks of a world that has stopped.
    pub async fn finish(self) {
        if let Some(recorded) = self.recorded {
            _ = tokio::time::timeout(RECORDER_PATIENCE, recorded).await;
        }
    }
}
