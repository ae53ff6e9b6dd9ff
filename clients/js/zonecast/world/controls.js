// What the player is asking for, turned into whole, finite numbers once a tick.

import { FULL } from "../maths/controller.js";
import { bearing, round, toFacing } from "../maths/geometry.js";

/** @import { Gait, Intent, Kinetics } from "../maths/controller.js" */
/** @import { Point } from "../maths/geometry.js" */
/** @import { PathFollower } from "./path-follower.js" */

/** @param {number} value */
const finite = (value) => (Number.isFinite(value) ? value : 0);

export class Controls {
  /** @type {number | null} Where to look, in radians; null looks the way it walks. */
  aim = null;
  /** @type {number | null} The index of an ability to start. */
  ability = null;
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

  /** Forgets a jump or an ability that could not start when it was asked for. */
  dropActions() {
    this.#jump = false;
    this.ability = null;
  }

  /**
   * What is asked for on one tick. A jump and an ability are used up by it.
   * @param {number} tick
   * @param {{body: Kinetics, facing: number, gait: Gait}} before The character on the tick before.
   * @returns {{intent: Intent, ability: number | null}}
   */
  take(tick, { body, facing, gait }) {
    const direction = this.#pathFollower?.steer(tick, body, gait) ?? this.#direction;
    const [jump, ability] = [this.#jump, this.ability];
    this.dropActions();
    if (this.aim !== null) facing = toFacing(this.aim);
    else if (direction.x !== 0 || direction.y !== 0) facing = bearing(direction);
    return { intent: { direction, facing, jump }, ability };
  }
}
