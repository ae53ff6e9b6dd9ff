//! Shares the world's time out between the characters whose commands use it.
//!
//! Each command is charged to its character, with all that it sets off. A character whose recent usage
//! has reached the world's limit waits for it to fade. The limit is the same for everyone: it rises
//! while someone waits and ticks have room, and falls when they have none. So those who use the most
//! are the first to wait, and nobody waits for long in a world that has time to spare.

use serde::{Deserialize, Serialize};
use zonecast_protocol::TickRate;

/// What things cost, in units of very roughly a microsecond. They are counted and not timed, so that a
/// replay comes to the same.
pub(crate) mod cost {
    pub const HANDLER: u32 = 10;
    /// For a call, whose character has to be saved.
    pub const SAVE: u32 = 10;
    /// It pays for a plain handler at its recipient. Its sender is charged later for a costly one.
    pub const ENVELOPE: u32 = 20;
    pub const EVENT: u32 = 10;
    pub const TIMER: u32 = 10;
    pub const PATH: u32 = 50;
    pub const SPAWN: u32 = 100;
    /// To a service or a room.
    pub const REQUEST: u32 = 200;
    /// Its client is sent a whole map.
    pub const TRAVEL: u32 = 200;
    pub const PANIC: u32 = 500;

    /// For a script's loops and calls.
    pub fn of_steps(steps: u32) -> u32 {
        steps / 50
    }

    /// For encoding or keeping so many bytes, or for looking through so many bodies.
    pub fn of_size(count: usize) -> u32 {
        (count / 32) as u32
    }
}

/// Usage fades on each tick, so that it is about what the last so many seconds have cost.
const FADE_SECONDS: u32 = 2;
/// The lowest limit. It allows about 20 plain commands a second, which no overload takes away.
const FLOOR: u32 = 600;
/// The limit while nobody waits. It bounds what a crowd's first burst can cost.
const RESTING: u32 = 4 * FLOOR;
/// A tick is not slow because of commands that come fewer than this a second.
const MIN_COMMANDS_TO_THROTTLE: u32 = 1_000;
/// For this long after an overload, the limit rises slowly.
const WARY_SECONDS: u32 = 5;

/// What one character's commands have cost of late.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct CommandUsage(u32);

impl CommandUsage {
    pub fn charge(&mut self, cost: u32) {
        self.0 = self.0.saturating_add(cost);
    }

    /// Lets so many ticks pass.
    pub fn fade(&mut self, ticks: u64, rate: TickRate) {
        for _ in 0..ticks {
            if self.0 == 0 {
                return;
            }
            self.0 -= self.0.div_ceil(FADE_SECONDS * rate.per_second());
        }
    }

    /// Whether it is more than any world would always allow.
    pub fn is_heavy(self) -> bool {
        self.0 > FLOOR * 2 / 3
    }
}

/// What commands asked of one tick.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct CommandLoad {
    /// How many ran.
    pub commands: u32,
    /// Whether any had to wait.
    pub has_waiting: bool,
    /// Whether a zone ran short of new ids.
    pub is_excessive: bool,
}

impl CommandLoad {
    pub fn and(self, other: CommandLoad) -> CommandLoad {
        CommandLoad {
            commands: self.commands + other.commands,
            has_waiting: self.has_waiting || other.has_waiting,
            is_excessive: self.is_excessive || other.is_excessive,
        }
    }
}

/// The world's limit on usage.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Throttle {
    limit: u32,
    wary_for: u32,
    /// Of the last tick.
    pub demand: CommandLoad,
}

impl Default for Throttle {
    fn default() -> Throttle {
        Throttle { limit: RESTING, wary_for: 0, demand: CommandLoad::default() }
    }
}

impl Throttle {
    pub fn allows(&self, usage: CommandUsage) -> bool {
        usage.0 < self.limit
    }

    /// Whether an overload has lowered the limit of late.
    pub fn is_wary(&self) -> bool {
        self.wary_for > 0
    }

    /// Sets the limit for the next tick, given whether the last one took too long.
    pub fn adjust(&mut self, was_slow: bool, rate: TickRate) {
        let CommandLoad { commands, has_waiting, is_excessive } = self.demand;
        let limit = self.limit;
        self.wary_for = self.wary_for.saturating_sub(1);
        self.limit = if is_excessive
            || was_slow && commands >= MIN_COMMANDS_TO_THROTTLE / rate.per_second()
        {
            self.wary_for = WARY_SECONDS * rate.per_second();
            FLOOR.max(limit - limit / 4)
        } else if has_waiting && !was_slow {
            limit.saturating_add(limit / if self.is_wary() { 128 } else { 8 })
        } else {
            RESTING.clamp(limit - limit / 128, limit.saturating_add(limit / 128))
        };
    }
}
