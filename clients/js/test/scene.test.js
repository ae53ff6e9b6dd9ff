import assert from "node:assert/strict";
import { test } from "node:test";

import { Emitter } from "../zonecast/util/emitter.js";
import { Scene } from "../zonecast/world/scene.js";
import { Simulation, assertNear } from "./support/simulation.js";

test("others' news waits for the view time, and the player's own does not", async () => {
  const { sim, server, world } = await Simulation.playing();
  const [start, log] = [server.tick, []];
  server.eachTick = (tick) => {
    if (tick === start + 1) server.show({ handle: 1, id: 5, x: 1600 });
    if (tick !== start + 5) return;
    server.reliable(1, 1, 0, 20);
    server.reliable(1, 0, 2, 150);
    server.expiring(1, 1, "bite", { damage: 3 });
    server.leave(1);
  };
  for (const type of ["enter", "change", "event", "leave"]) {
    world.on(type, () =>
      log.push([type, Math.floor(world.time.view) - start, world.entities.size]),
    );
  }
  await sim.run(1000);
  const wolf = sim.heardOf("enter")[0];
  assert.deepEqual(sim.heard, [
    ["enter", wolf],
    ["change", world.me, "gold", 150, 100],
    ["change", wolf, "hp", 20, 30],
    ["event", { name: "bite", data: { damage: 3 }, from: wolf, tick: start + 4 }],
    ["leave", wolf],
  ]);
  assert.ok(log.splice(1, 1)[0][1] <= 3);
  assert.deepEqual(log, [
    ["enter", 1, 1],
    ["change", 5, 1],
    ["event", 5, 1],
    ["leave", 5, 0],
  ]);
  assert.deepEqual([wolf.id, wolf.kind, wolf.radius, wolf.position.x], [5, "wolf", 500, 1600]);
});

test("another's radius follows its body, and is its kind's again after that", async () => {
  const { sim, server, world } = await Simulation.playing();
  server.show({ handle: 1, id: 5, x: 0 });
  for (const [sent, drawn] of [
    [2000, 2000],
    [null, 500],
  ]) {
    server.reliable(5, 1, sent);
    await sim.run(500);
    assert.equal(world.entities.get(5).radius, drawn);
  }
});

test("an event follows the entrance of its entity, and names the player as me", async () => {
  const { sim, server, world } = await Simulation.playing();
  server.show({ handle: 1, id: 5, x: 0 });
  for (const handle of [1, 0, null, 9]) server.reliable(4, server.tick, handle, "howl", null);
  await sim.run(500);
  assert.equal(sim.heard[0][0], "enter");
  const sources = sim.heardOf("event").map(({ from }) => from);
  assert.deepEqual(sources, [world.entities.get(5), world.me, null, null]);
});

test("a large message arrives whole from its pieces", async () => {
  const { sim, server } = await Simulation.playing();
  server.reliableBytes = 37;
  server.reliable(4, server.tick, null, "story", "🐺".repeat(100));
  await sim.run(1000);
  assert.deepEqual(
    sim.heardOf("event").map(({ data }) => data),
    ["🐺".repeat(100)],
  );
});

test("an event that has arrived survives a welcome", async () => {
  const { sim, server } = await Simulation.playing();
  server.reliable(4, server.tick, null, "farewell", null);
  await sim.run(51);
  server.startWorld();
  await sim.run(60);
  assert.deepEqual(
    sim.heardOf("event").map(({ name }) => name),
    ["farewell"],
  );
});

test("an entity that flickers in and out, in bursts, leaves no ghost", async () => {
  const { sim, server, world } = await Simulation.playing();
  server.reliable(0, 1, 5, 1, 30);
  let turns = 0;
  server.eachTick = () => {
    if (turns++ >= 400) return;
    if (turns % 2 === 1) server.record({ handle: 1, x: turns * 16 });
    else server.leave(1);
    if (turns % 13 === 0) sim.stall(400);
  };
  await sim.run(22_000);
  const alternating = Array.from({ length: 400 }, (_, turn) => (turn % 2 ? "leave" : "enter"));
  assert.deepEqual(
    sim.heard.map(([type]) => type),
    alternating,
  );
  assert.equal(new Set(sim.heard.map(([, entity]) => entity)).size, 1);
  assert.equal(world.entities.size, 0);
});

