// The demo's touch controls, on a phone's screen.

import assert from "node:assert/strict";
import { test } from "node:test";
import { play } from "./support/browser.js";
import { Deployment } from "./support/processes.js";

const PHONE = {
  viewport: { width: 390, height: 780 },
  deviceScaleFactor: 2,
  hasTouch: true,
  isMobile: true,
};
const SKILLS = ["#bolt", "#nova", "#skill-dash"];
const CONTROLS = ["#vitals", "#map", "#keys", ...SKILLS, "#walk-stick", "#aim-stick"];

async function assertControlsFit(page) {
  const { width, height } = page.viewportSize();
  const boxes = await Promise.all(CONTROLS.map((control) => page.locator(control).boundingBox()));
  boxes.forEach((a, index) => {
    const inside = a.x >= 0 && a.y >= 0 && a.x + a.width <= width && a.y + a.height <= height;
    assert.ok(inside, `${CONTROLS[index]} leaves the screen`);
    boxes.slice(0, index).forEach((b, other) => {
      const apart = (axis, side) => a[axis] + a[side] <= b[axis] || b[axis] + b[side] <= a[axis];
      const message = `${CONTROLS[index]} overlaps ${CONTROLS[other]}`;
      assert.ok(apart("x", "width") || apart("y", "height"), message);
    });
  });
}

test("a phone is played with two thumbs", async (t) => {
  const deployment = new Deployment(t);
  const ada = await play(t, (await deployment.serve()).address, "Ada", PHONE);
  const { page } = ada;
  await assertControlsFit(page);
  await ada.until(() => document.getElementById("view").width === 2 * innerWidth);

  // Playwright's own touch screen has one finger, and can only tap.
  const screen = await page.context().newCDPSession(page);
  const touch = (type, ...touchPoints) =>
    screen.send("Input.dispatchTouchEvent", { type, touchPoints });
  const centreOf = async (selector, id) => {
    const { x, y, width, height } = await page.locator(selector).boundingBox();
    return { id, x: x + width / 2, y: y + height / 2 };
  };
  const [left, right] = [await centreOf("#walk-stick", 0), await centreOf("#aim-stick", 1)];

  // Along the east road, which leads past no portal.
  await deployment.operate(`/entities/${ada.id}/move`, { map: "meadow", position: [101_234, 96_000] });
  await ada.until(() => window.world.me.serverPosition.x === 101_234);
  const [walking, aiming] = [{ ...left, x: left.x + 50 }, { ...right, y: right.y - 50 }];
  await touch("touchStart", left, right);
  await touch("touchMove", walking, aiming);
  await ada.until(() => window.world.me.serverPosition.x > 103_500);
  await touch("touchMove", left, aiming);
  await ada.until(() => window.heard.filter(({ name }) => name === "shot").length >= 2);
  const { position, facing } = await ada.me();
  assert.ok(Math.abs(facing + Math.PI / 2) < 0.05, `it fires north, but faces ${facing}`);
  assert.ok((await ada.heard("shot")).at(-1).data.to[1] < position.y);

  // A skill is pressed while the other thumb stays on its stick.
  await touch("touchEnd", aiming);
  await touch("touchStart", left, await centreOf("#nova", 1));
  await ada.until(() => window.heard.some(({ name }) => name === "nova"));
  await ada.screenshot("phone");
  await touch("touchEnd");
  await ada.halt();

  await page.tap("#bolt");
  await ada.until(() => window.heard.some(({ name }) => name === "burst"));
  await page.getByRole("button", { name: "Chat" }).tap();
  await page.keyboard.type("On my phone");
  await page.keyboard.press("Enter");
  await ada.reads("#chat-log li", "Ada: On my phone");

  await page.setViewportSize({ width: 780, height: 390 });
  await assertControlsFit(page);
  await ada.screenshot("phone-sideways");
});
