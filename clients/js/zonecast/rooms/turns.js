// Playing a turn-based match. The game's handlers run in order, and none while it shows a log.

import { ZonecastError, report } from "../util/errors.js";
import { MAX_INPUT_BYTES, packWithin, readNested } from "./messages.js";

/** @import { Packed } from "../protocol/msgpack.js" */
/** @import { RoomChannel } from "./room-channel.js" */
/** @import { Ending, RoomOffer } from "./messages.js" */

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

/**
 * One player's or spectator's side of a turn-based match. It rejoins by itself after a lost
 * connection.
 * @template [Choice=any]
 * @template [Result=any]
 */
export class TurnMatch {
  /** @type {Ending | null} */
  #ending = null;
  #isDone = false;
  #channel;
  #offer;
  #handlers;
  /** @type {Promise<unknown>} */
  #queue = Promise.resolve();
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
   * @param {RoomChannel} channel
   * @param {RoomOffer} offer
   * @param {TurnHandlers} handlers
   */
  constructor(channel, offer, handlers) {
    this.#channel = channel;
    this.#offer = offer;
    this.#handlers = handlers;
    channel.attach({
      join: () => this.#join(),
      receive: (message, at) => this.#receive(message, at),
      poll: () => this.#poll(),
      finish: () => this.#finish(),
      isDone: () => this.#isDone,
    });
  }

  /**
   * How it has ended, once its last log has been shown.
   * @returns {Ending<Result> | null}
   */
  get ending() {
    return this.#ending;
  }

  /**
   * Chooses for the turn of the last `onTurn`. The first choice that the room accepts stands.
   * Throws a `ZonecastError` for a spectator, and for one over 1 KiB.
   * @param {Choice} value
   */
  choose(value) {
    if (this.#offer.seat === null) {
      throw new ZonecastError("not-allowed", "a spectator has no choices");
    }
    this.#choice = { packed: packWithin("a choice", value, MAX_INPUT_BYTES), isSent: false };
    this.#poll();
  }

  /** The room has offered its place, for the first time or after a lost connection. */
  #join() {
    this.#isJoining = true;
    this.#channel.send(["join", this.#offer.id, null, false]);
  }

  /**
   * @param {any[]} message
   * @param {number} at
   */
  #receive([type, first, second, third], at) {
    const handlers = this.#handlers;
    if (type === "turn") {
      const view = readNested(first.view);
      this.#enqueue(() => this.#open(first.number, view, first.choosing, at + first.ms));
    } else if (type === "chosen") {
      this.#enqueue(() => handlers.onChosen?.(first));
    } else if (type === "refused") {
      this.#choice = null;
      this.#enqueue(() => handlers.onRefused?.(first));
    } else if (type === "log" && first === this.#played) {
      this.#channel.send(["played", first]);
    } else if (type === "log" && first !== this.#logged) {
      this.#logged = first;
      const log = { turn: first, events: readNested(second), view: readNested(third) };
      this.#queue = this.#queue.then(() => handlers.onLog?.(log)).catch(report);
      this.#enqueue(() => this.#channel.send(["played", (this.#played = first)]));
    }
  }

  #poll() {
    if (this.#choice?.isSent === false && !this.#isJoining && this.#channel.hasRoom) {
      this.#choice.isSent = true;
      this.#channel.send(["choose", this.#turn, this.#choice.packed]);
    }
    this.#finish();
  }

  #finish() {
    const { ending } = this.#channel;
    if (!ending || this.#isDone) return;
    this.#isDone = true;
    this.#enqueue(() => {
      this.#ending = ending;
      return this.#handlers.onEnd?.(ending);
    });
  }

  /**
   * Runs `handle` in its turn. Nothing waits for its promise, which may be waiting for the player.
   * @param {() => unknown} handle
   */
  #enqueue(handle) {
    this.#queue = this.#queue.then(() => void Promise.resolve(handle()).catch(report)).catch(report);
  }

  /**
   * @param {number} number
   * @param {unknown} view
   * @param {number[]} choosing
   * @param {number} until
   */
  #open(number, view, choosing, until) {
    // It may have been resolved while the game was showing the log before it.
    const isOpen = number > this.#logged && !this.#channel.ending;
    const isAwaited = isOpen && choosing.some((seat) => seat === this.#offer.seat);
    if (number !== this.#turn || !isAwaited) this.#choice = null;
    this.#turn = number;
    this.#isJoining = false;
    if (this.#choice) this.#choice.isSent = false;
    this.#poll();
    const ms = Math.max(until - this.#channel.now(), 0);
    const mustChoose = isAwaited && !this.#choice;
    return this.#handlers.onTurn?.({ number, view, choosing, mustChoose, ms });
  }
}
