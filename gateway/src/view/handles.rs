//! Handles are the short ids by which one client knows entities. It remembers an entity that leaves
//! its view until the handle is needed for another, so coming back costs only a motion record.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;
use zonecast_protocol::motion_record::{Handle, MAX_HANDLE};
use zonecast_protocol::{EntityId, Tick, TickRate};

use crate::replica::Revision;

/// How many handles to use before reusing any. Up to here they take at most two bytes.
pub(super) const REMEMBERED: usize = 255;
/// The same in a crowd, where the same people come and go all the time.
pub(super) const REMEMBERED_IN_CROWD: usize = 1024;

/// Whether an entity is on screen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum HandleStatus {
    /// Not shown yet.
    Met,
    Shown,
    Left,
}

#[derive(Debug)]
pub(super) struct HandleEntry {
    id: EntityId,
    pub generation: bool,
    /// The client has its fields as of this revision.
    pub fields_at: Revision,
    pub status: HandleStatus,
    /// When it was met, or last left.
    pub since: Tick,
    /// While it is off screen: who went off just before it, and just after. 0 is nobody.
    neighbours: [Handle; 2],
}

#[derive(Debug, Default)]
pub(super) struct Handles {
    /// Handle 1 is at index 0.
    table: Vec<HandleEntry>,
    by_id: HashTable<Handle>,
    /// The ends of the list of those who are off screen: the last to go, and the first.
    ends: [Handle; 2],
}

fn index(handle: Handle) -> usize {
    usize::from(handle) - 1
}

fn hash(id: EntityId) -> u64 {
    FxBuildHasher.hash_one(id)
}

impl Handles {
    pub fn of(&self, id: EntityId) -> Option<Handle> {
        self.by_id.find(hash(id), |&handle| self.get(handle).id == id).copied()
    }

    pub fn is_shown(&self, id: EntityId) -> bool {
        self.of(id).is_some_and(|handle| self.get(handle).status == HandleStatus::Shown)
    }

    pub fn get(&self, handle: Handle) -> &HandleEntry {
        &self.table[index(handle)]
    }

    pub fn get_mut(&mut self, handle: Handle) -> &mut HandleEntry {
        &mut self.table[index(handle)]
    }

    /// Gives an entity a handle, if one is to be had, reusing none until `remembered` are taken.
    /// It starts off screen.
    pub fn meet(
        &mut self,
        id: EntityId,
        fields_at: Revision,
        now: Tick,
        remembered: usize,
        rate: TickRate,
    ) -> Option<Handle> {
        let met = |generation| HandleEntry {
            id,
            generation,
            fields_at,
            status: HandleStatus::Met,
            since: now,
            neighbours: [0; 2],
        };
        let oldest = self.ends[1];
        let may_reuse = self.table.len() >= remembered && oldest != 0;
        // A handle rests for a second before naming another entity, so that late events still find theirs.
        let has_rested = || now.since(self.get(oldest).since) >= rate.per_second().into();
        let handle = if may_reuse && has_rested() {
            let HandleEntry { id: forgotten, generation, .. } = *self.get(oldest);
            self.unlink(oldest);
            let entry = self.by_id.find_entry(hash(forgotten), |&handle| handle == oldest);
            entry.expect("every handle is listed").remove();
            *self.get_mut(oldest) = met(!generation);
            oldest
        } else if self.table.len() < usize::from(MAX_HANDLE) {
            self.table.push(met(false));
            self.table.len() as Handle
        } else {
            return None;
        };
        self.by_id.insert_unique(hash(id), handle, |&other| hash(self.table[index(other)].id));
        self.link(handle);
        Some(handle)
    }

    /// One of an entry's neighbours, where nobody's are the ends of the list.
    fn neighbour(&mut self, handle: Handle, side: usize) -> &mut Handle {
        match handle {
            0 => &mut self.ends[side],
            _ => &mut self.get_mut(handle).neighbours[side],
        }
    }

    fn link(&mut self, handle: Handle) {
        let last = std::mem::replace(&mut self.ends[0], handle);
        *self.neighbour(last, 1) = handle;
        self.get_mut(handle).neighbours = [last, 0];
    }

    fn unlink(&mut self, handle: Handle) {
        let [before, after] = self.get(handle).neighbours;
        *self.neighbour(before, 1) = after;
        *self.neighbour(after, 0) = before;
    }

    /// The entity was off screen.
    pub fn show(&mut self, handle: Handle) {
        self.unlink(handle);
        self.get_mut(handle).status = HandleStatus::Shown;
    }

    /// The entity was on screen.
    pub fn hide(&mut self, handle: Handle, now: Tick) {
        let entry = self.get_mut(handle);
        (entry.status, entry.since) = (HandleStatus::Left, now);
        self.link(handle);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_handle_that_has_been_off_screen_longest_is_reused_once_it_has_rested() {
        let mut handles = Handles::default();
        let meet = |handles: &mut Handles, id, now| {
            handles
                .meet(EntityId(id), Revision::default(), Tick(now), 4, TickRate::default())
                .unwrap()
        };
        assert_eq!([1, 2, 3, 4].map(|id| meet(&mut handles, id, 0)), [1, 2, 3, 4]);
        [2, 4, 1].into_iter().for_each(|handle| handles.show(handle));
        handles.hide(4, Tick(5));
        handles.hide(2, Tick(6));
        assert_eq!([5, 6, 7].map(|id| meet(&mut handles, id, 25)), [3, 4, 5]);
        assert_eq!([1, 2, 3, 4].map(|id| handles.of(EntityId(id))), [Some(1), Some(2), None, None]);
        assert!(handles.get(3).generation && !handles.get(5).generation);
    }
}
