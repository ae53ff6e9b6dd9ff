// Timers and tweens that run on world time, and so at the same moment on every client.

import { byAxis, clamp } from "../maths/geometry.js";
import { guarded } from "../util/errors.js";

/** @import { Point, Point3 } from "../maths/geometry.js" */
/** @import { WorldTime } from "./timeline.js" */

/**
 * A point on its way. Its properties follow the world's time.
 * @typedef {object} Glide
 * @property {Point3} position
 * @property {number} progress From 0 to 1.
 * @property {boolean} arrived
 */

/** @typedef {{tick: number, clock: keyof WorldTime, epoch: number}} Deadline */

export class Schedule {
  /** @type {WorldTime} */
  time = { now: 0, view: 0, own: 0 };

  #epoch = 0;
  #tickMs = 0;
  /** @type {Set<Deadline & {callback: (lateMs: number) => unknown}>} */
  #timers = new Set();
  #firing = false;

  /**
   * @param {WorldTime} time
   * @param {{epoch: number, tickMs: number}} welcome
   */
  setTime(time, { epoch, tickMs }) {
    Object.assign(this.time, time);
    this.#epoch = epoch;
    this.#tickMs = tickMs;
  }

  /**
   * @param {number} tick
   * @param {keyof WorldTime} clock
   * @returns {Deadline}
   */
  #deadline(tick, clock) {
    if (!Number.isFinite(tick)) throw new RangeError(`a tick is a finite number, not ${tick}`);
    if (!Object.hasOwn(this.time, clock)) {
      throw new RangeError(`a clock is "now", "view" or "own", not "${clock}"`);
    }
    return { tick, clock, epoch: this.#epoch };
  }

  /**
   * A tick from before a restart of the world may never come, so it counts as reached.
   * @param {Deadline} deadline
   */
  #isReached({ tick, clock, epoch }) {
    return epoch !== this.#epoch || this.time[clock] >= tick;
  }

  /**
   * @param {number} tick
   * @param {(lateMs: number) => unknown} callback
   * @param {keyof WorldTime} clock
   */
  at(tick, callback, clock) {
    const timer = { ...this.#deadline(tick, clock), callback };
    this.#timers.add(timer);
    if (this.#isReached(timer)) this.fire();
    return () => void this.#timers.delete(timer);
  }

  /** Runs the timers that are due. Any that they set wait for the next time, so this ends. */
  fire() {
    if (this.#firing) return;
    this.#firing = true;
    const due = [...this.#timers].filter((timer) => this.#isReached(timer));
    for (const timer of due.sort((a, b) => a.tick - b.tick)) {
      const late = timer.epoch === this.#epoch ? this.time[timer.clock] - timer.tick : 0;
      if (this.#timers.delete(timer)) guarded(timer.callback, late * this.#tickMs);
    }
    this.#firing = false;
  }

  /**
   * @param {Point & {z?: number}} from
   * @param {Point & {z?: number}} to
   * @param {number} arriveTick
   * @param {keyof WorldTime} clock
   * @returns {Readonly<Glide>}
   */
  glide(from, to, arriveTick, clock) {
    const deadline = this.#deadline(arriveTick, clock);
    const [origin, startTick] = [byAxis((axis) => from[axis] ?? 0), this.time[clock]];
    const progress = () => {
      if (this.#isReached(deadline) || arriveTick <= startTick) return 1;
      return clamp((this.time[clock] - startTick) / (arriveTick - startTick), 0, 1);
    };
    return {
      get position() {
        const part = progress();
        return byAxis((axis) => origin[axis] * (1 - part) + (to[axis] ?? 0) * part);
      },
      get progress() {
        return progress();
      },
      get arrived() {
        return progress() === 1;
      },
    };
  }
}
