// Reads the file that a match leaves, which may be damaged or forged.

import { checksumOfBytes } from "../protocol/checksum.js";
import { decode, encode } from "../protocol/msgpack.js";
import { ZonecastError } from "../util/errors.js";
import { readEnding, readNested, readPlayers, readRun } from "./messages.js";

/** @import { Pace, Player, Reason } from "./messages.js" */
/** @import { Frame } from "./rules.js" */

/**
 * One turn.
 * @typedef {object} RecordedTurn
 * @property {number[]} left Who had left since the turn before.
 * @property {any[]} choices By seat, with null for none. A player's copy has none.
 * @property {any[]} events
 * @property {any} view What a spectator saw afterwards.
 */

/**
 * @typedef {object} Recording
 * @property {string} game
 * @property {string} build Tells the executable that made it from others.
 * @property {string} room
 * @property {string} id
 * @property {Pace} pace
 * @property {number} frameRate 0 for turns.
 * @property {number[] | null} seed A player's copy of a turn-based match has none.
 * @property {Player[]} players
 * @property {number} frames How many there are.
 * @property {Frame[]} busyFrames Those that are not empty.
 * @property {[frame: number, sum: number][]} sums Agreed checksums.
 * @property {RecordedTurn[]} turns
 * @property {Reason} reason
 * @property {any} result
 * @property {{frame: number, seat: number, agreed: any, theirs: any}[]} desyncs The first time that
 *   each player differed, with both states if they could be had. A player's copy has none.
 * @property {{frame: number, seat: number, reason: string}[]} flags Nor has it these.
 */

const MAGIC = encode("zonecast-match");
const FORMAT = 1;
const MAX_SEATS = 16;

/**
 * @param {string} why
 * @param {ErrorOptions} [options]
 */
const refusal = (why, options) => new ZonecastError("malformed", `the file ${why}`, options);

/**
 * Throws a `ZonecastError` if it is not a whole recording that this SDK can read.
 * @param {Uint8Array | ArrayBuffer} file
 * @returns {Recording}
 */
export function readMatch(file) {
  const bytes = file instanceof Uint8Array ? file : new Uint8Array(file);
  if (!MAGIC.every((byte, at) => bytes[at + 1] === byte)) {
    throw refusal("is not a recording of a match");
  }
  const [, format, sum, body] = orRefuse("is cut short or damaged", () => [...decode(bytes)]);
  if (format !== FORMAT) {
    const message = `the file is of format ${format}, and this SDK reads ${FORMAT}`;
    throw new ZonecastError("version", message);
  }
  if (!(body instanceof Uint8Array) || checksumOfBytes(body) !== sum) {
    throw refusal("is damaged: its checksum is wrong");
  }
  const recording = orRefuse("does not hold a match", () => readBody(decode(body)));
  const seats = recording.players.length;
  if (seats < 1 || seats > MAX_SEATS) throw refusal(`has ${seats} players`);
  return recording;
}

/**
 * @template T
 * @param {string} why
 * @param {() => T} read
 */
function orRefuse(why, read) {
  try {
    return read();
  } catch (cause) {
    throw refusal(why, { cause });
  }
}

/** @type {(list: any[]) => any[]} */
const listOf = (list) => [...list];

/**
 * @param {any} fields
 * @returns {Recording}
 */
function readBody(fields) {
  const { game, build, room, id, pace, frame_rate: frameRate, seed = null } = fields;
  if (seed !== null && (seed.length !== 4 || !seed.every(Number.isInteger))) {
    throw new RangeError("its seed is not four whole numbers");
  }
  const { last: frames, busy: busyFrames } = readRun(decode(fields.frames).slice(1), 0);
  return {
    ...{ game, build, room, id, pace, frameRate, seed, frames, busyFrames },
    ...readEnding(fields),
    players: readPlayers(fields.players),
    sums: listOf(fields.sums).map(([frame, sum]) => [frame, sum]),
    turns: listOf(fields.turns).map(({ left, choices, events, view }) => ({
      left: listOf(left),
      choices: listOf(choices).map(readNested),
      events: listOf(readNested(events)),
      view: readNested(view),
    })),
    desyncs: listOf(fields.desyncs).map(({ frame, seat, agreed, theirs }) => {
      return { frame, seat, agreed: readNested(agreed), theirs: readNested(theirs) };
    }),
    flags: listOf(fields.flags).map(({ frame, seat, reason }) => ({ frame, seat, reason })),
  };
}
