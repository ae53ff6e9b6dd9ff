// Holds the SDK against cases printed by the Rust crate. `deepEqual` tells -0 from 0.

import assert from "node:assert/strict";
import { test } from "node:test";

import { start as startMove } from "../zonecast/maths/ability.js";
import { step } from "../zonecast/maths/controller.js";
import { CrowdReader } from "../zonecast/protocol/crowd.js";
import { FrameReader, readMap, readWelcome } from "../zonecast/protocol/downstream.js";
import { add, bearing } from "../zonecast/maths/geometry.js";
import { readMotion } from "../zonecast/protocol/motion-record.js";
import { Track } from "../zonecast/protocol/motion.js";
import { decode, encode } from "../zonecast/protocol/msgpack.js";
import { Baselines } from "../zonecast/protocol/patch.js";
import { createSolid } from "../zonecast/maths/solid.js";
import { Terrain } from "../zonecast/maths/terrain.js";
import { printedByRust } from "./support/vectors.js";

const vectors = await printedByRust();

const point = ([x, y, z]) => (z === undefined ? { x, y } : { x, y, z });
const bytes = (hex) => Uint8Array.from(Buffer.from(hex, "hex"));
const kinetics = ({ position, walk, push, rise, has_air_jumped: hasAirJumped = false }) => {
  return { position: point(position), walk: point(walk), push: point(push), rise, hasAirJumped };
};
const motion = ({ position, velocity, ...rest }) => {
  return { position: point(position), velocity: point(velocity), ...rest };
};

test("there are courses with walls for the controller and the rays", () => {
  assert.ok(vectors.courses.some(({ map }) => map.walls.length > 0));
});

test("there are courses on which solids and tiles come and go", () => {
  assert.ok(vectors.courses.some(({ changes }) => changes.some((it) => it.tile) && changes.some((it) => it.id)));
});

/** A course with its changes. Rust remembers one earlier kind of a tile, and takes it for all the past. */
function builtTerrain(map, changes) {
  const terrain = new Terrain(readMap(map));
  const { solids, tiles } = terrain;
  const kindNamed = (name) => map.tiles.kinds.findIndex(([known]) => known === name);
  for (const { since, id, at, shape, blocking, tile, kind } of changes) {
    if (!tile) {
      solids.set(id, blocking === null ? null : createSolid(point(at), shape, blocking), since);
    } else if (tiles.describe(point(tile)).name !== kind) {
      const before = kindNamed(tiles.kindAt(tiles.bounds(point(tile)).min, since - 1).name);
      for (const earlier of [kindNamed(kind), before]) tiles.set(point(tile), earlier, 0);
      tiles.set(point(tile), kindNamed(kind), since);
    }
  }
  return terrain;
}

for (const { map, changes, walks, rays } of vectors.courses) {
  const terrain = builtTerrain(map, changes);

  test(`the controller equals Rust's: ${map.name}`, () => {
    const seen = { slides: 0, blocks: 0, jumps: 0, pushes: 0, ramps: 0, moves: 0, surfaces: 0 };
    for (const [walk, { start, steps, ticks_per_second, ...rest }] of walks.entries()) {
      const movement = { fractions: [0, 0], ...rest.movement };
      let [body, effects] = [kinetics(start), { dash: null, speeds: [] }];
      for (const { tick, impulse, intent, move, started, after } of steps) {
        let before = { ...body, push: add(body.push, point(impulse)) };
        const held = { ...intent, direction: point(intent.direction) };
        const context = { terrain, tick, ticksPerSecond: ticks_per_second };
        const moved = move && startMove(move, { body: before, effects }, held, movement, context);
        assert.equal(moved !== null, started, `walk ${walk}, tick ${tick}`);
        if (moved) ({ body: before, effects } = moved);
        if (moved) seen.moves++;
        if (terrain.surfaceAt(before.position, tick)) seen.surfaces++;
        body = step(before, held, movement, effects, context);
        assert.deepEqual(body, kinetics(after), `walk ${walk}, tick ${tick}`);

        const free = add(before.position, add(body.walk, before.push));
        const isAt = ({ x, y }) => body.position.x === x && body.position.y === y;
        if (!isAt(free)) seen[isAt(before.position) ? "blocks" : "slides"]++;
        if (body.position.z > 0) seen.jumps++;
        if (body.push.x < 0) seen.pushes++;
        if (movement.acceleration > 0 && body.walk.x !== before.walk.x) seen.ramps++;
      }
    }
    const { slides, blocks, ...others } = seen;
    assert.ok(slides >= 20 && slides + blocks >= 100, `too few contacts: ${slides}, ${blocks}`);
    assert.ok(Math.min(...Object.values(others)) >= 20, JSON.stringify(others));
  });

  test(`rays equal Rust's: ${map.name}`, () => {
    assert.ok(rays.length > 0);
    for (const { from, to, hit } of rays) {
      assert.deepEqual(terrain.ray(point(from), point(to)), hit && point(hit));
    }
    assert.equal(rays.filter(({ hit }) => hit).length > 0, map.walls.length > 0);
  });
}

