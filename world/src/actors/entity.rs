//! An entity's actor. It lives on its zone's arbiter, and stops when the zone drops its address.

use std::rc::Rc;
use std::sync::Arc;

use actix::{Actor, Context, Handler, Message};
use tracing::Span;

use super::watchdog::Watchdog;
use crate::entity::{EntityState, HandlerCall, HandlerResult};

pub(super) struct EntityActor {
    pub state: EntityState,
    pub watchdog: Arc<Watchdog>,
    pub zone: Rc<Span>,
    /// What a character's handlers log under. It is made when the first one runs.
    pub player: Option<Box<Span>>,
}

impl Actor for EntityActor {
    type Context = Context<Self>;
}

impl Message for HandlerCall {
    type Result = HandlerResult;
}

impl Handler<HandlerCall> for EntityActor {
    type Result = HandlerResult;

    fn handle(&mut self, call: HandlerCall, _: &mut Context<Self>) -> HandlerResult {
        let _zone = self.zone.enter();
        let _player = call.run.player_info.as_ref().map(|player_info| {
            // At the highest level, so that no filter takes it off a warning.
            let span =
                || tracing::error_span!("player", id = call.run.id.0, name = &*player_info.name);
            self.player.get_or_insert_with(|| span().into()).enter()
        });
        self.watchdog.watch(call, |call| self.state.run(call))
    }
}
