// Intermediate values, which are ordinary numbers. They meet only `+`, `-`, `*`, `/`, `Math.sqrt`
// and rounding, whose results are defined to the bit, and never `Math.sin`, `Math.hypot` or `**`.
//
// The order of operations in this folder is part of its results. `libs/maths/src/fixed` has the same
// order, and a change to it breaks recorded games. Scaling by 65536 is exact wherever it is done,
// so much of this folder counts in steps, and scales once at the end.

/** @import { Fixed } from "./fixed.js" */
/** @import { Quat } from "./quat.js" */

// π/2 in two parts. The first is short, so that its multiples are exact and a large angle loses
// nothing when whole quarter turns are taken from it.
const QUARTER_HIGH = 1.5707963267341256;
const QUARTER_LOW = 6.077100506506192e-11;

/** @type {(value: Fixed) => number} */
export const widen = (value) => value / 65536;

/**
 * The nearest count of steps that is in range, with halves away from zero; 0 for NaN.
 * @type {(steps: number) => Fixed}
 */
export const saturate = (steps) => {
  if (steps < 0) return -Math.round(Math.min(-steps, 0x8000_0000)) | 0;
  return Math.round(Math.min(steps, 0x7fff_ffff)) | 0;
};

/** @type {(value: number) => Fixed} */
export const narrow = (value) => saturate(value * 65536);

/** @type {(value: number, least: number, most: number) => number} */
export const clamp = (value, least, most) => Math.max(Math.min(value, most), least);

/** @type {(angle: number) => number} */
export const sin = (angle) => wave(angle, 0);

/** @type {(angle: number) => number} */
export const cos = (angle) => wave(angle, 1);

/**
 * The sine of `angle` plus some quarter turns, by Taylor series about the nearest quarter turn.
 * @param {number} angle
 * @param {number} quarters
 */
function wave(angle, quarters) {
  const nearest = Math.floor(angle * (2 / Math.PI) + 0.5);
  const rest = angle - nearest * QUARTER_HIGH - nearest * QUARTER_LOW;
  const quarter = nearest + quarters;
  const isSine = (quarter & 1) === 0;
  let sum = 1;
  for (let power = isSine ? 17 : 16; power > 1; power -= 2) {
    sum = 1 - (sum * rest * rest) / (power * (power - 1));
  }
  const size = isSine ? sum * rest : sum;
  return (quarter & 2) === 0 ? size : -size;
}

/**
 * 1 + x/3 + x²/5 + …, which both the arctangent and the logarithm are made from.
 * @param {number} x
 */
function oddSeries(x) {
  let sum = 0;
  for (let divisor = 21; divisor > 0; divisor -= 2) sum = sum * x + 1 / divisor;
  return sum;
}

/**
 * @param {number} y
 * @param {number} x
 */
export function atan2(y, x) {
  if (x === 0 && y === 0) return 0;
  const isSteep = Math.abs(y) > Math.abs(x);
  let slope = Math.abs(isSteep ? x / y : y / x);
  // The series is slow near 1, so it is given a quarter of the angle.
  slope /= 1 + Math.sqrt(1 + slope * slope);
  slope /= 1 + Math.sqrt(1 + slope * slope);
  const eighth = 4 * slope * oddSeries(-slope * slope);
  const quarter = isSteep ? Math.PI / 2 - eighth : eighth;
  const half = x < 0 ? Math.PI - quarter : quarter;
  return y < 0 ? -half : half;
}

/** @param {number} exponent */
export function exp(exponent) {
  // Beyond these, the result rounds to zero or saturates.
  const x = clamp(exponent, -12, 11);
  const doublings = Math.floor(x / Math.LN2 + 0.5);
  const rest = x - doublings * Math.LN2;
  let sum = 1;
  for (let power = 13; power > 0; power--) sum = 1 + (sum * rest) / power;
  const scale = 1 << Math.abs(doublings);
  return doublings < 0 ? sum / scale : sum * scale;
}

/**
 * The logarithm of `steps` 65536ths.
 * @param {number} steps From 1 to 2^31.
 */
export function ln(steps) {
  const highest = 31 - Math.clz32(steps);
  let doublings = highest - 16;
  let rest = steps / ((1 << highest) >>> 0);
  if (rest > Math.SQRT2) {
    rest /= 2;
    doublings++;
  }
  const ratio = (rest - 1) / (rest + 1);
  return doublings * Math.LN2 + 2 * ratio * oddSeries(ratio * ratio);
}

/**
 * The length of a vector of up to four parts.
 * @param {number} x
 * @param {number} y
 */
export function length(x, y, z = 0, w = 0) {
  return Math.sqrt(x * x + y * y + z * z + w * w);
}

/**
 * A rotation with a length of 1.
 * @param {Quat} rotation
 */
export function unitQuat({ x, y, z, w }) {
  const size = length(x, y, z, w);
  if (size === 0) return { x: 0, y: 0, z: 0, w: 1 };
  return { x: x / size, y: y / size, z: z / size, w: w / size };
}

/**
 * A rotation as a matrix.
 * @param {Quat} rotation
 */
export function rowsOf(rotation) {
  const { x, y, z, w } = unitQuat(rotation);
  return [
    [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)],
    [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)],
    [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)],
  ];
}
