import assert from "node:assert/strict";
import { test } from "node:test";

import { encode } from "@msgpack/msgpack";

import { LocalMatch, Replay, ZonecastError, checksum, readMatch } from "../zonecast.js";
import { checksumOfBytes } from "../zonecast/protocol/checksum.js";
import { differences } from "../zonecast/rooms/difference.js";
import { ENTRIES, SEED, playing, tally } from "./support/room.js";
import { seeded } from "./support/simulation.js";

function seal(body, format = 1) {
  return encode(["zonecast-match", format, checksumOfBytes(body), body]);
}

async function recorded() {
  const { sim, room, match } = await playing();
  for (let round = 0; round < 20; round++) {
    match.input({ uses: round });
    room.scripted.push([1, round], [null, "bait"]);
    await sim.run(400);
  }
  room.scripted.push([1, null]);
  match.input("win");
  await sim.run(500);
  const fields = {
    ...{ game: "fair", build: "b", room: "duel", id: "1-7", pace: "clocked", frame_rate: 30 },
    ...{ seed: SEED, turns: [], desyncs: [], flags: [], reason: "finished", result: encode(0) },
    players: ENTRIES.map((entry, seat) => ({ id: 77 + seat, entry: encode(entry) })),
    frames: encode(["r", ...room.run(0)]),
    sums: [30, 60, room.frame].map((frame) => [frame, checksum(room.states.get(frame))]),
  };
  return { room, file: (changes) => seal(encode({ ...fields, ...changes })) };
}

const { room, file } = await recorded();

test("a replay reaches any frame from any other", () => {
  const replay = new Replay(tally, readMatch(file()));
  const random = seeded(1);
  for (let jump = 0; jump < 60; jump++) {
    const frame = 1 + Math.floor(random() * room.frame);
    replay.seek(frame);
    assert.deepEqual([replay.frame, replay.state], [frame, room.states.get(frame)]);
  }
  replay.seek(Infinity);
  assert.deepEqual(replay.state, room.state);
  replay.seek(-1);
  assert.deepEqual([replay.frame, replay.state.entries], [0, ENTRIES]);
});

test("verifying says where a match goes another way", () => {
  const verify = (rules, changes) => new Replay(rules, readMatch(file(changes))).verify();
  assert.deepEqual(verify(tally), { frames: room.frame, checks: 3 });
  const step = (state, frame) => frame.number === 45 || tally.step(state, frame);
  assert.throws(() => verify({ ...tally, step }), { code: "nondeterministic", message: /frame 60/ });
  assert.throws(() => verify(tally, { result: encode(1) }), /result/);
  assert.throws(() => verify(tally, { sums: [[9999, 1]] }), /past the end/);
  assert.throws(() => verify({ ...tally, result: ({ frames }) => frames > 9 || null }), /ends at/);
});

test("a turn-based file gives its turns", () => {
  const turn = { left: [1], choices: [encode(5), null], events: encode(["hit"]), view: encode(7) };
  const changes = { pace: "turns", seed: null, frames: encode(["r", 0]), turns: [turn] };
  const recording = readMatch(file(changes).slice().buffer);
  assert.deepEqual(recording.turns, [{ left: [1], choices: [5, null], events: ["hit"], view: 7 }]);
  assert.throws(() => new Replay(tally, recording), { code: "not-allowed" });
});

test("a damaged or forged file is refused with a reason", () => {
  const whole = file();
  for (let at = 0; at < whole.length; at++) {
    assert.throws(() => readMatch(whole.slice(0, at)), ZonecastError, `cut at ${at}`);
    assert.throws(() => readMatch(whole.with(at, whole[at] ^ 4)), ZonecastError, `byte ${at}`);
  }
  assert.throws(() => readMatch(seal(encode({}), 2)), { code: "version" });
  assert.throws(() => readMatch(seal(new Uint8Array(200_000).fill(0x91))), { code: "malformed" });
  const runs = [[2 ** 31], [5, 6, 0, 1], [5, 0, 0, 1], [5, 1]];
  const forgeries = runs.map((run) => ({ frames: encode(["r", ...run]) }));
  for (const changes of [...forgeries, { players: [] }, { seed: [1] }, { sums: 3 }]) {
    assert.throws(() => readMatch(file(changes)), { code: "malformed" });
  }
});

