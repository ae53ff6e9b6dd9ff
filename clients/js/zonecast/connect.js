// Joining a world, and the character that is remembered for it.

import { Account } from "./account/account.js";
import { TokenStore } from "./account/tokens.js";
import { dialler, socketAddress } from "./net/address.js";
import { connector } from "./net/connection.js";
import { Reconnector } from "./net/reconnector.js";
import { ZonecastError, guarded } from "./util/errors.js";
import { World } from "./world.js";

/** @import { TokenStorage } from "./account/storage.js" */
/** @import { Transport } from "./net/connection.js" */
/** @import { Platform } from "./net/reconnector.js" */
/** @import { Status } from "./session/session.js" */

/**
 * @typedef {object} ConnectOptions
 * @property {string} [name] What to call a new character. By default the server picks a free name.
 * @property {string} [character] Which of an account's characters to play. It is made if there is
 *   none of that name. The default is the oldest.
 * @property {number} [client] The game's own number for this version of its client.
 * @property {string | null} [token] The guest or account to use, in place of the remembered one.
 * @property {"if-none" | "if-unknown" | "always"} [newGuest] When to make a guest: by default only if
 *   no token is remembered. "if-unknown" also makes one if the server knows none of them. The guests
 *   that were remembered are kept.
 * @property {TokenStorage | null} [storage] Where the token is kept: `localStorage` by default, and
 *   nowhere if null.
 * @property {Transport | "auto"} [transport] The only one to use. The default, "auto", tries
 *   WebTransport where there is any, and falls back to WebSocket.
 * @property {new (url: string) => any} [WebSocket] For where there is no global one.
 * @property {AbortSignal} [signal] Gives up connecting, or closes the world.
 * @property {(status: Status, error?: ZonecastError) => unknown} [onStatus] Gets the status until
 *   the promise settles.
 */

const NEW_GUEST = ["if-none", "if-unknown", "always"];
/** A server that is starting is asked this often which world it has. */
const STARTING_MS = 1_000;

/** @type {Platform} */
export const REAL_PLATFORM = {
  now: () => performance.now(),
  random: Math.random,
  after(delayMs, run) {
    const timer = setTimeout(run, delayMs);
    return () => clearTimeout(timer);
  },
};

/**
 * `connect`, with the clock and the timers of `platform`.
 * @param {Platform} platform
 * @param {string | URL} url
 * @param {ConnectOptions} [options]
 * @returns {Promise<World>}
 */
export async function connectOn(platform, url, options = {}) {
  const { signal, onStatus, transport = "auto", newGuest = "if-none" } = options;
  if (!NEW_GUEST.includes(newGuest)) {
    throw new TypeError(`newGuest must be one of ${NEW_GUEST.join(", ")}, not "${newGuest}"`);
  }
  const address = socketAddress(url);
  const tokens = new TokenStore(address, options.storage);
  const dial = connector(address, dialler(address, options.WebSocket), transport, platform);
  const restored = restore(tokens, platform, signal);

  /** @param {string | null} token */
  const join = (token) => {
    const { name, character, client } = options;
    const isGuest = token === null || tokens.isGuest(token);
    const nonce = token === null ? tokens.nonceFor(character ?? name ?? null) : undefined;
    /** @param {string} accepted */
    const keepToken = (accepted) => {
      tokens.use(accepted, isGuest);
      // Only guests are backed up, and an account's request notes which this is.
      const account = tokens.backup && new Account(address, { ...options, token: accepted });
      const described = isGuest === undefined && account?.describe();
      void Promise.allSettled([restored, described]).then(() => tokens.backUp());
    };
    const login = { name, character, client, token, nonce };
    const reconnector = new Reconnector({ login, dial, keepToken, platform });
    const { session } = reconnector;
    session.emitter.on("status", (_, error) => {
      if (error?.code === "unknown-token" && session.token) tokens.refused(session.token);
    });
    return untilPlaying(reconnector, options);
  };

  guarded(onStatus, "connecting");
  try {
    const given = options.token ?? null;
    if (given !== null || newGuest === "always") return await join(given);
    return await joinRemembered(tokens, restored, join, newGuest === "if-unknown");
  } catch (error) {
    guarded(onStatus, "closed", /** @type {ZonecastError} */ (error));
    throw error;
  }
}

/**
 * @param {TokenStore} tokens
 * @param {Platform} platform
 * @param {AbortSignal} [signal]
 */
async function restore(tokens, platform, signal) {
  while (!(await tokens.restore()) && !signal?.aborted) {
    await new Promise((resolve) => platform.after(STARTING_MS, () => resolve(null)));
  }
}

/**
 * Joins with the first remembered token that the server knows, or as a new guest if none is current.
 * @param {TokenStore} tokens
 * @param {Promise<void>} restored Resolves once the backup's tokens are among them.
 * @param {(token: string | null) => Promise<World>} join
 * @param {boolean} mayForget Whether to leave a current one that the server does not know.
 */
async function joinRemembered(tokens, restored, join, mayForget) {
  const tried = new Set();
  let [isRestored, refusal] = [!tokens.backup, /** @type {unknown} */ (null)];
  for (;;) {
    const token = tokens.candidates.find((candidate) => !tried.has(candidate));
    if (token) {
      tried.add(token);
      try {
        return await join(token);
      } catch (error) {
        if (!(error instanceof ZonecastError && error.code === "unknown-token")) throw error;
        refusal = error;
      }
    } else if (!isRestored) {
      await restored;
      isRestored = true;
    } else if (!tokens.current) {
      return join(null);
    } else if (mayForget) {
      tokens.forget();
    } else {
      throw refusal;
    }
  }
}

/**
 * @param {Reconnector} reconnector
 * @param {ConnectOptions} options
 * @returns {Promise<World>}
 */
function untilPlaying(reconnector, { signal, onStatus }) {
  return new Promise((resolve, reject) => {
    const { emitter } = reconnector.session;
    const abort = () => reconnector.close();
    signal?.addEventListener("abort", abort);
    emitter.on("status", (status) => {
      if (status === "closed") signal?.removeEventListener("abort", abort);
    });
    const unsubscribe = emitter.on("status", (status, error) => {
      if (status !== "closed") guarded(onStatus, status);
      if (status !== "playing" && status !== "closed") return;
      unsubscribe();
      const cause = signal?.reason;
      if (status === "playing") resolve(new World(reconnector));
      else reject(error ?? new ZonecastError("closed", "connecting was aborted", { cause }));
    });
    if (signal?.aborted) abort();
    else reconnector.start();
  });
}

/**
 * Whether a token, of a guest or an account, is remembered for the world at `url`.
 * @param {string | URL} url
 * @param {Pick<ConnectOptions, "storage">} [options]
 */
export function hasCharacter(url, { storage } = {}) {
  return new TokenStore(socketAddress(url), storage).current !== null;
}

/**
 * Forgets the token for the world at `url`, so that the next `connect` makes a new guest, or after an
 * account's goes back to the guest that it replaced. A guest that the server has refused as unknown is
 * only set aside, and plays again once a server knows it.
 * @param {string | URL} url
 * @param {Pick<ConnectOptions, "storage">} [options]
 */
export function forgetCharacter(url, { storage } = {}) {
  const tokens = new TokenStore(socketAddress(url), storage);
  tokens.forget();
  tokens.backUp();
}
