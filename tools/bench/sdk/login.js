// Logs in with the JavaScript SDK several times, for `speed`. For each, it prints the milliseconds from
// starting to connect until so many entities of a kind were on screen.
//
// Usage: node login.js URL LOGINS KIND COUNT

import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "../../../clients/js/zonecast.js";

const UPDATE_MS = 16;
const LIMIT_MS = 30_000;

const [url, logins, kind, count] = process.argv.slice(2);

for (let login = 0; login < Number(logins); login++) {
  const started = performance.now();
  const world = await connect(url, { transport: "websocket", storage: null });
  while ([...world.entities.values()].filter((it) => it.kind === kind).length < Number(count)) {
    if (performance.now() > started + LIMIT_MS) throw new Error("some never came on screen");
    await sleep(UPDATE_MS);
    world.update();
  }
  console.log(performance.now() - started);
  world.close();
}
