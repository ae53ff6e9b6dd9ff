// From the packed npm packages to two players in a new game, outside the checkout and with only Node on the PATH.
// ZONECAST_TEST_PACKAGES can name a folder that `scripts/pack` has written. Otherwise this packs the tests' binary.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { constants, tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { play } from "./support/browser.js";
import { BINARY, ENVIRONMENT, ROOT } from "./support/processes.js";

const PLATFORM = `${process.platform}-${process.arch}`;
const scratch = mkdtempSync(join(tmpdir(), "zonecast-package-"));
const [packages, tools, game] = ["the packages", "bin", "mygame"].map((name) => join(scratch, name));
const launcher = join(game, "node_modules", ".bin", "zonecast");
const ANY_PORT = ["--listen", "127.0.0.1:0", "--admin", "127.0.0.1:0"];

const running = new Set();
after(async () => {
  await Promise.all([...running].map((started) => started.signalGroup("SIGKILL")));
  rmSync(scratch, { recursive: true });
});

function pack() {
  const { ZONECAST_TEST_PACKAGES } = process.env;
  if (ZONECAST_TEST_PACKAGES) return cpSync(ZONECAST_TEST_PACKAGES, packages, { recursive: true });
  // Most of a debug build is symbols, which would take long to compress.
  const stripped = join(scratch, "stripped");
  execFileSync("strip", ["-o", stripped, BINARY]);
  execFileSync(process.execPath, [join(ROOT, "scripts", "pack"), packages, "--binary", `${PLATFORM}=${stripped}`]);
}

function linkTools() {
  mkdirSync(tools);
  for (const name of ["node", "npm", "npx", "sh"]) {
    const found = process.env.PATH.split(delimiter).map((folder) => join(folder, name)).find(existsSync);
    symlinkSync(found, join(tools, name));
  }
}

/**
 * Starts a command in a process group of its own, as a shell does. npm has an empty cache, and logs what it fetches.
 * @param {string[]} command
 */
function start([program, ...flags], cwd = game) {
  const env = { ...ENVIRONMENT, PATH: tools, npm_config_cache: join(scratch, "cache"), npm_config_loglevel: "http" };
  const child = spawn(program, flags, { cwd, env, detached: true, stdio: ["ignore", "pipe", "pipe"] });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (output += text));
  // The pipes close only once every process that has inherited them has ended.
  const ended = once(child, "close").then(([code]) => ({ code, output })).finally(() => running.delete(started));
  const started = {
    child,
    ended,
    signalGroup(signal) {
      process.kill(-child.pid, signal);
      return ended;
    },
    url: () =>
      new Promise((resolve, reject) => {
        child.stdout.on("data", () => {
          const found = /Play at (\S+)\n/.exec(output);
          if (found) resolve(found[1]);
        });
        ended.then(() => reject(new Error(`${program} ended early:\n${output}`)), reject);
      }),
  };
  running.add(started);
  return started;
}

/** @type {(command: string[], cwd?: string) => Promise<string>} */
async function succeed(command, cwd) {
  const { code, output } = await start(command, cwd).ended;
  assert.equal(code, 0, output);
  return output;
}

/** Anyone could publish under these names. */
const assertNoneFetched = (log) => assert.doesNotMatch(log, /https?:\/\/\S*\/(create-)?zonecast/);

