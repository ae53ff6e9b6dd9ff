//! The fixed-point number and its functions.

use std::fmt;
use std::ops::{Add, Div, Mul, Neg, Rem, Sub};

use serde::{Deserialize, Serialize};

use super::{assign, wide};

const STEPS: i64 = 1 << 16;

/// A number from -32768 to just under 32768, in steps of 1/65536 (Q16.16).
///
/// A result is rounded to the nearest step, with halves away from zero, and stops at
/// [`MIN`](Self::MIN) or [`MAX`](Self::MAX). So does division by zero, except that 0 / 0 is 0.
/// `a % b` has the sign of `a`, and is 0 if `b` is. A number is saved as its count of steps, which
/// is also how JavaScript holds it.
///
/// ```
/// # use zonecast_maths::fixed::Fixed;
/// const DRAG: Fixed = Fixed::from_ratio(3, 4);
/// assert_eq!(Fixed::from_int(12) * DRAG, Fixed::from_int(9));
/// assert_eq!(Fixed::from_int(9).sqrt().to_int(), 3);
/// assert_eq!(Fixed::MAX + Fixed::ONE, Fixed::MAX);
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Fixed(i32);

impl Fixed {
    /// 0.
    pub const ZERO: Fixed = Fixed(0);
    /// 1.
    pub const ONE: Fixed = Fixed(STEPS as i32);
    /// Half a turn.
    pub const PI: Fixed = Fixed(205_887);
    /// The lowest number, -32768.
    pub const MIN: Fixed = Fixed(i32::MIN);
    /// The highest number, one step under 32768.
    pub const MAX: Fixed = Fixed(i32::MAX);

    /// `raw` steps of 1/65536.
    pub const fn from_raw(raw: i32) -> Fixed {
        Fixed(raw)
    }

    /// A whole number.
    pub const fn from_int(whole: i32) -> Fixed {
        Fixed(whole.saturating_mul(STEPS as i32))
    }

    /// `numerator / denominator`.
    pub const fn from_ratio(numerator: i32, denominator: i32) -> Fixed {
        Fixed::quotient(numerator as i64 * STEPS, denominator as i64)
    }

    /// The nearest number; 0 for NaN. It is only as repeatable as `value`: a literal is, and the
    /// result of `f64::sin` is not.
    pub const fn from_f64(value: f64) -> Fixed {
        Fixed((value * STEPS as f64).round() as i32)
    }

    /// The count of steps of 1/65536.
    pub const fn to_raw(self) -> i32 {
        self.0
    }

    /// The whole number at or below this one.
    pub const fn to_int(self) -> i32 {
        self.0 >> 16
    }

    /// The exact value, for drawing.
    pub const fn to_f64(self) -> f64 {
        self.0 as f64 / STEPS as f64
    }

    /// `numerator / denominator` steps.
    const fn quotient(numerator: i64, denominator: i64) -> Fixed {
        let steps = match denominator {
            0 => numerator.signum() * i64::MAX,
            _ => (numerator + numerator.signum() * (denominator.abs() / 2)) / denominator,
        };
        match steps {
            ..-0x8000_0000 => Fixed::MIN,
            0x8000_0000.. => Fixed::MAX,
            _ => Fixed(steps as i32),
        }
    }

    /// The number without its sign.
    pub fn abs(self) -> Fixed {
        Fixed(self.0.saturating_abs())
    }

    /// The whole number at or below this one.
    pub fn floor(self) -> Fixed {
        Fixed::from_int(self.to_int())
    }

    /// The whole number at or above this one.
    pub fn ceil(self) -> Fixed {
        Fixed::from_f64(self.to_f64().ceil())
    }

    /// The nearest whole number, with halves away from zero.
    pub fn round(self) -> Fixed {
        Fixed::from_f64(self.to_f64().round())
    }

    /// The nearest number from `least` to `most`. If those are out of order, `least`.
    pub fn clamp(self, least: Fixed, most: Fixed) -> Fixed {
        self.min(most).max(least)
    }

    /// This number where `t` is 0, `to` where it is 1, and on the same line elsewhere.
    pub fn lerp(self, to: Fixed, t: Fixed) -> Fixed {
        Fixed::from_f64(self.to_f64() + (to.to_f64() - self.to_f64()) * t.to_f64())
    }

