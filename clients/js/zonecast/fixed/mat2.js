// Matrices that turn, scale or shear a vector, with the same results as `Mat2` in Rust.

import { cos, neg, sin } from "./fixed.js";
import { frozenIdentity } from "./matrix.js";
import { saturate, widen } from "./wide.js";

export { inverse, mul, transpose } from "./matrix.js";

/** @import { Fixed } from "./fixed.js" */
/** @import { Vec2 } from "./vec2.js" */

/**
 * Two rows of two numbers.
 * @typedef {Fixed[][]} Mat2
 */

/**
 * The matrix that changes nothing. It is frozen.
 * @type {Mat2}
 */
export const IDENTITY = frozenIdentity(2);

/**
 * The matrix that turns by `angle`.
 * @type {(angle: Fixed) => Mat2}
 */
export const fromAngle = (angle) => {
  const [sine, cosine] = [sin(angle), cos(angle)];
  return [
    [cosine, neg(sine)],
    [sine, cosine],
  ];
};

/**
 * `m * v`.
 * @type {(m: Mat2, v: Vec2) => Vec2}
 */
export const transform = (m, v) => {
  return {
    x: saturate(widen(m[0][0] * v.x + m[0][1] * v.y)),
    y: saturate(widen(m[1][0] * v.x + m[1][1] * v.y)),
  };
};
