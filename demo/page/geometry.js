// Points on the ground. The world counts in millimetres and the page draws in metres; `metres` and
// `toWire` are the crossings between the two.

/** @import { Point } from "./zonecast.js" */

/** @typedef {{left: number, top: number, right: number, bottom: number}} Box */

export const MM = 1000;
export const TAU = 2 * Math.PI;

/** @param {Point | number[]} point In millimetres, as an entity or an event has it. */
export function metres(point) {
  const [x, y] = Array.isArray(point) ? point : [point.x, point.y];
  return { x: x / MM, y: y / MM };
}

/** @param {Point} point In metres. */
export const toWire = ({ x, y }) => [Math.round(x * MM), Math.round(y * MM)];

/** @type {(value: number, least: number, most: number) => number} */
export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

/** @type {(from: number, to: number, part: number) => number} */
export const mix = (from, to, part) => from + (to - from) * part;

/** @type {(a: Point, b: Point) => number} */
export const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

/** @type {(from: Point, to: Point) => number} */
export const bearing = (from, to) => Math.atan2(to.y - from.y, to.x - from.x);

/** @type {(from: Point, angle: number, length: number) => Point} */
export const towards = (from, angle, length) => ({
  x: from.x + Math.cos(angle) * length,
  y: from.y + Math.sin(angle) * length,
});

/**
 * Whether `point` is inside `box` or within `margin` of it.
 * @type {(box: Box, point: Point, margin: number) => boolean}
 */
export const touches = (box, { x, y }, margin) =>
  Math.max(box.left - x, x - box.right, box.top - y, y - box.bottom) < margin;

/** @param {Point[]} points */
export function boxOf(points) {
  const [xs, ys] = [points.map(({ x }) => x), points.map(({ y }) => y)];
  return {
    left: Math.min(...xs),
    top: Math.min(...ys),
    right: Math.max(...xs),
    bottom: Math.max(...ys),
  };
}

/**
 * How far a ray goes before it meets a circle, or Infinity. As on the server, a circle whose centre
 * is behind the start is missed even from inside.
 * @type {(from: Point, angle: number, centre: Point, radius: number) => number}
 */
export function rayToCircle(from, angle, centre, radius) {
  const gap = distance(from, centre);
  const turn = bearing(from, centre) - angle;
  const [ahead, aside] = [gap * Math.cos(turn), gap * Math.sin(turn)];
  if (ahead < 0 || Math.abs(aside) > radius) return Infinity;
  return Math.max(ahead - Math.sqrt(radius ** 2 - aside ** 2), 0);
}
