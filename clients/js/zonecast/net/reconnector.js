// Keeps a session connected: it owns the connection and the timers, and retries with back-off. At
// most one connection is listened to, so the late close of an old one changes nothing.

import { Session } from "../session/session.js";
import { ZonecastError, finalError } from "../util/errors.js";

/** @import { Login } from "../session/session.js" */
/** @import { Connection, Listener, Transport } from "./connection.js" */

/**
 * What the SDK needs from its surroundings. Tests pass a simulated one.
 * @typedef {object} Platform
 * @property {() => number} now Monotonic milliseconds.
 * @property {() => number} random From 0 up to 1.
 * @property {(delayMs: number, run: () => void) => () => void} after Returns what cancels it.
 */

const POLL_MS = 100;
const FIRST_RETRY_MS = 250;
const MAX_RETRY_MS = 5_000;

export class Reconnector {
  session;
  /** @type {Transport | null} */
  transport = null;

  #dial;
  #platform;
  #keepToken;
  /** @type {Connection | null} */
  #connection = null;
  #retryMs = FIRST_RETRY_MS;
  #cancelRetry = () => {};
  #cancelPoll = () => {};
  #closed = false;

  /**
   * @param {object} parts
   * @param {Login} parts.login
   * @param {(listener: Listener) => Connection} parts.dial
   * @param {(token: string) => void} parts.keepToken Is given a token that the server has accepted.
   * @param {Platform} parts.platform
   */
  constructor({ login, dial, keepToken, platform }) {
    /** @param {Uint8Array<ArrayBuffer>} bytes */
    const transmit = (bytes) => this.#connection?.send(bytes);
    this.session = new Session(login, transmit, () => platform.now());
    this.#dial = dial;
    this.#keepToken = keepToken;
    this.#platform = platform;
  }

  now() {
    return this.#platform.now();
  }

  start() {
    this.#poll();
    this.#open();
  }

  /** @param {ZonecastError} [error] */
  close(error) {
    if (this.#closed) return;
    this.#closed = true;
    this.#cancelRetry();
    this.#cancelPoll();
    this.#disconnect();
    this.session.end(error);
  }

  #poll() {
    this.#cancelPoll = this.#platform.after(POLL_MS, () => this.#poll());
    this.session.poll(this.now());
    if (this.#connection && this.session.isSilent) this.#retry();
  }

  #open() {
    try {
      this.#connection = this.#dial({
        opened: (transport) => {
          this.transport = transport;
          this.session.opened();
        },
        message: (message) => this.#receive(message),
        closed: (code, reason) => {
          const error = finalError(code, reason);
          if (error) this.close(error);
          else this.#retry();
        },
      });
    } catch (error) {
      return this.close(/** @type {ZonecastError} */ (error));
    }
    this.session.dialling();
  }

  /** @param {Uint8Array} message */
  #receive(message) {
    const { session } = this;
    const hadWelcome = session.state !== null;
    try {
      session.receive(message, this.now());
    } catch (cause) {
      const message = `the server's message cannot be read: ${cause}`;
      return this.close(new ZonecastError("malformed", message, { cause }));
    }
    if (!hadWelcome && session.state && session.token) this.#keepToken(session.token);
    if (session.status === "playing") this.#retryMs = FIRST_RETRY_MS;
  }

  #retry() {
    this.#disconnect();
    // Without the randomness, all who lost one server would come back in the same instant.
    const delay = this.#retryMs * (0.5 + this.#platform.random() / 2);
    this.#retryMs = Math.min(2 * this.#retryMs, MAX_RETRY_MS);
    this.#cancelRetry = this.#platform.after(delay, () => this.#open());
    this.session.dropped();
  }

  #disconnect() {
    this.#connection?.close();
    this.#connection = this.transport = null;
  }
}