test("the npm packages", { timeout: 600_000 }, async (t) => {
  pack();
  linkTools();

  await t.test("create and dev let two browsers play together, and Ctrl-C ends it cleanly", async (t) => {
    const began = performance.now();
    const file = readdirSync(packages).find((name) => name.startsWith("create-zonecast-"));
    const log = await succeed(["npx", "--yes", `file:${join(packages, file)}`, "mygame"], scratch);
    assert.match(log, /cd mygame\n +npm run dev/);
    assert.match(log, /https?:\/\/\S*\/typescript/, "the log shows what is fetched");
    assertNoneFetched(log);

    const dev = start(["npm", "run", "dev", "--", ...ANY_PORT]);
    const url = await dev.url();
    const [ada, bo] = await Promise.all(["Ada", "Bo"].map((name) => play(t, url, name)));
    await ada.until((id) => window.world.entities.get(id)?.state.name === "Bo", bo.id);
    const from = await bo.until((id) => window.world.entities.get(id)?.position, ada.id);
    t.diagnostic(`both play ${((performance.now() - began) / 1000).toFixed(1)} s after the start of create`);
    await ada.page.keyboard.down("KeyD");
    await bo.until(([id, x]) => window.world.entities.get(id).position.x > x + 1500, [ada.id, from.x]);
    await ada.page.keyboard.up("KeyD");
    await bo.screenshot("package");

    await Promise.all([ada.leave(), bo.leave()]);
    assert.match((await dev.signalGroup("SIGINT")).output, /Stopped, with everything saved/);
  });

  await t.test("the game installs again once the packed files are gone", async () => {
    for (const folder of [packages, join(game, "node_modules")]) rmSync(folder, { recursive: true });
    assertNoneFetched(await succeed(["npm", "install", "--no-audit"]));
  });

  await t.test("npm test passes, and finds a misspelt field by the packed types", async () => {
    assert.match(await succeed(["npm", "test"]), /\b[1-9]\d* passed/);
    const mistake = join(game, "page", "mistake.ts");
    const lines = [
      'import type { World } from "zonecast";',
      'import type game from "../rules/main.ts";',
      "export const count = (world: World<typeof game>) => world.me.state.gmes;",
    ];
    writeFileSync(mistake, lines.join("\n"));
    const { output } = await start(["npm", "test"]).ended;
    rmSync(mistake);
    assert.match(output, /Property 'gmes' does not exist/);
  });

  await t.test("the bundle needs no other file, and exports all that the modules do", async () => {
    const [sdk, alone] = [join(game, "node_modules", "zonecast"), join(scratch, "bundle.mjs")];
    writeFileSync(alone, readFileSync(join(sdk, "zonecast.min.js")));
    const exported = async (path) => Object.keys(await import(pathToFileURL(path)));
    assert.deepEqual(await exported(alone), await exported(join(sdk, "zonecast.js")));
  });

  await t.test("one Ctrl-C, or SIGTERM to the launcher, lets the server finish its save", async () => {
    for (const stop of [(it) => it.signalGroup("SIGINT"), (it) => it.child.kill("SIGTERM")]) {
      const server = start([launcher, "serve", ...ANY_PORT]);
      await server.url();
      stop(server);
      const { code, output } = await server.ended;
      assert.equal(code, 0, output);
      assert.match(output, /Stopped, with everything saved/);
    }
  });

  const binaryPackage = join(game, "node_modules", `zonecast-cli-${PLATFORM}`);

  // Two signals that come close together can merge, so the server's save alone would not always show it.
  await t.test("the launcher does not repeat the terminal's SIGINT, and gives the server's exit code", async () => {
    assert.equal((await start([launcher, "--no-such-flag"]).ended).code, 2);
    const endsAtAnySignal = '#!/usr/bin/env node\nconsole.log("Play at nowhere");\nsetInterval(() => {}, 1000);';
    writeFileSync(join(binaryPackage, "zonecast"), endsAtAnySignal);
    const server = start([launcher]);
    await server.url();
    server.child.kill("SIGINT");
    server.child.kill("SIGTERM");
    assert.equal((await server.ended).code, 128 + constants.signals.SIGTERM);
  });

  await t.test("the launcher says when its binary is missing", async () => {
    rmSync(binaryPackage, { recursive: true });
    const { code, output } = await start([launcher, "--version"]).ended;
    assert.equal(code, 1);
    assert.match(output, new RegExp(`zonecast-cli-${PLATFORM} is not installed`));
  });
});
