import assert from "node:assert/strict";
import { test } from "node:test";

import { canonical, checksum } from "../zonecast/protocol/checksum.js";
import { encode } from "../zonecast/protocol/msgpack.js";

const nested = (depth, inner) => (depth === 0 ? inner : [nested(depth - 1, inner)]);

test("how a value was built does not change its checksum", () => {
  class Pair {
    b = 0;
    10 = 2n;
  }
  const same = [
    { b: -0, 10: 2, gone: undefined },
    new Pair(),
    new Map([
      [10, 2],
      ["b", 0],
    ]),
    Object.assign(Object.create(null), { 10: 2, b: 0 }),
  ];
  for (const value of same) assert.equal(checksum(value), checksum({ 10: 2, b: 0 }));
  assert.notEqual(checksum({ 10: 0, b: 2 }), checksum({ 10: 2, b: 0 }));
});

test("long values get the headers that MessagePack gives them", () => {
  for (const length of [0xffff, 0x10000]) {
    const values = ["a".repeat(length), new Uint8Array(length), Array(length).fill(1)];
    for (const value of values) assert.deepEqual(canonical(value), encode(value));
  }
});

test("what Rust could not hold is refused, and spoils nothing", () => {
  const before = checksum([1, 2]);
  for (const value of [NaN, [Infinity], new Set(), () => 1, 2n ** 64n, nested(17, 1)]) {
    assert.throws(() => checksum(value), { code: "malformed" });
  }
  checksum(nested(16, []));
  assert.equal(checksum([1, 2]), before);
});
