// The cluster that `scripts/cluster` starts, with a player's page and the operator's console.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { chmodSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { play, visit } from "./support/browser.js";
import { BINARY, ENVIRONMENT, ROOT } from "./support/processes.js";

test("a browser plays on the script's cluster through a world's death, which the console shows", async (t) => {
  const dir = mkdtempSync(join(tmpdir(), "zonecast-cluster-"));
  // Under root, the database runs as another user.
  chmodSync(dir, 0o755);
  const env = { ...ENVIRONMENT, DIR: dir, PORT: "0", GAME: BINARY };
  const script = (verb) => promisify(execFile)(join(ROOT, "scripts", "cluster"), [verb], { env });
  const visitors = [];
  t.after(async () => {
    await Promise.all(visitors.map(({ page }) => page.close()));
    await script("stop");
    rmSync(dir, { recursive: true });
  });
  const { stdout } = await script("start");

  const player = await play(t, /gateway2: Play at (\S+)/.exec(stdout)[1], "Ada");
  await player.page.evaluate(() => {
    window.statuses = [];
    window.world.on("status", (status) => window.statuses.push(status));
  });
  const { address, token } = JSON.parse(readFileSync(join(dir, "world3", "admin.json"), "utf8"));
  const operator = await visit(t, `http://${address}/`, { viewport: { width: 1440, height: 900 } });
  const { page } = operator;
  visitors.push(player, operator);
  await page.getByLabel("Token").fill(token);
  await page.keyboard.press("Enter");
  await page.locator("#player-rows").getByText("Ada").waitFor();
  await page.getByRole("tab", { name: "Cluster" }).click();
  const awaitOwners = (count) =>
    page.waitForFunction((count) => {
      const owners = [...document.querySelectorAll(".zones span")].map((it) => it.textContent.split("/")[0]);
      return new Set(owners).size === count && !owners.includes("–");
    }, count);
  await awaitOwners(3);
  assert.equal(await page.locator("#cluster h2").filter({ hasText: /World|Gateway/ }).count(), 5);
  await operator.screenshot("console-cluster");

  for (const name of ["world1", "world2"]) {
    process.kill(Number.parseInt(readFileSync(join(dir, `${name}.pid`), "utf8")), "SIGKILL");
  }
  await awaitOwners(1);
  const statuses = await player.page.evaluate(async () => {
    await window.world.call("debug", { on: false });
    return window.statuses;
  });
  assert.ok(!statuses.includes("reconnecting"), `${statuses}`);
  assert.match((await script("status")).stdout, /Zones with no owner: 0/);
});
