// Lists where two states differ, in the same form as the server does.

import { canonical } from "../protocol/checksum.js";
import { decode } from "../protocol/msgpack.js";

/** More than this many are only counted. */
const MAX_LISTED = 20;
const BRIEF_CHARACTERS = 80;

/**
 * Whether the two have one checksum, by no accident.
 * @param {unknown} first
 * @param {unknown} second
 */
export function isAlike(first, second) {
  if (first === second) return true;
  const [a, b] = [canonical(first), canonical(second)];
  return a.length === b.length && a.every((byte, at) => byte === b[at]);
}

/**
 * A line for each place at which they differ, such as `units[3].hp: 5 and 7`.
 * @param {unknown} first
 * @param {unknown} second
 */
export function differences(first, second) {
  /** @type {string[]} */
  const found = [];
  compare("", decode(canonical(first)), decode(canonical(second)), found);
  if (found.length > MAX_LISTED) found.push(`and ${found.splice(MAX_LISTED).length} more`);
  return found;
}

/** @param {unknown} value */
const isList = (value) => Array.isArray(value) || value instanceof Uint8Array;
/** @param {unknown} value */
const isRecord = (value) => typeof value === "object" && value !== null && !isList(value);

/**
 * @param {string} path
 * @param {any} first Undefined where there is nothing.
 * @param {any} second
 * @param {string[]} found
 */
function compare(path, first, second, found) {
  if (isList(first) && isList(second)) {
    for (let index = 0; index < Math.max(first.length, second.length); index++) {
      compare(`${path}[${index}]`, first[index], second[index], found);
    }
  } else if (isRecord(first) && isRecord(second)) {
    for (const key of [...new Set([...Object.keys(first), ...Object.keys(second)])].sort()) {
      const [a, b] = [first, second].map((it) => (Object.hasOwn(it, key) ? it[key] : undefined));
      compare(path ? `${path}.${key}` : key, a, b, found);
    }
  } else if (first !== second) {
    found.push(`${path || "the state"}: ${brief(first)} and ${brief(second)}`);
  }
}

/** @param {unknown} value */
function brief(value) {
  if (value === undefined) return "nothing";
  if (typeof value === "bigint") return String(value);
  const text = JSON.stringify(value, (_, part) => {
    if (part instanceof Uint8Array) return [...part];
    return typeof part === "bigint" ? String(part) : part;
  });
  return text.length > BRIEF_CHARACTERS ? `${text.slice(0, BRIEF_CHARACTERS)}...` : text;
}
