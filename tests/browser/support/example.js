// Runs one of the example games, which are built beside the demo.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { ROOT } from "./processes.js";

const { ZONECAST_TEST_BINARY: DEMO } = process.env;

/** Returns the game's URL, and a function that sends it `kill -9`. */
export async function serveExample(t, name, flags) {
  const binary = join(DEMO ? dirname(DEMO) : join(ROOT, "target", "debug"), name);
  const child = spawn(binary, flags, { env: {}, stdio: ["ignore", "pipe", "ignore"] });
  const ended = once(child, "close");
  const kill = () => (child.kill("SIGKILL"), ended);
  t.after(kill);
  for await (const line of createInterface(child.stdout)) {
    if (line.startsWith("Play at ")) return { url: new URL(line.split(" ")[2]), kill };
  }
  assert.fail(`${binary} did not start`);
}
