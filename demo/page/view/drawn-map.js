// The world's map in metres, with the questions that drawing asks of it.

import { MM, boxOf, distance, metres, touches } from "../geometry.js";

/** @import { Box } from "../geometry.js" */
/** @import { Point, WorldMap } from "../zonecast.js" */

/** @typedef {Point & {tag: string, name: string, radius: number}} Place */
/** @typedef {Place & {points: Point[], box: Box}} Wall With the circle that holds it. */

/**
 * A region is entered this far inside its edge and left at the edge. So its name does not flicker,
 * and the plaza's never outlasts its safety.
 */
const ENTER_MARGIN = 1;

export class DrawnMap {
  /** @param {WorldMap} map */
  constructor(map) {
    this.bounds = boxOf([metres(map.min), metres(map.max)]);
    this.isCrypt = map.name === "crypt";
    /** What to call the parts that have no name of their own. */
    this.title = this.isCrypt ? "The Crypt" : "The Meadow";
    this.zoneSize = map.zoneSize / MM;
    /** @type {Place[]} Largest first, which is the order to paint them in. */
    this.places = map.landmarks
      .map(({ tag, name, at, radius }) => ({ tag, name, ...metres(at), radius: radius / MM }))
      .sort((a, b) => b.radius - a.radius);
    /** The corners of each stretch of water. A `pond` landmark over one gives it its banks. */
    this.waters = map.surfaces
      .filter(({ tag }) => tag === "water")
      .map(({ points }) => points.map(metres));
    /** @type {Wall[]} From north to south, so that the nearer is painted over the farther. */
    this.walls = map.walls
      .map(({ tag, points: corners }) => {
        const points = corners.map(metres);
        const box = boxOf(points);
        const centre = { x: (box.left + box.right) / 2, y: (box.top + box.bottom) / 2 };
        const radius = Math.max(...points.map((point) => distance(point, centre)));
        return { tag, name: "", points, box, ...centre, radius };
      })
      .sort((a, b) => a.box.bottom - b.box.bottom);
  }

  /** @type {(box: Box, margin: number) => Place[]} */
  placesNear(box, margin) {
    return this.places.filter((place) => touches(box, place, place.radius + margin));
  }

  /** @type {(box: Box, margin: number) => Wall[]} */
  wallsNear(box, margin) {
    return this.walls.filter((wall) => touches(box, wall, wall.radius + margin));
  }

  /** @type {(tag: string, point: Point) => boolean} */
  isIn(tag, point) {
    return this.places.some((place) => place.tag === tag && distance(place, point) <= place.radius);
  }

  /**
   * The smallest named place around `point`.
   * @type {(point: Point, current: Place | undefined) => Place | undefined}
   */
  regionAt(point, current) {
    /** @param {Place} place */
    const reach = (place) => place.radius - (place === current ? 0 : ENTER_MARGIN);
    const around = this.places.filter((place) => distance(place, point) <= reach(place));
    return around.filter(({ name }) => name).pop();
  }
}
