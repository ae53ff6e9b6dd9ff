// The demo's trade window and bag, on a desktop and on a phone.

import assert from "node:assert/strict";
import { test } from "node:test";
import { play } from "./support/browser.js";
import { Deployment } from "./support/processes.js";

const NAME = "<img src onerror=x()>";
const PHONE = { viewport: { width: 390, height: 780 }, hasTouch: true, isMobile: true };
/** Four small zones, and nothing to pick up or be bitten by. */
const MAP = ["--map", "blank:24", "--set", "world.zone_size_m=16"];
const BORDER = 16_000;
const STARTING_BAG = ["potion", "potion", "apple", "apple", "crystal"];

/** Ada at a desk and Mal on a phone, on either side of a zone border. */
async function meet(t) {
  const deployment = new Deployment(t);
  const world = await deployment.world(undefined, MAP);
  // A trade outlasts a restart only if both come back together, which two workers do not ensure.
  const { address } = await deployment.gateway(world.address, ["--set", "gateway.workers=1"]);
  const [ada, mal] = await Promise.all([play(t, address, "Ada"), play(t, address, NAME, PHONE)]);
  await Promise.all([
    ada.walkTo({ x: BORDER - 3000, y: 10_000 }),
    mal.walkTo({ x: BORDER + 3000, y: 10_000 }),
  ]);
  assert.ok((await ada.me()).position.x < BORDER && (await mal.me()).position.x > BORDER);
  return { deployment, world, ada, mal };
}

const button = ({ page }, within, name) =>
  page.locator(within).getByRole("button", { name }).first();

async function invite(ada, mal) {
  await ada.page.keyboard.press("t");
  await ada.reads("#partners", NAME);
  await ada.page.keyboard.press("Enter");
  await ada.reads("#trade-status", "Waiting for them to accept");
  await mal.reads("#invitation", "Ada wants to trade");
}

async function assertOwns(player, gold, bag) {
  await player.reads("#gold", new RegExp(`^${gold}$`));
  assert.deepEqual((await player.me()).state.bag, bag);
}

async function assertFits({ page }, selector) {
  const fits = (card) =>
    card.scrollHeight <= card.clientHeight && card.scrollWidth <= card.clientWidth;
  assert.ok(await page.locator(selector).evaluate(fits), `${selector} has to be scrolled`);
}

test("an item is sold across a zone border, through a change of mind and a crash", async (t) => {
  const { deployment, world, ada, mal } = await meet(t);
  await invite(ada, mal);
  await mal.screenshot("trade-invitation");
  await button(mal, "#invitation", "Accept").tap();
  await ada.reads("#trade-partner", NAME);

  for (const item of ["Potion", "Crystal"]) {
    await button(ada, "#trade-bag", item).click();
    // The others move up then, so a click that is aimed sooner can miss.
    await button(ada, "#trade-mine", item).waitFor();
  }
  await button(ada, "#trade-mine", "Potion").press("Enter");
  await mal.page.getByLabel("Gold to offer").fill("500");
  await mal.reads("#trade-status", "Offer from 0 to 100 gold");
  await mal.page.getByLabel("Gold to offer").fill("40");
  await ada.reads("#trade-their-gold", /^40$/);
  await button(ada, "#trade", "Confirm").click();
  await mal.reads("#trade-their-state", "Confirmed");
  await mal.page.locator("#trade-theirs").getByRole("img", { name: "Crystal" }).waitFor();
  assert.equal(await mal.page.locator("#trade-theirs .slot:not(.empty)").count(), 1);
  await mal.screenshot("trade-phone");
  await assertFits(mal, "#trade");

  await mal.page.getByLabel("Gold to offer").fill("25");
  await button(mal, "#trade-bag", "Apple").tap();
  await ada.page.locator("#trade-theirs").getByRole("img", { name: "Apple" }).waitFor();
  await ada.reads("#trade-status", "An offer changed");
  await ada.reads("#trade-my-state", "Deciding");
  await mal.reads("#trade-their-state", "Deciding");
  await ada.screenshot("trade-changed");
  await button(ada, "#trade", "Confirm").click();
  await mal.reads("#trade-their-state", "Confirmed");
  await assertFits(ada, "#trade");

  await world.kill();
  await ada.reads("#trade-status", "Waiting for the world");
  await mal.reads("#trade-status", "Waiting for the world");
  await mal.page.setViewportSize({ width: 780, height: 390 });
  await mal.screenshot("trade-sideways");
  await assertFits(mal, "#trade");
  await deployment.world(world.address, MAP);
  await ada.reads("#trade-status", "Waiting for them to confirm");
  await button(mal, "#trade", "Confirm").tap();

  for (const player of [ada, mal]) await player.reads("#trade-status", "Trade complete");
  await ada.reads("#chat-log li", `You traded Crystal to ${NAME} for Apple, 25 gold`);
  await assertOwns(ada, 125, ["potion", "potion", "apple", "apple", "apple"]);
  await assertOwns(mal, 75, ["potion", "potion", "apple", "crystal", "crystal"]);
  await ada.screenshot("trade-done");
  for (const player of [ada, mal]) {
    assert.equal(await player.page.locator("body img").count(), 0);
    await button(player, "#trade", "Close").click();
    await player.page.locator("#trade").waitFor({ state: "hidden" });
  }
});

test("a declined or cancelled trade moves nothing, and a dropped item changes bags", async (t) => {
  const { ada, mal } = await meet(t);
  await invite(ada, mal);
  await button(mal, "#invitation", "Decline").tap();
  await ada.reads("#trade-status", "They declined");
  await ada.page.keyboard.press("Enter");

  await invite(ada, mal);
  await button(mal, "#invitation", "Accept").tap();
  await button(mal, "#trade-bag", "Crystal").tap();
  await ada.page.locator("#trade-theirs").getByRole("img", { name: "Crystal" }).waitFor();
  await ada.page.keyboard.press("Escape");
  await mal.reads("#trade-status", "Nothing changed hands");
  await button(mal, "#trade", "Close").tap();
  for (const player of [ada, mal]) await assertOwns(player, 100, STARTING_BAG);
  assert.equal(await ada.page.locator("#trade").isVisible(), false);

  await ada.page.keyboard.press("b");
  await ada.reads("#bag-count", "5 / 12");
  await ada.page.keyboard.press("b");
  await ada.page.locator("#bag").waitFor({ state: "hidden" });

  await button(mal, "#keys", "Bag").tap();
  await button(mal, "#bag", "Drink").tap();
  await mal.reads("#bag-problem", "You are not hurt");
  await button(mal, "#bag", "Crystal").tap();
  await mal.screenshot("bag-phone");
  await button(mal, "#bag", "Drop").tap();
  await mal.reads("#bag-count", "4 / 12");
  const { position } = await ada.until(() => {
    return [...window.world.entities.values()].find(({ kind }) => kind === "loot");
  });
  await button(mal, "#bag", "Close").tap();
  await mal.walkTo({ x: position.x, y: position.y + 5000 });
  await ada.screenshot("loot");
  await ada.pickUp("loot", ({ bag }) => bag.length);
  await ada.reads("#chat-log li", "You picked up: Crystal");
  await assertOwns(ada, 100, [...STARTING_BAG, "crystal"]);
});
