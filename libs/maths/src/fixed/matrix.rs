//! Square matrices, held and saved as lists of rows. `a * b` does `b` first, and then `a`.

use std::array::from_fn;
use std::ops::Mul;

use serde::{Deserialize, Serialize};

use super::{Fixed, Quat, Vec2, Vec3, assign, wide};

/// The rows of a matrix that turns, scales or shears a [`Vec2`].
///
/// ```
/// # use zonecast_maths::fixed::{Fixed, Mat2, Vec2};
/// let ahead = Vec2::new(Fixed::ONE, Fixed::ZERO);
/// assert_eq!(Mat2::from_angle(Fixed::PI) * ahead, -ahead);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Mat2(pub [[Fixed; 2]; 2]);

/// The rows of a matrix that turns, scales or shears a [`Vec3`].
///
/// ```
/// # use zonecast_maths::fixed::{Mat3, Quat};
/// assert_eq!(Mat3::from_quat(Quat::IDENTITY), Mat3::IDENTITY);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Mat3(pub [[Fixed; 3]; 3]);

/// The rows of a matrix that also moves a [`Vec3`], by its last column. There is no perspective:
/// `matrix * point` does not use the last row.
///
/// ```
/// # use zonecast_maths::fixed::{Fixed, Mat3, Mat4, Vec3};
/// let ship = Vec3 { x: Fixed::from_int(40), ..Vec3::ZERO };
/// let to_world = Mat4::from_parts(Mat3::IDENTITY, ship);
/// assert_eq!(to_world * Vec3::ZERO, ship);
/// assert_eq!(to_world.inverse().unwrap() * ship, Vec3::ZERO);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Mat4(pub [[Fixed; 4]; 4]);

macro_rules! matrix {
    ($type:ident) => {
        impl $type {
            /// The matrix that changes nothing.
            pub const IDENTITY: $type = $type(identity());

            /// With rows for columns.
            pub fn transpose(self) -> $type {
                $type(from_fn(|row| from_fn(|column| self.0[column][row])))
            }

            /// The matrix that undoes this one, if there is one and its numbers are in range.
            pub fn inverse(self) -> Option<$type> {
                invert(widen(self.0)).map(|rows| $type(narrow(rows)))
            }
        }

        impl Default for $type {
            fn default() -> $type {
                $type::IDENTITY
            }
        }

        impl Mul for $type {
            type Output = $type;
            fn mul(self, other: $type) -> $type {
                let columns = widen(other.transpose().0);
                $type(narrow(widen(self.0).map(|row| columns.map(|column| wide::dot(row, column)))))
            }
        }

        assign!($type, MulAssign, mul_assign, *, $type);
    };
}

matrix!(Mat2);
matrix!(Mat3);
matrix!(Mat4);

impl Mat2 {
    /// The matrix that turns by `angle`.
    pub fn from_angle(angle: Fixed) -> Mat2 {
        let (sin, cos) = (angle.sin(), angle.cos());
        Mat2([[cos, -sin], [sin, cos]])
    }
}

impl Mat3 {
    /// The matrix that turns as `rotation` does.
    pub fn from_quat(rotation: Quat) -> Mat3 {
        Mat3(narrow(rotation.rows()))
    }
}

impl Mat4 {
    /// The matrix that applies `linear`, and then moves by `translation`.
    pub fn from_parts(linear: Mat3, translation: Vec3) -> Mat4 {
        let row = |at: usize, last| [linear.0[at][0], linear.0[at][1], linear.0[at][2], last];
        let Vec3 { x, y, z } = translation;
        Mat4([row(0, x), row(1, y), row(2, z), Mat4::IDENTITY.0[3]])
    }
}

impl Mul<Vec2> for Mat2 {
    type Output = Vec2;
    fn mul(self, vector: Vec2) -> Vec2 {
        Vec2::narrow(widen(self.0).map(|row| wide::dot(row, vector.widen())))
    }
}

impl Mul<Vec3> for Mat3 {
    type Output = Vec3;
    fn mul(self, vector: Vec3) -> Vec3 {
        Vec3::narrow(widen(self.0).map(|row| wide::dot(row, vector.widen())))
    }
}

impl Mul<Vec3> for Mat4 {
    type Output = Vec3;
    fn mul(self, point: Vec3) -> Vec3 {
        let (rows, [x, y, z]) = (widen(self.0), point.widen());
        Vec3::narrow(from_fn(|row| wide::dot(rows[row], [x, y, z, 1.0])))
    }
}

const fn identity<const N: usize>() -> [[Fixed; N]; N] {
    let (mut rows, mut at) = ([[Fixed::ZERO; N]; N], 0);
    while at < N {
        rows[at][at] = Fixed::ONE;
        at += 1;
    }
    rows
}

fn widen<const N: usize>(rows: [[Fixed; N]; N]) -> [[f64; N]; N] {
    rows.map(|row| row.map(Fixed::to_f64))
}

fn narrow<const N: usize>(rows: [[f64; N]; N]) -> [[Fixed; N]; N] {
    rows.map(|row| row.map(Fixed::from_f64))
}

/// Gauss-Jordan elimination. Rounding can leave a singular matrix a tiny pivot in place of zero,
/// and then the result is out of range.
fn invert<const N: usize>(mut left: [[f64; N]; N]) -> Option<[[f64; N]; N]> {
    let mut right = widen(identity());
    for at in 0..N {
        let best = (at + 1..N).fold(at, |best, row| {
            if left[row][at].abs() > left[best][at].abs() { row } else { best }
        });
        left.swap(at, best);
        right.swap(at, best);
        let pivot = left[at][at];
        if pivot == 0.0 {
            return None;
        }
        for column in 0..N {
            left[at][column] /= pivot;
            right[at][column] /= pivot;
        }
        for row in (0..N).filter(|&row| row != at) {
            let factor = left[row][at];
            for column in 0..N {
                left[row][column] -= factor * left[at][column];
                right[row][column] -= factor * right[at][column];
            }
        }
    }
    right.as_flattened().iter().all(|part| part.abs() < 32768.0).then_some(right)
}