test("bearings equal Rust's", () => {
  assert.ok(vectors.bearings.length > 0);
  assert.deepEqual(
    vectors.bearings.map(({ vector }) => bearing(point(vector))),
    vectors.bearings.map((expected) => expected.bearing),
  );
});

test("motion records are read as Rust wrote them, in every length", () => {
  for (const record of vectors.records) {
    const { handle, generation, frame, unit, anchor } = record;
    assert.deepEqual(readMotion(bytes(record.bytes), frame, unit, point(anchor)), [
      { handle, generation: Number(generation), motion: motion(record.motion) },
    ]);
  }
  const lengths = new Set(vectors.records.map((record) => record.bytes.length / 2));
  assert.deepEqual(lengths, new Set([8, 9, 10, 13, 14, 15, 16, 19, 20]));
});

test("a track gives the positions that shots are judged on", () => {
  assert.ok(vectors.tracks.length > 0);
  for (const { records, positions } of vectors.tracks) {
    const track = new Track();
    for (const record of records) track.push(motion(record));
    for (const { moment, position } of positions) {
      assert.deepEqual(track.positionAt(moment / 256), point(position));
    }
  }
});

test("a crowd's lanes are read as Rust wrote them, and eased to the same positions", () => {
  const sizes = new Set();
  for (const { handle, unit, anchor, frames, positions } of vectors.crowds) {
    const [reader, track] = [new CrowdReader(unit), new Track()];
    for (const frame of frames) {
      const { records } = reader.read(bytes(frame.bytes), frame.tick, point(anchor));
      assert.deepEqual(records, [{ handle, generation: null, motion: motion(frame.motion) }]);
      if (track.length > 0) track.easeTo(records[0].motion);
      else track.push(records[0].motion);
      sizes.add(frame.bytes.length / 2);
    }
    for (const { moment, position } of positions) {
      assert.deepEqual(track.positionAt(moment / 256), point(position));
    }
  }
  assert.ok([7, 8, 9].every((size) => sizes.has(size)));
});

