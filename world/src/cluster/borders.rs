//! What a world sees of its neighbours' zones, and they of its own. Their segments are written into its history, at
//! the ticks that they are of, so a query or a rewound shot crosses to another process as it does to another
//! zone. A body that is between two worlds is extrapolated meanwhile, as a ghost.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use zonecast_protocol::cluster::{ClusterNodeId, LeaseId};
use zonecast_protocol::{EntityId, Tick, ZoneKey};

use super::border_states::{Extent, apply_states, clear_zone, describe_zone};
use crate::input::{Ghost, LeasePlan, PeerUpdate};
use crate::simulation::Simulation;
use crate::space::{History, Segment};

/// How long a ghost lasts if its entity is not seen to arrive.
const GHOST_LIFE: Duration = Duration::from_millis(500);
/// Every border zone is sent once a second. One that has not been for this long is out of sight.
const STALE: Duration = Duration::from_millis(1_500);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Borders {
    /// When each of the neighbours' zones was last updated.
    updated: BTreeMap<ZoneKey, Tick>,
    pub ghosts: BTreeMap<EntityId, Ghost>,
    /// Which of its zones each other world can see into.
    #[serde(skip)]
    audiences: BTreeMap<ClusterNodeId, BTreeSet<ZoneKey>>,
    /// Those of them that a world has only just come to see into.
    #[serde(skip)]
    unsent: BTreeSet<ZoneKey>,
}

/// The segments of the bodies in a zone whose kinds can move, without ghosts, in order of id.
fn bodies_in(zone: ZoneKey, sim: &Simulation) -> Vec<Segment> {
    let current = sim.history.zone(zone).into_iter().flat_map(|zone| zone.current());
    let mut bodies = Vec::from_iter(
        current.filter(|it| !it.is_ghost && !sim.rules.is_fixed(it.pose.kind)).copied(),
    );
    bodies.sort_unstable_by_key(|it| it.pose.id);
    bodies
}

/// Makes `bodies` the ones that are in a zone at the end of `tick`.
fn replace_bodies(zone: ZoneKey, bodies: &[Segment], tick: Tick, sim: &mut Simulation) {
    for id in bodies_in(zone, sim).into_iter().map(|old| old.pose.id) {
        if bodies.binary_search_by_key(&id, |it| it.pose.id).is_err() {
            sim.remove_from_history(zone, id, tick);
            sim.remove_public_state(zone, id, tick + 1);
        }
    }
    let is_new = |new: &&Segment| {
        sim.history.current(zone, new.pose.id).is_none_or(|old| *old != new.clipped_to(old.start))
    };
    let changed = Vec::from_iter(bodies.iter().filter(is_new).copied());
    sim.write_history(zone, &changed);
}

/// Forgets the bodies, solids and tiles that it has seen in a zone.
pub(super) fn empty_zone(zone: ZoneKey, sim: &mut Simulation) {
    replace_bodies(zone, &[], sim.now(), sim);
    clear_zone(zone, sim);
}

