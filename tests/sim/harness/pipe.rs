//! One direction of a simulated connection: it delays, and keeps order.

use std::collections::VecDeque;
use std::time::Duration;

use zonecast::Random;

#[derive(Clone, Copy, Debug, Default)]
pub struct Network {
    pub round_trip: Duration,
    /// Up to this much is added to the round trip.
    pub jitter: Duration,
}

pub struct Pipe<T> {
    pub network: Network,
    /// Nothing arrives before this.
    pub stalled_until: Duration,
    items: VecDeque<(Duration, T)>,
}

impl<T> Pipe<T> {
    pub fn new(network: Network) -> Pipe<T> {
        Pipe { network, stalled_until: Duration::ZERO, items: VecDeque::new() }
    }

    pub fn push(&mut self, item: T, now: Duration, random: &mut Random) {
        let jitter =
            Duration::from_micros(random.range(0..=self.network.jitter.as_micros() as i32) as u64);
        self.items.push_back((now + (self.network.round_trip + jitter) / 2, item));
    }

    pub fn pop(&mut self, now: Duration) -> Option<T> {
        self.items
            .pop_front_if(|(due, _)| now >= self.stalled_until.max(*due))
            .map(|(_, item)| item)
    }

    pub fn len(&self) -> usize {
        self.items.len()
    }

    pub fn clear(&mut self) {
        self.items.clear();
    }
}
