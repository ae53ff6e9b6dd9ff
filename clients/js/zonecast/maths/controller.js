// The character controller. The twin of `libs/maths/src/controller.rs`: it must give the same
// result for every input.

import { dashAt, isRooted, speedWith } from "./ability.js";
import { add, length, scale, scaleVector, subtract } from "./geometry.js";

/** @import { Effects } from "./ability.js" */
/** @import { Point, Point3 } from "./geometry.js" */
/** @import { Terrain } from "./terrain.js" */

/**
 * How a body moves, in millimetres and ticks.
 * @typedef {object} Movement
 * @property {number} speed
 * @property {number} acceleration
 * @property {number} radius
 * @property {number} jump
 * @property {number} gravity
 * @property {number[]} fractions The 256ths by which acceleration and gravity fall short.
 */

/** @typedef {{direction: Point, facing: number, jump: boolean}} Intent What is asked of a body. */

/**
 * Everything the controller carries from one tick to the next.
 * @typedef {{position: Point3, walk: Point, push: Point, rise: number, hasAirJumped: boolean}}
 *   Kinetics
 */

/**
 * Where a body takes a step, and the tick that it leads to.
 * @typedef {{terrain: Terrain, tick: number, ticksPerSecond: number}} StepContext
 */

/**
 * How a body walks on one tick. `acceleration` is in 256ths, and `drift` is a current's.
 * @typedef {{speed: number, acceleration: number, drift: Point}} Gait
 */

/** The length of a direction that asks for full speed. */
export const FULL = 1000;
/** The most that a speed may be, in millimetres a tick. */
const MAX_SPEED = 8_000;

/**
 * One tick's whole millimetres of so many 256ths, so that the fractions add up over the ticks.
 * @param {number} fine
 * @param {number} tick
 */
function whole(fine, tick) {
  const phase = tick % 256;
  return Math.floor((fine * (phase + 1)) / 256) - Math.floor((fine * phase) / 256);
}

/**
 * @param {Kinetics} body
 * @param {Movement} movement
 * @param {Effects} effects
 * @param {StepContext} context
 * @returns {Gait}
 */
export function gait({ position }, movement, effects, { terrain, tick, ticksPerSecond }) {
  const speed = speedWith(effects, movement.speed, tick, MAX_SPEED);
  const own = movement.acceleration * 256 + movement.fractions[0];
  const surface = position.z > 0 || movement.speed === 0 ? null : terrain.surfaceAt(position, tick);
  if (!surface) return { speed, acceleration: own, drift: { x: 0, y: 0 } };
  const friction = Math.max(scale(surface.friction, 256, ticksPerSecond ** 2), 1);
  return {
    speed: Math.min(scale(speed, surface.speed, 100), MAX_SPEED),
    acceleration: surface.friction > 0 && (own === 0 || friction < own) ? friction : own,
    drift: scaleVector(surface.current, 1, ticksPerSecond),
  };
}

/**
 * The state one tick later.
 * @param {Kinetics} body
 * @param {Intent} intent
 * @param {Movement} movement
 * @param {Effects} effects
 * @param {StepContext} context
 * @returns {Kinetics}
 */
export function step(body, { direction, jump }, movement, effects, context) {
  const [{ position, push }, { terrain, tick, ticksPerSecond }] = [body, context];
  const { speed, acceleration, drift } = gait(body, movement, effects, context);
  const wish = scaleVector(direction, speed, Math.max(length(direction), FULL));
  let change = subtract(wish, body.walk);
  const limit = whole(acceleration, tick);
  if (acceleration > 0 && length(change) > limit) {
    change = scaleVector(change, limit, length(change));
  }
  const walk = add(body.walk, change);

  const rise = jump && position.z === 0 && !isRooted(effects, tick) ? movement.jump : body.rise;
  const z = Math.max(position.z + rise, 0);
  const gravity = whole(movement.gravity * 256 + movement.fractions[1], tick);

  const travel = add(dashAt(effects, tick) ?? add(walk, drift), push);
  const moves = travel.x !== 0 || travel.y !== 0;
  const { x, y } = moves ? terrain.slide(position, travel, movement.radius, tick) : position;
  // `| 0` rounds towards zero as Rust does, and unlike `Math.trunc` never gives -0.
  /** @param {number} part */
  const fade = (part) => ((part * (7 * ticksPerSecond - 20)) / (7 * ticksPerSecond + 20)) | 0;
  return {
    position: { x, y, z },
    walk,
    push: { x: fade(push.x), y: fade(push.y) },
    rise: z > 0 ? Math.max(rise - gravity, -MAX_SPEED) : 0,
    hasAirJumped: body.hasAirJumped && z > 0,
  };
}
