//! An entity's actor. It lives on its zone's arbiter, and stops when the zone drops its address.

use std::rc::Rc;
use std::sync::Arc;

use actix::{Actor, Context, Handler, Message};
use tracing::Span;

use super::watchdog::Vigil;
use crate::cell::{Cell, Wake, Woken};

pub(super) struct EntityActor {
    pub cell: Cell,
    pub vigil: Arc<Vigil>,
    pub zone: Rc<Span>,
    /// What a character's handlers log under. It is made on the first wake.
    pub player: Option<Box<Span>>,
}

impl Actor for EntityActor {
    type Context = Context<Self>;
}

impl Message for Wake {
    type Result = Woken;
}

impl Handler<Wake> for EntityActor {
    type Result = Woken;

    fn handle(&mut self, wake: Wake, _: &mut Context<Self>) -> Woken {
        let _zone = self.zone.enter();
        let _player = wake.turn.persona.as_ref().map(|persona| {
            // At the highest level, so that no filter takes it off a warning.
            let span =
                || tracing::error_span!("player", id = wake.turn.id.0, name = &*persona.name);
            self.player.get_or_insert_with(|| span().into()).enter()
        });
        self.vigil.watch(wake, |wake| self.cell.run(wake))
    }
}
