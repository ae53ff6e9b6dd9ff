// The demo's dialogs when one interrupts another, and on a very small screen.

import assert from "node:assert/strict";
import { test } from "node:test";
import { SMALL, play } from "./support/browser.js";
import { Deployment } from "./support/processes.js";

const MAP = ["--map", "blank:12"];
const TINY = { viewport: { width: 568, height: 320 }, hasTouch: true, isMobile: true };

async function meet(t) {
  const deployment = new Deployment(t);
  const server = await deployment.serve(MAP);
  const ada = await play(t, server.address, "Ada", TINY);
  const bo = await play(t, server.address, "Bo", SMALL);
  await ada.until((id) => window.world.entities.has(id), bo.id);
  return { deployment, server, ada, bo };
}

const call = ({ page }, ...command) => page.evaluate((it) => window.world.call(...it), command);

/** Whether a finger on the middle of an element would land on it. */
function isOnTop({ page }, selector) {
  return page.locator(selector).evaluate((target) => {
    const { x, y, width, height, bottom } = target.getBoundingClientRect();
    target.style.pointerEvents = "auto";
    const found = document.elementFromPoint(x + width / 2, y + height / 2);
    return bottom <= innerHeight && target.contains(found);
  });
}

test("a match clears the screen, and tells everyone its true result", async (t) => {
  const { deployment, ada, bo } = await meet(t);
  await bo.say("/watch Ada");
  await bo.reads("#toasts p", "They are not in a match");
  await bo.say("/challenge Ada");
  await ada.reads("#challenge", "Bo challenges you");
  await ada.screenshot("tiny-challenge");
  await bo.page.locator("#queue-leave").click();
  await ada.page.locator("#challenge").waitFor({ state: "hidden" });
  await call(ada, "accept", { from: bo.id });
  await ada.reads("#toasts p", "That challenge no longer stands");

  await call(bo, "trade", { offer: { to: ada.id, goods: { gold: 0, items: [] } } });
  await ada.reads("#invitation", "Bo wants to trade");
  await ada.page.keyboard.press("b");
  await call(ada, "encounter", { auto: false });
  await ada.reads("#match-title", /Your move · \d+ s/);
  await ada.screenshot("tiny-encounter");
  assert.equal(await ada.page.locator("dialog[open], #invitation:visible").count(), 0);
  await bo.page.locator("#trade-cancel", { hasText: "Close" }).click();
  await bo.say("/challenge Ada");
  await bo.reads("#toasts p", "They are in another match");

  await bo.say("/watch Ada");
  await bo.reads("#match-title", "Watching");
  await ada.page.locator("#match-leave").tap();
  await bo.reads("#result", /It is over.*The monster wins/s);

  await call(ada, "spar", { frames: 240, players: 1 });
  await ada.until(() => window.matches.scene?.match?.frame > 0);
  await ada.leave();
  while ((await deployment.matches()).length < 2);
  await ada.comeBack();
  await ada.reads("#result-title", /Victory!|Defeat|A draw/);
  await deployment.operate(`/entities/${ada.id}/mute`, { reason: "<b>spam</b>", minutes: 5 });
  await ada.reads("#announcements p", /You are muted until .*<b>spam<\/b>/);
  assert.ok(await isOnTop(ada, "#announcements p"));
  assert.ok(await isOnTop(ada, "#result-close"));
  await ada.screenshot("tiny-result");
  await deployment.operate(`/entities/${ada.id}/unmute`, {});
  await ada.reads("#chat-log li", "You can talk again");
});

test("the bag, gifts and the chat do what they say, on a small screen too", async (t) => {
  const { server, ada, bo } = await meet(t);
  await ada.page.keyboard.press("b");
  for (const button of ["#bag-close", "#bag-drop", "#bag-use"]) {
    assert.ok(await isOnTop(ada, button), button);
  }
  await ada.screenshot("tiny-bag");
  // The first click is answered before the second comes.
  const { x, y } = await ada.page.locator("#bag-drop").boundingBox();
  await ada.page.mouse.move(x + 20, y + 10);
  for (const clickCount of [1, 2]) {
    await ada.page.mouse.down({ clickCount });
    await ada.page.mouse.up({ clickCount });
    await call(ada, "debug", { on: false });
  }
  assert.equal((await ada.me()).state.bag.length, 4);
  await ada.page.keyboard.press("Escape");

  await ada.page.keyboard.press("g");
  await ada.screenshot("tiny-give");
  await server.whileFrozen(async () => {
    await ada.page.locator("#give-confirm").tap();
    await ada.reads("#give-status", "on its way");
    await ada.reads("#give-cancel", "Close");
  });
  await bo.reads("#chat-log li", "Ada gave you 10 gold");
  await bo.leave();
  await call(ada, "give", { to: bo.id, gold: 3 });
  await bo.comeBack();
  await bo.reads("#chat-log li", /Ada gave you 1?3 gold/);
  await call(ada, "give", { to: 2 ** 40, gold: 7 });
  await ada.reads("#chat-log li", "Your 7 gold came back");

  await ada.page.keyboard.press("Enter");
  await ada.page.keyboard.insertText("ten chars ".repeat(23));
  await ada.reads("#chat-left", /^0 left/);
  await ada.page.keyboard.press("Enter");
  await bo.reads("#chat-log li", `Ada: ${"ten chars ".repeat(20).trim()}`);
  assert.ok((await ada.page.locator("#chat").boundingBox()).width > 180);
  await ada.screenshot("tiny-chat");
  await call(bo, "trade", { offer: { to: ada.id, goods: { gold: 0, items: [] } } });
  await ada.page.getByRole("button", { name: "Accept" }).tap();
  await ada.reads("#trade-status", "Confirm when");
  assert.ok(await isOnTop(ada, "#trade-confirm"));
  await ada.screenshot("tiny-trade");
});
