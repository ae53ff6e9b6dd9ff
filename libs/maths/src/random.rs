//! The seeded generator. Its output for a seed is the same on every machine.

use std::ops::RangeInclusive;

use rand_xoshiro::Xoshiro128StarStar;
use rand_xoshiro::rand_core::{Rng, SeedableRng};
use serde::{Deserialize, Serialize};

/// Seeded random numbers (xoshiro128**). Not for secrets.
///
/// ```
/// # use zonecast_maths::Random;
/// let mut random = Random::new(&[7]);
/// let damage = random.range(5..=15) * if random.chance(10) { 2 } else { 1 };
/// assert!((5..=30).contains(&damage));
/// ```
///
/// It is saved as a list of four 32-bit numbers, from which JavaScript goes on alike.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "[u32; 4]", into = "[u32; 4]")]
pub struct Random(Xoshiro128StarStar);

impl From<[u32; 4]> for Random {
    fn from(state: [u32; 4]) -> Random {
        let mut seed = [0; 16];
        seed.copy_from_slice(state.map(u32::to_le_bytes).as_flattened());
        Random(Xoshiro128StarStar::from_seed(seed))
    }
}

impl From<Random> for [u32; 4] {
    fn from(random: Random) -> [u32; 4] {
        let state = random.0.state();
        std::array::from_fn(|word| u32::from_le_bytes(state.as_chunks().0[word]))
    }
}

impl Random {
    /// A generator that depends on every part of `seed`, and on their order.
    ///
    /// ```
    /// # use zonecast_maths::Random;
    /// # let (day, floor) = (21_915, 3);
    /// // Everyone gets the same dungeon on the same day.
    /// let rooms = || Random::new(&[day, floor]).range(6..=12);
    /// assert_eq!(rooms(), rooms());
    /// ```
    pub fn new(seed: &[u64]) -> Random {
        let mixed = seed.iter().fold(0, |sum: u64, part| {
            rand_xoshiro::SplitMix64::seed_from_u64(sum ^ part).next_u64()
        });
        Random(Xoshiro128StarStar::seed_from_u64(mixed))
    }

    /// 32 random bits.
    ///
    /// ```
    /// # let mut random = zonecast_maths::Random::new(&[7]);
    /// let colour = random.next_u32() & 0xff_ffff;
    /// ```
    pub fn next_u32(&mut self) -> u32 {
        self.0.next_u32()
    }

    /// A number in `range`, ends included. An empty range gives its start.
    ///
    /// ```
    /// # let mut random = zonecast_maths::Random::new(&[7]);
    /// let roll = random.range(1..=6) + random.range(1..=6);
    /// assert!((2..=12).contains(&roll));
    /// ```
    pub fn range(&mut self, range: RangeInclusive<i32>) -> i32 {
        let start = i64::from(*range.start());
        let count = (i64::from(*range.end()) - start + 1).max(1) as u128;
        (start + ((u128::from(self.0.next_u64()) * count) >> 64) as i64) as i32
    }

    /// True `percent` times in a hundred.
    ///
    /// ```
    /// # let mut random = zonecast_maths::Random::new(&[7]);
    /// let catch = if random.chance(5) { "golden carp" } else { "old boot" };
    /// ```
    pub fn chance(&mut self, percent: u8) -> bool {
        self.range(0..=99) < i32::from(percent)
    }
}
