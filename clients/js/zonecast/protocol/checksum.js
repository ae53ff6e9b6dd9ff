// A checksum that is the same in Rust and here: XXH32 of a value's canonical MessagePack. It may
// run on every frame, so it writes into one buffer that it keeps.

import { ZonecastError } from "../util/errors.js";
import { MAX_DEPTH, Writer, isAscii } from "./msgpack.js";

const writer = new Writer();

/** @param {string} reason */
const refusal = (reason) => new ZonecastError("malformed", `there is no checksum: ${reason}`);

/** @param {number} value */
function putNumber(value) {
  if (Number.isInteger(value) && Math.abs(value) <= 0x20_0000_0000_0000) writer.integer(value);
  else if (Number.isFinite(value)) writer.float(value);
  else throw refusal(`${value} is not finite`);
}

/**
 * @param {boolean} isArray
 * @param {number} count
 * @param {number} depthLeft
 */
function putHeader(isArray, count, depthLeft) {
  if (count > 0 && depthLeft === 0) throw refusal(`it is nested more than ${MAX_DEPTH} deep`);
  writer.header(isArray, count);
}

/**
 * The order of the encodings of two ASCII strings, which start with their lengths.
 * @param {string} a
 * @param {string} b
 */
const byEncoding = (a, b) => a.length - b.length || (a < b ? -1 : 1);

/** @param {string[]} keys */
function sortAscii(keys) {
  // For the few fields of most objects, `sort` costs more than all the rest of the checksum.
  if (keys.length > 16) return void keys.sort(byEncoding);
  for (let next = 1; next < keys.length; next++) {
    const key = keys[next];
    let at = next;
    for (; at > 0 && byEncoding(keys[at - 1], key) > 0; at--) keys[at] = keys[at - 1];
    keys[at] = key;
  }
}

/**
 * @param {Record<string, unknown>} object
 * @param {number} depthLeft
 */
function putObject(object, depthLeft) {
  const keys = Object.keys(object).filter((key) => object[key] !== undefined);
  if (!keys.every(isAscii)) {
    return putPairs(
      keys.map((key) => [key, object[key]]),
      depthLeft,
    );
  }
  sortAscii(keys);
  putHeader(false, keys.length, depthLeft);
  for (const key of keys) {
    writer.string(key);
    putValue(object[key], depthLeft - 1);
  }
}

/**
 * A map with keys of any type, which can be put in order only once they are encoded.
 * @param {[unknown, unknown][]} pairs
 * @param {number} depthLeft
 */
function putPairs(pairs, depthLeft) {
  putHeader(false, pairs.length, depthLeft);
  const encoded = pairs.map(([key, value]) => {
    const start = writer.length;
    const isWhole = Number.isInteger(key) && Math.abs(Number(key)) <= 0x20_0000_0000_0000;
    putValue(isWhole || typeof key === "bigint" ? String(key) : key, depthLeft - 1);
    putValue(value, depthLeft - 1);
    const pair = writer.bytes.slice(start, writer.length);
    writer.length = start;
    return pair;
  });
  encoded.sort((a, b) => {
    let at = 0;
    while (at < a.length && a[at] === b[at]) at++;
    // No encoding is the start of another, so if one has ended, both have.
    return at < a.length ? a[at] - b[at] : 0;
  });
  for (const pair of encoded) writer.append(pair);
}

/**
 * @param {unknown} value
 * @param {number} depthLeft
 * @returns {void}
 */
function putValue(value, depthLeft) {
  if (typeof value === "number") return putNumber(value);
  if (typeof value === "string") return writer.string(value);
  if (typeof value === "boolean") return writer.marked(value ? 0xc3 : 0xc2);
  if (value === null || value === undefined) return writer.marked(0xc0);
  if (typeof value === "bigint") return writer.integer(value);
  if (Array.isArray(value)) {
    putHeader(true, value.length, depthLeft);
    for (let at = 0; at < value.length; at++) putValue(value[at], depthLeft - 1);
    return;
  }
  if (value.constructor !== Object) {
    if (value instanceof Map) return putPairs([...value], depthLeft);
    if (value instanceof Uint8Array) return writer.binary(value);
    // A Date, a Set or a function has no fields of its own, so all would have one checksum.
    const type = Object.prototype.toString.call(value).slice("[object ".length, -1);
    if (type !== "Object") throw refusal(`it holds a value of type ${type}`);
  }
  putObject(/** @type {Record<string, unknown>} */ (value), depthLeft);
}

const PRIME_1 = 0x9e3779b1 | 0;
const PRIME_2 = 0x85ebca77 | 0;
const PRIME_3 = 0xc2b2ae3d | 0;
const PRIME_4 = 0x27d4eb2f;
const PRIME_5 = 0x165667b1;

/** @type {(word: number, bits: number) => number} */
const rotate = (word, bits) => (word << bits) | (word >>> (32 - bits));

/** @type {(lane: number, word: number) => number} */
const absorb = (lane, word) => Math.imul(rotate((lane + Math.imul(word, PRIME_2)) | 0, 13), PRIME_1);

/**
 * XXH32, with a seed of 0, of bytes as they are.
 * @param {Uint8Array} bytes
 */
export function checksumOfBytes(bytes, end = bytes.length) {
  const view = new DataView(bytes.buffer, bytes.byteOffset, end);
  let at = 0;
  let hash = PRIME_5;
  if (end >= 16) {
    let [a, b, c, d] = [(PRIME_1 + PRIME_2) | 0, PRIME_2, 0, -PRIME_1];
    for (; at + 16 <= end; at += 16) {
      a = absorb(a, view.getInt32(at, true));
      b = absorb(b, view.getInt32(at + 4, true));
      c = absorb(c, view.getInt32(at + 8, true));
      d = absorb(d, view.getInt32(at + 12, true));
    }
    hash = rotate(a, 1) + rotate(b, 7) + rotate(c, 12) + rotate(d, 18);
  }
  hash = (hash + end) | 0;
  for (; at + 4 <= end; at += 4) {
    hash = Math.imul(rotate((hash + Math.imul(view.getInt32(at, true), PRIME_3)) | 0, 17), PRIME_4);
  }
  for (; at < end; at++) {
    hash = Math.imul(rotate((hash + Math.imul(bytes[at], PRIME_5)) | 0, 11), PRIME_1);
  }
  hash = Math.imul(hash ^ (hash >>> 15), PRIME_2);
  hash = Math.imul(hash ^ (hash >>> 13), PRIME_3);
  return (hash ^ (hash >>> 16)) >>> 0;
}

/**
 * The one MessagePack encoding of a value, as `pack::canonical` in Rust gives it.
 * @param {unknown} value
 * @returns {Uint8Array}
 */
export function canonical(value) {
  writer.length = 0;
  putValue(value, MAX_DEPTH);
  return writer.bytes.slice(0, writer.length);
}

/**
 * 32 bits that equal `checksum` in Rust for the same value. The order of an object's fields does
 * not count, nor does a field that is `undefined`. It finds accidents, and is no defence against
 * forgery. Throws a `ZonecastError` for NaN, an infinity, nesting more than 16 deep, or a value
 * that is not data, such as a `Set`.
 * @param {unknown} value
 * @returns {number}
 */
export function checksum(value) {
  writer.length = 0;
  putValue(value, MAX_DEPTH);
  return checksumOfBytes(writer.bytes, writer.length);
}
