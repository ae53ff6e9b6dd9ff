//! Estimates the world's clock and the round trip from pings. All times are in seconds.
//!
//! A pong was written after its ping left and before it arrived, which bounds the clock's offset
//! from both sides. The estimate is the middle of the tightest bounds: half the round trip made of
//! the fastest way there and the fastest way back, even if different pings had them.

use std::collections::VecDeque;

use crate::time::arrivals::STALL;

const BURST_PINGS: u32 = 5;
const BURST_INTERVAL: f64 = 0.1;
const INTERVAL: f64 = 2.0;
/// Half a minute's worth. Two crystals drift apart by a few milliseconds in that time.
const SAMPLES: usize = 16;
/// The round trip is judged on fewer samples, so that it follows a change of route sooner.
const TRIP_SAMPLES: usize = 8;
/// A slower pong sat out a stall, and would mislead by up to half of its trip.
const LONGEST_TRIP: f64 = 3.0;

/// The range in which one pong puts world time minus local time. Its width is the round trip.
#[derive(Clone, Copy, Debug)]
struct Bounds {
    least: f64,
    most: f64,
}

/// What the recent pongs add up to.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Estimate {
    /// World time minus local time.
    pub offset: f64,
    pub round_trip: f64,
    /// How much round trips vary.
    pub spread: f64,
}

#[derive(Debug, Default)]
pub(crate) struct Clock {
    first_number: u32,
    pings: u32,
    next_ping_at: f64,
    /// The number of each unanswered ping, and when it left.
    in_flight: VecDeque<(u32, f64)>,
    /// Newest first.
    samples: VecDeque<Bounds>,
    pub estimate: Option<Estimate>,
}

impl Clock {
    /// Pings are numbered from `first_number`, so that a pong meant for an earlier clock is ignored.
    pub fn new(first_number: u32) -> Clock {
        Clock { first_number, ..Clock::default() }
    }

    /// The number of a ping to send now, if one is due.
    pub fn ping(&mut self, now: f64) -> Option<u32> {
        if now < self.next_ping_at {
            return None;
        }
        let number = self.first_number.wrapping_add(self.pings);
        self.pings += 1;
        self.next_ping_at = now + if self.pings < BURST_PINGS { BURST_INTERVAL } else { INTERVAL };
        self.in_flight.retain(|&(_, sent)| now - sent <= LONGEST_TRIP);
        self.in_flight.push_back((number, now));
        Some(number)
    }

    pub fn pong(&mut self, number: u32, world: f64, now: f64) {
        let index = self.in_flight.iter().position(|&(pinged, _)| pinged == number);
        let Some((_, sent)) = index.and_then(|index| self.in_flight.remove(index)) else { return };
        if now - sent <= LONGEST_TRIP {
            self.samples.truncate(SAMPLES - 1);
            self.samples.push_front(Bounds { least: world - now, most: world - sent });
            let (round_trip, spread) = self.trips();
            self.estimate = Some(Estimate { offset: self.offset(), round_trip, spread });
        }
    }

    fn offset(&self) -> f64 {
        let mut tightest = self.samples[0];
        for sample in &self.samples {
            let (least, most) = (tightest.least.max(sample.least), tightest.most.min(sample.most));
            if least > most {
                break; // The world's clock has slipped since this sample.
            }
            tightest = Bounds { least, most };
        }
        tightest.least.midpoint(tightest.most)
    }

    /// The median round trip, and the spread without stalls and without the one worst trip.
    fn trips(&self) -> (f64, f64) {
        let recent = self.samples.iter().take(TRIP_SAMPLES);
        let mut trips: Vec<f64> = recent.map(|sample| sample.most - sample.least).collect();
        trips.sort_by(f64::total_cmp);
        let median = trips[(trips.len() - 1) / 2];
        let usual = trips.partition_point(|&trip| trip <= median + STALL);
        (median, trips[usual.saturating_sub(2)] - trips[0])
    }
}
