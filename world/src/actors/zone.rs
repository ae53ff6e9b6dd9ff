//! A zone's actor. It runs a tick when asked to, and publishes the batch to its observers.

use std::rc::Rc;
use std::sync::Arc;

use actix::{Actor, ActorFutureExt, Addr, AtomicResponse, Context, Handler, Message, WrapFuture};
use rustc_hash::FxHashMap;
use tracing::Span;
use zonecast_protocol::changes::{Batch, Feed};
use zonecast_protocol::saved::Record;
use zonecast_protocol::{EntityId, Space, Tick, ZoneKey};

use super::entity::EntityActor;
use super::watchdog::Watchdog;
use crate::setup::Rules;
use crate::zone::{Task, TickRequest, Zone, ZoneReport};

/// Someone who is told a world's changes. It is called on the zones' threads, so it should only
/// pass them on.
pub type Observer = Arc<dyn Fn(Feed) + Send + Sync>;

#[derive(Default)]
struct ZoneHost {
    zone: Zone,
    entities: FxHashMap<EntityId, Addr<EntityActor>>,
    watchdog: Arc<Watchdog>,
    /// What its entities' handlers log under. It is made on the first tick.
    span: Option<Rc<Span>>,
}

impl ZoneHost {
    async fn tick(&mut self, request: TickRequest) -> (Batch, ZoneReport) {
        let span = self.span.get_or_insert_with(|| {
            let ZoneKey { space, x, y } = request.zone;
            let map = &*request.view.rules.map(space).name;
            tracing::error_span!("zone", map, instance = space.instance, x, y).into()
        });
        self.zone.begin(request);
        // Reading each mailbox now makes the waits for them overlap.
        let mailboxes = self.zone.queued().filter_map(|id| self.entities.get(&id));
        std::hint::black_box(mailboxes.filter(|mailbox| mailbox.connected()).count());
        while let Some(task) = self.zone.next_task() {
            match task {
                Task::Host(id, state) => {
                    let (watchdog, zone) = (self.watchdog.clone(), span.clone());
                    self.entities
                        .insert(id, EntityActor { state, watchdog, zone, player: None }.start());
                }
                Task::Call(id, call) => {
                    let result = self.entities[&id].send(call).await;
                    self.zone.apply(result.expect("an entity catches its handlers' panics"));
                }
            }
        }
        let (batch, report) = self.zone.finish();
        report.departed().for_each(|id| _ = self.entities.remove(&id));
        (batch, report)
    }
}

pub(super) struct ZoneActor {
    /// Lent to the tick in progress.
    host: Option<Box<ZoneHost>>,
    observers: Arc<[Observer]>,
}

impl ZoneActor {
    pub fn new(observers: Arc<[Observer]>, watchdog: Arc<Watchdog>) -> ZoneActor {
        ZoneActor { host: Some(Box::new(ZoneHost { watchdog, ..ZoneHost::default() })), observers }
    }
}

impl Actor for ZoneActor {
    type Context = Context<Self>;
}

/// Asks for one entity, at the end of this tick.
pub(super) struct Find(pub EntityId, pub Arc<Rules>, pub Space, pub Tick);

impl Message for Find {
    type Result = Option<Record>;
}

impl Handler<Find> for ZoneActor {
    type Result = Option<Record>;

    fn handle(
        &mut self,
        Find(id, rules, space, now): Find,
        _: &mut Context<Self>,
    ) -> Option<Record> {
        self.host.as_ref()?.zone.inspect(id, &rules, space, now)
    }
}

impl Message for TickRequest {
    type Result = ZoneReport;
}

impl Handler<TickRequest> for ZoneActor {
    type Result = AtomicResponse<Self, ZoneReport>;

    fn handle(&mut self, request: TickRequest, _: &mut Context<Self>) -> Self::Result {
        let mut host = self.host.take().expect("a zone runs one tick at a time");
        let tick = async move { (host.tick(request).await, host) };
        AtomicResponse::new(Box::pin(tick.into_actor(self).map(
            |((batch, report), host), actor, _| {
                actor.host = Some(host);
                if !batch.is_empty() {
                    let feed = Feed::Zone(Arc::new(batch));
                    actor.observers.iter().for_each(|observer| observer(feed.clone()));
                }
                report
            },
        )))
    }
}
