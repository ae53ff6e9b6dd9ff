// Fixed-point numbers, with the same results as `Fixed` in Rust. A result is rounded to the nearest
// step, with halves away from zero, and stops at `MIN` or `MAX`. Angles are in radians.

import * as wide from "./wide.js";
import { narrow, saturate, widen } from "./wide.js";

/**
 * A number from -32768 to just under 32768, held as a whole count of steps of 1/65536. Compare
 * two with `<` and `===`.
 * @typedef {number} Fixed
 */

/** 0. */
export const ZERO = 0;
/** 1. */
export const ONE = 65536;
/** Half a turn. */
export const PI = 205_887;
/** The lowest number, -32768. */
export const MIN = -0x8000_0000;
/** The highest number, one step under 32768. */
export const MAX = 0x7fff_ffff;

/**
 * A whole number.
 * @type {(whole: number) => Fixed}
 */
export const fromInt = (whole) => narrow(whole);

/**
 * One 32-bit integer divided by another.
 * @type {(numerator: number, denominator: number) => Fixed}
 */
export const fromRatio = (numerator, denominator) => div(numerator, denominator | 0);

/**
 * The nearest number; 0 for NaN. It is only as repeatable as `value`: a literal is, and the result
 * of `Math.sin` is not.
 * @type {(value: number) => Fixed}
 */
export const fromNumber = (value) => narrow(value);

/**
 * The whole number at or below `value`, as an ordinary number.
 * @type {(value: Fixed) => number}
 */
export const toInt = (value) => value >> 16;

/**
 * The exact value, for drawing.
 * @type {(value: Fixed) => number}
 */
export const toNumber = (value) => widen(value);

/**
 * `a + b`.
 * @type {(a: Fixed, b: Fixed) => Fixed}
 */
export const add = (a, b) => saturate(a + b);

/**
 * `a - b`.
 * @type {(a: Fixed, b: Fixed) => Fixed}
 */
export const sub = (a, b) => saturate(a - b);

/**
 * `a * b`.
 * @type {(a: Fixed, b: Fixed) => Fixed}
 */
export const mul = (a, b) => {
  // A product too long to be exact is far out of range.
  return saturate((a * b) / ONE);
};

/**
 * `a / b`. Dividing by zero gives `MIN` or `MAX`, except that 0 / 0 is 0.
 * @type {(a: Fixed, b: Fixed) => Fixed}
 */
export const div = (a, b) => narrow(a / b);

/**
 * `a % b`, which has the sign of `a`; 0 if `b` is.
 * @type {(a: Fixed, b: Fixed) => Fixed}
 */
export const rem = (a, b) => (a % b) | 0;

/**
 * `-value`.
 * @type {(value: Fixed) => Fixed}
 */
export const neg = (value) => saturate(-value);

/**
 * The number without its sign.
 * @type {(value: Fixed) => Fixed}
 */
export const abs = (value) => saturate(Math.abs(value));

/**
 * The lower of two numbers.
 * @type {(a: Fixed, b: Fixed) => Fixed}
 */
export const min = (a, b) => Math.min(a, b);

/**
 * The higher of two numbers.
 * @type {(a: Fixed, b: Fixed) => Fixed}
 */
export const max = (a, b) => Math.max(a, b);

/**
 * The whole number at or below `value`.
 * @type {(value: Fixed) => Fixed}
 */
export const floor = (value) => value & -ONE;

/**
 * The whole number at or above `value`.
 * @type {(value: Fixed) => Fixed}
 */
export const ceil = (value) => narrow(Math.ceil(widen(value)));

/**
 * The nearest whole number, with halves away from zero.
 * @type {(value: Fixed) => Fixed}
 */
export const round = (value) => narrow(saturate(widen(value)));

/**
 * The nearest number from `least` to `most`. If those are out of order, `least`.
 * @type {(value: Fixed, least: Fixed, most: Fixed) => Fixed}
 */
export const clamp = (value, least, most) => wide.clamp(value, least, most);

/**
 * `from` where `t` is 0, `to` where it is 1, and on the same line elsewhere.
 * @type {(from: Fixed, to: Fixed, t: Fixed) => Fixed}
 */
export const lerp = (from, to, t) => saturate(from + (to - from) * widen(t));

/**
 * The square root; 0 for a negative number.
 * @type {(value: Fixed) => Fixed}
 */
export const sqrt = (value) => narrow(Math.sqrt(widen(Math.max(value, 0))));

/**
 * The sine.
 * @type {(angle: Fixed) => Fixed}
 */
export const sin = (angle) => narrow(wide.sin(widen(angle)));

/**
 * The cosine.
 * @type {(angle: Fixed) => Fixed}
 */
export const cos = (angle) => narrow(wide.cos(widen(angle)));

/**
 * The tangent.
 * @type {(angle: Fixed) => Fixed}
 */
export const tan = (angle) => narrow(wide.sin(widen(angle)) / wide.cos(widen(angle)));

/**
 * The arcsine, from -π/2 to π/2. A number beyond ±1 counts as ±1.
 * @type {(value: Fixed) => Fixed}
 */
export const asin = (value) => {
  const sine = wide.clamp(widen(value), -1, 1);
  return narrow(wide.atan2(sine, Math.sqrt(1 - sine * sine)));
};

/**
 * The arccosine, from 0 to π. A number beyond ±1 counts as ±1.
 * @type {(value: Fixed) => Fixed}
 */
export const acos = (value) => {
  const cosine = wide.clamp(widen(value), -1, 1);
  return narrow(wide.atan2(Math.sqrt(1 - cosine * cosine), cosine));
};

/**
 * The angle of the point (`x`, `y`), from -π to π; 0 for the origin.
 * @type {(y: Fixed, x: Fixed) => Fixed}
 */
export const atan2 = (y, x) => narrow(wide.atan2(y, x));

/**
 * e to the power of `value`.
 * @type {(value: Fixed) => Fixed}
 */
export const exp = (value) => narrow(wide.exp(widen(value)));

/**
 * The natural logarithm; `MIN` for zero or less.
 * @type {(value: Fixed) => Fixed}
 */
export const ln = (value) => (value > 0 ? narrow(wide.ln(value)) : MIN);

/**
 * `base` to a power. Anything to the power of 0 is 1, zero to a negative power is `MAX`, and a
 * negative number to a power that is not whole is 0.
 * @type {(base: Fixed, power: Fixed) => Fixed}
 */
export const pow = (base, power) => {
  if (power === 0) return ONE;
  if (base === 0) return power < 0 ? MAX : 0;
  if (base < 0 && power !== floor(power)) return 0;
  const size = wide.exp(widen(power) * wide.ln(Math.abs(base)));
  return narrow(base < 0 && (toInt(power) & 1) === 1 ? -size : size);
};
