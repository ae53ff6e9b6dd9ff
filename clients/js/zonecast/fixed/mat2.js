// Matrices that turn, scale or shear a vector, with the same results as `Mat2` in Rust.

import { cos, neg, sin } from "./fixed.js";
import * as matrix from "./matrix.js";
import { saturate, widen } from "./wide.js";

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
export const IDENTITY = matrix.frozenIdentity(2);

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
 * The matrix that does `b` first, and then `a`.
 * @type {(a: Mat2, b: Mat2) => Mat2}
 */
export const mul = (a, b) => matrix.mul(a, b);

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

/**
 * With rows for columns.
 * @type {(m: Mat2) => Mat2}
 */
export const transpose = (m) => matrix.transpose(m);

/**
 * The matrix that undoes `m`, if there is one and its numbers are in range.
 * @type {(m: Mat2) => Mat2 | null}
 */
export const inverse = (m) => matrix.inverse(m);
