// Unpacks a frame's motion lane: 8 bytes for someone walking.

import { bearing } from "../maths/geometry.js";
import { Reader } from "./msgpack.js";

/** @import { Point } from "../maths/geometry.js" */
/** @import { Motion } from "./motion.js" */

/**
 * Without a motion, the entity has left the view. A record from the crowd lane has no generation.
 * @typedef {{handle: number, generation: number | null, motion: Motion | null}} MotionRecord
 */

const POSITION_STEPS = 1 << 14;
/** In place of an age, it ends the record there. */
const LEAVE = 3;

const FACING = 1;
const SNAP = 2;
const AIRBORNE = 4;
const FAST = 8;

/**
 * The coordinate nearest to `anchor` that is `steps` units, modulo `modulus`, which is a power of 2.
 * @param {number} steps
 * @param {number} modulus
 * @param {number} anchor
 * @param {number} unit
 */
export function near(steps, modulus, anchor, unit) {
  const least = Math.floor(anchor / unit) - modulus / 2;
  return (least + ((steps - least) & (modulus - 1))) * unit;
}

/**
 * @param {Reader} reader
 * @param {number} frameTick
 * @param {number} unit Millimetres in one step of a position.
 * @param {Point} anchor The position in the newest `own`.
 * @returns {MotionRecord}
 */
export function readRecord(reader, frameTick, unit, anchor) {
  const head = reader.unsigned(2);
  const [handle, generation, age] = [head >>> 4, (head >>> 3) & 1, (head >>> 1) & 3];
  if (age === LEAVE) return { handle, generation, motion: null };
  // Bit operators take 32 bits, and y lies across the two parts of the 48.
  const [high, low] = [reader.unsigned(2), reader.unsigned(4)];
  const position = {
    x: near(high >>> 2, POSITION_STEPS, anchor.x, unit),
    y: near(((high & 3) << 12) | (low >>> 20), POSITION_STEPS, anchor.y, unit),
    z: 0,
  };
  const velocity = { x: (low << 12) >> 22, y: (low << 22) >> 22, z: 0 };
  const flags = head & 1 ? reader.unsigned(1) : 0;
  const facing = flags & FACING ? reader.unsigned(1) : null;
  if (flags & AIRBORNE) [position.z, velocity.z] = [reader.signed(4), reader.signed(2)];
  if (flags & FAST) [velocity.x, velocity.y] = [reader.signed(2), reader.signed(2)];
  const motion = {
    tick: frameTick - age,
    position,
    velocity,
    facing: facing ?? bearing(velocity),
    snap: (flags & SNAP) !== 0,
  };
  return { handle, generation, motion };
}

/**
 * @param {Uint8Array} lane
 * @param {number} frameTick
 * @param {number} unit
 * @param {Point} anchor
 */
export function readMotion(lane, frameTick, unit, anchor) {
  const reader = new Reader(lane);
  const records = [];
  while (reader.left > 0) records.push(readRecord(reader, frameTick, unit, anchor));
  return records;
}
