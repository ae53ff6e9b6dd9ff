//! What a world sees of its neighbours' zones, and they of its own. Their poses are written into its history, at
//! the ticks that they are of, so a query or a rewound shot crosses to another process as it does to another
//! zone. A body that is between two worlds is extrapolated meanwhile, as a ghost.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use zonecast_protocol::cluster::{ClusterNodeId, LeaseId};
use zonecast_protocol::{EntityId, Tick, ZoneKey};

use crate::entity::LiveEntity;
use crate::input::{Ghost, LeasePlan, PeerUpdate};
use crate::simulation::Simulation;
use crate::space::{History, Pose, PoseSnapshot, add_pose};

/// How long a ghost lasts if its entity is not seen to arrive.
const GHOST_TICKS: u64 = 10;
/// Every border zone is sent once a second. One that has not been for this long is out of sight.
const STALE_TICKS: u64 = 30;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Borders {
    /// The latest poses in its own zones and its neighbours', without ghosts.
    pub latest: PoseSnapshot,
    /// When each of the neighbours' zones was last updated.
    updated: BTreeMap<ZoneKey, Tick>,
    pub ghosts: BTreeMap<EntityId, Ghost>,
    /// Which of its zones each other world can see into.
    #[serde(skip)]
    audiences: BTreeMap<ClusterNodeId, BTreeSet<ZoneKey>>,
    /// Those of them that have changed since they were sent.
    #[serde(skip)]
    changed: BTreeSet<ZoneKey>,
}

fn contains_body(snapshot: &PoseSnapshot, zone: ZoneKey, id: EntityId) -> bool {
    snapshot.get(&zone).is_some_and(|poses| poses.binary_search_by_key(&id, |it| it.id).is_ok())
}

impl Borders {
    pub fn count_bodies(&self, zone: ZoneKey) -> usize {
        self.latest.get(&zone).map_or(0, |poses| poses.len())
    }

    /// Works out which other worlds can see into which of this one's zones.
    pub fn redraw(&mut self, plan: &LeasePlan, sim: &Simulation) {
        let mut audiences = BTreeMap::<ClusterNodeId, BTreeSet<ZoneKey>>::new();
        for zone in sim.directory.leases.iter().flatten().filter_map(|lease| lease.zone()) {
            let (layout, reach) =
                (sim.rules.map(zone.space).terrain.layout(), sim.rules.tuning.reach);
            let (min, max) = (zone.corner(layout), zone.corner(layout) + layout.zone_size - 1);
            let near = ZoneKey::within(layout, zone.space, min - reach, max + reach);
            for lease in near.map(LeaseId::of_zone).filter(|&it| !sim.directory.has_lease(it)) {
                if let Some(&owner) = plan.owners.get(&lease).filter(|it| plan.peers.contains(it)) {
                    audiences.entry(owner).or_default().insert(zone);
                }
            }
        }
        for (node, zones) in &audiences {
            let is_new = |zone: &&_| self.audiences.get(node).is_none_or(|it| !it.contains(zone));
            self.changed.extend(zones.iter().filter(is_new));
        }
        self.audiences = audiences;
    }

    pub fn acquire_zones(&mut self, zones: impl Iterator<Item = ZoneKey>) {
        for zone in zones {
            self.updated.remove(&zone);
            self.latest.remove(&zone);
        }
    }

    /// Its bodies stand still until the next owner sends them.
    pub fn release_zone(&mut self, zone: ZoneKey, now: Tick) {
        self.updated.insert(zone, now);
    }

    pub fn add_ghost(&mut self, zone: ZoneKey, entity: &LiveEntity, tick: Tick) {
        // One that has gone through a portal has no motion, and cannot be rewound through that anyway.
        if let Some(motion) = entity.published {
            let ghost = Ghost { zone, tick, pose: entity.pose(), velocity: motion.velocity };
            self.ghosts.insert(entity.id, ghost);
        }
    }

