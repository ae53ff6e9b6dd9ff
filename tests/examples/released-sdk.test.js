// A page that was built with an earlier release's SDK goes on working.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as delay } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { Deployment, ROOT } from "../browser/support/processes.js";

test("the first release's SDK plays", { timeout: 120_000 }, async (t) => {
  const folder = mkdtempSync(join(tmpdir(), "zonecast-sdk-"));
  t.after(() => rmSync(folder, { recursive: true }));
  execFileSync("tar", ["-xzf", join(ROOT, "tests/fixtures/release-1/sdk.tar.gz"), "-C", folder]);
  const { Account, connect } = await import(pathToFileURL(join(folder, "zonecast.js")));

  const server = await new Deployment(t).serve(["--map", "blank:12"]);
  const url = new URL("ws", server.address).href;
  const options = { transport: "websocket", storage: null, signal: t.signal };
  const [ada, bo] = await Promise.all([{ name: "Ada" }, {}].map((it) => connect(url, { ...options, ...it })));
  async function until(condition) {
    while (!condition()) {
      for (const world of [ada, bo]) world.update(performance.now());
      await delay(10, undefined, { signal: t.signal });
    }
  }

  const heard = [];
  bo.on("event", ({ name, data }) => name === "chat" && heard.push(data.text));
  await ada.call("give", { to: bo.me.id, gold: 30 });
  await ada.call("say", { to: "world", text: "hello" });
  await assert.rejects(ada.call("give", { to: bo.me.id, gold: 999 }), { code: "refused" });
  ada.send("go", { to: [2000, 9000] });
  await until(() => {
    const { x, y } = bo.entities.get(ada.me.id)?.position ?? {};
    return Math.hypot(x - 2000, y - 9000) < 500 && bo.me.state.gold === 130 && heard.length > 0;
  });
  assert.deepEqual([ada.me.state.gold, heard], [70, ["hello"]]);

  const account = new Account(url, { storage: null, token: ada.token });
  const { characters } = await account.register({ name: "ada", password: "correct horse" });
  assert.deepEqual(characters, [{ id: ada.me.id, name: "Ada" }]);
  for (const world of [ada, bo]) world.close();
});
