//! A client's byte budget, as a token bucket. Over any ten seconds it is sent no more than ten
//! seconds' worth, framing included, apart from the burst that it gets on arriving somewhere.
//! `budget_spending` decides what the bytes go to.

use std::time::Duration;

use zonecast_protocol::Tick;
use zonecast_protocol::downstream::websocket_framing;

use crate::tuning::view_config::ViewConfig;

/// The span over which the budget is hard.
const WINDOW_SECONDS: i64 = 10;
/// What is left of a burst is lost after this, so that it cannot be saved up.
const BURST_LIFE: Duration = Duration::from_secs(2);
/// The connection's own WebSocket pings, in bytes a second, rounded up.
const HEARTBEAT_BYTES: i64 = 1;

/// Amounts are in thousandths of a byte, since a tick's share is not a whole number.
#[derive(Debug)]
pub(super) struct Budget {
    saved: i64,
    burst: i64,
    burst_ends: Tick,
    filled_at: Tick,
}

/// The most that can be saved up: enough to ride out a busy moment, and to fit any expiring event.
fn depth(config: &ViewConfig) -> i64 {
    (i64::from(config.netcode.budget_bytes) / 4).max(256) * 1000
}

impl Budget {
    pub fn new(now: Tick, config: &ViewConfig) -> Budget {
        let mut budget = Budget { saved: depth(config), burst: 0, burst_ends: now, filled_at: now };
        budget.grant_burst(now, config);
        budget
    }

    pub fn grant_burst(&mut self, now: Tick, config: &ViewConfig) {
        self.burst = i64::from(config.netcode.burst_bytes) * 1000;
        self.burst_ends = now + config.rate.ticks(BURST_LIFE);
    }

    /// The bytes that may be sent now.
    pub fn refill(&mut self, now: Tick, config: &ViewConfig) -> usize {
        // What was saved up can be spent within the window, so the steady rate leaves room for it.
        let each_second = (i64::from(config.netcode.budget_bytes) - HEARTBEAT_BYTES) * 1000
            - depth(config) / WINDOW_SECONDS;
        let elapsed_ms =
            now.since(self.filled_at).min(1000) as i64 * i64::from(config.rate.tick_ms);
        self.saved = (self.saved + each_second * elapsed_ms / 1000).min(depth(config));
        self.filled_at = now;
        if now >= self.burst_ends {
            self.burst = 0;
        }
        ((self.saved + self.burst) / 1000).max(0) as usize
    }

    /// Counts one WebSocket message.
    pub fn spend(&mut self, payload_bytes: usize) {
        let cost = (payload_bytes + websocket_framing(payload_bytes)) as i64 * 1000;
        let from_burst = (cost - self.saved.max(0)).clamp(0, self.burst);
        self.burst -= from_burst;
        self.saved -= cost - from_burst;
    }

    /// How full the steady budget is, in percent. A burst does not count: it cannot be relied on.
    pub fn level(&self, config: &ViewConfig) -> i64 {
        self.saved * 100 / depth(config)
    }
}
