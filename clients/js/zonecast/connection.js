// The shell around a session: it owns the socket and the timers, and replaces a socket that fails.
// At most one socket is listened to, so the late close of an old one changes nothing.

import { ZonecastError, finalError } from "./errors.js";
import { Session } from "./session.js";

/** @import { Login } from "./session.js" */

/**
 * What the SDK needs from its surroundings. Tests pass a simulated one.
 * @typedef {object} Platform
 * @property {() => number} now Monotonic milliseconds.
 * @property {() => number} random From 0 up to 1.
 * @property {(delayMs: number, run: () => void) => () => void} after Returns what cancels it.
 */

const OPEN = 1;
const POLL_MS = 100;
const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 5_000;

export class Connection {
  session;

  #dial;
  #platform;
  #keepToken;
  /** @type {WebSocket | null} */
  #socket = null;
  #retryMs = FIRST_RETRY_MS;
  #cancelRetry = () => {};
  #cancelPoll = () => {};
  #closed = false;

  /**
   * @param {object} parts
   * @param {Login} parts.login
   * @param {() => WebSocket} parts.dial
   * @param {(token: string) => void} parts.keepToken Hears a token that the server has accepted.
   * @param {Platform} parts.platform
   */
  constructor({ login, dial, keepToken, platform }) {
    /** @param {Uint8Array<ArrayBuffer>} bytes */
    const transmit = (bytes) => {
      // A socket is closing for a while before it says so, and a browser logs each send as an error.
      if (this.#socket?.readyState === OPEN) this.#socket.send(bytes);
    };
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
    this.#hangUp();
    this.session.end(error);
  }

  #poll() {
    this.#cancelPoll = this.#platform.after(POLL_MS, () => this.#poll());
    this.session.poll(this.now());
    if (this.#socket && this.session.isSilent) this.#retry();
  }

  #open() {
    let socket;
    try {
      socket = this.#dial();
    } catch (cause) {
      // The constructor throws only for what will not change, such as ws: from an https page.
      const message = `no socket can be opened: ${cause}`;
      return this.close(new ZonecastError("closed", message, { cause }));
    }
    this.#socket = socket;
    this.session.dialling();
    socket.binaryType = "arraybuffer";
    let opened = false;
    socket.onopen = () => {
      opened = true;
      this.session.opened();
    };
    socket.onmessage = ({ data }) => this.#receive(data);
    socket.onclose = ({ code, reason }) => {
      const error = finalError(code, reason);
      if (error) this.close(error);
      else this.#retry();
    };
    // Some of Node's WebSockets report a failure to connect with no close after it.
    socket.onerror = () => {
      if (!opened && this.#socket === socket) this.#retry();
    };
  }

  /** @param {ArrayBuffer | string} data */
  #receive(data) {
    if (typeof data === "string") return;
    const { session } = this;
    const hadWelcome = session.visit !== null;
    try {
      session.receive(new Uint8Array(data), this.now());
    } catch (cause) {
      const message = `the server's message cannot be read: ${cause}`;
      return this.close(new ZonecastError("malformed", message, { cause }));
    }
    if (!hadWelcome && session.visit && session.token) this.#keepToken(session.token);
    if (session.status === "playing") this.#retryMs = FIRST_RETRY_MS;
  }

  #retry() {
    this.#hangUp();
    // Without the randomness, all who lost one server would come back in the same instant.
    const delay = this.#retryMs * (0.5 + this.#platform.random() / 2);
    this.#retryMs = Math.min(2 * this.#retryMs, LONGEST_RETRY_MS);
    this.#cancelRetry = this.#platform.after(delay, () => this.#open());
    this.session.dropped();
  }

  #hangUp() {
    const socket = this.#socket;
    if (!socket) return;
    this.#socket = null;
    // The error handler stays: the `ws` package throws an error that nobody listens for.
    socket.onopen = socket.onmessage = socket.onclose = null;
    socket.close(1000);
  }
}
