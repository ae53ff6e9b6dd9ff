import assert from "node:assert/strict";
import { test } from "node:test";

import { Simulation } from "./support/simulation.js";
import { FENCE, SKY, TILES } from "./support/server.js";

const fence = (id, { x = 1001, blocking = 1, facing = 0, hp = 30, shape = null } = {}) => {
  return [id, 0, x, 7, blocking, shape, FENCE, facing, hp, ["oak"]];
};
const square = (id, at, tiles) => [id, 0, 0, 0, 0, null, TILES, 0, at, tiles];
const CLOSED = { width: 200, depth: 4000, radius: 0, blocks: true, passable: false };

/** A player, and `news()`, which waits and then gives what the page has been told since the last time. */
async function playing() {
  const { sim, server, world } = await Simulation.playing();
  for (const type of ["solid", "moved", "tile", "shared", "unshared", "map"]) {
    world.on(type, (...args) => sim.heard.push([type, ...args]));
  }
  const news = async () => (await sim.run(600), sim.heard.splice(0));
  return { sim, server, world, news };
}

test("a fixed entity enters at the view time, exactly where it stands", async () => {
  const { server, world, news } = await playing();
  const tick = server.tick + 1;
  let enteredAt;
  world.on("enter", () => (enteredAt = Math.floor(world.time.view)));
  server.chunks(0, -2, 1, fence(5, { facing: 64 }));
  const position = { x: -14_999, y: 8007, z: 0 };
  const body = { position, serverPosition: position, velocity: { x: 0, y: 0, z: 0 }, facing: Math.PI / 2 };
  const entity = { id: 5, kind: "fence", state: { hp: 30, tags: ["oak"] }, radius: 500, height: 1000 };
  assert.deepEqual(await news(), [["enter", { ...entity, ...body, solid: CLOSED }]]);
  assert.deepEqual([enteredAt, [...world.entities.keys()]], [tick, [5]]);
});

test("an item that is sent again announces only what is different", async () => {
  const { server, world, news } = await playing();
  server.chunks(0, 0, 0, fence(5), fence(6));
  await news();
  const [door, other] = world.entities.values();
  server.chunks(0, 0, 0, fence(5), fence(6));
  assert.deepEqual(await news(), []);
  server.chunks(1, 0, 0, fence(5, { hp: 20, blocking: 0 }));
  const open = { ...CLOSED, blocks: false, passable: true };
  assert.deepEqual(await news(), [["solid", door, open, CLOSED], ["change", door, "hp", 20, 30]]);
  server.chunks(0, 0, 0, fence(5, { hp: 20, blocking: 0, facing: 9 }));
  assert.deepEqual(await news(), [["moved", door], ["leave", other]]);
  server.chunks(0, 0, 0);
  assert.deepEqual([await news(), world.entities.size], [[["leave", door]], 0]);
});

test("a teleported thing stays on screen, whichever of its chunks comes first", async () => {
  const [arrival, removal, drop] = [[1, 1, 0, fence(5)], [1, 0, 0, [5, 0]], [0, 0, 0]];
  for (const messages of [[arrival, removal], [arrival, drop], [removal, arrival]]) {
    const { server, world, news } = await playing();
    server.chunks(0, 0, 0, fence(5));
    const [[, entity]] = await news();
    for (const message of messages) server.chunks(...message);
    assert.deepEqual(await news(), [["moved", entity]]);
    assert.deepEqual([entity.position.x, world.raycast({ x: 0, y: 0 }, { x: 20_000, y: 0 }).x], [9001, 8901]);
  }
});

test("a chunk arrives whole from its pieces, and a welcome forgets the rest", async () => {
  const { sim, server, world, news } = await playing();
  server.reliableBytes = 11;
  server.chunks(0, 0, 0, fence(5), fence(6));
  assert.equal((await news()).length, 2);
  server.chunks(0, 1, 0, fence(7), fence(8));
  await sim.run(60);
  server.startWorld();
  server.chunks(0, 5, 5, fence(9));
  await sim.run(1000);
  assert.deepEqual([...world.entities.keys()], [9]);
  assert.equal(world.raycast({ x: 0, y: 0 }, { x: 20_000, y: 0 }), null);
  assert.equal(world.raycast({ x: 0, y: 40_000 }, { x: 50_000, y: 40_000 }).x, 40_901);
});

test("an update does not touch fixed entities", async () => {
  const { sim, server, world, news } = await playing();
  server.chunks(0, 3, 3, fence(5));
  await news();
  let touches = 0;
  const [entity] = world.entities.values();
  for (const [key, value] of Object.entries(entity)) {
    Object.defineProperty(entity, key, { get: () => (touches++, value), set() { touches++; } });
  }
  await sim.run(500);
  assert.equal(touches, 0);
});

test("a moving entity has its solid, whichever of the two comes first", async () => {
  const { server, world, news } = await playing();
  const guard = (id) => [id, 0, 0, 0, 2, [0, 0, 600]];
  const solid = { width: 0, depth: 0, radius: 600, blocks: true, passable: true };
  server.chunks(0, 1, 1, guard(5));
  server.show({ handle: 2, id: 6, x: 0 });
  assert.deepEqual((await news()).map(([, it]) => [it.id, it.solid]), [[6, null]]);
  server.show({ handle: 1, id: 5, x: 0 });
  server.chunks(1, 1, 1, guard(6));
  const heard = await news();
  const [first, second] = [5, 6].map((id) => world.entities.get(id));
  assert.deepEqual([heard, first.solid], [[["solid", second, solid, null], ["enter", first]], solid]);
  server.chunks(1, 1, 1, [5, 0]);
  assert.deepEqual([await news(), world.entities.size], [[["solid", first, null, solid]], 2]);
});

