import assert from "node:assert/strict";
import { test } from "node:test";

import { ZonecastError, forgetCharacter, hasCharacter } from "../zonecast.js";
import { WALL_X } from "./support/server.js";
import { ADDRESS, Simulation, assertNear, memoryStorage, watch } from "./support/simulation.js";

test("connect resolves with a world that is ready to draw", async () => {
  const sim = new Simulation();
  sim.server.body.position = { x: 5000, y: -7000, z: 0 };
  sim.drawing = false;
  const statuses = [];
  const joined = sim.connect({ onStatus: (status) => statuses.push(status) });
  await sim.run(240);
  assert.equal(joined.state, "pending", "the first pong is still on its way");
  await sim.run(20);

  const world = joined.value;
  assert.deepEqual(statuses, ["connecting", "playing"]);
  assert.deepEqual(sim.server.received[0], [
    "hello",
    { version: 1, capabilities: ["patches", "rooms", "ready", "crowds", "chunks"], name: "Ada" },
  ]);
  const { game, token, tickMs, viewRadius, map, me } = world;
  assert.deepEqual([game, token, tickMs, viewRadius], ["meadow", "secret", 50, 50_000]);
  assert.deepEqual([map.zoneSize, map.min], [100_000, { x: -1_000_000, y: -1_000_000 }]);
  assert.deepEqual([me.id, me.kind, me.radius, me.height], [77, "player", 400, 1800]);
  assert.deepEqual(me.state, { name: "Ada", hp: 100, gold: 100 });
  assert.deepEqual(me.position, { x: 5000, y: -7000, z: 0 });
  assert.deepEqual(world.raycast({ x: 0.4, y: 0 }, { x: 1e6, y: 0 }), { x: WALL_X, y: 0 });
  assert.equal(world.raycast(me.position, { x: NaN, y: 0 }), null);
});

test("a character is remembered for its address, until it is forgotten", async () => {
  const storage = memoryStorage();
  const hellos = [];
  for (let visit = 0; visit < 2; visit++) {
    const sim = new Simulation();
    sim.connect({ storage });
    await sim.run(1000);
    hellos.push(sim.server.received[0][1]);
  }
  assert.deepEqual(hellos[1], { ...hellos[0], token: "secret" });
  assert.equal(hasCharacter("http://game.test/ws", { storage }), true);
  assert.equal(hasCharacter("ws://game.test/other/ws", { storage }), false);
  forgetCharacter(ADDRESS, { storage });
  assert.equal(hasCharacter(ADDRESS, { storage }), false);
});

test("blocked storage does not stop play", async () => {
  const blocked = () => assert.fail("blocked");
  const sim = new Simulation();
  const joined = sim.connect({ storage: { getItem: blocked, setItem: blocked } });
  await sim.run(1000);
  assert.equal(joined.value.status, "playing");
});

test("a page behind a proxy keeps its prefix when it joins and when it resumes", async (t) => {
  t.after(() => delete globalThis.location);
  for (const [page, expected] of [
    ["https://example.test/games/one/?x=1#y", "wss://example.test/games/one/ws"],
    ["http://example.test:81/games/one/index.html", "ws://example.test:81/games/one/ws"],
  ]) {
    globalThis.location = { href: page };
    const sim = new Simulation();
    sim.connect({}, "ws");
    await sim.run(1000);
    sim.socket.closeFromServer(1006);
    await sim.run(1000);
    assert.deepEqual(
      sim.sockets.map(({ url }) => url),
      [expected, expected],
    );
  }
});

test("an address that cannot work is rejected at once", async () => {
  const sim = new Simulation();
  const attempts = ["ws", "ftp://game.test/"].map((url) => sim.connect({}, url));
  await sim.run(0);
  assert.match(attempts[0].error.message, /must be absolute/);
  assert.match(attempts[1].error.message, /not a ws/);
  assert.equal(sim.pendingTimers, 0);
});

test("retries back off from a quarter of a second to five, at random", async () => {
  const sim = new Simulation({ rtt: 0 });
  sim.reachable = false;
  const joined = sim.connect();
  await sim.run(60_000);
  const gaps = sim.sockets
    .slice(1)
    .map((socket, at) => socket.dialledAt - sim.sockets[at].dialledAt);
  for (const [attempt, gap] of gaps.entries()) {
    const longest = Math.min(250 * 2 ** attempt, 5000);
    assertNear(gap, longest * 0.75, longest * 0.25);
  }
  assert.equal(new Set(gaps).size, gaps.length);
  sim.reachable = true;
  await sim.run(6000);
  assert.equal(joined.value.status, "playing");
});

