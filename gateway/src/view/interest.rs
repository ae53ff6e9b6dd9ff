//! Interest management: a client is shown everyone in its radius, or when its budget cannot keep
//! that many accurate, the nearest of them. A survey is one search for those.

use glam::IVec2;
use zonecast_maths::prefetch;
use zonecast_protocol::motion_record::MAX_HANDLE;
use zonecast_protocol::{EntityId, Group, Space, Tick};

use super::screen::{Relevance, Screen};
use crate::replica::{Replica, Slot};
use crate::tuning::view_config::ViewConfig;

/// However tight the budget, this many are shown.
const MIN_SHOWN: usize = 8;
/// Some handles are always waiting to be reused.
const MAX_SHOWN: usize = MAX_HANDLE as usize * 3 / 4;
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
pub(crate) struct Capacity {
    limit: usize,
    /// If someone in the radius is being left out, the rank of the nearest of them.
    pub horizon: Option<i64>,
    reviewed_at: Tick,
    /// Since the last review, the least that a frame left anything waiting, in ticks.
    least_wait: u64,
}

impl Capacity {
    pub fn new(config: &ViewConfig) -> Capacity {
        let limit = (config.netcode.budget_bytes as usize / BYTES_EACH).clamp(MIN_SHOWN, MAX_SHOWN);
        Capacity { limit, horizon: None, reviewed_at: Tick(0), least_wait: u64::MAX }
    }

    /// How many are shown at most.
    pub fn limit(&self, config: &ViewConfig) -> usize {
        self.limit.min(config.most_shown)
    }

    /// Learns from a frame: how long the motion that it left out has waited, and how full the budget is.
    pub fn adjust(&mut self, replica: &Replica, shown: usize, wait: u64, budget_level: i64) {
        let now = replica.tick;
        self.least_wait = self.least_wait.min(wait);
        if now.since(self.reviewed_at) < REVIEW_TICKS {
            return;
        }
        if self.least_wait > TOLERATED_WAIT {
            let limit = self.limit.min(shown + shown / 8);
            let excess = (self.least_wait - TOLERATED_WAIT).min(8) as usize;
            self.limit = limit.saturating_sub(1 + limit * excess / STEPS).max(MIN_SHOWN);
        } else if self.horizon.is_some()
            && budget_level >= AMPLE_PERCENT
            && self.limit < replica.config.most_shown
        {
            self.limit = (self.limit + 1 + self.limit / STEPS).min(MAX_SHOWN);
        }
        (self.reviewed_at, self.least_wait) = (now, u64::MAX);
    }
}

/// An entity that is close enough to be shown.
#[derive(Clone, Copy, Debug)]
pub(super) struct Neighbour {
    /// Its distance squared, less a little if it is on screen, so that two at the same distance do
    /// not keep changing places.
    pub rank: i64,
    pub slot: Slot,
}

/// Working memory that all views share.
#[derive(Debug, Default)]
pub(super) struct InterestSearch {
    /// By slot: one more than its index on the view's screen, or 0. All 0 between views.
    indices: Vec<u16>,
    /// Room for everything in the cells around a view.
    near: Vec<Neighbour>,
    /// By index on the screen.
    wanted: Vec<bool>,
    /// The slots of the view's marks.
    pub marked: Vec<Slot>,
    /// Those that should be on screen and are not.
    pub missing: Vec<Neighbour>,
}

/// Where a player looks from, what it may see, and when to look again.
#[derive(Debug)]
pub(crate) struct Interest {
    pub me: EntityId,
    pub space: Space,
    pub centre: IVec2,
    /// Those to treat as if they stood beside the player.
    pub marks: Vec<EntityId>,
    pub groups: Vec<Group>,
    pub capacity: Capacity,
    /// When to look again for who belongs on screen, and how soon if someone appears nearby.
    pub next_survey: Tick,
    pub soonest_survey: Tick,
    /// Whether the next survey takes over a screen from the crowd lane, so that nobody on it can wait.
    pub is_leaving_crowd: bool,
}

impl Interest {
    /// The distance, squared, at which what is shown ends.
    pub fn edge(&self, config: &ViewConfig) -> i64 {
        self.capacity.horizon.unwrap_or(i64::from(config.netcode.view_radius).pow(2)).max(1)
    }

    /// Whether something has happened to an entity on screen that may have to take it off at once.
    pub fn may_have_left(&self, screen: &Screen, index: usize, replica: &Replica) -> bool {
        let (slot, sent) = (screen.slot(index), &screen.visible[index].sent);
        let entity = replica.entities.at(slot);
        entity.gone
            || (entity.id, entity.space) != (sent.id, self.space)
            || entity.snapped_at > sent.frame
            || replica.entities.is_hidden_from(slot, &self.groups)
    }

