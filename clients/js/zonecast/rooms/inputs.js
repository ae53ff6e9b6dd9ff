// The queue of a player's match inputs, from when the game gives one until it comes back in a
// frame. Each runs once, in order.

import { decode } from "../protocol/msgpack.js";
import { ZonecastError } from "../util/errors.js";
import { MAX_INPUT_BYTES, packWithin } from "./messages.js";

/** @import { Packed } from "../protocol/msgpack.js" */

/**
 * @typedef {object} QueuedInput
 * @property {Packed} packed
 * @property {unknown} value As it will come back off the wire.
 * @property {number} frame The one that it is meant for, once it has one.
 */

const MAX_WAITING = 128;
/** So many of the largest inputs still fit a message. */
const PER_MESSAGE = 8;

export class Inputs {
  /** @type {QueuedInput[]} Those that the room is not known to have run. */
  #queue = [];
  /** How many came before the queue. */
  #applied = 0;
  /** How many of the queue have been given a frame since the last start. */
  #stamped = 0;
  /** How many of those have been sent since. */
  #sent = 0;
  /** How many have ever been. One from before a start may still arrive, and run. */
  #everSent = 0;
  /** How many have run in frames that were made here, which the room never acknowledges. */
  #taken = 0;

  /** @param {unknown} input */
  push(input) {
    if (input === null || input === undefined) {
      throw new ZonecastError("malformed", `an input cannot be ${input}`);
    }
    const packed = packWithin("an input", input, MAX_INPUT_BYTES);
    if (this.#queue.length - this.#taken >= MAX_WAITING) {
      throw new ZonecastError("flood", `${MAX_WAITING} inputs already wait for their frames`);
    }
    this.#queue.push({ packed, value: decode(packed.bytes), frame: 0 });
  }

  /**
   * Gives the new ones a frame each, from `earliest` on. Returns the last that it gave, if any.
   * @param {number} earliest
   */
  assignFrames(earliest) {
    if (this.#stamped === this.#queue.length) return null;
    let frame = Math.max(earliest - 1, this.#queue[this.#stamped - 1]?.frame ?? 0);
    while (this.#stamped < this.#queue.length) this.#queue[this.#stamped++].frame = ++frame;
    return frame;
  }

  /**
   * The input after the oldest `skipped`, if it is meant for this frame or an earlier one.
   * @param {number} skipped
   * @param {number} frame
   */
  due(skipped, frame) {
    return skipped < this.#stamped && this.#queue[skipped].frame <= frame
      ? this.#queue[skipped]
      : null;
  }

  /** Takes the next for good, where there is no room to send it to. */
  shift() {
    return this.#queue.shift();
  }

  /**
   * Takes the next for a frame that is made here, and keeps it until a start says that it ran.
   * @param {number} frame
   */
  take(frame) {
    const input = this.#queue[this.#taken];
    if (!input) return null;
    input.frame = frame;
    this.#stamped = ++this.#taken;
    return input;
  }

  /**
   * The messages that carry the unsent inputs that have frames, and then promise `through`.
   * @param {number} through
   */
  messages(through) {
    /** @type {unknown[][]} */
    const messages = [];
    while (this.#sent < this.#stamped) {
      const seq = this.#applied + this.#sent + 1;
      const part = this.#queue.slice(this.#sent, Math.min(this.#sent + PER_MESSAGE, this.#stamped));
      this.#sent += part.length;
      const last = this.#sent < this.#stamped ? part[PER_MESSAGE - 1].frame : through;
      messages.push([last, seq, ...part.flatMap(({ frame, packed }) => [last - frame, packed])]);
    }
    this.#everSent = Math.max(this.#everSent, this.#sent);
    return messages.length > 0 ? messages : [[through]];
  }

  /** The oldest has come back. */
  acknowledge() {
    this.#settle(this.#applied + 1);
  }

  /**
   * The room has run so many, and dropped the rest, which are to be sent again.
   * @param {number} applied
   */
  restart(applied) {
    this.#settle(applied);
    this.#stamped = this.#sent = this.#taken = 0;
  }

  /** @param {number} applied After a reload, it counts inputs that this queue never had. */
  #settle(applied) {
    const done = Math.min(Math.max(applied - this.#applied, 0), this.#everSent);
    this.#applied = applied;
    this.#queue.splice(0, done);
    this.#everSent -= done;
    this.#sent = Math.max(this.#sent - done, 0);
    this.#stamped = Math.max(this.#stamped - done, 0);
  }
}
