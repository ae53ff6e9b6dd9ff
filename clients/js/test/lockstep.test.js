import assert from "node:assert/strict";
import { test } from "node:test";

import { decode } from "@msgpack/msgpack";

import { offered, playing, reported, tally } from "./support/room.js";
import { PICTURE_MS, assertNear } from "./support/simulation.js";

const upTo = (count) => Array.from({ length: count }, (_, at) => at + 1);

function assertAgrees({ match, room }, what) {
  assert.deepEqual(match.confirmed, room.states.get(match.confirmedFrame), what);
}

for (const pace of ["clocked", "strict", "ahead"]) {
  test(`inputs run once and in order across lost connections and resyncs: ${pace}`, async () => {
    for (let seed = 0; seed < 8; seed++) {
      const options = { rollback: seed % 2 === 1, catchUp: seed < 4 ? 64 : 2 };
      const { sim, room, match } = await playing({ seed, pace, jitter: 60, options });
      room.sendsState = seed < 4;
      for (const input of upTo(100)) {
        match.input(input);
        const luck = sim.random();
        if (luck < 0.04) {
          const { socket } = sim;
          socket.isCut = true;
          sim.at(sim.now + 300, () => socket.onclose?.({ code: 1006 }));
        } else if (luck < 0.08 && pace !== "ahead") {
          room.start(null);
        }
        await sim.run(150 * sim.random());
      }
      await sim.run(8000);
      assert.deepEqual(room.state.log[0], upTo(100), `seed ${seed}`);
      assert.deepEqual(match.confirmed.log[0], upTo(100), `seed ${seed}`);
      assert.deepEqual(room.odd, [], `seed ${seed}`);
    }
  });
}

test("a wrong prediction is rolled back, and the match ends on the referee's state", async () => {
  const page = await playing({ rtt: 200, options: { rollback: true, syncTest: true } });
  const { sim, room, match } = page;
  const [confirmed, ends] = [[], []];
  const from = match.confirmedFrame;
  match.on("confirm", ({ frame }) => confirmed.push(frame - from));
  match.on("end", (ending) => ends.push(ending));
  for (let round = 0; round < 10; round++) {
    match.input({ uses: 0 });
    room.scripted.push(round % 2 ? [1, { uses: 0 }] : [null, "bait"]);
    await sim.run(200);
    assert.ok(match.frame > match.confirmedFrame && match.state.frames === match.frame);
    assertAgrees(page);
  }
  room.scripted.push([1, null]);
  match.input("win");
  await sim.run(1000);
  assert.ok(match.stats.rollbacks >= 10 && match.stats.deepestRollback >= 3);
  assert.deepEqual(match.state, room.state);
  assert.deepEqual(ends, [{ reason: "finished", result: 0 }]);
  assert.deepEqual(confirmed, upTo(room.frame - from));
  assert.deepEqual(room.odd, []);
});

test("a player's own inputs show before they are confirmed, as the wire will have them", async () => {
  const { sim, room, match } = await playing({ rtt: 200, options: { rollback: true } });
  const input = { x: -0, gone: undefined, list: [undefined], map: new Map([[1, 2]]) };
  match.input(input);
  input.x = 5;
  await sim.run(130);
  assert.deepEqual(match.confirmed.log[0], []);
  assert.deepEqual(match.state.log[0], [{ x: 0, list: [null], map: { 1: 2 } }]);
  await sim.run(1000);
  assert.deepEqual([match.stats.rollbacks, room.lateInputs], [0, 0]);

  room.vet = () => "rewritten";
  match.input("typed");
  await sim.run(1000);
  assert.equal(match.state.log[0][1], "rewritten");
});

test("frames do not stutter under jitter", async () => {
  for (let seed = 0; seed < 6; seed++) {
    const page = await playing({ seed, jitter: 120, options: { rollback: seed >= 3 } });
    await page.sim.run(2000);
    const places = [];
    page.afterUpdate = () => places.push(page.match.frame + page.match.fraction);
    await page.sim.run(10_000);
    assertNear(places.length, 10_000 / PICTURE_MS, 2);
    const usual = (PICTURE_MS * 30) / 1000;
    const steps = places.slice(1).map((place, at) => place - places[at]);
    const uneven = steps.filter((step) => Math.abs(step - usual) > 0.11 * usual);
    assert.ok(uneven.length <= 2, `seed ${seed}: ${uneven}`);
  }
});

