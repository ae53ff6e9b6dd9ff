//! What a client has on screen, and what it had a moment ago. The tables are dense, and a frame reads
//! only the entries of entities that have changed, since a crowd's tables outgrow every cache.

use std::collections::VecDeque;
use std::rc::Rc;

use zonecast_maths::prefetch;
use zonecast_protocol::motion_record::Handle;
use zonecast_protocol::{EntityId, Tick};

use crate::dispatch::Dispatch;
use crate::field::Revision;
use crate::replica::{Replica, Slot};

/// An entity that is on the client's screen.
#[derive(Debug)]
pub(super) struct Visible {
    /// The last record that the client was sent.
    pub sent: Rc<Dispatch>,
    pub handle: Handle,
    pub generation: bool,
    /// For how many ticks a motion record has been owed, and for how many some fields have.
    pub motion_owed: Option<u8>,
    pub fields_owed: Option<u8>,
    pub standing: Standing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Standing {
    Wanted,
    /// It is no longer among those to show.
    Unwanted,
    /// It is so wrong, with so little prospect of a record, that it is better off screen.
    Hopeless,
}

/// All that is read of an entity on a frame that has no news of it.
#[derive(Clone, Copy, Debug)]
struct Watch {
    slot: Slot,
    /// Nothing about it needs sending before this, unless it changes. It counts from the screen's origin.
    quiet_until: u32,
}

/// One change to what is on screen. The entity's next step, or else the present, says what came of it.
#[derive(Debug)]
pub(super) struct Step {
    pub frame: Tick,
    pub id: EntityId,
    /// `None` is off screen.
    pub before: Option<Rc<Dispatch>>,
}

#[derive(Debug)]
pub(super) struct Screen {
    origin: Tick,
    /// These two have one order.
    watches: Vec<Watch>,
    pub visible: Vec<Visible>,
    /// Recent changes, oldest first.
    pub steps: VecDeque<Step>,
    /// The replica's tick and revision when the entities were last compared with it.
    pub checked: (Tick, Revision),
}

impl Screen {
    pub fn new(now: Tick) -> Screen {
        let (watches, visible, steps) = Default::default();
        Screen { origin: now, watches, visible, steps, checked: (now, Revision::default()) }
    }

    pub fn prefetch(&self) {
        prefetch(&self.watches[..]);
        prefetch(&self.visible[..]);
        self.steps.front().into_iter().chain(self.steps.back()).for_each(prefetch);
    }

    pub fn slot(&self, index: usize) -> Slot {
        self.watches[index].slot
    }

    pub fn slots(&self) -> impl Iterator<Item = Slot> {
        self.watches.iter().map(|watch| watch.slot)
    }

    fn count(&self, tick: Tick) -> u32 {
        tick.since(self.origin).min(u32::MAX.into()) as u32
    }

    pub fn set_quiet_until(&mut self, index: usize, tick: Tick) {
        self.watches[index].quiet_until = self.count(tick);
    }

    /// Lists the indices of the entities for which anything could be owed.
    pub fn find_due(&self, now: Tick, replica: &Replica, due: &mut Vec<u16>) {
        let (now, checked_at, mut found) = (self.count(now), self.checked.0, 0);
        due.resize(self.watches.len(), 0);
        // Which are due is anyone's guess, so this does not branch on it.
        for (watch, index) in self.watches.iter().zip(0..) {
            due[found] = index;
            let has_changed = replica.changed_at(watch.slot) > checked_at;
            found += usize::from(has_changed | (now >= watch.quiet_until));
        }
        due.truncate(found);
        for index in due.iter().map(|&index| usize::from(index)) {
            prefetch(&self.visible[index]);
            prefetch(replica.at(self.slot(index)));
        }
        due.iter().for_each(|&index| prefetch(&*self.visible[usize::from(index)].sent));
    }

    pub fn add(&mut self, slot: Slot, handle: Handle, generation: bool, sent: Rc<Dispatch>) {
        self.steps.push_back(Step { frame: sent.frame, id: sent.id, before: None });
        self.watches.push(Watch { slot, quiet_until: 0 });
        let (motion_owed, fields_owed, standing) = (None, None, Standing::Wanted);
        self.visible.push(Visible { sent, handle, generation, motion_owed, fields_owed, standing });
    }

    pub fn update(&mut self, index: usize, sent: Rc<Dispatch>) {
        let (frame, id, visible) = (sent.frame, sent.id, &mut self.visible[index]);
        (visible.motion_owed, visible.standing) = (None, Standing::Wanted);
        let before = Some(std::mem::replace(&mut visible.sent, sent));
        self.steps.push_back(Step { frame, id, before });
    }

    /// The last entity takes its index.
    pub fn remove(&mut self, index: usize, now: Tick) {
        self.watches.swap_remove(index);
        let Visible { sent, .. } = self.visible.swap_remove(index);
        self.steps.push_back(Step { frame: now, id: sent.id, before: Some(sent) });
    }

    /// Starts to fetch what [`Screen::forget_before`] will touch.
    pub fn prefetch_before(&self, tick: Tick) {
        let old = self.steps.iter().take_while(|step| step.frame < tick);
        old.filter_map(|step| step.before.as_deref()).for_each(|before| prefetch(&before.id));
    }

    pub fn forget_before(&mut self, tick: Tick) {
        while self.steps.pop_front_if(|step| step.frame < tick).is_some() {}
    }
}
