// MessagePack without extension types. Whole numbers always travel as integers, and none loses
// precision: one beyond 2^53 decodes as a bigint. The encoder refuses what the server would.

import { ZonecastError } from "../util/errors.js";

/** The deepest nesting of arrays and maps that the server accepts. */
export const MAX_DEPTH = 16;

const EXACT = 2n ** 53n;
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

class Writer {
  bytes = new Uint8Array(64);
  length = 0;

  /** @param {ArrayLike<number>} bytes */
  append(bytes) {
    const end = this.length + bytes.length;
    if (end > this.bytes.length) {
      const grown = new Uint8Array(2 * end);
      grown.set(this.bytes);
      this.bytes = grown;
    }
    this.bytes.set(bytes, this.length);
    this.length = end;
  }

  /**
   * A marker, then `value` in `width` bytes of two's complement.
   * @param {number} marker
   * @param {number | bigint} value
   * @param {number} width
   */
  marked(marker, value, width) {
    const bytes = [marker];
    for (let byte = width - 1; byte >= 0; byte--) {
      bytes.push(Number((BigInt(value) >> BigInt(8 * byte)) & 0xffn));
    }
    this.append(bytes);
  }

  /** @param {number | bigint} value */
  integer(value) {
    if (value >= -32 && value < 128) return this.append([Number(value) & 0xff]);
    for (const [index, width] of [1, 2, 4, 8].entries()) {
      const range = 2 ** (8 * width);
      if (value >= 0 && value < range) return this.marked(0xcc + index, value, width);
      if (value < 0 && value >= -range / 2) return this.marked(0xd0 + index, value, width);
    }
    throw malformed(`${value} does not fit in 64 bits`);
  }

  /** @param {number} value */
  number(value) {
    if (!Number.isFinite(value)) throw malformed(`${value} cannot be sent`);
    if (Number.isInteger(value) && value >= -(2 ** 63) && value < 2 ** 64) {
      return this.integer(value);
    }
    const float = new DataView(new ArrayBuffer(8));
    float.setFloat64(0, value);
    this.marked(0xcb, float.getBigUint64(0), 8);
  }

  /**
   * A length in 16 or 32 bits, whose markers are neighbours for every type.
   * @param {number} marker16
   * @param {number} length
   */
  long(marker16, length) {
    if (length < 0x10000) this.marked(marker16, length, 2);
    else this.marked(marker16 + 1, length, 4);
  }

  /**
   * @param {number} marker8
   * @param {Uint8Array} bytes
   */
  sized(marker8, bytes) {
    if (bytes.length < 0x100) this.marked(marker8, bytes.length, 1);
    else this.long(marker8 + 1, bytes.length);
    this.append(bytes);
  }

  /** @param {string} text */
  string(text) {
    const bytes = utf8Encoder.encode(text);
    if (bytes.length >= 32) return this.sized(0xd9, bytes);
    this.append([0xa0 + bytes.length, ...bytes]);
  }

  /**
   * @param {unknown} value
   * @param {number} depthLeft
   * @returns {void}
   */
  value(value, depthLeft) {
    if (value === null || value === undefined) return this.append([0xc0]);
    if (typeof value === "boolean") return this.append([value ? 0xc3 : 0xc2]);
    if (typeof value === "number") return this.number(value);
    if (typeof value === "bigint") return this.integer(value);
    if (typeof value === "string") return this.string(value);
    if (value instanceof Uint8Array) return this.sized(0xc4, value);
    if (value instanceof Packed) return this.append(value.bytes);
    if (depthLeft === 0) throw malformed(`a message may be nested at most ${MAX_DEPTH} deep`);
    const isArray = Array.isArray(value);
    const members = isArray ? value : pairsOf(value);
    if (members.length < 16) this.append([(isArray ? 0x90 : 0x80) + members.length]);
    else this.long(isArray ? 0xdc : 0xde, members.length);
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