    /// The square root; 0 for a negative number.
    pub fn sqrt(self) -> Fixed {
        Fixed::from_f64(self.max(Fixed::ZERO).to_f64().sqrt())
    }

    /// The sine.
    pub fn sin(self) -> Fixed {
        Fixed::from_f64(wide::sin(self.to_f64()))
    }

    /// The cosine.
    pub fn cos(self) -> Fixed {
        Fixed::from_f64(wide::cos(self.to_f64()))
    }

    /// The tangent.
    pub fn tan(self) -> Fixed {
        Fixed::from_f64(wide::sin(self.to_f64()) / wide::cos(self.to_f64()))
    }

    /// The arcsine, from -π/2 to π/2. A number beyond ±1 counts as ±1.
    pub fn asin(self) -> Fixed {
        let sine = self.to_f64().clamp(-1.0, 1.0);
        Fixed::from_f64(wide::atan2(sine, (1.0 - sine * sine).sqrt()))
    }

    /// The arccosine, from 0 to π. A number beyond ±1 counts as ±1.
    pub fn acos(self) -> Fixed {
        let cosine = self.to_f64().clamp(-1.0, 1.0);
        Fixed::from_f64(wide::atan2((1.0 - cosine * cosine).sqrt(), cosine))
    }

    /// The angle of the point (`x`, `self`), from -π to π; 0 for the origin.
    pub fn atan2(self, x: Fixed) -> Fixed {
        Fixed::from_f64(wide::atan2(self.to_f64(), x.to_f64()))
    }

    /// e to the power of this number.
    pub fn exp(self) -> Fixed {
        Fixed::from_f64(wide::exp(self.to_f64()))
    }

    /// The natural logarithm; [`MIN`](Self::MIN) for zero or less.
    pub fn ln(self) -> Fixed {
        if self.0 > 0 { Fixed::from_f64(wide::ln(self.0.unsigned_abs())) } else { Fixed::MIN }
    }

    /// This number to a power. Anything to the power of 0 is 1, zero to a negative power is
    /// [`MAX`](Self::MAX), and a negative number to a power that is not whole is 0.
    pub fn pow(self, power: Fixed) -> Fixed {
        match (self.0, power.0) {
            (_, 0) => Fixed::ONE,
            (0, ..0) => Fixed::MAX,
            (0, _) => Fixed::ZERO,
            (..0, _) if power != power.floor() => Fixed::ZERO,
            _ => {
                let size = wide::exp(power.to_f64() * wide::ln(self.0.unsigned_abs()));
                Fixed::from_f64(if self.0 < 0 && power.to_int() & 1 == 1 { -size } else { size })
            }
        }
    }
}

impl Add for Fixed {
    type Output = Fixed;
    fn add(self, other: Fixed) -> Fixed {
        Fixed(self.0.saturating_add(other.0))
    }
}

impl Sub for Fixed {
    type Output = Fixed;
    fn sub(self, other: Fixed) -> Fixed {
        Fixed(self.0.saturating_sub(other.0))
    }
}

impl Mul for Fixed {
    type Output = Fixed;
    #[inline]
    fn mul(self, other: Fixed) -> Fixed {
        Fixed::quotient(i64::from(self.0) * i64::from(other.0), STEPS)
    }
}

impl Div for Fixed {
    type Output = Fixed;
    fn div(self, other: Fixed) -> Fixed {
        Fixed::from_ratio(self.0, other.0)
    }
}

impl Rem for Fixed {
    type Output = Fixed;
    fn rem(self, other: Fixed) -> Fixed {
        Fixed(self.0.checked_rem(other.0).unwrap_or(0))
    }
}

impl Neg for Fixed {
    type Output = Fixed;
    fn neg(self) -> Fixed {
        Fixed(self.0.saturating_neg())
    }
}

assign!(Fixed, AddAssign, add_assign, +, Fixed);
assign!(Fixed, SubAssign, sub_assign, -, Fixed);
assign!(Fixed, MulAssign, mul_assign, *, Fixed);
assign!(Fixed, DivAssign, div_assign, /, Fixed);
assign!(Fixed, RemAssign, rem_assign, %, Fixed);

impl fmt::Display for Fixed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.to_f64(), f)
    }
}

impl fmt::Debug for Fixed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.to_f64(), f)
    }
}
