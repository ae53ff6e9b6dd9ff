// Curves that pass through given points, for bending paths and for trails.

import { byAxis, clamp } from "./geometry.js";

/** @import { Point, Point3 } from "./geometry.js" */

/** @typedef {"linear" | "quadratic" | "cubic"} Curve */

/**
 * One coordinate of a curve from `from` to `to`. A quadratic leaves with the slope `leaving`, and a
 * cubic also arrives with the slope `arriving`.
 * @param {Curve} curve
 * @param {number} from
 * @param {number} to
 * @param {number} leaving
 * @param {number} arriving
 * @param {number} t From 0 to 1.
 */
export function along(curve, from, to, leaving, arriving, t) {
  const span = to - from;
  switch (curve) {
    case "linear":
      return from + span * t;
    case "quadratic":
      return from + t * (leaving + t * (span - leaving));
    case "cubic": {
      const twist = leaving + arriving - 2 * span;
      return from + t * (leaving + t * (span - leaving - twist + t * twist));
    }
    default:
      throw new RangeError(`a curve is "linear", "quadratic" or "cubic", not "${curve}"`);
  }
}

/**
 * A point on a curve through all of `points`, which are evenly spaced in `t`. The cubic is a
 * Catmull-Rom spline. A missing z counts as 0.
 * @param {readonly (Point & {z?: number})[]} points At least one.
 * @param {number} t From 0 at the first point to 1 at the last.
 * @param {Curve} [mode]
 * @returns {Point3}
 */
export function spline(points, t, mode = "cubic") {
  const last = points.length - 1;
  if (last < 0) throw new RangeError("a spline needs at least one point");
  const place = clamp(t || 0, 0, 1) * last;
  const index = Math.floor(place);
  return byAxis((axis) => {
    /** @param {number} at */
    const value = (at) => points[clamp(at, 0, last)][axis] ?? 0;
    /** @param {number} at */
    const slope = (at) => (value(at + 1) - value(at - 1)) / (at > 0 && at < last ? 2 : 1);
    const [from, to] = [value(index), value(index + 1)];
    return along(mode, from, to, slope(index), slope(index + 1), place - index);
  });
}
