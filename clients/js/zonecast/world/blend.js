// Hides a correction: the drawn position stays where it was, and the difference eases away.

import { byAxis, round } from "../maths/geometry.js";

/** @import { Point3 } from "../maths/geometry.js" */

const ZERO = { x: 0, y: 0, z: 0 };

/** A correction is down to a tenth in 0.2 s: slow enough to follow, and too short to aim by. */
const STIFFNESS = 4 / 200;

export class Blend {
  /** @type {Point3} */
  #error = ZERO;
  /** @type {Point3} */
  #velocity = ZERO;

  /**
   * Notes that what was thought to be at `before` is really at `after`.
   * @param {Point3} before
   * @param {Point3} after
   */
  absorb(before, after) {
    const error = this.#error;
    this.#error = byAxis((axis) => error[axis] + before[axis] - after[axis]);
  }

  clear() {
    this.#error = this.#velocity = ZERO;
  }

  /**
   * Takes it away at a steady speed, and a long one faster.
   * @param {number} speed In millimetres a millisecond.
   * @param {number} elapsedMs
   */
  shorten(speed, elapsedMs) {
    const error = this.#error;
    if (error === ZERO) return;
    const length = Math.hypot(error.x, error.y, error.z);
    const kept = Math.min(1 - (speed * elapsedMs) / length, Math.exp((-STIFFNESS / 3) * elapsedMs));
    this.#error = kept > 0 ? byAxis((axis) => error[axis] * kept) : ZERO;
  }

  /**
   * Takes it away on a critically damped spring. That starts gently, so a blow which is heard of late
   * looks like a shove and not like a jump.
   * @param {number} elapsedMs
   */
  fade(elapsedMs) {
    const [error, velocity] = [this.#error, this.#velocity];
    if (error === ZERO) return;
    const pull = byAxis((axis) => (velocity[axis] + STIFFNESS * error[axis]) * elapsedMs);
    const kept = Math.exp(-STIFFNESS * elapsedMs);
    const { x, y, z } = (this.#error = byAxis((axis) => (error[axis] + pull[axis]) * kept));
    this.#velocity = byAxis((axis) => (velocity[axis] - STIFFNESS * pull[axis]) * kept);
    if (!(Math.hypot(x, y, z) >= 0.5)) this.clear();
  }

  /**
   * Writes where to draw something that is really at `position`, in whole millimetres.
   * @param {Point3} position
   * @param {Point3} drawn
   */
  apply(position, drawn) {
    drawn.x = round(position.x + this.#error.x);
    drawn.y = round(position.y + this.#error.y);
    drawn.z = Math.max(round(position.z + this.#error.z), 0);
  }
}
