import assert from "node:assert/strict";
import { test } from "node:test";

import { PICTURE_MS, Simulation, assertNear, distance } from "./support/simulation.js";

test("a dash is drawn on the next picture, and is never corrected on any link", async () => {
  for (const [rtt, jitter] of [[0, 0], [20, 0], [150, 30]]) {
    const { sim, server, world } = await Simulation.playing({ rtt, jitter });
    for (let round = 0; round < 20; round++) {
      await sim.run(1100 + 3 * round);
      world.face(round % 2 ? 0 : Math.PI);
      const from = { ...world.me.position };
      assert.equal(world.use("dash"), true);
      await sim.run(PICTURE_MS);
      assert.ok(distance(from, world.me.position) > 0, `rtt ${rtt}, round ${round}`);
      assert.equal(world.use("dash"), false);
      await sim.run(500);
      assertNear(world.cooldown("dash"), 450, 50);
      assert.equal(distance(from, server.body.position), 3000);
    }
    assert.equal(world.stats.corrections, 0, `rtt ${rtt}`);
  }
});

test("a page that asks for an ability on each picture gets it as often as it may", async () => {
  const { sim, server, world } = await Simulation.playing({ rtt: 150 });
  sim.afterUpdate = () => world.use("dash");
  await sim.run(10_000);
  const ticks = server.all("input").map((input) => input[2]);
  assert.deepEqual(new Set(ticks.slice(1).map((tick, index) => tick - ticks[index])), new Set([20]));
});

test("a refusal says why, is taken back without a jump, and starts no cooldown", async () => {
  const { sim, server, world } = await Simulation.playing({ rtt: 150 });
  const [refusals, drawn] = [[], [0]];
  world.on("refused", (refusal) => refusals.push(refusal));
  sim.afterUpdate = () => drawn.push(world.me.position.x);
  server.refusal = "too tired";
  world.face(0);
  world.use("dash");
  await sim.run(900);
  assert.deepEqual(refusals, [{ ability: "dash", reason: "too tired" }]);
  assert.deepEqual([Math.max(...drawn) > 2000, drawn.at(-1), world.cooldown("dash")], [true, 0, 0]);
  // The dash itself goes 250 mm in a picture.
  assert.ok(drawn.slice(1).every((x, index) => Math.abs(x - drawn[index]) < 400));
});

test("a blink is one jump, an ability needs its cost, and a misspelt one is named", async () => {
  const { sim, world } = await Simulation.playing({ rtt: 150 });
  const drawn = new Set();
  sim.afterUpdate = () => drawn.add(world.me.position.x);
  world.face(0);
  assert.equal(world.use("blink"), true);
  await sim.run(900);
  assert.deepEqual([[...drawn], world.stats.corrections], [[3000], 0]);
  world.me.state.gold = 49;
  assert.equal(world.use("blink"), false);
  assert.throws(() => world.use("dsah"), /no ability "dsah", only: dash, blink/);
});
