// The way to the server, and how much more it will take. The server closes a connection that sends
// too much, so commands ask here first.

import { encode } from "./msgpack.js";

/** Under the server's 100 a second and 1,000 at once, since the network bunches messages up. */
const MESSAGES_PER_SECOND = 90;
const BURST = 500;

export class Uplink {
  /** Whether the server is listening: from a welcome until the world or the socket goes. */
  isOpen = false;

  #transmit;
  #allowance = BURST;
  #refilledAt = -Infinity;

  /** @param {(bytes: Uint8Array<ArrayBuffer>) => void} transmit */
  constructor(transmit) {
    this.#transmit = transmit;
  }

  get hasRoom() {
    return this.isOpen && this.#allowance >= 1;
  }

  /** @param {number} now */
  refill(now) {
    const earned = (Math.max(now - this.#refilledAt, 0) * MESSAGES_PER_SECOND) / 1000;
    this.#allowance = Math.min(this.#allowance + earned, BURST);
    this.#refilledAt = Math.max(now, this.#refilledAt);
  }

  /** @param {unknown[]} message */
  send(message) {
    this.#allowance = Math.max(this.#allowance - 1, -BURST);
    this.#transmit(encode(message));
  }
}
