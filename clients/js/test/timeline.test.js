import assert from "node:assert/strict";
import { test } from "node:test";

import { Clock } from "../zonecast/time/clock.js";
import { Timeline } from "../zonecast/time/timeline.js";
import { TICK_MS } from "./support/server.js";
import { PICTURE_MS, Simulation, assertNear, distance } from "./support/simulation.js";

/** Keeps frames coming, each with an event that holds its tick. */
function keepBusy(server) {
  server.eachTick = (tick) => server.expiring(0, null, "tick", tick);
}

/** Asserts that no time goes back, and returns each picture's step in milliseconds. */
function steps(sim) {
  const seen = [];
  let last = { ...sim.world.time };
  sim.afterUpdate = () => {
    for (const [name, time] of Object.entries(sim.world.time)) {
      assert.ok(time >= last[name], `${name} went back`);
      seen.push((time - last[name]) * TICK_MS);
    }
    last = { ...sim.world.time };
  };
  return seen;
}

test("pings come in a burst, then every 2 s", async () => {
  const sim = new Simulation();
  sim.connect();
  await sim.run(1000);
  assert.equal(sim.server.all("ping").length, 5);
  await sim.run(20_500);
  assert.equal(sim.server.all("ping").length, 15);
});

test("the clock is within 10 ms of the server's on a link with 30 ms of jitter", async () => {
  // The second figure puts all 30 ms on each direction.
  for (const jitter of [30, 60]) {
    for (let seed = 0; seed < 20; seed++) {
      const { sim, server, world } = await Simulation.playing({ seed, rtt: 150, jitter });
      if (jitter === 60) await sim.run(10_000);
      const errors = [];
      sim.afterUpdate = () => errors.push(Math.abs(world.time.now - server.time));
      await sim.run(40_000);
      assert.ok(errors.length > 1000, `only ${errors.length} updates`);
      const worst = Math.max(...errors);
      assert.ok(worst * TICK_MS <= 10, `seed ${seed}, jitter ${jitter}: ${worst * TICK_MS} ms`);
    }
  }
});

test("samples from before a slip of the server's clock are dropped at once", () => {
  const clock = new Clock();
  for (const [ping, offset] of [1000, 1000, 1000, 700].entries()) {
    const sentAt = ping * 2000;
    clock.pinged(ping, sentAt);
    clock.ponged(ping, sentAt + 20 + offset, sentAt + 40);
    assert.equal(clock.offset, offset);
  }
});

test("the lead and the delay cover the jitter, and stay within their bounds", async () => {
  for (const [rtt, jitter, frameTicks] of [
    [0, 0, 1],
    [150, 30, 1],
    [250, 120, 1],
    [100, 20, 5],
  ]) {
    for (let seed = 0; seed < 5; seed++) {
      const { sim, server, world } = await Simulation.playing({ seed, rtt, jitter, frameTicks });
      keepBusy(server);
      const [frames, label] = [frameTicks * TICK_MS + 1, `seed ${seed}, rtt ${rtt}`];
      sim.afterUpdate = () => {
        const lead = (world.time.own - server.time) * TICK_MS;
        assertNear(lead, rtt / 2 + jitter / 2, jitter + TICK_MS, label);
        const delay = (server.time - world.time.view) * TICK_MS - rtt / 2;
        assertNear(delay, frames + jitter * 0.6, jitter * 0.6 + 0.25, label);
      };
      await sim.run(30_000);
      const { stats } = world;
      assertNear(stats.rtt, rtt + jitter / 2, jitter / 2 + 0.01);
      assertNear(stats.jitter, jitter * 0.55, jitter * 0.45 + 0.01);
      assertNear(stats.inputLead, rtt / 2 + jitter - 27, jitter + 1);
      assertNear(stats.interpolationDelay, frames + jitter * 0.6, jitter * 0.6 + 0.01);
    }
  }
});

test("when the link or the pace changes, times adapt without a jump or a step back", async () => {
  const { sim, server, world } = await Simulation.playing({ rtt: 40 });
  keepBusy(server);
  const seen = steps(sim);
  Object.assign(sim, { rtt: 200, jitter: 40 });
  await sim.run(20_000);
  assert.ok(world.stats.inputLead > 80);
  Object.assign(sim, { rtt: 40, jitter: 0 });
  server.say("pace", 2);
  await sim.run(20_000);
  assertNear(world.stats.inputLead, 20 + 6 + PICTURE_MS - TICK_MS, 0.5);
  assertNear(world.stats.interpolationDelay, 101, 0.1);
  assertNear(Math.min(...seen), PICTURE_MS, PICTURE_MS / 4);
  assertNear(Math.max(...seen), PICTURE_MS, PICTURE_MS / 4);
});