test("however handles are reused, the screen shows the server's view of that tick", async () => {
  for (let seed = 0; seed < 20; seed++) {
    const { sim, server, world } = await Simulation.playing({ seed, jitter: 60 });
    const pick = (count) => 1 + Math.floor(sim.random() * count);
    const [slots, views] = [new Map(), new Map()];
    server.eachTick = (tick) => {
      const [handle, id] = [pick(3), pick(5)];
      const slot = slots.get(handle);
      const elsewhere = [...slots.values()].find((other) => other.id === id);
      if (slot?.id && sim.random() < 0.5) {
        if (slot.shown) server.leave(handle, slot.generation);
        else server.record({ handle, generation: slot.generation, x: slot.id * 160 });
        slot.shown = !slot.shown;
      } else {
        if (elsewhere) Object.assign(elsewhere, { id: null, shown: false });
        const generation = slot ? 1 - slot.generation : 0;
        slots.set(handle, { id, generation, shown: true });
        server.show({ handle, generation, id, hp: id, x: id * 160 });
        server.record({ handle, generation: 1 - generation, x: -16_000 });
      }
      views.set(
        tick,
        [...slots.values()].filter(({ shown }) => shown).map(({ id }) => id),
      );
    };
    sim.afterUpdate = () => {
      const ids = views.get(Math.floor(world.time.view)) ?? [];
      const seen = [...world.entities].map(([id, { state, position }]) => [
        id,
        state.hp,
        position.x,
      ]);
      assert.deepEqual(seen.sort(), ids.map((id) => [id, id, id * 160]).sort(), `seed ${seed}`);
    };
    await sim.run(10_000);
    assert.equal(sim.heardOf("enter").length - sim.heardOf("leave").length, world.entities.size);
  }
});

test("what the scene keeps does not grow with the time played or the entities met", () => {
  const scene = new Scene({}, new Emitter(["enter", "leave", "change", "event"]));
  const drawing = (view) => ({ view, present: view, curveTicks: 2, elapsedMs: 50, tickMs: 50 });
  scene.reset(drawing(0), [{ name: "wolf", radius: 1, height: 1, fields: [] }]);
  const still = { x: 0, y: 0, z: 0 };
  for (let tick = 0; tick < 5000; tick++) {
    const motion = { tick, position: still, velocity: still, facing: 0, snap: false };
    const meet = (handle) => ({ type: "meet", handle, id: tick * 2 + handle, kind: 0, values: [] });
    const records = [
      { handle: 1, generation: 0, motion },
      { handle: 2, generation: tick % 2, motion },
    ];
    const reliable = (tick === 0 ? [1, 2] : [2]).map(meet);
    scene.receive({ tick, reliable, motion: records, expiring: [] }, []);
    scene.advance(drawing(tick - 2));
  }
  assert.equal(scene.entities.size, 2);
  assert.ok(scene.backlog < 25, `${scene.backlog}`);
});

test("an entity that stood for 70,000 ticks moves when it is told to", async () => {
  const { sim, server, world } = await Simulation.playing();
  server.show({ handle: 1, id: 5, x: 160 });
  sim.drawing = false;
  await sim.run(70_000 * 50);
  server.record({ handle: 1, x: 192, vx: 32 });
  const movedAt = server.tick;
  sim.drawing = true;
  await sim.run(1000);
  assertNear(world.entities.get(5).position.x, 160 + 32 * (world.time.view - movedAt), 0.5);
});

test("a listener that throws disturbs nothing else", async (t) => {
  const reporter = globalThis.reportError ? [globalThis, "reportError"] : [console, "error"];
  const reported = t.mock.method(...reporter, () => {});
  const { sim, server, world } = await Simulation.playing();
  const stop = world.on("enter", () => assert.fail("a bug in the game"));
  const entered = [];
  world.on("enter", ({ id }) => entered.push(id));
  server.show({ handle: 1, id: 5, x: 0 });
  server.show({ handle: 2, id: 6, x: 0 });
  await sim.run(500);
  stop();
  server.show({ handle: 3, id: 7, x: 0 });
  await sim.run(500);
  assert.deepEqual([entered, reported.mock.callCount()], [[5, 6, 7], 2]);
  assert.throws(() => world.on("entre", () => {}), /only enter, leave/);
});
