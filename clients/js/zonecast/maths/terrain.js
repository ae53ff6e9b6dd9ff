// Walls, surfaces, solids and tiles, as bodies and rays meet them. The twin of
// `libs/maths/src/terrain/view.rs` and `walls.rs`: it must move a body to the same place for every
// input, or prediction is corrected at every wall.

import { SLACK, crossing, encloses, nearest } from "./edge.js";
import { add, boxAround, clamp, distanceSquared, length, scaleVector, subtract, widen } from "./geometry.js";
import { SolidIndex } from "./solid-index.js";
import { entryPoint, nearestInBox, overlapsCircle } from "./solid.js";
import { LATEST, Tiles } from "./tiles.js";

/** @import { Edge } from "./edge.js" */
/** @import { Box, Point } from "./geometry.js" */
/** @import { TileGrid } from "./tiles.js" */

/**
 * @typedef {object} WorldMap
 * @property {string} name
 * @property {Point} min The corner with the least x and y.
 * @property {Point} max The opposite corner.
 * @property {number} zoneSize The side of one zone.
 * @property {{tag: string, points: Point[]}[]} walls Solid polygons.
 * @property {{tag: string, name: string, at: Point, radius: number}[]} landmarks
 * @property {Surface[]} surfaces Of two that overlap, the later counts.
 * @property {Area[]} areas Those that the game lets its page know of.
 * @property {TileGrid | null} tiles Null unless the game has kinds of tile.
 * @property {Projection | null} [projection] How to draw a Tiled map that is not orthogonal.
 */

/**
 * What water, mud, ice or the like does to a body.
 * @typedef {object} Ground
 * @property {number} speed In percent of a body's own.
 * @property {number} friction The most that walking changes a velocity in a second; 0 is no limit.
 * @property {Point} current Millimetres a second.
 */

/** @typedef {Ground & {tag: string, points: Point[]}} Surface A polygon of such ground. */

/** @typedef {{tag: string, name: string, points: Point[]}} Area */

/**
 * @typedef {object} Projection
 * @property {"isometric" | "staggered" | "hexagonal"} orientation
 * @property {[number, number, number, number, number, number]} matrix From the world's millimetres
 *   to the map's pixels, in the order that `new DOMMatrix(matrix)` and a canvas's `transform` take.
 */

/**
 * Where a circle touches something. `gap` is squared, and `rim` is how far the thing reaches past `point`.
 * @typedef {{point: Point, gap: number, isWall: boolean, rim: number}} Contact
 */

/** Longer edges are cut into pieces, which keeps products exact. */
const LONGEST_EDGE = 16_000;
/** The side of a cell of the index. It affects speed only. */
const CELL = 8_000;
/** A ray looks for obstacles along this much of its length at a time. It affects speed only. */
const RAY_PIECE = 4_000;
/** Pushes tried before a step counts as blocked. A right-angled corner takes two. */
const PUSHES = 4;

/**
 * A tie goes to a wall, and then to the least point, so the order of arrival does not matter.
 * @type {(a: Contact, b: Contact) => boolean}
 */
