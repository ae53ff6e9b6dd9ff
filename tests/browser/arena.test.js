// The demo's rollback matches in a page: agreement with Rust, reloading, replays and challenges.

import assert from "node:assert/strict";
import { test } from "node:test";
import { SMALL, play } from "./support/browser.js";
import { Deployment } from "./support/processes.js";

/** Of the match across a bad network, at 60 a second. */
const FRAMES = Number(process.env.ARENA_FRAMES || 600);
const NAME = "<img src onerror=x()>";

const reachFrame = (player, frame) =>
  player.until((frame) => window.matches.scene?.match?.confirmedFrame >= frame, frame);

/** Keeps the checksum of each frame that the page confirms in its next match, and who differed. */
function keepChecksums({ page }) {
  return page.evaluate(async () => {
    const { checksum } = await import("./zonecast.js");
    Object.assign(window, { sums: [], named: [] });
    window.world.on("room", ({ status }) => {
      if (status !== "open") return;
      const { match } = window.matches.scene;
      match.on("confirm", ({ state, frame }) => (window.sums[frame - 1] = checksum(state)));
      match.on("desync", (named) => window.named.push(named));
    });
  });
}

/** Walks, aims, fires and dashes until the match ends, and gives what the page made of it. */
async function brawl(player, salt) {
  const { page } = player;
  await reachFrame(player, 1);
  await page.mouse.move(240, 160);
  await page.mouse.down();
  for (let move = salt, isOver = false; !isOver; move++) {
    const key = "wdsadwas"[move % 8];
    await page.keyboard.down(key);
    await page.mouse.move(240 + 70 * Math.cos(move), 160 + 70 * Math.sin(move));
    if (move % 5 === 0) await page.keyboard.press("Space");
    const frame = await page.evaluate(() => window.matches.scene.match.frame);
    ({ isOver } = await player.until((frame) => {
      const { match } = window.matches.scene;
      return (match.ending || match.frame >= frame) && { isOver: match.ending !== null };
    }, frame + 20));
    await page.keyboard.up(key);
  }
  return page.evaluate(() => {
    const { stats, ending, confirmed } = window.matches.scene.match;
    const falls = confirmed.wizards.map((wizard) => wizard.falls);
    return { stats, ending, falls, sums: window.sums, named: window.named };
  });
}

test("two pages, a Rust client and the referee agree on every frame at 150 ms", async (t) => {
  const deployment = new Deployment(t);
  const { address } = await deployment.serve();
  const url = await deployment.netem(address, ["--rtt-ms", "150", "--jitter-ms", "30"]);
  const players = await Promise.all(["Ada", "Bo"].map((name) => play(t, url, name, SMALL)));
  for (const player of players) {
    await keepChecksums(player);
    await player.say(`/spar ${FRAMES} 3`);
    await player.until(() => window.world.room?.status === "waiting");
  }
  // The bot's time is up in mid-match, so it plays just the one.
  const command = `bots --url ${url} --scenario rollback --count 1 --seconds 5`.split(" ");
  const variables = { ARENA_FRAMES: FRAMES, ARENA_PLAYERS: 3, ZONECAST_LOG: "debug" };
  const [bot, ada, bo] = await Promise.all([
    deployment.run(command, variables),
    ...players.map((player, index) => brawl(player, 3 * index)),
  ]);
  const { frames, rollbacks, desyncs, round_trip_ms: roundTripMs } = bot.report;
  const counts = { Ada: ada.stats, Bo: bo.stats, bot: { frames, rollbacks, desyncs, roundTripMs } };
  t.diagnostic(JSON.stringify({ ...counts, falls: ada.falls }));

  assert.deepEqual([ada.named, bo.named], [[], []], "the referee named someone as differing");
  for (const [name, stats] of Object.entries(counts)) {
    assert.deepEqual([stats.frames, stats.desyncs], [FRAMES, 0], name);
    assert.ok(stats.rollbacks > 0, `${name} never rolled back`);
  }
  assert.ok(roundTripMs >= 150, `the round trip was only ${roundTripMs} ms`);
  assert.equal(ada.sums.filter(Number.isInteger).length, FRAMES);
  assert.deepEqual(ada.sums, bo.sums);
  assert.match(bot.log, new RegExp(`frame ${FRAMES} with the checksum ${ada.sums.at(-1)}\\b`));

  const recorded = await players[0].page.evaluate(async () => {
    const { readMatch } = await import("./zonecast.js");
    const file = await window.world.room.recording();
    return { sums: readMatch(file).sums, bytes: file.length };
  });
  t.diagnostic(`the recording has ${recorded.bytes} bytes and ${recorded.sums.length} checksums`);
  assert.ok(recorded.sums.length > 0);
  assert.deepEqual(recorded.sums.map(([frame]) => [frame, ada.sums[frame - 1]]), recorded.sums);
  const [match] = await deployment.matches();
  assert.deepEqual([match.verified, match.frames, match.desyncs], [true, FRAMES, []]);
  assert.deepEqual(match.result, ada.ending.result);
  assert.equal(match.result.prize, 0);
});

