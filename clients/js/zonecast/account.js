// Registering, logging in and looking after an account. The remembered token changes only once the
// server has said that a request was done.

import { request } from "./account-request.js";
import { TokenStore, dialler, socketAddress } from "./address.js";
import { ZonecastError } from "./errors.js";

/** @import { ConnectOptions } from "./connect.js" */

/**
 * @typedef {object} Profile
 * @property {string | null} name The account's, or a JWT's subject. Null for a guest.
 * @property {{id: number, name: string}[]} characters Oldest first.
 */

/** @typedef {Pick<ConnectOptions, "token" | "storage" | "WebSocket">} AccountOptions */

/**
 * The player's account in one world. It shares the remembered token with `connect`, and holds no
 * connection. A request is tried once, and rejects with a `ZonecastError`.
 */
export class Account {
  #dial;
  #tokens;
  /** A token that was given, or that storage would not take. It hides the remembered one. */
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
    return this.#held ?? this.#tokens.load();
  }

  /**
   * Makes an account and logs in to it. If the token is a guest's, its character comes along.
   * @param {{name: string, password: string}} credentials
   */
  register({ name, password }) {
    return this.#enter({ action: "register", name, password, token: this.token ?? undefined });
  }

  /**
   * Replaces the token. If that was a guest's, the guest is lost for good, unless a JWT's first
   * login takes it over.
   * @param {{name: string, password: string} | {jwt: string}} credentials
   */
  logIn(credentials) {
    const { name, password, jwt } = /** @type {Record<string, string>} */ (credentials);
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

  /** Ends the token and forgets it. A guest is refused, having no other way back. */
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
    this.#keep(token ?? fields.token);
    return profile;
  }

  /**
   * @param {Record<string, unknown>} fields
   * @returns {Promise<Profile>}
   */
  async #use(fields) {
    if (!this.token) throw new ZonecastError("unknown-token", "nobody is logged in");
    const { token, ...profile } = await request(this.#dial, { ...fields, token: this.token });
    this.#keep(token);
    return profile;
  }

  /** @param {Record<string, unknown>} fields */
  async #leave(fields) {
    const ended = this.token;
    const profile = await this.#use(fields);
    // What is remembered may be someone else's: another tab can have logged in meanwhile.
    if (this.#tokens.load() === ended) this.#tokens.forget();
    if (this.#held === ended) this.#held = null;
    return profile;
  }

  /** @param {string | null | undefined} token */
  #keep(token) {
    if (!token) return;
    this.#tokens.save(token);
    this.#held = this.#tokens.load() === token ? null : token;
  }
}
