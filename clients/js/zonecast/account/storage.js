// Storage that never fails. What it would not take is held in memory, so play goes on without it.

/** @typedef {Pick<Storage, "getItem" | "setItem" | "removeItem">} TokenStorage */

export class SafeStorage {
  #given;
  /** @type {Map<string, string | null>} */
  #unsaved = new Map();

  /** @param {TokenStorage | null | undefined} storage Undefined for `localStorage`. */
  constructor(storage) {
    this.#given = storage;
  }

  /** Even to look at `localStorage` throws where it is blocked. */
  get #storage() {
    return this.#given === undefined ? globalThis.localStorage : this.#given;
  }

  /** @param {string} key */
  get(key) {
    if (this.#unsaved.has(key)) return this.#unsaved.get(key) ?? null;
    try {
      return this.#storage?.getItem(key) || null;
    } catch {
      return null;
    }
  }

  /**
   * @param {string} key
   * @param {string | null} value Null removes it.
   */
  set(key, value) {
    this.#unsaved.set(key, value);
    try {
      const storage = this.#storage;
      if (!storage) return;
      if (value === null) storage.removeItem(key);
      else storage.setItem(key, value);
      this.#unsaved.delete(key);
    } catch {
      // It is blocked or full.
    }
  }
}
