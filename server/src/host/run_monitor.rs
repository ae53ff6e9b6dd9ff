//! Waits for a run of the world to end, cleanly or not.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Error, Result, anyhow};
use futures_util::future::join_all;
use tokio::sync::{mpsc, oneshot};
use zonecast_rooms::RoomHost;

use super::dispatcher::Dispatcher;
use crate::node::Node;

/// How long to wait for the flight recorder and the observers, which may be stuck.
const THREAD_TIMEOUT: Duration = Duration::from_secs(5);

pub(crate) struct RunMonitor {
    pub(super) dispatcher: Arc<Dispatcher>,
    pub(super) stopped: oneshot::Receiver<()>,
    pub(super) failures: mpsc::UnboundedReceiver<Error>,
    /// One for the flight recorder's thread, and one for each of the game's observers.
    pub(super) observers_done: Vec<oneshot::Receiver<()>>,
}

impl RunMonitor {
    /// Once `stop` resolves, has the world save everything and stop. Returns early if the world fails.
    pub async fn run_until(&mut self, stop: impl Future<Output = ()>) -> Result<()> {
        tokio::select! {
            ended = self.wait_for_end() => return ended,
            () = stop => {}
        }
        self.dispatcher.dispatch(Node::stop);
        self.wait_for_end().await
    }

    async fn wait_for_end(&mut self) -> Result<()> {
        tokio::select! {
            biased;
            stopped = &mut self.stopped => stopped.map_err(|_| {
                anyhow!("the world failed, as the log shows; everything acknowledged is saved")
            }),
            Some(error) = self.failures.recv() => Err(error),
            () = wait_for_failure(self.dispatcher.rooms.as_ref().map(|it| &it.host)) => {
                Err(anyhow!("the rooms failed, as the log shows; everything acknowledged is saved"))
            }
        }
    }

    /// Lets the flight recorder and the observers take the last ticks of a world that has stopped.
    pub async fn wait_for_observers(self) {
        wait_for_threads(self.observers_done).await;
    }
}

pub(super) async fn wait_for_threads(threads: impl IntoIterator<Item = oneshot::Receiver<()>>) {
    _ = tokio::time::timeout(THREAD_TIMEOUT, join_all(threads)).await;
}

/// Resolves if the lobby dies, which only a bug can cause.
async fn wait_for_failure(rooms: Option<&RoomHost>) {
    while rooms.is_none_or(RoomHost::is_running) {
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
}
