import assert from "node:assert/strict";
import { test } from "node:test";

import * as reference from "@msgpack/msgpack";

import { StreamDecoder, decode, encode } from "../zonecast/protocol/msgpack.js";

const SIZES = [0, 1, 15, 16, 31, 32, 255, 256, 65_535, 65_536];
const count = (size) => Array.from({ length: size }, (_, index) => index);
const edges = [5, 7, 8, 15, 16, 31, 32, 52].flatMap((bits) => [-1, 0, 1].map((n) => 2 ** bits + n));

const VALUES = [
  ...[null, true, false, 0, 1, -1, 1.5, -0.1, 1e308, 5e-324, 1_700_000_000_000],
  ...[Number.MAX_SAFE_INTEGER, Number.MIN_SAFE_INTEGER, ...edges, ...edges.map((edge) => -edge)],
  ...["é", "狼", "🐺", { nested: [{ deeper: [null, "x"] }, []] }],
  ...SIZES.map((size) => "x".repeat(size)),
  ...SIZES.map((size) => new Uint8Array(size).fill(7)),
  ...SIZES.map(count),
  ...SIZES.map((size) => Object.fromEntries(count(size).map((index) => [`k${index}`, index]))),
];

test("every type and size agrees with @msgpack/msgpack, byte for byte", () => {
  for (const value of VALUES) {
    const bytes = reference.encode(value);
    assert.deepEqual(encode(value), bytes);
    assert.deepEqual(decode(bytes), value);
  }
});

test("whole numbers survive as floats too", () => {
  for (const value of [1, 2 ** 32, 1_700_000_000_000, 2 ** 53 - 1]) {
    assert.equal(decode(reference.encode(value, { forceIntegerToFloat: true })), value);
  }
  assert.equal(decode(reference.encode(1.5, { forceFloat32: true })), 1.5);
});

test("integers past 2^53 lose nothing", () => {
  assert.equal(decode(encode(2 ** 53)), 2 ** 53);
  for (const value of [2n ** 53n + 1n, 2n ** 64n - 1n, -(2n ** 63n)]) {
    assert.equal(decode(encode(value)), value);
    assert.equal(reference.decode(encode(value), { useBigInt64: true }), value);
  }
});

test("JavaScript's oddities become what Rust expects", () => {
  assert.deepEqual(encode(-0), Uint8Array.of(0));
  assert.deepEqual(decode(encode({ kept: [undefined], dropped: undefined })), { kept: [null] });
  assert.deepEqual(decode(encode(new Map([[1, ["a"]]]))), { 1: ["a"] });
  assert.equal(decode(encode("\ufeffAda")), "\ufeffAda");
});

test("a __proto__ key is only a key", () => {
  const value = decode(encode(new Map([["__proto__", { admin: true }]])));
  assert.equal(Object.getPrototypeOf(value), Object.prototype);
  assert.equal(value.admin, undefined);
  assert.deepEqual(Object.keys(value), ["__proto__"]);
});

test("what the server would refuse does not encode", () => {
  const nested = (depth) => (depth === 0 ? 1 : [nested(depth - 1)]);
  const loop = {};
  loop.self = loop;
  const numbers = [NaN, Infinity, -Infinity, 2n ** 64n];
  for (const value of [...numbers, () => {}, Symbol(), new Date(0), new Set(), loop, nested(17)]) {
    assert.throws(() => encode(value), { code: "malformed" });
  }
  assert.deepEqual(decode(encode(nested(16))), nested(16));
});

test("cut, overlong and extension values do not decode", () => {
  const bytes = encode({ list: [1, 300, 2 ** 40, 1.5, "text", Uint8Array.of(1)] });
  const cut = count(bytes.length).map((length) => bytes.subarray(0, length));
  for (const bad of [...cut, [1, 2], [0xc1], [0xd4, 0, 0], [0xdd, 255, 255, 255, 255]]) {
    assert.throws(() => decode(Uint8Array.from(bad)), { code: "malformed" });
  }
});

test("a stream may be cut anywhere", () => {
  const values = [[1, "🐺"], [2, { a: 2 ** 40 }], [3]];
  const bytes = Uint8Array.from(values.flatMap((value) => [...encode(value)]));
  for (const cut of count(bytes.length)) {
    const stream = new StreamDecoder();
    const pieces = [bytes.subarray(0, cut), bytes.subarray(cut)];
    assert.deepEqual(
      pieces.flatMap((piece) => stream.push(piece)),
      values,
    );
  }
});

test("a map whose keys are not text or numbers keeps every entry", () => {
  const bag = new Map([[{ potion: 1 }, 5], [{ sword: 2n ** 60n }, 1], [[3, 4], 2], ["apple", 3]]);
  assert.deepEqual(decode(encode(bag)), {
    '{"potion":1}': 5,
    '{"sword":"1152921504606846976"}': 1,
    "[3,4]": 2,
    apple: 3,
  });
});
