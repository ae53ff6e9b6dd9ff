// MessagePack without extension types. Whole numbers always travel as integers, and none loses
// precision: one beyond 2^53 decodes as a bigint. The encoder refuses what the server would.

import { ZonecastError } from "../util/errors.js";

/** The deepest nesting of arrays and maps that the server accepts. */
export const MAX_DEPTH = 16;

const EXACT = 2n ** 53n;
const wideBytes = new Uint8Array(8);
const wide = new DataView(wideBytes.buffer);
const utf8Encoder = new TextEncoder();
// A leading U+FEFF is part of the string, not a mark to strip.
const utf8Decoder = new TextDecoder("utf-8", { ignoreBOM: true });

/** A value that is already encoded, to be copied into a message as it is. */
export class Packed {
  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.bytes = bytes;
  }
}

/** @param {string} message */
const malformed = (message) => new ZonecastError("malformed", message);

/** @param {string} text */
export function isAscii(text) {
  for (let at = 0; at < text.length; at++) if (text.charCodeAt(at) > 0x7f) return false;
  return true;
}

/** Writes each part of a value in its shortest form. Checksums use it on every frame. */
export class Writer {
  bytes = new Uint8Array(64);
  length = 0;

  /** @param {number} count */
  #reserve(count) {
    if (this.length + count <= this.bytes.length) return;
    const grown = new Uint8Array(2 * (this.length + count));
    grown.set(this.bytes);
    this.bytes = grown;
  }

  /** @param {Uint8Array} piece */
  append(piece) {
    this.#reserve(piece.length);
    this.bytes.set(piece, this.length);
    this.length += piece.length;
  }

  /**
   * A marker, then the lowest `width` bytes of `value`, which are at most 4.
   * @param {number} marker
   */
  marked(marker, value = 0, width = 0) {
    this.#reserve(5);
    const { bytes } = this;
    bytes[this.length++] = marker;
    for (let shift = 8 * width - 8; shift >= 0; shift -= 8) bytes[this.length++] = value >> shift;
  }

  /** @param {number | bigint} whole */
  integer(whole) {
    const value = Number(whole);
    if (value >>> 0 === value) {
      if (value < 0x80) return this.marked(value);
      if (value < 0x100) return this.marked(0xcc, value, 1);
      return value < 0x10000 ? this.marked(0xcd, value, 2) : this.marked(0xce, value, 4);
    }
    if ((value | 0) === value) {
      if (value >= -0x20) return this.marked(value);
      if (value >= -0x80) return this.marked(0xd0, value, 1);
      return value >= -0x8000 ? this.marked(0xd1, value, 2) : this.marked(0xd2, value, 4);
    }
    if (whole < -(2 ** 63) || whole >= 2 ** 64) throw malformed(`${whole} does not fit in 64 bits`);
    wide.setBigInt64(0, BigInt(whole));
    this.marked(value < 0 ? 0xd3 : 0xcf);
    this.append(wideBytes);
  }

  /** @param {number} value */
  float(value) {
    wide.setFloat64(0, value);
    this.marked(0xcb);
    this.append(wideBytes);
  }

  /**
   * @param {number} marker8 The marker for a length of one byte, which those for 2 and 4 follow.
   * @param {number} length
   */
  #size(marker8, length) {
    if (length < 0x100) this.marked(marker8, length, 1);
    else if (length < 0x10000) this.marked(marker8 + 1, length, 2);
    else this.marked(marker8 + 2, length, 4);
  }

  /** @param {Uint8Array} bytes */
  binary(bytes) {
    this.#size(0xc4, bytes.length);
    this.append(bytes);
  }

  /** @param {string} text */
  string(text) {
    const encoded = isAscii(text) ? null : utf8Encoder.encode(text);
    const { length } = encoded ?? text;
    if (length < 32) this.marked(0xa0 + length);
    else this.#size(0xd9, length);
    if (encoded) return this.append(encoded);
    this.#reserve(length);
    for (let at = 0; at < length; at++) this.bytes[this.length++] = text.charCodeAt(at);
  }

  /**
   * The header of an array, or else of a map.
   * @param {boolean} isArray
   * @param {number} count
   */
  header(isArray, count) {
    if (count < 16) this.marked((isArray ? 0x90 : 0x80) + count);
    else if (count < 0x10000) this.marked(isArray ? 0xdc : 0xde, count, 2);
    else this.marked(isArray ? 0xdd : 0xdf, count, 4);
  }

  /**
   * @param {unknown} value
   * @param {number} depthLeft
   * @returns {void}
   */
  value(value, depthLeft) {
    if (value === null || value === undefined) return this.marked(0xc0);
    if (typeof value === "boolean") return this.marked(value ? 0xc3 : 0xc2);
    if (typeof value === "number") {
      if (!Number.isFinite(value)) throw malformed(`${value} cannot be sent`);
      const fits = Number.isInteger(value) && value >= -(2 ** 63) && value < 2 ** 64;
      return fits ? this.integer(value) : this.float(value);
    }
    if (typeof value === "bigint") return this.integer(value);
    if (typeof value === "string") return this.string(value);
    if (value instanceof Uint8Array) return this.binary(value);
    if (value instanceof Packed) return this.append(value.bytes);

    if (depthLeft === 0) throw malformed(`a message may be nested at most ${MAX_DEPTH} deep`);
    const isArray = Array.isArray(value);
    const members = isArray ? value : pairsOf(value);
    this.header(isArray, members.length);
    for (const part of isArray ? members : members.flat()) this.value(part, depthLeft - 1);
  }
}

/**
 * @param {{}} value
 * @returns {[unknown, unknown][]}
 */
