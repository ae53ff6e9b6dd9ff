// Commands and their answers. A call keeps its number until it is answered, so the server runs it
// once however often it is sent. Nothing that would cost the connection leaves from here.

import { Packed, encode } from "../protocol/msgpack.js";
import { ZonecastError } from "../util/errors.js";

/** @import { Outbox } from "./outbox.js" */

/** @typedef {[at: number, seen: number, frame: number] | null} Claim What it says was on screen. */
/** @typedef {{name: string, parts: [name: Packed, args: Packed], bytes: number}} Command */
/** @typedef {{ok: true, value: any} | {ok: false, reason: string}} Outcome */

/**
 * @typedef {object} Call
 * @property {Command} command
 * @property {(value: any) => void} resolve
 * @property {(error: ZonecastError) => void} reject
 */

/**
 * @typedef {object} VolatileCommand
 * @property {Command} command
 * @property {Claim} claim
 * @property {(outcome: Outcome) => void} [settle]
 */

/** The most that a call's numbers and screen claim can take. */
const ENVELOPE_BYTES = 64;
/** The most volatile commands, each of another name, that wait for the rate limit. */
const MAX_HELD = 64;
/** The furthest a call's number may be past the last of an unbroken run of replies. */
const WINDOW = 64;
/** Further calls are rejected, so that a loop cannot fill the memory while the server is away. */
const MAX_CALLS = 4_096;
const MAX_REF = 2 ** 32 - 1;

const NO_CONNECTION = "there is no connection to the world";
const OLD_MAP = "the character has left the map";
const TOO_MANY = "too many commands at once";

export class Commands {
  /** Until the page has been told of a new map, what it sends was meant for the old one. */
  isBetweenMaps = false;
  #outbox;
  /** @type {Map<number, Call>} The unanswered, by rising number. */
  #calls = new Map();
  #lastSeq = 0;
  /** Calls up to this one have been sent since the last welcome. */
  #sentSeq = 0;
  /** @type {Map<number, (outcome: Outcome) => void>} Volatile commands that await an answer. */
  #asked = new Map();
  /** @type {Map<string, VolatileCommand>} Those that wait for the rate limit, by name. */
  #held = new Map();
  #hasWarned = false;
  #lastRef = 0;
  /** @type {ZonecastError | null} */
  #ended = null;

  /** @param {Outbox} outbox */
  constructor(outbox) {
    this.#outbox = outbox;
  }

  /**
   * Encodes a command now, so that later changes to `args` cannot alter what is sent again.
   * @param {string} name
   * @param {unknown} args
   * @returns {Command}
   */
  pack(name, args) {
    if (typeof name !== "string") {
      throw new ZonecastError("malformed", `a command's name is a string, not ${typeof name}`);
    }
    const { nesting, message_bytes: messageBytes } = this.#outbox.limits;
    const [packedName, packedArgs] = [encode(name), encode(args, nesting - 1)];
    const [size, limit] = [packedName.length + packedArgs.length, messageBytes - ENVELOPE_BYTES];
    if (size > limit) {
      const message = `the command takes ${size} bytes, and the limit is ${limit}`;
      throw new ZonecastError("too-large", message);
    }
    const bytes = size + ENVELOPE_BYTES;
    return { name, parts: [new Packed(packedName), new Packed(packedArgs)], bytes };
  }

  /** Every call up to this one has had its reply. */
  get #ack() {
    return (this.#calls.keys().next().value ?? this.#lastSeq + 1) - 1;
  }

  /**
   * @param {Command} command
   * @param {Claim} claim
   * @returns {Promise<any>}
   */
  call(command, claim) {
    return new Promise((resolve, reject) => {
      if (this.#ended) throw this.#ended;
      if (this.#calls.size >= MAX_CALLS) {
        throw new ZonecastError("flood", `${MAX_CALLS} calls are already waiting for replies`);
      }
      this.#calls.set(++this.#lastSeq, { command, resolve, reject });
      this.flush(claim);
    });
  }

  /**
   * Sends the commands that there is room for, calls first.
   * @param {Claim} [claim] That of the newest call. One that had to wait goes without.
   */
  flush(claim = null) {
    const ack = this.#ack;
    while (this.#outbox.isOpen && this.#sentSeq < Math.min(this.#lastSeq, ack + WINDOW)) {
      const seq = this.#sentSeq + 1;
      const command = this.#calls.get(seq)?.command;
      if (command && !this.#outbox.allowsCommand(command.bytes)) return;
      this.#sentSeq = seq;
      const seen = seq === this.#lastSeq ? claim : null;
      if (command) this.#outbox.send(["call", seq, ack, ...command.parts, seen]);
    }
    for (const { command, claim: seen, settle } of this.#held.values()) {
      if (!this.#outbox.allowsCommand(command.bytes)) return;
      this.#held.delete(command.name);
      if (settle) this.#asked.set((this.#lastRef = (this.#lastRef % MAX_REF) + 1), settle);
      this.#outbox.send(["send", settle ? this.#lastRef : 0, ...command.parts, seen]);
    }
  }

  /**
   * @param {number} seq
   * @param {boolean} ok
   * @param {any} value
   */
  replied(seq, ok, value) {
    const call = this.#calls.get(seq);
    this.#calls.delete(seq);
    if (ok) call?.resolve(value);
    else call?.reject(new ZonecastError("refused", String(value)));
  }

  /**
   * Sends a volatile command. Past the server's rate limit it waits, in place of any other of its name,
   * so that the newest aim arrives and so does a shot among them.
   * @param {Command} command
   * @param {Claim} claim
   * @param {(outcome: Outcome) => void} [settle] Is given the outcome exactly once.
   */
  send(command, claim, settle) {
    if (!this.#outbox.isOpen) return settle?.({ ok: false, reason: NO_CONNECTION });
    if (this.isBetweenMaps) return settle?.({ ok: false, reason: OLD_MAP });
    this.flush();
    const [{ name }, fresh] = [command, { command, claim, settle }];
    const dropped = this.#held.get(name) ?? (this.#held.size < MAX_HELD ? null : fresh);
    if (dropped !== fresh) this.#held.set(name, fresh);
    if (!dropped) return this.flush();
    if (!this.#hasWarned) {
      this.#hasWarned = true;
      console.warn(`Zonecast: "${name}" is over the server's rate limit; only the newest is sent`);
    }
    dropped.settle?.({ ok: false, reason: TOO_MANY });
  }

  /**
   * @param {number} ref
   * @param {boolean} ok
   * @param {any} value
   */
  answered(ref, ok, value) {
    // The server says this unasked of a `send` that the game could not read.
    if (ref === 0) return console.error(`Zonecast: ${value}`);
    const settle = this.#asked.get(ref);
    this.#asked.delete(ref);
    settle?.(ok ? { ok, value } : { ok, reason: String(value) });
  }

  /** Whatever is in flight is lost: calls will go again, and volatile commands are given up. */
  interrupt() {
    this.#sentSeq = this.#ack;
    for (const ref of [...this.#asked.keys()]) this.answered(ref, false, NO_CONNECTION);
    const held = [...this.#held.values()];
    this.#held.clear();
    for (const { settle } of held) settle?.({ ok: false, reason: NO_CONNECTION });
  }

  /** @param {ZonecastError} [cause] Why the connection has ended for good. */
  end(cause) {
    const message = "the connection ended without a reply; the call may or may not have run";
    const lost = new ZonecastError("lost", message, { cause });
    this.#ended = new ZonecastError("lost", "the connection has ended", { cause });
    for (const call of this.#calls.values()) call.reject(lost);
    this.#calls.clear();
  }
}
