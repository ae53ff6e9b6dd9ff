// The demo page's account forms: registering, logging in, recovery codes and deleting.

import assert from "node:assert/strict";
import { test } from "node:test";
import { play, visit } from "./support/browser.js";
import { Player } from "./support/player.js";
import { Deployment } from "./support/processes.js";

/** Drawing is most of what these tests cost. */
const SMALL = { viewport: { width: 400, height: 560 } };
const PASSWORD = "correct horse";
const MARKUP = '<img src="x" onerror="throw 1"><b>spam</b>';

const press = ({ page }, name) => page.getByRole("button", { name, exact: true }).click();

/** Fills in the fields of the form on show, by the starts of their labels, and submits it. */
async function submit({ page }, fields) {
  for (const [label, value] of Object.entries(fields)) {
    await page.getByLabel(new RegExp(`^${label}`)).filter({ visible: true }).fill(value);
  }
  await page.keyboard.press("Enter");
}

/** Waits for the page to load afresh after `action`, and to be in the world. */
async function arrivesAfter(player, action) {
  await Promise.all([player.page.waitForEvent("load"), action()]);
  await player.arrive();
}

test("a guest is saved, played elsewhere, given a second character and deleted", async (t) => {
  const { address } = await new Deployment(t).serve();
  const home = await play(t, address, "Ada", SMALL);
  await home.page.keyboard.press("KeyC");
  await submit(home, { "Account name": "ada", Password: PASSWORD });
  await home.reads("#account", "Logged in as ada");

  const away = await visit(t, address, SMALL);
  await press(away, "Log in");
  await submit(away, { "Account name": "ada", Password: "incorrect horse" });
  await away.reads("#login-problem", /password/i);
  await arrivesAfter(away, () => submit(away, { Password: PASSWORD }));
  assert.equal(away.id, home.id);
  await home.reads("#welcome", "playing in another tab");
  await home.page.close();

  await press(away, "C Account");
  await arrivesAfter(away, () => submit(away, { "New character": "Bo" }));
  assert.notEqual(away.id, home.id);
  await away.reads("#my-name", "Bo");

  await press(away, "C Account");
  await press(away, "Delete Ada");
  await submit(away, { Password: PASSWORD });
  await away.reads("#account-news", "Deleted");
  assert.deepEqual(await away.page.locator("#characters bdi").allTextContents(), ["Bo"]);

  await press(away, "Delete account");
  await submit(away, { Password: PASSWORD });
  await away.page.getByLabel("Your name").waitFor();
  assert.doesNotMatch(await away.page.evaluate(() => JSON.stringify(localStorage)), /\w{32}/);
  await press(away, "Log in");
  await submit(away, { "Account name": "ada", Password: PASSWORD });
  await away.reads("#login-problem", /password/i);
});

test("two title tabs make two guests, and a guest outlasts a login and moves by its code", async (t) => {
  const { address } = await new Deployment(t).serve();
  const first = await visit(t, address, SMALL);
  await first.page.getByLabel("Your name").waitFor();
  const second = new Player(await first.page.context().newPage());
  await second.page.goto(address);
  await submit(second, { "Your name": "   " });
  await second.reads("#welcome-message", "more than spaces");
  await submit(first, { "Your name": "Ada" });
  await first.arrive();
  await submit(second, { "Your name": "Bo" });
  await second.reads("#my-name", "Bo");
  await press(second, "C Account");
  await second.reads("#guests", "Ada");
  await second.screenshot("account-guests");
  await second.page.close();

  await arrivesAfter(first, () => first.page.reload());
  await first.reads("#my-name", "Ada");
  await press(first, "C Account");
  await press(first, "Recovery code");
  const code = await first.page.locator("#recovery-code").textContent();
  await first.screenshot("account-code");
  await first.page.close();

  const away = await visit(t, address, SMALL);
  await submit(away, { "Your name": "ADA" });
  await away.reads("#welcome-message", "taken");
  await press(away, "Log in");
  await away.screenshot("account-login");
  await arrivesAfter(away, () => submit(away, { "Recovery code": code }));
  assert.equal(away.id, first.id);

  await away.page.evaluate(async (password) => {
    const { Account } = await import(new URL("zonecast.js", location.href).href);
    await new Account("ws", { storage: null }).register({ name: "cy", password });
  }, PASSWORD);
  await press(away, "C Account");
  await press(away, "Log in instead");
  await submit(away, { "Account name": "cy", Password: PASSWORD });
  await submit(away, { "Your name": "Cy" });
  await away.reads("#my-name", "Cy");
  await press(away, "C Account");
  await arrivesAfter(away, () => press(away, "Log out"));
  assert.equal(away.id, first.id);
});

test("an announcement and a ban's reason are shown, as text", async (t) => {
  const deployment = new Deployment(t);
  const mal = await play(t, (await deployment.serve()).address, "Mal", SMALL);
  await deployment.operate("/announcements", { text: MARKUP });
  await mal.reads("#announcements", MARKUP);
  await mal.reads("#chat-log", MARKUP);

  await deployment.operate(`/entities/${mal.id}/ban`, { reason: MARKUP });
  await mal.reads("#welcome-message", `You are banned: ${MARKUP}`);
  assert.equal(await mal.page.locator("img").count(), 0);
});
