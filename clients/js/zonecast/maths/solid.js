// A circle or a box that stands in the way: a solid entity, or a tile that is a wall. The twin of
// `libs/maths/src/terrain/solid.rs`.

import { SLACK, crossing } from "./edge.js";
import { add, clamp, cross, distanceSquared, dot, length, scaleVector, subtract } from "./geometry.js";

/** @import { Box, Point } from "./geometry.js" */

/**
 * All the points within `radius` of the box from `min` to `max`. The box of a circle is its centre.
 * @typedef {object} Solid
 * @property {Point} min
 * @property {Point} max
 * @property {number} radius 0 for a box.
 * @property {boolean} blocks Whether it stops shots.
 * @property {boolean} passable Whether the player walks through it.
 */

/**
 * @param {Point} centre
 * @param {number[]} shape Half the width, half the depth and the radius.
 * @param {number} blocking What it stops: 0 is nothing, 2 only shots, and any other everything.
 * @returns {Solid}
 */
export function createSolid(centre, [x, y, radius], blocking) {
  const [min, max] = [subtract(centre, { x, y }), add(centre, { x, y })];
  return { min, max, radius, blocks: blocking !== 0, passable: blocking === 0 || blocking === 2 };
}

/**
 * The point of a box that is nearest to another.
 * @type {(box: Box, point: Point) => Point}
 */
export function nearestInBox({ min, max }, { x, y }) {
  return { x: clamp(x, min.x, max.x), y: clamp(y, min.y, max.y) };
}

/** @type {(solid: Solid, centre: Point, radius: number) => boolean} */
export function overlapsCircle(solid, centre, radius) {
  return distanceSquared(nearestInBox(solid, centre), centre) < (radius + solid.radius - SLACK) ** 2;
}

/**
 * Where the line from `start` along `line` first meets a solid. Null if it starts inside.
 * @param {Solid} solid
 * @param {Point} start
 * @param {Point} line
 * @returns {Point | null}
 */
export function entryPoint(solid, start, line) {
  const { min, max, radius } = solid;
  if (radius === 0) {
    if (start.x > min.x && start.x < max.x && start.y > min.y && start.y < max.y) return null;
    const corners = [min, { x: max.x, y: min.y }, max, { x: min.x, y: max.y }];
    const points = corners.flatMap((from, corner) => {
      return crossing({ from, span: subtract(corners[(corner + 1) % 4], from) }, start, line) ?? [];
    });
    return points.sort((a, b) => distanceSquared(a, start) - distanceSquared(b, start))[0] ?? null;
  }
  if (overlapsCircle(solid, start, 0)) return null;
  const [centre, full] = [subtract(min, start), Math.max(length(line), 1)];
  const [along, aside] = [dot, cross].map((product) => Math.trunc(product(line, centre) / full));
  if (along <= 0 || Math.abs(aside) > radius) return null;
  const entry = along - Math.floor(Math.sqrt(radius ** 2 - aside ** 2));
  return entry <= full ? add(start, scaleVector(line, Math.max(entry, 0), full)) : null;
}
