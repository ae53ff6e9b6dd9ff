// Abilities, and the effects that they and the game leave on a body for a time. The twin of
// `libs/maths/src/ability.rs` and `effects.rs`: it must give the same result for every input.

import { heading, length, scale, scaleVector } from "./geometry.js";

/** @import { Point, Point3 } from "./geometry.js" */
/** @import { Terrain } from "./terrain.js" */

/**
 * What an ability does to a body, in millimetres and ticks. It has one of these.
 * @typedef {object} Move
 * @property {{speed: number, ticks: number}} [dash]
 * @property {{distance: number}} [blink]
 * @property {{speed: number}} [air_jump]
 * @property {{key: number, percent: number, ticks: number}} [speed]
 */

/**
 * `until` is the first tick on which one no longer applies.
 * @typedef {object} Effects
 * @property {{velocity: Point, until: number} | null} dash
 * @property {{key: number, percent: number, until: number}[]} speeds
 */

const MAX_SPEED_EFFECTS = 16;

/**
 * What effects make of a walking speed on `tick`.
 * @param {Effects} effects
 * @param {number} speed
 * @param {number} tick
 * @param {number} most
 */
export function speedWith({ speeds }, speed, tick, most) {
  for (const { percent, until } of speeds) {
    if (tick < until) speed = Math.min(scale(speed, percent, 100), most);
  }
  return speed;
}

/** @type {(effects: Effects, tick: number) => boolean} */
export const isRooted = ({ speeds }, tick) =>
  speeds.some(({ percent, until }) => tick < until && percent === 0);

/** The velocity of a dash. @type {(effects: Effects, tick: number) => Point | null} */
export const dashAt = ({ dash }, tick) => (dash && tick < dash.until ? dash.velocity : null);

/**
 * A body and its effects once `move` has started, before the step on `tick`. Null if it cannot.
 * @template {{position: Point3, rise: number, hasAirJumped: boolean}} Body
 * @param {Move} move
 * @param {{body: Body, effects: Effects}} before
 * @param {{direction: Point, facing: number}} intent
 * @param {{speed: number, radius: number}} movement
 * @param {{terrain: Terrain, tick: number}} context
 * @returns {{body: Body, effects: Effects} | null}
 */
export function start(move, { body, effects }, { direction, facing }, movement, { terrain, tick }) {
  if (move.speed) {
    const { key, percent, ticks } = move.speed;
    const speeds = effects.speeds.filter((it) => tick < it.until && it.key !== key);
    if (speeds.push({ key, percent, until: tick + ticks }) > MAX_SPEED_EFFECTS) return null;
    return { body, effects: { dash: percent === 0 ? null : effects.dash, speeds } };
  }
  if (movement.speed === 0 || isRooted(effects, tick)) return null;
  // Widened, since a short direction's length is too coarse to divide by.
  const way = scaleVector(direction.x === 0 && direction.y === 0 ? heading(facing) : direction, 1024, 1);
  /** @param {number} distance */
  const along = (distance) => scaleVector(way, distance, length(way));
  if (move.dash) {
    const dash = { velocity: along(move.dash.speed), until: tick + move.dash.ticks };
    return { body, effects: { ...effects, dash } };
  }
  if (move.blink) {
    const { x, y } = terrain.slide(body.position, along(move.blink.distance), movement.radius, tick);
    return { body: { ...body, position: { x, y, z: body.position.z } }, effects };
  }
  if (!move.air_jump || body.position.z === 0 || body.hasAirJumped) return null;
  return { body: { ...body, rise: move.air_jump.speed, hasAirJumped: true }, effects };
}
