// A checksum that is the same in Rust and here: XXH32 of a value's canonical MessagePack. It may
// run on every frame, so it writes into one buffer that it keeps.

import { ZonecastError } from "../util/errors.js";
import { MAX_DEPTH, encode } from "./msgpack.js";

const utf8Encoder = new TextEncoder();
let bytes = new Uint8Array(1024);
let view = new DataView(bytes.buffer);
let end = 0;

/** @param {string} reason */
const refusal = (reason) => new ZonecastError("malformed", `there is no checksum: ${reason}`);

/** @param {number} count */
function reserve(count) {
  if (end + count <= bytes.length) return;
  const grown = new Uint8Array(2 * (end + count));
  grown.set(bytes);
  [bytes, view] = [grown, new DataView(grown.buffer)];
}

/** @param {Uint8Array} piece */
function append(piece) {
  reserve(piece.length);
  bytes.set(piece, end);
  end += piece.length;
}

/**
 * A marker, then the lowest `width` bytes of `value`.
 * @param {number} marker
 * @param {number} value
 * @param {number} width At most 4.
 */
function putMarked(marker, value, width) {
  reserve(5);
  bytes[end++] = marker;
  for (let shift = 8 * width - 8; shift >= 0; shift -= 8) bytes[end++] = value >> shift;
}

/** @param {number} value */
function putNumber(value) {
  if (value >>> 0 === value) {
    if (value < 0x80) return putMarked(value, 0, 0);
    if (value < 0x100) return putMarked(0xcc, value, 1);
    return value < 0x10000 ? putMarked(0xcd, value, 2) : putMarked(0xce, value, 4);
  }
  if ((value | 0) === value) {
    if (value >= -0x20) return putMarked(value, 0, 0);
    if (value >= -0x80) return putMarked(0xd0, value, 1);
    return value >= -0x8000 ? putMarked(0xd1, value, 2) : putMarked(0xd2, value, 4);
  }
  if (!Number.isFinite(value)) throw refusal(`${value} is not finite`);
  reserve(9);
  if (Number.isInteger(value) && Math.abs(value) <= 0x20_0000_0000_0000) {
    bytes[end] = value < 0 ? 0xd3 : 0xcf;
    view.setInt32(end + 1, Math.floor(value / 0x1_0000_0000));
    view.setInt32(end + 5, value);
  } else {
    bytes[end] = 0xcb;
    view.setFloat64(end + 1, value);
  }
  end += 9;
}

/** @param {string} text */
function isAscii(text) {
  for (let at = 0; at < text.length; at++) if (text.charCodeAt(at) > 0x7f) return false;
  return true;
}

/**
 * @param {number} marker8 The marker for a length of one byte, which those for 2 and 4 follow.
 * @param {number} length
 */
function putLength(marker8, length) {
  if (length < 0x100) putMarked(marker8, length, 1);
  else if (length < 0x10000) putMarked(marker8 + 1, length, 2);
  else putMarked(marker8 + 2, length, 4);
}

/** @param {string} text */
function putString(text) {
  const encoded = isAscii(text) ? null : utf8Encoder.encode(text);
  const { length } = encoded ?? text;
  if (length < 32) putMarked(0xa0 + length, 0, 0);
  else putLength(0xd9, length);
  if (encoded) return append(encoded);
  reserve(length);
  for (let at = 0; at < length; at++) bytes[end++] = text.charCodeAt(at);
}

/**
 * The header of an array or a map.
 * @param {number} empty The marker of an empty one.
 * @param {number} marker16
 * @param {number} count
 * @param {number} depthLeft
 */
function putCount(empty, marker16, count, depthLeft) {
  if (count > 0 && depthLeft === 0) throw refusal(`it is nested more than ${MAX_DEPTH} deep`);
  if (count < 16) putMarked(empty + count, 0, 0);
  else if (count < 0x10000) putMarked(marker16, count, 2);
  else putMarked(marker16 + 1, count, 4);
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
  putCount(0x80, 0xde, keys.length, depthLeft);
  for (const key of keys) {
    putString(key);
    putValue(object[key], depthLeft - 1);
  }
}

/**
 * A map with keys of any type, which can be put in order only once they are encoded.
 * @param {[unknown, unknown][]} pairs
 * @param {number} depthLeft
 */
function putPairs(pairs, depthLeft) {
  putCount(0x80, 0xde, pairs.length, depthLeft);
  const encoded = pairs.map(([key, value]) => {
    const start = end;
    const isWhole = Number.isInteger(key) && Math.abs(Number(key)) <= 0x20_0000_0000_0000;
    putValue(isWhole || typeof key === "bigint" ? String(key) : key, depthLeft - 1);
    putValue(value, depthLeft - 1);
    const pair = bytes.slice(start, end);
    end = start;
    return pair;
  });
  encoded.sort((a, b) => {
    let at = 0;
    while (at < a.length && a[at] === b[at]) at++;
    // No encoding is the start of another, so if one has ended, both have.
    return at < a.length ? a[at] - b[at] : 0;
  });
  encoded.forEach(append);
}

/**
 * @param {unknown} value
 * @param {number} depthLeft
 * @returns {void}
 */
function putValue(value, depthLeft) {
  if (typeof value === "number") return putNumber(value);
  if (typeof value === "string") return putString(value);
  if (typeof value === "boolean") return putMarked(value ? 0xc3 : 0xc2, 0, 0);
  if (value === null || value === undefined) return putMarked(0xc0, 0, 0);
  if (typeof value === "bigint") return append(encode(value));
  if (Array.isArray(value)) {
    putCount(0x90, 0xdc, value.length, depthLeft);
    for (let at = 0; at < value.length; at++) putValue(value[at], depthLeft - 1);
    return;
  }
  if (value.constructor !== Object) {
    if (value instanceof Map) return putPairs([...value], depthLeft);
    if (value instanceof Uint8Array) {
      putLength(0xc4, value.length);
      return append(value);
    }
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

/** @type {(lane: number, at: number) => number} */
const absorb = (lane, at) => {
  return Math.imul(rotate((lane + Math.imul(view.getInt32(at, true), PRIME_2)) | 0, 13), PRIME_1);
};

/** XXH32, with a seed of 0, of what has been written. */
function xxh32() {
  let at = 0;
  let hash = PRIME_5;
  if (end >= 16) {
    let [a, b, c, d] = [(PRIME_1 + PRIME_2) | 0, PRIME_2, 0, -PRIME_1];
    for (; at + 16 <= end; at += 16) {
      a = absorb(a, at);
      b = absorb(b, at + 4);
      c = absorb(c, at + 8);
      d = absorb(d, at + 12);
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
 * XXH32 of bytes as they are. A file may be large, so it is not copied into the buffer.
 * @param {Uint8Array} file
 */
export function checksumOfBytes(file) {
  const kept = { bytes, view };
  bytes = /** @type {Uint8Array<ArrayBuffer>} */ (file);
  view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  end = bytes.length;
  const sum = xxh32();
  ({ bytes, view } = kept);
  return sum;
}

/**
 * The one MessagePack encoding of a value, as `pack::canonical` in Rust gives it.
 * @param {unknown} value
 * @returns {Uint8Array}
 */
export function canonical(value) {
  end = 0;
  putValue(value, MAX_DEPTH);
  return bytes.slice(0, end);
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
  end = 0;
  putValue(value, MAX_DEPTH);
  return xxh32();
}