test("a local match runs one input of each seat in a frame, up to its result", () => {
  const match = new LocalMatch(tally, { seed: SEED, entries: ENTRIES, syncTest: true });
  const ends = [];
  match.on("end", (ending) => ends.push(ending));
  ["a", "b"].forEach((input) => match.input(0, input));
  match.input(1, "c");
  assert.throws(() => match.input(2, "d"), RangeError);
  [500, 600].forEach((now) => match.update(now));
  assert.deepEqual([match.frame, match.fraction, match.state.log], [1, 0.5, [["a"], ["c"]]]);
  match.update(60_000);
  assert.equal(match.frame, 16);
  match.input(1, "win");
  [61_000, 62_000].forEach((now) => match.update(now));
  assert.deepEqual([match.frame, ends], [17, [{ reason: "finished", result: 1 }]]);
  assert.deepEqual([SEED, ENTRIES[0]], [[5, 6, 7, 8], { bag: ["rope"] }]);
});

function testSync(start, step, more) {
  const match = new LocalMatch({ start, step, result: () => null, ...more }, { syncTest: true });
  [0, 1000].forEach((now) => match.update(now));
}

test("the sync test finds Math.random, unsaved state, and what the wire would change", () => {
  const finds = (message, ...rules) => {
    assert.throws(() => testSync(...rules), { code: "nondeterministic", message });
  };
  const units = () => ({ units: [{ hp: 0 }] });
  finds(/frame 1 .*\n {2}units\[0\]\.hp: 0\./, units, (it) => (it.units[0].hp = Math.random()));
  const saving = { save: ({ x }) => ({ x }), load: ({ x }) => ({ x, speed: 0 }) };
  const still = () => ({ x: 0, speed: 0 });
  finds(/frame 2 .*\n {2}x: 3 and 2/, still, (it) => (it.x += ++it.speed), saving);
  const zero = () => ({ x: -0 });
  finds(/sign: -1 and 1/, zero, (it) => (it.sign = Math.sign(1 / it.x)));
  const harmless = () => ({ x: -0, target: undefined, list: [undefined] });
  testSync(harmless, () => {});
});

test("a state that is not plain data is refused at the start, by its place", () => {
  const cycle = {};
  cycle.next = cycle;
  const cases = [
    [{ units: new Map() }, /state\.units is of class Map/],
    [{ list: [() => {}] }, /state\.list\[0\] is a function/],
    [{ x: Infinity }, /state\.x is Infinity/],
    [cycle, /nested more than 16 deep/],
  ];
  for (const [state, message] of cases) {
    const rules = { ...tally, start: () => state };
    assert.throws(() => new LocalMatch(rules), { code: "malformed", message });
  }
});

test("differences are worded as the server words them", () => {
  const found = differences({ a: [1, 2], b: "x", c: {} }, { a: [1], b: null, c: { d: [3] } });
  assert.deepEqual(found, ["a[1]: 2 and nothing", 'b: "x" and null', "c.d: nothing and [3]"]);
  assert.deepEqual(differences(1, 2), ["the state: 1 and 2"]);
  assert.equal(differences(Array(25).fill(0), Array(25).fill(1)).at(-1), "and 5 more");
});

test("the sync test also notices a random start, and a step that returns a new state", () => {
  assert.throws(() => testSync(() => ({ map: Math.random() }), () => {}), /start\(\) went another/);
  assert.throws(() => testSync(() => ({ x: 0 }), ({ x }) => ({ x: x + 1 })), /returned a new state/);
});
