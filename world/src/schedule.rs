//! When ticks are due. Times are on a monotonic clock, so changing the time of day changes nothing.

use std::time::Duration;

use zonecast_protocol::TickRate;
use zonecast_protocol::changes::Timing;

/// A world this far behind gives the time up instead of racing through it. With much more,
/// each such slip would be too long for clients to absorb, and they would all start over.
pub(crate) const MAX_CATCH_UP: Duration = Duration::from_millis(250);

/// A world that keeps falling behind says so no more often than this.
const WARN_EVERY: Duration = Duration::from_secs(10);

/// Keeps ticks evenly spaced, without drift.
#[derive(Debug)]
pub struct Schedule {
    period: Duration,
    due: Duration,
    slipped: Duration,
    quiet_until: Duration,
}

impl Schedule {
    /// The first tick is due one period after `now`.
    pub fn new(rate: TickRate, now: Duration) -> Schedule {
        let period = rate.period();
        Schedule { period, due: now + period, slipped: Duration::ZERO, quiet_until: now }
    }

    /// When the next tick, or the one in progress, is due.
    pub fn due(&self) -> Duration {
        self.due
    }

    /// A tick begins.
    pub fn begin(&mut self, now: Duration) {
        let behind = now.saturating_sub(self.due);
        if behind > MAX_CATCH_UP {
            self.due += behind;
            self.slipped += behind;
            if now >= self.quiet_until {
                let in_all = self.slipped;
                tracing::warn!(
                    ?behind,
                    ?in_all,
                    "the world has fallen behind, and gives up that time"
                );
                self.quiet_until = now + WARN_EVERY;
            }
        }
    }

    /// The tick ends.
    pub fn end(&mut self, now: Duration) -> Timing {
        let late = now.saturating_sub(self.due);
        self.due += self.period;
        Timing { late, slipped: self.slipped }
    }
}
