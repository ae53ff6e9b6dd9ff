// The operator's console, against a real server with real players.

import assert from "node:assert/strict";
import { once } from "node:events";
import { statSync } from "node:fs";
import { createServer } from "node:http";
import { test } from "node:test";
import { visit } from "./support/browser.js";
import { Deployment } from "./support/processes.js";

const TOKEN = "an-operator's-own-token";
const FLAGS = ["--set", `admin.token=${TOKEN}`, "--set", "world.linger_ms=0"];
const NAME = "<img src onerror=x()>";
const MARKUP = '<img src="x" onerror="x()"><b>spam</b>';
const SCREEN = { viewport: { width: 1440, height: 900 }, timezoneId: "Asia/Tokyo" };

/** Like `visit`, for a page whose requests are meant to fail now and then. */
async function open(t, url, options) {
  const visitor = await visit(t, "about:blank", options);
  const [context, errors] = [visitor.page.context(), []];
  context.removeAllListeners("console");
  context.on("console", (message) => {
    const isRoutine = /^Failed to load resource|blocked by CORS/.test(message.text());
    if (message.type() === "error" && !isRoutine) errors.push(message.text());
  });
  await visitor.page.goto(url);
  return Object.assign(visitor, { errors });
}

/** Connects with the bare SDK, since drawing the game would only slow the test. Gives any error. */
function connect({ page }, name) {
  return page.evaluate(async (name) => {
    const { connect } = await import("/zonecast.js");
    window.ending = null;
    try {
      window.world = await connect("/ws", { name });
      window.world.on("status", (_, error) => (window.ending = error && `${error.code}: ${error.message}`));
    } catch (error) {
      return `${error.code}: ${error.message}`;
    }
  }, name);
}

async function join(t, address, name) {
  const player = await open(t, new URL("/healthz", address).href);
  assert.equal(await connect(player, name), undefined);
  await player.arrive();
  return player;
}

/** Gives the reason if it is refused. */
function call({ page }, name, args) {
  const run = ([name, args]) => window.world.call(name, args).then(() => null, (error) => error.message);
  return page.evaluate(run, [name, args]);
}