test("input delay follows the lag, and rollback hides most of it", async () => {
  const delay = async (rtt, rollback) => {
    return (await playing({ rtt, options: { rollback } })).match.stats.inputDelay;
  };
  const [near, far, hidden] = [await delay(20), await delay(400), await delay(400, true)];
  assert.ok(near <= 2, `${near}`);
  assertNear(far, 13, 1);
  assertNear(hidden, 3, 1);
});

test("a strict room runs at full speed, waits for a stalled player, and has no late input", async () => {
  const { sim, room, match } = await playing({ pace: "strict", rtt: 150, jitter: 30 });
  const from = room.frame;
  for (const input of upTo(20)) {
    match.input(input);
    await sim.run(150);
  }
  assertNear(room.frame - from, 90, 3);
  sim.stall(2000, ["up"]);
  await sim.run(2000);
  assertNear(room.frame - from, 95, 6);
  await sim.run(2000);
  assert.ok(room.frame - from > 140);
  assert.deepEqual([room.lateInputs, room.state.log[0]], [0, upTo(20)]);
});

test("a player who runs ahead has no delay, and reports twice a second", async () => {
  const { sim, room, match } = await playing({ pace: "ahead", rtt: 300 });
  const before = room.all("inputs").length;
  for (const input of upTo(40)) {
    match.input(input);
    await sim.run(50);
    assert.equal(match.state.log[0].at(-1), input);
  }
  assertNear(room.all("inputs").length - before, 4, 2);
  match.input("win");
  await sim.run(250);
  assert.deepEqual(room.claims, [[match.frame, 0]]);
  assert.deepEqual([match.state, room.odd], [room.state, []]);
  assert.ok(room.checked.length >= 10);
});

test("an update runs no more frames than its bound", async () => {
  const page = await playing({ options: { catchUp: 5 } });
  const { sim, room, match } = page;
  let [frames, most] = [match.stats.frames, 0];
  page.afterUpdate = () => {
    most = Math.max(most, match.stats.frames - frames);
    frames = match.stats.frames;
  };
  sim.stall(3000, ["down"]);
  await sim.run(8000);
  assert.equal(most, 5);
  assertNear(match.frame, room.frame, 4);
});

test("a player who differs shows its state in pieces, and goes on from the agreed one", async () => {
  const page = await playing();
  const { sim, room, match } = page;
  const [named, frames] = [[], []];
  match.on("desync", (desync) => named.push(desync));
  match.on("confirm", ({ frame }) => frames.push(frame));
  room.sendsState = false;
  match.confirmed.junk = "x".repeat(10_000);
  await sim.run(3000);
  assert.deepEqual(named, [{ frame: room.odd[0], seat: 0 }]);
  assert.equal(match.stats.desyncs, 1);
  assert.equal(new Set(frames).size, frames.length);
  assertAgrees(page);

  const pieces = room.received.filter(({ message }) => message[0] === "state");
  const offsets = pieces.map(({ message }) => message[3]);
  assert.deepEqual(offsets, [0, 4096, 8192]);
  assert.ok(pieces[2].at - pieces[0].at >= 400);
  const shown = decode(Buffer.concat(pieces.map(({ message }) => message[4])));
  assert.deepEqual(shown, { ...room.states.get(room.odd[0]), junk: "x".repeat(10_000) });
});

