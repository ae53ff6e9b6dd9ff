// A game's folder under `zonecast dev`, and someone who edits it.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { BINARY, ENVIRONMENT } from "./processes.js";

/** Generous, since it only decides how soon a broken test fails. */
const TIMEOUT_MS = 60_000;

export class Dev {
  #folder;
  #child;
  #ended;
  /** What the terminal has shown since the last edit. */
  terminal = "";

  constructor(folder, flags = []) {
    this.#folder = folder;
    const command = ["dev", "--listen", "127.0.0.1:0", "--admin", "127.0.0.1:0", ...flags];
    this.#child = spawn(BINARY, command, { cwd: folder, env: ENVIRONMENT, stdio: ["ignore", "pipe", "pipe"] });
    this.#ended = once(this.#child, "close");
    for (const stream of [this.#child.stdout, this.#child.stderr]) stream.on("data", (text) => (this.terminal += text));
  }

  get pid() {
    return this.#child.pid;
  }

  async url() {
    return (await this.says(/Play at (\S+)\n/))[1];
  }

  /** Waits until the terminal shows this, and returns the match. */
  async says(pattern) {
    const deadline = performance.now() + TIMEOUT_MS;
    while (!pattern.test(this.terminal)) {
      assert.ok(performance.now() < deadline && this.#child.exitCode === null, `no ${pattern} in:\n${this.terminal}`);
      await delay(5);
    }
    return pattern.exec(this.terminal);
  }

  /** Replaces a text that is in a file once, and returns the number of its line. */
  edit(file, old, replacement) {
    const path = join(this.#folder, file);
    const parts = readFileSync(path, "utf8").split(old);
    assert.equal(parts.length, 2, `${file} should have "${old}" once`);
    this.terminal = "";
    writeFileSync(path, parts.join(replacement));
    return parts[0].split("\n").length;
  }

  /** Resolves with its exit code. */
  async stop(signal = "SIGTERM") {
    this.#child.kill(signal);
    return (await this.#ended)[0];
  }
}