impl Borders {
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
            self.unsent.extend(zones.iter().filter(is_new));
        }
        self.audiences = audiences;
    }

    pub fn acquire_zones(&mut self, zones: impl Iterator<Item = ZoneKey>, sim: &mut Simulation) {
        for zone in zones {
            self.updated.remove(&zone);
            empty_zone(zone, sim);
        }
    }

    /// Its bodies go straight on until the next owner sends them.
    pub fn release_zone(&mut self, zone: ZoneKey, now: Tick) {
        self.updated.insert(zone, now);
    }

    /// Does nothing if the body has been seen to arrive already.
    pub fn add_ghost(&mut self, ghost: Ghost, sim: &mut Simulation) {
        let Ghost { zone, segment, .. } = ghost;
        if sim.history.current(zone, segment.pose.id).is_some_and(|it| it.start > segment.start) {
            return;
        }
        self.remove_ghost(segment.pose.id, segment.start, sim);
        sim.write_history(zone, &[Segment { is_ghost: true, ..segment }]);
        ghost.state.iter().for_each(|it| sim.set_public_state(zone, segment.pose.id, it.clone()));
        self.ghosts.insert(segment.pose.id, ghost);
    }

    /// An entity has no ghost at the end of `tick`.
    pub fn remove_ghost(&mut self, id: EntityId, tick: Tick, sim: &mut Simulation) {
        if let Some(Ghost { zone, .. }) = self.ghosts.remove(&id)
            && sim.history.current(zone, id).is_some_and(|it| it.is_ghost)
        {
            sim.remove_from_history(zone, id, tick);
            if sim.directory.zone_of(id) != Some(zone) {
                sim.remove_public_state(zone, id, tick + 1);
            }
        }
    }

    /// The neighbour's zone that an entity was last seen in.
    pub fn last_seen_in(&self, id: EntityId, history: &History) -> Option<ZoneKey> {
        self.updated.keys().copied().find(|&zone| history.current(zone, id).is_some())
    }

    /// Forgets the zones that are out of sight, and the ghosts that have arrived or are too old.
    pub fn end_tick(&mut self, sim: &mut Simulation) {
        let now = sim.now();
        let [ghost_life, stale] = [GHOST_LIFE, STALE].map(|it| sim.rules.rate.ticks(it));
        for (zone, _) in self.updated.extract_if(.., |_, updated| now.since(*updated) > stale) {
            replace_bodies(zone, &[], now, sim);
        }
        let is_over = |(id, ghost): &(&EntityId, &Ghost)| {
            now.since(ghost.segment.start) > ghost_life
                || sim.history.current(ghost.zone, **id).is_none_or(|it| !it.is_ghost)
        };
        for id in Vec::from_iter(self.ghosts.iter().filter(is_over).map(|(&id, _)| id)) {
            self.remove_ghost(id, now, sim);
        }
    }

    /// The bodies and ghosts that a neighbour is to be sent at the end of this tick.
    /// One that `is_unsynced` may have missed anything.
    pub fn make_update(
        &self,
        to: ClusterNodeId,
        is_unsynced: bool,
        sim: &Simulation,
    ) -> PeerUpdate {
        let (now, history) = (sim.now(), &*sim.history);
        let is_whole = is_unsynced || sim.commits.is_checkpoint();
        let extent = |zone| match is_unsynced || self.unsent.contains(&zone) {
            true => Extent::All,
            false if is_whole => Extent::Mobile,
            false => Extent::Changes,
        };
        let described = self.audiences.get(&to).into_iter().flatten().copied();
        let states = described.filter_map(|zone| describe_zone(zone, extent(zone), sim)).collect();
        let empty = PeerUpdate { tick: now, states, ..PeerUpdate::default() };
        let Some(zones) = self.audiences.get(&to) else { return empty };
        let has_changed = |zone: ZoneKey| {
            self.unsent.contains(&zone)
                || history.zone(zone).is_some_and(|it| it.changed_at() >= now)
        };
        let sent =
            zones.iter().filter(|&&zone| is_whole || sim.commits.skipped > 0 || has_changed(zone));
        let border = sent.map(|&zone| (zone, bodies_in(zone, sim)));
        let is_beside = |ghost: &&Ghost| {
            let is_near =
                |it: &ZoneKey| it.x.abs_diff(ghost.zone.x).max(it.y.abs_diff(ghost.zone.y)) <= 1;
            ghost.segment.start == now
                && zones.iter().any(|it| it.space == ghost.zone.space && is_near(it))
        };
        let ghosts = self.ghosts.values().filter(is_beside).cloned().collect();
        PeerUpdate { border: border.collect(), ghosts, ..empty }
    }

    /// Every neighbour has been sent its update.
    pub fn mark_sent(&mut self) {
        self.unsent.clear();
    }

    /// Writes a neighbour's bodies into history, at the start of a tick.
    pub fn apply_update(&mut self, update: &mut PeerUpdate, sim: &mut Simulation) {
        let last = sim.now().back(1);
        // One from a wrong clock is taken to be of the last tick.
        let early = update.tick.since(last);
        for (zone, bodies) in &mut update.border {
            bodies.iter_mut().for_each(|it| it.start = it.start.back(early));
            replace_bodies(*zone, bodies, update.tick.back(early), sim);
            self.updated.insert(*zone, last);
        }
        for states in update.states.drain(..) {
            apply_states(states, update.tick.back(early), sim);
        }
        for mut ghost in update.ghosts.drain(..) {
            ghost.segment.start = ghost.segment.start.back(early);
            // The entity itself can have come first, and its ghost must not take its place.
            let current = sim.history.current(ghost.zone, ghost.segment.pose.id);
            if sim.is_remote(ghost.zone) || current.is_none_or(|it| it.is_ghost) {
                self.add_ghost(ghost, sim);
            }
        }
    }
}
