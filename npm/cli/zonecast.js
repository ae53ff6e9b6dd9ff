#!/usr/bin/env node
// Runs the server's binary, which npm has installed as the optional dependency that suits this platform.

import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import { constants } from "node:os";

const require = createRequire(import.meta.url);

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(`error: ${message}`);
  process.exit(1);
}

/** @returns {string} */
function findBinary() {
  const platform = `${process.platform}-${process.arch}`;
  const name = `zonecast-cli-${platform}`;
  try {
    return require.resolve(`${name}/${process.platform === "win32" ? "zonecast.exe" : "zonecast"}`);
  } catch {
    const packed = Object.keys(require("./package.json").optionalDependencies);
    const platforms = packed.map((it) => it.replace("zonecast-cli-", "")).join(", ");
    const cause = packed.includes(name)
      ? `${name} is not installed. Run "npm install --include=optional". On Linux it needs glibc, which Alpine lacks`
      : `zonecast-cli has no binary for ${platform}, only for ${platforms}`;
    fail(`${cause}.\nYou can also build the server from Zonecast's source, with "cargo install --path .".`);
  }
}

const binary = findBinary();

// A terminal sends these to the server too. Passed on, they would arrive twice, and a second one cuts its save short.
for (const signal of ["SIGINT", "SIGHUP"]) process.on(signal, () => {});
process.on("SIGTERM", () => server.kill("SIGTERM"));

const server = spawn(binary, process.argv.slice(2), { stdio: "inherit" });
server.on("error", (error) => fail(`cannot run ${binary}: ${error.message}`));
// As a shell reports a program that a signal ended.
server.on("exit", (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code));
