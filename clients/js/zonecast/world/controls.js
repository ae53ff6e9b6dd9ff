// What the player is asking for, turned into whole, finite numbers once a tick.

import { FULL } from "../maths/controller.js";
import { bearing, round, toFacing } from "../maths/geometry.js";

/** @import { Intent, Kinetics, Movement } from "../maths/controller.js" */
/** @import { Point } from "../maths/geometry.js" */
/** @import { PathFollower } from "./path-follower.js" */

/** @param {number} value */
const finite = (value) => (Number.isFinite(value) ? value : 0);

export class Controls {
  /** @type {number | null} Where to look, in radians; null looks the way it walks. */
  aim = null;
  #direction = { x: 0, y: 0 };
  #jump = false;
  /** @type {PathFollower | null} Steers while the player does not. */
  #pathFollower = null;

  /** The corners that are still ahead. */
  get path() {
    return this.#pathFollower?.corners ?? [];
  }

  get #isSteered() {
    return this.#direction.x !== 0 || this.#direction.y !== 0;
  }

  /** @param {PathFollower | null} pathFollower */
  follow(pathFollower) {
    this.#pathFollower = this.#isSteered ? null : pathFollower;
  }

  /** @param {Point} direction */
  move(direction) {
    const [x, y] = [finite(direction.x), finite(direction.y)];
    // Halving first keeps the length of the largest finite vector finite.
    const size = Math.max(Math.hypot(x / 2, y / 2), 0.5);
    this.#direction = { x: round((x / 2 / size) * FULL), y: round((y / 2 / size) * FULL) };
    if (this.#isSteered) this.#pathFollower = null;
  }

  /** @param {number | null} radians */
  face(radians) {
    this.aim = Number.isFinite(radians) ? radians : null;
  }

  jump() {
    this.#jump = true;
  }

  /** Forgets a jump that could not be made when it was asked for. */
  dropJump() {
    this.#jump = false;
  }

  /**
   * The intent for one tick. A jump is used up by it.
   * @param {number} tick
   * @param {{body: Kinetics, facing: number}} before The character on the tick before.
   * @param {Movement} movement
   * @returns {Intent}
   */
  take(tick, { body, facing }, movement) {
    const direction = this.#pathFollower?.steer(tick, body, movement) ?? this.#direction;
    const jump = this.#jump;
    this.#jump = false;
    if (this.aim !== null) facing = toFacing(this.aim);
    else if (direction.x !== 0 || direction.y !== 0) facing = bearing(direction);
    return { direction, facing, jump };
  }
}
