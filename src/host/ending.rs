//! How a world ends.

use std::time::Duration;

use anyhow::{Error, Result, anyhow};
use futures_util::future::join_all;
use tokio::sync::{mpsc, oneshot};

use super::{Backups, Rooms};

/// How long a clean stop waits for the flight recorder and the observers, which may be stuck.
const PATIENCE: Duration = Duration::from_secs(5);

pub(crate) struct Ending {
    pub(super) stopped: oneshot::Receiver<()>,
    pub(super) failures: mpsc::UnboundedReceiver<Error>,
    pub(super) finishing: Vec<oneshot::Receiver<()>>,
    pub(super) backups: Backups,
    pub(super) rooms: Option<Rooms>,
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
            () = failure_of(self.rooms.as_ref()) => {
                Err(anyhow!("the rooms failed, as the log shows; everything acknowledged is saved"))
            }
        }
    }

    /// Lets the flight recorder and the observers take the last ticks of a world that has stopped.
    pub async fn finish(self) {
        self.rooms.iter().flat_map(|rooms| &rooms.archive).for_each(|archive| archive.finish());
        _ = tokio::time::timeout(PATIENCE, join_all(self.finishing)).await;
    }
}

/// Resolves if the lobby dies, which only a bug can cause.
async fn failure_of(rooms: Option<&Rooms>) {
    while rooms.is_none_or(|rooms| rooms.hall.is_running()) {
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
}
