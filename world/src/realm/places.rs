//! Filling maps with their entities, and making and removing the copies of private ones. The note that
//! a map or copy has been filled reaches the disk in the same cut as its entities do.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use glam::IVec2;
use serde::{Deserialize, Serialize};
use zonecast_protocol::saved::Meta;
use zonecast_protocol::schema::KindId;
use zonecast_protocol::{EntityId, Raw, Space, Tick};

use super::World;
use crate::limits::MAX_INSTANCES;
use crate::post::OUTSIDE;
use crate::resident::Resident;
use crate::rules::{Rules, Tuning};

/// The most copies that are kept for players who are offline. Past it the oldest go, or those who log
/// out in one could shut every private map to everyone else.
const MAX_AWAITED: usize = MAX_INSTANCES / 2;

/// The copies of private maps.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Instances {
    /// Each with the last tick on which a player was known to be there.
    open: BTreeMap<Space, Tick>,
    /// Those that someone is on the way to, and that have yet to be filled.
    wanted: BTreeSet<Space>,
    visitors: BTreeMap<EntityId, Space>,
    /// Those who have gone offline in one, and when. That may be a lost connection, so it is kept for
    /// them for much longer than for those who have walked out.
    offline: BTreeMap<(EntityId, Space), Tick>,
}

impl Instances {
    pub fn saved(rules: &Rules, meta: &Meta) -> Instances {
        let open = meta.instances.iter().filter_map(|(map, instance, _)| {
            Some((Space { map: rules.map_named(map)?, instance: *instance }, meta.tick))
        });
        Instances { open: open.collect(), ..Instances::default() }
    }

    fn has(&self, space: Space) -> bool {
        self.open.contains_key(&space)
    }

    /// Returns whether it has yet to be made.
    pub fn need(&mut self, space: Space) -> bool {
        let is_wanted = space.instance != 0 && !self.has(space);
        self.wanted.extend(is_wanted.then_some(space));
        is_wanted
    }

    /// A character has gone offline in `space`.
    pub fn keep_for(&mut self, id: EntityId, space: Space, now: Tick) {
        self.offline.extend(self.has(space).then_some(((id, space), now)));
    }

    /// For a world that is not told where offline characters are.
    pub fn presume_offline_players(&mut self) {
        self.offline.extend(self.open.iter().map(|(&space, &now)| ((OUTSIDE, space), now)));
    }

    /// A character is in `space`, or not in this world.
    pub fn locate(&mut self, id: EntityId, space: Option<Space>) {
        space.map(|space| self.offline.remove(&(id, space)));
        match space.filter(|space| space.instance != 0) {
            Some(space) => self.visitors.insert(id, space),
            None => self.visitors.remove(&id),
        };
    }
}

impl World {
    /// Makes the entities that the world should have and does not.
    pub(super) fn populate(&mut self) {
        let rules = self.rules.clone();
        for (kind, id) in rules.kinds.iter().zip(0..).filter(|(kind, _)| kind.is_singleton) {
            if !self.singletons.contains_key(&id) {
                let made = self.make(rules.nowhere(), id, kind.defaults.clone(), IVec2::ZERO);
                Arc::make_mut(&mut self.singletons).insert(id, made);
            }
        }
        for (map, index) in rules.maps.iter().zip(0..).filter(|(map, _)| !map.sites.is_private) {
            if !self.meta.populated.iter().any(|(name, _)| **name == *map.name) {
                let noted = (map.name.to_string(), rules.placements_hash(map));
                self.meta.populated = [&self.meta.populated[..], &[noted]].concat().into();
                self.fill(Space { map: index, instance: 0 });
            }
        }
        for space in std::mem::take(&mut self.instances.wanted) {
            self.instances.open.insert(space, self.meta.tick);
            let named = (rules.map(space).name.clone(), space.instance, self.meta.tick);
            self.meta.instances = [&self.meta.instances[..], &[named]].concat().into();
            self.fill(space);
        }
    }

    fn fill(&mut self, space: Space) {
        for (kind, fields, at) in &self.rules.clone().map(space).placements {
            self.make(space, *kind, fields.clone(), *at);
        }
    }

    fn make(&mut self, space: Space, kind: KindId, fields: Arc<[Raw]>, at: IVec2) -> EntityId {
        let id = self.new_id();
        let mut resident = Resident::new(&self.rules, space, id, kind, fields, at);
        Arc::make_mut(&mut resident.entity_meta).is_placed = Some(true);
        self.introduce(space, resident, true);
        id
    }

    /// Once a second, removes the copies that have been without players for long enough.
    pub(super) fn close_instances(&mut self) {
        if !self.is_checkpoint() {
            return;
        }
        let (now, Instances { open, visitors, offline, .. }) =
            (self.meta.tick, &mut self.instances);
        let Tuning { instance_linger, instance_outage, .. } = self.rules.tuning;
        let [linger, outage] =
            [instance_linger, instance_outage].map(|it| self.rules.rate.ticks(it));
        open.extend(visitors.values().map(|&space| (space, now)));
        offline.retain(|_, since| now.since(*since) <= outage);
        let mut awaited: Vec<_> =
            offline.iter().map(|(&(_, space), &since)| (since, space)).collect();
        awaited.sort_unstable();
        let newest_first = awaited.into_iter().rev().map(|(_, space)| space);
        let awaited = newest_first.fold(BTreeSet::new(), |mut kept, space| {
            kept.extend((kept.len() < MAX_AWAITED).then_some(space));
            kept
        });
        let closed: BTreeSet<_> = open
            .extract_if(.., |space, visited| {
                now.since(*visited) > linger && !awaited.contains(space)
            })
            .map(|(space, _)| space)
            .collect();
        if closed.is_empty() {
            return;
        }
        let zones = self.alarms.keys().chain(self.intakes.keys());
        for zone in zones.filter(|zone| closed.contains(&zone.space)).copied().collect::<Vec<_>>() {
            self.intakes.entry(zone).or_default().closing = true;
        }
        let is_open = |(name, instance, _): &&(Arc<str>, u64, Tick)| {
            let map = self.rules.map_named(name);
            map.is_none_or(|map| !closed.contains(&Space { map, instance: *instance }))
        };
        self.meta.instances = self.meta.instances.iter().filter(is_open).cloned().collect();
    }
}
