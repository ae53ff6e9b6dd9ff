// A room as a game uses it.

import { ZonecastError } from "../errors.js";
import { Lockstep } from "./lockstep.js";
import { Match } from "./match.js";
import { TurnMatch, Turns } from "./turns.js";

/** @import { Line } from "./line.js" */
/** @import { MatchOptions } from "./match.js" */
/** @import { Ending, Player, Presence } from "./messages.js" */
/** @import { Rules } from "./rules.js" */
/** @import { TurnHandlers } from "./turns.js" */

/** The same object from the wait for a match to its end. */
export class Room {
  #line;
  /** @type {readonly Player[] | null} */
  #players = null;
  /** @type {Uint8Array<ArrayBuffer> | null} The server sends it only a few times. */
  #file = null;

  /** @param {Line} line */
  constructor(line) {
    this.#line = line;
  }

  /** @returns {"waiting" | "open" | "ended"} */
  get status() {
    if (this.#line.ending) return "ended";
    return this.#line.offer ? "open" : "waiting";
  }

  /** The name that it was booked by. */
  get name() {
    return this.#line.name;
  }

  /** The match, once there is one. */
  get id() {
    return this.#line.id;
  }

  /** Null for a spectator, and while it waits. */
  get seat() {
    return this.#line.seat;
  }

  /**
   * By seat.
   * @returns {readonly Player[]}
   */
  get players() {
    const { players } = this.#line;
    // A copy, since every start of the rules is made from the offer's.
    return players.length > 0 ? (this.#players ??= structuredClone(players)) : [];
  }

  /**
   * Whether a seat's player is at the match, and if not, why or for how much longer.
   * @param {number} seat
   * @returns {Presence}
   */
  presence(seat) {
    const told = this.#line.presence.get(seat);
    if (!told) return { status: "here" };
    const { presence, at } = told;
    if (presence.status !== "away") return { ...presence };
    return { status: "away", ms: Math.max(presence.ms - (this.#line.now() - at), 0) };
  }

  /** @returns {Ending | null} */
  get ending() {
    return this.#line.ending;
  }

  /**
   * Plays a lockstep match, and tells the room that this player has loaded. If the room has ended
   * meanwhile, so does the match.
   * @template State
   * @template [Input=any]
   * @template [Result=any]
   * @template [Entry=any]
   * @param {Rules<State, Input, Result, Entry>} rules
   * @param {MatchOptions} [options]
   * @returns {Match<State, Input, Result>}
   */
  play(rules, options = {}) {
    const line = this.#line;
    const lockstep = new Lockstep(line, this.#offerFor("play"), rules, options);
    line.attach(lockstep);
    return new Match(lockstep, () => line.now());
  }

  /**
   * As `play`, for a turn-based match.
   * @template [Choice=any]
   * @template [View=any]
   * @template [Event=any]
   * @template [Result=any]
   * @param {TurnHandlers<View, Event, Result>} [handlers]
   * @returns {TurnMatch<Choice, Result>}
   */
  playTurns(handlers = {}) {
    const turns = new Turns(this.#line, this.#offerFor("playTurns"), handlers);
    this.#line.attach(turns);
    return new TurnMatch(turns);
  }

  /** Stops waiting, playing or watching. Without a connection, that is said once there is one. */
  leave() {
    this.#line.leave();
  }

  /**
   * The match's file, for `readMatch`. Rejects with the code `refused` if the server has none: it
   * keeps one for 10 minutes after the end, for those who played.
   * @returns {Promise<Uint8Array<ArrayBuffer>>}
   */
  async recording() {
    const { id, ending } = this.#line;
    if (id === null || !ending) throw new ZonecastError("refused", "no match has ended here");
    this.#file ??= await this.#line.fetchRecording(id);
    return this.#file.slice();
  }

  /** @param {"play" | "playTurns"} method */
  #offerFor(method) {
    const { name, offer, play } = this.#line;
    /** @param {string} why */
    const refusal = (why) => new ZonecastError("not-allowed", `room "${name}" ${why}`);
    if (!offer) throw refusal("is not open");
    if (play) throw refusal("is already being played");
    if (!["clocked", "strict", "ahead", "turns"].includes(offer.pace)) {
      throw new ZonecastError("version", `this SDK cannot play at the pace "${offer.pace}"`);
    }
    const right = offer.pace === "turns" ? "playTurns" : "play";
    if (method !== right) throw refusal(`is played with ${right}()`);
    return offer;
  }
}
