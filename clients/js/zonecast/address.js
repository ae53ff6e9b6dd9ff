// Where a world is, and the token that is kept for it.

/** @typedef {Pick<Storage, "getItem" | "setItem" | "removeItem">} TokenStorage */

/**
 * Resolves `url` as a link on the page would be, so that "ws" keeps a proxy's path prefix.
 * @param {string | URL} url
 */
export function socketAddress(url) {
  const page = globalThis.document?.baseURI ?? globalThis.location?.href;
  let address;
  try {
    address = new URL(url, page);
  } catch (cause) {
    throw new TypeError(`"${url}" is no address; outside a page it must be absolute`, { cause });
  }
  address.protocol = address.protocol.replace(/^http/, "ws");
  address.hash = "";
  if (!/^wss?:$/.test(address.protocol)) {
    throw new TypeError(`"${address}" is not a ws, wss, http or https address`);
  }
  return address.href;
}

/**
 * @param {string} address
 * @param {new (url: string) => any} [Socket]
 * @returns {() => WebSocket} Opens a new socket each time.
 */
export function dialler(address, Socket = globalThis.WebSocket) {
  if (!Socket) throw new TypeError("there is no global WebSocket; pass one as options.WebSocket");
  return () => new Socket(address);
}

/** One world's token. Storage that is blocked or full counts as none: play goes on without it. */
export class TokenStore {
  #key;
  #storage;

  /**
   * @param {string} address
   * @param {TokenStorage | null | undefined} storage Undefined for `localStorage`.
   */
  constructor(address, storage) {
    this.#key = `zonecast:${address}`;
    this.#storage = storage;
  }

  /**
   * @template Result
   * @param {(storage: TokenStorage) => Result} use
   */
  #attempt(use) {
    try {
      const storage = this.#storage === undefined ? globalThis.localStorage : this.#storage;
      return storage ? use(storage) : null;
    } catch {
      return null;
    }
  }

  load() {
    return this.#attempt((storage) => storage.getItem(this.#key)) || null;
  }

  /** @param {string} token */
  save(token) {
    this.#attempt((storage) => storage.setItem(this.#key, token));
  }

  forget() {
    this.#attempt((storage) => storage.removeItem(this.#key));
  }
}