test("a fixed entity is on screen for its first and its last event", async () => {
  const { server, news } = await playing();
  server.chunks(1, 0, 0, fence(5));
  server.reliable(4, server.tick, null, "built", null, 5);
  const [[, entity], [, built]] = await news();
  server.chunks(1, 0, 0, [5, 0]);
  server.expiring(0, null, "fell", null, 5);
  const [[, fell], left] = await news();
  assert.deepEqual([built.from, fell.from, left], [entity, entity, ["leave", entity]]);
});

test("a ray stops at closed doors and wall tiles, even those that the player walks through", async () => {
  const { server, world, news } = await playing();
  const items = [fence(5, { blocking: 0 }), fence(6, { x: 3000, blocking: 2 }), square(7, [0, 0], { rock: [6] })];
  server.chunks(0, 0, 0, ...items);
  await news();
  const from = (x) => world.raycast({ x, y: 500 }, { x: 1e12, y: 500 })?.x;
  assert.deepEqual([from(0), from(3000), from(-1e11)], [2900, 6000, 2900]);
  assert.equal(world.raycast({ x: -1e300, y: 9e5 }, { x: 1e300, y: 9e5 }), null);
});

test("a solid that is out of range ends the connection instead of hanging the page", async () => {
  for (const item of [fence(5, { shape: [1e9, 1e9, 0] }), fence(5, { x: 1e30 })]) {
    const { server, news } = await playing();
    server.chunks(0, 0, 0, item);
    assert.equal((await news())[0][2].code, "malformed");
  }
});

test("a page can look up the map's areas and its own tiles", async () => {
  const { world } = await playing();
  assert.deepEqual(world.areasAt({ x: 1000.5, y: 1000 }).map(({ name }) => name), ["Mill"]);
  assert.deepEqual(world.areasAt({ x: 3000, y: 3000 }), []);
  const mud = { name: "mud", isWall: false, surface: { speed: 50, friction: 0, current: { x: 0, y: 0 } } };
  assert.deepEqual([world.map.tiles.size, world.map.tiles.kinds[2]], [{ x: 1000, y: 1000 }, mud]);
  const names = [-2001, -2000, 2999, 3000, NaN].map((x) => world.tileAt({ x, y: -899_001 }));
  assert.deepEqual(names, ["", "rock", "rock", "", ""]);
});

test("a page is told of each tile that changes, comes into view or goes out of it", async () => {
  const { server, world, news } = await playing();
  const tile = (column, row, name) => ["tile", { column, row, name }];
  server.chunks(0, -1, -113, square(5, [-1, -113], { mud: [0], "": [39] }));
  assert.deepEqual(await news(), [tile(-8, -904, "mud"), tile(-1, -900, "")]);
  assert.deepEqual([world.tileAt({ x: -7500, y: -903_500 }), world.entities.size], ["mud", 0]);
  server.chunks(1, -1, -113, square(6, [-1, -113], { mud: [0] }), [5, 0]);
  assert.deepEqual(await news(), [tile(-1, -900, "rock")]);
  assert.deepEqual(world.changedTiles(), [{ column: -8, row: -904, name: "mud" }]);
  server.chunks(0, -1, -113);
  assert.deepEqual([await news(), world.changedTiles()], [[tile(-8, -904, "")], []]);
});

test("another map's tiles are announced only once the page is on that map", async () => {
  const { server, world, news } = await playing();
  server.chunks(0, 1, 0, square(5, [1, 0], { mud: [0] }));
  await news();
  const told = [];
  world.on("tile", ({ column, name }) => {
    told.push([world.map.name, column, name, world.tileAt({ x: column * 1000, y: 0 })]);
  });
  server.map = { ...server.map, name: "cave" };
  server.startWorld();
  server.chunks(0, 1, 0, square(5, [1, 0], { rock: [1] }));
  await news();
  assert.deepEqual(told, [["field", 8, "", ""], ["cave", 9, "rock", "rock"]]);
});

test("a shared entity arrives, changes and goes", async () => {
  const { server, world, news } = await playing();
  server.chunks(2, 9, SKY, 12, ["low"]);
  assert.deepEqual(await news(), [["shared", { id: 9, kind: "sky", state: { hour: 12, clouds: ["low"] } }]]);
  const sky = world.the("sky");
  assert.deepEqual([[...world.shared], world.the("guild"), world.entities.size], [[[9, sky]], null, 0]);
  server.chunks(3, 9, 0, 13, -2, [[2, 1, 0, "high"]]);
  assert.deepEqual([await news(), sky.state], [[["shared", sky]], { hour: 13, clouds: ["low", "high"] }]);
  for (let repeat = 0; repeat < 2; repeat++) server.chunks(2, 9, SKY, 14, []);
  assert.deepEqual([await news(), sky.state], [[["shared", sky]], { hour: 14, clouds: [] }]);
  server.chunks(4, 9);
  server.reliable(4, server.tick, null, "dusk", null, 9);
  const [unshared, [, { from }]] = await news();
  assert.deepEqual([unshared, from, world.the("sky")], [["unshared", sky], sky, null]);
});

test("a welcome takes shared entities away", async () => {
  const { server, world, news } = await playing();
  server.chunks(2, 9, SKY, 12, []);
  const [[, sky]] = await news();
  server.startWorld();
  assert.deepEqual([await news(), world.shared.size], [[["unshared", sky]], 0]);
});

test("a call's effect on a shared entity is there when it resolves", async () => {
  const { sim, server, world } = await playing();
  server.answer = () => (server.chunks(2, 9, SKY, 18, []), [true, null]);
  let hour;
  world.call("wait").then(() => (hour = world.the("sky")?.state.hour ?? null));
  while (hour === undefined) await sim.run(1);
  assert.equal(hour, 18);
});
