// Prediction among solids and tiles that come and go.

import assert from "node:assert/strict";
import { test } from "node:test";

import { createSolid } from "../zonecast/maths/solid.js";
import { Terrain } from "../zonecast/maths/terrain.js";
import { FENCE, TILES } from "./support/server.js";
import { Simulation } from "./support/simulation.js";

const EAST = { x: 1, y: 0 };
/** How far from a fence's centre it stops the player. */
const REACH = 500;

/** Puts a fence across y = 0 on the server, and returns a function that tells the client. */
function build(server, x, since, { blocking = 1, id = 5 } = {}) {
  server.terrain.solids.set(id, createSolid({ x, y: 0 }, [100, 2000, 0], blocking), since);
  return () => server.chunks(1, Math.floor(x / 8000), 0, [id, since, x % 8000, 0, blocking, null, FENCE, 0, 30, []]);
}

function setTiles(server, tiles, since) {
  server.terrain.tiles.setSquare({ x: 0, y: 0 }, tiles, since);
  server.chunks(1, 0, 0, [6, since, 0, 0, 0, null, TILES, 0, [0, 0], tiles]);
}

test("walking into a known fence causes no correction, and nor does its door opening", async () => {
  const { sim, server, world } = await Simulation.playing({ rtt: 150 });
  build(server, 3000, server.tick)();
  await sim.run(300);
  world.move(EAST);
  await sim.run(3000);
  assert.equal(world.me.position.x, 3000 - REACH);
  build(server, 3000, server.tick + 8, { blocking: 2 })();
  await sim.run(3000);
  assert.ok(world.me.position.x > 10_000);
  assert.equal(world.stats.corrections, 0);
});

test("a blink stops at a fence", async () => {
  const { sim, server, world } = await Simulation.playing({ rtt: 400 });
  build(server, 2000, server.tick)();
  world.face(0);
  await sim.run(600);
  world.use("blink");
  await sim.run(150);
  assert.deepEqual([world.me.position.x, server.body.position.x], [2000 - REACH, 0]);
});

test("a fence that arrives late is met on its tick, without waiting for an own", async () => {
  // On that tick the player has either not quite reached it, or is already in it and walks on.
  for (const [ahead, isStopped] of [[REACH, true], [REACH - 100, false]]) {
    const { sim, server, world } = await Simulation.playing({ rtt: 200 });
    world.move(EAST);
    await sim.run(500);
    const [x, ownAt] = [server.body.position.x + ahead, world.me.serverPosition.x];
    const tell = build(server, x, server.tick + 1);
    await sim.run(200);
    tell();
    await sim.run(800);
    assert.equal(world.me.serverPosition.x, ownAt);
    assert.deepEqual([world.me.position.x === x - REACH, world.stats.corrections], [isStopped, Number(isStopped)]);
    await sim.run(3000);
    assert.equal(world.stats.corrections, Number(isStopped));
  }
});

test("a replay still meets a fence that has gone since", async () => {
  const { sim, server, world } = await Simulation.playing();
  build(server, 1000, server.tick)();
  await sim.run(300);
  world.move(EAST);
  await sim.run(600);
  server.terrain.solids.set(5, null, server.tick + 6);
  server.chunks(1, 0, 0, [5, server.tick + 6]);
  await sim.run(600);
  build(server, 0, server.tick, { id: 7, blocking: 0 })();
  await sim.run(3000);
  assert.deepEqual([world.me.position.x > 10_000, world.stats.corrections], [true, 0]);
});

test("changed tiles slow and stop the prediction as they do the server", async () => {
  const { sim, server, world } = await Simulation.playing();
  server.teleport(0, 500);
  setTiles(server, { mud: [1, 2], rock: [7] }, server.tick);
  await sim.run(500);
  const speeds = new Set();
  sim.afterUpdate = () => speeds.add(world.me.velocity.x);
  world.move(EAST);
  await sim.run(5000);
  assert.deepEqual([world.me.position.x, speeds.has(2500), world.stats.corrections], [6600, true, 0]);
});

test("a tile that changes twice behind the player does not pull the player back", async () => {
  const { sim, server, world } = await Simulation.playing();
  server.teleport(0, 500);
  await sim.run(300);
  world.move(EAST);
  await sim.run(900);
  for (const tiles of [{ rock: [2] }, {}]) {
    setTiles(server, tiles, server.tick + 1);
    await sim.run(200);
  }
  await sim.run(3000);
  assert.equal(world.stats.corrections, 0);
});

test("building beside a player who stopped long ago does not move the player", async () => {
  const { sim, server, world } = await Simulation.playing();
  world.move(EAST);
  await sim.run(1500);
  world.move({ x: 0, y: 0 });
  await sim.run(10_000);
  build(server, server.body.position.x + 1000, server.tick)();
  await sim.run(1000);
  assert.deepEqual([world.me.position, world.stats.corrections], [server.body.position, 0]);
});

test("only a change near the player costs a replay", async (t) => {
  const { sim, server } = await Simulation.playing();
  const { mock } = t.mock.method(Terrain.prototype, "surfaceAt");
  const stepsAfter = async (tell) => {
    mock.resetCalls();
    tell();
    await sim.run(500);
    return mock.calls.filter((call) => call.this !== server.terrain).length;
  };
  server.eachTick = () => server.expiring(0, null, "tick", null);
  await sim.run(500);
  const usual = await stepsAfter(() => {});
  assert.equal(await stepsAfter(build(server, 20_000, server.tick)), usual);
  assert.ok((await stepsAfter(build(server, 2000, server.tick, { id: 6 }))) > usual + 20);
});

test("what has ended is forgotten, even while the player stands still", async (t) => {
  const { sim, server } = await Simulation.playing();
  const { mock } = t.mock.method(Terrain.prototype, "forgetBefore");
  const since = server.tick;
  build(server, 3000, since)();
  setTiles(server, { rock: [7] }, since);
  await sim.run(500);
  server.chunks(0, 0, 0);
  const remembered = async (ms) => {
    await sim.run(ms);
    const { solids, tiles } = mock.calls[0].this;
    const box = { min: { x: 0, y: 0 }, max: { x: 7999, y: 0 } };
    return [...solids.within(box, since), ...tiles.wallsWithin(box, since)].length;
  };
  assert.deepEqual([await remembered(1000), await remembered(5000)], [2, 0]);
});
