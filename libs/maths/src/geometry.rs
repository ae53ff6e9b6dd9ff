//! Integer geometry. Everything widens before it multiplies, and rounds as JavaScript can.

use glam::{I64Vec2, IVec2, IVec3};

/// `value * numerator / denominator`, with halves rounded away from zero. `denominator` is positive.
#[inline]
pub fn scale(value: i64, numerator: i64, denominator: i64) -> i64 {
    let product = value * numerator;
    product.signum() * ((2 * product.abs() + denominator) / (2 * denominator))
}

/// [`scale`] on both axes.
#[inline]
pub fn scale_vector(vector: I64Vec2, numerator: i64, denominator: i64) -> I64Vec2 {
    vector.map(|part| scale(part, numerator, denominator))
}

/// The length of `vector`, rounded down.
pub fn length(vector: I64Vec2) -> i64 {
    let square = |part: i64| u128::from(part.unsigned_abs()).pow(2);
    let sum = square(vector.x) + square(vector.y);
    u64::try_from(sum).map_or_else(|_| sum.isqrt() as i64, |sum| sum.isqrt() as i64)
}

/// The square of the distance between two points, for any two points.
#[inline]
pub fn distance_squared(a: IVec2, b: IVec2) -> i64 {
    let apart = a.as_i64vec2() - b.as_i64vec2();
    apart.x.saturating_mul(apart.x).saturating_add(apart.y.saturating_mul(apart.y))
}

/// `direction` made `new_length` long. Zero stays zero.
pub fn with_length(direction: IVec2, new_length: i32) -> IVec2 {
    // Short vectors are blown up first, since their length is too coarse to divide by.
    let largest = direction.as_i64vec2().abs().max_element();
    if largest == 0 {
        return IVec2::ZERO;
    }
    let wide = scale_vector(direction.as_i64vec2(), 1 << 24, largest);
    scale_vector(wide, new_length.into(), length(wide)).as_ivec2()
}

/// The point `fraction` 256ths of the way from `from` to `to`.
pub fn between(from: IVec3, to: IVec3, fraction: u64) -> IVec3 {
    let span = to.as_i64vec3() - from.as_i64vec3();
    (from.as_i64vec3() + span.map(|part| scale(part, fraction as i64, 256))).as_ivec3()
}

/// The direction of `vector` in 256ths of a turn from +x towards +y; 0 for the zero vector.
pub fn bearing(vector: IVec2) -> u8 {
    let size = vector.as_i64vec2().abs();
    if size == I64Vec2::ZERO {
        return 0;
    }
    // Within an octant atan(r) is close to r * (pi / 4 + 0.273 * (1 - r)): 0.16 of a step at worst.
    let ratio = size.min_element() * 1024 / size.max_element();
    let octant = scale(ratio, 32 * 1024 + 89 * (1024 - ratio) / 8, 1024 * 1024);
    let quadrant = if size.y > size.x { 64 - octant } else { octant };
    let half = if vector.x < 0 { 128 - quadrant } else { quadrant };
    (if vector.y < 0 { 256 - half } else { half }) as u8
}

/// A direction, up to 1,000 on each axis, whose [`bearing`] is `facing`.
pub fn heading(facing: u8) -> IVec2 {
    // Within an octant tan(r * pi / 4) is close to r * (1 - 0.36 * r * (1 - r) - 0.2146 * (1 - r)^2).
    let (within, turns) = (i64::from(facing % 64), facing / 64);
    let r = within.min(64 - within);
    let slope =
        scale(r, 1000 * 1024 - 360 * r * (32 - r) - 215 * (32 - r) * (32 - r), 32 * 1024) as i32;
    let first = if within <= 32 { IVec2::new(1000, slope) } else { IVec2::new(slope, 1000) };
    (0..turns).fold(first, |way, _| way.perp())
}

/// The cells of the box from `min` to `max`, both included, row by row.
#[inline]
pub fn cells_between(min: IVec2, max: IVec2) -> impl Iterator<Item = IVec2> {
    std::iter::successors(min.cmple(max).all().then_some(min), move |cell| match cell.x < max.x {
        true => Some(cell + IVec2::X),
        false => (cell.y < max.y).then(|| IVec2::new(min.x, cell.y + 1)),
    })
}

/// The smaller angle between two facings, in 256ths of a turn.
#[inline]
pub fn turn(a: u8, b: u8) -> u8 {
    (a.wrapping_sub(b) as i8).unsigned_abs()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bearings_are_within_a_step_of_the_true_angle() {
        for degree in 0..360 {
            let angle = f64::from(degree).to_radians();
            let vector = IVec2::new((angle.cos() * 1e6) as i32, (angle.sin() * 1e6) as i32);
            let exact = (angle / std::f64::consts::TAU * 256.0).round() as i64 as u8;
            assert!(turn(bearing(vector), exact) <= 1, "{degree} degrees");
        }
    }

    #[test]
    fn every_facing_has_a_heading_with_that_bearing() {
        assert!((0..=255).all(|facing| bearing(heading(facing)) == facing));
    }

    #[test]
    fn extreme_vectors_do_not_overflow() {
        assert_eq!(with_length(IVec2::MIN, 1000), IVec2::splat(-707));
        assert_eq!(with_length(IVec2::ONE, 1000), IVec2::splat(707));
        assert_eq!(distance_squared(IVec2::MIN, IVec2::MAX), i64::MAX);
        assert_eq!(bearing(IVec2::MIN), 160);
    }
}
