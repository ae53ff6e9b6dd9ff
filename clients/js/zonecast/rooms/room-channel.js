// How a match exchanges messages with its room, through the session's connection. It sends nothing
// once that room has ended, so that nothing meant for it reaches the next.

/** @import { Ending, RoomOffer, Player, Presence } from "./messages.js" */
/** @import { RoomClient } from "./room-client.js" */

/**
 * How the room drives a match, apart from what a game sees of it.
 * @typedef {object} MatchDriver
 * @property {() => void} join
 * @property {(message: any[], at: number) => void} receive
 * @property {(now: number) => void} poll
 * @property {() => void} finish Delivers the room's ending without waiting for a poll.
 * @property {() => boolean} isDone Whether it needs no more polls.
 */

/** A room takes a player for away after twice this long a silence. */
const KEEP_ALIVE_MS = 1500;

export class RoomChannel {
  /** @type {string | null} */
  id = null;
  /** @type {RoomOffer | null} */
  offer = null;
  /** @type {number | null} */
  seat = null;
  /** @type {Player[]} */
  players = [];
  /** @type {Map<number, {presence: Presence, at: number}>} By seat, as last reported and when. */
  presence = new Map();
  /** @type {Ending | null} */
  ending = null;
  /** @type {MatchDriver | null} */
  driver = null;
  /** Whether the server has said, since the last welcome, that this is still the player's room. */
  isConfirmed = false;

  #isLeaving = false;
  #sentAt = Infinity;

  /**
   * @param {RoomClient} client
   * @param {string} name
   */
  constructor(client, name) {
    this.client = client;
    this.name = name;
  }

  get isOpen() {
    return this.isConfirmed && !this.ending && this.client.outbox.isOpen;
  }

  /** Whether what can wait may be sent now. */
  get hasRoom() {
    return this.isOpen && this.client.outbox.hasRoom;
  }

  now() {
    return this.client.now();
  }

  /** @param {unknown[]} message */
  send(message) {
    if (!this.isOpen) return;
    this.#sentAt = this.now();
    this.client.send(message);
  }

  /** Says that the player is still there, if nothing else has. This ping gets no answer. */
  keepAlive() {
    const isQuiet = this.now() >= this.#sentAt + KEEP_ALIVE_MS;
    if (isQuiet && this.seat !== null) this.send(["ping", 0]);
  }

  /** Says again whatever a lost connection may have swallowed. */
  confirm() {
    this.isConfirmed = true;
    if (this.#isLeaving) this.send(["leave"]);
    else this.driver?.join();
  }

  /** @param {MatchDriver} driver */
  attach(driver) {
    this.driver = driver;
    this.client.drivers.add(driver);
    // The game has to have the match before it can listen for its end.
    if (this.ending) queueMicrotask(() => driver.finish());
    else driver.join();
  }

  leave() {
    if (!this.#isLeaving) this.send(["leave"]);
    this.#isLeaving = true;
  }
}
