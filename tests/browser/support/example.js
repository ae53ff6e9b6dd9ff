// Runs one of the example games. Those in Rust are built beside the demo, and the others are run by it.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { BINARY, ROOT } from "./processes.js";

const programs = dirname(BINARY);
const folder = (name) => [BINARY, "--game", join(ROOT, "examples", name)];

/** The command of each game in each language. */
export const TUTORIAL = { Rust: [join(programs, "wolves")], TypeScript: folder("tutorial-typescript") };
export const SURVIVAL = { Rust: [join(programs, "castaway")], TypeScript: folder("survival") };

/** Returns the game's URL, and a function that sends it `kill -9`. */
export async function serveExample(t, [binary, ...command], flags) {
  const child = spawn(binary, [...command, ...flags], { env: {}, stdio: ["ignore", "pipe", "ignore"] });
  const ended = once(child, "close");
  const kill = () => (child.kill("SIGKILL"), ended);
  t.after(kill);
  for await (const line of createInterface(child.stdout)) {
    if (line.startsWith("Play at ")) return { url: new URL(line.split(" ")[2]), kill };
  }
  assert.fail(`${binary} did not start`);
}
