// Unpacks a frame's crowd lane, which carries the other entities where there are very many of them.

import { bearing } from "../maths/geometry.js";
import { near, readRecord } from "./motion-record.js";
import { extrapolate } from "./motion.js";
import { Reader } from "./msgpack.js";

/** @import { Point } from "../maths/geometry.js" */
/** @import { MotionRecord } from "./motion-record.js" */
/** @import { Motion } from "./motion.js" */

/** An entry's first byte is a turn's, or from these on an escape, a turn's age, or a message's. */
const [ESCAPE, AGED, MESSAGE] = [0x80, 0x88, 0x8a];
const TURN_STEPS = 1 << 10;

export class CrowdReader {
  #unit;
  /** @type {Map<number, Motion>} By handle: the last motion, which the next turn is read against. */
  #held = new Map();

  /** @param {number} unit Millimetres in one step of a position. */
  constructor(unit) {
    this.#unit = unit;
  }

  /**
   * If the lane `clears`, every handle is forgotten before the rest applies.
   * @param {Uint8Array} lane
   * @param {number} tick
   * @param {Point} anchor The position in the newest `own`.
   */
  read(lane, tick, anchor) {
    const reader = new Reader(lane);
    /** @type {{clears: boolean, messages: any[][], records: MotionRecord[]}} */
    const entries = { clears: false, messages: [], records: [] };
    while (reader.left > 0) {
      const first = lane[lane.length - reader.left];
      if (first >= MESSAGE) {
        entries.messages.push(reader.value());
      } else if (first === ESCAPE) {
        reader.unsigned(1);
        entries.clears = true;
      } else {
        const isFull = first > ESCAPE && first < AGED;
        const age = first >= AGED ? reader.unsigned(1) - AGED + 1 : 0;
        const record = isFull ? this.#full(reader, tick, anchor) : this.#turn(reader, tick - age);
        if (record?.motion) this.#held.set(record.handle, record.motion);
        if (record) entries.records.push(record);
      }
    }
    return entries;
  }

  /**
   * @param {Reader} reader
   * @param {number} tick
   * @param {Point} anchor
   * @returns {MotionRecord}
   */
  #full(reader, tick, anchor) {
    const high = (reader.unsigned(1) - ESCAPE) << 12;
    const { handle, motion } = readRecord(reader, tick, this.#unit, anchor);
    return { handle: high | handle, generation: null, motion };
  }

  /**
   * @param {Reader} reader
   * @param {number} tick
   * @returns {MotionRecord | null}
   */
  #turn(reader, tick) {
    // Bit operators take 32 bits, and x lies across the two parts of the 40.
    const [handle, high, low] = [reader.unsigned(2), reader.unsigned(1), reader.unsigned(4)];
    const held = this.#held.get(handle);
    if (!held) return null;
    const expected = extrapolate(held, tick);
    const position = {
      x: near((high << 2) | (low >>> 30), TURN_STEPS, expected.x, this.#unit),
      y: near(low >>> 20, TURN_STEPS, expected.y, this.#unit),
      z: 0,
    };
    const velocity = { x: (low << 12) >> 22, y: (low << 22) >> 22, z: 0 };
    const motion = { tick, position, velocity, facing: bearing(velocity), snap: false };
    return { handle, generation: null, motion };
  }
}
