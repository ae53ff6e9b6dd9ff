//! A zone's actor. It runs a tick when ordered to, and publishes the batch to its observers.

use std::rc::Rc;
use std::sync::Arc;

use actix::{Actor, ActorFutureExt, Addr, AtomicResponse, Context, Handler, Message, WrapFuture};
use rustc_hash::FxHashMap;
use tracing::Span;
use zonecast_protocol::changes::{Batch, Feed};
use zonecast_protocol::saved::Record;
use zonecast_protocol::{EntityId, Space, Tick, ZoneKey};

use super::Observers;
use super::entity::EntityActor;
use super::watchdog::Vigil;
use crate::orders::{Orders, Report};
use crate::rules::Rules;
use crate::zone::{Task, Zone};

#[derive(Default)]
struct Household {
    zone: Zone,
    entities: FxHashMap<EntityId, Addr<EntityActor>>,
    vigil: Arc<Vigil>,
    /// What its entities' handlers log under. It is made on the first tick.
    span: Option<Rc<Span>>,
}

impl Household {
    async fn tick(&mut self, orders: Orders) -> (Batch, Report) {
        let span = self.span.get_or_insert_with(|| {
            let ZoneKey { space, x, y } = orders.zone;
            let map = &*orders.scene.rules.map(space).name;
            tracing::error_span!("zone", map, instance = space.instance, x, y).into()
        });
        self.zone.begin(orders);
        // Reading each mailbox now makes the waits for them overlap.
        let mailboxes = self.zone.queued().filter_map(|id| self.entities.get(&id));
        std::hint::black_box(mailboxes.filter(|mailbox| mailbox.connected()).count());
        while let Some(task) = self.zone.next_task() {
            match task {
                Task::Host(id, cell) => {
                    let (vigil, zone) = (self.vigil.clone(), span.clone());
                    self.entities
                        .insert(id, EntityActor { cell, vigil, zone, player: None }.start());
                }
                Task::Wake(id, wake) => {
                    let woken = self.entities[&id].send(wake).await;
                    self.zone.apply(woken.expect("a cell catches its handlers' panics"));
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
    household: Option<Box<Household>>,
    observers: Observers,
}

impl ZoneActor {
    pub fn new(observers: Observers, vigil: Arc<Vigil>) -> ZoneActor {
        ZoneActor {
            household: Some(Box::new(Household { vigil, ..Household::default() })),
            observers,
        }
    }
}

impl Actor for ZoneActor {
    type Context = Context<Self>;
}

/// Replaces the zone's observers, from its next tick on.
pub(super) struct Observe(pub Observers);

impl Message for Observe {
    type Result = ();
}

impl Handler<Observe> for ZoneActor {
    type Result = ();

    fn handle(&mut self, Observe(observers): Observe, _: &mut Context<Self>) {
        self.observers = observers;
    }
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
        self.household.as_ref()?.zone.inspect(id, &rules, space, now)
    }
}

impl Message for Orders {
    type Result = Report;
}

impl Handler<Orders> for ZoneActor {
    type Result = AtomicResponse<Self, Report>;

    fn handle(&mut self, orders: Orders, _: &mut Context<Self>) -> Self::Result {
        let mut household = self.household.take().expect("a zone runs one tick at a time");
        let tick = async move { (household.tick(orders).await, household) };
        AtomicResponse::new(Box::pin(tick.into_actor(self).map(
            |((batch, report), household), actor, _| {
                actor.household = Some(household);
                if !batch.is_empty() {
                    let batch = Arc::new(batch);
                    actor
                        .observers
                        .values()
                        .for_each(|observer| observer(Feed::Zone(batch.clone())));
                }
                report
            },
        )))
    }
}
