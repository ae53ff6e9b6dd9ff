// Runs a match's rules: the confirmed state, and the predicted one that a rollback discards.

import { decode } from "../protocol/msgpack.js";
import { ZonecastError, guarded } from "../util/errors.js";
import { differences, isAlike } from "./difference.js";
import { copyFrame, initialState } from "./rules.js";
import { load, packSaved, save } from "./saving.js";

/** @import { Frame, Rules } from "./rules.js" */

/**
 * The inputs are compared too, since a referee rewrites each as its own type has it.
 * @param {Frame} prediction
 * @param {Frame} frame
 */
function wasRight(prediction, { inputs, left, planted }) {
  if (left.length > 0 || planted.length > 0 || inputs.length !== prediction.inputs.length) return false;
  return inputs.length === 0 || isAlike(inputs, prediction.inputs);
}

export class Simulation {
  confirmed;
  /** The last confirmed frame. */
  frame;
  /** Of the confirmed state; null until the end. */
  result;

  #rules;
  #testsSync;
  /** @type {any} Counts only while there are predictions. */
  #predicted = null;
  /** @type {Frame[]} */
  #predictions = [];

  /**
   * @param {Rules} rules
   * @param {any} state
   * @param {number} frame
   * @param {boolean} testsSync
   */
  constructor(rules, state, frame, testsSync) {
    this.#rules = rules;
    this.#testsSync = testsSync;
    this.confirmed = state;
    this.frame = frame;
    this.result = rules.result(state) ?? null;
    // A state of the wrong kind is refused now, and not at the first rollback or rejoin.
    this.save();
  }

  /**
   * One at frame 0. The sync test makes its state twice, too.
   * @param {Rules} rules
   * @param {readonly number[]} seed
   * @param {readonly {id: number, entry: unknown}[]} players
   * @param {boolean} testsSync
   */
  static start(rules, seed, players, testsSync) {
    const simulation = new Simulation(rules, initialState(rules, seed, players), 0, testsSync);
    if (testsSync) simulation.#compare(initialState(rules, seed, players), "start()");
    return simulation;
  }

  get isOver() {
    return this.result !== null;
  }

  get shown() {
    return this.#predictions.length > 0 ? this.#predicted : this.confirmed;
  }

  get shownFrame() {
    return this.frame + this.#predictions.length;
  }

  /** How many of this player's inputs the prediction has used. */
  get inputsPredicted() {
    return this.#predictions.reduce((count, { inputs }) => count + inputs.length, 0);
  }

  /** The confirmed state, as plain data. */
  save() {
    return save(this.#rules, this.confirmed);
  }

  /**
   * Runs the next frame. Returns how many predicted frames that proves wrong.
   * @param {Frame} frame
   */
  confirm(frame) {
    const before = this.#testsSync ? packSaved(this.save()) : null;
    this.#step(this.confirmed, frame);
    this.frame = frame.number;
    this.result = this.#rules.result(this.confirmed) ?? null;
    if (before) this.#testSync(before, frame);

    const prediction = this.#predictions.shift();
    const wrong = prediction && !wasRight(prediction, frame) ? this.#predictions.length + 1 : 0;
    if (wrong > 0 || this.isOver) this.dropPredictions();
    return wrong;
  }

  /**
   * Predicts the frame after the one that is shown. Returns false past the end.
   * @param {Frame} frame
   */
  predictFrame(frame) {
    if ((this.#rules.result(this.shown) ?? null) !== null) return false;
    if (this.#predictions.length === 0) this.#predicted = load(this.#rules, this.save());
    this.#step(this.#predicted, frame);
    this.#predictions.push(frame);
    return true;
  }

  dropPredictions() {
    this.#predictions = [];
  }

  /**
   * @param {unknown} state
   * @param {Frame} frame
   */
  #step(state, frame) {
    const step = () => this.#rules.step(state, copyFrame(frame));
    if (!this.#testsSync) return guarded(step);
    const returned = step();
    const shape = (/** @type {unknown} */ value) => Object.keys(Object(value)).join();
    if (returned && returned !== state && shape(returned) === shape(state)) {
      throw new TypeError("step() returned a new state, and has to change the one that it is given");
    }
  }

  /**
   * Runs the frame again, from the state as a player who rejoined would have been sent it.
   * @param {Uint8Array} before
   * @param {Frame} frame
   */
  #testSync(before, frame) {
    const again = load(this.#rules, decode(before));
    this.#step(again, frame);
    this.#compare(again, `frame ${frame.number}`);
  }

  /**
   * @param {unknown} again
   * @param {string} what
   */
  #compare(again, what) {
    const [first, second] = [this.save(), save(this.#rules, again)];
    if (isAlike(first, second)) return;
    const places = differences(first, second).join("\n  ");
    const message = `${what} went another way when it was run again:\n  ${places}`;
    throw new ZonecastError("nondeterministic", message);
  }
}
