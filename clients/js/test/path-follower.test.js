import assert from "node:assert/strict";
import { test } from "node:test";

import { WALL_X } from "./support/server.js";
import { Simulation, distance } from "./support/simulation.js";

const START = { x: WALL_X - 6000, y: 44_000 };
const GOAL = { x: WALL_X + 9000, y: 45_123 };
const AROUND = [{ x: WALL_X - 500, y: 50_500 }, { x: WALL_X + 1500, y: 50_500 }, GOAL];

async function besideTheWall(movement = {}) {
  const playing = await Simulation.playing({ rtt: 150, jitter: 20 });
  Object.assign(playing.server.movement, movement);
  playing.server.teleport(START.x, START.y);
  await playing.sim.run(500);
  return playing;
}

function sendPath(server, corners) {
  const path = [server.snaps, corners.map(({ x, y }) => [x, y])];
  server.reliable(4, server.tick + 1, 0, "zonecast.path", path);
}

for (const [acceleration, mostInputs] of [[0, 12], [100, 30], [15, 45]]) {
  test(`a path is walked to its end and no farther, at acceleration ${acceleration}`, async () => {
    const { sim, server, world } = await besideTheWall({ acceleration });
    sim.afterUpdate = () => world.move({ x: 0, y: 0 });
    sendPath(server, AROUND);
    await sim.run(300);
    assert.deepEqual(world.path, AROUND);
    await sim.run(3500);
    assert.deepEqual(world.path, [GOAL]);
    await sim.run(4000);

    assert.ok(distance(server.body.position, GOAL) <= 25, JSON.stringify(server.body));
    assert.ok([...server.path.values()].every(({ x }) => x <= GOAL.x + 25));
    assert.deepEqual(world.me.position, server.body.position);
    assert.deepEqual([world.path, world.stats.corrections, sim.heardOf("event")], [[], 0, []]);
    assert.ok(server.all("input").length <= mostInputs, `${server.all("input").length} inputs`);
  });
}

test("a page that draws six times a second still stops at the end", async () => {
  const { sim, server, world } = await besideTheWall();
  sim.drawing = false;
  sendPath(server, AROUND);
  for (let picture = 0; picture < 60; picture++) {
    await sim.run(165);
    world.update(sim.now);
  }
  assert.ok(distance(server.body.position, GOAL) <= 25, JSON.stringify(server.body));
  assert.deepEqual(world.path, []);
});

const ENDINGS = {
  steering: ({ world }) => [-1, 0].forEach((x) => world.move({ x, y: 0 })),
  "a teleport": ({ server }) => server.teleport(0, 0),
  "a restart of the world": ({ server }) => server.startWorld(),
  "a wall in the way": ({ server }) => sendPath(server, [{ x: GOAL.x, y: 20_000 }, GOAL]),
};
for (const [cause, end] of Object.entries(ENDINGS)) {
  test(`a path is given up after ${cause}`, async () => {
    const playing = await besideTheWall();
    const { sim, server, world } = playing;
    sendPath(server, AROUND);
    await sim.run(600);
    assert.equal(world.path.length, 3);
    end(playing);
    await sim.run(cause === "a wall in the way" ? 20_000 : 500);
    assert.deepEqual([world.path, server.body.walk], [[], { x: 0, y: 0 }]);
    assert.ok(server.body.position.x < WALL_X);
  });
}

test("a path that comes while the player steers, or after a teleport, is not walked", async () => {
  const { sim, server, world } = await besideTheWall();
  world.move({ x: -1, y: 0 });
  sendPath(server, AROUND);
  await sim.run(300);
  world.move({ x: 0, y: 0 });
  assert.deepEqual(world.path, []);

  sendPath(server, AROUND);
  server.teleport(0, 0);
  await sim.run(300);
  assert.deepEqual(world.path, []);
});

test("a path that was found after a teleport is walked, however late that is told", async () => {
  const { sim, server, world } = await besideTheWall();
  server.teleport(0, 0);
  server.reliable(4, server.tick - 1, 0, "zonecast.path", [server.snaps, [[9000, 0]]]);
  await sim.run(300);
  assert.deepEqual(world.path, [{ x: 9000, y: 0 }]);
});
