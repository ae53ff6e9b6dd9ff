//! Which maps have been filled with their entities, and which instances (copies of a private map) are
//! open. Both are noted in the world's `Meta`, which reaches the disk in the same commit as the entities.
//! In a cluster a world opens and closes only the instances in its own shards, and saves those shards' lists.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use zonecast_protocol::cluster::{LeaseId, SHARDS, SavedInstance};
use zonecast_protocol::saved::Meta;
use zonecast_protocol::{EntityId, Space, Tick};

use crate::handler::OUTSIDE;
use crate::limits::MAX_INSTANCES;
use crate::rules::{RuleTables, Tuning};
use crate::zone::ZoneScheduler;

/// The most instances that are kept for players who are offline. Past it the oldest go, or those who log
/// out in one could shut every private map to everyone else.
const MAX_KEPT: usize = MAX_INSTANCES / 2;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Maps {
    /// The open instances, each with the last tick on which a player was known to be there.
    open: BTreeMap<Space, Tick>,
    /// The instances that someone is on the way to, and that have yet to be filled.
    wanted: BTreeSet<Space>,
    /// The characters that are in an instance.
    visitors: BTreeMap<EntityId, Space>,
    /// Those who have gone offline in one, and when. That may be a lost connection, so it is kept for
    /// them for much longer than for those who have walked out.
    offline: BTreeMap<(EntityId, Space), Tick>,
    /// The shards whose lists a cluster has yet to save.
    changed: BTreeSet<LeaseId>,
}

/// Makes `list` all that `meta` has of a shard's instances.
pub(crate) fn list_instances(shard: LeaseId, list: &[SavedInstance], meta: &mut Meta) {
    let others = meta.instances.iter().filter(|it| LeaseId::of_instance(it.1) != shard).cloned();
    meta.instances = others.chain(list.iter().map(SavedInstance::listed)).collect();
}

impl Maps {
    pub fn from_meta(rules: &RuleTables, meta: &Meta) -> Maps {
        let open = meta.instances.iter().filter_map(|(map, instance, _)| {
            Some((Space { map: rules.map_named(map)?, instance: *instance }, meta.tick))
        });
        Maps { open: open.collect(), ..Maps::default() }
    }

    /// Someone is going to `space`. Returns whether that is an instance which has yet to be opened.
    pub fn request_instance(&mut self, space: Space) -> bool {
        let is_wanted = space.instance != 0 && !self.open.contains_key(&space);
        self.wanted.extend(is_wanted.then_some(space));
        is_wanted
    }

    /// A character has gone offline in `space`.
    pub fn keep_instance_for(&mut self, id: EntityId, space: Space, now: Tick) {
        if self.open.contains_key(&space) {
            self.offline.insert((id, space), now);
            self.changed.insert(LeaseId::of_instance(space.instance));
        }
    }

    /// Takes over a shard's instances.
    pub fn take_shard(
        &mut self,
        shard: LeaseId,
        list: &[SavedInstance],
        rules: &RuleTables,
        meta: &mut Meta,
    ) {
        list_instances(shard, list, meta);
        for saved in list {
            let Some(map) = rules.map_named(&saved.map) else { continue };
            let space = Space { map, instance: saved.instance };
            self.open.insert(space, meta.tick);
            self.offline.extend(saved.kept_since.map(|since| ((OUTSIDE, space), since)));
        }
    }

    /// Forgets the instances of a shard that it has given up.
    pub fn forget_shard(&mut self, shard: LeaseId) {
        let stays = |space: &Space| LeaseId::of_instance(space.instance) != shard;
        self.open.retain(|space, _| stays(space));
        self.wanted.retain(stays);
        self.offline.retain(|(_, space), _| stays(space));
    }

