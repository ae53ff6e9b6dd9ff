// Holds the codec against kawanet/msgpack-test-suite, which is expected beside the checkout.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { decode, encode } from "../zonecast/protocol/msgpack.js";

const SUITE = "../../../../shared/oracles/msgpack/msgpack-test-suite.json";
const groups = JSON.parse(readFileSync(new URL(SUITE, import.meta.url), "utf8"));

const bytes = (hex) => Uint8Array.from(Buffer.from(hex.replaceAll("-", ""), "hex"));
const isFloat = (encoding) => encoding[0] === 0xca || encoding[0] === 0xcb;

function valueOf(sample) {
  if ("binary" in sample) return bytes(sample.binary);
  if ("bignum" in sample) return sample.number ?? BigInt(sample.bignum);
  return sample[Object.keys(sample).find((key) => key !== "msgpack")];
}

for (const [group, samples] of Object.entries(groups)) {
  test(group, () => {
    assert.ok(samples.length > 0);
    for (const sample of samples) {
      const encodings = sample.msgpack.map(bytes);
      if ("ext" in sample || "timestamp" in sample) {
        for (const unused of encodings) assert.throws(() => decode(unused), { code: "malformed" });
        continue;
      }
      const value = valueOf(sample);
      for (const encoding of encodings) assert.deepEqual(decode(encoding), value);
      const ours = encode(value);
      assert.ok(
        encodings.some((encoding) => Buffer.compare(encoding, ours) === 0),
        `${value}`,
      );
      assert.equal(isFloat(ours), typeof value === "number" && !Number.isInteger(value));
    }
  });
}
