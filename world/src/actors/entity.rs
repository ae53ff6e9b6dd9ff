//! An entity's actor. It lives on its zone's arbiter, and stops when the zone drops its address.

use std::sync::Arc;

use actix::{Actor, Context, Handler, Message};

use super::watchdog::Vigil;
use crate::cell::{Cell, Wake, Woken};

pub(super) struct EntityActor {
    pub cell: Cell,
    pub vigil: Arc<Vigil>,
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
        self.vigil.watch(wake, |wake| self.cell.run(wake))
    }
}