function pairsOf(value) {
  if (value instanceof Map) return [...value];
  // A Date, a Set or a function has no fields of its own, and would quietly become an empty map.
  const type = Object.prototype.toString.call(value).slice("[object ".length, -1);
  if (type !== "Object") throw malformed(`a value of type ${type} cannot be sent`);
  return Object.entries(value).filter(([, member]) => member !== undefined);
}

/**
 * @param {unknown} value
 * @param {number} [maxDepth]
 */
export function encode(value, maxDepth = MAX_DEPTH) {
  const writer = new Writer();
  writer.value(value, maxDepth);
  return writer.bytes.slice(0, writer.length);
}

/**
 * Sets a property whose name came from outside. Plain assignment to "__proto__" would replace the
 * object's prototype.
 * @param {object} object
 * @param {string} key
 * @param {unknown} value
 */
export function setOwn(object, key, value) {
  const descriptor = { value, writable: true, enumerable: true, configurable: true };
  Object.defineProperty(object, key, descriptor);
}

class Truncated extends ZonecastError {
  constructor() {
    super("malformed", "the message ends in the middle of a value");
  }
}

/** Reads big-endian numbers and MessagePack values, and never past the end. */
export class Reader {
  #bytes;
  #view;
  #at = 0;

  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.#bytes = bytes;
    this.#view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  /** How many bytes are unread. */
  get left() {
    return this.#bytes.length - this.#at;
  }

  /**
   * Passes over `count` bytes and returns where they start.
   * @param {number} count
   */
  #take(count) {
    if (count > this.left) throw new Truncated();
    this.#at += count;
    return this.#at - count;
  }

  /** @param {number} width 1, 2 or 4 bytes. */
  unsigned(width) {
    let value = 0;
    for (let at = this.#take(width); at < this.#at; at++) value = value * 256 + this.#bytes[at];
    return value;
  }

  /** @param {number} width 1, 2 or 4 bytes. */
  signed(width) {
    const unused = 32 - 8 * width;
    return (this.unsigned(width) << unused) >> unused;
  }

  /** @param {number} length */
  #span(length) {
    return this.#bytes.subarray(this.#take(length), this.#at);
  }

  /** @param {number} length */
  #array(length) {
    const array = [];
    while (array.length < length) array.push(this.value());
    return array;
  }

  /** @param {number} length */
  #map(length) {
    const map = {};
    for (let pair = 0; pair < length; pair++) setOwn(map, keyText(this.value()), this.value());
    return map;
  }

  /** @returns {any} */
  value() {
    const marker = this.unsigned(1);
    /** @param {number} narrowest The marker of the same type with a width of one byte. */
    const width = (narrowest) => 1 << (marker - narrowest);
    if (marker < 0x80) return marker;
    if (marker < 0x90) return this.#map(marker - 0x80);
    if (marker < 0xa0) return this.#array(marker - 0x90);
    if (marker < 0xc0) return utf8Decoder.decode(this.#span(marker - 0xa0));
    if (marker >= 0xe0) return marker - 0x100;
    switch (marker) {
      case 0xc0:
        return null;
      case 0xc2:
      case 0xc3:
        return marker === 0xc3;
      case 0xc4:
      case 0xc5:
      case 0xc6:
        return new Uint8Array(this.#span(this.unsigned(width(0xc4))));
      case 0xca:
        return this.#view.getFloat32(this.#take(4));
      case 0xcb:
        return this.#view.getFloat64(this.#take(8));
      case 0xcc:
      case 0xcd:
      case 0xce:
        return this.unsigned(width(0xcc));
      case 0xcf:
        return narrowed(this.#view.getBigUint64(this.#take(8)));
      case 0xd0:
      case 0xd1:
      case 0xd2:
        return this.signed(width(0xd0));
      case 0xd3:
        return narrowed(this.#view.getBigInt64(this.#take(8)));
      case 0xd9:
      case 0xda:
      case 0xdb:
        return utf8Decoder.decode(this.#span(this.unsigned(width(0xd9))));
      case 0xdc:
      case 0xdd:
        return this.#array(this.unsigned(2 * width(0xdc)));
      case 0xde:
      case 0xdf:
        return this.#map(this.unsigned(2 * width(0xde)));
      default:
        throw malformed(`the protocol does not use MessagePack type 0x${marker.toString(16)}`);
    }
  }
}

/** @param {bigint} value */
function narrowed(value) {
  return value >= -EXACT && value <= EXACT ? Number(value) : value;
}

/**
 * Decodes bytes that hold exactly one value.
 * @param {Uint8Array} bytes
 */
export function decode(bytes) {
  const reader = new Reader(bytes);
  const value = reader.value();
  if (reader.left > 0) throw malformed(`the message has ${reader.left} bytes after its end`);
  return value;
}

/** Decodes a stream of values that arrives in pieces, cut anywhere. */
export class StreamDecoder {
  #rest = new Uint8Array();

  /**
   * Returns the values that `piece` completes.
   * @param {Uint8Array} piece
   */
  push(piece) {
    const bytes = new Uint8Array(this.#rest.length + piece.length);
    bytes.set(this.#rest);
    bytes.set(piece, this.#rest.length);
    const reader = new Reader(bytes);
    const values = [];
    let left = reader.left;
    try {
      for (; left > 0; left = reader.left) values.push(reader.value());
    } catch (error) {
      if (!(error instanceof Truncated)) throw error;
    }
    this.#rest = bytes.subarray(bytes.length - left);
    return values;
  }
}

/**
 * An object's keys are text. As plain strings, all keys that are objects would be the same one.
 * @param {unknown} key
 */
function keyText(key) {
  if (typeof key !== "object") return String(key);
  return JSON.stringify(key, (_, part) => (typeof part === "bigint" ? String(part) : part));
}
