// Watches the cluster that scripts/cluster runs in $DIR for a while, once it has this many players,
// and prints what they cost it.

import { execFileSync } from "node:child_process";
import { readFileSync, readdirSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

/** @import { Zone } from "../../server/console/responses.js" */

const [WARM_UP_S, SPAN_S, ZONE_M, CLOCK_TICKS] = [10, 30, 64, 100];
const [dir, players] = [process.env.DIR, Number(process.argv[2])];
/** @type {(program: string, ...words: string[]) => string} */
const run = (program, ...words) => execFileSync(program, words, { encoding: "utf8" }).trim();
/** @param {string} path */
const read = (path) => readFileSync(path, "utf8");
/** @param {number[]} values */
const sum = (values) => values.reduce((total, value) => total + value, 0);
const status = () => JSON.parse(run("scripts/cluster", "status", "--json"));
const psql = `${run("scripts/postgres", "bin")}/psql`;

/** The CPU seconds of a process, and of the children that it has waited for. @param {number | string} id */
function cpu(id) {
  const fields = read(`/proc/${id}/stat`).split(") ")[1].split(" ");
  return sum(fields.slice(11, 15).map(Number)) / CLOCK_TICKS;
}

function sample() {
  const of = (role) => readdirSync(dir).filter((name) => name.startsWith(role) && name.endsWith(".pid"));
  const ids = (role) => of(role).map((name) => Number.parseInt(read(`${dir}/${name}`)));
  const server = Number.parseInt(read(`${dir}/postgres/postmaster.pid`));
  const database = [server, ...run("pgrep", "-P", `${server}`).split("\n")];
  const figures = {
    seconds: performance.now() / 1000,
    world_cpu: sum(ids("world").map(cpu)),
    gateway_cpu: sum(ids("gateway").map(cpu)),
    database_cpu: sum(database.map(cpu)),
    wal_bytes: Number(run(psql, "-XAt", read(`${dir}/store`).trim(), "-c", "select pg_current_wal_lsn() - '0/0'")),
  };
  const { nodes } = status();
  for (const key of ["peer_bytes", "gateway_bytes", "commit_bytes", "commits"]) {
    figures[key] = sum(nodes.map(({ load }) => load[key]));
  }
  return figures;
}

const playing = () => sum(status().nodes.map(({ role, load }) => (role === "world" ? load.players : 0)));
for (let waited = 0; playing() < players * 0.95; waited++) {
  if (waited === 60) throw new Error(`only ${playing()} of ${players} players have come`);
  await sleep(1000);
}
await sleep(WARM_UP_S * 1000);
const [{ zones }, before] = [status(), sample()];
await sleep(SPAN_S * 1000);
const [after, ended] = [sample(), status()];
if (JSON.stringify(zones) !== JSON.stringify(ended.zones)) throw new Error("zones moved during the measurement");

/** @type {(a: Zone, b: Zone) => boolean} */
const touch = (a, b) => b.x - a.x + b.y - a.y === 1 && b.x >= a.x && b.y >= a.y && a.owner !== b.owner;
const borderM = ZONE_M * sum(zones.map((a) => zones.filter((b) => touch(a, b)).length));
/** @param {string} key */
const rate = (key) => (after[key] - before[key]) / (after.seconds - before.seconds);
const report = {
  border_m: borderM,
  peer_bytes_per_m: rate("peer_bytes") / borderM,
  gateway_bytes_per_player: rate("gateway_bytes") / players,
  commit_bytes_per_player: rate("commit_bytes") / players,
  wal_bytes_per_player: rate("wal_bytes") / players,
  commits: rate("commits"),
  world_cores: rate("world_cpu"),
  gateway_cores: rate("gateway_cpu"),
  database_cores: rate("database_cpu"),
  slowest_tick_ms: Math.max(...ended.nodes.map(({ load }) => load.tick_us)) / 1000,
};
console.log(JSON.stringify(report, (_, it) => (typeof it === "number" ? Number(it.toPrecision(3)) : it)));
