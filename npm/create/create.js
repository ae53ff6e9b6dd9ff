#!/usr/bin/env node
// Writes a game with `zonecast new`, and installs what it depends on.
//
// Zonecast's other packages come from where this one did: a registry, or the folder that `scripts/pack` wrote. So this
// does not depend on zonecast-cli, which npm would always look for in a registry.

import { spawnSync } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const USAGE = "Usage: npm create zonecast DIR\nDIR is a directory that is new or empty. Its last part names the game.";
const HERE = fileURLToPath(new URL(".", import.meta.url));
/** A game keeps its own copy of packed files, so that it still installs once they have moved or been packed again. */
const VENDOR = "vendor";

/** @type {(folder: string) => any} */
const readManifest = (folder) => JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
/** @type {(folder: string, manifest: object) => void} */
const writeManifest = (folder, manifest) =>
  writeFileSync(join(folder, "package.json"), `${JSON.stringify(manifest, null, 2)}\n`);

const { version } = readManifest(HERE);
const SUFFIX = `-${version}.tgz`;

/**
 * The folder of the file that this package was installed from, as npx has noted it.
 * @returns {string | undefined}
 */
function findPacked() {
  const project = resolve(HERE, "../..");
  if (!existsSync(join(project, "package.json"))) return undefined;
  const { dependencies, devDependencies } = readManifest(project);
  const source = { ...dependencies, ...devDependencies }["create-zonecast"];
  return source?.startsWith("file:") ? dirname(resolve(project, source.slice("file:".length))) : undefined;
}

/**
 * Has the project in `folder` take Zonecast's packages from copies of the files in `packed`.
 * @param {string} folder
 * @param {string} packed
 */
function vendor(folder, packed) {
  const manifest = readManifest(folder);
  const [dependencies, optionalDependencies] = [{ ...manifest.dependencies }, { ...manifest.optionalDependencies }];
  for (const file of readdirSync(packed).filter((it) => it.startsWith("zonecast-") && it.endsWith(SUFFIX))) {
    const name = file.slice(0, -SUFFIX.length);
    cpSync(join(packed, file), join(folder, VENDOR, file));
    (name.startsWith("zonecast-cli-") ? optionalDependencies : dependencies)[name] = `file:${VENDOR}/${file}`;
  }
  // Without these, npm asks a registry about zonecast-cli's dependencies before it sees that it has them.
  const overrides = Object.fromEntries(Object.keys(optionalDependencies).map((name) => [name, `$${name}`]));
  writeManifest(folder, { ...manifest, dependencies, optionalDependencies, overrides });
}

/**
 * npm would look in a registry for a package whose file is missing.
 * @param {string} packed
 * @param {string[]} names
 */
function checkPacked(packed, names) {
  const missing = names.map((name) => name + SUFFIX).filter((file) => !existsSync(join(packed, file)));
  if (missing.length > 0) throw new Error(`${packed} lacks ${missing.join(", ")}: keep the packed files together`);
}

/** @type {(folder: string, flags?: string) => boolean} */
const install = (folder, flags = "") =>
  // On Windows, npm is a script that only a shell can run.
  spawnSync(`npm install --no-audit --no-fund ${flags}`, { cwd: folder, shell: true, stdio: ["ignore", "ignore", "inherit"] })
    .status === 0;

/**
 * Runs `zonecast new`. That needs the directory empty, so the command is installed elsewhere for the purpose.
 * @param {string} directory
 * @param {string | undefined} packed
 */
function writeGame(directory, packed) {
  const scratch = mkdtempSync(join(tmpdir(), "create-zonecast-"));
  try {
    writeManifest(scratch, { dependencies: { "zonecast-cli": version } });
    if (packed) vendor(scratch, packed);
    if (!install(scratch, packed ? "--offline" : "")) throw new Error("cannot install zonecast-cli");
    const cli = join(scratch, "node_modules", "zonecast-cli");
    if (packed) checkPacked(packed, Object.keys(readManifest(cli).optionalDependencies));
    const command = [join(cli, "zonecast.js"), "new", directory, "--typescript"];
    const { status } = spawnSync(process.execPath, command, { stdio: ["ignore", "ignore", "inherit"] });
    if (status !== 0) throw new Error("no game was made");
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

/** @param {string} directory */
function create(directory) {
  const packed = findPacked();
  if (packed) checkPacked(packed, ["zonecast", "zonecast-cli"]);
  console.log(`Making a game in ${directory}`);
  writeGame(directory, packed);
  if (packed) vendor(directory, packed);
  console.log("Installing its dependencies");
  if (!install(directory)) throw new Error(`the game is written, but run "npm install" in ${directory} again`);
  console.log(`\nTo play it, type:\n\n  cd ${/\s/.test(directory) ? `"${directory}"` : directory}\n  npm run dev\n`);
}

const [directory, ...others] = process.argv.slice(2);
try {
  if (directory === "--help" || directory === "-h") console.log(USAGE);
  else if (!directory || directory.startsWith("-") || others.length > 0) throw new Error(`name one directory\n${USAGE}`);
  else create(directory);
} catch (error) {
  console.error(`error: ${/** @type {Error} */ (error).message}`);
  process.exitCode = 1;
}
