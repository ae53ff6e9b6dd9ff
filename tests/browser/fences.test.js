// The demo's fences, which the page predicts.

import assert from "node:assert/strict";
import { test } from "node:test";
import { play } from "./support/browser.js";
import { Deployment } from "./support/processes.js";

/** On the east road, in the middle of a square metre. */
const ROAD = { x: 107_500, y: 96_500 };
/** Half a fence, and a player's radius. */
const NEAREST = 950;

test("F builds a fence, which stops its builder before the server has answered", async (t) => {
  const deployment = new Deployment(t);
  const server = await deployment.serve();
  const ada = await play(t, server.address, "Ada");
  await deployment.operate(`/entities/${ada.id}/move`, { map: "meadow", position: [ROAD.x, ROAD.y] });
  await ada.until((x) => window.world.me.serverPosition.x === x, ROAD.x);
  await ada.halt();

  const { width, height } = ada.page.viewportSize();
  await ada.page.mouse.move(width / 2 + 70, height / 2);
  await ada.page.keyboard.press("f");
  const fence = await ada.until(() => [...window.world.entities.values()].find(({ kind }) => kind === "fence")?.position);
  assert.equal(fence.y, ROAD.y);
  await ada.until(() => window.world.me.state.gold === 90);

  await server.whileFrozen(async () => {
    await ada.page.keyboard.down("KeyD");
    await ada.until((x) => window.world.me.position.x === x && window.world.me.velocity.x === 0, fence.x - NEAREST);
  });
  await ada.until((x) => window.world.me.serverPosition.x === x, fence.x - NEAREST);
  await ada.screenshot("fence");
});
