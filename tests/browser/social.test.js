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
  await ada.reads("#chat-log li", `You gave ${NAME} 30 gold`);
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
