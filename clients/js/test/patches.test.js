import assert from "node:assert/strict";
import { test } from "node:test";

import { applyPatch } from "../zonecast/protocol/patch.js";
import { Simulation } from "./support/simulation.js";

const changes = (sim) => sim.heard.filter(([type]) => type === "change").map((all) => all.slice(2));

test("a patch is announced as a new value, and the previous one is untouched", async () => {
  const { sim, server, world } = await Simulation.playing();
  server.reliable(1, 0, 2, [{ count: 1 }, { count: 2 }]);
  server.reliable(1, 0, 1, 99, -3, [[3, 1, [[0, "count", 3]]]]);
  await sim.run(200);
  assert.deepEqual(changes(sim).slice(1), [
    ["hp", 99, 100],
    ["gold", [{ count: 1 }, { count: 3 }], [{ count: 1 }, { count: 2 }]],
  ]);
  assert.equal(world.me.state.gold, changes(sim).at(-1)[1]);
});

test("another entity's patches add up, whatever the game does to its values", async () => {
  const { sim, server, world } = await Simulation.playing();
  server.show({ handle: 1, id: 5, x: 0, hp: [3, 1, 2] });
  await sim.run(500);
  world.entities.get(5).state.hp.sort();
  server.leave(1);
  await sim.run(500);
  server.reliable(1, 1, -1, [[2, 0, 1]]);
  server.reliable(1, 1, -1, [[2, 2, 0, 7, 8]]);
  server.record({ handle: 1, x: 0 });
  await sim.run(500);
  assert.deepEqual(world.entities.get(5).state.hp, [1, 2, 7, 8]);
});

test("after a welcome, patches apply to the state that it brought", async () => {
  const { sim, server, world } = await Simulation.playing();
  server.reliable(1, 0, 2, ["old"]);
  await sim.run(200);
  server.state = ["Ada", 100, ["new"]];
  server.startWorld();
  server.reliable(1, 0, -3, [[2, 1, 0, "newer"]]);
  await sim.run(500);
  assert.deepEqual(world.me.state.gold, ["new", "newer"]);
});

test("a key named __proto__ is data, and no patch reaches a prototype", () => {
  const value = {};
  assert.throws(() => applyPatch(value, [[3, "__proto__", [[0, "evil", 1]]]]), /does not fit/);
  applyPatch(value, [
    [0, "__proto__", {}],
    [3, "__proto__", [[0, "evil", 1]]],
  ]);
  assert.deepEqual(Object.entries(value), [["__proto__", { evil: 1 }]]);
  assert.deepEqual([value.evil, {}.evil], [undefined, undefined]);
});

test("a patch that does not fit ends the connection instead of showing a wrong value", async () => {
  const { sim, server, world } = await Simulation.playing();
  server.reliable(1, 0, -3, [[2, 0, 1]]);
  await sim.run(200);
  assert.deepEqual([world.status, sim.heard.at(-1)[2].code], ["closed", "malformed"]);
});
