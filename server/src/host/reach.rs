//! Asking things of a running world, and waiting for its answers.

use std::sync::Arc;

use anyhow::{Context, Result};
use tokio::sync::{oneshot, watch};
use zonecast_protocol::EntityId;
use zonecast_protocol::saved::Record;
use zonecast_world::actors::{Inspect, Query, Submit};
use zonecast_world::{World, WorldInput};

use super::Stay;

const STOPPED: &str = "the world is stopping";
const ADRIFT: &str = "the world is out of its cluster, and is waiting for the store";

/// The latest stay.
#[derive(Clone, Default)]
pub(crate) struct WorldHandle(watch::Sender<Option<Arc<Stay>>>);

impl WorldHandle {
    pub(super) fn point_at(&self, stay: Arc<Stay>) {
        self.0.send_replace(Some(stay));
    }

    pub(super) fn has_had_a_stay(&self) -> bool {
        self.0.borrow().is_some()
    }

    /// The one that is running.
    pub fn current_run(&self) -> Result<Arc<Stay>> {
        self.0.borrow().clone().filter(|stay| !stay.is_over()).context(ADRIFT)
    }

    /// Waits until one is.
    pub async fn next_stay(&self) -> Arc<Stay> {
        let mut stays = self.0.subscribe();
        loop {
            match self.current_run() {
                Ok(stay) => return stay,
                Err(_) => _ = stays.changed().await,
            }
        }
    }

    /// Gives the world something for its next tick, if it is running.
    pub(super) fn deliver(&self, item: WorldInput) {
        _ = self.current_run().map(|stay| stay.inbox.deliver(item));
    }

    /// Runs `read` on the world's thread, so it should be quick.
    pub async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&World) -> T + Send + 'static,
    ) -> Result<T> {
        let (answer, answered) = oneshot::channel();
        self.current_run()?.actor.do_send(Query(Box::new(|realm| _ = answer.send(read(realm)))));
        answered.await.context(STOPPED)
    }

    /// An entity that is in the world, with its unsaved fields too.
    pub async fn inspect(&self, id: EntityId) -> Result<Option<Record>> {
        let (answer, answered) = oneshot::channel();
        self.current_run()?.actor.do_send(Inspect(id, answer));
        answered.await.context(STOPPED)
    }

    /// Gives the world something, and waits until what came of it is on disk.
    pub async fn submit(&self, item: WorldInput) -> Result<()> {
        let (saved, is_saved) = oneshot::channel();
        self.current_run()?.actor.do_send(Submit(item, saved));
        is_saved.await.context(STOPPED)
    }
}
