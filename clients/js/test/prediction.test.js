import assert from "node:assert/strict";
import { test } from "node:test";

import { WALL_X } from "./support/server.js";
import { PICTURE_MS, Simulation, assertNear, distance } from "./support/simulation.js";

/** Turns and sometimes jumps, a few times a second. */
async function wander(sim, seconds) {
  for (let turn = 0; turn < seconds * 4; turn++) {
    const angle = sim.random() * 2 * Math.PI;
    sim.world.move({ x: Math.cos(angle), y: Math.sin(angle) });
    if (turn % 7 === 0) sim.world.jump();
    await sim.run(250);
  }
}

/** Records the distance that the character moves on screen with each picture. */
function strides(sim) {
  const seen = [];
  let last = { ...sim.world.me.position };
  sim.afterUpdate = () => {
    seen.push(distance(last, sim.world.me.position));
    last = { ...sim.world.me.position };
  };
  return seen;
}

test("the character moves within a tick, long before the server can know", async () => {
  const { sim, server, world } = await Simulation.playing({ rtt: 400 });
  world.move({ x: 1, y: 0 });
  await sim.run(50 + 2 * PICTURE_MS);
  assert.ok(world.me.position.x > 0);
  assert.deepEqual(world.me.velocity, { x: 5000, y: 0, z: 0 });
  assert.deepEqual([server.body.position.x, world.me.serverPosition.x], [0, 0]);
});

test("at 150 ms with jitter, what was drawn is what the server later decides", async () => {
  for (let seed = 0; seed < 10; seed++) {
    const { sim, server, world } = await Simulation.playing({ seed, rtt: 150, jitter: 30 });
    server.movement.acceleration = 60;
    server.teleport(WALL_X - 500, 0);
    await sim.run(500);
    const drawn = [];
    sim.afterUpdate = () => drawn.push([world.time.own, { ...world.me.position }]);
    await wander(sim, 30);
    sim.afterUpdate = () => {};
    await sim.run(1000);

    assert.deepEqual([world.stats.corrections, server.lateInputs], [0, 0], `seed ${seed}`);
    assert.ok(drawn.some(([, { z }]) => z > 0));
    for (const [time, position] of drawn) {
      const [from, to] = [0, 1].map((ahead) => server.path.get(Math.floor(time) + ahead));
      for (const axis of "xyz") {
        const truth = from[axis] + (to[axis] - from[axis]) * (time % 1);
        assertNear(position[axis], truth, 0.5, `seed ${seed}`);
      }
    }
  }
});

test("a wall stops the prediction where it stops the server", async () => {
  const { sim, server, world } = await Simulation.playing();
  server.teleport(WALL_X - 3000, 0);
  await sim.run(500);
  world.move({ x: 1, y: 0 });
  await sim.run(3000);
  assert.deepEqual([world.me.position.x, world.stats.corrections], [WALL_X - 400, 0]);
  assert.equal(world.me.velocity.x, 0);
});

test("input is sent when it changes, and renewed only while walking", async () => {
  const { sim, server, world } = await Simulation.playing();
  assert.deepEqual(server.all("input"), []);
  world.move({ x: 0, y: -3 });
  await sim.run(4000);
  world.move({ x: 0, y: 0 });
  await sim.run(10_000);
  const start = server.all("input")[0][2];
  assert.deepEqual(
    server.all("input").map(([, seq, tick, ...held]) => [seq, tick - start, ...held]),
    [
      [1, 0, 0, -1000, 192, false],
      [2, 30, 0, -1000, 192, false],
      [3, 60, 0, -1000, 192, false],
      [4, 80, 0, 0, 192, false],
    ],
  );
});

test("the character keeps the server's facing until the player aims or walks", async () => {
  const { sim, server, world } = await Simulation.playing();
  assert.equal(world.me.facing, Math.PI / 2);
  world.face(-Math.PI / 2);
  world.move({ x: 1, y: 0 });
  await sim.run(500);
  assert.deepEqual([server.facing, world.me.facing], [192, -Math.PI / 2]);
  world.face(null);
  await sim.run(500);
  assert.deepEqual([server.facing, world.me.facing], [0, 0]);
});

test("numbers that are not finite, or huge, steer safely", async () => {
  const { sim, server, world } = await Simulation.playing();
  for (const [bad, x] of [
    [NaN, 0],
    [Infinity, 0],
    [-Infinity, 0],
    [1.7e308, 707],
    [undefined, 0],
  ]) {
    world.move({ x: bad, y: bad });
    world.face(bad);
    world.update(bad);
    await sim.run(300);
    assert.equal(server.all("input").at(-1)?.[3] ?? 0, x);
    assert.ok([...Object.values(world.me.position), world.me.facing].every(Number.isFinite));
  }
  assert.deepEqual(world.me.position, server.body.position);
  assertNear(world.time.now, server.time, 0.5);
});

test("a correction blends in, and a teleport snaps", async () => {
  const { sim, server, world } = await Simulation.playing();
  const seen = strides(sim);
  server.disturb({ position: { x: 1000, y: 0, z: 0 } });
  await sim.run(800);
  assert.deepEqual([world.me.position.x, world.stats.corrections], [1000, 1]);
  assert.ok(Math.max(...seen.splice(0)) < 250);

  server.teleport(2000, 0);
  await sim.run(800);
  assert.deepEqual([seen.filter((stride) => stride > 0), world.stats.corrections], [[1000], 1]);
});

test("a correction blends in at ten pictures a second too", async () => {
  const { sim, server, world } = await Simulation.playing({ rtt: 0 });
  sim.drawing = false;
  const seen = new Set();
  server.disturb({ position: { x: 1000, y: 0, z: 0 } });
  for (let picture = 0; picture < 10; picture++) {
    await sim.run(100);
    world.update(sim.now);
    seen.add(world.me.position.x);
  }
  assert.deepEqual([...seen].slice(0, 2), [0, 594]);
  assert.equal(world.me.position.x, 1000);
});

test("inputs that arrive late are replayed as the server ran them", async () => {
  for (let seed = 0; seed < 10; seed++) {
    const { sim, server, world } = await Simulation.playing({ seed, jitter: 20 });
    for (let burst = 0; burst < 5; burst++) {
      sim.stall(600, ["up"]);
      await wander(sim, 1);
    }
    world.move({ x: 0, y: 0 });
    await sim.run(2000);
    assert.ok(server.lateInputs > 0 && world.stats.corrections > 0, `seed ${seed}`);
    assert.deepEqual(world.me.position, server.body.position, `seed ${seed}`);
  }
});

test("ticks cross 2^15, 2^16, 2^31 and 2^32 unnoticed", async () => {
  for (const bits of [15, 16, 31, 32, 40]) {
    const { sim, server, world } = await Simulation.playing({ firstTick: 2 ** bits - 100 });
    server.show({ handle: 1, id: 2 ** 53 - 1, x: 0, vx: 16 });
    const shownAt = server.tick + 1;
    await wander(sim, 5);
    world.send("fire");
    await sim.run(100);
    assert.deepEqual([world.stats.corrections, server.lateInputs], [0, 0], `2^${bits}`);
    assertNear(world.entities.get(2 ** 53 - 1).position.x, (world.time.view - shownAt) * 16, 0.5);
    assertNear(server.all("send")[0][4][0] / 256, server.time - 1.5, 1);
  }
});
