// The character controller. The twin of `libs/maths/src/controller.rs`: it must give the same
// result for every input.

import { add, length, scaleVector, subtract } from "./geometry.js";

/** @import { Point, Point3 } from "./geometry.js" */
/** @import { Terrain } from "./terrain.js" */

/**
 * How a body moves, in millimetres and ticks.
 * @typedef {{speed: number, acceleration: number, radius: number, jump: number, gravity: number}}
 *   Movement
 */

/** @typedef {{direction: Point, facing: number, jump: boolean}} Intent What is asked of a body. */

/**
 * Everything the controller carries from one tick to the next.
 * @typedef {{position: Point3, walk: Point, push: Point, rise: number}} Kinetics
 */

/** The length of a direction that asks for full speed. */
export const FULL = 1000;
/** The fastest fall, in millimetres a tick. */
const MAX_SPEED = 8_000;

/**
 * The state one tick later.
 * @param {Kinetics} body
 * @param {Intent} intent
 * @param {Movement} movement
 * @param {Terrain} terrain
 * @returns {Kinetics}
 */
export function step(body, { direction, jump }, movement, terrain) {
  const { position, push } = body;
  const wish = scaleVector(direction, movement.speed, Math.max(length(direction), FULL));
  let change = subtract(wish, body.walk);
  const limit = movement.acceleration;
  if (limit > 0 && length(change) > limit) change = scaleVector(change, limit, length(change));
  const walk = add(body.walk, change);

  const rise = jump && position.z === 0 ? movement.jump : body.rise;
  const z = Math.max(position.z + rise, 0);

  const travel = add(walk, push);
  const moves = travel.x !== 0 || travel.y !== 0;
  const { x, y } = moves ? terrain.slide(position, travel, movement.radius) : position;
  return {
    position: { x, y, z },
    walk,
    // `| 0` rounds towards zero as Rust does, and unlike `Math.trunc` never gives -0.
    push: { x: ((push.x * 3) / 4) | 0, y: ((push.y * 3) / 4) | 0 },
    rise: z > 0 ? Math.max(rise - movement.gravity, -MAX_SPEED) : 0,
  };
}
