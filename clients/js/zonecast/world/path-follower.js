// Follows a path that the server has found, by choosing a direction for each tick as a player
// would. It holds one direction along each segment, so a segment costs a few inputs. The twin of
// `clients/rust/src/world/path_follower.rs`, which need not agree to the bit: the server only sees
// the inputs.

import { FULL } from "../maths/controller.js";
import { cross, dot, round, subtract } from "../maths/geometry.js";

/** @import { Gait, Kinetics } from "../maths/controller.js" */
/** @import { Point } from "../maths/geometry.js" */

/** A corner this near, in millimetres, is reached. Directions are too coarse to do much better. */
const NEAR = 20;
/** A body that has come no nearer to its corner for this long is stuck. */
const STUCK_AFTER_MS = 1_000;
const STILL = { x: 0, y: 0 };

/** @type {(vector: Point) => number} */
const size = ({ x, y }) => Math.hypot(x, y);

/** Zero stays zero. @type {(vector: Point, length: number) => Point} */
function resized(vector, length) {
  const factor = length / (size(vector) || 1);
  return { x: vector.x * factor, y: vector.y * factor };
}

/**
 * How far a body goes after it lets go at `speed`.
 * @type {(speed: number, acceleration: number) => number}
 */
function braking(speed, acceleration) {
  const ticks = acceleration > 0 ? Math.floor(speed / acceleration) : 0;
  return ticks * (speed - (acceleration * (ticks + 1)) / 2);
}

/**
 * The highest speed, up to `top`, that a body can hold for `stride` ticks and still stop in `room`.
 * @type {(room: number, top: number, acceleration: number, stride: number) => number}
 */
function safeSpeed(room, top, acceleration, stride) {
  let speed = top;
  for (let ticks = 0; ticks <= (acceleration > 0 ? top / acceleration : 0); ticks++) {
    speed = Math.min(speed, (room + (acceleration * ticks * (ticks + 1)) / 2) / (stride + ticks));
  }
  return speed;
}

export class PathFollower {
  /** @type {Point | null} The full-speed direction being held towards the first corner. */
  #heading = null;
  /** @type {Point | null} The way that corner lay at first. */
  #approach = null;
  /** The nearest that the body has been to that corner, and when. */
  #best = { left: Infinity, tick: 0 };
  /** @type {{tick: number, gap: number} | null} The last tick steered, and the gap before it. */
  #last = null;
  #tickMs;

  /**
   * @param {readonly Point[]} corners
   * @param {number} tickMs
   */
  constructor(corners, tickMs) {
    this.corners = corners;
    this.#tickMs = tickMs;
  }

  /**
   * The direction to hold from `tick` on, for a body that is at `body` just before it.
   * @param {number} tick
   * @param {Kinetics} body
   * @param {Gait} gait
   * @returns {Point}
   */
  steer(tick, body, gait) {
    const [top, acceleration] = [Math.max(gait.speed, 1), gait.acceleration / 256];
    // A page that updates less than once a tick holds each direction for longer.
    const gap = this.#last ? tick - this.#last.tick : 1;
    const stride = Math.max(gap, this.#last?.gap ?? 1);
    this.#last = { tick, gap };

    this.#dropReached(body, acceleration, stride);
    if (this.corners.length === 0) return STILL;
    const [corner, next] = this.corners;
    const way = subtract(corner, body.position);
    const [left, ahead] = [size(way), resized(way, 1)];

    this.#approach ??= ahead;
    if (left < this.#best.left) this.#best = { left, tick };
    const turningTicks = acceleration > 0 ? (2 * top) / acceleration : 0;
    if (tick - this.#best.tick > STUCK_AFTER_MS / this.#tickMs + turningTicks) {
      this.corners = [];
      return STILL;
    }

    // The gentler the turn, the more of the braking can wait until after it.
    const leg = next ? subtract(next, corner) : STILL;
    const gentleness = Math.max(dot(ahead, resized(leg, 1)), 0) ** 2;
    const runOut = Math.min(braking(top, acceleration), size(leg)) * gentleness;
    const speed = safeSpeed(left + runOut, top, acceleration, stride);
    const held = this.#heading ?? ahead;
    const isOnCourse =
      dot(held, way) > 0 && Math.abs(cross(held, way)) <= Math.max(left / 50, NEAR / 2);
    this.#heading = speed < top ? null : isOnCourse ? held : ahead;
    // Letting go brakes as hard as anything, and is one input however long it takes.
    const coast = braking(size(body.walk), acceleration);
    const coastsThere = !next && size(subtract(way, resized(body.walk, coast))) <= NEAR;
    const letsGo = acceleration > 0 && (coastsThere || speed <= size(body.walk) - acceleration + 1);
    const { x, y } = this.#heading ?? (letsGo ? STILL : resized(ahead, speed / top));
    return { x: round(x * FULL), y: round(y * FULL) };
  }

  /**
   * @param {Kinetics} body
   * @param {number} acceleration
   * @param {number} stride
   */
  #dropReached({ position, walk }, acceleration, stride) {
    const within = acceleration > 0 ? Math.max(NEAR, size(walk) * stride) : NEAR;
    while (this.corners.length > 0) {
      const isEnd = this.corners.length === 1;
      if (isEnd && acceleration > 0 && size(walk) > acceleration) return;
      const way = subtract(this.corners[0], position);
      // A body that has drifted past a corner carries on instead of circling back to it.
      const isPast = !isEnd && acceleration > 0 && dot(way, this.#approach ?? STILL) < 0;
      if (!isPast && size(way) > (isEnd ? NEAR : within)) return;
      this.corners = this.corners.slice(1);
      this.#heading = this.#approach = null;
      this.#best.left = Infinity;
    }
  }
}
