// Where to find the programs that scripts/install-test-tools provides.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { ROOT } from "./processes.js";

const TOOLS = join(ROOT, "target", "tools");

/**
 * The path of a program. Python is always the one that has the example's requirements.
 * @param {"nginx" | "promtool" | "python"} name
 * @returns {string}
 */
export function tool(name) {
  const folders =
    name === "python"
      ? [join(TOOLS, "python", "bin")]
      : [...(process.env.PATH ?? "").split(delimiter), join(TOOLS, "bin")];
  const found = folders.map((folder) => join(folder, name)).find((path) => existsSync(path));
  assert.ok(found, `there is no ${name} for the tests: run scripts/install-test-tools`);
  return found;
}
