// Points and directions in space, with the same results as `Vec3` in Rust. A length or a
// product saturates only if its result is out of range. No function changes its arguments.

import * as fixed from "./fixed.js";
import * as wide from "./wide.js";
import { narrow, saturate, widen } from "./wide.js";

/** @import { Fixed } from "./fixed.js" */
/** @typedef {{ x: Fixed, y: Fixed, z: Fixed }} Vec3 */

/**
 * The origin.
 * @type {Readonly<Vec3>}
 */
export const ZERO = Object.freeze({ x: 0, y: 0, z: 0 });

/**
 * `a + b`.
 * @type {(a: Vec3, b: Vec3) => Vec3}
 */
export const add = (a, b) => {
  return { x: saturate(a.x + b.x), y: saturate(a.y + b.y), z: saturate(a.z + b.z) };
};

/**
 * `a - b`.
 * @type {(a: Vec3, b: Vec3) => Vec3}
 */
export const sub = (a, b) => {
  return { x: saturate(a.x - b.x), y: saturate(a.y - b.y), z: saturate(a.z - b.z) };
};

/**
 * `v * factor`.
 * @type {(v: Vec3, factor: Fixed) => Vec3}
 */
export const mul = (v, factor) => {
  return { x: fixed.mul(v.x, factor), y: fixed.mul(v.y, factor), z: fixed.mul(v.z, factor) };
};

/**
 * `v / divisor`.
 * @type {(v: Vec3, divisor: Fixed) => Vec3}
 */
export const div = (v, divisor) => {
  return { x: fixed.div(v.x, divisor), y: fixed.div(v.y, divisor), z: fixed.div(v.z, divisor) };
};

/**
 * `-v`.
 * @type {(v: Vec3) => Vec3}
 */
export const neg = (v) => ({ x: saturate(-v.x), y: saturate(-v.y), z: saturate(-v.z) });

/**
 * The dot product.
 * @type {(a: Vec3, b: Vec3) => Fixed}
 */
export const dot = (a, b) => saturate(widen(a.x * b.x + a.y * b.y + a.z * b.z));

/**
 * The cross product.
 * @type {(a: Vec3, b: Vec3) => Vec3}
 */
export const cross = (a, b) => {
  return {
    x: saturate(widen(a.y * b.z - a.z * b.y)),
    y: saturate(widen(a.z * b.x - a.x * b.z)),
    z: saturate(widen(a.x * b.y - a.y * b.x)),
  };
};

/**
 * The length.
 * @type {(v: Vec3) => Fixed}
 */
export const length = (v) => saturate(wide.length(v.x, v.y, v.z));

/**
 * How far it is from `a` to `b`.
 * @type {(a: Vec3, b: Vec3) => Fixed}
 */
export const distance = (a, b) => saturate(wide.length(a.x - b.x, a.y - b.y, a.z - b.z));

/**
 * The same direction with a length of 1. Zero stays zero.
 * @type {(v: Vec3) => Vec3}
 */
export const normalize = (v) => {
  const size = wide.length(v.x, v.y, v.z) || 1;
  return { x: narrow(v.x / size), y: narrow(v.y / size), z: narrow(v.z / size) };
};

/**
 * `from` where `t` is 0, `to` where it is 1, and on the same line elsewhere.
 * @type {(from: Vec3, to: Vec3, t: Fixed) => Vec3}
 */
export const lerp = (from, to, t) => {
  return {
    x: fixed.lerp(from.x, to.x, t),
    y: fixed.lerp(from.y, to.y, t),
    z: fixed.lerp(from.z, to.z, t),
  };
};
