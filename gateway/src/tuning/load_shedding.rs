//! Load shedding. When frames stop leaving on their tick, it cuts first the frame rate, and then the logins. It
//! takes each back once there is time, and more warily if that has failed before. A pass is the making of one
//! tick's frames.
//!
//! It never hides anyone. Choosing the nearest for each client costs more than sending a crowd's shared bytes.

use std::fmt;

use zonecast_protocol::TickRate;

/// What a gateway has given up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shedding {
    /// The fewest ticks between a client's frames.
    pub frame_ticks: u64,

    pub queues_logins: bool,
}

impl Shedding {
    pub const NONE: Shedding = Shedding { frame_ticks: 1, queues_logins: false };

    pub fn is_more_than(self, other: Shedding) -> bool {
        self.frame_ticks > other.frame_ticks || self.queues_logins && !other.queues_logins
    }
}

impl fmt::Display for Shedding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Shedding::NONE {
            return write!(f, "nothing is held back");
        }
        if self.frame_ticks == 1 {
            return write!(f, "new logins queue, since the world is late");
        }
        write!(f, "frames are at least {} ticks apart", self.frame_ticks)?;

        f.write_str(if self.queues_logins { ", and new logins queue" } else { "" })
    }
}

const LEVELS: [Shedding; 4] = [
    Shedding::NONE,
    Shedding { frame_ticks: 2, queues_logins: false },
    Shedding { frame_ticks: 4, queues_logins: false },
    Shedding { frame_ticks: 4, queues_logins: true },
];

/// A pass that ends later than this, in ticks after its own was due, has nothing to spare.
const TIGHT: f32 = 0.95;
/// The load is judged a second at a time, which is a window. This percentage of tight passes in one is strain.
/// Fewer may be one hiccup of the machine's. Two such windows
/// running are overload, and so is one with the second number, while only frames are at stake.
const STRAINED: (u32, u32) = (30, 70);
/// A pass shorter than this is not what made its frames late, so shedding would not help.
const MIN_DURATION: f32 = 0.25;
/// A guess at how much longer a pass gets for the step down from each level, and how late it may
/// then end. The last step adds few frames, since far changes then wait to share them.
const STEP_COST: [f32; LEVELS.len()] = [1.0, 1.15, 1.5, 1.0];
const ROOMY: f32 = 0.85;
/// How many calm windows go before a step down, and how often failed steps may double that.
const CALM_WINDOWS: u32 = 2;
const MAX_DOUBLINGS: u32 = 6;
/// A step down has failed if the overload is back within this many windows.
const TRIAL: u32 = 10;

/// Logins queue once ticks are this late on average, in ticks, and until they are back to the second number.
const WORLD_LATE: (f32, f32) = (1.5, 0.5);
/// A late world still takes this many players. With fewer players, they are not what makes it late.
const MIN_PLAYER_LIMIT: usize = 256;

/// When one tick's frames were made, in ticks since that tick was due.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PassTiming {
    pub began: f32,
    pub ended: f32,
}

#[derive(Debug, Default)]
pub(crate) struct LoadShedder {
    level: usize,
    window: LoadWindow,
    calm_windows: u32,
    was_strained: bool,
    /// How late ticks have been ending, averaged over some seconds.
    lateness: f32,
    world_is_late: bool,
    /// How many steps down have failed in a row. Each doubles the wait for the next.
    failures: u32,
    /// How many more windows the last step down is on trial for.
    trial: u32,
}

#[derive(Debug, Default)]
struct LoadWindow {
    passes: u32,
    tight: u32,
    /// Sums over the passes.
    began: f32,
    took: f32,
}

impl LoadShedder {
    pub fn shedding(&self) -> Shedding {
        let step = LEVELS[self.level];
        Shedding { queues_logins: step.queues_logins || self.world_is_late, ..step }
    }

    /// How many may be logged in, if `players` are now. Whoever leaves lets the next one in.
    pub fn player_limit(&self, players: usize) -> Option<usize> {
        let for_world = self.world_is_late.then_some(players.max(MIN_PLAYER_LIMIT));
        LEVELS[self.level].queues_logins.then_some(players).or(for_world)
    }

