// Points and directions in a plane, with the same results as `Vec2` in Rust. A length or a
// product saturates only if its result is out of range. No function changes its arguments.

import * as fixed from "./fixed.js";
import * as wide from "./wide.js";
import { narrow, saturate, widen } from "./wide.js";

/** @import { Fixed } from "./fixed.js" */
/** @typedef {{ x: Fixed, y: Fixed }} Vec2 */

/**
 * The origin.
 * @type {Readonly<Vec2>}
 */
export const ZERO = Object.freeze({ x: 0, y: 0 });

/**
 * `a + b`.
 * @type {(a: Vec2, b: Vec2) => Vec2}
 */
export const add = (a, b) => ({ x: saturate(a.x + b.x), y: saturate(a.y + b.y) });

/**
 * `a - b`.
 * @type {(a: Vec2, b: Vec2) => Vec2}
 */
export const sub = (a, b) => ({ x: saturate(a.x - b.x), y: saturate(a.y - b.y) });

/**
 * `v * factor`.
 * @type {(v: Vec2, factor: Fixed) => Vec2}
 */
export const mul = (v, factor) => ({ x: fixed.mul(v.x, factor), y: fixed.mul(v.y, factor) });

/**
 * `v / divisor`.
 * @type {(v: Vec2, divisor: Fixed) => Vec2}
 */
export const div = (v, divisor) => ({ x: fixed.div(v.x, divisor), y: fixed.div(v.y, divisor) });

/**
 * `-v`.
 * @type {(v: Vec2) => Vec2}
 */
export const neg = (v) => ({ x: saturate(-v.x), y: saturate(-v.y) });

/**
 * The dot product.
 * @type {(a: Vec2, b: Vec2) => Fixed}
 */
export const dot = (a, b) => saturate(widen(a.x * b.x + a.y * b.y));

/**
 * The z of the cross product: positive if `b` is less than half a turn further round than `a`.
 * @type {(a: Vec2, b: Vec2) => Fixed}
 */
export const cross = (a, b) => saturate(widen(a.x * b.y - a.y * b.x));

/**
 * The length.
 * @type {(v: Vec2) => Fixed}
 */
export const length = (v) => saturate(wide.length(v.x, v.y));

/**
 * How far it is from `a` to `b`.
 * @type {(a: Vec2, b: Vec2) => Fixed}
 */
export const distance = (a, b) => saturate(wide.length(a.x - b.x, a.y - b.y));

/**
 * The same direction with a length of 1. Zero stays zero.
 * @type {(v: Vec2) => Vec2}
 */
export const normalize = (v) => {
  const size = wide.length(v.x, v.y) || 1;
  return { x: narrow(v.x / size), y: narrow(v.y / size) };
};

/**
 * `from` where `t` is 0, `to` where it is 1, and on the same line elsewhere.
 * @type {(from: Vec2, to: Vec2, t: Fixed) => Vec2}
 */
export const lerp = (from, to, t) => {
  return { x: fixed.lerp(from.x, to.x, t), y: fixed.lerp(from.y, to.y, t) };
};

/**
 * The direction at `angle` from the x axis, with a length of 1.
 * @type {(angle: Fixed) => Vec2}
 */
export const fromAngle = (angle) => ({ x: fixed.cos(angle), y: fixed.sin(angle) });

/**
 * The angle from the x axis, from -π to π; 0 for zero.
 * @type {(v: Vec2) => Fixed}
 */
export const angle = (v) => fixed.atan2(v.y, v.x);

/**
 * `v` turned about the origin, from x towards y.
 * @type {(v: Vec2, angle: Fixed) => Vec2}
 */
export const rotate = (v, angle) => {
  const sin = wide.sin(widen(angle));
  const cos = wide.cos(widen(angle));
  return { x: saturate(v.x * cos - v.y * sin), y: saturate(v.x * sin + v.y * cos) };
};
