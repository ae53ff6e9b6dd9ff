//! What the world sends a zone before a tick, and what the zone reports after it.

use std::sync::Arc;

use glam::IVec2;
use zonecast_maths::terrain::Solid;
use zonecast_protocol::changes::{Audience, PublishedEvent};
use zonecast_protocol::link::SessionMessage;
use zonecast_protocol::recorded::Fact;
use zonecast_protocol::saved::{Envelope, Record};
use zonecast_protocol::{EntityId, Named, Raw, SessionKey, Space, Tick, ZoneKey};

use crate::entity::{KindHandlers, LiveEntity};
use crate::handler::{OUTSIDE, WorldView};
use crate::limits::{CommandLoad, Quota};
use crate::space::{PublicState, Segment};

/// What enters one zone on one tick.
#[derive(Debug, Default)]
pub(crate) struct ZoneInbox {
    /// Entities from another zone or from the disk.
    pub arrivals: Vec<LiveEntity>,
    /// Entities that are new, whose spawn hooks have yet to run.
    pub spawns: Vec<LiveEntity>,
    pub messages: Vec<(EntityId, SessionKey, SessionMessage)>,
    pub envelopes: Vec<Envelope>,
    pub teleports: Vec<(EntityId, IVec2)>,
    /// What a test gives entities.
    pub fields: Vec<(EntityId, Arc<[Raw]>)>,
    /// The solids and tiles in or near it that are new on this tick.
    pub new_obstacles: Vec<Solid>,
    /// Characters that an operator sends to a point of any map.
    pub moves: Vec<(EntityId, Space, IVec2)>,
    /// The new records of offline characters that an operator has moved.
    pub saves: Vec<Record>,
    /// What the messages of those who are here have cost beyond their price.
    pub charges: Vec<(EntityId, u32)>,
    /// Characters to delete: those who are here, and any who are offline.
    pub deleted: Vec<EntityId>,
    /// Events from the operator.
    pub events: Vec<PublishedEvent>,
    /// Its instance is being removed, with all that is in it.
    pub closing: bool,
    /// A gateway has begun to watch it, and needs every entity in full.
    pub publish_all: bool,
    /// It is passing to another world, so everyone in it leaves after this tick.
    pub evacuate: bool,
}

impl ZoneInbox {
    /// Sends players a reliable event that comes from no entity.
    pub fn notify(&mut self, audience: Audience, event: Named) {
        self.events.push(PublishedEvent { from: OUTSIDE, audience, reliable: true, event });
    }
}

#[derive(Debug)]
pub(crate) struct TickRequest {
    pub zone: ZoneKey,
    pub view: Arc<WorldView>,
    pub handlers: Arc<[KindHandlers]>,
    pub inbox: Option<Box<ZoneInbox>>,
    pub quota: Quota,
    pub options: TickOptions,
}

/// What all zones are to do on one tick, besides running it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TickOptions {
    /// Whether to save positions.
    pub checkpoint: bool,
    pub next_checkpoint: Tick,
    /// A checkpoint rewrites the outdated records whose ids, divided by the first, leave the second.
    pub rewrite_turn: (u64, u64),
    /// Whether to publish every entity in full, as a new observer needs, and save any that has moved
    /// if this is a checkpoint.
    pub publish_all: bool,
    /// Whether to report what happens, for the flight recorder.
    pub record: bool,
    /// Whether to report the entities as they are now.
    pub keyframe: bool,
    /// How many ticks have been skipped before this one.
    pub skipped: u64,
    /// Whether the world is one of a cluster, whose gateways need to be told who leaves a zone.
    pub is_clustered: bool,
}

/// What a zone tells the rest of the world after a tick.
#[derive(Debug)]
pub(crate) struct ZoneReport {
    pub zone: ZoneKey,
    /// Those who stay, and have begun a segment.
    pub segments: Vec<Segment>,
    /// Those who stay, and whose public state may have changed.
    pub states: Vec<(EntityId, PublicState)>,
    /// The tiles of other zones that its handlers have set, each with its new kind.
    pub remote_tiles: Vec<(IVec2, u8)>,
    /// When it has to run again even if nothing enters it; `None` if it is empty.
    pub due: Option<Tick>,
    pub spawned: Vec<EntityId>,
    /// Despawned, or gone offline.
    pub removed: Vec<LiveEntity>,
    /// Those that have crossed its border, each with its next zone.
    pub crossings: Vec<(ZoneKey, LiveEntity)>,
    pub outbox: Vec<Envelope>,
    pub ids_used: u64,
    /// How many entities it has now, how many were awake, and how many handlers it ran.
    pub entities: u64,
    pub awake: u64,
    pub handlers: u64,
    pub demand: CommandLoad,
    /// What messages have cost beyond their price, by sender.
    pub charges: Vec<(EntityId, u32)>,
    pub facts: Vec<(EntityId, Fact)>,
    /// Who was here before the tick, if a keyframe was asked for.
    pub before: Option<Arc<Vec<LiveEntity>>>,
}
