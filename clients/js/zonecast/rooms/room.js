// A room as a game uses it.

import { ZonecastError } from "../util/errors.js";
import { Match } from "./match.js";
import { TurnMatch } from "./turns.js";

/** @import { RoomChannel } from "./room-channel.js" */
/** @import { MatchOptions } from "./match.js" */
/** @import { Ending, Player, Presence } from "./messages.js" */
/** @import { Rules } from "./rules.js" */
/** @import { TurnHandlers } from "./turns.js" */

/** The same object from the wait for a match to its end. */
export class Room {
  #channel;
  /** @type {readonly Player[] | null} */
  #players = null;
  /** @type {Uint8Array<ArrayBuffer> | null} The server sends it only a few times. */
  #file = null;

  /** @param {RoomChannel} channel */
  constructor(channel) {
    this.#channel = channel;
  }

  /** @returns {"waiting" | "open" | "ended"} */
  get status() {
    if (this.#channel.ending) return "ended";
    return this.#channel.offer ? "open" : "waiting";
  }

  /** The name that it was booked by. */
  get name() {
    return this.#channel.name;
  }

  /** The match, once there is one. */
  get id() {
    return this.#channel.id;
  }

  /** Null for a spectator, and while it waits. */
  get seat() {
    return this.#channel.seat;
  }

  /**
   * By seat.
   * @returns {readonly Player[]}
   */
  get players() {
    const { players } = this.#channel;
    // A copy, since every start of the rules is made from the offer's.
    return players.length > 0 ? (this.#players ??= structuredClone(players)) : [];
  }

  /**
   * Whether a seat's player is at the match, and if not, why or for how much longer.
   * @param {number} seat
   * @returns {Presence}
   */
  presence(seat) {
    const reported = this.#channel.presence.get(seat);
    if (!reported) return { status: "here" };
    const { presence, at } = reported;
    if (presence.status !== "away") return { ...presence };
    return { status: "away", ms: Math.max(presence.ms - (this.#channel.now() - at), 0) };
  }

  /** @returns {Ending | null} */
  get ending() {
    return this.#channel.ending;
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
    return new Match(this.#channel, this.#offerFor("play"), rules, options);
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
    return new TurnMatch(this.#channel, this.#offerFor("playTurns"), handlers);
  }

  /** Stops waiting, playing or watching. Without a connection, that is said once there is one. */
  leave() {
    this.#channel.leave();
  }

  /**
   * The match's file, for `readMatch`. Rejects with the code `refused` if the server has none: it
   * keeps one for 10 minutes after the end, for those who played.
   * @returns {Promise<Uint8Array<ArrayBuffer>>}
   */
  async recording() {
    const { id, ending } = this.#channel;
    if (id === null || !ending) throw new ZonecastError("refused", "no match has ended here");
    this.#file ??= await this.#channel.client.fetchRecording(id);
    return this.#file.slice();
  }

  /** @param {"play" | "playTurns"} method */
  #offerFor(method) {
    const { name, offer, driver } = this.#channel;
    /** @param {string} why */
    const refusal = (why) => new ZonecastError("not-allowed", `room "${name}" ${why}`);
    if (!offer) throw refusal("is not open");
    if (driver) throw refusal("is already being played");
    if (!["clocked", "strict", "ahead", "turns"].includes(offer.pace)) {
      throw new ZonecastError("version", `this SDK cannot play at the pace "${offer.pace}"`);
    }
    const right = offer.pace === "turns" ? "playTurns" : "play";
    if (method !== right) throw refusal(`is played with ${right}()`);
    return offer;
  }
}
