import assert from "node:assert/strict";
import { test } from "node:test";

import { TICK_MS } from "./support/server.js";
import { PICTURE_MS, Simulation, assertNear } from "./support/simulation.js";

test("a timer fires at the same world time on any link, and knows how late it is", async () => {
  for (const rtt of [0, 100, 400]) {
    const { sim, server, world } = await Simulation.playing({ rtt, jitter: 10 });
    const [tick, fired] = [server.tick + 20, []];
    world.at(tick, (lateMs) => fired.push([lateMs, (server.time - tick) * TICK_MS]));
    await sim.run(2000);
    assert.equal(fired.length, 1);
    const [[lateMs, trulyLateMs]] = fired;
    assertNear(lateMs, PICTURE_MS / 2, PICTURE_MS / 2 + 0.5);
    assertNear(lateMs, trulyLateMs, 3);
  }
});

test("timers follow their own clock, fire in order, and can be cancelled", async () => {
  const { sim, server, world } = await Simulation.playing();
  const [tick, fired] = [server.tick + 20, []];
  for (const clock of ["view", "now", "own"]) world.at(tick, () => fired.push(clock), { clock });
  world.at(tick + 20.02, () => fired.push("second"));
  world.at(tick + 20.01, () => fired.push("first"));
  world.at(tick, () => fired.push("cancelled"))();
  await sim.run(3000);
  assert.deepEqual(fired, ["own", "now", "view", "first", "second"]);
  assert.throws(() => world.at(NaN, () => {}), RangeError);
  assert.throws(() => world.at(tick, () => {}, { clock: "wall" }), RangeError);
});

test("a timer for the past fires at once, and one that sets itself again cannot spin", async () => {
  const { world } = await Simulation.playing();
  const fired = [];
  const again = (lateMs) => (fired.push(lateMs), world.at(0, again));
  world.at(world.time.now - 4, again);
  assert.deepEqual(fired, [4 * TICK_MS]);
  world.update();
  assert.equal(fired.length, 2);
});

test("a restart of the world strands no timer and no glide", async () => {
  const { sim, server, world } = await Simulation.playing();
  const fired = [];
  world.at(server.tick + 1000, (lateMs) => fired.push(lateMs));
  const glide = world.glide({ from: { x: 0, y: 0 }, to: { x: 1, y: 0 }, arriveTick: 9999 });
  server.startWorld(0);
  await sim.run(1000);
  assert.deepEqual([fired, glide.arrived], [[0], true]);
});

test("a glide that starts late hurries, and arrives with one that started early", async () => {
  const { sim, server, world } = await Simulation.playing();
  const path = {
    from: { x: 0, y: 0 },
    to: { x: 8000, y: 0, z: 100 },
    arriveTick: server.tick + 40,
  };
  const early = world.glide(path);
  await sim.run(1000);
  const late = world.glide(path);
  assert.deepEqual(late.position, { x: 0, y: 0, z: 0 });
  await sim.run(500);
  assertNear(early.position.x, 6000, 250);
  assertNear(late.position.x, 4000, 250);
  sim.afterUpdate = () => {
    const due = world.time.now >= path.arriveTick;
    assert.deepEqual([early.arrived, late.arrived], [due, due]);
  };
  await sim.run(1000);
  for (const glide of [early, late, world.glide(path)]) assert.deepEqual(glide.position, path.to);
});
