//! How a stay ends.

use std::time::Duration;

use anyhow::{Error, Result, anyhow};
use futures_util::future::join_all;
use tokio::sync::{mpsc, oneshot};
use zonecast_world::actors::Stop;

use super::Stay;
use super::rooms::Rooms;

/// How long to wait for the flight recorder and the observers, which may be stuck.
const PATIENCE: Duration = Duration::from_secs(5);

pub(super) struct Ending {
    pub stopped: oneshot::Receiver<()>,
    pub failures: mpsc::UnboundedReceiver<Error>,
    pub finishing: Vec<oneshot::Receiver<()>>,
    pub rooms: Option<Rooms>,
}

impl Ending {
    /// Waits until the world has stopped with everything saved, or has failed.
    pub async fn wait(&mut self) -> Result<()> {
        tokio::select! {
            biased;
            stopped = &mut self.stopped => stopped.map_err(|_| {
                anyhow!("the world failed, as the log shows; everything acknowledged is saved")
            }),
            Some(error) = self.failures.recv() => Err(error),
            () = failure_of(self.rooms.as_ref()) => {
                Err(anyhow!("the rooms failed, as the log shows; everything acknowledged is saved"))
            }
        }
    }

    /// Has the world save everything and stop, and waits likewise.
    pub async fn stop(&mut self, stay: &Stay) -> Result<()> {
        stay.actor.do_send(Stop);
        self.wait().await
    }

    /// Lets the flight recorder and the observers take the last ticks of a world that has stopped.
    pub async fn finish(self) {
        await_threads(self.finishing).await;
    }
}

pub(super) async fn await_threads(threads: impl IntoIterator<Item = oneshot::Receiver<()>>) {
    _ = tokio::time::timeout(PATIENCE, join_all(threads)).await;
}

/// Resolves if the lobby dies, which only a bug can cause.
async fn failure_of(rooms: Option<&Rooms>) {
    while rooms.is_none_or(|rooms| rooms.room_host.is_running()) {
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
}
