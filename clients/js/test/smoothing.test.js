import assert from "node:assert/strict";
import { test } from "node:test";

import { spline } from "../zonecast.js";
import { Simulation, assertNear, distance } from "./support/simulation.js";

/** Shows a wolf, scripts it by ticks since then, and records `[time, position]` of each picture. */
async function film({ mode, seconds = 2, clock = "view", ...options }, first, script) {
  const { sim, server, world } = await Simulation.playing(options);
  if (mode) world.smoothing("wolf", mode);
  const [start, pictures] = [server.tick + 1, []];
  server.show({ handle: 1, id: 5, ...first });
  server.eachTick = (tick) => {
    const record = tick > start && script(tick - start, sim);
    if (record) server.record({ handle: 1, ...record });
  };
  sim.afterUpdate = () => {
    const wolf = world.entities.get(5);
    if (wolf) pictures.push([world.time[clock] - start, { ...wolf.position }]);
  };
  await sim.run(seconds * 1000);
  assert.ok(pictures.length > 60);
  return { pictures, wolf: world.entities.get(5) };
}

const strides = (pictures) => pictures.slice(1).map(([, at], n) => distance(at, pictures[n][1]));

test("with no late record, positions are exactly the protocol's", async () => {
  const turn = (tick) => tick === 20 && { x: 19 * 160, y: 320, vy: 320 };
  const { pictures, wolf } = await film({ jitter: 60 }, { x: 0, vx: 160 }, turn);
  for (const [time, position] of pictures) {
    const [x, y] = [Math.min(time, 19) * 160, Math.max(time - 19, 0) * 320].map(Math.round);
    assert.deepEqual(position, { x, y, z: 0 });
  }
  assert.deepEqual([wolf.velocity, wolf.facing], [{ x: 0, y: 6400, z: 0 }, Math.PI / 2]);
  assert.deepEqual(wolf.serverPosition, { x: 19 * 160, y: 320, z: 0 });
});

test("a late record blends in, and is exact again within 0.6 s", async () => {
  const { pictures } = await film({}, { x: 0, vx: 160 }, (tick, sim) => {
    if (tick === 10) sim.stall(400);
    return tick === 10 && { x: 9 * 160 };
  });
  assert.ok(
    pictures.some(([, { x }]) => x > 9 * 160 + 800),
    "it had coasted past",
  );
  assert.ok(Math.max(...strides(pictures)) < 300);
  assert.ok(pictures.every(([time, { x }]) => time < 16 + 12 || x === 9 * 160));
});

test("a teleport snaps in every mode, on time or late", async () => {
  for (const mode of ["linear", "extrapolate", "quadratic", "cubic"]) {
    for (const stallMs of [0, 400]) {
      const { pictures } = await film({ mode }, { x: 0 }, (tick, sim) => {
        if (tick === 10) sim.stall(stallMs);
        return tick === 10 && { x: 1600, snap: true };
      });
      assert.deepEqual(strides(pictures).filter(Boolean), [1600], `${mode}, ${stallMs} ms`);
    }
  }
});

test("extrapolation draws the present, and stops ten ticks past the newest frame", async () => {
  const options = { mode: "extrapolate", clock: "now" };
  const { pictures } = await film(options, { x: 0, vx: 160 }, (tick, sim) => {
    if (tick === 21) sim.stall(5000);
    return { x: tick * 160, vx: 160 };
  });
  for (const [time, { x }] of pictures) assertNear(x, Math.min(time, 30) * 160, 0.5);
  assert.equal(pictures.at(-1)[1].x, 30 * 160);
});

test("splines follow a circle more closely than straight lines do", async () => {
  const [radius, turn] = [1500, 0.3];
  const at = (time) => ({ x: radius * Math.cos(time * turn), y: radius * Math.sin(time * turn) });
  const record = (tick) => {
    const [now, before] = [at(tick), at(tick - 1)];
    return { ...now, vx: now.x - before.x, vy: now.y - before.y };
  };
  const worst = {};
  for (const mode of ["linear", "quadratic", "cubic"]) {
    const { pictures } = await film({ mode }, record(0), (tick) => tick % 2 === 0 && record(tick));
    // Curves are drawn a tick further behind, and wait for that at their first record.
    const lag = mode === "linear" ? 0 : 1;
    const errors = pictures.map(([time, position]) => distance(position, at(Math.max(time - lag, 0))));
    worst[mode] = Math.max(...errors);
  }
  assert.ok(worst.quadratic < worst.linear / 2, JSON.stringify(worst));
  assert.ok(worst.cubic < worst.linear / 2, JSON.stringify(worst));
});

test("an unknown smoothing is refused", async () => {
  const { world } = await Simulation.playing();
  assert.throws(() => world.smoothing("wolf", "bezier"), RangeError);
});

test("a spline passes through its points, and bends between them", () => {
  const points = [0, 1, 2, 3, 4].map((n) => ({ x: n * 100, y: n * n * 100, z: 0 }));
  for (const mode of ["linear", "quadratic", "cubic"]) {
    assert.deepEqual(
      [0, 1, 2, 3, 4].map((n) => spline(points, n / 4, mode)),
      points,
    );
    assert.deepEqual(
      [-1, NaN, 2].map((t) => spline(points, t, mode).x),
      [0, 0, 400],
    );
    assert.equal(spline(points, 1.5 / 4, mode).y, mode === "linear" ? 250 : 225);
    assert.deepEqual(spline([{ x: 1, y: 2 }], 0.5, mode), { x: 1, y: 2, z: 0 });
  }
  assert.throws(() => spline([], 0), RangeError);
  assert.throws(() => spline(points, 0, "bezier"), RangeError);
});
