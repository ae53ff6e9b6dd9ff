// Registering, logging in and looking after an account. The remembered token changes only once the
// server has said that a request was done.

import { dialler, socketAddress } from "../net/address.js";
import { ZonecastError } from "../util/errors.js";
import { request } from "./request.js";
import { TokenStore } from "./tokens.js";

/** @import { ConnectOptions } from "../connect.js" */

/**
 * @typedef {object} Profile
 * @property {string | null} name The account's, or a JWT's subject. Null for a guest.
 * @property {{id: number, name: string}[]} characters Oldest first.
 */

/** @typedef {Pick<ConnectOptions, "token" | "storage" | "WebSocket">} AccountOptions */
/** @typedef {{id: number, name: string, code: string}} Guest Its character, and its recovery code. */

/** @param {string} token */
const toCode = (token) => token.replace(/.{4}(?=.)/g, "$&-");
/** @param {string} code */
const toToken = (code) => code.replace(/[\s-]/g, "").toLowerCase();
/** @param {unknown} error */
const codeOf = (error) => (error instanceof ZonecastError ? error.code : null);

/**
 * The player's account in one world. It shares the remembered token with `connect`, and holds no
 * connection. A request is tried once, and rejects with a `ZonecastError`.
 */
export class Account {
  #dial;
  #tokens;
  /** A token that was given. It hides the remembered one. */
  #held;

  /**
   * @param {string | URL} url The world's socket, as for `connect`.
   * @param {AccountOptions} [options]
   */
  constructor(url, { token, storage, WebSocket } = {}) {
    const address = socketAddress(url);
    this.#dial = dialler(address, WebSocket);
    this.#tokens = new TokenStore(address, storage);
    this.#held = token || null;
  }

  /** The secret that requests are made with, if there is one. */
  get token() {
    return this.#held ?? this.#tokens.current;
  }

  /** The token, for a guest to write down and to give to `logIn` on another device. */
  get recoveryCode() {
    return this.token && toCode(this.token);
  }

  /**
   * The guests that this browser has in this world, whether or not one of them is current.
   * @returns {Promise<Guest[]>}
   */
  async guests() {
    await this.#tokens.restore();
    const asked = this.#tokens.guests.map(async (token) => {
      const profile = await this.#request(token, { action: "describe" }).catch((error) => {
        if (codeOf(error) !== "unknown-token" && codeOf(error) !== "banned") throw error;
      });
      const characters = profile?.name === null ? profile.characters : [];
      return characters.map((character) => ({ ...character, code: toCode(token) }));
    });
    return (await Promise.all(asked)).flat();
  }

  /**
   * Makes an account and logs in to it. If the token is a guest's, its character comes along.
   * @param {{name: string, password: string}} credentials
   */
  register({ name, password }) {
    return this.#enter({ action: "register", name, password, token: this.token ?? undefined });
  }

  /**
   * Replaces the token. A guest's is set aside until `logOut`, unless a JWT's first login takes the
   * guest over.
   * @param {{name: string, password: string} | {jwt: string} | {code: string}} credentials
   */
  logIn(credentials) {
    const { name, password, jwt, code } = /** @type {Record<string, string>} */ (credentials);
    if (code !== undefined) return this.#recover(toToken(code));
    const fields = jwt === undefined ? { name, password } : { jwt, token: this.token ?? undefined };
    return this.#enter({ action: "log_in", ...fields });
  }

  describe() {
    return this.#use({ action: "describe" });
  }

  /**
   * Also logs every other device out.
   * @param {{password: string, newPassword: string}} passwords
   */
  changePassword({ password, newPassword }) {
    return this.#use({ action: "change_password", password, new_password: newPassword });
  }

  /** Ends the token, and goes back to the guest that it replaced. A guest is refused. */
  logOut() {
    return this.#leave({ action: "log_out" });
  }

  /** @param {{name: string, password?: string}} character With the account's password, if any. */
  deleteCharacter({ name, password }) {
    return this.#use({ action: "delete_character", name, password });
  }

  /**
   * Deletes the account or the guest, with all its characters, and forgets the token.
   * @param {{password?: string}} [proof] The account's password, if it has one.
   */
  delete({ password } = {}) {
    return this.#leave({ action: "delete", password });
  }

  /**
   * @param {{token?: string} & Record<string, unknown>} fields
   * @returns {Promise<Profile>}
   */
  async #enter(fields) {
    const { token, ...profile } = await request(this.#dial, fields);
    await this.#switchTo(token ?? fields.token, profile);
    return profile;
  }

  /** @param {string} token */
  async #recover(token) {
    const profile = await this.#request(token, { action: "describe" }).catch((cause) => {
      if (codeOf(cause) !== "unknown-token") throw cause;
      throw new ZonecastError("wrong-credentials", "this world does not know that code", { cause });
    });
    await this.#switchTo(token, profile);
    return profile;
  }

  /**
   * @param {string | undefined} token
   * @param {Profile} profile Whose it is.
   */
  async #switchTo(token, profile) {
    if (!token) return;
    const tokens = this.#tokens;
    const replaced = new Set([this.#held, tokens.current]);
    if (this.#held && this.#held !== tokens.current) tokens.setAside(this.#held);
    tokens.use(token, profile.name === null);
    this.#held = null;
    // Logging out must not go back to an account. One that cannot be asked about is kept.
    const doubtful = tokens.guests.filter((other) => other !== token && replaced.has(other));
    await Promise.allSettled(doubtful.map((other) => this.#request(other, { action: "describe" })));
    tokens.backUp();
  }

  /**
   * Makes a request with a token, and notes what the answer shows about that.
   * @param {string} token
   * @param {Record<string, unknown>} fields
   * @returns {Promise<Profile>}
   */
  async #request(token, fields) {
    try {
      const { name, characters } = await request(this.#dial, { ...fields, token });
      this.#tokens.described(token, name === null);
      return { name, characters };
    } catch (error) {
      if (codeOf(error) === "unknown-token") this.#tokens.refused(token);
      throw error;
    }
  }

  /** @param {Record<string, unknown>} fields */
  async #use(fields) {
    if (!this.token) throw new ZonecastError("unknown-token", "nobody is logged in");
    return this.#request(this.token, fields);
  }

  /** @param {Record<string, unknown>} fields */
  async #leave(fields) {
    // What is remembered afterwards may be someone else's: another tab can log in meanwhile.
    const ended = /** @type {string} */ (this.token);
    const profile = await this.#use(fields);
    const tokens = this.#tokens;
    const wasCurrent = tokens.current === ended;
    tokens.drop(ended);
    // What comes back may be an account's token that the game once gave to `connect`.
    while (wasCurrent && tokens.current && tokens.isGuest(tokens.current) === undefined) {
      const { current } = tokens;
      await this.#request(current, { action: "describe" }).catch(() => {});
      if (tokens.isGuest(current) !== false) break;
      tokens.drop(current);
    }
    tokens.backUp();
    if (this.#held === ended) this.#held = null;
    return profile;
  }
}
