// Commands and their answers. A call keeps its number until it is answered, so the server runs it
// once however often it is sent. Nothing that would cost the connection leaves from here.

import { ZonecastError } from "./errors.js";
import { MAX_DEPTH, Packed, encode } from "./msgpack.js";

/** @import { Uplink } from "./uplink.js" */

/** @typedef {[at: number, seen: number, frame: number] | null} Sight What was on screen. */
/** @typedef {[name: Packed, args: Packed]} Command */
/** @typedef {{ok: true, value: any} | {ok: false, reason: string}} Outcome */

/**
 * @typedef {object} Call
 * @property {Command} command
 * @property {(value: any) => void} resolve
 * @property {(error: ZonecastError) => void} reject
 */

/** The server's limit of 16 KiB, less the most that a call's numbers and sight can take. */
const MAX_COMMAND_BYTES = 16 * 1024 - 64;
/** The furthest a call's number may be past the last of an unbroken run of replies. */
const WINDOW = 64;
/** Further calls are rejected, so that a loop cannot fill the memory while the server is away. */
const MAX_CALLS = 4_096;
const MAX_REF = 2 ** 32 - 1;

const NO_CONNECTION = "there is no connection to the world";

/**
 * Encodes a command now, so that later changes to `args` cannot alter what is sent again.
 * @param {string} name
 * @param {unknown} args
 * @returns {Command}
 */
export function packCommand(name, args) {
  if (typeof name !== "string") {
    throw new ZonecastError("malformed", `a command's name is a string, not ${typeof name}`);
  }
  const [packedName, packedArgs] = [encode(name), encode(args, MAX_DEPTH - 1)];
  const size = packedName.length + packedArgs.length;
  if (size > MAX_COMMAND_BYTES) {
    const message = `the command takes ${size} bytes, and the limit is ${MAX_COMMAND_BYTES}`;
    throw new ZonecastError("too-large", message);
  }
  return [new Packed(packedName), new Packed(packedArgs)];
}

export class Commands {
  #uplink;
  /** @type {Map<number, Call>} The unanswered, by rising number. */
  #calls = new Map();
  #lastSeq = 0;
  /** Calls up to this one have been sent since the last welcome. */
  #sentSeq = 0;
  /** @type {Map<number, (outcome: Outcome) => void>} Volatile commands that await an answer. */
  #asked = new Map();
  #lastRef = 0;
  /** @type {ZonecastError | null} */
  #ended = null;

  /** @param {Uplink} uplink */
  constructor(uplink) {
    this.#uplink = uplink;
  }

  /** Every call up to this one has had its reply. */
  get #ack() {
    return (this.#calls.keys().next().value ?? this.#lastSeq + 1) - 1;
  }

  /**
   * @param {Command} command
   * @param {Sight} sight
   * @returns {Promise<any>}
   */
  call(command, sight) {
    return new Promise((resolve, reject) => {
      if (this.#ended) throw this.#ended;
      if (this.#calls.size >= MAX_CALLS) {
        throw new ZonecastError("flood", `${MAX_CALLS} calls are already waiting for replies`);
      }
      this.#calls.set(++this.#lastSeq, { command, resolve, reject });
      this.flush(sight);
    });
  }

  /**
   * Sends the calls that there is room for.
   * @param {Sight} [sight] That of the newest call. One that had to wait goes without.
   */
  flush(sight = null) {
    const ack = this.#ack;
    while (this.#uplink.hasRoom && this.#sentSeq < Math.min(this.#lastSeq, ack + WINDOW)) {
      const seq = ++this.#sentSeq;
      const command = this.#calls.get(seq)?.command;
      const seen = seq === this.#lastSeq ? sight : null;
      if (command) this.#uplink.send(["call", seq, ack, ...command, seen]);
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
   * Sends a volatile command, or drops it if it cannot go now.
   * @param {Command} command
   * @param {Sight} sight
   * @param {(outcome: Outcome) => void} [settle] Hears the outcome exactly once.
   */
  send(command, sight, settle) {
    if (!this.#uplink.hasRoom) {
      const reason = this.#uplink.isOpen ? "too many commands at once" : NO_CONNECTION;
      return settle?.({ ok: false, reason });
    }
    if (settle) this.#asked.set((this.#lastRef = (this.#lastRef % MAX_REF) + 1), settle);
    this.#uplink.send(["send", settle ? this.#lastRef : 0, ...command, sight]);
  }

  /**
   * @param {number} ref
   * @param {boolean} ok
   * @param {any} value
   */
  answered(ref, ok, value) {
    const settle = this.#asked.get(ref);
    this.#asked.delete(ref);
    settle?.(ok ? { ok, value } : { ok, reason: String(value) });
  }

  /** Whatever is in flight is lost: calls will go again, and volatile commands are given up. */
  interrupt() {
    this.#sentSeq = this.#ack;
    for (const ref of [...this.#asked.keys()]) this.answered(ref, false, NO_CONNECTION);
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