test("the server's messages are read as Rust wrote them", () => {
  const { downstream } = vectors;
  const tick = 2 ** 32 + 8;
  assert.deepEqual(decode(bytes(downstream.pong)), ["pong", 1, tick * 256]);
  assert.deepEqual(decode(bytes(downstream.pace)), ["pace", 4, 4]);
  assert.deepEqual(decode(bytes(downstream.waiting)), ["waiting"]);

  const welcome = readWelcome(decode(bytes(downstream.welcome))[1]);
  const { map, kinds, limits, ...rest } = welcome;
  assert.equal(limits?.messages_per_second, 100);
  assert.deepEqual(rest, {
    ...{ epoch: 3, tick: tick - 1, tickMs: 50, frameTicks: 1, token: "secret", stream: 9 },
    ...{ id: 2 ** 53 - 1, kind: 0, state: ["Ada", 80, 100], viewRadius: 50_000, unit: 16 },
    ...{ game: "meadow", hasRooms: false, wantsReady: false },
    ...{ delayTicks: 1, handoffMs: 0, abilities: [] },
  });
  assert.deepEqual(kinds[0].fields, ["name", "hp", "gold"]);
  assert.deepEqual(map.walls[0].points[1], { x: 2000, y: -2000 });
  const at = { x: -5, y: 6 };
  assert.deepEqual(map.landmarks, [{ tag: "well", name: "Old Well", at, radius: 900 }]);

  const reader = new FrameReader(welcome);
  const [full, remainder, quiet] = downstream.frames.map((hex) => reader.read(decode(bytes(hex))));
  assert.deepEqual(full.own, {
    ...{ tick: tick - 1, ack: 2 ** 33, direction: { x: -1000, y: 9 }, facing: 200, snaps: 10 },
    kinetics: kinetics({ position: [-401_000, 2, 3], walk: [4, 5], push: [-6, 7], rise: 8 }),
    movement: { speed: 250, acceleration: 60, radius: 400, jump: 300, gravity: 25, fractions: [0, 0] },
    ...{ lateInputs: 0, effects: { dash: null, speeds: [] }, cooldowns: new Map() },
  });
  const numbers = [1, 1.5, 2 ** 32, 1_700_000_000_000, 2 ** 53 - 1, -(2 ** 40)];
  assert.deepEqual(full.reliable, [
    { type: "meet", handle: 7, id: 2 ** 40, kind: 1, values: [30] },
    {
      type: "change",
      handle: 0,
      fields: [
        [1, 70],
        [2, 105],
      ],
    },
    { type: "reply", seq: 1, ok: true, value: numbers },
    { type: "answer", ref: 2, ok: false, value: "too far" },
    { type: "event", tick, handle: 7, id: null, name: "howl", data: { pitch: 3 } },
  ]);
  assert.deepEqual(full.motion[0].motion.position, { x: -400_000, y: 3200, z: 0 });
  const thunder = { type: "event", tick: tick - 2, handle: null, id: null, name: "thunder", data: null };
  assert.deepEqual(full.expiring, [thunder]);
  assert.deepEqual(remainder.reliable, [{ type: "change", handle: 300, fields: [[0, 5]] }]);
  assert.deepEqual(remainder.motion, [
    { handle: 7, generation: 0, motion: null },
    { handle: 4095, generation: 1, motion: null },
  ]);
  assert.deepEqual(quiet, {
    tick: tick + 7,
    own: null,
    clears: false,
    chunks: [],
    reliable: [],
    motion: [],
    expiring: [],
  });
});

test("the chunk lane is read as Rust wrote it", () => {
  const kinds = [{}, {}, { name: "fence", solid: [500, 50, 0] }, { name: "sky" }];
  const reader = new FrameReader({ tick: 0, unit: 16, state: [], kinds });
  const { chunks, reliable } = reader.read(decode(bytes(vectors.chunks.frame)));
  const [id, since, chunk, at] = [2 ** 40, reliable[0].tick, point([-51, 2]), point([-400_500, 23_999])];
  const box = { min: point([-401_000, 23_949]), max: point([-400_000, 24_049]), radius: 0 };
  const entity = { kind: kinds[2], at, facing: 64, values: [30] };
  const fence = { id, since, solid: { ...box, blocks: true, passable: true }, entity };
  const guard = { id, since, solid: { min: at, max: at, radius: 600, blocks: true, passable: false } };
  assert.deepEqual(chunks, [
    { type: "chunk", chunk, isWhole: true, removals: [], items: [fence] },
    { type: "chunk", chunk, isWhole: false, removals: [{ id, since }], items: [guard] },
    { type: "share", id, kind: kinds[3], values: ["noon"] },
    { type: "change", id, fields: [[0, "dusk"]] },
    { type: "unshare", id },
  ]);
  assert.deepEqual(reliable, [{ type: "event", tick: since, handle: null, id, name: "creak", data: null }]);
});

test("a client's messages encode to the bytes that Rust gives them", () => {
  assert.equal(vectors.upstream.length, 5);
  for (const message of vectors.upstream) {
    const value = decode(bytes(message.bytes));
    assert.deepEqual(value, message.value);
    assert.deepEqual(encode(value), bytes(message.bytes));
  }
});

test("patches made by Rust give Rust's values", () => {
  const verbs = new Set();
  for (const { old, patch, new: wanted } of vectors.patches) {
    const [baselines, edits] = [new Baselines(), decode(bytes(patch))];
    baselines.meet(1, [decode(bytes(old))]);
    assert.deepEqual(baselines.change(1, -1, edits), [0, decode(bytes(wanted))], patch);
    for (const [verb] of edits) verbs.add(verb);
  }
  assert.equal(verbs.size, 4);
});
