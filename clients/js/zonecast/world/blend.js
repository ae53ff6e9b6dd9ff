// Hides a correction: the drawn position stays where it was, and the difference fades.

import { byAxis, round } from "../maths/geometry.js";

/** @import { Point3 } from "../maths/geometry.js" */

/** Half a metre is under a centimetre in 300 ms: slow enough to follow, too short to aim by. */
const HALF_LIFE_MS = 50;

export class Blend {
  /** @type {Point3 | null} */
  #error = null;

  /**
   * Notes that what was thought to be at `before` is really at `after`.
   * @param {Point3} before
   * @param {Point3} after
   */
  absorb(before, after) {
    const error = this.#error;
    this.#error = byAxis((axis) => (error?.[axis] ?? 0) + before[axis] - after[axis]);
  }

  clear() {
    this.#error = null;
  }

  /** @param {number} elapsedMs */
  fade(elapsedMs) {
    const error = this.#error;
    if (!error) return;
    const kept = 0.5 ** (elapsedMs / HALF_LIFE_MS);
    const visible = Math.hypot(error.x, error.y, error.z) * kept >= 0.5;
    this.#error = visible ? byAxis((axis) => error[axis] * kept) : null;
  }

  /**
   * Writes where to draw something that is really at `position`, in whole millimetres.
   * @param {Point3} position
   * @param {Point3} drawn
   */
  apply(position, drawn) {
    drawn.x = round(position.x + (this.#error?.x ?? 0));
    drawn.y = round(position.y + (this.#error?.y ?? 0));
    drawn.z = Math.max(round(position.z + (this.#error?.z ?? 0)), 0);
  }
}
