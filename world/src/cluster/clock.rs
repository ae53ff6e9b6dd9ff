//! The cluster's clock as one world has it. It runs on that world's monotonic clock, and is steered
//! towards the oldest world's, so no two machines' wall clocks are ever compared.

use std::collections::VecDeque;
use std::time::Duration;

/// How many readings are kept: four seconds' worth.
const READINGS: usize = 16;
/// The most that one reading moves the clock, which gateways and clients absorb unseen.
const SLEW_MICROS: i64 = 1_000;
/// An error larger than this is mended at once.
const STEP_MICROS: i64 = 25_000;

#[derive(Debug)]
pub(super) struct ClusterClock {
    /// The cluster's clock less the local one.
    offset: i64,
    readings: VecDeque<i64>,
}

fn micros(span: Duration) -> i64 {
    span.as_micros() as i64
}

impl ClusterClock {
    pub fn new(clock: Duration, now: Duration) -> ClusterClock {
        ClusterClock { offset: micros(clock) - micros(now), readings: VecDeque::new() }
    }

    /// The time since tick 0.
    pub fn read(&self, now: Duration) -> Duration {
        Duration::from_micros((micros(now) + self.offset).max(0) as u64)
    }

    /// When it will show `clock`.
    pub fn local(&self, clock: Duration) -> Duration {
        Duration::from_micros((micros(clock) - self.offset).max(0) as u64)
    }

    /// Takes a reading of the oldest world's clock. Any delay makes one look early, so the latest would be
    /// best. But the store adds the time between two heartbeats by its own wall clock, and a jump of that spoils
    /// a reading or two.
    pub fn follow(&mut self, clock: Duration, now: Duration) {
        self.readings.truncate(READINGS - 1);
        self.readings.push_front(micros(clock) - micros(now));
        let mut sorted = Vec::from(self.readings.clone());
        sorted.sort_unstable_by(|a, b| b.cmp(a));
        let Some(best) = sorted.get(2).filter(|_| sorted.len() > 4) else { return };
        self.offset += match best - self.offset {
            error if error.abs() > STEP_MICROS => error,
            error => error.clamp(-SLEW_MICROS, SLEW_MICROS),
        };
    }
}

#[cfg(test)]
mod tests {
    use zonecast_maths::Random;

    use super::*;

    #[test]
    fn it_follows_a_clock_of_another_rate_through_delays_and_jumps_of_the_stores_clock() {
        let (mut random, hour) = (Random::new(&[1]), Duration::from_secs(3_600));
        let truth = |now: Duration| 5 * hour + now.mul_f64(1.0002);
        let mut clock =
            ClusterClock::new(truth(Duration::ZERO) - Duration::from_millis(80), Duration::ZERO);
        for beat in 1..4_000 {
            let now = Duration::from_millis(250) * beat;
            let most = if random.chance(20) { 200_000 } else { 2_000 };
            let reading = truth(now) - Duration::from_micros(random.range(200..=most) as u64);
            let reading = match beat % 100 {
                30 | 31 => reading + hour,
                60 => reading - hour,
                _ => reading,
            };
            clock.follow(reading, now);
            let error = clock.read(now).abs_diff(truth(now));
            assert!(beat < 20 || error < Duration::from_millis(3), "{error:?} at beat {beat}");
        }
    }
}
