// Runs the protocol crate's `vectors` example: the executable that ZONECAST_TEST_VECTORS names, or
// else by way of Cargo.

import { execFile } from "node:child_process";
import { promisify } from "node:util";

const CARGO = ["cargo", "run", "-q", "-p", "zonecast-protocol", "--example", "vectors", "--"];

export async function printedByRust(...words) {
  const built = process.env.ZONECAST_TEST_VECTORS;
  const [program, ...first] = built ? [built] : CARGO;
  const options = { cwd: built ? undefined : new URL(".", import.meta.url), maxBuffer: 2 ** 26 };
  const { stdout } = await promisify(execFile)(program, [...first, ...words], options);
  return JSON.parse(stdout);
}
