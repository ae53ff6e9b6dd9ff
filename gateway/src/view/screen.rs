//! What a client has on screen. The tables are dense, and a frame reads only the entries of entities that have
//! changed, since the tables of thousands of clients outgrow every cache.

use zonecast_maths::prefetch;
use zonecast_protocol::motion::Motion;
use zonecast_protocol::motion_record::Handle;
use zonecast_protocol::{EntityId, Tick};

use super::history::{LatestChange, ScreenChange, ScreenHistory};
use crate::replica::{ReplicaEntities, Revision, SentMotion, Slot};

/// An entity that is on the client's screen.
#[derive(Debug)]
// One cache line.
#[repr(align(64))]
pub(super) struct Visible {
    pub id: EntityId,
    /// The last record that the client was sent.
    pub sent: SentMotion,
    pub handle: Handle,
    pub generation: bool,
    /// For how many ticks a motion record has been owed, and for how many some fields have.
    pub motion_owed: Option<u8>,
    pub fields_owed: Option<u8>,
}

/// All that is read of an entity on a frame that has no change to it.
#[derive(Clone, Copy, Debug)]
struct HotEntry {
    slot: Slot,
    /// Nothing about it needs sending before this, unless it changes. It counts from the screen's origin.
    quiet_until: u32,
}

/// In place of a time: the entity is to be taken off screen, and nothing more is told of it meanwhile.
const LEAVING: u32 = u32::MAX;

#[derive(Debug, Default)]
pub(super) struct Screen {
    origin: Tick,
    /// These two have one order.
    hot: Vec<HotEntry>,
    pub visible: Vec<Visible>,
    pub latest_change: LatestChange,
    /// The replica's tick and revision when the entities were last compared with it.
    pub checked: (Tick, Revision),
}

impl Screen {
    pub fn new(now: Tick) -> Screen {
        Screen { origin: now, checked: (now, Revision::default()), ..Screen::default() }
    }

    pub fn prefetch(&self) {
        prefetch(&self.hot[..]);
    }

    #[inline]
    pub fn slot(&self, index: usize) -> Slot {
        self.hot[index].slot
    }

    /// Each entity's slot, and whether it is leaving.
    pub fn slots(&self) -> impl Iterator<Item = (Slot, bool)> {
        self.hot.iter().map(|entry| (entry.slot, entry.quiet_until == LEAVING))
    }

    fn count(&self, tick: Tick) -> u32 {
        tick.since(self.origin).min((LEAVING - 1).into()) as u32
    }

    #[inline]
    pub fn set_quiet_until(&mut self, index: usize, tick: Tick) {
        self.hot[index].quiet_until = self.count(tick);
    }

    /// Has the next survey take an entity off screen, unless it is [updated](Screen::update) first.
    pub fn set_leaving(&mut self, index: usize) {
        self.hot[index].quiet_until = LEAVING;
    }

    /// Lists the indices of the entities for which anything could be owed. Returns whether something has
    /// happened to one that may have to take it off at once.
    pub fn find_due(&self, now: Tick, entities: &ReplicaEntities, due: &mut Vec<u16>) -> bool {
        let (now, checked_at) = (self.count(now), self.checked.0);
        let (mut found, mut may_have_left) = (0, false);
        due.resize(self.hot.len(), 0);
        // Which are due is anyone's guess, so this does not branch on it.
        for (entry, index) in self.hot.iter().zip(0..) {
            let state = entities.state(entry.slot);
            due[found] = index;
            let is_due = (state.changed_at > checked_at) | (now >= entry.quiet_until);
            found += usize::from(is_due & (entry.quiet_until != LEAVING));
            may_have_left |= state.discontinuity_at > checked_at;
        }
        due.truncate(found);
        for index in due.iter().map(|&index| usize::from(index)) {
            prefetch(&self.visible[index]);
            entities.at(self.slot(index)).prefetch();
        }
        may_have_left
    }

    pub fn add(
        &mut self,
        slot: Slot,
        visible: Visible,
        quiet_until: Tick,
        history: &mut ScreenHistory,
    ) {
        self.log(visible.sent.frame, visible.id, None, history);
        self.hot.push(HotEntry { slot, quiet_until: self.count(quiet_until) });
        self.visible.push(visible);
    }

    #[inline]
    pub fn update(
        &mut self,
        index: usize,
        sent: SentMotion,
        quiet_until: Tick,
        history: &mut ScreenHistory,
    ) {
        let visible = &mut self.visible[index];
        let (id, before) = (visible.id, std::mem::replace(&mut visible.sent, sent));
        visible.motion_owed = None;
        let quiet_until = if visible.fields_owed.is_some() { sent.frame } else { quiet_until };
        self.set_quiet_until(index, quiet_until);
        self.log(sent.frame, id, Some(before.motion), history);
    }

    /// The last entity takes its index.
    pub fn remove(&mut self, index: usize, now: Tick, history: &mut ScreenHistory) {
        self.hot.swap_remove(index);
        let Visible { id, sent, .. } = self.visible.swap_remove(index);
        self.log(now, id, Some(sent.motion), history);
    }

    #[inline]
    fn log(
        &mut self,
        frame: Tick,
        id: EntityId,
        before: Option<Motion>,
        history: &mut ScreenHistory,
    ) {
        history.push(&mut self.latest_change, ScreenChange { frame, id, before });
    }
}
