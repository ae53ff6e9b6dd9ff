// The Python client in `examples/`, against a real server.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { setTimeout as delay } from "node:timers/promises";
import { Deployment, ROOT } from "../browser/support/processes.js";
import { tool } from "../browser/support/tools.js";

/** Generous, since it only decides how soon a broken test fails. */
const TIMEOUT_MS = 30_000;
/** Over the server's tolerance from corner to corner of this map, plus rounding. */
const TOLERANCE_MM = 200;

/**
 * @typedef {{id: number, at: number[], state: {name: string}}} Neighbour
 * @typedef {{id: number, at: number[], neighbours: Neighbour[]}} Report
 */

/** @type {(a: number[], b: number[]) => number} */
const distance = ([ax, ay], [bx, by]) => Math.hypot(ax - bx, ay - by);

/**
 * Runs the example until the test ends, and keeps what it prints.
 * @param {import("node:test").TestContext} t
 * @param {string} address The game's page.
 * @param {string} name
 */
function runClient(t, address, name) {
  const url = new URL("ws", address.replace(/^http/, "ws")).href;
  const script = join(ROOT, "examples", "python", "client.py");
  // The library would otherwise send even a loopback connection to the environment's proxy.
  const env = { ...process.env, no_proxy: "*" };
  const child = spawn(tool("python"), [script, url, "--name", name], { env });
  const ended = once(child, "close");
  const client = { name, child, ended, reports: /** @type {Report[]} */ ([]), errors: "" };
  createInterface(child.stdout).on("line", (line) => client.reports.push(JSON.parse(line)));
  child.stderr.on("data", (text) => (client.errors += text));
  t.after(async () => {
    child.kill("SIGKILL");
    await ended;
  });
  return client;
}

/** @typedef {ReturnType<typeof runClient>} Client */

/** @type {(clients: Client[], goal: string, condition: () => boolean) => Promise<void>} */
async function until(clients, goal, condition) {
  const deadline = performance.now() + TIMEOUT_MS;
  while (!condition()) {
    for (const { child, errors } of clients) assert.equal(child.exitCode, null, errors);
    const newest = JSON.stringify(clients.map(({ reports }) => reports.at(-1)));
    assert.ok(performance.now() < deadline, `gave up waiting until ${goal}: ${newest}`);
    await delay(50);
  }
}

/** A report's `at` is the server's word: the client does not predict. @param {Client} client */
function hasWalkedAndStopped({ reports }) {
  if (reports.length < 3) return false;
  const [start, before, now] = [0, -2, -1].map((index) => reports.at(index).at);
  return distance(start, now) > 2000 && distance(before, now) === 0;
}

/** @type {(watcher: Client, other: Client) => Neighbour | undefined} */
function sighting(watcher, other) {
  return watcher.reports.at(-1).neighbours.find(({ id }) => id === other.reports[0].id);
}

/** @type {(watcher: Client, other: Client) => boolean} */
function seesInPlace(watcher, other) {
  const seen = sighting(watcher, other);
  return seen !== undefined && distance(seen.at, other.reports.at(-1).at) <= TOLERANCE_MM;
}

test("two Python clients walk, and each sees the other where it stands", async (t) => {
  const deployment = new Deployment(t);
  const world = await deployment.world(undefined, ["--map", "blank:20"]);
  const { address } = await deployment.gateway(world.address);
  const clients = ["Ada", "Bo"].map((name) => runClient(t, address, name));
  const [ada, bo] = clients;

  await until(clients, "both have walked", () => clients.every(hasWalkedAndStopped));
  await until(clients, "they agree", () => seesInPlace(ada, bo) && seesInPlace(bo, ada));
  assert.equal(sighting(ada, bo).state.name, "Bo");
  assert.equal(sighting(bo, ada).state.name, "Ada");

  bo.child.kill("SIGINT");
  assert.deepEqual(await bo.ended, [0, null], bo.errors);
  await until([ada], "Bo has left", () => !sighting(ada, bo));
});
