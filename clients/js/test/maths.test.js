// Holds the deterministic maths against Rust's, on 100,000 seeded inputs for each function.

import assert from "node:assert/strict";
import { test } from "node:test";

import { CASES_PER_BLOCK, SEED, checksumDigests, digests, functions } from "./support/maths.js";
import { printedByRust } from "./support/vectors.js";

// Rust works in its own process while JavaScript works here.
const printing = printedByRust("maths", String(SEED));
const ours = Object.fromEntries(functions.map((one) => [one.name, digests(one)]));
ours.checksum = checksumDigests();
const theirs = await printing;

test("both languages have the same functions", () => {
  assert.deepEqual(Object.keys(ours).sort(), Object.keys(theirs).sort());
});

for (const [name, blocks] of Object.entries(ours)) {
  test(`${name} equals Rust's`, () => {
    assert.equal(blocks.length * CASES_PER_BLOCK, 100_000);
    const wrong = [...blocks.keys()].filter((block) => blocks[block] !== theirs[name][block]);
    assert.ok(wrong.length === 0, `seed ${SEED}: ${wrong.length} blocks differ, from ${wrong[0]}`);
  });
}