    /// A shard's instances, as they are saved.
    pub fn saved(&self, shard: LeaseId, rules: &RuleTables, meta: &Meta) -> Vec<SavedInstance> {
        let own = meta.instances.iter().filter(|it| LeaseId::of_instance(it.1) == shard);
        let saved = own.cloned().map(|(map, instance, made)| {
            let space = rules.map_named(&map).map(|map| Space { map, instance });
            let offline = self.offline.iter().filter(|((_, it), _)| Some(*it) == space);
            SavedInstance {
                map,
                instance,
                made,
                kept_since: offline.map(|(_, &since)| since).max(),
            }
        });
        saved.collect()
    }

    pub fn take_changed(&mut self) -> BTreeSet<LeaseId> {
        mem::take(&mut self.changed)
    }

    /// A character is in `space`, or not in this world.
    pub fn track_character(&mut self, id: EntityId, space: Option<Space>) {
        if let Some(space) = space.filter(|&space| self.offline.remove(&(id, space)).is_some()) {
            self.changed.insert(LeaseId::of_instance(space.instance));
        }
        match space.filter(|space| space.instance != 0) {
            Some(space) => self.visitors.insert(id, space),
            None => self.visitors.remove(&id),
        };
    }

    /// Opens the shared maps that have never run, and returns them for the caller to fill.
    pub fn open_shared(rules: &RuleTables, meta: &mut Meta) -> Vec<Space> {
        let mut opened = Vec::new();
        for (map, index) in rules.maps.iter().zip(0..).filter(|(map, _)| !map.features.is_private) {
            if !meta.populated.iter().any(|(name, _)| **name == *map.name) {
                let noted = (map.name.to_string(), rules.placements_hash(map));
                meta.populated = [&meta.populated[..], &[noted]].concat().into();
                meta.objects =
                    meta.objects.iter().cloned().chain(rules.placed_objects(map)).collect();
                opened.push(Space { map: index, instance: 0 });
            }
        }
        opened
    }

    /// The same for the instances that are wanted.
    pub fn open_wanted(&mut self, rules: &RuleTables, meta: &mut Meta) -> BTreeSet<Space> {
        for &space in &self.wanted {
            self.open.insert(space, meta.tick);
            self.changed.insert(LeaseId::of_instance(space.instance));
            let named = (rules.map(space).name.clone(), space.instance, meta.tick);
            meta.instances = [&meta.instances[..], &[named]].concat().into();
        }
        mem::take(&mut self.wanted)
    }

    /// Removes the instances that have been without players for long enough, with all that is in them.
    /// A world with only some of the `shards` keeps that part of [`MAX_KEPT`].
    pub fn close_unused(
        &mut self,
        rules: &RuleTables,
        shards: usize,
        meta: &mut Meta,
        zones: &mut ZoneScheduler,
    ) {
        let (now, Maps { open, visitors, offline, changed, .. }) = (meta.tick, self);
        let Tuning { instance_linger, instance_outage, .. } = rules.tuning;
        let [linger, outage] = [instance_linger, instance_outage].map(|it| rules.rate.ticks(it));
        open.extend(visitors.values().map(|&space| (space, now)));
        offline.retain(|_, since| now.since(*since) <= outage);
        let mut awaited: Vec<_> =
            offline.iter().map(|(&(_, space), &since)| (since, space)).collect();
        awaited.sort_unstable();
        let mut kept = BTreeSet::new();
        for (_, space) in awaited.into_iter().rev() {
            kept.extend((kept.len() < MAX_KEPT * shards / usize::from(SHARDS)).then_some(space));
        }
        let unused =
            open.extract_if(.., |it, visited| now.since(*visited) > linger && !kept.contains(it));
        let closed: BTreeSet<_> = unused.map(|(space, _)| space).collect();
        if closed.is_empty() {
            return;
        }
        changed.extend(closed.iter().map(|space| LeaseId::of_instance(space.instance)));
        for zone in zones.active_where(|zone| closed.contains(&zone.space)) {
            zones.inbox(zone).closing = true;
        }
        let is_open = |(name, instance, _): &&(Arc<str>, u64, Tick)| {
            let map = rules.map_named(name);
            map.is_none_or(|map| !closed.contains(&Space { map, instance: *instance }))
        };
        meta.instances = meta.instances.iter().filter(is_open).cloned().collect();
    }
}
