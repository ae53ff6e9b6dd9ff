//! When ticks are due. Times are on a monotonic clock, so changing the time of day changes nothing.

use std::time::Duration;

use zonecast_protocol::TickRate;
use zonecast_protocol::changes::Timing;

/// A world this many ticks behind gives the time up instead of racing through it.
const MAX_CATCH_UP: u32 = 5;

/// Keeps ticks evenly spaced, without drift.
#[derive(Debug)]
pub struct Schedule {
    period: Duration,
    due: Duration,
    slipped: Duration,
}

impl Schedule {
    /// The first tick is due one period after `now`.
    pub fn new(rate: TickRate, now: Duration) -> Schedule {
        Schedule { period: rate.period(), due: now + rate.period(), slipped: Duration::ZERO }
    }

    /// When the next tick, or the one in progress, is due.
    pub fn due(&self) -> Duration {
        self.due
    }

    /// A tick begins.
    pub fn begin(&mut self, now: Duration) {
        let behind = now.saturating_sub(self.due);
        if behind > self.period * MAX_CATCH_UP {
            tracing::warn!(?behind, "the world has fallen behind, and gives up that time");
            self.due += behind;
            self.slipped += behind;
        }
    }

    /// The tick ends.
    pub fn end(&mut self, now: Duration) -> Timing {
        let late = now.saturating_sub(self.due);
        self.due += self.period;
        Timing { late, slipped: self.slipped }
    }
}
