// Turns patches back into whole values. It keeps copies of its own to apply them to, so a value that
// a game has been given never changes, and a game that sorts one in place spoils nothing.

import { ZonecastError } from "../util/errors.js";
import { setOwn } from "./msgpack.js";

const [SET, REMOVE, SPLICE, DESCEND] = [0, 1, 2, 3];

/**
 * Changes `value` in place, and throws if the patch is not for such a value.
 * @param {any} value
 * @param {any[][]} patch
 */
export function applyPatch(value, patch) {
  const isList = Array.isArray(value);
  const isMap = Object.prototype.toString.call(value) === "[object Object]";
  for (const [verb, key, ...parts] of patch) {
    const has = (isList || isMap) && Object.hasOwn(value, key);
    if (verb === SET && isMap) {
      setOwn(value, key, parts[0]);
    } else if (verb === REMOVE && isMap && has) {
      delete value[key];
    } else if (verb === SPLICE && isList && key + parts[0] <= value.length) {
      value.splice(key, parts[0], ...parts.slice(1));
    } else if (verb === DESCEND && has) {
      applyPatch(value[key], parts[0]);
    } else {
      throw new ZonecastError("malformed", "a patch does not fit the value that it is for");
    }
  }
}

/** @type {(value: unknown) => unknown} */
const copy = (value) => (value && typeof value === "object" ? structuredClone(value) : value);

/** The fields that the server has sent since a welcome, by handle or by id. */
export class Baselines {
  /** @type {Map<number, unknown[]>} */
  #fields = new Map();

  /**
   * @param {number} handle
   * @param {unknown[]} values
   */
  meet(handle, values) {
    this.#fields.set(handle, values.map(copy));
  }

  /** @param {number} handle */
  forget(handle) {
    this.#fields.delete(handle);
  }

  /**
   * Takes a change, and returns each field's number and whole value.
   * @param {any[]} change A handle, and then a number and an update for each field.
   */
  changeAll([handle, ...parts]) {
    const fields = [];
    for (let at = 0; at + 1 < parts.length; at += 2) {
      fields.push(this.change(handle, parts[at], parts[at + 1]));
    }
    return fields;
  }

  /**
   * Takes one field of a change, and returns its number and its whole value.
   * @param {number} handle
   * @param {number} number Negative for a patch.
   * @param {any} update
   * @returns {[number, unknown]}
   */
  change(handle, number, update) {
    const values = this.#fields.get(handle) ?? [];
    const field = number < 0 ? -1 - number : number;
    if (number < 0) applyPatch(values[field], update);
    else values[field] = update;
    return [field, copy(values[field])];
  }
}
