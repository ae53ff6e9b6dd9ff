// Walls and surfaces, as bodies and rays meet them. The twin of `libs/maths/src/terrain.rs`: it must
// give the same result for every input, or prediction is corrected at every wall.

import { add, clamp, cross, distanceSquared, dot, length, scaleVector, subtract } from "./geometry.js";

/** @import { Point } from "./geometry.js" */

/**
 * @typedef {object} WorldMap
 * @property {string} name
 * @property {Point} min The corner with the least x and y.
 * @property {Point} max The opposite corner.
 * @property {number} zoneSize The side of one zone.
 * @property {{tag: string, points: Point[]}[]} walls Solid polygons.
 * @property {{tag: string, name: string, at: Point, radius: number}[]} landmarks
 * @property {Surface[]} surfaces Of two that overlap, the later counts.
 * @property {Projection | null} [projection] How to draw a Tiled map that is not orthogonal.
 */

/**
 * A polygon of water, mud, ice or the like.
 * @typedef {object} Surface
 * @property {string} tag
 * @property {Point[]} points
 * @property {number} speed In percent of a body's own.
 * @property {number} friction The most that walking changes a velocity in a second; 0 is no limit.
 * @property {Point} current Millimetres a second.
 */

/**
 * @typedef {object} Projection
 * @property {"isometric" | "staggered" | "hexagonal"} orientation
 * @property {[number, number, number, number, number, number]} matrix From the world's millimetres
 *   to the map's pixels, in the order that `new DOMMatrix(matrix)` and a canvas's `transform` take.
 */

/** @typedef {{index: number, from: Point, span: Point}} Edge */

/** Longer edges are cut into pieces, which keeps products exact. */
const LONGEST_EDGE = 16_000;
/** The side of a cell of the index. It affects speed only. */
const CELL = 8_000;
/** A body may be this much too close to a wall. Without it, rounding would never settle. */
const SLACK = 2;
/** Pushes tried before a step counts as blocked. A right-angled corner takes two. */
const PUSHES = 4;

/**
 * @param {Edge} edge
 * @param {Point} point
 */
function nearest({ from, span }, point) {
  const full = dot(span, span);
  return add(from, scaleVector(span, clamp(dot(subtract(point, from), span), 0, full), full));
}

/**
 * Where the line from `start` along `line` crosses `edge`, if it does.
 * @param {Edge} edge
 * @param {Point} start
 * @param {Point} line
 */
