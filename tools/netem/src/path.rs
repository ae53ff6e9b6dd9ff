//! The model of a bad network: works out when each packet arrives. Times count from the opening of the
//! connection.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;
use zonecast_maths::Random;

use super::trace::Trace;

/// The most reads in flight each way. Past it, TCP is made to wait, and UDP is lost.
pub(crate) const IN_FLIGHT: usize = 1024;
/// The longest that a reordered packet is held back: two frames.
const MOST_HELD_MS: i32 = 100;

#[derive(Args, Default)]
pub(crate) struct Conditions {
    /// Add this round trip, half each way
    #[arg(long, value_name = "N", default_value_t = 0)]
    rtt_ms: u16,
    /// Add up to this much more to the round trip, uniformly and half each way
    #[arg(long, value_name = "N", default_value_t = 0)]
    jitter_ms: u16,
    /// Carry at most this many bytes a second, each way on each connection
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    bytes_per_second: Option<u32>,
    /// Deliver nothing for this long at the end of each period
    #[arg(long, value_name = "N", requires = "stall_every_ms")]
    stall_ms: Option<u32>,
    /// The period of the stalls
    #[arg(long, value_name = "N", requires = "stall_ms")]
    stall_every_ms: Option<u32>,
    /// Replay recorded round trips in a loop: lines that start with sent, received and round trip, in ms
    #[arg(long = "trace", value_name = "FILE")]
    trace_file: Option<PathBuf>,
    #[arg(skip)]
    trace: Option<Trace>,
    /// Lose this percentage of UDP packets, each way
    #[arg(long, value_name = "PERCENT", default_value_t = 0, value_parser = clap::value_parser!(u8).range(..=100))]
    loss: u8,
    /// Deliver this percentage of UDP packets twice
    #[arg(long, value_name = "PERCENT", default_value_t = 0, value_parser = clap::value_parser!(u8).range(..=100))]
    duplicate: u8,
    /// Hold this percentage of UDP packets back by up to 100 ms, so that others overtake them
    #[arg(long, value_name = "PERCENT", default_value_t = 0, value_parser = clap::value_parser!(u8).range(..=100))]
    reorder: u8,
}

impl Conditions {
    /// Checks the flags, and reads the trace.
    pub fn load(self) -> Result<Conditions> {
        ensure!(
            self.stall_ms.is_none() || self.stall_ms < self.stall_every_ms,
            "--stall-ms must be less than --stall-every-ms"
        );
        Ok(Conditions { trace: self.trace_file.as_deref().map(Trace::read).transpose()?, ..self })
    }
}

