// A lockstep match whose frames are made here, from the inputs that it is given: for practice, for
// several players at one screen, and for testing rules.

import { create } from "../fixed/random.js";
import { clamp } from "../maths/geometry.js";
import { decode, encode } from "../protocol/msgpack.js";
import { Emitter } from "../util/emitter.js";
import { Inputs } from "./inputs.js";
import { checkRules, emptyFrame } from "./rules.js";
import { Simulation } from "./simulation.js";

/** @import { MatchEvents } from "./match.js" */
/** @import { Ending } from "./messages.js" */
/** @import { Rules } from "./rules.js" */

/**
 * @template [Entry=any]
 * @typedef {object} LocalOptions
 * @property {number | readonly number[]} [seed] A generator's four numbers, or one whole number to
 *   make it from. The default is 0.
 * @property {readonly Entry[]} [entries] By seat. The default is two players who bring null. Their
 *   ids are 1, 2 and so on.
 * @property {number} [frameRate] The default is 15.
 * @property {boolean} [syncTest]
 */

/** The rest of a longer gap between updates is a pause, as in a hidden tab. */
const MAX_GAP_MS = 1_000;
/** Steps of exactly one frame's time must not add up to just short of a frame. */
const ROUNDING = 1e-6;

/**
 * @template [State=any]
 * @template [Input=any]
 * @template [Result=any]
 * @template [Entry=any]
 */
export class LocalMatch {
  /** @type {Emitter<MatchEvents>} */
  #emitter = new Emitter(["confirm", "desync", "end"]);
  #simulation;
  #inputs;
  #frameRate;
  /** In frames. */
  #position = 0;
  /** @type {number | null} */
  #updatedAt = null;
  /** @type {Ending<Result> | null} */
  #ending = null;

  /**
   * @param {Rules<State, Input, Result, Entry>} rules
   * @param {LocalOptions<Entry>} [options]
   */
  constructor(rules, { seed = 0, entries, frameRate = 15, syncTest = false } = {}) {
    checkRules(rules);
    if (!(frameRate > 0 && frameRate <= 1000)) {
      throw new RangeError(`frameRate is ${frameRate}, and must be over 0 and at most 1000`);
    }
    const generator = typeof seed === "number" ? create([seed]) : seed;
    if (generator.length !== 4) throw new RangeError("a seed is a number or a whole generator");
    const players = Array.from(entries ?? [null, null], (entry, seat) => {
      return { id: seat + 1, entry: decode(encode(entry)) };
    });
    this.#simulation = Simulation.start(rules, generator, players, syncTest);
    this.#inputs = players.map(() => new Inputs());
    this.#frameRate = frameRate;
  }

  /** @returns {State} */
  get state() {
    return this.#simulation.confirmed;
  }

  /** The last frame that has run. */
  get frame() {
    return this.#simulation.frame;
  }

  /** How far it is towards the next frame, from 0 to 1, for drawing between two. */
  get fraction() {
    return clamp(this.#position - this.frame, 0, 1);
  }

  /** The same as `state`, so that one page can draw this and a `Match`. */
  get confirmed() {
    return this.state;
  }

  get confirmedFrame() {
    return this.frame;
  }

  get ending() {
    return this.#ending;
  }

  /**
   * Queues an input for a seat, if a server would take it. One runs in each frame.
   * @param {number} seat
   * @param {Input} value
   */
  input(seat, value) {
    if (!this.#inputs[seat]) throw new RangeError(`there is no seat ${seat}`);
    if (!this.#ending) this.#inputs[seat].push(value);
  }

  /**
   * Runs the frames that are due. The first update is the time of frame 0, and at most a second
   * passes between two. Throws what the sync test finds.
   * @param {number} [now] In milliseconds, on any one clock.
   */
  update(now = performance.now()) {
    if (!Number.isFinite(now)) throw new RangeError(`${now} is not a time`);
    const gap = Math.max(now - (this.#updatedAt ?? now), 0);
    this.#updatedAt = Math.max(now, this.#updatedAt ?? now);
    this.#position += (Math.min(gap, MAX_GAP_MS) * this.#frameRate) / 1000;

    const simulation = this.#simulation;
    while (simulation.frame + 1 <= this.#position + ROUNDING && !simulation.isOver) {
      const frame = emptyFrame(simulation.frame + 1);
      for (const [seat, inputs] of this.#inputs.entries()) {
        const input = inputs.shift();
        if (input) frame.inputs.push([seat, input.value]);
      }
      simulation.confirm(frame);
      this.#emitter.emit("confirm", { state: this.state, frame: frame.number });
    }
    if (!simulation.isOver || this.#ending) return;
    this.#ending = { reason: "finished", result: simulation.result };
    this.#emitter.emit("end", this.#ending);
  }

  /**
   * @template {keyof MatchEvents} Type
   * @param {Type} type
   * @param {(...args: MatchEvents<State, Result>[Type]) => unknown} listener
   * @returns {() => void} Unsubscribes.
   */
  on(type, listener) {
    return this.#emitter.on(type, /** @type {any} */ (listener));
  }
}
