//! Who belongs on a client's screen: everyone in its radius, or when its budget cannot keep that
//! many accurate, the nearest of them.

use zonecast_maths::prefetch;
use zonecast_protocol::Tick;
use zonecast_protocol::motion_record::MAX_HANDLE;

use super::screen::Standing;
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
/// A survey costs as much as there are entities, and a frame only as much as has changed. So a full screen
/// rests between surveys, for a tick for each so many on it, up to a limit.
const SURVEY_SLOWS: (usize, u64) = (128, 16);
/// If what is shown ends nearer than this, who walks in matters at once, and every frame surveys.
const CLOSE_HORIZON: i64 = 20_000;
/// If more than so many are missing, the rest wait this many frames. Otherwise a crowd that logs in
/// together would all be introduced to each other on one tick.
const ARRIVALS: (usize, u64) = (128, 8);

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
    pub fn review(&mut self, stage: Stage<'_>, shown: usize, wait: u64, budget_level: i64) {
        let now = stage.tick;
        self.least_wait = self.least_wait.min(wait);
        if now.since(self.reviewed_at) < REVIEW_TICKS {
            return;
        }
        if self.least_wait > TOLERATED_WAIT {
            let limit = self.limit.min(shown + shown / 8);
            let excess = (self.least_wait - TOLERATED_WAIT).min(8) as usize;
            self.limit = limit.saturating_sub(1 + limit * excess / STEPS).max(FEWEST);
        } else if self.horizon.is_some()
            && budget_level >= AMPLE_PERCENT
            && self.limit < stage.policy.most_shown
        {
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
    /// By slot: one more than its index on the view's screen, or 0. All 0 between views.
    places: Vec<u16>,
    /// Room for everything in the cells around a view.
    near: Vec<Candidate>,
    /// By index on the screen.
    wanted: Vec<bool>,
    /// The slots of the view's marks.
    pub marked: Vec<Slot>,
    /// Those that should be on screen and are not.
    pub missing: Vec<Candidate>,
}

impl View {
    /// Whether something has happened to an entity on screen that may have to take it off at once.
    pub(super) fn is_upset(&self, index: usize, stage: Stage<'_>) -> bool {
        let (slot, sent) = (self.screen.slot(index), &self.screen.visible[index].sent);
        let entity = stage.replica.at(slot);
        entity.gone
            || (entity.id, entity.space) != (sent.id, self.space)
            || entity.snapped_at > sent.frame
            || stage.replica.is_hidden_from(slot, &self.groups)
    }

    /// Puts those within a distance, squared, at the start of `near`, and returns how many they are.
    fn gather(&self, within: i64, stage: Stage<'_>, near: &mut Vec<Candidate>) -> usize {
        let mut found = 0;
        for cell in stage.places.grid.around(self.space, self.centre) {
            near.resize(near.len().max(found + cell.len()), Candidate { rank: 0, slot: 0 });
            // Who is near is anyone's guess, so this does not branch on it.
            for &(point, slot) in cell {
                // Cells are a few hundred metres wide at most, so this cannot overflow.
                let rank = (point - self.centre).as_i64vec2().length_squared();
                near[found] = Candidate { rank, slot };
                found += usize::from(rank <= within);
            }
        }
        found
    }

    /// Marks which of the entities on screen are still wanted, and lists those that are missing.
    pub(super) fn survey(&mut self, stage: Stage<'_>, survey: &mut Survey) {
        let Survey { places, near, wanted, marked, missing: candidates, .. } = survey;
        stage.places.grid.around(self.space, self.centre).for_each(prefetch);
        places.resize(stage.replica.capacity(), 0);
        for ((slot, visible), place) in self.screen.slots().zip(&self.screen.visible).zip(1..) {
            let may_be_another = visible.standing != Standing::Wanted
                || stage.replica.changed_at(slot) > self.screen.checked.0;
            if !may_be_another || stage.replica.id(slot) == visible.sent.id {
                places[slot as usize] = place;
            }
        }

        let limit = self.capacity.limit.min(stage.policy.most_shown);
        let reach = i64::from(stage.policy.reach).pow(2);
        let enters = i64::from(stage.policy.entry).pow(2);
        // In a crowd, nearly always enough are found a little beyond where the last frame's ended.
        let guess = self.capacity.horizon.map(|horizon| horizon + horizon / 4);
        for within in guess.filter(|&it| it < reach && marked.is_empty()).into_iter().chain([reach])
        {
            let found = self.gather(within, stage, near);
            candidates.clear();
            for &Candidate { rank: distance, slot } in &near[..found] {
                if stage.replica.is_hidden_from(slot, &self.groups) {
                    continue;
                }
                let felt = if marked.contains(&slot) { 0 } else { distance };
                match places[slot as usize] {
                    1.. => candidates.push(Candidate { rank: felt - felt / 128, slot }),
                    0 if distance > enters => {}
                    0 if distance == 0 && stage.replica.id(slot) == self.me => {}
                    0 => candidates.push(Candidate { rank: felt, slot }),
                }
            }
            if candidates.len() > limit {
                break;
            }
        }

        self.capacity.horizon = keep_nearest(candidates, limit);
        wanted.clear();
        wanted.resize(self.screen.visible.len() + 1, false);
        candidates.retain(|candidate| {
            let place = usize::from(places[candidate.slot as usize]);
            wanted[place] = true;
            place == 0
        });
        for (visible, &is_wanted) in self.screen.visible.iter_mut().zip(&wanted[1..]) {
            match visible.standing {
                _ if !is_wanted => visible.standing = Standing::Unwanted,
                // Its changes were passed over meanwhile.
                Standing::Unwanted => visible.standing = Standing::Hopeless,
                _ => {}
            }
        }
        self.screen.slots().for_each(|slot| places[slot as usize] = 0);

        let rest = match keep_nearest(candidates, ARRIVALS.0) {
            Some(_) => ARRIVALS.1 * stage.policy.frame_ticks,
            None => ((self.screen.visible.len() / SURVEY_SLOWS.0) as u64).min(SURVEY_SLOWS.1),
        };
        let is_close = self.capacity.horizon.is_some_and(|it| it < CLOSE_HORIZON.pow(2));
        self.soonest_survey = stage.tick + rest;
        self.next_survey =
            stage.tick + rest.max(if is_close { 0 } else { stage.policy.survey_ticks });
    }
}

/// If there are more than `count`, drops the farthest, and returns the rank of the nearest of those.
fn keep_nearest(candidates: &mut Vec<Candidate>, count: usize) -> Option<i64> {
    // A rank takes 40 bits at most, and one number compares faster than a pair.
    let key = |it: &Candidate| (it.rank as u64) << 24 | u64::from(it.slot & 0xff_ffff);
    let rank = (candidates.len() > count)
        .then(|| candidates.select_nth_unstable_by_key(count, key).1.rank);
    candidates.truncate(count);
    rank
}
