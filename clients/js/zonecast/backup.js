// Copies of a browser's guest tokens, filed by the world's id rather than by its address. The one in
// `localStorage` outlasts a change of the socket's path. The one in a cookie outlasts a move to https or
// to another port, and Safari's clearing of what scripts have stored.

/** @import { SafeStorage } from "./storage.js" */

const TIMEOUT_MS = 5_000;
const STARTING = 503;

export class Backup {
  #url;
  #storage;

  /**
   * @param {string} address The socket's.
   * @param {SafeStorage} storage
   */
  constructor(address, storage) {
    const url = new URL(address.replace(/^ws/, "http"));
    this.#url = new URL(`${url.pathname}/guests/${url.search}`, url);
    this.#storage = storage;
  }

  /** @param {string} world */
  #key(world) {
    return `zonecast-world:${this.#url.host}:${world}`;
  }

  /**
   * Which world is at the address, and the tokens that are filed for it.
   * @returns {Promise<{world: string, tokens: string[]} | "starting" | null>} Null if it does not say.
   */
  async read() {
    try {
      const response = await fetch(this.#url, { signal: AbortSignal.timeout(TIMEOUT_MS) });
      if (response.status === STARTING) return "starting";
      const { world, guests } = await response.json();
      const lists = [this.#storage.get(this.#key(world)) ?? "", guests];
      return { world, tokens: lists.flatMap((list) => list.split(".")).filter(Boolean) };
    } catch {
      return null;
    }
  }

  /**
   * @param {string} world
   * @param {string[]} tokens
   */
  write(world, tokens) {
    const list = tokens.join(".");
    this.#storage.set(this.#key(world), list || null);
    // A page of another origin gets no cookie.
    if (this.#url.origin !== globalThis.location.origin) return;
    const secure = this.#url.protocol === "https:" && { "zonecast-secure": "1" };
    const headers = { "zonecast-guests": list, ...secure };
    const url = new URL(`${world}/${this.#url.search}`, this.#url);
    // The next visit writes it again.
    fetch(url, { method: "PUT", headers, keepalive: true }).catch(() => {});
  }
}
