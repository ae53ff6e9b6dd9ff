//! An entity's actor. It starts with the entity's first handler in a zone, and stops when the entity leaves.
//!
//! Its zone polls it, and not the arbiter. A zone waits for each handler anyway, and a task of its own for each
//! entity would add two trips through the scheduler to every one.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use actix::dev::ContextFut;
use actix::{Actor, Addr, Context, Handler, Message};
use futures_util::FutureExt;
use tracing::Span;
use zonecast_maths::prefetch;

use super::watchdog::Watchdog;
use crate::entity::{EntityHost, EntityState, HandlerCall, HandlerResult};

/// What the entity actors of one zone share with it.
pub(super) struct ZoneLink {
    watchdog: Arc<Watchdog>,
    /// The result of the handler that has just run.
    result: Cell<Option<HandlerResult>>,
}

impl ZoneLink {
    pub fn new(watchdog: Arc<Watchdog>) -> ZoneLink {
        ZoneLink { watchdog, result: Cell::new(None) }
    }
}

struct EntityActor {
    state: EntityState,
    zone: Rc<ZoneLink>,
    /// What a character's handlers log under. It is made when the first one runs.
    player: Option<Box<Span>>,
}

impl Actor for EntityActor {
    type Context = Context<Self>;
}

impl Message for HandlerCall {
    type Result = ();
}

impl Handler<HandlerCall> for EntityActor {
    type Result = ();

    fn handle(&mut self, call: HandlerCall, _: &mut Context<Self>) {
        let _player = call.run.player_info.as_ref().map(|player_info| {
            // At the highest level, so that no filter takes it off a warning.
            let span =
                || tracing::error_span!("player", id = call.run.id.0, name = &*player_info.name);
            self.player.get_or_insert_with(|| span().into()).enter()
        });
        self.zone.result.set(Some(self.zone.watchdog.watch(call, |call| self.state.run(call))));
    }
}

struct RunningActor {
    address: Addr<EntityActor>,
    context: ContextFut<EntityActor, Context<EntityActor>>,
}

/// A zone's hold on one entity's actor.
#[derive(Default)]
pub(super) struct ActorHost(Option<Box<RunningActor>>);

impl ActorHost {
    /// Sends the actor a call, and runs it until it has answered.
    pub fn run(&mut self, call: HandlerCall, zone: &Rc<ZoneLink>) -> HandlerResult {
        let actor = self.0.get_or_insert_with(|| {
            let actor =
                EntityActor { state: EntityState::default(), zone: zone.clone(), player: None };
            let context = Context::new().into_future(actor);
            Box::new(RunningActor { address: context.address(), context })
        });
        actor.address.do_send(call);
        (&mut actor.context).now_or_never();
        zone.result.take().expect("an entity answers each call at once")
    }
}

impl EntityHost for ActorHost {
    fn prefetch(&self, depth: usize) {
        match (&self.0, depth) {
            (Some(actor), 0) => prefetch(&**actor),
            // This reads its mailbox.
            (Some(actor), _) => _ = std::hint::black_box(actor.address.connected()),
            (None, _) => {}
        }
    }
}
