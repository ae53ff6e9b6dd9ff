//! A zone's actor. It runs a tick when asked to, and publishes the batch to its observers.

use std::rc::Rc;
use std::sync::Arc;

use actix::{Actor, Context, Handler, Message, MessageResult};
use tracing::Span;
use zonecast_protocol::changes::Feed;
use zonecast_protocol::saved::Record;
use zonecast_protocol::{EntityId, Space, Tick, ZoneKey};

use super::entity::{ActorHost, ZoneLink};
use super::watchdog::Watchdog;
use crate::setup::Rules;
use crate::zone::{TickRequest, Zone, ZoneReport};

/// Someone who is told a world's changes. It is called on the zones' threads, so it should only
/// pass them on.
pub type Observer = Arc<dyn Fn(Feed) + Send + Sync>;

pub(super) struct ZoneActor {
    zone: Zone<ActorHost>,
    link: Rc<ZoneLink>,
    observers: Arc<[Observer]>,
    /// What its entities' handlers log under. It is made on the first tick.
    span: Option<Span>,
}

impl ZoneActor {
    pub fn new(observers: Arc<[Observer]>, watchdog: Arc<Watchdog>) -> ZoneActor {
        let link = Rc::new(ZoneLink::new(watchdog));
        ZoneActor { zone: Zone::default(), link, observers, span: None }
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
        self.zone.inspect(id, &rules, space, now)
    }
}

impl Message for TickRequest {
    type Result = ZoneReport;
}

impl Handler<TickRequest> for ZoneActor {
    type Result = MessageResult<TickRequest>;

    fn handle(&mut self, request: TickRequest, _: &mut Context<Self>) -> Self::Result {
        let span = &*self.span.get_or_insert_with(|| {
            let ZoneKey { space, x, y } = request.zone;
            let map = &*request.view.rules.map(space).name;
            tracing::error_span!("zone", map, instance = space.instance, x, y)
        });
        let mut entered = None;
        let (batch, report) = self.zone.tick(request, |host, call| {
            entered.get_or_insert_with(|| span.enter());
            host.run(call, &self.link)
        });
        drop(entered);
        if !batch.is_empty() {
            let feed = Feed::Zone(Arc::new(batch));
            self.observers.iter().for_each(|observer| observer(feed.clone()));
        }
        MessageResult(report)
    }
}
