// The tokens that are kept for one address. One is current. A guest's token is the only way to its
// character, so one that is replaced, or that the server does not know, is set aside and not dropped.

import { Backup } from "./backup.js";
import { SafeStorage } from "./storage.js";

/** @import { TokenStorage } from "./storage.js" */

/**
 * Lists are newest first.
 * @typedef {object} TokenNotes
 * @property {string | null} account The current token, if its player has another way in.
 * @property {string[]} guests Those that another token has replaced.
 * @property {string[]} unknown Guests that the server has refused. It may have had the wrong data.
 * @property {string[]} confirmed Those of all these that are known to be guests'.
 * @property {{name: string | null, nonce: string} | null} pending A new guest that was asked for.
 * @property {string | null} world The one whose backup has been read.
 */

/** A login may try each of a list. Past this it loses its middle: the oldest have had most play. */
const MAX_TOKENS = 32;

/** @type {(list: string[], token: string) => string[]} */
const without = (list, token) => list.filter((other) => other !== token);

/** @type {(list: string[], token: string) => string[]} */
function withNewest(list, token) {
  const longer = [token, ...without(list, token)];
  if (longer.length > MAX_TOKENS) longer.splice(MAX_TOKENS / 2, 1);
  return longer;
}

export class TokenStore {
  /** Only a page has one, and only with the default storage. */
  backup;

  #address;
  #storage;

  /**
   * @param {string} address
   * @param {TokenStorage | null | undefined} storage Undefined for `localStorage`.
   */
  constructor(address, storage) {
    this.#address = address;
    this.#storage = new SafeStorage(storage);
    const isPage = storage === undefined && globalThis.document && globalThis.location;
    this.backup = isPage ? new Backup(address, this.#storage) : null;
  }

  get current() {
    return this.#storage.get(`zonecast:${this.#address}`);
  }

  /** @param {string | null} token */
  #setCurrent(token) {
    this.#storage.set(`zonecast:${this.#address}`, token);
  }

  /** @returns {TokenNotes} Read afresh each time, since other tabs write them too. */
  get #notes() {
    const blank = { account: null, guests: [], unknown: [], confirmed: [], pending: null, world: null };
    try {
      return { ...blank, ...JSON.parse(this.#storage.get(`zonecast-notes:${this.#address}`) ?? "{}") };
    } catch {
      return blank;
    }
  }

  /** @param {Partial<TokenNotes>} changes */
  #note(changes) {
    const notes = { ...this.#notes, ...changes };
    const kept = [this.current, ...notes.guests, ...notes.unknown];
    notes.confirmed = notes.confirmed.filter((token) => kept.includes(token));
    this.#storage.set(`zonecast-notes:${this.#address}`, JSON.stringify(notes));
  }

  /** Every token that may be a guest's, the likeliest first. */
  get guests() {
    const [{ current }, { account, guests, unknown }] = [this, this.#notes];
    const own = current && current !== account ? [current] : [];
    return [...new Set([...own, ...guests, ...unknown])];
  }

  /**
   * Whether a token is a guest's; undefined until the server has said.
   * @param {string} token
   */
  isGuest(token) {
    const { account, confirmed } = this.#notes;
    return token === account ? false : confirmed.includes(token) || undefined;
  }

  /**
   * The secret with which to ask for a new guest. It is the same until one has been welcomed, since
   * a guest whose welcome was lost has the name already.
   * @param {string | null} name
   */
  nonceFor(name) {
    const { pending } = this.#notes;
    if (pending?.name === name) return pending.nonce;
    const bytes = [...globalThis.crypto.getRandomValues(new Uint8Array(16))];
    const nonce = bytes.map((byte) => byte.toString(16).padStart(2, "0")).join("");
    this.#note({ pending: { name, nonce } });
    return nonce;
  }

  /** What a login tries, in order. No guest stands in for an account, or for one that was forgotten. */
  get candidates() {
    const [{ current }, { account, unknown }] = [this, this.#notes];
    if (!current) return unknown;
    return current === account ? [current] : this.guests;
  }

  /**
   * Makes a token that the server has accepted the current one.
   * @param {string} token
   * @param {boolean | undefined} isGuest If that is not known, it is kept as a guest's would be.
   */
  use(token, isGuest) {
    const { current } = this;
    if (current && current !== this.#notes.account) this.setAside(current);
    this.#setCurrent(token);
    this.#unlist(token);
    this.#note({ account: isGuest === false ? token : null, pending: null });
    if (isGuest !== undefined) this.#confirm(token, isGuest);
  }

  /** @type {(token: string, isGuest: boolean) => void} */
  #confirm(token, isGuest) {
    const others = without(this.#notes.confirmed, token);
    this.#note({ confirmed: isGuest ? [token, ...others] : others });
  }

  /** @param {string} token One that may be a guest's. */
  setAside(token) {
    const { guests, unknown } = this.#notes;
    if (!unknown.includes(token)) this.#note({ guests: withNewest(guests, token) });
  }

  /** @param {string} token */
  #unlist(token) {
    const { guests, unknown } = this.#notes;
    this.#note({ guests: without(guests, token), unknown: without(unknown, token) });
  }

  /**
   * The server has said whose a token is.
   * @param {string} token
   * @param {boolean} isGuest
   */
  described(token, isGuest) {
    if (token === this.current) return this.use(token, isGuest);
    const isKept = this.guests.includes(token);
    this.#unlist(token);
    if (isKept && isGuest) this.setAside(token);
    this.#confirm(token, isGuest);
  }

  /** @param {string} token One that the server does not know. It stays current if it was. */
  refused(token) {
    const { guests, unknown } = this.#notes;
    if (!this.guests.includes(token) || unknown.includes(token)) return;
    this.#note({ guests: without(guests, token), unknown: withNewest(unknown, token) });
  }

  /** @param {string} token One that has ended. The guest that it replaced takes its place. */
  drop(token) {
    this.#unlist(token);
    if (token !== this.current) return;
    const [next = null, ...guests] = this.#notes.guests;
    this.#setCurrent(next);
    this.#note({ account: null, guests });
  }

  /** Leaves the current token. If the server has refused it as a guest's, it stays set aside. */
  forget() {
    const { current } = this;
    if (current && current === this.#notes.account) this.drop(current);
    else this.#setCurrent(null);
    this.#note({});
  }

  /** Takes in the backup's guests, once for each world. Resolves with false if that is starting. */
  async restore() {
    const found = await this.backup?.read();
    if (found === "starting") return false;
    if (!found || found.world === this.#notes.world) return true;
    const missing = [...new Set(found.tokens)].filter((token) => token !== this.current);
    for (const token of [...missing].reverse()) this.setAside(token);
    if (!this.current && missing.length > 0) this.use(missing[0], true);
    for (const token of missing) this.#confirm(token, true);
    this.#note({ world: found.world });
    return true;
  }

  backUp() {
    const { world, unknown, confirmed } = this.#notes;
    const known = this.guests.filter((token) => confirmed.includes(token) && !unknown.includes(token));
    if (world) this.backup?.write(world, known);
  }
}
