// Joining a world, and the character that is remembered for it.

import { TokenStore, dialler, socketAddress } from "./address.js";
import { Connection } from "./connection.js";
import { ZonecastError, guarded } from "./errors.js";
import { linker } from "./transports.js";
import { World } from "./world.js";

/** @import { TokenStorage } from "./address.js" */
/** @import { Platform } from "./connection.js" */
/** @import { Status } from "./session.js" */
/** @import { Transport } from "./transports.js" */

/**
 * @typedef {object} ConnectOptions
 * @property {string} [name] What to call a new character.
 * @property {string} [character] Which of an account's characters to play. It is made if there is
 *   none of that name. The default is the oldest.
 * @property {number} [client] The game's own number for this version of its client.
 * @property {string | null} [token] The guest or account to use, in place of the remembered one.
 * @property {TokenStorage | null} [storage] Where the token is kept: `localStorage` by default, and
 *   nowhere if null.
 * @property {Transport | "auto"} [transport] The only one to use. The default, "auto", tries
 *   WebTransport where there is any, and falls back to WebSocket.
 * @property {new (url: string) => any} [WebSocket] For where there is no global one.
 * @property {AbortSignal} [signal] Gives up connecting, or closes the world.
 * @property {(status: Status, error?: ZonecastError) => unknown} [onStatus] Hears the status until
 *   the promise settles.
 */

/** @type {Platform} */
const REAL_PLATFORM = {
  now: () => performance.now(),
  random: Math.random,
  after(delayMs, run) {
    const timer = setTimeout(run, delayMs);
    return () => clearTimeout(timer);
  },
};

/**
 * Joins a world, trying until it can be drawn. Rejects with a `ZonecastError` if trying again
 * cannot help.
 * @param {string | URL} url The world's socket, resolved against the page's address.
 * @param {ConnectOptions} [options]
 * @returns {Promise<World>}
 */
export function connect(url, options = {}) {
  return connectOn(REAL_PLATFORM, url, options);
}

/**
 * @param {Platform} platform
 * @param {string | URL} url
 * @param {ConnectOptions} options
 * @returns {Promise<World>}
 */
export function connectOn(platform, url, options) {
  return new Promise((resolve, reject) => {
    const { name, character, client, signal, onStatus, transport = "auto" } = options;
    const address = socketAddress(url);
    const tokens = new TokenStore(address, options.storage);
    const connection = new Connection({
      login: { name, character, client, token: options.token ?? tokens.load() },
      dial: linker(address, dialler(address, options.WebSocket), transport, platform),
      keepToken: (token) => tokens.save(token),
      platform,
    });
    const { emitter } = connection.session;

    const abort = () => connection.close();
    signal?.addEventListener("abort", abort);
    emitter.on("status", (status) => {
      if (status === "closed") signal?.removeEventListener("abort", abort);
    });
    const unsubscribe = emitter.on("status", (status, error) => {
      guarded(onStatus, status, error);
      if (status !== "playing" && status !== "closed") return;
      unsubscribe();
      const cause = signal?.reason;
      if (status === "playing") resolve(new World(connection));
      else reject(error ?? new ZonecastError("closed", "connecting was aborted", { cause }));
    });

    guarded(onStatus, "connecting");
    if (signal?.aborted) abort();
    else connection.start();
  });
}

/**
 * Whether a token, of a guest or an account, is remembered for the world at `url`.
 * @param {string | URL} url
 * @param {Pick<ConnectOptions, "storage">} [options]
 */
export function hasCharacter(url, { storage } = {}) {
  return new TokenStore(socketAddress(url), storage).load() !== null;
}

/**
 * Forgets the token for the world at `url`, so that the next `connect` makes a new guest.
 * @param {string | URL} url
 * @param {Pick<ConnectOptions, "storage">} [options]
 */
export function forgetCharacter(url, { storage } = {}) {
  new TokenStore(socketAddress(url), storage).forget();
}
