//! Vectors. A length or a product saturates only if its result is out of range.

use std::ops::{Add, Div, Mul, Neg, Sub};

use serde::{Deserialize, Serialize};

use super::{Fixed, assign, wide};

/// A point or a direction in a plane.
///
/// ```
/// # use zonecast_maths::fixed::{Fixed, Vec2};
/// let far = Vec2::new(Fixed::from_int(3_000), Fixed::from_int(4_000));
/// assert_eq!(far.length(), Fixed::from_int(5_000));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Vec2 {
    /// Along the first axis.
    pub x: Fixed,
    /// Along the second axis.
    pub y: Fixed,
}

/// A point or a direction in space.
///
/// ```
/// # use zonecast_maths::fixed::{Fixed, Vec3};
/// let east = Vec3 { x: Fixed::ONE, ..Vec3::ZERO };
/// let north = Vec3 { y: Fixed::ONE, ..Vec3::ZERO };
/// assert_eq!(east.cross(north).z, Fixed::ONE);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Vec3 {
    /// Along the first axis.
    pub x: Fixed,
    /// Along the second axis.
    pub y: Fixed,
    /// Along the third axis.
    pub z: Fixed,
}

macro_rules! vector {
    ($type:ident, $count:literal, $($axis:ident),+) => {
        impl $type {
            /// The origin.
            pub const ZERO: $type = $type { $($axis: Fixed::ZERO),+ };

            /// A vector of these parts.
            pub const fn new($($axis: Fixed),+) -> $type {
                $type { $($axis),+ }
            }

            pub(super) fn widen(self) -> [f64; $count] {
                [$(self.$axis.to_f64()),+]
            }

            pub(super) fn narrow([$($axis),+]: [f64; $count]) -> $type {
                $type { $($axis: Fixed::from_f64($axis)),+ }
            }

            /// The dot product.
            pub fn dot(self, other: $type) -> Fixed {
                Fixed::from_f64(wide::dot(self.widen(), other.widen()))
            }

            /// The length.
            pub fn length(self) -> Fixed {
                Fixed::from_f64(wide::length(self.widen()))
            }

            /// How far it is to `other`.
            pub fn distance(self, other: $type) -> Fixed {
                Fixed::from_f64(wide::length(wide::difference(self.widen(), other.widen())))
            }

            /// The same direction with a length of 1. Zero stays zero.
            pub fn normalize(self) -> $type {
                wide::unit(self.widen()).map_or($type::ZERO, $type::narrow)
            }

            /// This point where `t` is 0, `to` where it is 1, and on the same line elsewhere.
            pub fn lerp(self, to: $type, t: Fixed) -> $type {
                $type { $($axis: self.$axis.lerp(to.$axis, t)),+ }
            }
        }

        impl Add for $type {
            type Output = $type;
            fn add(self, other: $type) -> $type {
                $type { $($axis: self.$axis + other.$axis),+ }
            }
        }

        impl Sub for $type {
            type Output = $type;
            fn sub(self, other: $type) -> $type {
                $type { $($axis: self.$axis - other.$axis),+ }
            }
        }

        impl Mul<Fixed> for $type {
            type Output = $type;
            fn mul(self, factor: Fixed) -> $type {
                $type { $($axis: self.$axis * factor),+ }
            }
        }

        impl Div<Fixed> for $type {
            type Output = $type;
            fn div(self, divisor: Fixed) -> $type {
                $type { $($axis: self.$axis / divisor),+ }
            }
        }

        impl Neg for $type {
            type Output = $type;
            fn neg(self) -> $type {
                $type { $($axis: -self.$axis),+ }
            }
        }

        assign!($type, AddAssign, add_assign, +, $type);
        assign!($type, SubAssign, sub_assign, -, $type);
        assign!($type, MulAssign, mul_assign, *, Fixed);
        assign!($type, DivAssign, div_assign, /, Fixed);
    };
}

vector!(Vec2, 2, x, y);
vector!(Vec3, 3, x, y, z);

impl Vec2 {
    /// The direction at `angle` from the x axis, with a length of 1.
    pub fn from_angle(angle: Fixed) -> Vec2 {
        Vec2::new(angle.cos(), angle.sin())
    }

    /// The angle from the x axis, from -π to π; 0 for zero.
    pub fn angle(self) -> Fixed {
        self.y.atan2(self.x)
    }

    /// Turned about the origin.
    pub fn rotate(self, angle: Fixed) -> Vec2 {
        let ([x, y], angle) = (self.widen(), angle.to_f64());
        let (sin, cos) = (wide::sin(angle), wide::cos(angle));
        Vec2::narrow([x * cos - y * sin, x * sin + y * cos])
    }

    /// The z of the cross product: positive if `other` is less than half a turn further round.
    pub fn cross(self, other: Vec2) -> Fixed {
        let ([ax, ay], [bx, by]) = (self.widen(), other.widen());
        Fixed::from_f64(ax * by - ay * bx)
    }
}

impl Vec3 {
    /// The cross product.
    pub fn cross(self, other: Vec3) -> Vec3 {
        let ([ax, ay, az], [bx, by, bz]) = (self.widen(), other.widen());
        Vec3::narrow([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx])
    }
}
