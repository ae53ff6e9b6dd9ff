//! Who belongs on a client's screen: everyone in its radius, or when its budget cannot keep that
//! many accurate, the nearest of them.

use zonecast_protocol::Tick;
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
/// Fewer are shown once every frame leaves some motion waiting for more ticks than this. Less is a
/// passing rush, which only the outermost entities feel.
const TOLERATED_WAIT: u64 = 3;
/// More are shown once the budget is this full.
const AMPLE_PERCENT: i64 = 95;
/// A change is about this fraction of the number shown. Larger ones overshoot.
const STEPS: usize = 48;

/// How many entities a client's budget can keep accurate, found by trial.
#[derive(Debug)]
pub(super) struct Capacity {
    limit: usize,
    /// If someone in the radius is being left out, the rank of the nearest of them.
    pub horizon: Option<i64>,
    reviewed_at: Tick,
    /// Since the last review, the least that a frame left anything waiting, in ticks.
    least_wait: u64,
}

impl Capacity {
    pub fn new(policy: &Policy) -> Capacity {
        let limit = (policy.netcode.budget_bytes as usize / BYTES_EACH).clamp(FEWEST, MOST);
        Capacity { limit, horizon: None, reviewed_at: Tick(0), least_wait: u64::MAX }
    }

    /// Learns from a frame: how long the motion that it left out has waited, and how full the budget is.
    pub fn review(&mut self, now: Tick, shown: usize, wait: u64, budget_level: i64) {
        self.least_wait = self.least_wait.min(wait);
        if now.since(self.reviewed_at) < REVIEW_TICKS {
            return;
        }
        if self.least_wait > TOLERATED_WAIT {
            let limit = self.limit.min(shown + shown / 8);
            let excess = (self.least_wait - TOLERATED_WAIT).min(8) as usize;
            self.limit = limit.saturating_sub(1 + limit * excess / STEPS).max(FEWEST);
        } else if self.horizon.is_some() && budget_level >= AMPLE_PERCENT {
            self.limit = (self.limit + 1 + self.limit / STEPS).min(MOST);
        }
        (self.reviewed_at, self.least_wait) = (now, u64::MAX);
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

        let marked: Vec<_> = self.marks.iter().filter_map(|&id| stage.replica.slot(id)).collect();
        let (limit, reach) = (self.capacity.limit, i64::from(stage.policy.reach).pow(2));
        let enters = i64::from(stage.policy.netcode.view_radius).pow(2);
        // In a crowd, nearly always enough are found a little beyond where the last frame's ended.
        let guess = self
            .capacity
            .horizon
            .map(|horizon| horizon + horizon / 2)
            .filter(|&guess| guess < reach);
        for within in guess.into_iter().chain([reach]) {
            candidates.clear();
            for cell in stage.grid.around(self.space, self.centre) {
                for &(point, slot) in cell {
                    // Cells are a few hundred metres wide at most, so this cannot overflow.
                    let distance = (point - self.centre).as_i64vec2().length_squared();
                    if distance > within && (marked.is_empty() || distance > reach) {
                        continue;
                    }
                    if stage.replica.is_hidden_from(slot, &self.groups) {
                        continue;
                    }
                    let felt = if marked.contains(&slot) { 0 } else { distance };
                    match places[slot as usize].checked_sub(1) {
                        Some(index) => {
                            self.visible[usize::from(index)].distance_squared = felt;
                            candidates.push(Candidate { rank: felt - felt / 128, slot });
                        }
                        None if distance > enters => {}
                        None if distance == 0 && stage.replica.at(slot).id == self.me => {}
                        None => candidates.push(Candidate { rank: felt, slot }),
                    }
                }
            }
            if candidates.len() > limit {
                break;
            }
        }

        self.capacity.horizon = (candidates.len() > limit).then(|| {
            candidates
                .select_nth_unstable_by_key(limit, |candidate| (candidate.rank, candidate.slot))
                .1
                .rank
        });
        candidates.truncate(limit);
        candidates.retain(|candidate| {
            let index = places[candidate.slot as usize].checked_sub(1);
            index.inspect(|&index| self.visible[usize::from(index)].wanted = true).is_none()
        });
        self.visible.iter().for_each(|visible| places[visible.slot as usize] = 0);
    }
}