test("a final close rejects with its cause, and nothing is tried again", async () => {
  const codes = { 1009: "too-large", 4000: "malformed", 4001: "version", 4002: "unknown-token" };
  Object.assign(codes, { 4003: "replaced", 4004: "bad-name", 4005: "flood", 4099: "closed" });
  Object.assign(codes, { 4006: "kicked", 4007: "banned", 4009: "not-allowed" });
  for (const [closeCode, code] of Object.entries(codes)) {
    const sim = new Simulation();
    sim.server.refuse = Number(closeCode);
    const joined = sim.connect();
    await sim.run(10_000);
    assert.ok(joined.error instanceof ZonecastError);
    assert.deepEqual([joined.error.code, joined.error.message], [code, "not today"]);
    assert.deepEqual([sim.sockets.length, sim.pendingTimers], [1, 0]);
  }
});

test("a signal gives up connecting", async () => {
  const [sim, controller] = [new Simulation(), new AbortController()];
  sim.reachable = false;
  const joined = sim.connect({ signal: controller.signal });
  await sim.run(1000);
  controller.abort();
  const late = sim.connect({ signal: controller.signal });
  await sim.run(0);
  assert.deepEqual([joined.error.code, late.error.code], ["closed", "closed"]);
  assert.equal(sim.pendingTimers, 0);
});

test("a lost connection resumes as the same character, with a fresh scene", async () => {
  const { sim, server, world } = await Simulation.playing();
  const { me, entities } = world;
  server.show({ handle: 1, id: 5, x: 0 });
  await sim.run(500);
  server.state = ["Ada", 100, 130];
  sim.socket.closeFromServer(1001);
  await sim.run(2000);

  const resume = { version: 1, capabilities: ["patches", "rooms", "ready", "crowds", "chunks"], token: "secret", stream: 1, id: 77 };
  assert.deepEqual(server.all("hello")[1][1], resume);
  assert.deepEqual(sim.heardOf("status"), ["reconnecting", "playing"]);
  assert.ok(world.me === me && world.entities === entities);
  assert.deepEqual([entities.size, sim.heardOf("leave").length], [0, 1]);
  const changes = sim.heard.filter(([type]) => type === "change");
  assert.deepEqual(changes, [["change", me, "gold", 130, 100]]);
});

test("a drain, a busy server, a throttle and ended tokens are each tried again", async () => {
  for (const closeCode of [1012, 1013, 4101, 4102]) {
    const { sim, server, world } = await Simulation.playing();
    sim.socket.closeFromServer(closeCode);
    await sim.run(2000);
    assert.deepEqual([server.all("hello").length, world.status], [2, "playing"], `${closeCode}`);
  }
});

test("every hello names the character and the client, also a new guest's", async () => {
  const common = { version: 1, capabilities: ["patches", "rooms", "ready", "crowds", "chunks"], character: "Bo", client: 7 };
  for (const given of [{}, { token: "secret" }]) {
    const sim = new Simulation();
    sim.connect({ character: "Bo", client: 7, ...given });
    await sim.run(1000);
    sim.socket.closeFromServer(1012);
    await sim.run(1000);
    assert.deepEqual(sim.server.all("hello"), [
      ["hello", { ...common, name: "Ada", ...given }],
      ["hello", { ...common, token: "secret", stream: 1, id: 77 }],
    ]);
  }
});

test("a login keeps its place in the queue, however long that is", async () => {
  const [sim, statuses] = [new Simulation(), []];
  sim.server.full = true;
  const joined = sim.connect({ onStatus: (status) => statuses.push(status) });
  await sim.run(305_000);
  assert.deepEqual([statuses, sim.sockets.length], [["connecting", "waiting"], 1]);
  assert.equal(sim.server.all("ping").length, 30, "only writing shows that a socket is dead");

  sim.server.full = false;
  sim.server.welcome(sim.socket, "secret");
  await sim.run(1000);
  assert.equal(joined.value.status, "playing");
});

