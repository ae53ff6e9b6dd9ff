// The sides of polygons. The twin of `libs/maths/src/terrain/edge.rs`.

import { add, clamp, cross, dot, scaleVector, subtract } from "./geometry.js";

/** @import { Point } from "./geometry.js" */

/** @typedef {{from: Point, span: Point}} Edge */

/** A body may be this much too close to a wall. Without it, rounding would never settle. */
export const SLACK = 2;

/**
 * @param {Edge} edge
 * @param {Point} point
 */
export function nearest({ from, span }, point) {
  const full = dot(span, span);
  return add(from, scaleVector(span, clamp(dot(subtract(point, from), span), 0, full), full));
}

/**
 * Where the line from `start` along `line` crosses `edge`, if it does.
 * @param {Edge} edge
 * @param {Point} start
 * @param {Point} line
 */
export function crossing({ from, span }, start, line) {
  const offset = subtract(from, start);
  const sign = Math.sign(cross(line, span));
  const whole = cross(line, span) * sign;
  const [along, across] = [cross(offset, span) * sign, cross(offset, line) * sign];
  if (sign === 0 || Math.min(along, across) < 0 || Math.max(along, across) > whole) return null;
  return add(from, scaleVector(span, across, whole));
}

/**
 * Whether `point` is inside the polygon with these corners.
 * @param {Point[]} points
 * @param {Point} point
 */
export function encloses(points, point) {
  const crossed = points.filter((from, corner) => {
    const to = points[(corner + 1) % points.length];
    const isLeft = cross(subtract(to, from), subtract(point, from)) > 0;
    return from.y > point.y !== to.y > point.y && isLeft === to.y > from.y;
  });
  return crossed.length % 2 === 1;
}
