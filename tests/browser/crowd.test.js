// A page among more players than its own budget can hold.

import assert from "node:assert/strict";
import { test } from "node:test";
import { play } from "./support/browser.js";
import { Deployment } from "./support/processes.js";

const BOTS = 60;

test("a page shows a whole crowd where it is, and only the nearest without its budget", async (t) => {
  const deployment = new Deployment(t);
  const flags = ["--map", "blank:24", "--set", "view.budget_bytes=256"];
  const { address } = await deployment.serve(flags);
  const ada = await play(t, address, "Ada");
  const bots = ["bots", "--url", address, "--count", `${BOTS}`, "--seconds", "600"];
  // They are killed when the test ends.
  deployment.run(bots).catch(() => {});

  const showsAll = (count) => window.world.entities.size === count;
  await ada.until(showsAll, BOTS);
  await ada.screenshot("crowd");
  const before = await ada.others();
  assert.ok(before.every(({ state }) => state.name.startsWith("bot")));
  await ada.until((before) => {
    return before.every(({ id, position }) => {
      const { x, y } = window.world.entities.get(id)?.position ?? position;
      return x !== position.x && x > 0 && x < 24_000 && y > 0 && y < 24_000;
    });
  }, before);

  await deployment.tune("view.crowd_bytes=0");
  await ada.until((count) => window.world.entities.size < count / 2, BOTS);
  await deployment.tune("view.crowd_bytes=16384");
  await ada.until(showsAll, BOTS);
});
