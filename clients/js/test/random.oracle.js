// Holds the generator against the outputs of xoshiro128**, which are expected beside the checkout.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { random } from "../zonecast.js";

const REFERENCE = "../../../../shared/oracles/rng/xoshiro128starstar.json";

test("the generator gives the reference outputs", () => {
  const { state, outputs } = JSON.parse(readFileSync(new URL(REFERENCE, import.meta.url), "utf8"));
  assert.ok(outputs.length > 0);
  assert.deepEqual(
    outputs.map(() => random.next(state)),
    outputs,
  );
});