test("an operator runs a world from the console", async (t) => {
  const deployment = new Deployment(t);
  const server = await deployment.serve(FLAGS);
  const admin = deployment.admin().address;
  const operator = await open(t, `http://${admin}/`, SCREEN);
  const { page } = operator;
  const mal = await join(t, server.address, NAME);

  const press = (name) => page.getByRole("button", { name, exact: true }).first().click();
  const tab = (name) => page.getByRole("tab", { name }).click();
  const setting = async (key) => JSON.parse(await deployment.operate("/settings"))[key];
  function post(route, body, headers) {
    headers = { authorization: `Bearer ${TOKEN}`, ...headers };
    return fetch(`http://${admin}${route}`, { method: "POST", headers, body });
  }
  async function enter(label, text) {
    await page.getByLabel(label).fill(`${text}`);
    await page.keyboard.press("Enter");
  }
  /** Presses a button, fills in the form that it opens, and waits for that to be accepted. */
  async function perform(name, fields = {}) {
    await press(name);
    const dialog = page.getByRole("dialog");
    for (const [label, value] of Object.entries(fields)) await dialog.getByLabel(label).fill(`${value}`);
    await dialog.locator("button.primary").click();
    await dialog.waitFor({ state: "detached" });
    assert.equal(await page.locator("img, b, [onerror]").count(), 0);
  }
  async function inspect(id, text) {
    await enter("Entity id", id);
    await operator.reads("#entity", text);
  }

  await t.test("only the right token signs in", async () => {
    await enter("Token", "a guess");
    await operator.reads("#sign-in-problem", "That token is wrong");
    await enter("Token", TOKEN);
    await operator.reads("#status", "Live");
    await page.reload();
    await operator.reads("#status", "Live");
  });

  await t.test("a player is in the list and on the map, and its name stays text", async () => {
    await page.locator("#player-rows tr", { hasText: NAME }).click();
    await operator.reads("#entity .title", `${NAME}Online`);
    await operator.reads("#entity .tree", `gold: ${(await mal.me()).state.gold}`);
    await operator.reads("#legend button", /^player 1$/);
    await press("Follow on the map");
    await page.locator('#entity [aria-pressed="true"]').waitFor();
    await operator.screenshot("console");
    await press("Close");
    await operator.reads("#entity", "Click an entity");
    // The camera is still on the player.
    await page.locator("#view").click();
    await operator.reads("#entity", `player ${mal.id}`);
    assert.equal(await page.locator("img").count(), 0);
  });

  await t.test("a refresh keeps a selection and an edit, and a setting is applied or refused", async () => {
    await tab("Settings");
    await page.getByLabel("view.budget_bytes").fill("2048");
    await page.locator("#entity h2").selectText();
    await post("/settings", "view.tolerance_mm=55\nview.budget_bytes=3000");
    const other = page.getByLabel("view.tolerance_mm");
    await operator.repeat("see another's change", async () => (await other.inputValue()) === "55");
    assert.equal(await page.evaluate(() => `${getSelection()}`), NAME);
    await press("Apply");
    await operator.reads("#toasts p", /^Applied view.budget_bytes=2048$/);
    assert.equal(await setting("view.budget_bytes"), 2048);

    await enter("view.budget_bytes", 1);
    await operator.reads("#settings-problem", "256");
    await press("Revert");
    assert.equal(await page.getByLabel("view.budget_bytes").inputValue(), "2048");
  });

  await t.test("an announcement arrives, and a snapshot makes a file", async () => {
    await perform("Announce", { Text: MARKUP });
    const heard = await mal.until(() => window.heard.find(({ name }) => name === "announcement"));
    assert.equal(heard.data.text, MARKUP);
    await perform("Snapshot now");
    const file = await page.locator("#toasts code", { hasText: ".snapshot" }).textContent();
    assert.ok(statSync(file).size > 0);
  });

  await t.test("a mute refuses chat until it is lifted", async () => {
    const hello = { to: "nearby", text: "hello" };
    await perform("Mute", { Reason: MARKUP });
    assert.match(await call(mal, "say", hello), /muted/);
    await tab("Sanctions");
    await operator.reads("#sanctions bdi", MARKUP);
    await perform("Change mute");
    const [{ mute }] = JSON.parse(await deployment.operate("/sanctions")).accounts;
    assert.equal(mute.reason, MARKUP);
    await operator.reads("#sanctions", `${new Date(mute.until * 1000).toISOString().slice(11, 16)} UTC`);
    await perform("Unmute");
    await operator.reads("#sanctions", "Nobody is muted or banned");
    assert.equal(await call(mal, "say", hello), null);
    await mal.until(() => window.heard.find(({ name }) => name === "unmuted"));
    const told = await mal.until(() => window.heard.findLast(({ name }) => name === "muted"));
    assert.deepEqual(told.data, { reason: MARKUP, until: mute.until });
  });

  await t.test("a player is moved, and the map turns to another that it goes to", async () => {
    await press("Move");
    await operator.screenshot("console-move");
    await press("Cancel");
    await perform("Move", { "X, in": 108.5, "Y, in": 92.5 });
    await operator.reads("#entity", "108.5, 92.5");
    const shown = () => page.locator("#space").inputValue();
    const first = await shown();
    const { landmarks } = await mal.page.evaluate(() => window.world.map);
    const { at } = landmarks.find(({ tag }) => tag === "portal");
    await perform("Move", { "X, in": at.x / 1000, "Y, in": at.y / 1000 + 4 });
    await mal.until((y) => window.world.me.position.y === y, at.y + 4000);
    assert.equal(await call(mal, "go", { to: [at.x, at.y] }), null);
    await mal.until((name) => {
      window.world.update();
      return window.world.map.name !== name;
    }, first.slice(2));
    await operator.repeat("see the other map", async () => (await shown()) !== first);
    await perform("Move to the start");
    await operator.repeat("see the first map", async () => (await shown()) === first);
  });

  await t.test("an id of 16 digits is shown whole, on a phone too", async (t) => {
    const phone = await open(t, "about:blank", { viewport: { width: 375, height: 667 }, isMobile: true, hasTouch: true });
    const players = [{ id: 2 ** 53 - 1, name: "W".repeat(24), online: true, round_trip_ms: 1200, address: null }];
    await phone.page.route("**/players", (route) => route.fulfill({ json: { total: 1, players } }));
    await phone.page.goto(`http://${admin}/#${mal.id}`);
    await phone.page.getByLabel("Token").fill(TOKEN);
    await phone.page.keyboard.press("Enter");
    const cell = phone.page.locator("#player-rows td", { hasText: `${players[0].id}` });
    assert.ok(await cell.evaluate((it) => it.scrollWidth <= it.clientWidth));
    assert.equal(await phone.page.evaluate(() => document.documentElement.scrollWidth), 375);
    await cell.scrollIntoViewIfNeeded();
    await phone.screenshot("console-phone");
    await phone.page.close();
  });

  await t.test("control characters forge no line in the log", async () => {
    for (const text of ["x\nforged", "x\rforged", "x\x1b[2Kforged"]) {
      assert.equal((await post("/announcements", JSON.stringify({ text }))).status, 400);
      assert.equal((await post(`/entities/${mal.id}/mute`, JSON.stringify({ reason: text }))).status, 400);
      assert.equal((await post("/settings", `view.tolerance_shape=${text}`)).status, 400);
    }
    await post("/announcements", JSON.stringify({ text: "the last word" }));
    await operator.repeat("read the log", () => server.log().includes("the last word"));
    for (const forgery of ["\nforged", "\rforged", "\x1b[2K"]) assert.ok(!server.log().includes(forgery));
  });

  await t.test("another site's page changes nothing, even with the token", async (t) => {
    const site = createServer((_, response) => response.end()).listen(0, "127.0.0.1");
    t.after(() => site.close().closeAllConnections());
    await once(site, "listening");
    const origin = `http://127.0.0.1:${site.address().port}`;
    const stranger = await open(t, origin);
    const body = "view.budget_bytes=999";
    const attempt = ([url, options]) => fetch(url, options).then(({ type }) => type, () => "failed");
    for (const [mode, outcome] of [["cors", "failed"], ["no-cors", "opaque"]]) {
      const options = { method: "POST", mode, body, headers: { authorization: `Bearer ${TOKEN}` } };
      assert.equal(await stranger.page.evaluate(attempt, [`http://${admin}/settings`, options]), outcome);
    }
    assert.equal((await post("/settings", body, { origin })).status, 403);
    assert.equal(await setting("view.budget_bytes"), 2048);
  });

  await t.test("a kick and a ban reach the player, who is found offline", async () => {
    await perform("Kick", { Reason: "cool off" });
    assert.match(await mal.until(() => window.ending), /^kicked: .*cool off/);
    assert.equal(await connect(mal), undefined);
    await perform("Ban", { Reason: MARKUP });
    assert.match(await mal.until(() => window.ending), /^banned: .*<b>spam/);
    assert.match(await connect(mal), /^banned: /);

    await press("Close");
    await tab("Players");
    await page.getByLabel("Find a player").fill(NAME);
    await page.locator("#player-rows tr", { hasText: "offline" }).click();
    await operator.reads("#entity", /Offline.*Banned until .*<b>spam.*as last saved.*gold: \d/);
    await perform("Unban");
    assert.equal(await connect(mal), undefined);
  });

  await t.test("gold between deleted accounts waits in the mail, to be resent or discarded", async (t) => {
    const [ada, bo] = await Promise.all(["Ada", "Bo"].map((name) => join(t, server.address, name)));
    await bo.page.evaluate(() => window.world.close());
    await inspect(bo.id, "as last saved");
    for (const gold of [7, 9]) assert.equal(await call(ada, "give", { to: bo.id, gold }), null);
    for (const { id } of [ada, bo]) {
      await inspect(id, `player ${id}`);
      await perform("Delete account", { "to confirm": "delete" });
      await operator.reads("#entity", `There is no entity ${id}`);
    }
    await operator.reads("#mail-count", "2");
    await tab("Mail");
    await operator.reads("#mail .card", new RegExp(`From entity ${ada.id} to entity ${bo.id}.*amount: 7`));
    await operator.screenshot("console-mail");
    const { gold } = (await mal.me()).state;
    await page.locator("#mail .card", { hasText: "amount: 7" }).getByRole("button", { name: "Resend" }).click();
    await page.locator("dialog").getByRole("button", { name: "Resend" }).click();
    await operator.reads("dialog .problem", `no entity ${bo.id} to send it to`);
    await operator.screenshot("console-mail-resend");
    await press("Cancel");
    await perform("Resend", { "To the entity": mal.id });
    await mal.until((gold) => window.world.me.state.gold >= gold + 7, gold);
    await page.locator("#mail .card", { hasText: "amount: 7" }).waitFor({ state: "detached" });
    await perform("Discard");
    await operator.reads("#mail", "No mail is undelivered");
  });

  await t.test("a new password works", async () => {
    const account = async ([method, password]) => {
      const { Account } = await import("/zonecast.js");
      return (await new Account("/ws")[method]({ name: "mal", password })).name;
    };
    await mal.page.evaluate(account, ["register", "forgotten by now"]);
    await inspect(mal.id, "LoginPassword");
    await perform("Set password", { "New password": "correct horse" });
    assert.equal(await mal.page.evaluate(account, ["logIn", "correct horse"]), "mal");
  });

  await t.test("it says when the world is away, recovers, and signs out", async () => {
    await server.stop();
    await operator.reads("#outage", "The world does not answer");
    await deployment.serve([...FLAGS, "--admin", admin]);
    await operator.reads("#status", "Live");
    await press("Sign out");
    await page.getByLabel("Token").waitFor();
    assert.equal(await page.evaluate(() => sessionStorage.length), 0);
  });
  assert.deepEqual(operator.errors, []);
});
