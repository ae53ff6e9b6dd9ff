// Rotations in space, by the right-hand rule, with the same results as `Quat` in Rust.

import * as wide from "./wide.js";
import { narrow, saturate, widen } from "./wide.js";

/** @import { Fixed } from "./fixed.js" */
/** @import { Vec3 } from "./vec3.js" */

/**
 * Its length does not change how it turns things, and zero turns nothing. Products drift from a
 * length of 1, so `normalize` one that is multiplied on every frame.
 * @typedef {{ x: Fixed, y: Fixed, z: Fixed, w: Fixed }} Quat
 */

/**
 * No rotation.
 * @type {Readonly<Quat>}
 */
export const IDENTITY = Object.freeze({ x: 0, y: 0, z: 0, w: 65536 });

/** @type {(x: number, y: number, z: number, w: number) => Quat} */
const narrowed = (x, y, z, w) => ({ x: narrow(x), y: narrow(y), z: narrow(z), w: narrow(w) });

/**
 * A turn about `axis`, which may have any length. No rotation if it is zero.
 * @type {(axis: Vec3, angle: Fixed) => Quat}
 */
export const fromAxisAngle = (axis, angle) => {
  const { x, y, z } = axis;
  const size = wide.length(x, y, z);
  if (size === 0) return { ...IDENTITY };
  const half = widen(angle) / 2;
  const sin = wide.sin(half);
  return narrowed((x / size) * sin, (y / size) * sin, (z / size) * sin, wide.cos(half));
};

/**
 * The rotation by `b` first, and then by `a`.
 * @type {(a: Quat, b: Quat) => Quat}
 */
export const mul = (a, b) => {
  return {
    x: saturate(widen(a.w * b.x + a.x * b.w + a.y * b.z - a.z * b.y)),
    y: saturate(widen(a.w * b.y - a.x * b.z + a.y * b.w + a.z * b.x)),
    z: saturate(widen(a.w * b.z + a.x * b.y - a.y * b.x + a.z * b.w)),
    w: saturate(widen(a.w * b.w - a.x * b.x - a.y * b.y - a.z * b.z)),
  };
};

/**
 * `v` turned by `rotation`.
 * @type {(rotation: Quat, v: Vec3) => Vec3}
 */
export const rotate = (rotation, v) => {
  const [x, y, z] = wide.rowsOf(rotation).map((row) => row[0] * v.x + row[1] * v.y + row[2] * v.z);
  return { x: saturate(x), y: saturate(y), z: saturate(z) };
};

/**
 * The opposite rotation.
 * @type {(q: Quat) => Quat}
 */
export const conjugate = (q) => {
  return { x: saturate(-q.x), y: saturate(-q.y), z: saturate(-q.z), w: q.w };
};

/**
 * The same rotation with a length of 1.
 * @type {(rotation: Quat) => Quat}
 */
export const normalize = (rotation) => {
  const { x, y, z, w } = wide.unitQuat(rotation);
  return narrowed(x, y, z, w);
};

/**
 * `from` where `t` is 0 and `to` where it is 1, turning evenly by the shorter way.
 * @type {(from: Quat, to: Quat, t: Fixed) => Quat}
 */
export const slerp = (from, to, t) => {
  const a = wide.unitQuat(from);
  let b = wide.unitQuat(to);
  if (a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w < 0) b = { x: -b.x, y: -b.y, z: -b.z, w: -b.w };
  // The arccosine of the dot product would lose small angles.
  const apart = wide.length(a.x - b.x, a.y - b.y, a.z - b.z, a.w - b.w);
  const angle = 2 * wide.atan2(apart, wide.length(a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w));
  if (angle === 0) return narrowed(a.x, a.y, a.z, a.w);
  const early = wide.sin((1 - widen(t)) * angle);
  const late = wide.sin(widen(t) * angle);
  const whole = wide.sin(angle);
  return narrowed(
    (a.x * early + b.x * late) / whole,
    (a.y * early + b.y * late) / whole,
    (a.z * early + b.z * late) / whole,
    (a.w * early + b.w * late) / whole,
  );
};
