// One room's share of the connection. It falls silent once that room has ended, so that nothing
// meant for it reaches the next.

/** @import { Booth } from "./booth.js" */
/** @import { Ending, Offer, Player, Presence } from "./messages.js" */

/**
 * What plays a match.
 * @typedef {object} Play
 * @property {() => void} join
 * @property {(message: any[], at: number) => void} hear
 * @property {(now: number) => void} poll
 * @property {() => void} finish Delivers the room's ending without waiting for a poll.
 * @property {boolean} isDone Whether it needs no more polls.
 */

/** A room takes a player for away after twice this long a silence. */
const KEEP_ALIVE_MS = 1500;

export class Line {
  name;
  /** @type {string | null} */
  id = null;
  /** @type {Offer | null} */
  offer = null;
  /** @type {number | null} */
  seat = null;
  /** @type {Player[]} */
  players = [];
  /** @type {Map<number, {presence: Presence, at: number}>} By seat, as last told and when. */
  presence = new Map();
  /** @type {Ending | null} */
  ending = null;
  /** @type {Play | null} */
  play = null;
  /** Whether the server has said, since the last welcome, that this is still the player's room. */
  isConfirmed = false;

  #booth;
  #isLeaving = false;
  #spokeAt = Infinity;

  /**
   * @param {Booth} booth
   * @param {string} name
   */
  constructor(booth, name) {
    this.#booth = booth;
    this.name = name;
  }

  get isOpen() {
    return this.isConfirmed && !this.ending && this.#booth.uplink.isOpen;
  }

  /** Whether what can wait may be sent now. */
  get hasRoom() {
    return this.isOpen && this.#booth.uplink.hasRoom;
  }

  now() {
    return this.#booth.now();
  }

  roundTripMs() {
    return this.#booth.roundTripMs();
  }

  /** @param {unknown[]} message */
  send(message) {
    if (!this.isOpen) return;
    this.#spokeAt = this.now();
    this.#booth.send(message);
  }

  /** Says that the player is still there, if nothing else has. This ping gets no answer. */
  keepAlive() {
    const isQuiet = this.now() >= this.#spokeAt + KEEP_ALIVE_MS;
    if (isQuiet && this.seat !== null) this.send(["ping", 0]);
  }

  /**
   * @param {number} frame
   * @param {Uint8Array | null} state
   */
  upload(frame, state) {
    if (state) this.#booth.uploads.add(frame, state);
  }

  /** Says again whatever a lost connection may have swallowed. */
  confirm() {
    this.isConfirmed = true;
    if (this.#isLeaving) this.send(["leave"]);
    else this.play?.join();
  }

  /** @param {Play} play */
  attach(play) {
    this.play = play;
    this.#booth.plays.add(play);
    // The game has to have the match before it can listen for its end.
    if (this.ending) queueMicrotask(() => play.finish());
    else play.join();
  }

  leave() {
    if (!this.#isLeaving) this.send(["leave"]);
    this.#isLeaving = true;
  }

  /** @param {string} id */
  fetchRecording(id) {
    return this.#booth.fetchRecording(id);
  }
}