test("a duel through the portal survives a reload, and is replayed and saved", async (t) => {
  const { address } = await new Deployment(t).serve();
  const ada = await play(t, address, "Ada");
  const { page } = ada;
  // Playwright misses a file chooser that opens soon after it begins to listen.
  page.on("filechooser", () => {});
  await ada.enter("arena");
  await ada.reads("#queue", "The arena opens");
  await ada.screenshot("arena-portal");
  await reachFrame(ada, 1);
  const id = await page.evaluate(() => window.world.room.id);
  await reachFrame(ada, 180);

  await page.reload();
  await ada.arrive();
  await reachFrame(ada, 200);
  assert.equal(await page.evaluate(() => window.world.room.id), id);
  const { position } = await ada.me();
  await page.keyboard.press("F3");
  await ada.reads("#debug", "Rollbacks");
  await page.keyboard.press("F3");
  // Into the lava, which is the quickest way to an end.
  await page.keyboard.down("a");
  await page.mouse.move(700, 270);
  await page.mouse.down();
  await ada.until(() => window.matches.scene.match.confirmed.wizards[0].hp < 70);
  await ada.screenshot("arena");
  assert.deepEqual((await ada.me()).position, position, "the character stays where it is");
  await page.mouse.up();
  await ada.reads("#result", "Cinder wins");
  await page.keyboard.up("a");
  assert.equal(await page.evaluate(() => window.matches.scene.match.stats.desyncs), 0);
  await ada.until(() => window.world.me.state.gold === 100);

  await page.getByRole("button", { name: "Watch replay" }).click();
  await ada.reads("#match-title", /[1-9]\d* checksums verified/);
  await ada.until(() => document.getElementById("replay-position").valueAsNumber > 10);
  await page.getByRole("button", { name: "Pause" }).click();
  await page.locator("#replay-position").fill("250");
  await ada.reads("#replay-time", "0:04 /");
  await ada.screenshot("arena-replay");
  await page.locator("#match-leave").click();

  const saved = page.waitForEvent("download");
  await page.getByRole("button", { name: "Save file" }).click();
  const file = await (await saved).path();
  await page.getByRole("button", { name: "Back to the meadow" }).click();
  await page.locator("#vitals").waitFor();
  const notOne = { name: "a.match", mimeType: "text/plain", buffer: Buffer.from("hello") };
  await page.locator("#match-file").setInputFiles(notOne);
  await ada.reads("#toasts p", "not a recording");
  const [chooser] = await Promise.all([page.waitForEvent("filechooser"), ada.say("/replay")]);
  await chooser.setFiles(file);
  await page.locator("#replay-bar").waitFor();
});

test("a challenge is declined, then accepted and watched, and its winner is paid", async (t) => {
  const { address } = await new Deployment(t).serve();
  const names = [NAME, "Bo", "Cy"];
  const [mal, bo, cy] = await Promise.all(names.map((name) => play(t, address, name, SMALL)));
  for (const player of [mal, cy]) await player.until((id) => window.world.entities.has(id), bo.id);

  await mal.say("/challenge bo");
  await bo.page.locator("#challenge-decline").click();
  await mal.reads("#toasts p", "Your challenge was declined");
  await mal.say("/challenge bo");
  await bo.reads("#challenge", `${NAME} challenges you for 25 gold`);
  await bo.page.locator("#challenge-accept").click();
  await reachFrame(bo, 1);
  await cy.say("/watch Bo");
  await reachFrame(cy, 1);

  await bo.page.getByRole("button", { name: "Give up" }).click();
  await mal.reads("#result", /Victory!.*Bo gave up.*\+25 gold/s);
  await cy.reads("#result", `${NAME} wins`);
  await mal.until(() => window.world.me.state.gold === 125);
  await bo.reads("#chat-log li", "You lost your stake of 25 gold");
  assert.deepEqual([(await bo.me()).state.gold, (await cy.me()).state.gold], [75, 100]);
  for (const { page } of [mal, bo, cy]) assert.equal(await page.locator("img").count(), 0);
});

const skip = !process.env.ARENA_REJOIN && "it takes ten minutes; set ARENA_REJOIN=1";

test("a reloaded page rejoins a ten-minute match at 150 ms", { skip }, async (t) => {
  const deployment = new Deployment(t);
  const { address } = await deployment.serve();
  const url = await deployment.netem(address, ["--rtt-ms", "150", "--jitter-ms", "30"]);
  const ada = await play(t, url, "Ada", SMALL);
  await ada.say("/spar 36000 1");
  for (let frame = 400; frame <= 35_600; frame += 400) await reachFrame(ada, frame);
  await ada.page.addInitScript(() => {
    window.WebSocket = class extends window.WebSocket {
      opened = (window.dialledAt ??= performance.now());
    };
  });
  await ada.page.reload();
  const { page, socket } = await ada.until(() => {
    const [isBack, page] = [window.matches?.scene?.match?.confirmedFrame > 35_600, performance.now()];
    return isBack && { page, socket: page - window.dialledAt };
  });
  t.diagnostic(`back ${socket.toFixed()} ms after dialling, and ${page.toFixed()} after the reload`);
  const stats = await ada.until(() => {
    const { ending, stats } = window.matches.scene.match;
    return ending && stats;
  });
  assert.ok(stats.frames < 400 && stats.desyncs === 0, JSON.stringify(stats));
});
