// What a session knows of rooms without knowing any game's rules. The server tells a page that has
// reloaded of its room before the game can listen, so news waits here for its first listener.

import { ZonecastError } from "../errors.js";
import { Line } from "./line.js";
import { MARK, readEnding, readOffer, readPlayers } from "./messages.js";
import { Room } from "./room.js";
import { Uploads } from "./uploads.js";

/** @import { Emitter } from "../emitter.js" */
/** @import { Uplink } from "../uplink.js" */
/** @import { Events } from "../world.js" */
/** @import { Play } from "./line.js" */

/**
 * @typedef {object} Invitation
 * @property {string} room The kind of room.
 * @property {number} host Who asks.
 * @property {number} ms How long is left to accept it.
 */

/**
 * @typedef {object} Fetch
 * @property {(file: Uint8Array<ArrayBuffer>) => void} resolve
 * @property {(error: ZonecastError) => void} reject
 */

/** Beyond this, the oldest invitation that nobody has heard is dropped. */
const MAX_UNHEARD = 16;

export class Booth {
  /** @type {Room | null} */
  room = null;
  /** @type {Set<Play>} A match has its last frames to run even once another room has come. */
  plays = new Set();
  uploads = new Uploads();
  uplink;
  now;
  roundTripMs;

  #emitter;
  /** @type {Line | null} */
  #line = null;
  /** @type {Map<string, Fetch[]>} By match. */
  #fetches = new Map();
  #isRoomUnheard = false;
  /** @type {{room: string, host: number, until: number}[]} */
  #unheard = [];
  /** Whether a server that has rooms is listening, or may come back. */
  #isServed = false;

  /**
   * @param {Uplink} uplink
   * @param {Emitter<Events>} emitter
   * @param {() => number} now For what a game calls directly.
   * @param {() => number} roundTripMs
   */
  constructor(uplink, emitter, now, roundTripMs) {
    this.uplink = uplink;
    this.#emitter = emitter;
    this.now = now;
    this.roundTripMs = roundTripMs;
  }

  /** @param {unknown[]} message */
  send(message) {
    if (this.#isServed && this.uplink.isOpen) this.uplink.send([MARK, ...message]);
  }

  /** @param {boolean} hasRooms */
  welcomed(hasRooms) {
    if (!hasRooms) return this.close();
    this.#isServed = true;
    if (this.#line) this.#line.isConfirmed = false;
    this.uploads.rewind();
    for (const id of this.#fetches.keys()) this.send(["recording", id]);
  }

  /** No room will be heard from. */
  close() {
    this.#isServed = false;
    this.uploads.clear();
    for (const id of this.#fetches.keys()) this.#answerFetch(id, null);
    this.#interrupt();
    // There may be no more polls, and a match that nobody updates still has to end.
    for (const play of this.plays) play.finish();
  }

  /**
   * @param {any[]} message What follows the mark.
   * @param {number} now
   */
  hear(message, now) {
    const [type, first, second] = message;
    if (type === "idle") {
      this.#interrupt();
    } else if (type === "waiting") {
      this.#enter(first, null, (line) => line.confirm());
    } else if (type === "offer") {
      const offer = readOffer(first);
      this.#enter(offer.room, offer.id, (line) => {
        Object.assign(line, { offer, seat: offer.seat, players: offer.players });
        line.presence.clear();
        line.confirm();
      });
    } else if (type === "end") {
      this.#ended(first);
    } else if (type === "invited") {
      const invitation = { room: first.room, host: first.host, until: now + first.ms };
      this.#unheard = [...this.#unheard, invitation].slice(-MAX_UNHEARD);
      this.announce();
    } else if (type === "uninvited") {
      this.#unheard = this.#unheard.filter(({ host }) => host !== first);
      this.#emitter.emit("uninvited", { host: first });
    } else if (type === "rejected") {
      this.#emitter.emit("rejected", { cause: first });
    } else if (type === "presence") {
      this.#line?.presence.set(first, { presence: second, at: now });
    } else if (type === "recording") {
      this.#answerFetch(first, second);
    } else if (this.#line && !this.#line.ending) {
      this.#line.play?.hear(message, now);
    }
  }

  /** @param {number} now */
  poll(now) {
    for (const play of this.plays) {
      play.poll(now);
      if (play.isDone) this.plays.delete(play);
    }
    this.#line?.keepAlive();
    const piece = this.uplink.hasRoom ? this.uploads.next(now) : null;
    if (piece) this.send(piece);
  }

  /** Tells the game what it has not heard, if it listens by now. */
  announce() {
    if (this.room && this.#isRoomUnheard && this.#emitter.isHeard("room")) {
      this.#isRoomUnheard = false;
      this.#emitter.emit("room", this.room);
    }
    if (!this.#emitter.isHeard("invited")) return;
    for (const { room, host, until } of this.#unheard.splice(0)) {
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
    if (this.uplink.hasRoom) this.send(["decline", host]);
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
   * @param {(line: Line) => void} change
   */
  #enter(name, id, change) {
    let [line, status] = [this.#line, this.room?.status];
    if (!line || line.ending || line.name !== name || (line.id !== null && line.id !== id)) {
      this.#interrupt();
      line = this.#line = new Line(this, name);
      this.room = new Room(line);
      status = undefined;
    }
    // A state is sent on after its match has ended, but the next match would take it for its own.
    if (line.id !== id) this.uploads.clear();
    line.id = id;
    change(line);
    this.#isRoomUnheard ||= this.room?.status !== status;
    this.announce();
  }

  /** @param {any} fields */
  #ended({ room, id = null, seat = null, players = [], ...ending }) {
    this.send(["seen"]);
    if (id !== null && this.#line?.id === id && this.#line?.ending) return;
    this.#enter(room, id, (line) => {
      if (!line.offer) Object.assign(line, { seat, players: readPlayers(players) });
      line.ending = readEnding(ending);
    });
  }

  /** The server has no room for this player, whatever it had before. */
  #interrupt() {
    if (!this.#line || this.#line.ending) return;
    this.#line.ending = { reason: "interrupted", result: null };
    this.#isRoomUnheard = true;
    this.announce();
  }
}
