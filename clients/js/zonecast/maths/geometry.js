// Integer geometry, equal to `libs/maths/src/geometry.rs` while products stay below 2^53. No
// integer function here returns -0, which Rust does not have.

/** @typedef {{x: number, y: number}} Point A place on the ground, in millimetres. */
/** @typedef {{x: number, y: number, z: number}} Point3 A place with a height, in millimetres. */
/** @typedef {{min: Point, max: Point}} Box The corners with the least and the most x and y. */

/** Facings count 256ths of a turn. */
const FACINGS = 256;
const TURN = 2 * Math.PI;

/**
 * @param {number} value
 * @param {number} least
 * @param {number} most
 */
export function clamp(value, least, most) {
  return Math.min(Math.max(value, least), most);
}

/**
 * The nearest whole number.
 * @param {number} value
 */
export function round(value) {
  return Math.round(value) + 0;
}

/**
 * `value * numerator / denominator`, with halves rounded away from zero.
 * @param {number} value
 * @param {number} numerator
 * @param {number} denominator Positive.
 */
export function scale(value, numerator, denominator) {
  const product = value * numerator;
  const size = Math.floor((2 * Math.abs(product) + denominator) / (2 * denominator));
  return product < 0 ? 0 - size : size;
}

/**
 * @param {Point} vector
 * @param {number} numerator
 * @param {number} denominator
 * @returns {Point}
 */
export function scaleVector({ x, y }, numerator, denominator) {
  return { x: scale(x, numerator, denominator), y: scale(y, numerator, denominator) };
}

/** @type {(a: Point, b: Point) => Point} */
export const add = (a, b) => ({ x: a.x + b.x, y: a.y + b.y });

/** @type {(a: Point, b: Point) => Point} */
export const subtract = (a, b) => ({ x: a.x - b.x, y: a.y - b.y });

/** @type {(a: Point, b: Point) => number} */
export const dot = (a, b) => a.x * b.x + a.y * b.y;

/** @type {(a: Point, b: Point) => number} */
export const cross = (a, b) => a.x * b.y - a.y * b.x;

/** @type {(a: Point, b: Point) => number} */
export const distanceSquared = (a, b) => (a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y);

/**
 * The length of `vector`, rounded down. IEEE square roots are correctly rounded, so this is exact
 * for squares below 2^52; `Math.hypot` makes no such promise.
 * @param {Point} vector
 */
export function length(vector) {
  return Math.floor(Math.sqrt(dot(vector, vector)));
}

/** The least box that holds two points. @type {(a: Point, b: Point) => Box} */
export const boxAround = (a, b) => ({
  min: { x: Math.min(a.x, b.x), y: Math.min(a.y, b.y) },
  max: { x: Math.max(a.x, b.x), y: Math.max(a.y, b.y) },
});

/** @type {(box: Box, margin: number) => Box} */
export const widen = ({ min, max }, margin) => ({
  min: { x: min.x - margin, y: min.y - margin },
  max: { x: max.x + margin, y: max.y + margin },
});

/** @type {(a: Box, b: Box) => boolean} */
export const boxesTouch = (a, b) =>
  a.min.x <= b.max.x && a.min.y <= b.max.y && b.min.x <= a.max.x && b.min.y <= a.max.y;

/** The column and row of a grid's cell that holds a point. @type {(point: Point, size: Point) => Point} */
export const cellAt = ({ x, y }, size) => ({ x: Math.floor(x / size.x), y: Math.floor(y / size.y) });

/** A number for a cell, which no other within 2^25 columns shares. @type {(cell: Point) => number} */
export const cellKey = ({ x, y }) => y * 2 ** 26 + x;

/**
 * Every cell of a grid that a box touches.
 * @param {Box} box
 * @param {Point} size
 */
export function* cellsUnder({ min, max }, size) {
  const [first, last] = [cellAt(min, size), cellAt(max, size)];
  for (let y = first.y; y <= last.y; y++) {
    for (let x = first.x; x <= last.x; x++) yield { x, y };
  }
}

/**
 * Builds a point from a rule for one axis.
 * @param {(axis: "x" | "y" | "z") => number} part
 * @returns {Point3}
 */
export function byAxis(part) {
  return { x: part("x"), y: part("y"), z: part("z") };
}

/**
 * The point `fraction` of the way from `from` to `to`.
 * @param {Point3} from
 * @param {Point3} to
 * @param {number} fraction A multiple of 1/256.
 */
export function between(from, to, fraction) {
  return byAxis((axis) => from[axis] + scale(to[axis] - from[axis], fraction * 256, 256));
}

/**
 * The facing that looks along `vector`; 0 for the zero vector.
 * @param {Point} vector
 */
export function bearing({ x, y }) {
  const [wide, tall] = [Math.abs(x), Math.abs(y)];
  if (wide === 0 && tall === 0) return 0;
  const ratio = Math.floor((Math.min(wide, tall) * 1024) / Math.max(wide, tall));
  const octant = scale(ratio, 32 * 1024 + Math.floor((89 * (1024 - ratio)) / 8), 1024 * 1024);
  const quadrant = tall > wide ? 64 - octant : octant;
  const half = x < 0 ? 128 - quadrant : quadrant;
  return (y < 0 ? FACINGS - half : half) % FACINGS;
}

/**
 * A direction, up to 1,000 on each axis, whose bearing is `facing`.
 * @param {number} facing
 * @returns {Point}
 */
export function heading(facing) {
  const within = facing % 64;
  const r = Math.min(within, 64 - within);
  const slope = scale(r, 1000 * 1024 - 360 * r * (32 - r) - 215 * (32 - r) ** 2, 32 * 1024);
  let [x, y] = within <= 32 ? [1000, slope] : [slope, 1000];
  for (let turn = 64; turn <= facing; turn += 64) [x, y] = [0 - y, x];
  return { x, y };
}

/** @param {number} radians */
export function toFacing(radians) {
  return Math.round(((radians % TURN) / TURN) * FACINGS) & (FACINGS - 1);
}

/**
 * An angle from -π up to π.
 * @param {number} facing It may be fractional, or beyond a turn.
 */
export function toRadians(facing) {
  const turns = facing / FACINGS;
  return (turns - Math.round(turns)) * TURN;
}

/**
 * The facing `fraction` of the shorter way round from `from` to `to`.
 * @param {number} from
 * @param {number} to
 * @param {number} fraction
 */
export function turnBetween(from, to, fraction) {
  return from + (((to - from) << 24) >> 24) * fraction;
}
