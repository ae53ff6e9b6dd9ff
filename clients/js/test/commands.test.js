import assert from "node:assert/strict";
import { test } from "node:test";

import { Simulation, watch } from "./support/simulation.js";

const count = (length) => Array.from({ length }, (_, index) => index);

test("a call resolves with the reply, or rejects with the game's reason", async () => {
  const { sim, server, world } = await Simulation.playing();
  server.answer = (name, args) => (name === "give" ? [true, args.gold] : [false, "too far"]);
  const [given, taken] = [watch(world.call("give", { gold: 5 })), watch(world.call("take"))];
  await sim.run(200);
  assert.equal(given.value, 5);
  assert.deepEqual([taken.error.code, taken.error.message], ["refused", "too far"]);
});

test("calls run once and in order, wherever the connection breaks", async () => {
  for (let breakAt = 0; breakAt <= 200; breakAt += 20) {
    const { sim, server, world } = await Simulation.playing();
    const args = { n: 0 };
    const calls = [watch(world.call("give", args))];
    args.n = 99;
    await sim.run(breakAt);
    sim.socket.isCut = true;
    sim.socket.onclose({ code: 1006, reason: "" });
    calls.push(watch(world.call("give", { n: 1 })));
    await sim.run(2000);
    assert.deepEqual(server.ran, [{ n: 0 }, { n: 1 }], `broken after ${breakAt} ms`);
    assert.deepEqual(
      calls.map(({ value }) => value),
      server.ran,
    );
  }
});

test("unanswered calls go again after a welcome, without their sight", async () => {
  const { sim, server, world } = await Simulation.playing();
  server.holdReplies = true;
  const calls = count(3).map((n) => watch(world.call("give", n)));
  await sim.run(200);
  server.reliable(2, 2, true, 1);
  await sim.run(200);
  server.stopWorld();
  server.holdReplies = false;
  server.startWorld();
  await sim.run(1000);
  const sent = server.all("call").map(([, seq, ack, , , sight]) => [seq, ack, sight !== null]);
  const first = [
    [1, 0, true],
    [2, 0, true],
    [3, 0, true],
  ];
  assert.deepEqual(sent, [...first, [1, 0, false], [3, 0, false]]);
  assert.deepEqual(
    calls.map(({ value }) => value),
    [0, 1, 2],
  );
});

test("a late reply holds up no later one, and is still awaited after a reconnect", async () => {
  const { sim, server, world } = await Simulation.playing();
  server.holdReplies = true;
  const calls = count(4).map((n) => watch(world.call("give", n)));
  await sim.run(200);
  for (const seq of [4, 1, 3]) server.reliable(2, seq, true, seq - 1);
  await sim.run(200);
  assert.deepEqual(calls.map(({ value }) => value), [0, undefined, 2, 3]);

  sim.socket.closeFromServer(1006);
  calls.push(watch(world.call("give", 4)));
  await sim.run(2000);
  for (const seq of [5, 3, 2]) server.reliable(2, seq, true, seq - 1);
  await sim.run(200);
  world.call("give", 5);
  await sim.run(200);
  const sent = server.all("call").map(([, seq, ack]) => [seq, ack]);
  assert.deepEqual(sent.slice(4), [[5, 1], [2, 1], [5, 1], [6, 5]]);
  assert.deepEqual([calls.map(({ value }) => value), server.ran], [count(5), count(6)]);
});

test("calls beyond the 64 unanswered wait their turn", async () => {
  const { sim, server, world } = await Simulation.playing();
  server.holdReplies = true;
  const calls = count(200).map((n) => watch(world.call("give", n)));
  await sim.run(1000);
  assert.equal(server.ran.length, 64);
  server.holdReplies = false;
  await sim.run(1000);
  assert.deepEqual(
    calls.map(({ value }) => value),
    count(200),
  );
});

test("a game that sends in a loop stays under the server's rate limit", async (t) => {
  t.mock.method(console, "warn", () => {});
  const { sim, server, world } = await Simulation.playing({ rtt: 2 });
  const before = server.received.length;
  const calls = count(4100).map((n) => watch(world.call("give", n)));
  sim.afterUpdate = () => count(50).forEach(() => world.send("fire"));
  await sim.run(10_000);
  assert.ok(server.received.length - before <= 600 + 10 * 60);
  sim.afterUpdate = () => {};
  await sim.run(60_000);
  assert.deepEqual(server.ran, count(4096));
  assert.equal(calls[4096].error.code, "flood");
});

