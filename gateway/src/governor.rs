//! Sheds load when frames stop leaving on their tick: first the frame rate, then how many are shown,
//! and last the logins. It takes each back once there is room, and more warily if that has failed before.

use std::fmt;

/// What a gateway has given up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Relief {
    /// The fewest ticks between a client's frames.
    pub frame_ticks: u64,
    pub most_shown: usize,
    pub queues_logins: bool,
}

impl Relief {
    pub const NONE: Relief =
        Relief { frame_ticks: 1, most_shown: usize::MAX, queues_logins: false };

    pub fn is_more_than(self, other: Relief) -> bool {
        let level = |relief| LADDER.iter().position(|&step| step == relief);
        level(self) > level(other)
    }
}

impl fmt::Display for Relief {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Relief::NONE {
            return write!(f, "nothing is held back");
        }
        write!(f, "frames are at least {} ticks apart", self.frame_ticks)?;
        if self.most_shown < usize::MAX {
            write!(f, ", at most {} entities are shown", self.most_shown)?;
        }
        f.write_str(if self.queues_logins { ", and new logins queue" } else { "" })
    }
}

const LADDER: [Relief; 6] = [
    Relief::NONE,
    Relief { frame_ticks: 2, ..Relief::NONE },
    Relief { frame_ticks: 4, ..Relief::NONE },
    Relief { frame_ticks: 4, most_shown: 32, queues_logins: false },
    Relief { frame_ticks: 4, most_shown: 16, queues_logins: false },
    Relief { frame_ticks: 4, most_shown: 16, queues_logins: true },
];

/// The load is judged over this many ticks at a time.
const WINDOW: u32 = 20;
/// A round that ends later than this, in ticks after its own was due, has nothing to spare.
const TIGHT: f32 = 0.95;
/// So many tight rounds in a window are overload. Fewer may be one hiccup of the machine's.
const STRAINED: u32 = 6;
/// A round shorter than this is not what made its frames late, so shedding would not help.
const TO_BLAME: f32 = 0.25;
/// A guess at how much longer a round gets for one step back down the ladder, and how late it may
/// then end.
const STEP_COST: f32 = 1.6;
const ROOMY: f32 = 0.85;
/// How many calm windows go before a step down: at first, and after many such steps have failed.
const PATIENCE: (u32, u32) = (2, 128);
/// A step down has failed if the overload is back within this many windows.
const TRIAL: u32 = 10;

/// When one tick's frames were made, in ticks since that tick was due.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span {
    pub began: f32,
    pub ended: f32,
}

#[derive(Debug)]
pub(crate) struct Governor {
    level: usize,
    window: Window,
    calm_windows: u32,
    patience: u32,
    /// How many more windows the last step down is on trial for.
    trial: u32,
}

#[derive(Debug, Default)]
struct Window {
    rounds: u32,
    tight: u32,
    /// The sum of when the rounds would have ended, one step down.
    projected: f32,
}

impl Default for Governor {
    fn default() -> Governor {
        let (window, patience) = (Window::default(), PATIENCE.0);
        Governor { level: 0, window, calm_windows: 0, patience, trial: 0 }
    }
}

impl Governor {
    pub fn relief(&self) -> Relief {
        LADDER[self.level]
    }

    /// Learns from one round. Returns whether [`Governor::relief`] has changed.
    pub fn review(&mut self, Span { began, ended }: Span) -> bool {
        self.window.rounds += 1;
        self.window.tight += u32::from(ended > TIGHT && ended - began > TO_BLAME);
        // A world that is late by itself is no reason to go on shedding.
        self.window.projected += began.min(TO_BLAME) + STEP_COST * (ended - began);
        if self.window.rounds < WINDOW {
            return false;
        }
        let (Window { tight, projected, .. }, before) =
            (std::mem::take(&mut self.window), self.level);
        let is_calm = tight < STRAINED && projected < ROOMY * WINDOW as f32;
        self.calm_windows = if is_calm { self.calm_windows + 1 } else { 0 };
        if tight >= STRAINED {
            self.level = (self.level + 1).min(LADDER.len() - 1);
            if std::mem::take(&mut self.trial) > 0 {
                self.patience = (2 * self.patience).min(PATIENCE.1);
            }
        } else if self.calm_windows >= self.patience && self.level > 0 {
            (self.level, self.calm_windows, self.trial) = (self.level - 1, 0, TRIAL);
        } else if self.trial > 0 {
            self.trial -= 1;
            self.patience = if self.trial == 0 { PATIENCE.0 } else { self.patience };
        }
        self.level != before
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The levels after each of `windows`, when a round at each level takes `cost` of a tick.
    fn run(governor: &mut Governor, windows: u32, began: f32, cost: [f32; 6]) -> Vec<usize> {
        let window = |_| {
            for _ in 0..WINDOW {
                governor.review(Span { began, ended: began + cost[governor.level] });
            }
            governor.level
        };
        (0..windows).map(window).collect()
    }

    #[test]
    fn it_sheds_only_as_much_as_it_has_to_and_takes_it_all_back() {
        let governor = &mut Governor::default();
        assert_eq!(run(governor, 5, 0.1, [2.0, 1.1, 0.7, 0.5, 0.4, 0.4]), [1, 2, 2, 2, 2]);
        assert_eq!(run(governor, 5, 0.1, [0.3; 6]), [2, 1, 1, 0, 0]);
    }

    #[test]
    fn a_late_world_is_not_blamed_on_the_frames() {
        assert_eq!(run(&mut Governor::default(), 3, 3.0, [0.1; 6]), [0, 0, 0]);
    }

    #[test]
    fn a_load_on_the_edge_does_not_make_the_frame_rate_flap() {
        let levels = run(&mut Governor::default(), 600, 0.1, [0.9, 0.4, 0.2, 0.2, 0.2, 0.2]);
        let failures = levels.iter().filter(|&&level| level == 0).count();
        assert!((5..=10).contains(&failures), "{failures}");
    }
}
