//! Asking things of a running world, and waiting for its answers.

use actix::Addr;
use anyhow::{Context, Result};
use tokio::sync::oneshot;
use zonecast_protocol::EntityId;
use zonecast_protocol::saved::Record;
use zonecast_world::actors::{Inbox, Inspect, Look, Submit, WorldActor};
use zonecast_world::{Inbound, Realm};

const STOPPED: &str = "the world is stopping";

#[derive(Clone)]
pub(crate) struct Reach {
    pub(super) actor: Addr<WorldActor>,
    pub(super) inbox: Inbox,
}

impl Reach {
    /// Runs `read` on the world's thread, so it should be quick.
    pub async fn look<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Realm) -> T + Send + 'static,
    ) -> Result<T> {
        let (answer, answered) = oneshot::channel();
        self.actor.do_send(Look(Box::new(|realm| _ = answer.send(read(realm)))));
        answered.await.context(STOPPED)
    }

    /// An entity that is in the world, with its unsaved fields too.
    pub async fn inspect(&self, id: EntityId) -> Result<Option<Record>> {
        let (answer, answered) = oneshot::channel();
        self.actor.do_send(Inspect(id, answer));
        answered.await.context(STOPPED)
    }

    /// Gives the world something, and waits until what came of it is on disk.
    pub async fn submit(&self, item: Inbound) -> Result<()> {
        let (saved, is_saved) = oneshot::channel();
        self.actor.do_send(Submit(item, saved));
        is_saved.await.context(STOPPED)
    }
}
