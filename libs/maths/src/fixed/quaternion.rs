//! Rotations in space.

use std::array::from_fn;
use std::ops::Mul;

use serde::{Deserialize, Serialize};

use super::{Fixed, Vec3, assign, wide};

/// A rotation in space, by the right-hand rule. `a * b` turns by `b` first, and then by `a`.
///
/// Its length does not change how it turns things, and zero turns nothing. Products drift from a
/// length of 1, so [`normalize`](Self::normalize) one that is multiplied on every frame.
///
/// ```
/// # use zonecast_maths::fixed::{Fixed, Quat, Vec3};
/// let up = Vec3 { z: Fixed::ONE, ..Vec3::ZERO };
/// let ahead = Vec3 { x: Fixed::ONE, ..Vec3::ZERO };
/// assert_eq!(Quat::from_axis_angle(up, Fixed::PI) * ahead, -ahead);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Quat {
    /// The axis's x, times the sine of half the angle.
    pub x: Fixed,
    /// The axis's y, times the sine of half the angle.
    pub y: Fixed,
    /// The axis's z, times the sine of half the angle.
    pub z: Fixed,
    /// The cosine of half the angle.
    pub w: Fixed,
}

impl Quat {
    /// No rotation.
    pub const IDENTITY: Quat =
        Quat { x: Fixed::ZERO, y: Fixed::ZERO, z: Fixed::ZERO, w: Fixed::ONE };

    /// A turn about `axis`, which may have any length. No rotation if it is zero.
    pub fn from_axis_angle(axis: Vec3, angle: Fixed) -> Quat {
        let Some([x, y, z]) = wide::unit(axis.widen()) else {
            return Quat::IDENTITY;
        };
        let half = angle.to_f64() / 2.0;
        let sin = wide::sin(half);
        Quat::narrow([x * sin, y * sin, z * sin, wide::cos(half)])
    }

    /// The opposite rotation.
    pub fn conjugate(self) -> Quat {
        Quat { x: -self.x, y: -self.y, z: -self.z, w: self.w }
    }

    /// The same rotation with a length of 1.
    pub fn normalize(self) -> Quat {
        Quat::narrow(self.unit())
    }

    /// This rotation where `t` is 0 and `to` where it is 1, turning evenly by the shorter way.
    pub fn slerp(self, to: Quat, t: Fixed) -> Quat {
        let (from, to, t) = (self.unit(), to.unit(), t.to_f64());
        let to = if wide::dot(from, to) < 0.0 { to.map(|part| -part) } else { to };
        // The arccosine of the dot product would lose small angles.
        let sum: [f64; 4] = from_fn(|at| from[at] + to[at]);
        let angle = 2.0 * wide::atan2(wide::length(wide::difference(from, to)), wide::length(sum));
        if angle == 0.0 {
            return Quat::narrow(from);
        }
        let (early, late) = (wide::sin((1.0 - t) * angle), wide::sin(t * angle));
        let whole = wide::sin(angle);
        Quat::narrow(from_fn(|at| (from[at] * early + to[at] * late) / whole))
    }

    /// The rotation as a matrix.
    pub(super) fn rows(self) -> [[f64; 3]; 3] {
        let [x, y, z, w] = self.unit();
        [
            [1.0 - 2.0 * (y * y + z * z), 2.0 * (x * y - z * w), 2.0 * (x * z + y * w)],
            [2.0 * (x * y + z * w), 1.0 - 2.0 * (x * x + z * z), 2.0 * (y * z - x * w)],
            [2.0 * (x * z - y * w), 2.0 * (y * z + x * w), 1.0 - 2.0 * (x * x + y * y)],
        ]
    }

    fn unit(self) -> [f64; 4] {
        wide::unit(self.widen()).unwrap_or([0.0, 0.0, 0.0, 1.0])
    }

    fn widen(self) -> [f64; 4] {
        [self.x, self.y, self.z, self.w].map(Fixed::to_f64)
    }

    fn narrow(parts: [f64; 4]) -> Quat {
        let [x, y, z, w] = parts.map(Fixed::from_f64);
        Quat { x, y, z, w }
    }
}

impl Default for Quat {
    fn default() -> Quat {
        Quat::IDENTITY
    }
}

impl Mul for Quat {
    type Output = Quat;
    fn mul(self, other: Quat) -> Quat {
        let ([ax, ay, az, aw], [bx, by, bz, bw]) = (self.widen(), other.widen());
        Quat::narrow([
            aw * bx + ax * bw + ay * bz - az * by,
            aw * by - ax * bz + ay * bw + az * bx,
            aw * bz + ax * by - ay * bx + az * bw,
            aw * bw - ax * bx - ay * by - az * bz,
        ])
    }
}

impl Mul<Vec3> for Quat {
    type Output = Vec3;
    fn mul(self, vector: Vec3) -> Vec3 {
        Vec3::narrow(self.rows().map(|row| wide::dot(row, vector.widen())))
    }
}

assign!(Quat, MulAssign, mul_assign, *, Quat);