    /// Puts those within a distance, squared, at the start of `near`, and returns how many they are.
    fn gather(&self, within: i64, replica: &Replica, near: &mut Vec<Neighbour>) -> usize {
        let mut found = 0;
        for cell in replica.positions.grid.around(self.space, self.centre) {
            near.resize(near.len().max(found + cell.len()), Neighbour { rank: 0, slot: 0 });
            // Who is near is anyone's guess, so this does not branch on it.
            for &(point, slot) in cell {
                // Cells are a few hundred metres wide at most, so this cannot overflow.
                let rank = (point - self.centre).as_i64vec2().length_squared();
                near[found] = Neighbour { rank, slot };
                found += usize::from(rank <= within);
            }
        }
        found
    }

    /// Marks which of the entities on screen are still wanted, and lists those that are missing.
    pub fn survey(&mut self, screen: &mut Screen, replica: &Replica, survey: &mut InterestSearch) {
        let InterestSearch { indices, near, wanted, marked, missing: candidates, .. } = survey;
        replica.positions.grid.around(self.space, self.centre).for_each(prefetch);
        indices.resize(replica.entities.capacity(), 0);
        for ((slot, visible), index) in screen.slots().zip(&screen.visible).zip(1..) {
            let may_be_another = visible.visibility != Relevance::Wanted
                || replica.entities.changed_at(slot) > screen.checked.0;
            if !may_be_another || replica.entities.id(slot) == visible.sent.id {
                indices[slot as usize] = index;
            }
        }

        let limit = self.capacity.limit(&replica.config);
        let reach = i64::from(replica.config.reach).pow(2);
        let enters = i64::from(replica.config.entry).pow(2);
        // In a crowd, nearly always enough are found a little beyond where the last frame's ended.
        let guess = self.capacity.horizon.map(|horizon| horizon + horizon / 4);
        for within in guess.filter(|&it| it < reach && marked.is_empty()).into_iter().chain([reach])
        {
            let found = self.gather(within, replica, near);
            candidates.clear();
            for &Neighbour { rank: distance, slot } in &near[..found] {
                if replica.entities.is_hidden_from(slot, &self.groups) {
                    continue;
                }
                let effective = if marked.contains(&slot) { 0 } else { distance };
                match indices[slot as usize] {
                    1.. => candidates.push(Neighbour { rank: effective - effective / 128, slot }),
                    0 if distance > enters => {}
                    0 if distance == 0 && replica.entities.id(slot) == self.me => {}
                    0 => candidates.push(Neighbour { rank: effective, slot }),
                }
            }
            if candidates.len() > limit {
                break;
            }
        }

        self.capacity.horizon = keep_nearest(candidates, limit);
        wanted.clear();
        wanted.resize(screen.visible.len() + 1, false);
        candidates.retain(|candidate| {
            let index = usize::from(indices[candidate.slot as usize]);
            wanted[index] = true;
            index == 0
        });
        for (visible, &is_wanted) in screen.visible.iter_mut().zip(&wanted[1..]) {
            match visible.visibility {
                _ if !is_wanted => visible.visibility = Relevance::Unwanted,
                // Its changes were passed over meanwhile.
                Relevance::Unwanted => visible.visibility = Relevance::TooStale,
                _ => {}
            }
        }
        screen.slots().for_each(|slot| indices[slot as usize] = 0);

        let arrivals =
            if std::mem::take(&mut self.is_leaving_crowd) { usize::MAX } else { ARRIVALS.0 };
        let rest = match keep_nearest(candidates, arrivals) {
            Some(_) => ARRIVALS.1 * replica.config.frame_ticks,
            None => ((screen.visible.len() / SURVEY_SLOWS.0) as u64).min(SURVEY_SLOWS.1),
        };
        let is_close = self.capacity.horizon.is_some_and(|it| it < CLOSE_HORIZON.pow(2));
        self.soonest_survey = replica.tick + rest;
        self.next_survey =
            replica.tick + rest.max(if is_close { 0 } else { replica.config.survey_ticks });
    }
}

/// If there are more than `count`, drops the farthest, and returns the rank of the nearest of those.
fn keep_nearest(candidates: &mut Vec<Neighbour>, count: usize) -> Option<i64> {
    // A rank takes 40 bits at most, and one number compares faster than a pair.
    let key = |it: &Neighbour| (it.rank as u64) << 24 | u64::from(it.slot & 0xff_ffff);
    let rank = (candidates.len() > count)
        .then(|| candidates.select_nth_unstable_by_key(count, key).1.rank);
    candidates.truncate(count);
    rank
}