    /// The neighbour's zone that an entity was last seen in.
    pub fn last_seen_in(&self, id: EntityId) -> Option<ZoneKey> {
        self.updated.keys().copied().find(|&zone| contains_body(&self.latest, zone, id))
    }

    fn add_ghost_poses(&self, snapshot: &mut PoseSnapshot, tick: Tick) {
        for ghost in self.ghosts.values().filter(|ghost| ghost.tick <= tick) {
            if !contains_body(snapshot, ghost.zone, ghost.pose.id) {
                let position = ghost.pose.position + ghost.velocity * tick.since(ghost.tick) as i32;
                add_pose(snapshot.entry(ghost.zone).or_default(), Pose { position, ..ghost.pose });
            }
        }
    }

    /// Takes this world's own poses at the end of `now`, and adds the neighbours' and the ghosts.
    pub fn add_remote_poses(&mut self, snapshot: &mut PoseSnapshot, now: Tick) {
        for (zone, _) in self.updated.extract_if(.., |_, updated| now.since(*updated) > STALE_TICKS)
        {
            snapshot.remove(&zone);
            self.latest.remove(&zone);
        }
        for (zone, _) in self.updated.iter().filter(|(_, updated)| **updated == now) {
            snapshot.extend(self.latest.get(zone).map(|poses| (*zone, poses.clone())));
        }
        let is_new = |zone: &&ZoneKey| {
            snapshot.get(zone).map(Arc::as_ptr) != self.latest.get(zone).map(Arc::as_ptr)
        };
        self.changed.extend(self.audiences.values().flatten().filter(is_new));
        self.latest.clone_from(snapshot);
        self.ghosts.retain(|&id, it| {
            now.since(it.tick) <= GHOST_TICKS && !contains_body(snapshot, it.zone, id)
        });
        self.add_ghost_poses(snapshot, now);
    }

    /// The poses and ghosts that a neighbour is to be sent at the end of `now`.
    pub fn make_update(&self, to: ClusterNodeId, now: Tick, is_whole: bool) -> PeerUpdate {
        let empty = PeerUpdate { tick: now, ..PeerUpdate::default() };
        let Some(zones) = self.audiences.get(&to) else { return empty };
        let sent = zones.iter().filter(|zone| is_whole || self.changed.contains(zone));
        let border = sent.map(|&zone| (zone, self.latest.get(&zone).cloned().unwrap_or_default()));
        let is_beside = |ghost: &&Ghost| {
            let is_near =
                |it: &ZoneKey| it.x.abs_diff(ghost.zone.x).max(it.y.abs_diff(ghost.zone.y)) <= 1;
            ghost.tick == now && zones.iter().any(|it| it.space == ghost.zone.space && is_near(it))
        };
        let ghosts = self.ghosts.values().filter(is_beside).copied().collect();
        PeerUpdate { border: border.collect(), ghosts, ..empty }
    }

    /// Every neighbour has been sent its update.
    pub fn mark_sent(&mut self) {
        self.changed.clear();
    }

    /// Writes a neighbour's poses into `history`, whose newest tick is `last`.
    pub fn apply_update(&mut self, update: &PeerUpdate, last: Tick, history: &mut History) {
        let PeerUpdate { tick, border, ghosts, .. } = update;
        let write = |snapshot: &mut PoseSnapshot| {
            for (zone, poses) in border {
                match poses.is_empty() {
                    true => snapshot.remove(zone),
                    false => snapshot.insert(*zone, poses.clone()),
                };
            }
        };
        write(&mut self.latest);
        self.updated.extend(border.iter().map(|&(zone, _)| (zone, last)));
        self.ghosts.extend(ghosts.iter().map(|&ghost| (ghost.pose.id, ghost)));
        for (snapshot, age) in history.iter_mut().zip(0..=last.since(*tick)) {
            let snapshot = Arc::make_mut(snapshot);
            write(snapshot);
            self.add_ghost_poses(snapshot, last.back(age));
        }
    }
}
