//! Tracks which zone of which world owns each entity that the workers know. An older change never
//! undoes a newer one, whichever arrives first, and an entity that nobody owns any more is gone.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use rustc_hash::FxHashMap;
use zonecast_protocol::changes::Change;
use zonecast_protocol::cluster::ClusterNodeId;
use zonecast_protocol::{EntityId, Tick, ZoneKey};

use super::tick_merger::TickMerger;
use crate::watched_zones::WatchedZones;

/// How long an entity is extrapolated between two zones. It is twice what a whole zone takes to move.
pub(super) const TRANSIT: Duration = Duration::from_secs(1);
/// How long one that is gone is remembered, so that a slow link cannot bring it back.
const TOMBSTONE_LIFE: Duration = Duration::from_secs(5);

/// Where and when something changed.
#[derive(Clone, Copy)]
pub(super) struct ChangeOrigin {
    pub node: ClusterNodeId,
    pub zone: ZoneKey,
    pub tick: Tick,
}

impl ChangeOrigin {
    fn is_same_zone(self, other: ChangeOrigin) -> bool {
        (self.node, self.zone) == (other.node, other.zone)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum EntityStatus {
    Present,
    InTransit,
    /// The workers do not have it.
    Absent,
}

#[derive(Clone, Copy)]
struct Ownership {
    /// Of the last `Present`, `Left` or `Gone`. One link's changes are in order, so no other counts.
    origin: ChangeOrigin,
    state: EntityStatus,
}

#[derive(Default)]
pub(super) struct EntityOwners {
    owners: FxHashMap<EntityId, Ownership>,
    /// Those that are not present, and when their state runs out.
    expiries: BTreeMap<EntityId, Duration>,
}

impl EntityOwners {
    pub fn is_present(&self, id: EntityId) -> bool {
        self.owners.get(&id).is_some_and(|owner| owner.state == EntityStatus::Present)
    }

    /// Whether the workers have it.
    pub fn is_shown(&self, id: EntityId) -> bool {
        self.owners.get(&id).is_some_and(|owner| owner.state != EntityStatus::Absent)
    }

    /// Whether the workers know what became of it up to `tick`, if its world has ended that.
    pub fn has_followed(&self, id: EntityId, tick: Tick) -> bool {
        self.owners.get(&id).is_some_and(|owner| match owner.state {
            EntityStatus::Present => true,
            EntityStatus::InTransit => tick <= owner.origin.tick,
            EntityStatus::Absent => false,
        })
    }

    /// Turns a zone's changes into those that the workers are to have. A character that `is_played`
    /// is followed wherever it goes, since a view without it would miss its events.
    pub fn filter_changes(
        &mut self,
        origin: ChangeOrigin,
        changes: &mut Vec<Change>,
        watches: &WatchedZones,
        is_played: impl Fn(EntityId) -> bool,
        now: Duration,
    ) {
        let is_watched = watches.has(origin.zone);
        changes.retain_mut(|change| match *change {
            Change::Event(_) => true,
            _ if !is_watched => false,
            Change::Present { id, .. } => self.arrive(id, origin),
            Change::Moved(id, _)
            | Change::Field(id, ..)
            | Change::VisibleTo(id, _)
            | Change::Footprint(id, _)
            | Change::Radius(id, _) => self.owners.get(&id).is_some_and(|it| {
                it.state != EntityStatus::Absent && it.origin.is_same_zone(origin)
            }),
            Change::Gone(id) => self.depart(id, origin, false, now),
            Change::Left(id, to) => {
                *change = Change::Gone(id);
                self.depart(id, origin, watches.has(to) || is_played(id), now)
            }
        });
    }

    /// Returns whether it is newer than what is known.
    fn arrive(&mut self, id: EntityId, origin: ChangeOrigin) -> bool {
        let is_newer = self.owners.get(&id).is_none_or(|owner| origin.tick >= owner.origin.tick);
        if is_newer {
            self.owners.insert(id, Ownership { origin, state: EntityStatus::Present });
            self.expiries.remove(&id);
        }
        is_newer
    }

    /// Ends a zone's ownership, unless a later one's has begun. Returns whether the workers are to drop the entity.
    fn depart(
        &mut self,
        id: EntityId,
        origin: ChangeOrigin,
        is_awaited: bool,
        now: Duration,
    ) -> bool {
        let last = self.owners.get(&id).map(|owner| owner.origin);
        if last.is_some_and(|last| origin.tick <= last.tick && !origin.is_same_zone(last)) {
            return false;
        }
        let was_shown = self.is_shown(id);
        let (state, span) = match was_shown && is_awaited {
            true => (EntityStatus::InTransit, TRANSIT),
            false => (EntityStatus::Absent, TOMBSTONE_LIFE),
        };
        self.owners.insert(id, Ownership { origin, state });
        self.expiries.insert(id, now + span);
        was_shown && !is_awaited
    }

    /// Those who have left it are spared: a world that is drained goes before they have all arrived.
    pub fn forget_world(&mut self, node: ClusterNodeId, now: Duration, merger: &mut TickMerger) {
        self.remove(self.present_where(|origin| origin.node == node), now, merger);
    }

    pub fn forget_zones(
        &mut self,
        zones: &BTreeSet<ZoneKey>,
        now: Duration,
        merger: &mut TickMerger,
    ) {
        if !zones.is_empty() {
            self.remove(self.present_where(|origin| zones.contains(&origin.zone)), now, merger);
        }
    }

    /// Gives up on those who have not arrived, and forgets those who are long gone.
    pub fn sweep(
        &mut self,
        is_played: impl Fn(EntityId) -> bool,
        now: Duration,
        merger: &mut TickMerger,
    ) {
        let mut lost = Vec::new();
        for (id, _) in self.expiries.extract_if(.., |&id, at| now > *at && !is_played(id)) {
            match self.owners[&id].state {
                EntityStatus::Absent => _ = self.owners.remove(&id),
                _ => lost.push(id),
            }
        }
        self.remove(lost, now, merger);
    }

    fn present_where(&self, is_wanted: impl Fn(ChangeOrigin) -> bool) -> Vec<EntityId> {
        let owners = self.owners.iter().filter(|(_, owner)| owner.state == EntityStatus::Present);
        let mut ids: Vec<_> = owners.filter(|it| is_wanted(it.1.origin)).map(|it| *it.0).collect();
        ids.sort_unstable();
        ids
    }

    fn remove(&mut self, ids: Vec<EntityId>, now: Duration, merger: &mut TickMerger) {
        let mut by_zone = BTreeMap::<_, Vec<_>>::new();
        for id in ids {
            let owner = self.owners.get_mut(&id).expect("it was just found");
            owner.state = EntityStatus::Absent;
            self.expiries.insert(id, now + TOMBSTONE_LIFE);
            by_zone.entry(owner.origin.zone).or_default().push(Change::Gone(id));
        }
        by_zone.into_iter().for_each(|(zone, changes)| merger.publish(zone, changes));
    }
}
