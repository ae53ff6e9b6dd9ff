// Falling back, on the simulated clock. The browser tests play over a WebTransport that works.

import assert from "node:assert/strict";
import { test } from "node:test";

import { decode, encode } from "../zonecast/protocol/msgpack.js";
import { Simulation } from "./support/simulation.js";

const ENTRANCE = { host: null, port: 4431, key: new Uint8Array(32).fill(7) };

/** A server that offers `webtransport`, and a browser whose sessions are as `ready` as that makes them. */
function offering(t, webtransport, ready) {
  const [sim, sessions] = [new Simulation(), []];
  const receive = sim.server.receive.bind(sim.server);
  sim.server.receive = (socket, bytes) =>
    decode(bytes)[0] === "transports"
      ? socket.toClient(encode(["transports", { webtransport, kcp: null }]))
      : receive(socket, bytes);
  globalThis.WebTransport = class {
    closed = new Promise(() => {});
    ready = ready();
    datagrams = new TransformStream({ transform() {} });
    createBidirectionalStream = async () => new TransformStream({ transform() {} });

    constructor(url, options) {
      sessions.push(Object.assign(this, { url, options }));
    }

    close() {
      this.isClosed = true;
    }
  };
  t.after(() => delete globalThis.WebTransport);
  return { sim, sessions };
}

const never = () => new Promise(() => {});

test("with UDP dropped, play starts within 2 s on the socket that asked", async (t) => {
  const { sim, sessions } = offering(t, ENTRANCE, never);
  const joined = sim.connect();
  await sim.run(2000);
  assert.deepEqual([joined.value.transport, sim.sockets.length], ["websocket", 1]);
  const [{ url, options, isClosed }] = sessions;
  assert.deepEqual([url, isClosed], ["https://game.test:4431/", true]);
  assert.deepEqual(options.serverCertificateHashes[0].value, ENTRANCE.key);
});

test("a refusal is not waited out", async (t) => {
  const { sim } = offering(t, ENTRANCE, () => Promise.reject(new Error("refused")));
  const joined = sim.connect();
  await sim.run(400);
  assert.equal(joined.value.transport, "websocket");
});

test("after a failure, reconnecting does not try it again for a minute", async (t) => {
  const { sim, sessions } = offering(t, ENTRANCE, never);
  sim.connect();
  const tries = [];
  for (const playMs of [3000, 60_000]) {
    await sim.run(playMs);
    sim.socket.closeFromServer(1001);
    await sim.run(3000);
    tries.push(sessions.length);
  }
  assert.deepEqual([tries, sim.world.status], [[1, 2], "playing"]);
});

test("a network that lets only the handshake through is given up on", async (t) => {
  const { sim, sessions } = offering(t, ENTRANCE, () => Promise.resolve());
  const joined = sim.connect();
  await sim.run(12_000);
  assert.deepEqual([joined.value.transport, sessions.length], ["websocket", 1]);
});

test("giving up closes the session that was being tried", async (t) => {
  const [{ sim, sessions }, control] = [offering(t, ENTRANCE, never), new AbortController()];
  const joined = sim.connect({ signal: control.signal });
  await sim.run(300);
  control.abort();
  await sim.run(0);
  assert.deepEqual([joined.error.code, sessions[0].isClosed, sim.pendingTimers], ["closed", true, 0]);
});

test("a transport that is asked for by name is the only one used", async (t) => {
  const { sim, sessions } = offering(t, null, never);
  const [insistent, unknown] = ["webtransport", "kcp"].map((transport) => sim.connect({ transport }));
  await sim.run(1000);
  assert.match(insistent.error.message, /does not offer webtransport/);
  assert.match(unknown.error.message, /not "kcp"/);
  assert.deepEqual([sessions, sim.server.received], [[], []]);
});