function isDeeper(a, b) {
  const byPoint = a.point.x - b.point.x || a.point.y - b.point.y || a.rim - b.rim;
  return (a.gap - b.gap || Number(b.isWall) - Number(a.isWall) || byPoint) < 0;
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

/** A map's walls, edges and surfaces, indexed for queries, and what the game has changed of it. */
export class Terrain {
  solids = new SolidIndex();
  tiles;

  #min;
  #max;
  /** @type {Map<number, (Edge & {index: number})[]>} For each cell that has any, the edges whose boxes overlap it. */
  #cells = new Map();
  /** @type {Map<number, Surface[]>} The same for surfaces, the last first. */
  #surfaces = new Map();

  /** @param {WorldMap} map */
  constructor({ min, max, walls, surfaces, tiles }) {
    this.tiles = tiles && new Tiles(tiles);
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

  /** @param {number} oldest No tick before this will be asked about again. */
  forgetBefore(oldest) {
    this.solids.forgetBefore(oldest);
    this.tiles?.forgetBefore(oldest);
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
   * The solid entities, open doors too, and the wall tiles that touch a box. Some come more than once.
   * @param {Box} box
   * @param {number} tick
   */
  *#obstaclesIn(box, tick) {
    const [min, max] = [box.min, box.max].map((it) => nearestInBox({ min: this.#min, max: this.#max }, it));
    yield* this.solids.within({ min, max }, tick);
    if (this.tiles) yield* this.tiles.wallsWithin({ min, max }, tick);
  }

  /**
   * Pushes a circle out of what it overlaps, deepest first, so that it does not catch on the joins. It
   * takes no notice of the obstacles that it overlapped at `start`, so nothing put on a body traps it.
   * @param {Point} centre
   * @param {number} radius
   * @param {Point} start
   * @param {number} tick
   */
  #settle(centre, radius, start, tick) {
    for (let push = 0; push < PUSHES; push++) {
      centre = {
        x: Math.max(Math.min(centre.x, this.#max.x - radius), this.#min.x + radius),
        y: Math.max(Math.min(centre.y, this.#max.y - radius), this.#min.y + radius),
      };
      const wall = this.#contact(centre, radius);
      let deepest = wall && { point: wall, gap: distanceSquared(wall, centre), isWall: true, rim: 0 };
      for (const solid of this.#obstaclesIn(widen(boxAround(centre, centre), radius), tick)) {
        if (solid.passable || !overlapsCircle(solid, centre, radius)) continue;
        if (overlapsCircle(solid, start, radius)) continue;
        const [point, rim] = [nearestInBox(solid, centre), solid.radius];
        const fromRim = Math.max(length(subtract(point, centre)) - rim, 0);
        const gap = rim === 0 ? distanceSquared(point, centre) : fromRim ** 2;
        const contact = { point, gap, isWall: false, rim };
        if (!deepest || isDeeper(contact, deepest)) deepest = contact;
      }
      if (!deepest) return centre;
      const away = subtract(centre, deepest.point);
      if (away.x === 0 && away.y === 0) return null;
      centre = add(deepest.point, scaleVector(away, radius + deepest.rim, length(away)));
    }
    return null;
  }

  /**
   * The surface at a point, unless that is plain ground.
   * @param {Point} point
   * @param {number} tick
   * @returns {Ground | null}
   */
  surfaceAt(point, tick) {
    const [cell] = this.#cellsIn(point, point);
    const ofTile = this.tiles?.kindAt(point, tick).surface;
    return ofTile ?? this.#surfaces.get(cell)?.find(({ points }) => encloses(points, point)) ?? null;
  }

  /**
   * Moves a circle by `travel`, sliding along whatever it meets, and returns where it ends.
   * @param {Point} from
   * @param {Point} travel
   * @param {number} radius
   * @param {number} tick The one that the step leads to.
   */
  slide(from, travel, radius, tick) {
    // Steps shorter than half the radius cannot carry the centre across an edge.
    const steps = Math.floor((Math.abs(travel.x) + Math.abs(travel.y)) / (radius >> 1)) + 1;
    let centre = from;
    for (let step = 0; step < steps; step++) {
      const part = subtract(scaleVector(travel, step + 1, steps), scaleVector(travel, step, steps));
      const next = this.#settle(add(centre, part), radius, from, tick);
      if (!next || distanceSquared(next, centre) > radius * radius) break;
      centre = next;
    }
    return centre;
  }

  /**
   * The ends of short pieces that make up the part of a line which is on the map, in order.
   * @param {Point} from
   * @param {Point} line
   */
  *#piecesOf(from, line) {
    let [enter, exit] = [0, 1];
    for (const axis of /** @type {const} */ (["x", "y"])) {
      if (line[axis] === 0) continue;
      const ends = [this.#min, this.#max].map((corner) => (corner[axis] - from[axis]) / line[axis]);
      [enter, exit] = [Math.max(enter, Math.min(...ends)), Math.min(exit, Math.max(...ends))];
    }
    const pieces = Math.ceil(((exit - enter) * Math.max(Math.abs(line.x), Math.abs(line.y))) / RAY_PIECE);
    /** @param {number} piece */
    const along = (piece) => {
      const share = enter + ((exit - enter) * piece) / pieces;
      return { x: from.x + line.x * share, y: from.y + line.y * share };
    };
    for (let piece = 0; piece < pieces; piece++) yield [along(piece), along(piece + 1)];
  }

  /**
   * The first point at which the line from `from` to `to` meets a wall, or an obstacle that blocks and
   * that it did not start in. It is of the terrain with every change so far.
   * @param {Point} from
   * @param {Point} to
   */
  ray(from, to) {
    const line = subtract(to, from);
    /** @type {(a: Point, b: Point) => number} */
    const order = (a, b) =>
      distanceSquared(a, from) - distanceSquared(b, from) || a.x - b.x || a.y - b.y;
    /** @type {(a: Point | null, b: Point | null) => Point | null} */
    const nearer = (a, b) => (b && (!a || order(b, a) < 0) ? b : a);
    let first = null;
    for (const edge of this.#edgesIn(from, to)) first = nearer(first, crossing(edge, from, line));
    for (const [start, end] of this.#piecesOf(from, line)) {
      if (first && order(first, start) < 0) break;
      for (const solid of this.#obstaclesIn(widen(boxAround(start, end), 1), LATEST)) {
        if (solid.blocks) first = nearer(first, entryPoint(solid, from, line));
      }
    }
    return first;
  }
}