    /// Learns from one pass, and returns whether [`LoadShedder::shedding`] has changed.
    pub fn record_pass(&mut self, PassTiming { began, ended }: PassTiming, rate: TickRate) -> bool {
        let passes = rate.per_second();
        self.lateness += (began.min(5.0) - self.lateness) / (4 * passes) as f32;
        self.window.passes += 1;
        self.window.tight += u32::from(ended > TIGHT && ended - began > MIN_DURATION);
        // A world that is late by itself is no reason to go on shedding.
        self.window.began += began.min(MIN_DURATION);
        self.window.took += ended - began;
        if self.window.passes < passes {
            return false;
        }
        let (LoadWindow { tight, began, took, .. }, before) =
            (std::mem::take(&mut self.window), self.shedding());
        self.world_is_late =
            self.lateness > if self.world_is_late { WORLD_LATE.1 } else { WORLD_LATE.0 };
        let tight = tight * 100 / passes;
        let is_strained = tight >= STRAINED.0;
        let is_calm = !is_strained && began + STEP_COST[self.level] * took < ROOMY * passes as f32;
        self.calm_windows = if is_calm { self.calm_windows + 1 } else { 0 };
        let next = (self.level + 1).min(LEVELS.len() - 1);
        let is_overloaded =
            is_strained && self.was_strained || tight >= STRAINED.1 && !LEVELS[next].queues_logins;
        self.was_strained = is_strained && !is_overloaded;
        if is_overloaded {
            self.level = next;
            if std::mem::take(&mut self.trial) > 0 {
                self.failures = (self.failures + 1).min(MAX_DOUBLINGS);
            }
        } else if self.calm_windows >= CALM_WINDOWS << self.failures && self.level > 0 {
            self.level -= 1;
            (self.calm_windows, self.trial) = (0, TRIAL);
        } else if self.trial > 0 {
            self.trial -= 1;
            self.failures = if self.trial == 0 { 0 } else { self.failures };
        }
        self.shedding() != before
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The levels after each of `windows`, when a pass at each level takes `cost` of a tick.
    fn run(shedder: &mut LoadShedder, windows: u32, began: f32, cost: [f32; 4]) -> Vec<usize> {
        let window = |_| {
            for _ in 0..TickRate::default().per_second() {
                shedder.record_pass(
                    PassTiming { began, ended: began + cost[shedder.level] },
                    TickRate::default(),
                );
            }
            shedder.level
        };
        (0..windows).map(window).collect()
    }

    #[test]
    fn it_sheds_only_as_much_as_it_has_to_and_takes_it_all_back() {
        let shedder = &mut LoadShedder::default();
        assert_eq!(run(shedder, 5, 0.1, [2.0, 1.1, 0.7, 0.7]), [1, 2, 2, 2, 2]);
        assert_eq!(run(shedder, 5, 0.1, [0.3; 4]), [2, 1, 1, 0, 0]);
    }

    #[test]
    fn no_login_queues_for_one_bad_second() {
        let shedder = &mut LoadShedder::default();
        assert_eq!(run(shedder, 3, 0.1, [1.0; 4]), [1, 2, 2]);
        assert_eq!(run(shedder, 1, 0.1, [0.7; 4]), [2]);
        assert_eq!(run(shedder, 3, 0.1, [1.0; 4]), [2, 3, 3]);
        assert_eq!(shedder.player_limit(900), Some(900));
        assert_eq!(run(shedder, 4, 0.1, [0.3; 4]), [3, 2, 2, 1]);
    }

    #[test]
    fn a_late_world_is_not_blamed_on_the_frames_and_gets_no_more_players() {
        let shedder = &mut LoadShedder::default();
        assert_eq!(run(shedder, 1, 3.0, [0.1; 4]), [0]);
        assert_eq!(shedder.player_limit(900), None);
        assert_eq!(run(shedder, 3, 3.0, [0.1; 4]), [0, 0, 0]);
        assert_eq!([900, 0].map(|players| shedder.player_limit(players)), [Some(900), Some(256)]);
        run(shedder, 10, 0.1, [0.1; 4]);
        assert_eq!((shedder.shedding(), shedder.player_limit(900)), (Shedding::NONE, None));
    }

    #[test]
    fn a_load_on_the_edge_does_not_make_the_frame_rate_flap() {
        let levels = run(&mut LoadShedder::default(), 600, 0.1, [0.9, 0.4, 0.2, 0.2]);
        let failures = levels.iter().filter(|&&level| level == 0).count();
        assert!((5..=10).contains(&failures), "{failures}");
    }
}
