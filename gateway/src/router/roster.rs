//! Which zone of which world speaks for each entity that the workers know. An older change never undoes
//! a newer one, whichever comes first, and an entity that nobody speaks for any more is gone.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use rustc_hash::FxHashMap;
use zonecast_protocol::changes::Change;
use zonecast_protocol::cluster::NodeId;
use zonecast_protocol::{EntityId, Tick, ZoneKey};

use super::merge::Merge;
use super::watches::Watches;

/// How long an entity is extrapolated between two zones. It is twice what a whole zone takes to move.
pub(super) const TRANSIT: Duration = Duration::from_secs(1);
/// How long one that is gone is remembered, so that a slow link cannot bring it back.
const MEMORY: Duration = Duration::from_secs(5);

/// Where and when something changed.
#[derive(Clone, Copy)]
pub(super) struct Origin {
    pub node: NodeId,
    pub zone: ZoneKey,
    pub tick: Tick,
}

impl Origin {
    fn is_beside(self, other: Origin) -> bool {
        (self.node, self.zone) == (other.node, other.zone)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Resident,
    InTransit,
    /// The workers do not have it.
    Absent,
}

#[derive(Clone, Copy)]
struct Stay {
    /// Of the last `Present`, `Left` or `Gone`. One link's changes are in order, so no other counts.
    origin: Origin,
    state: State,
}

#[derive(Default)]
pub(super) struct Roster {
    stays: FxHashMap<EntityId, Stay>,
    /// Those that are not resident, and when their state runs out.
    expiries: BTreeMap<EntityId, Duration>,
}

impl Roster {
    pub fn is_resident(&self, id: EntityId) -> bool {
        self.stays.get(&id).is_some_and(|stay| stay.state == State::Resident)
    }

    /// Whether the workers have it.
    pub fn is_shown(&self, id: EntityId) -> bool {
        self.stays.get(&id).is_some_and(|stay| stay.state != State::Absent)
    }

    /// Whether the workers know what became of it up to `tick`, if its world has ended that.
    pub fn has_followed(&self, id: EntityId, tick: Tick) -> bool {
        self.stays.get(&id).is_some_and(|stay| match stay.state {
            State::Resident => true,
            State::InTransit => tick <= stay.origin.tick,
            State::Absent => false,
        })
    }

    /// Turns a zone's changes into those that the workers are to have. A character that `is_played`
    /// is followed wherever it goes, since a view without it would miss its events.
    pub fn sift(
        &mut self,
        origin: Origin,
        changes: &mut Vec<Change>,
        watches: &Watches,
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
            | Change::Radius(id, _) => self
                .stays
                .get(&id)
                .is_some_and(|it| it.state != State::Absent && it.origin.is_beside(origin)),
            Change::Gone(id) => self.depart(id, origin, false, now),
            Change::Left(id, to) => {
                *change = Change::Gone(id);
                self.depart(id, origin, watches.has(to) || is_played(id), now)
            }
        });
    }

    /// Returns whether it is news.
    fn arrive(&mut self, id: EntityId, origin: Origin) -> bool {
        let is_news = self.stays.get(&id).is_none_or(|stay| origin.tick >= stay.origin.tick);
        if is_news {
            self.stays.insert(id, Stay { origin, state: State::Resident });
            self.expiries.remove(&id);
        }
        is_news
    }

    /// Ends a stay, unless a later one has begun. Returns whether the workers are to drop the entity.
    fn depart(&mut self, id: EntityId, origin: Origin, is_awaited: bool, now: Duration) -> bool {
        let last = self.stays.get(&id).map(|stay| stay.origin);
        if last.is_some_and(|last| origin.tick <= last.tick && !origin.is_beside(last)) {
            return false;
        }
        let was_shown = self.is_shown(id);
        let (state, span) = match was_shown && is_awaited {
            true => (State::InTransit, TRANSIT),
            false => (State::Absent, MEMORY),
        };
        self.stays.insert(id, Stay { origin, state });
        self.expiries.insert(id, now + span);
        was_shown && !is_awaited
    }

    /// Those who have left it are spared: a world that is drained goes before they have all arrived.
    pub fn forget_world(&mut self, node: NodeId, now: Duration, merge: &mut Merge) {
        self.dismiss(self.residents(|origin| origin.node == node), now, merge);
    }

    pub fn forget_zones(&mut self, zones: &BTreeSet<ZoneKey>, now: Duration, merge: &mut Merge) {
        if !zones.is_empty() {
            self.dismiss(self.residents(|origin| zones.contains(&origin.zone)), now, merge);
        }
    }

    /// Gives up on those who have not arrived, and forgets those who are long gone.
    pub fn sweep(
        &mut self,
        is_played: impl Fn(EntityId) -> bool,
        now: Duration,
        merge: &mut Merge,
    ) {
        let mut lost = Vec::new();
        for (id, _) in self.expiries.extract_if(.., |&id, at| now > *at && !is_played(id)) {
            match self.stays[&id].state {
                State::Absent => _ = self.stays.remove(&id),
                _ => lost.push(id),
            }
        }
        self.dismiss(lost, now, merge);
    }

    fn residents(&self, is_wanted: impl Fn(Origin) -> bool) -> Vec<EntityId> {
        let stays = self.stays.iter().filter(|(_, stay)| stay.state == State::Resident);
        let mut ids: Vec<_> = stays.filter(|it| is_wanted(it.1.origin)).map(|it| *it.0).collect();
        ids.sort_unstable();
        ids
    }

    fn dismiss(&mut self, ids: Vec<EntityId>, now: Duration, merge: &mut Merge) {
        let mut by_zone = BTreeMap::<_, Vec<_>>::new();
        for id in ids {
            let stay = self.stays.get_mut(&id).expect("it was just found");
            stay.state = State::Absent;
            self.expiries.insert(id, now + MEMORY);
            by_zone.entry(stay.origin.zone).or_default().push(Change::Gone(id));
        }
        by_zone.into_iter().for_each(|(zone, changes)| merge.publish(zone, changes));
    }
}