test("a call is lost only when the connection ends for good", async () => {
  const { sim, server, world } = await Simulation.playing();
  server.holdReplies = true;
  const call = watch(world.call("give"));
  sim.socket.closeFromServer(4003, "logged in elsewhere");
  await sim.run(200);
  assert.deepEqual([call.error.code, call.error.cause.code], ["lost", "replaced"]);
});

test("bad arguments fail here, and cost neither the connection nor a number", async () => {
  const { sim, server, world } = await Simulation.playing();
  const nested = (depth) => (depth === 0 ? 1 : [nested(depth - 1)]);
  assert.throws(() => world.send("say", "x".repeat(16_384)), { code: "too-large" });
  assert.throws(() => world.send("fire", { aim: NaN }), { code: "malformed" });
  assert.throws(() => world.send("fire", nested(16)), { code: "malformed" });
  assert.throws(() => world.cast(7), { code: "malformed" });
  await assert.rejects(world.call("give", { gold: Infinity }), { code: "malformed" });
  const fitting = [nested(15), "x".repeat(16_300)];
  for (const args of fitting) world.call("say", args);
  await sim.run(200);
  assert.deepEqual([server.ran, server.all("send")], [fitting, []]);
});

test("a command's sight is what the last update drew, if that was recent", async () => {
  const { sim, server, world } = await Simulation.playing({ rtt: 0 });
  server.eachTick = () => server.expiring(0, null, "tick", null);
  let drawn;
  sim.afterUpdate = () => (drawn = [world.time.own * 256, world.time.view * 256, server.tick]);
  await sim.run(1007);
  sim.drawing = false;
  await sim.run(120);
  assert.equal(world.send("fire", { aim: 1 }), undefined);
  await sim.run(1000);
  world.send("fire");
  await sim.run(0);
  assert.ok(drawn.every(Number.isInteger));
  assert.deepEqual(server.all("send"), [
    ["send", 0, "fire", { aim: 1 }, drawn],
    ["send", 0, "fire", null, null],
  ]);
});

test("a volatile command given while offline is never sent", async () => {
  const { sim, server, world } = await Simulation.playing();
  sim.socket.closeFromServer(1006);
  await sim.run(60);
  world.send("fire");
  await sim.run(2000);
  assert.deepEqual([world.status, server.all("send")], ["playing", []]);
});

function cast(world, name) {
  const log = [];
  const effect = { show: (shown) => log.push(shown), takeBack: (reason) => log.push(reason) };
  return { log, outcome: watch(world.cast(name, 7, effect)) };
}

test("a cast shows at once, and is taken back only if it is refused", async () => {
  const { sim, server, world } = await Simulation.playing();
  server.answer = (name, args) => (name === "nova" ? [true, args] : [false, "no mana"]);
  const [granted, refused] = [cast(world, "nova"), cast(world, "meteor")];
  assert.equal(granted.log.length, 1);
  await sim.run(200);
  const tick = Math.ceil(server.all("send")[0][4][0] / 256);
  assert.deepEqual([granted.log, granted.outcome.value], [[{ tick }], { ok: true, value: 7 }]);
  assert.deepEqual(refused.log, [{ tick }, "no mana"]);
  assert.deepEqual(refused.outcome.value, { ok: false, reason: "no mana" });
});

test("a cast is taken back when no answer can come", async () => {
  for (const lose of [
    ({ server }) => server.stopWorld(),
    ({ sim }) => sim.socket.closeFromServer(1006),
    ({ world }) => world.close(),
  ]) {
    const playing = await Simulation.playing();
    const inFlight = cast(playing.world, "nova");
    lose(playing);
    await playing.sim.run(60);
    const offline = cast(playing.world, "nova");
    await playing.sim.run(2000);
    for (const { log, outcome } of [inFlight, offline]) {
      assert.deepEqual(log.slice(1), [outcome.value.reason]);
      assert.equal(outcome.value.ok, false);
    }
  }
});