test("a state of any class is rolled back and resynchronised through save and load", async () => {
  class Box {
    constructor(inside) {
      this.inside = inside;
    }
  }
  const clientRules = {
    start: (setup) => new Box(tally.start(setup)),
    step: (box, frame) => tally.step(box.inside, frame),
    result: (box) => tally.result(box.inside),
    save: (box) => box.inside,
    load: (inside) => new Box(inside),
  };
  const { sim, room, match } = await playing({ clientRules, options: { rollback: true } });
  room.start(null);
  await sim.run(500);
  room.scripted.push([1, "hit"]);
  await sim.run(1000);
  assert.ok(match.state instanceof Box && match.stats.rollbacks === 1);
  assert.deepEqual([match.state.inside.log[1], room.odd], [["hit"], []]);
});

test("a hidden tab keeps up, holds up nobody, and is told the end", async () => {
  for (const pace of ["clocked", "strict"]) {
    const page = await playing({ pace, options: { rollback: true, catchUp: 1 } });
    const { sim, room, match } = page;
    sim.drawing = false;
    sim.asleepUntil = Infinity;
    const from = room.frame;
    await sim.run(20_000);
    assertNear(room.frame - from, 600, 15);
    assertNear(match.confirmedFrame, room.frame, 12);
    assertNear(room.checked.at(-1), room.frame, 30);
    room.scripted.push([1, "win"]);
    await sim.run(500);
    assert.deepEqual(match.ending, { reason: "finished", result: 1 });
    assert.deepEqual([match.state, room.odd], [room.state, []]);
  }
});

test("a match stays within the server's limit on messages", async () => {
  const page = await playing({ pace: "strict", frameRate: 60, checkEvery: 1 });
  const { sim, world, match } = page;
  const from = sim.server.received.length;
  page.afterUpdate = () => [1, 2].forEach(() => world.send("wave"));
  match.input(1);
  await sim.run(20_000);
  assert.ok(sim.server.received.length - from < 500 + 20 * 100);
  assert.ok(match.frame > 600, `${match.frame}`);
});

test("what rules or listeners throw stops neither the match nor the connection", async (t) => {
  const errors = reported(t);
  const step = (state, frame) => {
    tally.step(state, frame);
    if (frame.inputs.length > 0) throw new Error("rules");
  };
  const page = await playing({ clientRules: { ...tally, step } });
  const { sim, room, world, match } = page;
  const off = match.on("confirm", () => (off(), assert.fail("listener")));
  room.scripted.push([1, "odd"]);
  await sim.run(1000);
  assert.deepEqual(errors.map(({ message }) => message).sort(), ["listener", "rules"]);
  assert.equal(world.status, "playing");
  assertAgrees(page);
});

test("a state that cannot be saved stops the match, which is still told its end", async (t) => {
  const errors = reported(t);
  const { sim, room, world, match } = await playing();
  sim.drawing = false;
  match.confirmed.log[1].push({ hp: NaN });
  await sim.run(2000);
  assert.deepEqual(errors.length, 1);
  assert.match(errors[0].message, /state\.log\[1\]\[0\]\.hp is NaN/);
  room.end("abandoned");
  await sim.run(200);
  assert.deepEqual([world.status, match.ending.reason], ["playing", "abandoned"]);
});

test("update throws what the sync test finds, once", async () => {
  const { sim, world } = await offered();
  const step = (state) => (state.roll = Math.random());
  const match = world.room.play({ ...tally, step }, { syncTest: true });
  const codes = [];
  sim.afterUpdate = () => {
    try {
      match.update();
    } catch ({ code }) {
      codes.push(code);
    }
  };
  await sim.run(3000);
  assert.deepEqual(codes, ["nondeterministic"]);
});

test("an input that the server would refuse is not sent", async () => {
  const { match } = await playing();
  assert.throws(() => match.input(null), { code: "malformed" });
  assert.throws(() => match.input(NaN), { code: "malformed" });
  assert.throws(() => match.input("x".repeat(1022)), { code: "too-large" });
  upTo(128).forEach((input) => match.input(input));
  assert.throws(() => match.input(1), { code: "flood" });
});

test("a spectator follows the match, and says nothing", async () => {
  const page = await playing({ seat: null, options: { rollback: true } });
  assert.throws(() => page.match.input(1), { code: "not-allowed" });
  assertAgrees(page);
  assert.equal(page.room.received.length, 1);
});
