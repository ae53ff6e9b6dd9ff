//! What a world sees of its neighbours' zones. Their poses are written into its own history, at the ticks
//! that they are of, so a query or a rewound shot crosses to another process as it does to another zone.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use glam::IVec3;
use serde::{Deserialize, Serialize};
use zonecast_protocol::cluster::NodeId;
use zonecast_protocol::{EntityId, Tick, ZoneKey};

use crate::history::{Census, Pose, add_pose};
use crate::resident::Resident;

/// How long a ghost lasts if its entity is not seen to arrive.
const GHOST_TICKS: u64 = 10;
/// Every border zone is sent once a second. One that has not been for this long is out of sight.
const STALE_TICKS: u64 = 30;

/// A body that is between two worlds, and is taken to go straight on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Ghost {
    pub zone: ZoneKey,
    tick: Tick,
    pose: Pose,
    velocity: IVec3,
}

/// The bodies in some zones at the end of one tick.
pub(super) type Border = Vec<(ZoneKey, Arc<Vec<Pose>>)>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Horizon {
    /// The latest poses in its own zones and its neighbours', without ghosts.
    latest: Census,
    /// When it last heard of each of the neighbours'.
    heard: BTreeMap<ZoneKey, Tick>,
    ghosts: BTreeMap<EntityId, Ghost>,
    /// Which of its zones each other world can see into.
    #[serde(skip)]
    audiences: BTreeMap<NodeId, BTreeSet<ZoneKey>>,
    /// Those of them that have changed since they were sent.
    #[serde(skip)]
    changed: BTreeSet<ZoneKey>,
}

fn has(census: &Census, zone: ZoneKey, id: EntityId) -> bool {
    census.get(&zone).is_some_and(|poses| poses.binary_search_by_key(&id, |it| it.id).is_ok())
}

impl Horizon {
    pub fn count(&self, zone: ZoneKey) -> usize {
        self.latest.get(&zone).map_or(0, |poses| poses.len())
    }

    pub fn latest(&self) -> Census {
        self.latest.clone()
    }

    pub fn set_audiences(&mut self, audiences: BTreeMap<NodeId, BTreeSet<ZoneKey>>) {
        for (node, zones) in &audiences {
            let is_new = |zone: &&_| self.audiences.get(node).is_none_or(|it| !it.contains(zone));
            self.changed.extend(zones.iter().filter(is_new));
        }
        self.audiences = audiences;
    }

    pub fn take_over(&mut self, zones: impl Iterator<Item = ZoneKey>) {
        for zone in zones {
            self.heard.remove(&zone);
            self.latest.remove(&zone);
        }
    }

    /// Its bodies stand still until the next owner tells of them.
    pub fn hand_over(&mut self, zone: ZoneKey, now: Tick) {
        self.heard.insert(zone, now);
    }

    pub fn add_ghost(&mut self, zone: ZoneKey, resident: &Resident, tick: Tick) {
        // One that has gone through a portal has no motion, and cannot be rewound through that anyway.
        if let Some(motion) = resident.published {
            let ghost = Ghost { zone, tick, pose: resident.pose(), velocity: motion.velocity };
            self.ghosts.insert(resident.id, ghost);
        }
    }

    pub fn forget_ghost(&mut self, id: EntityId) {
        self.ghosts.remove(&id);
    }

    pub fn ghost(&self, id: EntityId) -> Option<&Ghost> {
        self.ghosts.get(&id)
    }

    /// The neighbour's zone that an entity was last seen in.
    pub fn sighting(&self, id: EntityId) -> Option<ZoneKey> {
        self.heard.keys().copied().find(|&zone| has(&self.latest, zone, id))
    }

    fn haunt(&self, census: &mut Census, tick: Tick) {
        for ghost in self.ghosts.values().filter(|ghost| ghost.tick <= tick) {
            if !has(census, ghost.zone, ghost.pose.id) {
                let position = ghost.pose.position + ghost.velocity * tick.since(ghost.tick) as i32;
                add_pose(census.entry(ghost.zone).or_default(), Pose { position, ..ghost.pose });
            }
        }
    }

    /// Takes this world's own poses at the end of `now`, and adds to them what is between worlds.
    pub fn complete(&mut self, census: &mut Census, now: Tick) {
        for (zone, _) in self.heard.extract_if(.., |_, heard| now.since(*heard) > STALE_TICKS) {
            census.remove(&zone);
            self.latest.remove(&zone);
        }
        for (zone, _) in self.heard.iter().filter(|(_, heard)| **heard == now) {
            census.extend(self.latest.get(zone).map(|poses| (*zone, poses.clone())));
        }
        let is_new = |zone: &&ZoneKey| {
            census.get(zone).map(Arc::as_ptr) != self.latest.get(zone).map(Arc::as_ptr)
        };
        self.changed.extend(self.audiences.values().flatten().filter(is_new));
        self.latest.clone_from(census);
        self.ghosts
            .retain(|&id, it| now.since(it.tick) <= GHOST_TICKS && !has(census, it.zone, id));
        self.haunt(census, now);
    }

    /// What a neighbour is to be told at the end of `now`.
    pub fn report(&self, to: NodeId, now: Tick, is_whole: bool) -> (Border, Vec<Ghost>) {
        let Some(zones) = self.audiences.get(&to) else { return Default::default() };
        let told = zones.iter().filter(|zone| is_whole || self.changed.contains(zone));
        let border = told.map(|&zone| (zone, self.latest.get(&zone).cloned().unwrap_or_default()));
        let is_beside = |ghost: &&Ghost| {
            let is_near =
                |it: &ZoneKey| it.x.abs_diff(ghost.zone.x).max(it.y.abs_diff(ghost.zone.y)) <= 1;
            ghost.tick == now && zones.iter().any(|it| it.space == ghost.zone.space && is_near(it))
        };
        (border.collect(), self.ghosts.values().filter(is_beside).copied().collect())
    }

    /// All neighbours have been told.
    pub fn reported(&mut self) {
        self.changed.clear();
    }

    /// Writes what a neighbour says of `tick` into `past`, whose newest tick is `last`.
    pub fn learn(
        &mut self,
        (border, ghosts): (Border, Vec<Ghost>),
        (tick, last): (Tick, Tick),
        past: &mut VecDeque<Arc<Census>>,
    ) {
        let write = |census: &mut Census| {
            for (zone, poses) in &border {
                match poses.is_empty() {
                    true => census.remove(zone),
                    false => census.insert(*zone, poses.clone()),
                };
            }
        };
        write(&mut self.latest);
        self.heard.extend(border.iter().map(|&(zone, _)| (zone, last)));
        self.ghosts.extend(ghosts.into_iter().map(|ghost| (ghost.pose.id, ghost)));
        for (census, age) in past.iter_mut().zip(0..=last.since(tick)) {
            let census = Arc::make_mut(census);
            write(census);
            self.haunt(census, last.back(age));
        }
    }
}
