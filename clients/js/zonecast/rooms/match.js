// A lockstep match as a game uses it.

import { pictureTime } from "../time/clock.js";

/** @import { Lockstep } from "./lockstep.js" */
/** @import { Ending } from "./messages.js" */

/**
 * @typedef {object} MatchOptions
 * @property {boolean} [rollback] Runs ahead of the confirmed frames, by at most a second, so that a
 *   player's own inputs show sooner, and goes back when another's turns up.
 * @property {boolean} [syncTest] Runs each frame again from the saved state, and fails if it then
 *   comes out differently.
 * @property {number} [catchUp] The most confirmed frames that one update runs. The default is 64.
 */

/**
 * @typedef {object} MatchStats
 * @property {number} frames Confirmed frames that it has run.
 * @property {number} rollbacks Times that a prediction was wrong.
 * @property {number} deepestRollback The most frames that one of those undid.
 * @property {number} desyncs Times that the room has named this player as differing.
 * @property {number} inputDelay How many frames go by before the one in which an input would show.
 */

/**
 * What can be listened to, and what each listener is given.
 * @template [State=any]
 * @template [Result=any]
 * @typedef {object} MatchEvents
 * @property {[confirmed: {state: State, frame: number}]} confirm At most once for each frame.
 * @property {[named: {frame: number, seat: number}]} desync
 * @property {[ending: Ending<Result>]} end
 */

/**
 * One player's or spectator's copy of a match. It rejoins by itself after a lost connection, and
 * keeps up by itself while it is not updated, as in a hidden tab.
 * @template [State=any]
 * @template [Input=any]
 * @template [Result=any]
 */
export class Match {
  #lockstep;
  #now;

  /**
   * @param {Lockstep} lockstep
   * @param {() => number} now
   */
  constructor(lockstep, now) {
    this.#lockstep = lockstep;
    this.#now = now;
  }

  /**
   * What to draw, which is a prediction if it rolls back. It is not always the same object.
   * @returns {State}
   */
  get state() {
    return this.#lockstep.simulation.shown;
  }

  /** The last frame that `state` has run. */
  get frame() {
    return this.#lockstep.simulation.shownFrame;
  }

  /** How far it is towards the next frame, from 0 to 1, for drawing between two. */
  get fraction() {
    return Math.min(Math.max(this.#lockstep.pacing.position - this.frame, 0), 1);
  }

  /**
   * The milliseconds until frames begin, and 0 from then on. It is null until everyone has loaded,
   * and until then `state` is only a stand-in, made from another seed.
   */
  get startsIn() {
    return this.#lockstep.startsIn;
  }

  /**
   * The state that no rollback will change.
   * @returns {State}
   */
  get confirmed() {
    return this.#lockstep.simulation.confirmed;
  }

  /** The last frame that `confirmed` has run. */
  get confirmedFrame() {
    return this.#lockstep.simulation.frame;
  }

  /**
   * How it has ended, once its last frames have run.
   * @returns {Ending<Result> | null}
   */
  get ending() {
    return this.#lockstep.ending;
  }

  /** @returns {MatchStats} */
  get stats() {
    return { ...this.#lockstep.stats };
  }

  /**
   * Queues an input, which runs once, in the first frame that it can reach and that has no other
   * of this player's. Throws a `ZonecastError` for a spectator, for null, for one over 1 KiB, and
   * while 128 wait. After the end it does nothing.
   * @param {Input} value
   */
  input(value) {
    this.#lockstep.input(value);
  }

  /**
   * Sends the inputs, and runs the frames that are due. Call it once for each picture. If the sync
   * test fails or the state cannot be saved, it throws once, and the match waits for its end.
   * @param {number} [now] `performance.now()`, or an animation frame's timestamp.
   */
  update(now = NaN) {
    const actual = this.#now();
    this.#lockstep.update(pictureTime(now, actual), actual);
  }

  /**
   * @template {keyof MatchEvents} Type
   * @param {Type} type
   * @param {(...args: MatchEvents<State, Result>[Type]) => unknown} listener
   * @returns {() => void} Unsubscribes.
   */
  on(type, listener) {
    return this.#lockstep.emitter.on(type, /** @type {any} */ (listener));
  }
}
