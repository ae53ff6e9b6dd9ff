//! What the world tells a zone before a tick, and what it hears back.

use std::sync::Arc;

use glam::IVec2;

use zonecast_protocol::changes::Event;
use zonecast_protocol::link::SessionMessage;
use zonecast_protocol::recorded::Fact;
use zonecast_protocol::saved::{Envelope, Record};

use zonecast_protocol::{EntityId, Session, Space, Tick, ZoneKey};

use crate::history::{Pose, Scene};
use crate::limits::Quota;
use crate::resident::Resident;
use crate::throttle::Demand;

/// What enters one zone on one tick.
#[derive(Debug, Default)]
pub(crate) struct Intake {
    /// Entities from another zone or from the disk.
    pub arrivals: Vec<Resident>,
    /// Entities that are new, whose spawn hooks have yet to run.
    pub births: Vec<Resident>,
    pub actions: Vec<(EntityId, Session, SessionMessage)>,
    pub envelopes: Vec<Envelope>,
    pub teleports: Vec<(EntityId, IVec2)>,
    /// Characters that an operator sends to a point of any map.
    pub moves: Vec<(EntityId, Space, IVec2)>,
    /// The new records of offline characters that an operator has moved.
    pub saves: Vec<Record>,
    /// What the messages of those who are here have cost beyond their price.
    pub charges: Vec<(EntityId, u32)>,
    /// Characters to delete: those who are here, and any who are offline.
    pub erased: Vec<EntityId>,
    /// The operator's.
    pub events: Vec<Event>,
    /// Its copy of the map is being removed, with all that is in it.
    pub closing: bool,
    /// A gateway has begun to watch it, and needs every entity in full.
    pub roll_call: bool,
    /// It is passing to another world, so everyone in it leaves after this tick.
    pub evacuate: bool,
}

/// The order to run one tick.
#[derive(Debug)]
pub(crate) struct Orders {
    pub zone: ZoneKey,
    pub scene: Arc<Scene>,
    pub intake: Intake,
    pub quota: Quota,
    pub agenda: Agenda,
}

/// What all zones are to do on one tick, besides running it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Agenda {
    /// Whether to save positions.
    pub checkpoint: bool,
    pub next_checkpoint: Tick,
    /// Whether to publish every entity in full, as a new observer needs, and save any that has moved
    /// if this is a checkpoint.
    pub roll_call: bool,
    /// Whether to report what happens, for the flight recorder.
    pub record: bool,
    /// Whether to report the residents as they are now.
    pub keyframe: bool,
    /// How many ticks have been left out before this one.
    pub skipped: u64,
    /// Whether the world is one of a cluster, whose gateways need to be told who leaves a zone.
    pub is_shared: bool,
}

/// What a zone tells the rest of the world after a tick.
#[derive(Debug)]
pub(crate) struct Report {
    pub zone: ZoneKey,
    /// Everyone who ended the tick here.
    pub poses: Arc<Vec<Pose>>,
    /// When it has to run again even if nothing enters it; `None` if it is empty.
    pub due: Option<Tick>,
    pub spawned: Vec<EntityId>,
    /// Despawned, or gone offline.
    pub removed: Vec<Resident>,
    pub emigrants: Vec<(ZoneKey, Resident)>,
    pub outbox: Vec<Envelope>,
    pub ids_used: u64,
    pub demand: Demand,
    /// What messages have cost beyond their price, by sender.
    pub charges: Vec<(EntityId, u32)>,
    pub facts: Vec<(EntityId, Fact)>,
    /// Who was here before the tick, if a keyframe was ordered.
    pub before: Option<Arc<Vec<Resident>>>,
}

impl Report {
    /// The entities whose cells this zone no longer needs.
    pub fn departed(&self) -> impl Iterator<Item = EntityId> {
        self.removed
            .iter()
            .chain(self.emigrants.iter().map(|(_, it)| it))
            .map(|resident| resident.id)
    }
}
