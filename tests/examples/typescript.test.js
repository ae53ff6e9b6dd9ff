// The games in TypeScript that the manual shows, and what `tsc --strict` makes of mistakes in them.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { BINARY, ENVIRONMENT, ROOT } from "../browser/support/processes.js";

const scratch = mkdtempSync(join(tmpdir(), "zonecast-listings-"));
after(() => rmSync(scratch, { recursive: true }));

/** Makes a game of a page's listings, whose fences name their files. */
function gameOf(page, name) {
  mkdirSync(join(scratch, name, "rules"), { recursive: true });
  for (const [, file, code] of readFileSync(join(ROOT, page), "utf8").matchAll(/^```ts (rules\/\S+)\n([^]*?)^```/gm)) {
    writeFileSync(join(scratch, name, file), code, { flag: "a" });
  }
  return join(scratch, name);
}

/** The errors in the games whose folders match, as `folder/file:line`. */
function checkTypes(pattern) {
  const config = { extends: join(ROOT, "tsconfig.json"), compilerOptions: { checkJs: false }, include: [`${pattern}/**/*.ts`] };
  writeFileSync(join(scratch, "tsconfig.json"), JSON.stringify(config));
  const { stdout, status } = spawnSync(process.execPath, [join(ROOT, "node_modules/typescript/bin/tsc")], { cwd: scratch, encoding: "utf8" });
  return { status, stdout, places: [...stdout.matchAll(/^(\S+)\((\d+),\d+\): error/gm)].map(([, file, line]) => `${file}:${line}`) };
}

function run(folder, command) {
  const { status, stdout, stderr } = spawnSync(BINARY, [command], { cwd: folder, env: ENVIRONMENT, encoding: "utf8" });
  assert.equal(status, 0, stdout + stderr);
  return stdout;
}

test("the README's and the manual's listings are games that run", () => {
  const [brawl, fair] = [gameOf("README.md", "shown-brawl"), gameOf("docs/guide/rules.md", "shown-fair")];
  const { status, stdout } = checkTypes("shown-*");
  assert.equal(status, 0, stdout);
  run(brawl, "check");
  assert.match(run(fair, "test"), /2 passed/);
});

test("a misspelt field, command or mail fails tsc at its line", () => {
  const misspellings = [
    ["rules/main.ts", "me.gold +=", "me.glod +="],
    ["rules/main.ts", "fire(_me", "fier(_me"],
    ["rules/main.ts", "hunt(_me", "hnut(_me"],
    ["rules/main.ts", 'victim.id, "hit"', 'victim.id, "hti"'],
    ["rules/main.ts", '"gold", 10', '"gold", "10"'],
    ["rules/main.test.ts", '"fire"', '"fier"'],
    ["page/main.ts", "state.gold", "state.glod"],
    ["page/main.ts", '"fire"', '"fier"'],
    ["page/main.ts", "{ at: [", "{ to: ["],
  ];
  const expected = misspellings.map(([file, right, wrong], index) => {
    cpSync(join(ROOT, "examples/tutorial-typescript"), join(scratch, `wrong-${index}`), { recursive: true });
    const path = `wrong-${index}/${file}`;
    const text = readFileSync(join(scratch, path), "utf8");
    writeFileSync(join(scratch, path), text.replace(right, wrong));
    return `${path}:${text.split(right)[0].split("\n").length}`;
  });
  const { places, stdout } = checkTypes("wrong-*");
  assert.deepEqual(expected.filter((place) => !places.includes(place)), [], stdout);
});
