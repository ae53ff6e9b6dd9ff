// Runs a recorded lockstep match again, to any frame and in either direction.

import { checksum } from "../protocol/checksum.js";
import { ZonecastError } from "../util/errors.js";
import { isAlike } from "./difference.js";
import { checkRules, emptyFrame } from "./rules.js";
import { copySaved, load } from "./saving.js";
import { Simulation } from "./simulation.js";

/** @import { Recording } from "./recording.js" */
/** @import { Rules } from "./rules.js" */

/** States are kept to go back to: so many at most, and at least so many frames apart. */
const MAX_KEPT = 256;
const MIN_SPACING = 64;

/** @param {string} message */
const mismatch = (message) => new ZonecastError("nondeterministic", message);

/** @template [State=any] */
export class Replay {
  #rules;
  #recording;
  #busy;
  #spacing;
  /** @type {unknown[]} The saved states of the multiples of the spacing, as far as it has been. */
  #kept;
  #simulation;

  /**
   * Starts at frame 0.
   * @param {Rules<State>} rules
   * @param {Recording} recording From `readMatch`.
   */
  constructor(rules, recording) {
    checkRules(rules);
    if (!recording?.pace) throw new TypeError("a replay takes what readMatch() returns");
    if (recording.pace === "turns" || !recording.seed) {
      throw new ZonecastError("not-allowed", "a turn-based match has no frames; show its `turns`");
    }
    this.#rules = rules;
    this.#recording = recording;
    this.#busy = new Map(recording.busyFrames.map((frame) => [frame.number, frame]));
    this.#spacing = Math.max(Math.ceil(recording.frames / MAX_KEPT), MIN_SPACING);
    this.#simulation = this.#beginning();
    this.#kept = [this.#simulation.save()];
  }

  /**
   * The state after `frame`. It is not always the same object.
   * @returns {State}
   */
  get state() {
    return this.#simulation.confirmed;
  }

  get frame() {
    return this.#simulation.frame;
  }

  /**
   * Goes to a frame, or as near as the match has one.
   * @param {number} frame
   */
  seek(frame) {
    if (Number.isNaN(Number(frame))) throw new RangeError(`${frame} is not a frame`);
    const goal = Math.min(Math.max(Math.floor(frame), 0), this.#recording.frames);
    const nearest = Math.min(Math.floor(goal / this.#spacing), this.#kept.length - 1);
    if (goal < this.frame || nearest * this.#spacing > this.frame + 1) {
      const state = load(this.#rules, copySaved(this.#kept[nearest]));
      this.#simulation = new Simulation(this.#rules, state, nearest * this.#spacing, false);
    }
    while (this.frame < goal && !this.#simulation.isOver) {
      this.#step(this.#simulation);
      const isNextToKeep = this.frame === this.#kept.length * this.#spacing;
      if (isNextToKeep) this.#kept.push(this.#simulation.save());
    }
  }

  /**
   * Runs the whole match, apart from `state`, against the file's checksums and result. Throws a
   * `ZonecastError` that says where it first goes another way.
   * @returns {{frames: number, checks: number}}
   */
  verify() {
    const { frames, sums, reason, result } = this.#recording;
    const simulation = this.#beginning();
    let checks = 0;
    while (simulation.frame < frames && !simulation.isOver) {
      this.#step(simulation);
      if (sums[checks]?.[0] !== simulation.frame) continue;
      if (checksum(simulation.save()) !== sums[checks++][1]) {
        throw mismatch(`the state at frame ${simulation.frame} is not the recorded one`);
      }
    }
    // A room that could not agree on an end has made frames past it, and recorded no result.
    if (reason === "finished" && simulation.frame < frames) {
      throw mismatch(`the match ends at frame ${simulation.frame}, and was recorded to ${frames}`);
    }
    if (checks < sums.length) {
      throw mismatch(`the checksum of frame ${sums[checks][0]} is out of order or past the end`);
    }
    if (reason === "finished" && !(simulation.isOver && isAlike(simulation.result, result))) {
      throw mismatch("the result is not the recorded one");
    }
    return { frames: simulation.frame, checks };
  }

  #beginning() {
    const { seed, players } = this.#recording;
    return Simulation.start(this.#rules, seed ?? [], players, false);
  }

  /** @param {Simulation} simulation */
  #step(simulation) {
    const number = simulation.frame + 1;
    simulation.confirm(this.#busy.get(number) ?? emptyFrame(number));
  }
}
