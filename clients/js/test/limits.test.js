import assert from "node:assert/strict";
import { test } from "node:test";

import { encode } from "@msgpack/msgpack";

import { Simulation, watch } from "./support/simulation.js";

const DEFAULTS = { messages_per_second: 100, commands_per_second: 60, bytes_per_second: 32_768 };

/** Has a server count as a gateway does, and fail where that would close the connection. */
function enforce(sim, limits) {
  const [paidAt, receive] = [{}, sim.server.receive.bind(sim.server)];
  sim.server.receive = (socket, bytes) => {
    receive(socket, bytes);
    const message = sim.server.received.at(-1);
    const commands = Number(["call", "send"].includes(message[0]));
    const counts = { messages: 1, commands, bytes: encode(message).length + 8 };
    for (const [what, count] of Object.entries(counts)) {
      const cost = (count * 1000) / limits[`${what}_per_second`];
      paidAt[what] = Math.max(paidAt[what] ?? 0, sim.now) + cost;
      assert.ok(paidAt[what] <= sim.now + 10_000, `too many ${what}`);
    }
  };
}

async function playing(limits) {
  const sim = new Simulation({ jitter: 60 });
  sim.server.limits = limits;
  enforce(sim, { ...DEFAULTS, ...limits });
  const joined = sim.connect();
  await sim.run(1000);
  return { sim, server: sim.server, world: joined.value };
}

test("a page that sends with each picture stays in, and its shots and its last aim arrive", async (t) => {
  for (const [hertz, limits, padding] of [
    [75, undefined, 0],
    [144, undefined, 0],
    [144, { commands_per_second: 5 }, 0],
    [144, { messages_per_second: 12 }, 0],
    [144, { bytes_per_second: 2048 }, 100],
  ]) {
    const warn = t.mock.method(console, "warn", () => {});
    const { sim, server, world } = await playing(limits);
    const [pictures, casts, calls] = [(hertz === 75 ? 45 : 15) * hertz, [], []];
    for (let picture = 1; picture <= pictures; picture++) {
      world.face(picture / 10);
      world.send("aim", [picture, " ".repeat(padding)]);
      if (picture % (3 * hertz) === 0) {
        casts.push(watch(world.cast("fire")));
        calls.push(watch(world.call("give")));
      }
      await sim.run(1000 / hertz);
    }
    await sim.run(3000);
    assert.equal(server.all("send").findLast(([, , name]) => name === "aim")[3][0], pictures);
    assert.ok(casts.every(({ value }) => value.ok), JSON.stringify(limits));
    assert.ok(calls.every(({ state }) => state === "resolved"));
    assert.equal(warn.mock.callCount(), 1);
    warn.mock.restore();
  }
});

test("a cast that gives way to a newer one is taken back", async (t) => {
  t.mock.method(console, "warn", () => {});
  const { sim, world } = await playing({ commands_per_second: 1 });
  const casts = Array.from({ length: 12 }, () => watch(world.cast("fire")));
  await sim.run(2000);
  const reasons = casts.map(({ value }) => value.reason ?? "ok");
  assert.deepEqual(reasons.slice(7), ["ok", ...Array(3).fill("too many commands at once"), "ok"]);
});

test("arguments that are over this server's limits fail here", async () => {
  const { world } = await playing({ message_bytes: 600, nesting: 4 });
  assert.throws(() => world.send("say", "x".repeat(600)), { code: "too-large" });
  assert.throws(() => world.send("say", [[[[1]]]]), { code: "malformed" });
});

test("a send that the game could not read is reported with the reason", async (t) => {
  const error = t.mock.method(console, "error", () => {});
  const { sim, server } = await playing();
  server.reliable(3, 0, false, "bad command: unknown variant `fier`, expected `fire`");
  await sim.run(200);
  assert.match(error.mock.calls[0].arguments[0], /unknown variant `fier`/);
});

test("a page hears of events that were skipped, and of a time in which any may have been", async () => {
  const { sim, server, world } = await playing();
  const missed = [];
  world.on("missed", (count) => missed.push(count));
  server.reliable(6, 12);
  await sim.run(200);
  server.welcome(sim.socket);
  await sim.run(1000);
  assert.deepEqual(missed, [12]);
  sim.socket.closeFromServer(1006);
  await sim.run(2000);
  assert.deepEqual(missed, [12, null]);
});

test("each welcome after a connection's first is counted back to a server that asks for that", async () => {
  const sim = new Simulation();
  sim.server.capabilities = ["ready"];
  sim.connect();
  await sim.run(1000);
  sim.server.welcome(sim.socket);
  await sim.run(1000);
  sim.socket.closeFromServer(1006);
  await sim.run(2000);
  sim.server.welcome(sim.socket);
  await sim.run(1000);
  assert.deepEqual(sim.server.all("ready").map(([, count]) => count), [2, 2]);
});
