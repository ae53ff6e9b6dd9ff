// Tracks the player's room and invitations, without knowing any game's rules. A page that reloads
// is sent its room before the game can listen, so those events wait for their first listener.

import { ZonecastError } from "../util/errors.js";
import { RoomChannel } from "./room-channel.js";
import { MARK, readEnding, readOffer, readPlayers } from "./messages.js";
import { Room } from "./room.js";
import { Uploads } from "./uploads.js";

/** @import { Outbox } from "../outgoing/outbox.js" */
/** @import { Emitter } from "../util/emitter.js" */
/** @import { Events } from "../world.js" */
/** @import { MatchDriver } from "./room-channel.js" */

/**
 * @typedef {object} Invitation
 * @property {string} room The kind of room.
 * @property {number} host Who asks.
 * @property {number} ms How long is left to accept it.
 */

/**
 * @typedef {object} RecordingFetch
 * @property {(file: Uint8Array<ArrayBuffer>) => void} resolve
 * @property {(error: ZonecastError) => void} reject
 */

/** Beyond this, the oldest invitation that no listener has had is dropped. */
const MAX_UNREPORTED = 16;

export class RoomClient {
  /** @type {Room | null} */
  room = null;
  /** @type {Set<MatchDriver>} A match runs its last frames even once another room has come. */
  drivers = new Set();
  uploads = new Uploads();
  outbox;
  now;
  roundTripMs;

  #emitter;
  /** @type {RoomChannel | null} */
  #channel = null;
  /** @type {Map<string, RecordingFetch[]>} By match. */
  #fetches = new Map();
  #hasUnreportedRoom = false;
  /** @type {{room: string, host: number, until: number}[]} */
  #invitations = [];
  /** Whether a server that has rooms is listening, or may come back. */
  #isServed = false;

  /**
   * @param {Outbox} outbox
   * @param {Emitter<Events>} emitter
   * @param {() => number} now For what a game calls directly.
   * @param {() => number} roundTripMs
   */
  constructor(outbox, emitter, now, roundTripMs) {
    this.outbox = outbox;
    this.#emitter = emitter;
    this.now = now;
    this.roundTripMs = roundTripMs;
  }