function crossing({ from, span }, start, line) {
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
function encloses(points, point) {
  const crossed = points.filter((from, corner) => {
    const to = points[(corner + 1) % points.length];
    const isLeft = cross(subtract(to, from), subtract(point, from)) > 0;
    return from.y > point.y !== to.y > point.y && isLeft === to.y > from.y;
  });
  return crossed.length % 2 === 1;
}

/**
 * Whether a border between two zones passes within `distance` of a point.
 * @param {WorldMap} map
 * @param {Point} point
 * @param {number} distance
 */
export function isNearBorder({ min, max, zoneSize }, point, distance) {
  /** @type {(axis: "x" | "y", offset: number) => number} */
  const zone = (axis, offset) =>
    Math.floor((clamp(point[axis] + offset, min[axis], max[axis] - 1) - min[axis]) / zoneSize);
  return zone("x", -distance) !== zone("x", distance) || zone("y", -distance) !== zone("y", distance);
}

/** A map's walls, edges and surfaces, indexed for queries. */
export class Terrain {
  #min;
  #max;
  /** @type {Map<number, Edge[]>} For each cell that has any, the edges whose boxes overlap it. */
  #cells = new Map();
  /** @type {Map<number, Surface[]>} The same for surfaces, the last first. */
  #surfaces = new Map();

  /** @param {WorldMap} map */
  constructor({ min, max, walls, surfaces }) {
    this.#min = { ...min };
    this.#max = { ...max };
    for (const surface of [...surfaces].reverse()) {
      const [least, most] = [Math.min, Math.max].map((pick) => {
        return surface.points.reduce((a, b) => ({ x: pick(a.x, b.x), y: pick(a.y, b.y) }));
      });
      for (const cell of this.#cellsIn(least, most)) {
        if (!this.#surfaces.get(cell)?.push(surface)) this.#surfaces.set(cell, [surface]);
      }
    }
    let index = 0;
    for (const { points } of walls) {
      for (const [corner, start] of points.entries()) {
        const side = subtract(points[(corner + 1) % points.length], start);
        const longest = Math.max(Math.abs(side.x), Math.abs(side.y));
        const pieces = longest === 0 ? 0 : Math.floor(longest / LONGEST_EDGE) + 1;
        for (let piece = 0; piece < pieces; piece++) {
          const from = add(start, scaleVector(side, piece, pieces));
          const to = add(start, scaleVector(side, piece + 1, pieces));
          const edge = { index: index++, from, span: subtract(to, from) };
          for (const cell of this.#cellsIn(from, to)) {
            this.#cells.set(cell, [...(this.#cells.get(cell) ?? []), edge]);
          }
        }
      }
    }
  }

  /**
   * The cells under the box with opposite corners `a` and `b`.
   * @param {Point} a
   * @param {Point} b
   */
  *#cellsIn(a, b) {
    const [min, max] = [this.#min, this.#max];
    /** @type {(axis: "x" | "y", value: number) => number} */
    const cell = (axis, value) =>
      Math.floor((clamp(value, min[axis], max[axis]) - min[axis]) / CELL);
    const columns = cell("x", max.x) + 1;
    const [left, right] = [cell("x", Math.min(a.x, b.x)), cell("x", Math.max(a.x, b.x))];
    const [first, last] = [cell("y", Math.min(a.y, b.y)), cell("y", Math.max(a.y, b.y))];
    for (let y = first; y <= last; y++) {
      for (let x = left; x <= right; x++) yield y * columns + x;
    }
  }

  /**
   * The edges that may touch a box. Some come more than once.
   * @param {Point} a
   * @param {Point} b
   */
  *#edgesIn(a, b) {
    for (const cell of this.#cellsIn(a, b)) yield* this.#cells.get(cell) ?? [];
  }

  /**
   * The nearest point of a wall that a circle overlaps. A tie goes to the earlier edge.
   * @param {Point} centre
   * @param {number} radius
   */
  #contact(centre, radius) {
    const reach = { x: radius, y: radius };
    let [contact, least, index] = [/** @type {Point | null} */ (null), (radius - SLACK) ** 2, -1];
    for (const edge of this.#edgesIn(subtract(centre, reach), add(centre, reach))) {
      const point = nearest(edge, centre);
      const distance = distanceSquared(point, centre);
      if (distance < least || (distance === least && edge.index < index)) {
        [contact, least, index] = [point, distance, edge.index];
      }
    }
    return contact;
  }

  /**
   * Pushes a circle out of the walls, deepest first, so that it does not catch on their joins.
   * @param {Point} centre
   * @param {number} radius
   */
  #settle(centre, radius) {
    for (let push = 0; push < PUSHES; push++) {
      centre = {
        x: Math.max(Math.min(centre.x, this.#max.x - radius), this.#min.x + radius),
        y: Math.max(Math.min(centre.y, this.#max.y - radius), this.#min.y + radius),
      };
      const contact = this.#contact(centre, radius);
      if (!contact) return centre;
      const away = subtract(centre, contact);
      if (away.x === 0 && away.y === 0) return null;
      centre = add(contact, scaleVector(away, radius, length(away)));
    }
    return null;
  }

  /**
   * The surface at a point, unless that is plain ground.
   * @param {Point} point
   */
  surfaceAt(point) {
    const [cell] = this.#cellsIn(point, point);
    return this.#surfaces.get(cell)?.find(({ points }) => encloses(points, point)) ?? null;
  }

  /**
   * Moves a circle by `travel`, sliding along whatever it meets, and returns where it ends.
   * @param {Point} from
   * @param {Point} travel
   * @param {number} radius
   */
  slide(from, travel, radius) {
    // Steps shorter than half the radius cannot carry the centre across an edge.
    const steps = Math.floor((Math.abs(travel.x) + Math.abs(travel.y)) / (radius >> 1)) + 1;
    let centre = from;
    for (let step = 0; step < steps; step++) {
      const part = subtract(scaleVector(travel, step + 1, steps), scaleVector(travel, step, steps));
      const next = this.#settle(add(centre, part), radius);
      if (!next || distanceSquared(next, centre) > radius * radius) break;
      centre = next;
    }
    return centre;
  }

  /**
   * The first point at which the line from `from` to `to` meets a wall.
   * @param {Point} from
   * @param {Point} to
   */
  ray(from, to) {
    const line = subtract(to, from);
    /** @type {(a: Point, b: Point) => number} */
    const order = (a, b) =>
      distanceSquared(a, from) - distanceSquared(b, from) || a.x - b.x || a.y - b.y;
    let first = null;
    for (const edge of this.#edgesIn(from, to)) {
      const point = crossing(edge, from, line);
      if (point && (!first || order(point, first) < 0)) first = point;
    }
    return first;
  }
}