fn millis(ms: impl Into<u64>) -> Duration {
    Duration::from_millis(ms.into())
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum PathDirection {
    Up,
    Down,
}

/// One direction of one connection.
pub(crate) struct Path {
    conditions: Arc<Conditions>,
    direction: PathDirection,
    random: Random,
    /// When the bytes so far will have been put on the wire, and when they will have arrived.
    free_at: Duration,
    last_arrival: Duration,
}

impl Path {
    pub fn new(conditions: Arc<Conditions>, direction: PathDirection, random: Random) -> Path {
        let start = Duration::ZERO;
        Path { conditions, direction, random, free_at: start, last_arrival: start }
    }

    pub fn arrival(&mut self, sent: Duration, bytes: usize) -> Duration {
        let Conditions {
            rtt_ms,
            jitter_ms,
            bytes_per_second,
            stall_ms,
            stall_every_ms,
            ref trace,
            ..
        } = *self.conditions;
        let sending = bytes_per_second
            .map_or(Duration::ZERO, |rate| Duration::from_secs(bytes as u64) / rate);
        self.free_at = self.free_at.max(sent) + sending;
        let jitter =
            Duration::from_micros(self.random.range(0..=1000 * i32::from(jitter_ms)) as u64);
        // A trace does not say which way was slow. Giving the way down all but the fastest time keeps
        // its round trips, and its stalls at their full length.
        let recorded = trace.as_ref().map_or(Duration::ZERO, |trace| match self.direction {
            PathDirection::Up => trace.fastest / 2,
            PathDirection::Down => trace.round_trip_at(sent) - trace.fastest / 2,
        });
        let mut arrival = self.free_at + (millis(rtt_ms) + jitter) / 2 + recorded;
        if let Some((stall, period)) = stall_ms.map(millis).zip(stall_every_ms.map(millis)) {
            let left =
                period - Duration::from_nanos((arrival.as_nanos() % period.as_nanos()) as u64);
            arrival += if left <= stall { left } else { Duration::ZERO };
        }
        self.last_arrival = self.last_arrival.max(arrival);
        self.last_arrival
    }

    /// When each copy of a packet arrives, if any does.
    pub fn arrivals(&mut self, sent: Duration, bytes: usize) -> Vec<Duration> {
        let (arrival, random) = (self.arrival(sent, bytes), &mut self.random);
        let Conditions { loss, duplicate, reorder, .. } = *self.conditions;
        let copies =
            if random.chance(loss) { 0 } else { 1 + usize::from(random.chance(duplicate)) };
        let mut held_ms =
            || if random.chance(reorder) { random.range(1..=MOST_HELD_MS) } else { 0 };
        (0..copies).map(|_| arrival + Duration::from_millis(held_ms() as u64)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const fn ms(ms: u64) -> Duration {
        Duration::from_millis(ms)
    }

    fn path(conditions: Conditions) -> Path {
        Path::new(Arc::new(conditions), PathDirection::Down, Random::new(&[1]))
    }

    #[test]
    fn each_way_takes_half_the_round_trip_and_up_to_half_the_jitter() {
        let mut path = path(Conditions { rtt_ms: 100, jitter_ms: 20, ..Conditions::default() });
        let delays: Vec<_> = (0..500).map(|n| path.arrival(ms(n * 50), 10) - ms(n * 50)).collect();
        let (least, most) = (*delays.iter().min().unwrap(), *delays.iter().max().unwrap());
        assert!(
            (ms(50)..ms(51)).contains(&least) && (ms(59)..=ms(60)).contains(&most),
            "{least:?} {most:?}"
        );
    }

    #[test]
    fn packets_are_lost_repeated_and_held_back_in_the_shares_asked_for() {
        let mut path = path(Conditions { loss: 20, duplicate: 10, reorder: 50, ..<_>::default() });
        let fates: Vec<_> = (0..10_000).map(|_| path.arrivals(ms(0), 10)).collect();
        let count = |copies| fates.iter().filter(|it| it.len() == copies).count();
        let held = fates.iter().flatten().filter(|it| !it.is_zero()).count();
        for (count, expected) in [(count(0), 2000), (count(2), 800), (held, 4400)] {
            assert!(count.abs_diff(expected) < 150, "{count} for {expected}");
        }
    }

    #[test]
    fn a_narrow_link_queues_what_it_cannot_carry() {
        let mut path = path(Conditions { bytes_per_second: Some(1000), ..Conditions::default() });
        assert_eq!([path.arrival(ms(0), 500), path.arrival(ms(0), 500)], [ms(500), ms(1000)]);
        assert_eq!(path.arrival(ms(5000), 100), ms(5100));
    }

    #[test]
    fn a_stall_holds_everything_until_it_ends() {
        let mut path = path(Conditions {
            stall_ms: Some(300),
            stall_every_ms: Some(1000),
            ..Conditions::default()
        });
        assert_eq!(
            [699, 700, 950, 1001].map(|at| path.arrival(ms(at), 1)),
            [699, 1000, 1000, 1001].map(ms)
        );
    }

    #[test]
    fn a_trace_is_replayed_in_order_and_in_a_loop() {
        let trace = Trace::parse(
            "sent received rtt\n5000 5020 20\n5100 5900 800\n5200 5240 40\n6000 6020 20\n",
        );
        let mut path = path(Conditions { trace: Some(trace.unwrap()), ..Conditions::default() });
        assert_eq!(
            [0, 100, 200, 1100].map(|at| path.arrival(ms(at), 1)),
            [10, 890, 890, 1890].map(ms)
        );
    }
}
