// Motion records, and the one rule that turns them into a position. The server judges shots by the
// same rule (`protocol/src/common/motion.rs`), which is why what you see is what you hit.

import { between, byAxis } from "../maths/geometry.js";

/** @import { Point3 } from "../maths/geometry.js" */

/**
 * Where a body was on one tick, and how it was moving.
 * @typedef {object} Motion
 * @property {number} tick
 * @property {Point3} position
 * @property {Point3} velocity Millimetres a tick.
 * @property {number} facing
 * @property {boolean} snap Whether it got here without travelling.
 */

/**
 * Drawing stops this many ticks past the newest frame, so that a stall freezes the scene.
 * @param {number} tickMs
 */
export const maxCoastTicks = (tickMs) => Math.max(Math.round(500 / tickMs), 10);
/** The most ticks that easing takes. */
const MAX_EASE_TICKS = 16;
/** How many millimetres a tick it adds to a body's own speed, unless that would take longer. */
const EASE_SPEED = 200;

/**
 * Dead reckoning: where `motion` has carried a body by `tick`.
 * @param {Motion} motion
 * @param {number} tick
 * @returns {Point3}
 */
export function extrapolate({ tick: start, position, velocity }, tick) {
  const ticks = Math.max(tick - start, 0);
  return {
    x: position.x + velocity.x * ticks,
    y: position.y + velocity.y * ticks,
    z: Math.max(position.z + velocity.z * ticks, 0),
  };
}

/**
 * Whether `end` is a later point of `motion`.
 * @param {Motion} end
 * @param {Motion} motion
 */
function isEasingTo(end, motion) {
  const expected = extrapolate(motion, end.tick);
  /** @param {"x" | "y" | "z"} axis */
  const agrees = (axis) =>
    end.velocity[axis] === motion.velocity[axis] &&
    Math.abs(end.position[axis] - expected[axis]) <= EASE_SPEED;
  const isLater = end.tick > motion.tick && end.facing === motion.facing;
  return isLater && agrees("x") && agrees("y") && agrees("z");
}

/** One entity's recent motion records, in order of tick. Queries need at least one. */
export class Track {
  /** @type {Motion[]} */
  #records = [];

  get length() {
    return this.#records.length;
  }

  /**
   * Adds a record, which replaces those of the same or a later tick.
   * @param {Motion} motion
   */
  push(motion) {
    while ((this.#records.at(-1)?.tick ?? -Infinity) >= motion.tick) this.#records.pop();
    this.#records.push(motion);
  }

  /**
   * Adds a record that may have come long after the turn which it reports. The body goes in a
   * straight line from where it is drawn until it has caught up, and so does not jump.
   * @param {Motion} motion
   */
  easeTo(motion) {
    // A record can be sent twice, and must not start its easing again.
    if (isEasingTo(this.#records[this.#records.length - 1], motion)) return;
    const start = motion.tick - 1;
    const from = this.positionAt(start);
    const gap = byAxis((axis) => motion.position[axis] - motion.velocity[axis] - from[axis]);
    const longest = Math.max(Math.abs(gap.x), Math.abs(gap.y));
    const ticks = Math.min(Math.ceil(longest / EASE_SPEED), MAX_EASE_TICKS);
    if (ticks <= 1) return this.push(motion);
    const end = extrapolate(motion, start + ticks);
    const velocity = byAxis((axis) => ((end[axis] - from[axis]) / ticks) | 0);
    this.push({ ...motion, position: byAxis((axis) => from[axis] + velocity[axis]), velocity });
    this.push({ ...motion, tick: start + ticks, position: end });
  }

  /**
   * Drops the records that no time from `time` on depends on.
   * @param {number} time
   */
  forgetBefore(time) {
    while (this.#records.length > 1 && this.#records[1].tick <= time) this.#records.shift();
  }

  /**
   * The record in force at `time`, and the one it travels to, if that is known and is no snap.
   * @param {number} time
   * @returns {[Motion, Motion | null]}
   */
  around(time) {
    let index = this.#records.length - 1;
    while (index > 0 && this.#records[index].tick > time) index--;
    const [record, next] = [this.#records[index], this.#records.at(index + 1)];
    return [record, next && !next.snap && record.tick <= time ? next : null];
  }

  /** @param {number} time In ticks: a multiple of 1/256. */
  positionAt(time) {
    const tick = Math.floor(time);
    const [record, next] = this.around(time);
    if (record.tick > time) return record.position;
    const end = next?.tick === tick + 1 ? next.position : extrapolate(record, tick + 1);
    return between(extrapolate(record, tick), end, time - tick);
  }
}
