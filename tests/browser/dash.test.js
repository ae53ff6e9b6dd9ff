// The demo's dash and its slow water, both of which the page predicts.

import assert from "node:assert/strict";
import { test } from "node:test";
import { play } from "./support/browser.js";
import { distance } from "./support/player.js";
import { Deployment } from "./support/processes.js";

const PHONE = { viewport: { width: 390, height: 780 }, hasTouch: true, isMobile: true };
/** On the east road, with nothing in the way of a dash in any direction. */
const ROAD = { x: 107_000, y: 96_000 };
/** Near the west bank of The Shallows. */
const WATER = { x: 81_000, y: 77_000 };
/** 15 m/s for 250 ms. */
const DASH_LENGTH = 3750;

async function place(deployment, player, { x, y }) {
  await deployment.operate(`/entities/${player.id}/move`, { map: "meadow", position: [x, y] });
  await player.until((x) => window.world.me.serverPosition.x === x, x);
  await player.halt();
}

async function assertDashedFrom(player, start) {
  await player.until(({ x, y }) => {
    const { serverPosition } = window.world.me;
    return serverPosition.x !== x || serverPosition.y !== y;
  }, start);
  await player.halt();
  const length = distance((await player.me()).position, start);
  assert.ok(Math.abs(length - DASH_LENGTH) < 100, `the dash went ${length} mm`);
}

test("Space dashes before the server has answered, and then cools down", async (t) => {
  const deployment = new Deployment(t);
  const server = await deployment.serve();
  const ada = await play(t, server.address, "Ada");
  await ada.reads("#keys", "Space Dash");
  await place(deployment, ada, ROAD);

  await ada.page.keyboard.press("Space");
  await ada.page.locator("#skill-dash.cooling").waitFor();
  await assertDashedFrom(ada, ROAD);
  await ada.page.locator("#skill-dash:not(.cooling)").waitFor();

  const { position } = await ada.me();
  await server.whileFrozen(async () => {
    await ada.page.keyboard.press("Space");
    await ada.until(({ x, y }) => {
      const { position } = window.world.me;
      return Math.hypot(position.x - x, position.y - y) > 500;
    }, position);
  });
});

test("a phone dashes with a button", async (t) => {
  const deployment = new Deployment(t);
  const ada = await play(t, (await deployment.serve()).address, "Ada", PHONE);
  await place(deployment, ada, ROAD);
  await ada.page.tap("#skill-dash");
  await ada.page.locator("#skill-dash.cooling").waitFor();
  await assertDashedFrom(ada, ROAD);
});

test("water halves the speed of walking", async (t) => {
  const deployment = new Deployment(t);
  const ada = await play(t, (await deployment.serve()).address, "Ada");
  const speedFrom = async (start) => {
    await place(deployment, ada, start);
    await ada.page.keyboard.down("d");
    const speed = await ada.until((x) => {
      const { position, velocity } = window.world.me;
      return position.x > x + 500 && velocity.x;
    }, start.x);
    await ada.page.keyboard.up("d");
    await ada.halt();
    return speed;
  };
  const [dry, wet] = [await speedFrom(ROAD), await speedFrom(WATER)];
  assert.ok(Math.abs(wet / dry - 0.5) < 0.02, `${wet} mm/s in water, and ${dry} on the road`);
  await ada.screenshot("water");
});
