// Copies of a browser's guest tokens, filed by the world's id rather than by its address. The one in
// `localStorage` outlasts a change of the socket's path. The one in a cookie outlasts a move to https,
// and Safari's clearing of what scripts have stored.

/** @import { SafeStorage } from "./storage.js" */

const TIMEOUT_MS = 5_000;
/** What a gateway says until it has a world. A proxy's own 503 may never end. */
const STARTING = "the world is not running yet\n";
const LOOPBACK = ["localhost", "127.0.0.1", "[::1]"];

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
      const body = await response.text();
      if (body === STARTING) return "starting";
      const { world, guests } = JSON.parse(body);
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
    const { origin, hostname, port } = this.#url;
    // Cookies ignore ports, and a game on a port of its own may share its host with strangers.
    if (origin !== globalThis.location.origin || (port && !LOOPBACK.includes(hostname))) return;
    const secure = this.#url.protocol === "https:" && { "zonecast-secure": "1" };
    const headers = { "zonecast-guests": list, ...secure };
    const url = new URL(`${world}/${this.#url.search}`, this.#url);
    // The next visit writes it again.
    fetch(url, { method: "PUT", headers, keepalive: true }).catch(() => {});
  }
}
