//! `EntityInput`: why one of an entity's handlers runs.

use std::sync::Arc;

use zonecast_protocol::saved::{Envelope, MailStage, Timer, Topic};
use zonecast_protocol::upstream::Delivery;
use zonecast_protocol::{EntityId, Named, Raw, Tick};

use crate::game::Walked;
use crate::space::Area;

#[derive(Clone, Debug)]
pub(crate) enum EntityInput {
    /// It is new, at the end of a chain of this many spawn hooks.
    Spawn {
        depth: u8,
    },
    Timer(Timer),
    Mail(Envelope),
    /// Its player's command.
    Command(Delivery, Named),
    Hook(Hook),
}

impl EntityInput {
    /// For a timer or mail: its topic, its contents, and whether it is coming back to its sender.
    pub fn mail(&self) -> Option<(Topic, &Raw, bool)> {
        match self {
            EntityInput::Timer(timer) => Some((timer.topic, &timer.mail, false)),
            EntityInput::Mail(it) => Some((it.topic, &it.mail, it.stage == MailStage::Returning)),
            _ => None,
        }
    }

    /// For mail, who first sent it, and so is charged for what handling it costs.
    pub fn payer(&self) -> Option<EntityId> {
        let EntityInput::Mail(Envelope { from, to, stage, topic, .. }) = *self else { return None };
        match stage {
            MailStage::Returning => (from != to).then_some(to),
            _ => (topic != Topic::Proximity).then_some(from),
        }
    }
}

/// Something that the zone has seen happen to an entity.
#[derive(Clone, Debug)]
pub(crate) enum Hook {
    Join,
    Leave,
    /// The area with this number.
    Enter(u32),
    /// The entity may be on another map by now, or the area no longer exist.
    Exit(Arc<Area>),
    Walked(Walked),
    /// Its player has asked for the ability with this index.
    Ability(u8, Tick),
}

impl Hook {
    /// The hook for leaving the area with this tag and name.
    pub fn exit((tag, name): (String, String)) -> Hook {
        Hook::Exit(Arc::new(Area { tag, name, corners: Vec::new(), entrance: None }))
    }

    pub fn name(&self) -> &'static str {
        match self {
            Hook::Join => "on_join",
            Hook::Leave => "on_leave",
            Hook::Enter(_) => "on_enter",
            Hook::Exit(_) => "on_exit",
            Hook::Walked(_) => "on_walked",
            Hook::Ability(..) => "on_ability",
        }
    }
}
