#!/usr/bin/env node
// Fails if source files, or folders that lie side by side, import each other in a circle.
// Usage: node scripts/import-circles.js [FOLDER...]
// A Rust import leads to the file that defines the name: a re-export is not a use. Tests are left out.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { posix as path } from "node:path";

/** @typedef {Map<string, Set<string>>} Graph */

const files = execFileSync("git", ["ls-files", "-co", "--exclude-standard", "*.rs", "*.js"], { encoding: "utf8" })
  .split("\n")
  .filter((file) => existsSync(file) && !/(^|\/)(tests?|template)[/.]/.test(file));

/** @param {string} file The text without comments, strings and unit tests. */
function rustCode(file) {
  const [code] = readFileSync(file, "utf8").split(/#\[cfg\(test\)\]\s*mod \w+ \{/);
  return code.replace(/\/\/.*|'"'|"(?:\\[^]|[^"\\])*"/g, "");
}

/**
 * Each path in a `use`, with the braces multiplied out.
 * @param {string} tree
 * @returns {string[]}
 */
function expand(tree) {
  for (let before = ""; before !== tree; ) {
    before = tree;
    tree = tree.replace(/([\w:]*)\{([^{}]*)\}/, (_, prefix, list) =>
      list.split(",").flatMap((/** @type {string} */ it) => (it.trim() ? [prefix + it.trim()] : [])).join(","),
    );
  }
  return tree.split(",").map((it) => it.trim().replace(/::self\b/, ""));
}

/**
 * The paths that a file uses or, with `isReexport`, only passes on.
 * @param {string} file
 * @param {boolean} isReexport
 */
function rustPaths(file, isReexport) {
  const code = rustCode(file);
  const statement = /\b(pub(?:\(\w+\))? )?use ([^;<]+);/g;
  const body = code.replace(statement, "");
  const isUsed = (/** @type {string} */ it) => new RegExp(`\\b${it.split(/::| /).at(-1)?.replace("*", "-")}\\b`).test(body);
  const imported = [...code.matchAll(statement)].flatMap(([, isPublic, tree]) =>
    expand(tree).filter((it) => isReexport || !isPublic || isUsed(it)),
  );
  return isReexport ? imported : [...imported, ...(body.match(/(?<![\w:])[a-z_]+(::\w+)+/g) ?? [])];
}

const isRoot = (/** @type {string} */ file) => /(^|\/)(lib|main)\.rs$/.test(file);

/** @param {string} file The folder that holds its child modules. */
const folderOf = (file) => (isRoot(file) || file.endsWith("/mod.rs") ? path.dirname(file) : file.slice(0, -3));

/** @param {string} folder The file of the module whose children are there. */
const moduleOf = (folder) => ["/lib.rs", "/main.rs", "/mod.rs", ".rs"].map((it) => folder + it).find(existsSync);

/**
 * The file that defines what `names` leads to from `file`, if that is in the same crate.
 * @param {string | undefined} file
 * @param {string[]} names
 * @returns {string | undefined}
 */
function define(file, [name, ...rest], isFirst = true) {
  if (!file || !name) return file;
  const parent = isRoot(file) ? undefined : moduleOf(path.dirname(folderOf(file)));
  if (name === "crate") return isRoot(file) ? define(file, rest, false) : define(parent, [name, ...rest]);
  if (name === "super") return define(parent, rest, false);
  if (name === "self") return define(file, rest, false);
  if (new RegExp(`\\bmod ${name};`).test(rustCode(file))) return define(moduleOf(`${folderOf(file)}/${name}`), rest, false);
  if (isFirst) return undefined;
  const source = rustPaths(file, true).find((it) => it.split(/::| /).at(-1) === name);
  return source ? define(file, [...source.split(" ")[0].split("::"), ...rest]) : file;
}

/** @param {string} file */
function importsOf(file) {
  if (file.endsWith(".rs")) return rustPaths(file, false).map((it) => define(file, it.split(" ")[0].split("::")));
  const imports = readFileSync(file, "utf8").matchAll(/^(?:import|export)\b[^;"]*?\bfrom "(\.[^"]+)"/gm);
  return [...imports].map(([, target]) => path.join(path.dirname(file), target));
}

/**
 * The groups whose members can all reach each other.
 * @param {Graph} graph
 */
function circles(graph) {
  const reach = new Map([...graph].map(([from, next]) => [from, new Set(next)]));
  for (const reached of reach.values()) {
    for (const node of reached) graph.get(node)?.forEach((it) => reached.add(it));
  }
  const groupOf = (/** @type {string} */ node) => [...(reach.get(node) ?? [])].filter((it) => reach.get(it)?.has(node));
  return [...new Set([...graph.keys()].map((it) => groupOf(it).sort().join(" ")))].filter(Boolean).map((it) => it.split(" "));
}

/** @type {[Graph, Graph]} */
const [byFile, byFolder] = [new Map(), new Map()];
const link = (/** @type {Graph} */ graph, /** @type {string} */ from, /** @type {string} */ to) =>
  from !== to && graph.set(from, (graph.get(from) ?? new Set()).add(to));
const within = process.argv.slice(2);
for (const file of files.filter((it) => !within.length || within.some((folder) => it.startsWith(folder)))) {
  for (const target of importsOf(file)) {
    if (!target) continue;
    link(byFile, file, target);
    const sides = [file, target].map((it) => it.split("/"));
    const depth = sides[0].findIndex((part, at) => part !== sides[1][at]) + 1;
    const [from, to] = sides.map((it) => it.slice(0, depth).join("/"));
    link(byFolder, from, to);
  }
}

const found = new Map([byFolder, byFile].flatMap((graph) => circles(graph).map((it) => [it.join(), { group: it, graph }])));
for (const { group, graph } of found.values()) {
  console.log("A circle:");
  for (const from of group) console.log(`  ${from} -> ${group.filter((it) => graph.get(from)?.has(it)).join(", ")}`);
}
console.log(`${found.size} import circles`);
process.exitCode = found.size ? 1 : 0;
