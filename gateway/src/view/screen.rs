//! What a client has on screen, and what it had a moment ago. The tables are dense, and a frame reads
//! only the entries of entities that have changed, since a crowd's tables outgrow every cache.

use std::collections::VecDeque;
use std::rc::Rc;

use zonecast_maths::prefetch;
use zonecast_protocol::motion_record::Handle;
use zonecast_protocol::{EntityId, Tick};

use crate::replica::{ReplicaEntities, Revision, SharedMotion, Slot};

/// An entity that is on the client's screen.
#[derive(Debug)]
pub(super) struct Visible {
    /// The last record that the client was sent.
    pub sent: Rc<SharedMotion>,
    pub handle: Handle,
    pub generation: bool,
    /// For how many ticks a motion record has been owed, and for how many some fields have.
    pub motion_owed: Option<u8>,
    pub fields_owed: Option<u8>,
    pub visibility: Relevance,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Relevance {
    Wanted,
    /// It is no longer among those to show.
    Unwanted,
    /// It is so wrong, with so little prospect of a record, that it is better off screen.
    TooStale,
}

/// All that is read of an entity on a frame that has no change to it.
#[derive(Clone, Copy, Debug)]
struct HotEntry {
    slot: Slot,
    /// Nothing about it needs sending before this, unless it changes. It counts from the screen's origin.
    quiet_until: u32,
}

/// One change to what is on screen. The entity's next change, or else the present, says what came of it.
#[derive(Debug)]
pub(super) struct ScreenChange {
    pub frame: Tick,
    pub id: EntityId,
    /// `None` is off screen.
    pub before: Option<Rc<SharedMotion>>,
}

#[derive(Debug, Default)]
pub(super) struct Screen {
    origin: Tick,
    /// These two have one order.
    hot: Vec<HotEntry>,
    pub visible: Vec<Visible>,
    /// Recent changes, oldest first.
    pub history: VecDeque<ScreenChange>,
    /// The replica's tick and revision when the entities were last compared with it.
    pub checked: (Tick, Revision),
}

impl Screen {
    pub fn new(now: Tick) -> Screen {
        Screen { origin: now, checked: (now, Revision::default()), ..Screen::default() }
    }

    pub fn prefetch(&self) {
        prefetch(&self.hot[..]);
        prefetch(&self.visible[..]);
        self.history.front().into_iter().chain(self.history.back()).for_each(prefetch);
    }

    pub fn slot(&self, index: usize) -> Slot {
        self.hot[index].slot
    }

    pub fn slots(&self) -> impl Iterator<Item = Slot> {
        self.hot.iter().map(|entry| entry.slot)
    }

    fn count(&self, tick: Tick) -> u32 {
        tick.since(self.origin).min(u32::MAX.into()) as u32
    }

    pub fn set_quiet_until(&mut self, index: usize, tick: Tick) {
        self.hot[index].quiet_until = self.count(tick);
    }

    /// Lists the indices of the entities for which anything could be owed.
    pub fn find_due(&self, now: Tick, entities: &ReplicaEntities, due: &mut Vec<u16>) {
        let (now, checked_at, mut found) = (self.count(now), self.checked.0, 0);
        due.resize(self.hot.len(), 0);
        // Which are due is anyone's guess, so this does not branch on it.
        for (entry, index) in self.hot.iter().zip(0..) {
            due[found] = index;
            let has_changed = entities.changed_at(entry.slot) > checked_at;
            found += usize::from(has_changed | (now >= entry.quiet_until));
        }
        due.truncate(found);
        for index in due.iter().map(|&index| usize::from(index)) {
            prefetch(&self.visible[index]);
            prefetch(entities.at(self.slot(index)));
        }
        due.iter().for_each(|&index| prefetch(&*self.visible[usize::from(index)].sent));
    }

    pub fn add(&mut self, slot: Slot, handle: Handle, generation: bool, sent: Rc<SharedMotion>) {
        self.history.push_back(ScreenChange { frame: sent.frame, id: sent.id, before: None });
        self.hot.push(HotEntry { slot, quiet_until: 0 });
        self.visible.push(Visible {
            sent,
            handle,
            generation,
            motion_owed: None,
            fields_owed: None,
            visibility: Relevance::Wanted,
        });
    }

    pub fn update(&mut self, index: usize, sent: Rc<SharedMotion>) {
        let (frame, id, visible) = (sent.frame, sent.id, &mut self.visible[index]);
        (visible.motion_owed, visible.visibility) = (None, Relevance::Wanted);
        let before = Some(std::mem::replace(&mut visible.sent, sent));
        self.history.push_back(ScreenChange { frame, id, before });
    }

    /// The last entity takes its index.
    pub fn remove(&mut self, index: usize, now: Tick) {
        self.hot.swap_remove(index);
        let Visible { sent, .. } = self.visible.swap_remove(index);
        self.history.push_back(ScreenChange { frame: now, id: sent.id, before: Some(sent) });
    }

    /// Starts to fetch what [`Screen::forget_before`] will touch.
    pub fn prefetch_before(&self, tick: Tick) {
        let old = self.history.iter().take_while(|change| change.frame < tick);
        old.filter_map(|change| change.before.as_deref()).for_each(|before| prefetch(&before.id));
    }

    pub fn forget_before(&mut self, tick: Tick) {
        while self.history.pop_front_if(|change| change.frame < tick).is_some() {}
    }
}
