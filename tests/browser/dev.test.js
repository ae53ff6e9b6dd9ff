// The game that `new --typescript` writes, edited under `zonecast dev` while it is being played.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { setTimeout as delay } from "node:timers/promises";
import { play, visit } from "./support/browser.js";
import { Dev } from "./support/dev.js";
import { BINARY } from "./support/processes.js";

const [RULES, PANEL] = ["rules/main.ts", "#zonecast-problem"];
const ZAP = "me.readyAt = ctx.tickAfter(200);";

const scratch = mkdtempSync(join(tmpdir(), "zonecast-dev-"));
after(() => rmSync(scratch, { recursive: true }));

function newGame() {
  const folder = join(mkdtempSync(join(scratch, "game-")), "gems");
  execFileSync(BINARY, ["new", folder, "--typescript"]);
  return folder;
}

function start(t, folder) {
  const dev = new Dev(folder);
  // After the pages have closed, since they ask it for news.
  t.after(() => t.after(() => dev.stop()));
  return dev;
}

/** The command's reply, or why it has none. */
const zap = ({ page }) =>
  page.evaluate(() => window.world.call("zap", { at: [0, 0] }).catch((error) => `refused: ${error.message}`));

test("edits are live, and mistakes are shown, while a player keeps her socket and her gems", async (t) => {
  const dev = start(t, newGame());
  const ada = await play(t, await dev.url(), "Ada");
  let sockets = 0;
  ada.page.on("websocket", () => sockets++);
  await ada.page.evaluate(() => (window.isFirstPage = true));

  /** Gives `zap` this in place of what it last had. */
  let last = ZAP;
  const write = (code) => dev.edit(RULES, last, (last = code));
  const paying = (tag) => `me.gems += 1; console.log("gems:", me.gems); ctx.reply(["${tag}", me.gems]);`;
  let gems = 0;

  await t.test("a rule is swapped, and console.log reaches the terminal", async () => {
    write(paying("first"));
    await dev.says(/Swapped the rules/);
    assert.deepEqual(await zap(ada), ["first", ++gems]);
    await dev.says(/gems: 1/);
  });

  await t.test("after a syntax error the old rules play on", async () => {
    const line = write("me.gems += ;");
    await dev.says(new RegExp(`rules/main.ts:${line}: SyntaxError`));
    await ada.reads(PANEL, `rules/main.ts:${line}: SyntaxError`);
    await ada.screenshot("dev-mistake");
    assert.deepEqual(await zap(ada), ["first", ++gems]);
  });

  for (const [name, code, cause] of [
    ["a throw", 'throw new Error("no mana");', "Error: no mana"],
    ["an endless loop", "for (;;);", "steps"],
    ["a memory bomb", "for (const all = []; ; ) all.push(new Array(100_000).fill(1));", "memory"],
  ]) {
    await t.test(`${name} is undone and named`, async () => {
      const line = write(`me.gems += 100; ${code}`);
      await dev.says(/Swapped the rules/);
      assert.match(await zap(ada), /^refused/);
      await dev.says(new RegExp(`rules/main.ts:${line}: .*${cause}`));
      await ada.reads(PANEL, cause);
    });
  }

  await t.test("mending it takes the message away", async () => {
    write(paying("second"));
    await ada.page.locator(PANEL).waitFor({ state: "detached" });
    await dev.says(/Swapped the rules/);
    assert.deepEqual(await zap(ada), ["second", ++gems]);
  });

  await t.test("a renamed field waits for its migration", async () => {
    dev.edit(RULES, "readyAt: t.tick }", "restedAt: t.tick }");
    await ada.reads(PANEL, 'renameField("player", "readyAt"');
    assert.deepEqual(await zap(ada), ["second", ++gems]);
    dev.edit(RULES, "import { add,", "import { migration, add,");
    dev.edit(RULES, "game({ name", 'game({ migrations: { 1: migration().renameField("player", "readyAt", "restedAt") }, name');
    await dev.says(/Restarted the world/);
    await ada.until(() => window.world.status === "playing");
    assert.deepEqual(await zap(ada), ["second", ++gems]);
  });

  await t.test("the map follows", async () => {
    const walls = await ada.until(() => window.world.map.walls.length);
    dev.edit("maps/town.tmx", '<object id="6" x="320" y="448" width="64" height="64"/>', "");
    await ada.until((walls) => window.world.map.walls.length < walls && window.world.status === "playing", walls);
    assert.deepEqual(await zap(ada), ["second", ++gems]);
  });

  assert.deepEqual([sockets, await ada.page.evaluate(() => window.isFirstPage)], [0, true]);

  await t.test("the page follows", async () => {
    dev.edit("page/main.ts", "Gems:", "Jewels:");
    await ada.reads("p", `Jewels: ${gems}`);
  });

  await ada.leave();
  assert.equal(await dev.stop("SIGINT"), 0, dev.terminal);
});

test("a game that starts with a mistake shows it, and plays once it is mended", async (t) => {
  const folder = newGame();
  const rules = join(folder, RULES);
  writeFileSync(rules, readFileSync(rules, "utf8").replace("senses:", "sense:"));
  const dev = start(t, folder);
  const ada = await visit(t, await dev.url());
  await ada.reads(PANEL, "there is no option `sense`");
  dev.edit(RULES, "sense:", "senses:");
  await ada.reads("p", "Gems: 0");
  await ada.screenshot("dev-template");
});

test("a world that is killed is reported, and starts again on the next edit", async (t) => {
  const dev = start(t, newGame());
  const ada = await play(t, await dev.url(), "Ada");
  process.kill(Number(readFileSync(`/proc/${dev.pid}/task/${dev.pid}/children`, "utf8")), "SIGKILL");
  await ada.reads(PANEL, "the world has stopped");
  dev.edit(RULES, ZAP, 'ctx.reply("back");');
  await ada.until(() => window.world.status === "playing");
  assert.equal(await zap(ada), "back");
});

test("the world's process does not outlive a `dev` that is killed", { timeout: 60_000 }, async (t) => {
  const folder = newGame();
  const dev = start(t, folder);
  const [, admin] = await dev.says(/Console at (\S+),[^]*Play at/);
  const isUp = () => fetch(admin).then(() => true, () => false);
  assert.ok(await isUp());
  await dev.stop("SIGKILL");
  while (await isUp()) await delay(20, null, { signal: t.signal });
});
