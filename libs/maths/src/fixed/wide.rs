//! Intermediate values, which are `f64`. They meet only `+`, `-`, `*`, `/`, `sqrt` and rounding,
//! whose results IEEE 754 defines to the bit, and never a platform's `sin` or `mul_add`.
//!
//! The order of operations in this folder is part of its results. `clients/js/zonecast/fixed` has
//! the same order, and a change to it breaks recorded games.

use std::f64::consts::{FRAC_2_PI, FRAC_PI_2, LN_2, PI, SQRT_2};

/// π/2 in two parts. The first is short, so that its multiples are exact and a large angle loses
/// nothing when whole quarter turns are taken from it.
const QUARTER_HIGH: f64 = 1.5707963267341256;
const QUARTER_LOW: f64 = 6.077100506506192e-11;

pub(super) fn sin(angle: f64) -> f64 {
    wave(angle, 0)
}

pub(super) fn cos(angle: f64) -> f64 {
    wave(angle, 1)
}

/// The sine of `angle` plus some quarter turns, by Taylor series about the nearest quarter turn.
fn wave(angle: f64, quarters: i32) -> f64 {
    let nearest = (angle * FRAC_2_PI + 0.5).floor();
    let rest = angle - nearest * QUARTER_HIGH - nearest * QUARTER_LOW;
    let quarter = nearest as i32 + quarters;
    let is_sine = quarter & 1 == 0;
    let (mut sum, mut power) = (1.0, if is_sine { 17.0 } else { 16.0 });
    while power > 1.0 {
        sum = 1.0 - sum * rest * rest / (power * (power - 1.0));
        power -= 2.0;
    }
    let size = if is_sine { sum * rest } else { sum };
    if quarter & 2 == 0 { size } else { -size }
}

/// 1 + x/3 + x²/5 + …, which both the arctangent and the logarithm are made from.
fn odd_series(x: f64) -> f64 {
    let (mut sum, mut divisor) = (0.0, 21.0);
    while divisor > 0.0 {
        sum = sum * x + 1.0 / divisor;
        divisor -= 2.0;
    }
    sum
}

pub(super) fn atan2(y: f64, x: f64) -> f64 {
    if x == 0.0 && y == 0.0 {
        return 0.0;
    }
    let is_steep = y.abs() > x.abs();
    let mut slope = if is_steep { x / y } else { y / x }.abs();
    // The series is slow near 1, so it is given a quarter of the angle.
    slope /= 1.0 + (1.0 + slope * slope).sqrt();
    slope /= 1.0 + (1.0 + slope * slope).sqrt();
    let eighth = 4.0 * slope * odd_series(-slope * slope);
    let quarter = if is_steep { FRAC_PI_2 - eighth } else { eighth };
    let half = if x < 0.0 { PI - quarter } else { quarter };
    if y < 0.0 { -half } else { half }
}

pub(super) fn exp(x: f64) -> f64 {
    // Beyond these, the result rounds to zero or saturates.
    let x = x.clamp(-12.0, 11.0);
    let doublings = (x / LN_2 + 0.5).floor();
    let rest = x - doublings * LN_2;
    let (mut sum, mut power) = (1.0, 13.0);
    while power > 0.0 {
        sum = 1.0 + sum * rest / power;
        power -= 1.0;
    }
    let scale = f64::from(1 << doublings.abs() as i32);
    if doublings < 0.0 { sum / scale } else { sum * scale }
}

/// The logarithm of `steps` 65536ths, which is not zero.
pub(super) fn ln(steps: u32) -> f64 {
    let mut doublings = f64::from(steps.ilog2()) - 16.0;
    let mut rest = f64::from(steps) / f64::from(1u32 << steps.ilog2());
    if rest > SQRT_2 {
        (rest, doublings) = (rest / 2.0, doublings + 1.0);
    }
    let ratio = (rest - 1.0) / (rest + 1.0);
    doublings * LN_2 + 2.0 * ratio * odd_series(ratio * ratio)
}

pub(super) fn dot<const N: usize>(a: [f64; N], b: [f64; N]) -> f64 {
    (0..N).fold(0.0, |sum, at| sum + a[at] * b[at])
}

pub(super) fn length<const N: usize>(vector: [f64; N]) -> f64 {
    dot(vector, vector).sqrt()
}

pub(super) fn difference<const N: usize>(a: [f64; N], b: [f64; N]) -> [f64; N] {
    std::array::from_fn(|at| a[at] - b[at])
}

/// `vector` with a length of 1, unless it is zero.
pub(super) fn unit<const N: usize>(vector: [f64; N]) -> Option<[f64; N]> {
    let length = length(vector);
    (length > 0.0).then(|| vector.map(|part| part / length))
}
