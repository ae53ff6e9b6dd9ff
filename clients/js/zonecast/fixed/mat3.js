// Matrices that turn, scale or shear a vector, with the same results as `Mat3` in Rust.

import { frozenIdentity } from "./matrix.js";
import { narrow, rowsOf, saturate, widen } from "./wide.js";

export { inverse, mul, transpose } from "./matrix.js";

/** @import { Fixed } from "./fixed.js" */
/** @import { Quat } from "./quat.js" */
/** @import { Vec3 } from "./vec3.js" */

/**
 * Three rows of three numbers.
 * @typedef {Fixed[][]} Mat3
 */

/**
 * The matrix that changes nothing. It is frozen.
 * @type {Mat3}
 */
export const IDENTITY = frozenIdentity(3);

/**
 * The matrix that turns as `rotation` does.
 * @type {(rotation: Quat) => Mat3}
 */
export const fromQuat = (rotation) => rowsOf(rotation).map((row) => row.map(narrow));

/**
 * `m * v`.
 * @type {(m: Mat3, v: Vec3) => Vec3}
 */
export const transform = (m, v) => {
  return {
    x: saturate(widen(m[0][0] * v.x + m[0][1] * v.y + m[0][2] * v.z)),
    y: saturate(widen(m[1][0] * v.x + m[1][1] * v.y + m[1][2] * v.z)),
    z: saturate(widen(m[2][0] * v.x + m[2][1] * v.y + m[2][2] * v.z)),
  };
};
