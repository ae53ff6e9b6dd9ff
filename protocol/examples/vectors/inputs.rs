//! What every sort of case makes its inputs from.

use glam::IVec2;
use serde_json::Value;
use zonecast_maths::Random;
use zonecast_protocol::Tick;

/// Past 2^32, where a port that uses 32-bit operators on ticks goes wrong.
pub const LATE_TICK: Tick = Tick((1 << 32) + 7);

pub fn repeat(count: usize, case: impl FnMut() -> Value) -> Vec<Value> {
    std::iter::repeat_with(case).take(count).collect()
}

pub fn vector(random: &mut Random, reach: i32) -> IVec2 {
    IVec2::new(random.range(-reach..=reach), random.range(-reach..=reach))
}

pub fn pick<T: Copy>(random: &mut Random, choices: &[T]) -> T {
    choices[random.range(0..=choices.len() as i32 - 1) as usize]
}
