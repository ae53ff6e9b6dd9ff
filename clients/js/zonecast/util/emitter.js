// Announces changes to a game's listeners. One that throws disturbs neither the SDK nor the rest.

import { guarded } from "./errors.js";

/** @template {{[Type in keyof Events]: unknown[]}} Events What each type's listeners are given. */
export class Emitter {
  /** @type {Record<keyof Events, Set<{listener: (...args: any) => unknown}>>} */
  #subscriptions;

  /** @param {(keyof Events)[]} types */
  constructor(types) {
    const entries = types.map((type) => [type, new Set()]);
    this.#subscriptions = Object.fromEntries(entries);
  }

  /** @param {keyof Events} type */
  hasListeners(type) {
    return this.#subscriptions[type].size > 0;
  }

  /**
   * @template {keyof Events} Type
   * @param {Type} type
   * @param {(...args: Events[Type]) => unknown} listener
   * @returns {() => void} Unsubscribes.
   */
  on(type, listener) {
    if (!Object.hasOwn(this.#subscriptions, type)) {
      const types = Object.keys(this.#subscriptions).join(", ");
      throw new RangeError(`there is no "${String(type)}" to listen to, only ${types}`);
    }
    const subscription = { listener };
    this.#subscriptions[type].add(subscription);
    return () => void this.#subscriptions[type].delete(subscription);
  }

  /**
   * @template {keyof Events} Type
   * @param {Type} type
   * @param {Events[Type]} args
   */
  emit(type, ...args) {
    const subscriptions = this.#subscriptions[type];
    for (const subscription of [...subscriptions]) {
      if (subscriptions.has(subscription)) guarded(subscription.listener, ...args);
    }
  }
}
