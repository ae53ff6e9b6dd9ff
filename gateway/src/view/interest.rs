//! Who belongs on a client's screen: everyone in its radius, or when its budget cannot keep that
//! many accurate, the nearest of them.

use zonecast_protocol::Tick;
use zonecast_protocol::maths::distance_squared;
use zonecast_protocol::motion_record::MAX_HANDLE;

use super::{Policy, Stage, View};
use crate::replica::Slot;

/// However tight the budget, this many are shown.
const FEWEST: usize = 8;
/// Some handles are always resting.
const MOST: usize = MAX_HANDLE as usize * 3 / 4;
/// A first guess at what one entity costs, in bytes a second.
const BYTES_EACH: usize = 10;
/// The number shown is reconsidered this many ticks apart, to let the last change show its effect.
const REVIEW_TICKS: u64 = 5;

/// How many entities a client's budget can keep accurate, found by trial.
#[derive(Debug)]
pub(super) struct Capacity {
    limit: usize,
    /// Whether someone in the radius is being left out.
    pub crowded: bool,
    reviewed_at: Tick,
    frames: u32,
    frames_behind: u32,
}

impl Capacity {
    pub fn new(policy: &Policy) -> Capacity {
        let limit = (policy.netcode.budget_bytes as usize / BYTES_EACH).clamp(FEWEST, MOST);
        Capacity { limit, crowded: false, reviewed_at: Tick(0), frames: 0, frames_behind: 0 }
    }

    /// Learns from a frame: whether motion that was due had to wait, and how full the budget is.
    pub fn review(&mut self, now: Tick, shown: usize, behind: bool, budget_level: i64) {
        self.frames += 1;
        self.frames_behind += u32::from(behind);
        if now.since(self.reviewed_at) < REVIEW_TICKS {
            return;
        }
        if self.frames_behind == self.frames {
            let limit = self.limit.min(shown + shown / 8);
            self.limit = limit.saturating_sub(1 + limit / 24).max(FEWEST);
        } else if self.crowded && budget_level >= 50 {
            self.limit = (self.limit + 1 + self.limit / 24).min(MOST);
        }
        (self.reviewed_at, self.frames, self.frames_behind) = (now, 0, 0);
    }
}

/// An entity that is close enough to be shown.
#[derive(Clone, Copy, Debug)]
pub(super) struct Candidate {
    /// Its distance squared, less a little if it is on screen, so that two at the same distance do
    /// not keep changing places.
    pub rank: i64,
    pub slot: Slot,
}

/// Working memory that all views share.
#[derive(Debug, Default)]
pub(super) struct Survey {
    /// By slot: one more than its index in the view's `visible`, or 0. All 0 between views.
    places: Vec<u16>,
    /// After [`View::survey`], those that should be on screen and are not.
    pub missing: Vec<Candidate>,
}

impl View {
    /// Marks which of the entities on screen are still wanted, and lists those that are missing.
    pub(super) fn survey(&mut self, stage: Stage<'_>, survey: &mut Survey) {
        let Survey { places, missing: candidates } = survey;
        places.resize(stage.replica.capacity(), 0);
        for (visible, place) in self.visible.iter_mut().zip(1..) {
            visible.wanted = false;
            let changed = stage.replica.changed_at(visible.slot) > visible.checked_at;
            if !changed || stage.replica.at(visible.slot).id == visible.id {
                places[visible.slot as usize] = place;
            }
        }

        let enters = i64::from(stage.policy.netcode.view_radius).pow(2);
        let leaves = i64::from(stage.policy.reach).pow(2);
        let marked: Vec<_> = self.marks.iter().filter_map(|&id| stage.replica.slot(id)).collect();
        candidates.clear();
        for &(point, slot) in stage.grid.around(self.space, self.centre).flatten() {
            let distance = distance_squared(point, self.centre);
            if distance > leaves {
                continue;
            }
            let felt = if marked.contains(&slot) { 0 } else { distance };
            match places[slot as usize].checked_sub(1) {
                Some(index) => {
                    self.visible[usize::from(index)].distance_squared = felt;
                    candidates.push(Candidate { rank: felt - felt / 16, slot });
                }
                None if distance > enters => {}
                None if distance == 0 && stage.replica.at(slot).id == self.me => {}
                None => candidates.push(Candidate { rank: felt, slot }),
            }
        }

        let limit = self.capacity.limit;
        self.capacity.crowded = candidates.len() > limit;
        if self.capacity.crowded {
            candidates
                .select_nth_unstable_by_key(limit, |candidate| (candidate.rank, candidate.slot));
            candidates.truncate(limit);
        }
        candidates.retain(|candidate| {
            let index = places[candidate.slot as usize].checked_sub(1);
            index.inspect(|&index| self.visible[usize::from(index)].wanted = true).is_none()
        });
        self.visible.iter().for_each(|visible| places[visible.slot as usize] = 0);
    }
}
