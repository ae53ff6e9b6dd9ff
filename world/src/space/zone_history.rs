//! The segments of the bodies that are in one zone, or have been lately. Each has a slot, which is used again
//! once nobody can be rewound to it.

use std::collections::VecDeque;

use glam::IVec2;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use zonecast_maths::prefetch;
use zonecast_protocol::{EntityId, Tick};

use super::grid::SegmentGrid;
use super::segment::{Pose, Segment};

const NEVER: Tick = Tick(u64::MAX);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct HistorySlot {
    segment: Segment,
    /// The first tick that it no longer describes, which is after its start.
    until: Tick,
    /// Where the body's segment before this one is, unless that slot has been used again.
    previous: u32,
    /// Whether it is the body's newest.
    is_newest: bool,
}

impl HistorySlot {
    fn segment_at(&self, tick: Tick) -> Option<&Segment> {
        (self.segment.start..self.until).contains(&tick).then_some(&self.segment)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ZoneHistory {
    slots: Vec<HistorySlot>,
    grid: SegmentGrid,
    newest: FxHashMap<EntityId, u32>,
    /// The slots whose segments have ended, in the order that they did.
    ended: VecDeque<u32>,
    /// How many of the current segments are watchers'.
    watchers: usize,
    /// The latest tick on which a segment began or ended.
    changed_at: Tick,
}

impl ZoneHistory {
    pub(super) fn new(grid: SegmentGrid) -> ZoneHistory {
        let (slots, newest, ended, watchers, changed_at) = Default::default();
        ZoneHistory { slots, grid, newest, ended, watchers, changed_at }
    }

    /// How many bodies are here now.
    pub fn count(&self) -> usize {
        self.slots.len() - self.ended.len()
    }

    pub fn has_watchers(&self) -> bool {
        self.watchers > 0
    }

    pub fn changed_at(&self) -> Tick {
        self.changed_at
    }

    /// The segments of those who are here now, in no order.
    pub fn current(&self) -> impl Iterator<Item = &Segment> {
        self.slots.iter().filter(|slot| slot.until == NEVER).map(|slot| &slot.segment)
    }

    /// A body's segment, if it is here now.
    pub fn current_of(&self, id: EntityId) -> Option<&Segment> {
        let slot = &self.slots[*self.newest.get(&id)? as usize];
        (slot.until == NEVER).then_some(&slot.segment)
    }

    /// A body's segment at the end of `tick`, if it was here.
    pub fn segment_of(&self, id: EntityId, tick: Tick) -> Option<&Segment> {
        let mut slot = &self.slots[*self.newest.get(&id)? as usize];
        while tick < slot.segment.start {
            let is_earlier = |it: &&HistorySlot| {
                it.segment.pose.id == id && it.segment.start < slot.segment.start
            };
            slot = self.slots.get(slot.previous as usize).filter(is_earlier)?;
        }
        slot.segment_at(tick)
    }

    /// The bodies whose centres were in a box at the end of `tick`, in no order.
    pub fn within(&self, tick: Tick, min: IVec2, max: IVec2) -> impl Iterator<Item = Pose> {
        self.segments_within(tick, min, max).map(move |segment| segment.pose_at(tick))
    }

    /// The segments that they were on.
    pub fn segments_within(
        &self,
        tick: Tick,
        min: IVec2,
        max: IVec2,
    ) -> impl Iterator<Item = &Segment> {
        let near = self.grid.search((min, max));
        near.filter_map(move |slot| self.slots[slot].segment_at(tick)).filter(move |segment| {
            let at = segment.pose_at(tick).position.truncate();
            at.cmpge(min).all() && at.cmple(max).all()
        })
    }

    /// Starts to fetch what writing these will touch, so that the waits for it overlap.
    pub(super) fn prefetch(&self, segments: &[Segment]) {
        let current = segments.iter().filter_map(|segment| self.newest.get(&segment.pose.id));
        for &index in self.ended.iter().take(segments.len()).chain(current) {
            prefetch(&self.slots[index as usize]);
        }
        self.grid.prefetch();
    }

    /// Begins a body's next segment. Of its past, only the current segment can be replaced. No tick before
    /// `oldest` will be asked for again.
    pub(super) fn write(&mut self, mut segment: Segment, oldest: Tick) {
        let id = segment.pose.id;
        self.watchers += usize::from(segment.is_watcher);
        self.changed_at = self.changed_at.max(segment.start);
        let previous = self.newest.get(&id).copied().unwrap_or(u32::MAX);
        if let Some(slot) = self.slots.get_mut(previous as usize) {
            if slot.until == NEVER {
                self.watchers -= usize::from(slot.segment.is_watcher);
                if segment.start <= slot.segment.start {
                    slot.segment = segment.clipped_to(slot.segment.start);
                    return self.grid.place(previous as usize, slot.segment.bounds());
                }
                slot.until = segment.start;
                self.ended.push_back(previous);
            }
            (segment, slot.is_newest) = (segment.clipped_to(slot.until), false);
        }
        let index =
            self.store(HistorySlot { segment, until: NEVER, previous, is_newest: true }, oldest);
        self.grid.place(index as usize, segment.bounds());
        self.newest.insert(id, index);
    }

    fn store(&mut self, slot: HistorySlot, oldest: Tick) -> u32 {
        let is_free = |index: &mut u32| self.slots[*index as usize].until <= oldest;
        let Some(index) = self.ended.pop_front_if(is_free) else {
            // Doubling would leave a third of a world's slots empty.
            let is_full = self.slots.len() == self.slots.capacity();
            self.slots.reserve_exact(if is_full { 4 + self.slots.len() / 8 } else { 0 });
            self.slots.push(slot);
            return self.slots.len() as u32 - 1;
        };
        let old = std::mem::replace(&mut self.slots[index as usize], slot);
        if old.is_newest {
            self.newest.remove(&old.segment.pose.id);
        }
        index
    }

    /// A body is no longer here at the end of `tick`.
    pub(super) fn remove(&mut self, id: EntityId, tick: Tick) {
        let Some(&index) = self.newest.get(&id) else { return };
        let slot = &mut self.slots[index as usize];
        if slot.until == NEVER {
            slot.until = tick.max(slot.segment.start + 1);
            self.watchers -= usize::from(slot.segment.is_watcher);
            self.changed_at = self.changed_at.max(slot.until);
            self.ended.push_back(index);
        }
    }
}
