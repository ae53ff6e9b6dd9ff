//! A client's byte budgets, as token buckets. `budget_spending` and `crowd` decide what the bytes go to.

use std::time::Duration;

use zonecast_protocol::Tick;
use zonecast_protocol::downstream::websocket_framing;

use crate::tuning::view_config::ViewConfig;

/// The span over which a client's own budget is hard.
const WINDOW_SECONDS: i64 = 10;
/// What is left of a burst is lost after this, so that it cannot be saved up.
const BURST_LIFE: Duration = Duration::from_secs(2);
/// The connection's own WebSocket pings, in bytes a second, rounded up.
const HEARTBEAT_BYTES: i64 = 1;
/// How many seconds' worth of the crowd's budget can be saved up, and how many its burst is. One step
/// can bring hundreds into view.
const CROWD_SECONDS: (i64, i64) = (4, 8);

/// The same for chunks. A login brings all that is in view.
const CHUNK_SECONDS: (i64, i64) = (2, 4);

/// How a budget fills. Amounts are in thousandths of a byte, since a tick's share is not a whole number.
#[derive(Clone, Copy, Debug)]
pub(super) struct Rate {
    each_tick: i64,
    /// The most that can be saved up.
    depth: i64,
    /// What is added on arriving somewhere.
    burst: i64,
}

impl Rate {
    /// Over any ten seconds, this allows no more than ten seconds' worth, apart from a burst.
    pub fn own(config: &ViewConfig) -> Rate {
        let bytes = i64::from(config.netcode.budget_bytes);
        // Enough to ride out a busy moment, and to fit any expiring event.
        let depth = (bytes / 4).max(256) * 1000;
        // What was saved up can be spent within the window, so the steady rate leaves room for it.
        let each_second = (bytes - HEARTBEAT_BYTES) * 1000 - depth / WINDOW_SECONDS;
        let each_tick = each_second / i64::from(config.rate.per_second());
        Rate { each_tick, depth, burst: i64::from(config.netcode.burst_bytes) * 1000 }
    }

    pub fn crowd(config: &ViewConfig) -> Rate {
        Rate::saving_up(config.netcode.crowd_bytes, CROWD_SECONDS, config)
    }

    pub fn chunks(config: &ViewConfig) -> Rate {
        Rate::saving_up(config.netcode.chunk_bytes, CHUNK_SECONDS, config)
    }

    fn saving_up(bytes: u32, (depth, burst): (i64, i64), config: &ViewConfig) -> Rate {
        let each_second = i64::from(bytes) * 1000;
        let each_tick = each_second / i64::from(config.rate.per_second());
        Rate { each_tick, depth: each_second * depth, burst: each_second * burst }
    }

    pub fn bytes_in(self, ticks: u64) -> usize {
        (self.each_tick * ticks.min(1000) as i64 / 1000) as usize
    }

    /// What a budget holds when it is this full.
    pub fn bytes_at_level(self, percent: i64) -> usize {
        (self.depth * percent / 100_000) as usize
    }
}

#[derive(Debug)]
pub(super) struct Budget {
    saved: i64,
    burst: i64,
    burst_ends: Tick,
    filled_at: Tick,
}

impl Budget {
    pub fn new(now: Tick, rate: Rate, config: &ViewConfig) -> Budget {
        let mut budget = Budget { saved: rate.depth, burst: 0, burst_ends: now, filled_at: now };
        budget.grant_burst(now, rate, config);
        budget
    }

    pub fn grant_burst(&mut self, now: Tick, rate: Rate, config: &ViewConfig) {
        (self.burst, self.burst_ends) = (rate.burst, now + config.rate.ticks(BURST_LIFE));
    }

    pub fn has_burst(&self) -> bool {
        self.burst > 0
    }

    /// The bytes that may be sent now.
    pub fn refill(&mut self, now: Tick, rate: Rate) -> usize {
        let ticks = now.since(self.filled_at).min(1000) as i64;
        self.saved = (self.saved + rate.each_tick * ticks).min(rate.depth);
        self.filled_at = now;
        if now >= self.burst_ends {
            self.burst = 0;
        }
        ((self.saved + self.burst) / 1000).max(0) as usize
    }

    /// Counts one WebSocket message. What was saved up goes first, since it refills meanwhile.
    pub fn spend(&mut self, payload_bytes: usize) {
        let cost = (payload_bytes + websocket_framing(payload_bytes)) as i64 * 1000;
        let from_burst = (cost - self.saved.max(0)).clamp(0, self.burst);
        self.burst -= from_burst;
        self.saved -= cost - from_burst;
    }

    /// Moves as much of the burst as there is room for into what is saved, so that it is not lost.
    pub fn save_burst(&mut self, rate: Rate) {
        let moved = (rate.depth - self.saved).clamp(0, self.burst);
        (self.saved, self.burst) = (self.saved + moved, self.burst - moved);
    }

    /// What the steady budget holds beyond being this full, in percent.
    pub fn bytes_above(&self, percent: i64, rate: Rate) -> usize {
        ((self.saved - rate.depth * percent / 100) / 1000).max(0) as usize
    }

    /// How full the steady budget is, in percent. A burst does not count: it cannot be relied on.
    pub fn level(&self, rate: Rate) -> i64 {
        self.saved * 100 / rate.depth.max(1)
    }
}
