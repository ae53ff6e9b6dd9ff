// Decodes a room's messages into named fields, and keeps what is sent within the server's limits.

import { MAX_DEPTH, Packed, decode, encode } from "../protocol/msgpack.js";
import { ZonecastError } from "../util/errors.js";
import { emptyFrame } from "./rules.js";

/** @import { Frame } from "./rules.js" */

/** @typedef {"clocked" | "strict" | "ahead" | "turns"} Pace */
/** @typedef {typeof REASONS[number]} Reason */

/**
 * @template [Entry=any]
 * @typedef {object} Player
 * @property {number} id Its character.
 * @property {Entry} entry What it has brought.
 */

/**
 * How a player's part in a room, or its wait for one, has ended.
 * @template [Result=any]
 * @typedef {object} Ending
 * @property {Reason} reason
 * @property {Result | null} result
 * @property {string} [cause] Why it was cancelled, if it was.
 */

/**
 * Whether a seat's player is at the match. One who is away loses the seat in `ms`.
 * @typedef {{status: "here"} | {status: "away", ms: number}
 *   | {status: "gone", reason: Reason}} Presence
 */

/**
 * @typedef {object} RoomOffer
 * @property {string} id
 * @property {string} room
 * @property {Pace} pace
 * @property {number} frameRate
 * @property {number} checkEvery
 * @property {Player[]} players
 * @property {number | null} seat
 */

/** The first element of every message to or from a room. */
export const MARK = "r";
export const MAX_INPUT_BYTES = 1024;
export const MAX_RESULT_BYTES = 4 * 1024;
/** No match has more: four hours at the highest rate. */
const MAX_FRAMES = 4 * 3600 * 60;

const REASONS = /** @type {const} */ ([
  "finished",
  "cancelled",
  "tie",
  "abandoned",
  "failed",
  "left",
  "timed_out",
  "removed",
  "interrupted",
]);

/**
 * A value that travels inside a `bin`.
 * @param {Uint8Array | null | undefined} bytes
 * @returns {any}
 */
export const readNested = (bytes) => (bytes ? decode(bytes) : null);

/**
 * @param {any[]} players
 * @returns {Player[]}
 */
export const readPlayers = (players) => {
  return players.map(({ id, entry }) => ({ id, entry: readNested(entry) }));
};

/**
 * @param {any} fields
 * @returns {Ending}
 */
export function readEnding({ reason, result, cause }) {
  const known = REASONS.includes(reason) ? reason : "interrupted";
  return { reason: known, result: readNested(result), ...(cause && { cause }) };
}

/**
 * @param {any} fields
 * @returns {RoomOffer}
 */
export function readOffer(fields) {
  const { id, room, pace, frame_rate: frameRate, check_every: checkEvery } = fields;
  const [players, seat] = [readPlayers(fields.players), fields.seat];
  return { id, room, pace, frameRate, checkEvery, players, seat: seat ?? null };
}

/**
 * Reads a run of frames. Only those in which something happens are made.
 * @param {any[]} run What follows the mark.
 * @param {number} after The frame that it follows.
 */
export function readRun(run, after) {
  const last = after + run[0];
  if (!Number.isInteger(last) || last < after || last > MAX_FRAMES || run.length % 3 !== 1) {
    throw new ZonecastError("malformed", "the frames are not those of a match");
  }
  /** @type {Frame[]} */
  const busy = [];
  for (let at = 1, number = after; at < run.length; at += 3) {
    const [gap, seat, input] = run.slice(at, at + 3);
    number += gap;
    if (!Number.isInteger(gap) || gap < 0 || number <= after || number > last) {
      throw new ZonecastError("malformed", `frame ${number} is not in a run that ends at ${last}`);
    }
    if (gap > 0) busy.push(emptyFrame(number));
    const frame = busy[busy.length - 1];
    if (seat === null) frame.planted.push(input);
    else if (input === null) frame.left.push(seat);
    else frame.inputs.push([seat, input]);
  }
  return { last, busy };
}

/**
 * @param {unknown} value As decoded.
 * @returns {boolean}
 */
function isExact(value) {
  if (typeof value === "object" && value !== null) return Object.values(value).every(isExact);
  return typeof value !== "bigint" && value !== 2 ** 53 && value !== -(2 ** 53);
}

/**
 * Encodes a part of a message. Throws for one over which the server would close the connection.
 * @param {string} what
 * @param {unknown} value
 * @param {number} limitBytes
 */
export function packWithin(what, value, limitBytes) {
  // The message around it takes one level of nesting.
  const bytes = encode(value, MAX_DEPTH - 1);
  if (bytes.length > limitBytes) {
    const message = `${what} has ${bytes.length} bytes, over the limit of ${limitBytes}`;
    throw new ZonecastError("too-large", message);
  }
  if (!isExact(decode(bytes))) {
    throw new ZonecastError("malformed", `${what} holds an integer beyond 2^53`);
  }
  return new Packed(bytes);
}
