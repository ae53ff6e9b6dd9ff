//! Estimates the world's clock, from when the ends of ticks arrive.

use std::time::Duration;

use zonecast_protocol::changes::Timing;
use zonecast_protocol::{Moment, Tick, TickRate};

/// How far the estimate may fall back with each tick. It lets two machines' clocks differ in rate by
/// 400 parts in a million, without a run of delayed ticks dragging it along.
const DRIFT_MICROS: i128 = 20;

#[derive(Debug)]
pub(crate) struct WorldClock {
    rate: TickRate,
    /// The local time of tick 0, had the world never slipped. Delay only ever makes it look later.
    origin_micros: Option<i128>,
    slipped: Duration,
}

impl WorldClock {
    pub fn new(rate: TickRate) -> WorldClock {
        WorldClock { rate, origin_micros: None, slipped: Duration::ZERO }
    }

    /// Notes the end of a tick, and returns how much time the world has given up since the last.
    pub fn observe(&mut self, tick: Tick, timing: Timing, now: Duration) -> Duration {
        let played = i128::from(tick.0) * micros(self.rate.period());
        let origin = micros(now) - micros(timing.late + timing.slipped) - played;
        let known = self.origin_micros.is_some();
        self.origin_micros =
            Some(self.origin_micros.map_or(origin, |last| origin.min(last + DRIFT_MICROS)));
        let before = std::mem::replace(&mut self.slipped, timing.slipped);
        if known { timing.slipped.saturating_sub(before) } else { Duration::ZERO }
    }

    pub fn now(&self, now: Duration) -> Moment {
        let played = micros(now) - micros(self.slipped) - self.origin_micros.unwrap_or(0);
        Moment((played.max(0) * i128::from(Moment::PER_TICK) / micros(self.rate.period())) as u64)
    }
}

fn micros(span: Duration) -> i128 {
    span.as_micros() as i128
}
