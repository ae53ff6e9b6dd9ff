import assert from "node:assert/strict";
import { test } from "node:test";

import { Simulation } from "./support/simulation.js";

function showInCrowd(server, handle, id, x, hp = 30) {
  server.crowd([0, handle, id, 1, hp]);
  server.crowd({ handle, x });
}

test("whoever stays in view is the same entity on the way into a crowd and out", async () => {
  const { sim, server, world } = await Simulation.playing();
  server.show({ handle: 1, id: 5, x: 1600 });
  server.show({ handle: 2, id: 6, x: 3200 });
  await sim.run(500);
  const [stays, goes] = [5, 6].map((id) => world.entities.get(id));
  sim.heard.length = 0;

  server.crowd("clear");
  showInCrowd(server, 5000, 5, 1600, 20);
  showInCrowd(server, 5001, 7, 4800);
  await sim.run(500);
  const joins = world.entities.get(7);
  server.crowd("clear");
  server.show({ handle: 1, id: 5, x: 1600, hp: 20 });
  await sim.run(500);

  assert.deepEqual(sim.heard, [
    ["change", stays, "hp", 20, 30],
    ["enter", joins],
    ["leave", goes],
    ["leave", joins],
  ]);
  assert.deepEqual([...world.entities.values()], [stays]);
});

test("the player is not one of the crowd, even under a handle that another had", async () => {
  const { sim, server, world } = await Simulation.playing();
  showInCrowd(server, 5000, 5, 1600);
  await sim.run(200);
  server.crowd(5000);
  await sim.run(200);
  server.crowd([0, 5000, world.me.id, 0, "Ada", 100]);
  server.crowd({ handle: 5000, x: 0 });
  await sim.run(500);
  assert.deepEqual(
    sim.heard.map(([type]) => type),
    ["enter", "leave"],
  );
});

test("someone in a crowd who takes another handle stays on screen, and has events", async () => {
  const { sim, server, world } = await Simulation.playing();
  showInCrowd(server, 5000, 5, 1600);
  await sim.run(500);
  showInCrowd(server, 30_000, 5, 16_000);
  server.crowd(5000);
  server.expiring(0, 30_000, "blink", null);
  await sim.run(500);
  const wolf = world.entities.get(5);
  assert.deepEqual(
    sim.heard.map(([type]) => type),
    ["enter", "event"],
  );
  assert.deepEqual([wolf.position.x, sim.heardOf("event")[0].from], [16_000, wolf]);
});

test("a late update in a crowd is caught up with, and not jumped to", async () => {
  const { sim, server, world } = await Simulation.playing();
  showInCrowd(server, 5000, 5, 0);
  await sim.run(500);
  server.crowd({ handle: 5000, x: 2400 });
  const seen = [];
  for (let step = 0; step < 20; step++) {
    await sim.run(50);
    seen.push(world.entities.get(5).position.x);
  }
  const steps = seen.slice(1).map((x, index) => x - seen[index]);
  assert.ok(Math.max(...steps) <= 300, String(steps));
  assert.equal(seen.at(-1), 2400);
});
