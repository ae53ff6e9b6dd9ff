// Playing a turn-based match. The game hears of things in order, and of nothing while it shows a log.

import { ZonecastError, report } from "../errors.js";
import { MAX_INPUT_BYTES, packWithin, readNested } from "./messages.js";

/** @import { Packed } from "../msgpack.js" */
/** @import { Line } from "./line.js" */
/** @import { Ending, Offer } from "./messages.js" */

/**
 * @template [View=any]
 * @typedef {object} Turn
 * @property {number} number The first is 1.
 * @property {View} view What this seat may see.
 * @property {number[]} choosing The seats that have yet to choose.
 * @property {boolean} mustChoose Whether it waits for this player to call `choose`.
 * @property {number} ms How long is left.
 */

/**
 * @template [View=any]
 * @template [Event=any]
 * @template [Result=any]
 * @typedef {object} TurnHandlers
 * @property {(turn: Turn<View>) => unknown} [onTurn] It comes again after a lost connection.
 * @property {(seat: number) => unknown} [onChosen]
 * @property {(reason: string) => unknown} [onRefused] This player may choose again.
 * @property {(log: {turn: number, events: Event[], view: View}) => unknown} [onLog] The turns up to
 *   this one have been resolved. All that follows waits for its promise.
 * @property {(ending: Ending<Result>) => unknown} [onEnd]
 */

export class Turns {
  /** @type {Ending | null} Set once the last log has been shown. */
  ending = null;
  isDone = false;

  #line;
  #offer;
  #handlers;
  /** @type {Promise<unknown>} */
  #told = Promise.resolve();
  /** The last turn that the game has been told of, which is what its choice is for. */
  #turn = 0;
  /** From a join until the next turn, the room may ignore a choice. */
  #isJoining = true;
  /** @type {{packed: Packed, isSent: boolean} | null} Kept in case the room never got it. */
  #choice = null;
  /** The last turn whose log has come, and the last whose log has been shown. */
  #logged = 0;
  #played = 0;

  /**
   * @param {Line} line
   * @param {Offer} offer
   * @param {TurnHandlers} handlers
   */
  constructor(line, offer, handlers) {
    this.#line = line;
    this.#offer = offer;
    this.#handlers = handlers;
  }

  /** The room has offered its place, for the first time or after a lost connection. */
  join() {
    this.#isJoining = true;
    this.#line.send(["join", this.#offer.id, null, false]);
  }

  /**
   * @param {any[]} message
   * @param {number} at
   */
  hear([type, first, second, third], at) {
    const handlers = this.#handlers;
    if (type === "turn") {
      const view = readNested(first.view);
      this.#tell(() => this.#open(first.number, view, first.choosing, at + first.ms));
    } else if (type === "chosen") {
      this.#tell(() => handlers.onChosen?.(first));
    } else if (type === "refused") {
      this.#choice = null;
      this.#tell(() => handlers.onRefused?.(first));
    } else if (type === "log" && first === this.#played) {
      this.#line.send(["played", first]);
    } else if (type === "log" && first !== this.#logged) {
      this.#logged = first;
      const log = { turn: first, events: readNested(second), view: readNested(third) };
      this.#told = this.#told.then(() => handlers.onLog?.(log)).catch(report);
      this.#tell(() => this.#line.send(["played", (this.#played = first)]));
    }
  }

  poll() {
    if (this.#choice?.isSent === false && !this.#isJoining && this.#line.hasRoom) {
      this.#choice.isSent = true;
      this.#line.send(["choose", this.#turn, this.#choice.packed]);
    }
    this.finish();
  }

  finish() {
    const { ending } = this.#line;
    if (!ending || this.isDone) return;
    this.isDone = true;
    this.#tell(() => {
      this.ending = ending;
      return this.#handlers.onEnd?.(ending);
    });
  }

  /** @param {unknown} choice */
  choose(choice) {
    if (this.#offer.seat === null) {
      throw new ZonecastError("not-allowed", "a spectator has no choices");
    }
    this.#choice = { packed: packWithin("a choice", choice, MAX_INPUT_BYTES), isSent: false };
    this.poll();
  }

  /**
   * Runs `handle` in its turn. Nothing waits for its promise, which may be waiting for the player.
   * @param {() => unknown} handle
   */
  #tell(handle) {
    this.#told = this.#told.then(() => void Promise.resolve(handle()).catch(report)).catch(report);
  }

  /**
   * @param {number} number
   * @param {unknown} view
   * @param {number[]} choosing
   * @param {number} until
   */
  #open(number, view, choosing, until) {
    // It may have been resolved while the game was showing the log before it.
    const isOpen = number > this.#logged && !this.#line.ending;
    const isAwaited = isOpen && choosing.some((seat) => seat === this.#offer.seat);
    if (number !== this.#turn || !isAwaited) this.#choice = null;
    this.#turn = number;
    this.#isJoining = false;
    if (this.#choice) this.#choice.isSent = false;
    this.poll();
    const ms = Math.max(until - this.#line.now(), 0);
    const mustChoose = isAwaited && !this.#choice;
    return this.#handlers.onTurn?.({ number, view, choosing, mustChoose, ms });
  }
}

/**
 * One player's or spectator's side of a turn-based match. It rejoins by itself after a lost
 * connection.
 * @template [Choice=any]
 * @template [Result=any]
 */
export class TurnMatch {
  #turns;

  /** @param {Turns} turns */
  constructor(turns) {
    this.#turns = turns;
  }

  /**
   * How it has ended, once its last log has been shown.
   * @returns {Ending<Result> | null}
   */
  get ending() {
    return this.#turns.ending;
  }

  /**
   * Chooses for the turn of the last `onTurn`. The first choice that the room accepts stands.
   * Throws a `ZonecastError` for a spectator, and for one over 1 KiB.
   * @param {Choice} value
   */
  choose(value) {
    this.#turns.choose(value);
  }
}