test("a stall freezes the scene, which is current within 1 s of its end", async () => {
  for (const stallMs of [700, 2000, 8000]) {
    const { sim, server, world } = await Simulation.playing({ jitter: 20 });
    keepBusy(server);
    world.move({ x: 1, y: 0 });
    await sim.run(1000);
    steps(sim);
    const lastFrame = server.tick;
    sim.stall(stallMs);
    await sim.run(stallMs);
    assert.equal(world.time.view, lastFrame + 10);
    world.move({ x: 0, y: 0 });
    await sim.run(1000);
    assertNear((server.time - world.time.view) * TICK_MS, 115, 20, `${stallMs} ms`);
    assertNear((world.time.own - server.time) * TICK_MS, 45, 25, `${stallMs} ms`);
    assert.equal(sim.heardOf("event").at(-1).data, Math.floor(world.time.view));
    assert.equal(distance(world.me.position, server.body.position), 0);
    assert.equal(sim.sockets.length, 1);
  }
});

test("a background tab stays connected, stops walking, hears events and wakes current", async () => {
  const { sim, server, world } = await Simulation.playing();
  server.show({ handle: 1, id: 5, x: 0 });
  server.eachTick = (tick) => {
    server.record({ handle: 1, x: (tick % 100) * 16 });
    server.expiring(0, 1, "tick", tick);
  };
  world.move({ x: 1, y: 0 });
  await sim.run(1000);
  Object.assign(sim, { drawing: false, asleepUntil: sim.now + 300_000 });
  await sim.run(3000);
  const stoppedAt = server.body.position;
  await sim.run(297_000);
  assert.deepEqual([server.body.position, world.me.position], [stoppedAt, stoppedAt]);
  const ticks = sim.heardOf("event").map(({ data }) => data);
  assert.ok(ticks.every((tick, index) => tick === ticks[0] + index));
  assertNear(ticks.at(-1), server.tick, 5);

  sim.drawing = true;
  const start = sim.now;
  await sim.run(1000);
  assert.deepEqual([sim.heardOf("status"), world.stats.corrections], [[], 0]);
  assertNear(world.me.position.x - stoppedAt.x, (sim.now - start) * 5, 350);
  assertNear((server.time - world.time.view) * TICK_MS, 101, PICTURE_MS + 1);
});

test("a page that was frozen whole does not blame the socket when it wakes", async () => {
  const { sim, server, world } = await Simulation.playing();
  Object.assign(sim, { drawing: false, asleepUntil: sim.now + 300_000 });
  sim.stall(300_000, ["down"]);
  await sim.run(300_000);
  sim.drawing = true;
  await sim.run(1000);
  assert.deepEqual([sim.sockets.length, world.status], [1, "playing"]);
  assertNear((server.time - world.time.view) * TICK_MS, 101, PICTURE_MS + 1);
});

test("bytes a second include the WebSocket's framing", async () => {
  const { sim, server, world } = await Simulation.playing();
  server.eachTick = () => server.record({ handle: 1, x: 0 });
  await sim.run(3000);
  // A frame is 12 bytes and its header 2; the rest is a pong.
  assertNear(world.stats.bytesPerSecond, 20 * 14 + 4, 4);
});

test("pongs that sat out a stall are not believed, and a lost one does not end the pings", () => {
  const clock = new Clock();
  for (let ping = 0; ping < 5; ping++) clock.pinged(ping, 100 * ping);
  clock.ponged(0, 50, 100);
  for (let ping = 1; ping < 4; ping++) clock.ponged(ping, 8000, 8050);
  assert.deepEqual([clock.rtt, clock.offset], [100, 0]);
  assert.equal(clock.wantsPing(8100), true);
});

test("the input lead covers a stale timestamp, and a late input's penalty soon goes", () => {
  const timeline = new Timeline({ tick: 0, tickMs: TICK_MS, frameTicks: 1, delayTicks: 1 });
  let now = 0;
  const leadAfter = (ms) => {
    for (const end = now + ms; now < end; now += PICTURE_MS) timeline.advance(now, true);
    return timeline.leadMs;
  };
  const settled = leadAfter(5000);
  for (let count = 0; count < 5; count++) timeline.noteLateInput();
  assert.ok(leadAfter(1000) > settled + 40);
  assertNear(leadAfter(15_000), settled, 4);
  timeline.staleMs = 10;
  assertNear(leadAfter(15_000), settled + 10, 1);
});
