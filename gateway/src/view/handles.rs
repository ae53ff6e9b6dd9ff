//! The entities that a client has met, by handle. It remembers one that leaves its view until the
//! handle is needed for another, so coming back costs only a motion record.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use zonecast_protocol::motion_record::{Handle, MAX_HANDLE};
use zonecast_protocol::{EntityId, Tick};

use crate::field::Revision;

/// A handle rests this many ticks before naming another entity, so that late events still find theirs.
const REST: u64 = 20;
/// How many handles to use before reusing any. Up to here they take at most two bytes.
pub(super) const REMEMBERED: usize = 255;
/// The same in a crowd, where the same people come and go all the time.
pub(super) const REMEMBERED_IN_CROWD: usize = 1024;

/// Whether an entity is on screen, or else since when it has not been.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Presence {
    /// Not shown yet.
    Met(Tick),
    Shown,
    Left(Tick),
}

#[derive(Debug)]
pub(super) struct Acquaintance {
    id: EntityId,
    pub generation: bool,
    /// The client has its fields as of this revision.
    pub fields_at: Revision,
    pub presence: Presence,
}

impl Acquaintance {
    fn is_hidden_since(&self, tick: Tick) -> bool {
        self.presence == Presence::Met(tick) || self.presence == Presence::Left(tick)
    }
}

#[derive(Debug, Default)]
pub(super) struct Handles {
    /// Handle 1 is at index 0.
    table: Vec<Acquaintance>,
    by_id: FxHashMap<EntityId, Handle>,
    /// Candidates for reuse, longest hidden first. Those shown since are skipped.
    hidden: VecDeque<(Tick, Handle)>,
}

impl Handles {
    pub fn of(&self, id: EntityId) -> Option<Handle> {
        self.by_id.get(&id).copied()
    }

    pub fn get(&self, handle: Handle) -> &Acquaintance {
        &self.table[usize::from(handle) - 1]
    }

    pub fn get_mut(&mut self, handle: Handle) -> &mut Acquaintance {
        &mut self.table[usize::from(handle) - 1]
    }

    /// Gives an entity a handle, if one is to be had, reusing none until `remembered` are taken.
    /// It starts off screen.
    pub fn meet(
        &mut self,
        id: EntityId,
        fields_at: Revision,
        now: Tick,
        remembered: usize,
    ) -> Option<Handle> {
        let met =
            |generation| Acquaintance { id, generation, fields_at, presence: Presence::Met(now) };
        let enough = self.table.len() >= remembered;
        let handle = match enough.then(|| self.take_rested(now)).flatten() {
            Some(handle) => {
                let Acquaintance { id: forgotten, generation, .. } = *self.get(handle);
                self.by_id.remove(&forgotten);
                *self.get_mut(handle) = met(!generation);
                handle
            }
            None if self.table.len() < usize::from(MAX_HANDLE) => {
                self.table.push(met(false));
                self.table.len() as Handle
            }
            None => return None,
        };
        self.by_id.insert(id, handle);
        self.hidden.push_back((now, handle));
        Some(handle)
    }

    fn take_rested(&mut self, now: Tick) -> Option<Handle> {
        loop {
            let (since, handle) =
                self.hidden.pop_front_if(|(since, _)| now.since(*since) >= REST)?;
            if self.get(handle).is_hidden_since(since) {
                return Some(handle);
            }
        }
    }

    pub fn show(&mut self, handle: Handle) {
        self.get_mut(handle).presence = Presence::Shown;
    }

    pub fn hide(&mut self, handle: Handle, now: Tick) {
        self.get_mut(handle).presence = Presence::Left(now);
        if self.hidden.len() > 2 * self.table.len() {
            let table = &self.table;
            self.hidden
                .retain(|&(since, handle)| table[usize::from(handle) - 1].is_hidden_since(since));
        }
        self.hidden.push_back((now, handle));
    }
}
