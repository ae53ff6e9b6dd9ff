//! One direction of a bad network.

use std::collections::BTreeMap;
use std::time::Duration;

use zonecast_maths::Random;

pub const fn ms(ms: u64) -> Duration {
    Duration::from_millis(ms)
}

/// Packets take 50 ms. So many in a hundred are lost, and as many repeated, and as many held back.
pub struct LossyLink {
    pub percent: u8,
    random: Random,
    in_flight: BTreeMap<Duration, Vec<Vec<u8>>>,
}

impl LossyLink {
    pub fn new(percent: u8, seed: u64) -> LossyLink {
        LossyLink { percent, random: Random::new(&[seed]), in_flight: BTreeMap::new() }
    }

    pub fn send(&mut self, packet: Vec<u8>, now: Duration) {
        let [is_lost, is_repeated] = [(); 2].map(|()| self.random.chance(self.percent));
        for _ in 0..if is_lost { 0 } else { 1 + u8::from(is_repeated) } {
            let held =
                if self.random.chance(self.percent) { self.random.range(1..=300) } else { 0 };
            self.in_flight.entry(now + ms(50 + held as u64)).or_default().push(packet.clone());
        }
    }

    pub fn arrivals(&mut self, now: Duration) -> Vec<Vec<u8>> {
        let later = self.in_flight.split_off(&(now + Duration::from_nanos(1)));
        std::mem::replace(&mut self.in_flight, later).into_values().flatten().collect()
    }
}
