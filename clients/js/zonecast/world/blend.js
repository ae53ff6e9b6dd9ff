// Hides a correction: the drawn position stays where it was, and the difference eases away on a
// critically damped spring. That starts gently, so a blow which is heard of late looks like a shove
// and not like a jump.

import { byAxis, round } from "../maths/geometry.js";

/** @import { Point3 } from "../maths/geometry.js" */

const ZERO = { x: 0, y: 0, z: 0 };

export class Blend {
  #stiffness;
  /** @type {Point3} */
  #error = ZERO;
  /** @type {Point3} */
  #velocity = ZERO;

  /** @param {number} ms How long a correction takes to be down to a tenth. */
  constructor(ms) {
    this.#stiffness = 4 / ms;
  }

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

  /** @param {number} elapsedMs */
  fade(elapsedMs) {
    const [error, velocity, stiffness] = [this.#error, this.#velocity, this.#stiffness];
    if (error === ZERO) return;
    const pull = byAxis((axis) => (velocity[axis] + stiffness * error[axis]) * elapsedMs);
    const kept = Math.exp(-stiffness * elapsedMs);
    const { x, y, z } = (this.#error = byAxis((axis) => (error[axis] + pull[axis]) * kept));
    this.#velocity = byAxis((axis) => (velocity[axis] - stiffness * pull[axis]) * kept);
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
