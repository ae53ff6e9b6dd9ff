//! Maths that gives the same bits on every machine, and in the JavaScript SDK.
//!
//! Nothing here panics on a number: a result is rounded once, to the nearest 1/65536, and stops at
//! [`Fixed::MIN`] or [`Fixed::MAX`]. Angles are in radians, and turn from x towards y.
//!
//! ```
//! # use zonecast_maths::fixed::{Fixed, Vec2};
//! const SPEED: Fixed = Fixed::from_ratio(5, 2);
//! let mut position = Vec2::ZERO;
//! position += Vec2::from_angle(Fixed::PI) * SPEED;
//! assert_eq!(position.x.to_f64(), -2.5);
//! ```

mod matrix;
mod number;
mod quaternion;
pub mod shapes;
mod vector;
mod wide;

pub use matrix::{Mat2, Mat3, Mat4};
pub use number::Fixed;
pub use quaternion::Quat;
pub use vector::{Vec2, Vec3};

/// Gives a type `+=` or the like, by way of `+`.
macro_rules! assign {
    ($type:ty, $trait:ident, $method:ident, $operator:tt, $other:ty) => {
        impl std::ops::$trait<$other> for $type {
            fn $method(&mut self, other: $other) {
                *self = *self $operator other;
            }
        }
    };
}
use assign;
