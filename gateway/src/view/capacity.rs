//! How many entities a client's budget can keep accurate, found by trial.

use std::time::Duration;

use zonecast_protocol::motion_record::MAX_HANDLE;
use zonecast_protocol::{Tick, TickRate};

use crate::tuning::view_config::ViewConfig;

/// However tight the budget, this many are shown.
const MIN_SHOWN: usize = 8;
/// Some handles are always waiting to be reused.
const MAX_SHOWN: usize = MAX_HANDLE as usize * 3 / 4;
/// A first guess at what one entity costs, in bytes a second.
const BYTES_EACH: usize = 10;
/// The number shown is reconsidered this far apart, to let the last change show its effect.
const REVIEW_INTERVAL: Duration = Duration::from_millis(250);
/// Fewer are shown once every frame leaves some motion waiting for longer than this. Less is a
/// passing rush, which only the outermost entities feel.
const TOLERATED_WAIT: Duration = Duration::from_millis(150);
/// More are shown once the budget is this full.
const AMPLE_PERCENT: i64 = 95;
/// A change is about this fraction of the number shown. Larger ones overshoot.
const STEPS: usize = 48;

#[derive(Debug)]
pub(crate) struct Capacity {
    /// How many are shown at most.
    pub limit: usize,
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

    /// Learns from a frame: how long the motion that it left out has waited, and how full the budget is.
    pub fn adjust(
        &mut self,
        now: Tick,
        rate: TickRate,
        shown: usize,
        wait: u64,
        budget_level: i64,
    ) {
        self.least_wait = self.least_wait.min(wait);
        if now.since(self.reviewed_at) < rate.ticks(REVIEW_INTERVAL) {
            return;
        }
        let tolerated = rate.ticks(TOLERATED_WAIT);
        if self.least_wait > tolerated {
            let limit = self.limit.min(shown + shown / 8);
            let excess =
                ((self.least_wait - tolerated).saturating_mul(3) / tolerated).min(8) as usize;
            self.limit = limit.saturating_sub(1 + limit * excess / STEPS).max(MIN_SHOWN);
        } else if self.horizon.is_some() && budget_level >= AMPLE_PERCENT {
            self.limit = (self.limit + 1 + self.limit / STEPS).min(MAX_SHOWN);
        }
        (self.reviewed_at, self.least_wait) = (now, u64::MAX);
    }
}
