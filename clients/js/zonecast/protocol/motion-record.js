// Unpacks a frame's motion lane: 8 bytes for someone walking.

import { bearing } from "../maths/geometry.js";
import { Reader } from "./msgpack.js";

/** @import { Point } from "../maths/geometry.js" */
/** @import { Motion } from "./motion.js" */

/**
 * Without a motion, the entity has left the view.
 * @typedef {{handle: number, generation: number, motion: Motion | null}} MotionRecord
 */

const POSITION_STEPS = 1 << 14;
/** In place of an age, it ends the record there. */
const LEAVE = 3;

const FACING = 1;
const SNAP = 2;
const AIRBORNE = 4;
const FAST = 8;

/**
 * The coordinate nearest to `anchor` that is `steps` units, modulo 2^14.
 * @param {number} steps
 * @param {number} anchor
 * @param {number} unit
 */
function near(steps, anchor, unit) {
  const least = Math.floor(anchor / unit) - POSITION_STEPS / 2;
  return (least + ((steps - least) & (POSITION_STEPS - 1))) * unit;
}

/**
 * @param {Uint8Array} lane
 * @param {number} frameTick
 * @param {number} unit Millimetres in one step of a position.
 * @param {Point} anchor The position in the newest `own`.
 */
export function readMotion(lane, frameTick, unit, anchor) {
  const reader = new Reader(lane);
  /** @type {MotionRecord[]} */
  const records = [];
  while (reader.left > 0) {
    const head = reader.unsigned(2);
    const [handle, generation, age] = [head >>> 4, (head >>> 3) & 1, (head >>> 1) & 3];
    if (age === LEAVE) {
      records.push({ handle, generation, motion: null });
      continue;
    }
    // Bit operators take 32 bits, and y lies across the two parts of the 48.
    const [high, low] = [reader.unsigned(2), reader.unsigned(4)];
    const position = {
      x: near(high >>> 2, anchor.x, unit),
      y: near(((high & 3) << 12) | (low >>> 20), anchor.y, unit),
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
    records.push({ handle, generation, motion });
  }
  return records;
}
