// Saving and loading a state. What is saved shares nothing with the state, or with what is loaded.

import { MAX_DEPTH, encode, setOwn } from "../protocol/msgpack.js";
import { ZonecastError } from "../util/errors.js";

/** @import { Rules } from "./rules.js" */

/** Learns its place on the way out, so that copying a good state keeps no track of where it is. */
class NotData extends Error {
  place = "";
}

/**
 * @param {any} value
 * @param {number} depthLeft
 * @returns {any}
 */
function copy(value, depthLeft) {
  if (typeof value !== "object" || value === null) {
    if (typeof value === "number" && !Number.isFinite(value)) throw new NotData(`is ${value}`);
    if (typeof value === "function" || typeof value === "symbol") {
      throw new NotData(`is a ${typeof value}`);
    }
    return value;
  }
  if (value instanceof Uint8Array) return new Uint8Array(value);
  const isArray = Array.isArray(value);
  if (!isArray && (Object.getPrototypeOf(value) ?? Object.prototype) !== Object.prototype) {
    throw new NotData(`is of class ${value.constructor?.name}, which save() has to make plain data`);
  }
  const keys = isArray ? null : Object.keys(value);
  const { length } = keys ?? value;
  if (length > 0 && depthLeft === 0) throw new NotData(`is nested more than ${MAX_DEPTH} deep`);
  /** @type {any} */
  const made = isArray ? [] : {};
  let at = 0;
  try {
    for (; at < length; at++) {
      const key = keys ? keys[at] : at;
      if (key === "__proto__") setOwn(made, key, copy(value[key], depthLeft - 1));
      else made[key] = copy(value[key], depthLeft - 1);
    }
  } catch (error) {
    if (error instanceof NotData) error.place = (keys ? `.${keys[at]}` : `[${at}]`) + error.place;
    throw error;
  }
  return made;
}

/**
 * Throws a `ZonecastError` that names the place of anything that is not plain data.
 * @param {Rules} rules
 * @param {unknown} state
 * @returns {unknown}
 */
export function save(rules, state) {
  try {
    return copy(rules.save ? rules.save(state) : state, MAX_DEPTH);
  } catch (error) {
    if (!(error instanceof NotData)) throw error;
    const message = `the match cannot be saved: state${error.place} ${error.message}`;
    throw new ZonecastError("malformed", message);
  }
}

/**
 * The state may keep parts of `saved`, so load each only once.
 * @param {Rules} rules
 * @param {unknown} saved
 */
export const load = (rules, saved) => (rules.load ? rules.load(saved) : saved);

/** @param {unknown} saved */
export const copySaved = (saved) => copy(saved, MAX_DEPTH);

/**
 * Keeps the order of an object's fields, which rules may go by. `encode` counts an empty array or
 * object as a level, where `save` and the server do not.
 * @param {unknown} saved
 */
export const packSaved = (saved) => encode(saved, MAX_DEPTH + 1);