test("a silent connection is replaced after 10 s, and its late close is ignored", async () => {
  const { sim, world } = await Simulation.playing();
  const old = sim.socket;
  old.isCut = true;
  await sim.run(9500);
  assert.equal(world.status, "playing");
  assertNear(world.stats.silence, 9625, 125);
  await sim.run(2000);
  old.isCut = false;
  old.closeFromServer(4003);
  await sim.run(1000);
  assert.deepEqual(sim.heardOf("status"), ["reconnecting", "playing"]);
  assert.equal(sim.sockets.length, 2);
});

test("while the world is away the socket is kept, and play resumes on any tick", async () => {
  const { sim, server, world } = await Simulation.playing();
  world.move({ x: 1, y: 0 });
  server.stopWorld();
  await sim.run(1000);
  const [position, sent] = [{ ...world.me.position }, server.received.length];
  await sim.run(30_000);
  const since = server.received.slice(sent).map(([type]) => type);
  assert.deepEqual([world.me.position, since], [position, ["ping", "ping", "ping"]]);

  server.startWorld(10);
  await sim.run(2000);
  assert.deepEqual([sim.heardOf("status"), sim.sockets.length], [["waiting", "playing"], 1]);
  assertNear(world.time.now, server.time, 0.5);
  assert.equal(server.body.walk.x, 250, "the held direction is sent again");
});

test("what a newer server adds is ignored", async () => {
  const { sim, server, world } = await Simulation.playing();
  server.say("weather", { rain: true });
  server.say(0, null, null, null, null, null, null, null, "an eighth lane");
  server.chunks(99, "news");
  server.reliable(99, "news");
  server.reliable(1, 0, 40, "unknown field", 1, 60);
  await sim.run(500);
  assert.equal(world.status, "playing");
  assert.deepEqual(world.me.state, { name: "Ada", hp: 60, gold: 100 });
});

test("a message that cannot be read closes the world and says why", async () => {
  const { sim } = await Simulation.playing();
  sim.socket.toClient([0x92, 0x01]);
  await sim.run(500);
  const [, status, error] = sim.heard.at(-1);
  assert.deepEqual([status, error.code], ["closed", "malformed"]);
});

test("closing releases the socket and every timer", async () => {
  const { sim, world } = await Simulation.playing();
  world.close();
  world.close();
  world.send("fire");
  const call = watch(world.call("give"));
  await sim.run(1000);
  assert.deepEqual(sim.heard, [["status", "closed", undefined]]);
  assert.deepEqual([sim.socket.isOpen, sim.pendingTimers, call.error.code], [false, 0, "lost"]);
});

test("another map is announced once, with the character on it, and play never stops", async () => {
  const { sim, server, world } = await Simulation.playing();
  server.show({ handle: 1, id: 5, x: 0 });
  await sim.run(500);
  const [seen, field] = [[], world.map];
  world.on("map", (map) => seen.push([map.name, map === world.map, world.me.position.x]));
  sim.afterUpdate = () => assert.equal(world.map === field, world.me.position.x === 0);

  server.map = { ...server.map, name: "cave", walls: [] };
  server.teleport(7000, 0);
  server.welcome(sim.socket);
  await sim.run(1000);
  assert.deepEqual([sim.heardOf("status"), world.entities.size, sim.sockets.length], [[], 0, 1]);
  assert.equal(world.raycast({ x: 0, y: 0 }, { x: 300_000, y: 0 }), null);
  server.startWorld();
  await sim.run(1000);
  assert.deepEqual(seen, [["cave", true, 7000]]);
});

test("what a page sends before it is told of another map does not reach that map", async () => {
  const sim = new Simulation();
  const { server } = sim;
  server.capabilities = ["ready"];
  const joined = sim.connect();
  await sim.run(1000);
  const world = joined.value;
  server.map = { ...server.map, name: "cave", walls: [] };
  server.welcome(sim.socket);
  while (world.map.name !== "cave") {
    world.send("fire");
    await sim.run(20);
  }
  await sim.run(500);
  const order = server.received.map(([type]) => type);
  assert.ok(order.includes("send"));
  assert.deepEqual(order.slice(order.indexOf("ready")).filter((type) => type === "send"), []);
});
