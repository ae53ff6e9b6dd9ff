// Matrices that turn, scale, shear and move a point, with the same results as `Mat4` in Rust.

import { ONE } from "./fixed.js";
import { frozenIdentity } from "./matrix.js";
import { saturate, widen } from "./wide.js";

export { inverse, mul, transpose } from "./matrix.js";

/** @import { Fixed } from "./fixed.js" */
/** @import { Mat3 } from "./mat3.js" */
/** @import { Vec3 } from "./vec3.js" */

/**
 * Four rows of four numbers.
 * @typedef {Fixed[][]} Mat4
 */

/**
 * The matrix that changes nothing. It is frozen.
 * @type {Mat4}
 */
export const IDENTITY = frozenIdentity(4);

/**
 * The matrix that applies `linear`, and then moves by `translation`.
 * @type {(linear: Mat3, translation: Vec3) => Mat4}
 */
export const fromParts = (linear, translation) => {
  return [
    [...linear[0], translation.x],
    [...linear[1], translation.y],
    [...linear[2], translation.z],
    [0, 0, 0, ONE],
  ];
};

/**
 * `m * v`. There is no perspective: the last row is not used.
 * @type {(m: Mat4, v: Vec3) => Vec3}
 */
export const transform = (m, v) => {
  return {
    x: saturate(widen(m[0][0] * v.x + m[0][1] * v.y + m[0][2] * v.z) + m[0][3]),
    y: saturate(widen(m[1][0] * v.x + m[1][1] * v.y + m[1][2] * v.z) + m[1][3]),
    z: saturate(widen(m[2][0] * v.x + m[2][1] * v.y + m[2][2] * v.z) + m[2][3]),
  };
};