  /** @param {unknown[]} message */
  send(message) {
    if (this.#isServed && this.outbox.isOpen) this.outbox.send([MARK, ...message]);
  }

  /** @param {boolean} hasRooms */
  welcomed(hasRooms) {
    if (!hasRooms) return this.close();
    this.#isServed = true;
    if (this.#channel) this.#channel.isConfirmed = false;
    this.uploads.rewind();
    for (const id of this.#fetches.keys()) this.send(["recording", id]);
  }

  /** No more messages will come from rooms. */
  close() {
    this.#isServed = false;
    this.uploads.clear();
    for (const id of this.#fetches.keys()) this.#answerFetch(id, null);
    this.#interrupt();
    // There may be no more polls, and a match that nobody updates still has to end.
    for (const driver of this.drivers) driver.finish();
  }

  /**
   * @param {any[]} message What follows the mark.
   * @param {number} now
   */
  receive(message, now) {
    const [type, first, second] = message;
    if (type === "idle") {
      this.#interrupt();
    } else if (type === "waiting") {
      this.#enter(first, null, (channel) => channel.confirm());
    } else if (type === "offer") {
      const offer = readOffer(first);
      this.#enter(offer.room, offer.id, (channel) => {
        Object.assign(channel, { offer, seat: offer.seat, players: offer.players });
        channel.presence.clear();
        channel.confirm();
      });
    } else if (type === "end") {
      this.#ended(first);
    } else if (type === "invited") {
      const invitation = { room: first.room, host: first.host, until: now + first.ms };
      this.#invitations = [...this.#invitations, invitation].slice(-MAX_UNREPORTED);
      this.announce();
    } else if (type === "uninvited") {
      this.#invitations = this.#invitations.filter(({ host }) => host !== first);
      this.#emitter.emit("uninvited", { host: first });
    } else if (type === "rejected") {
      this.#emitter.emit("rejected", { cause: first });
    } else if (type === "presence") {
      this.#channel?.presence.set(first, { presence: second, at: now });
    } else if (type === "recording") {
      this.#answerFetch(first, second);
    } else if (this.#channel && !this.#channel.ending) {
      this.#channel.driver?.receive(message, now);
    }
  }

  /** @param {number} now */
  poll(now) {
    for (const driver of this.drivers) {
      driver.poll(now);
      if (driver.isDone()) this.drivers.delete(driver);
    }
    this.#channel?.keepAlive();
    const piece = this.outbox.hasRoom ? this.uploads.next(now) : null;
    if (piece) this.send(piece);
  }

  /** Emits what the game has missed, if it listens by now. */
  announce() {
    if (this.room && this.#hasUnreportedRoom && this.#emitter.hasListeners("room")) {
      this.#hasUnreportedRoom = false;
      this.#emitter.emit("room", this.room);
    }
    if (!this.#emitter.hasListeners("invited")) return;
    for (const { room, host, until } of this.#invitations.splice(0)) {
      const ms = Math.round(until - this.now());
      if (ms > 0) this.#emitter.emit("invited", { room, host, ms });
    }
  }

  /** @param {number} host */
  decline(host) {
    // The server closes the connection over anything else.
    if (!(Number.isSafeInteger(host) || typeof host === "bigint") || host < 0) {
      throw new RangeError(`${host} is not the id of a character`);
    }
    if (this.outbox.hasRoom) this.send(["decline", host]);
  }

  /**
   * @param {string} id
   * @returns {Promise<Uint8Array<ArrayBuffer>>}
   */
  fetchRecording(id) {
    return new Promise((resolve, reject) => {
      const earlier = this.#fetches.get(id);
      this.#fetches.set(id, [...(earlier ?? []), { resolve, reject }]);
      if (!this.#isServed) this.#answerFetch(id, null);
      else if (!earlier) this.send(["recording", id]);
    });
  }

  /**
   * @param {string} id
   * @param {Uint8Array<ArrayBuffer> | null} file
   */
  #answerFetch(id, file) {
    for (const { resolve, reject } of this.#fetches.get(id) ?? []) {
      if (file) resolve(file);
      else if (this.#isServed) reject(new ZonecastError("refused", `match ${id} has no recording`));
      else reject(new ZonecastError("lost", "the connection ended before the recording came"));
    }
    this.#fetches.delete(id);
  }

  /**
   * Changes the room of this name and id, which replaces any other, and announces a new status.
   * @param {string} name
   * @param {string | null} id
   * @param {(channel: RoomChannel) => void} change
   */
  #enter(name, id, change) {
    let [channel, status] = [this.#channel, this.room?.status];
    const isAnother = channel?.name !== name || (channel.id !== null && channel.id !== id);
    if (!channel || channel.ending || isAnother) {
      this.#interrupt();
      channel = this.#channel = new RoomChannel(this, name);
      this.room = new Room(channel);
      status = undefined;
    }
    // A state is sent on after its match has ended, but the next match would take it for its own.
    if (channel.id !== id) this.uploads.clear();
    channel.id = id;
    change(channel);
    this.#hasUnreportedRoom ||= this.room?.status !== status;
    this.announce();
  }

  /** @param {any} fields */
  #ended({ room, id = null, seat = null, players = [], ...ending }) {
    this.send(["seen"]);
    if (id !== null && this.#channel?.id === id && this.#channel?.ending) return;
    this.#enter(room, id, (channel) => {
      if (!channel.offer) Object.assign(channel, { seat, players: readPlayers(players) });
      channel.ending = readEnding(ending);
    });
  }

  /** The server has no room for this player, whatever it had before. */
  #interrupt() {
    if (!this.#channel || this.#channel.ending) return;
    this.#channel.ending = { reason: "interrupted", result: null };
    this.#hasUnreportedRoom = true;
    this.announce();
  }
}
