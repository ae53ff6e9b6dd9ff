// The demo's chat and gifts in a page. What players type is never taken for markup.

import assert from "node:assert/strict";
import { test } from "node:test";
import { play } from "./support/browser.js";
import { Deployment } from "./support/processes.js";

const NAME = "<img src onerror=x()>";
const MESSAGE = 'wasd <b onmouseover="x()">hello</b> <script>x()</script> &amp;';

test("players give gold and chat, and their markup stays text", async (t) => {
  const { address } = await new Deployment(t).serve();
  const [ada, mal] = await Promise.all(["Ada", NAME].map((name) => play(t, address, name)));
  await ada.until((id) => window.world.entities.has(id), mal.id);

  const { position } = await mal.me();
  await mal.say(MESSAGE);
  for (const player of [ada, mal]) await player.reads("#chat-log li", `${NAME}: ${MESSAGE}`);
  assert.deepEqual((await mal.me()).position, position, "typing is not walking");
  await mal.reads("#my-name", NAME);

  const [had, other] = [(await ada.me()).state.gold, (await mal.me()).state.gold];
  await ada.page.keyboard.press("g");
  await ada.reads("#give-to", NAME);
  await ada.page.keyboard.type("5000");
  await ada.page.keyboard.press("Enter");
  await ada.reads("#give-problem", "You do not have that much gold");
  await ada.screenshot("give");

  await ada.page.getByLabel("Amount").fill("30");
  await ada.page.keyboard.press("Enter");
  await ada.reads("#chat-log li", `You sent ${NAME} 30 gold`);
  await mal.reads("#chat-log li", "Ada gave you 30 gold");
  await ada.reads("#gold", new RegExp(`^${had - 30}$`));
  await mal.reads("#gold", new RegExp(`^${other + 30}$`));
  assert.equal(await ada.page.locator("#give").isVisible(), false);

  await ada.say("Spend it well");
  await mal.reads("#chat-log li", "Ada: Spend it well");
  await mal.screenshot("chat");
  for (const { page } of [ada, mal]) {
    assert.equal(await page.locator("body :is(img, script, [onmouseover])").count(), 0);
  }
});

test("whispers, groups and parties reach only those they are for", async (t) => {
  const { address } = await new Deployment(t).serve();
  const names = ["Ada", "Bo Peep", "Cy"];
  const [ada, bo, cy] = await Promise.all(names.map((name) => play(t, address, name)));
  await ada.until((id) => window.world.entities.has(id), bo.id);

  await ada.say('/w "bo peep" psst');
  await bo.reads("#chat-log li", "[whisper] Ada: psst");
  await ada.reads("#chat-log li", "[to bo peep] Ada: psst");
  await cy.say("/w Bo Peep your sheep");
  await bo.reads("#chat-log li", "[whisper] Cy: your sheep");

  for (const player of [ada, bo]) {
    await player.say("/join Smiths");
    await player.say("/party owls");
    await player.reads("#chat-log li", "Whoever types /party owls");
  }
  await ada.say("/g smiths ore for sale");
  await bo.reads("#chat-log li", "[smiths] Ada: ore for sale");
  await bo.say("/p follow me");
  await ada.reads("#chat-log li", "[party] Bo Peep: follow me");
  await bo.say("/s hello there");
  await cy.reads("#chat-log li", "[nearby] Bo Peep: hello there");
  await ada.say("/help");
  await ada.reads("#chat-log li", "/w NAME");
  await ada.screenshot("channels");

  await bo.say("/leave smiths");
  await bo.say("/g smiths still here?");
  await bo.reads("#toasts p", "You are not in that group");
  await ada.say("Good night");
  await cy.reads("#chat-log li", "Ada: Good night");
  const overheard = (await cy.heard("chat")).map(({ data }) => data.text);
  assert.deepEqual(overheard, ["your sheep", "hello there", "Good night"]);
});
