//! A keyframe: a whole world between two ticks, from which a replay can start. The tick only copies it;
//! the recorder's thread encodes it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use zonecast_protocol::cluster::LeaseId;
use zonecast_protocol::recorded::Keyframe;
use zonecast_protocol::saved::Meta;
use zonecast_protocol::{EntityId, KindId, ZoneKey, pack};

use crate::cluster::Cluster;
use crate::entity::LiveEntity;
use crate::mail::MailQueue;
use crate::rules::{RunningScript, Tuning};
use crate::sessions::Sessions;
use crate::setup::Rules;
use crate::simulation::{Maps, Simulation};
use crate::space::{History, MapFeatures, Placed, PublicStates};
use crate::zone::ZoneScheduler;

pub(crate) type EntitiesByZone = Vec<(ZoneKey, Arc<Vec<LiveEntity>>)>;

/// The state that ticks change. Characters who are offline are not in it, since there can be millions:
/// each tick records those that it looked up.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct KeyframeWorld {
    meta: Meta,
    next_id: u64,
    singletons: Arc<BTreeMap<KindId, EntityId>>,
    leases: Option<BTreeSet<LeaseId>>,
    remote_characters: BTreeSet<EntityId>,
    zones: ZoneScheduler,
    maps: Maps,
    mail: MailQueue,
    history: Arc<History>,
    public: Arc<PublicStates>,
    unix_time: u64,
    sessions: Sessions,
    cluster: Option<Box<Cluster>>,
    pub script: Option<RunningScript>,
    /// The entities that are on their way into each zone.
    arriving: EntitiesByZone,
    pub entities: EntitiesByZone,
}

impl KeyframeWorld {
    /// The world's parts, and the entities that its zones have to be given.
    pub fn restore(
        self,
        rules: Arc<Rules>,
    ) -> (Simulation, Sessions, Option<Box<Cluster>>, EntitiesByZone) {
        let KeyframeWorld { meta, next_id, zones, maps, mail, history, public, unix_time, .. } =
            self;
        let mut sim = Simulation {
            zones,
            maps,
            mail,
            history,
            public,
            unix_time,
            script: self.script,
            ..Simulation::new(rules, meta, next_id)
        };
        let directory = &mut sim.directory;
        (directory.singletons, directory.leases) = (self.singletons, self.leases);
        directory.remote_characters = self.remote_characters;
        for (zone, entities) in self.entities.iter().chain(&self.arriving) {
            directory.live.extend(entities.iter().map(|entity| (entity.id, *zone)));
        }
        for (zone, arrivals) in self.arriving {
            sim.zones.inbox(zone).arrivals = Arc::unwrap_or_clone(arrivals);
        }
        (sim, self.sessions, self.cluster, self.entities)
    }
}

/// A keyframe's `state`.
#[derive(Serialize, Deserialize)]
pub(crate) struct KeyframeState {
    pub tuning: Tuning,
    /// What each map has besides its layout, with the entities yet to be placed.
    pub maps: Vec<(MapFeatures, Vec<Placed>)>,
    pub world: KeyframeWorld,
}

/// A keyframe that has yet to be encoded.
#[derive(Debug)]
pub(super) struct PendingKeyframe {
    rules: Arc<Rules>,
    pub world: KeyframeWorld,
}

impl PendingKeyframe {
    /// Copies all but the entities, which their zones add. Between ticks, an inbox has only arrivals.
    pub fn capture(
        sessions: &Sessions,
        cluster: Option<&Cluster>,
        sim: &Simulation,
    ) -> PendingKeyframe {
        let arriving = sim.zones.arriving().map(|(zone, all)| (zone, Arc::new(all.to_vec())));
        let world = KeyframeWorld {
            meta: sim.commits.meta.clone(),
            next_id: sim.directory.next_id,
            singletons: sim.directory.singletons.clone(),
            leases: sim.directory.leases.clone(),
            remote_characters: sim.directory.remote_characters.clone(),
            zones: sim.zones.for_keyframe(),
            maps: sim.maps.clone(),
            mail: sim.mail.clone(),
            history: sim.history.clone(),
            public: sim.public.clone(),
            unix_time: sim.unix_time,
            sessions: sessions.clone(),
            cluster: cluster.cloned().map(Box::new),
            script: sim.script.clone(),
            arriving: arriving.collect(),
            entities: Vec::new(),
        };
        PendingKeyframe { rules: sim.rules.clone(), world }
    }

    pub fn encode(self) -> Keyframe {
        let PendingKeyframe { rules, world } = self;
        let tick = world.meta.tick;
        let zones = world.entities.iter().chain(&world.arriving);
        let entities = zones
            .flat_map(|(zone, all)| all.iter().map(|entity| (zone.space, entity)))
            .filter(|(_, entity)| entity.published.is_some())
            .map(|(space, entity)| (entity.id, entity.snapshot(space, tick)))
            .collect();
        let maps = rules.maps.iter().map(|map| {
            let is_new = !world.meta.populated.iter().any(|(name, _)| **name == *map.name);
            (map.features.clone(), if is_new { map.placements.clone() } else { Vec::new() })
        });
        let state = KeyframeState { tuning: rules.tuning, maps: maps.collect(), world };
        Keyframe { tick, entities, state: pack::encode_compact(&state) }
    }
}
