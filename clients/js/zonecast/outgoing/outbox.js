// Sends messages, and mirrors the server's rate limits. The server closes a connection that sends
// too much, so commands and inputs ask here first.

import { MAX_DEPTH, encode } from "../protocol/msgpack.js";

/**
 * What the server takes from one connection, as its welcome says.
 * @typedef {object} Limits
 * @property {number} messages_per_second
 * @property {number} commands_per_second
 * @property {number} bytes_per_second
 * @property {number} message_bytes
 * @property {number} nesting
 */

/** @type {Limits} Those of a server that does not say. */
const DEFAULT_LIMITS = {
  messages_per_second: 100,
  commands_per_second: 60,
  bytes_per_second: 32 * 1024,
  message_bytes: 16 * 1024,
  nesting: MAX_DEPTH,
};
/** The server lets this much of each rate come at once. */
const SERVER_BURST_MS = 10_000;
/** How much of each of its rates is used, since no two clocks agree. */
const RATE_SHARE = 0.95;
/** How much of its bursts. The rest is for inputs, and for a network that bunches messages up. */
const BURST_SHARE = 1 / 2;
const COMMAND_BURST_SHARE = 5 / 6;
/** Inputs never wait for other messages, and leave them a part of a low limit. */
const INPUT_RATE_SHARE = 0.75;
const INPUT_BURST_SHARE = 0.1;
/** The most that WebSocket and TLS add to a message. */
const FRAMING_BYTES = 32;

/** This end's count of one of the server's rates. */
class RateLimiter {
  #msEach = 0;
  #burstMs = 0;
  /** When everything sent so far will have been paid for. */
  #paidAt = -Infinity;

  /** @type {(perSecond: number, burstShare: number) => void} */
  set(perSecond, burstShare) {
    this.#msEach = 1000 / (perSecond * RATE_SHARE);
    this.#burstMs = (SERVER_BURST_MS * burstShare) / RATE_SHARE;
  }

  /**
   * What is larger than the burst may go when nothing is owed.
   * @type {(now: number, count: number) => boolean}
   */
  allows(now, count) {
    return this.#paidAt <= now || this.#paidAt + count * this.#msEach <= now + this.#burstMs;
  }

  /** @type {(now: number, count: number) => void} */
  spend(now, count) {
    this.#paidAt = Math.max(this.#paidAt, now) + count * this.#msEach;
  }
}

export class Outbox {
  /** Whether the server is listening: from a welcome until the world or the socket goes. */
  isOpen = false;
  limits = DEFAULT_LIMITS;

  #transmit;
  #now;
  #messages = new RateLimiter();
  #commands = new RateLimiter();
  #inputs = new RateLimiter();
  #bytes = new RateLimiter();

  /**
   * @param {(bytes: Uint8Array<ArrayBuffer>) => void} transmit
   * @param {() => number} now
   */
  constructor(transmit, now) {
    this.#transmit = transmit;
    this.#now = now;
  }

  /** @param {Partial<Limits>} [limits] */
  setLimits(limits) {
    this.limits = { ...DEFAULT_LIMITS, ...limits };
    this.#messages.set(this.limits.messages_per_second, BURST_SHARE);
    this.#commands.set(this.limits.commands_per_second, COMMAND_BURST_SHARE);
    this.#inputs.set(this.limits.messages_per_second * INPUT_RATE_SHARE, INPUT_BURST_SHARE);
    this.#bytes.set(this.limits.bytes_per_second, BURST_SHARE);
  }

  /** Whether a message that could wait may go now. */
  get hasRoom() {
    return this.#allows(0);
  }

  get allowsInput() {
    return this.#inputs.allows(this.#now(), 1);
  }

  /** @param {number} bytes */
  allowsCommand(bytes) {
    return this.#allows(bytes) && this.#commands.allows(this.#now(), 1);
  }

  /** @param {number} bytes */
  #allows(bytes) {
    const now = this.#now();
    const fits = this.#messages.allows(now, 1) && this.#bytes.allows(now, bytes + FRAMING_BYTES);
    return this.isOpen && fits;
  }

  /** @param {unknown[]} message */
  send(message) {
    const [now, bytes, [type]] = [this.#now(), encode(message), message];
    this.#messages.spend(now, 1);
    this.#bytes.spend(now, bytes.length + FRAMING_BYTES);
    if (type === "call" || type === "send") this.#commands.spend(now, 1);
    if (type === "input") this.#inputs.spend(now, 1);
    this.#transmit(bytes);
  }
}
