// The benchmark's own geometry and statistics, so that the engine is not its own judge.

/** @typedef {{x: number, y: number}} Point */

/** @type {(low: number, high: number) => number} */
export const between = (low, high) => low + Math.random() * (high - low);

/** @type {(from: Point, to: Point) => number} */
export const distance = (from, to) => Math.hypot(to.x - from.x, to.y - from.y);

/** @type {(from: Point, to: Point) => number} */
export const bearing = (from, to) => Math.atan2(to.y - from.y, to.x - from.x);

/** @type {(angle: number) => Point} */
export const heading = (angle) => ({ x: Math.cos(angle), y: Math.sin(angle) });

/** @type {(from: Point, angle: number, length: number) => Point} */
export const ahead = ({ x, y }, angle, length) => ({
  x: Math.round(x + Math.cos(angle) * length),
  y: Math.round(y + Math.sin(angle) * length),
});

/**
 * How far `to` lies beyond `from` in a direction of length 1.
 * @type {(from: Point, to: Point, direction: Point) => number}
 */
export const along = (from, to, { x, y }) => (to.x - from.x) * x + (to.y - from.y) * y;

/** @type {(point: Point, from: Point, to: Point) => number} */
export function distanceToSegment(point, from, to) {
  const direction = heading(bearing(from, to));
  const length = Math.min(Math.max(along(from, point, direction), 0), distance(from, to));
  return distance(point, { x: from.x + direction.x * length, y: from.y + direction.y * length });
}

/** @type {(polygon: Point[]) => [Point, Point][]} */
export const edges = (polygon) => polygon.map((from, at) => [from, polygon[(at + 1) % polygon.length]]);

/** @type {(point: Point, polygon: Point[]) => boolean} */
export function isInside({ x, y }, polygon) {
  const crossed = edges(polygon).filter(([a, b]) => {
    return a.y > y !== b.y > y && x < a.x + ((y - a.y) / (b.y - a.y)) * (b.x - a.x);
  });
  return crossed.length % 2 === 1;
}

/** @type {(values: number[]) => number} */
export const sum = (values) => values.reduce((total, value) => total + value, 0);

/** @type {(values: number[], share: number) => number} */
export const quantile = (values, share) =>
  [...values].sort((a, b) => a - b)[Math.min(Math.floor(values.length * share), values.length - 1)];

/** @type {(values: number[]) => number} */
export const median = (values) => quantile(values, 0.5);

/** @param {number[]} values */
export const spread = (values) => ({
  least: quantile(values, 0),
  median: median(values),
  p95: quantile(values, 0.95),
  worst: quantile(values, 1),
});
