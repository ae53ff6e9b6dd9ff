// Click-to-move and portals in the demo's page.

import assert from "node:assert/strict";
import { test } from "node:test";
import { play } from "./support/browser.js";
import { distance } from "./support/player.js";
import { Deployment } from "./support/processes.js";

const PORTAL = [0xb5, 0x8c, 0xff];

/** The mean of a canvas's colour channels, from 0 to 255. */
function brightness({ page }, id) {
  return page.evaluate((id) => {
    const canvas = document.getElementById(id);
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const colours = data.filter((_, at) => at % 4 < 3);
    return colours.reduce((sum, value) => sum + value, 0) / colours.length;
  }, id);
}

test("a right click walks around the fountain, and a key takes over", async (t) => {
  const { address } = await new Deployment(t).serve();
  // In a lower window, a click to the south lands on the skills' buttons.
  const ada = await play(t, address, "Ada", { viewport: { width: 960, height: 720 } });
  const { position: start } = await ada.me();
  const { walls } = await ada.page.evaluate(() => window.world.map);
  const { points } = walls.find(({ tag }) => tag === "fountain");
  const beyond = (axis) => {
    return (2 * points.reduce((sum, point) => sum + point[axis], 0)) / points.length - start[axis];
  };

  await ada.clickToMove({ x: beyond("x"), y: beyond("y") });
  const path = await ada.until(() => window.world.path.length > 1 && window.world.path);
  await ada.screenshot("path");
  await ada.until(() => window.world.path.length === 0);
  await ada.halt();
  assert.ok(distance((await ada.me()).position, path.at(-1)) < 100);
  assert.deepEqual(await ada.heard("zonecast.path"), []);

  await ada.clickToMove(start);
  await ada.until(() => window.world.path.length > 0);
  await ada.page.keyboard.press("s", { delay: 200 });
  await ada.halt();
  assert.equal(await ada.page.evaluate(() => window.world.path.length), 0);
  assert.ok(distance((await ada.me()).position, start) > 1000);
});

test("a portal leads to the crypt, which is drawn with no word of a lost connection", async (t) => {
  const { address } = await new Deployment(t).serve();
  const ada = await play(t, address, "Ada");
  const { landmarks } = await ada.page.evaluate(() => window.world.map);
  const { at } = landmarks.find(({ tag }) => tag === "portal");
  await ada.page.evaluate(() => {
    window.statuses = [];
    window.world.on("status", (status) => window.statuses.push(status));
  });
  // The portal is beyond the screen, where no click reaches.
  const doorstep = { x: at.x, y: at.y + 4000 };
  await ada.page.evaluate(({ x, y }) => window.world.call("go", { to: [x, y] }), doorstep);
  await ada.until(({ x, y }) => {
    const { me, path } = window.world;
    return path.length === 0 && Math.hypot(me.position.x - x, me.position.y - y) < 1000;
  }, doorstep);
  await ada.seesColour(PORTAL);
  await ada.screenshot("portal");

  await ada.clickToMove(at);
  await ada.until(() => window.world.map.name === "crypt");
  await ada.reads("#region", /crypt/i);
  await ada.repeat("see the crypt", async () => {
    return (await brightness(ada, "view")) < 70 && (await brightness(ada, "minimap")) < 100;
  });
  await ada.reads("#chat-log li", "both type /party");
  await ada.screenshot("crypt");
  assert.deepEqual(await ada.page.evaluate(() => window.statuses), []);
  assert.doesNotMatch(await ada.page.locator("#connection").textContent(), /lost|restarting/);
});
