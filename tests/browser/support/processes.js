// The server's processes, started as an operator would and ended with the test.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../../..", import.meta.url));
export const BINARY = process.env.ZONECAST_TEST_BINARY || join(ROOT, "target", "debug", "zonecast");
/** The server reads its settings from ZONECAST_ variables, and the tests need the defaults. */
export const ENVIRONMENT = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !name.startsWith("ZONECAST_")),
);

/** One test's processes, which share a data directory. */
export class Deployment {
  #data = mkdtempSync(join(tmpdir(), "zonecast-browser-"));
  #children = [];

  constructor(test) {
    assert.ok(existsSync(BINARY), `no ${BINARY}: run "cargo build", or set ZONECAST_TEST_BINARY`);
    test.after(async () => {
      for (const { child } of this.#children) child.kill("SIGKILL");
      await Promise.all(this.#children.map(({ ended }) => ended));
      rmSync(this.#data, { recursive: true });
    });
  }

  serve(flags = [], listen = "127.0.0.1:0") {
    const command = ["serve", "--listen", listen, "--data", this.#data, ...flags];
    return this.#start(/Play at (\S+)/, command);
  }

  /** The admin listener's `address` and `token`. */
  admin() {
    return JSON.parse(readFileSync(join(this.#data, "admin.json"), "utf8"));
  }

  /** The body of the admin listener's answer. With `change`, that is posted as JSON. */
  async operate(route, change) {
    const { address, token } = this.admin();
    const headers = { authorization: `Bearer ${token}` };
    const post = change && { method: "POST", body: JSON.stringify(change) };
    const response = await fetch(`http://${address}${route}`, { headers, ...post });
    const body = await response.text();
    assert.ok(response.ok, `${route} answered ${response.status}: ${body}`);
    return body;
  }

  world(listen = "127.0.0.1:0", flags = []) {
    const command = ["world", "--listen", listen, "--data", this.#data, ...flags];
    return this.#start(/Gateways connect to (\S+)/, command);
  }

  gateway(world, flags = []) {
    const command = ["gateway", "--listen", "127.0.0.1:0", "--world", world, ...flags];
    return this.#start(/Play at (\S+)/, command);
  }

  /** Relays to the server at `url` through a bad network, and gives the URL to play at. */
  async netem(url, flags) {
    const command = ["netem", "--listen", "127.0.0.1:0", "--to", new URL(url).host, ...flags];
    return `http://${(await this.#start(/Relaying to \S+ from (\S+)/, command)).address}/`;
  }

  /** Runs a command to its end, with more `variables`. Gives its `report` and its `log`. */
  async run(command, variables = {}) {
    const { child, ended } = this.#spawn([...command, "--json"], variables);
    let [output, log] = ["", ""];
    child.stdout.on("data", (text) => (output += text));
    child.stderr.on("data", (text) => (log += text));
    assert.deepEqual(await ended, [0, null], `zonecast ${command[0]} failed:\n${log}`);
    return { report: JSON.parse(output.trim().split("\n").at(-1)), log };
  }

  /** Changes a live setting. */
  tune(setting) {
    return this.run(["tune", setting, "--data", this.#data]);
  }

  /** What `replay match` says of the matches that have been recorded. */
  async matches() {
    return (await this.run(["replay", "match", "--data", this.#data])).report.matches;
  }

  #spawn(command, variables = {}) {
    const env = { ...ENVIRONMENT, ...variables };
    const child = spawn(BINARY, command, { env, stdio: ["ignore", "pipe", "pipe"] });
    const started = { child, ended: once(child, "close") };
    this.#children.push(started);
    return started;
  }

  /** Resolves once the process has printed its address. */
  async #start(announcement, command) {
    const { child, ended } = this.#spawn(command);
    let log = "";
    child.stderr.on("data", (text) => (log += text));
    const address = await new Promise((resolve, reject) => {
      createInterface(child.stdout).on("line", (line) => {
        const found = announcement.exec(line);
        if (found) resolve(found[1]);
      });
      ended.then(() => reject(new Error(`zonecast ${command[0]} ended early:\n${log}`)), reject);
    });
    return {
      address,
      log: () => log,
      async stop() {
        child.kill("SIGTERM");
        assert.deepEqual(await ended, [0, null], `zonecast ${command[0]} failed:\n${log}`);
      },
      async kill() {
        child.kill("SIGKILL");
        await ended;
      },
      /** Runs `action` while the process can answer nothing. */
      async whileFrozen(action) {
        child.kill("SIGSTOP");
        try {
          await action();
        } finally {
          child.kill("SIGCONT");
        }
      },
    };
  }
}
