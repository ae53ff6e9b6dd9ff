// What a page keeps and shows across zone borders, restarts and a second tab.

import assert from "node:assert/strict";
import { test } from "node:test";
import { play, visit } from "./support/browser.js";
import { distance } from "./support/player.js";
import { Deployment } from "./support/processes.js";

/** Waits until `watcher` draws `walker` where the walker stands. */
async function sees(watcher, walker) {
  const isThere = ({ id, position: { x, y } }) => {
    const seen = window.world.entities.get(id)?.position;
    return seen && Math.hypot(seen.x - x, seen.y - y) < 500;
  };
  await watcher.until(isThere, await walker.me());
}

test("two players cross a border, fight, and keep gold and place through a restart", async (t) => {
  const deployment = new Deployment(t);
  const world = await deployment.world();
  const { address } = await deployment.gateway(world.address);
  const players = await Promise.all(["Ada", "Bo"].map((name) => play(t, address, name)));
  const [ada, bo] = players;
  const both = (action) => Promise.all(players.map(action));

  await both((player) => player.pickUpGold());
  await both(async (player) => {
    const { gold } = (await player.me()).state;
    assert.ok(gold > 100, `a character starts with 100 gold, and has ${gold}`);
    await player.until(() => {
      return document.getElementById("gold").textContent === `${window.world.me.state.gold}`;
    });
  });

  // The east road leaves the middle zone here.
  const border = await ada.page.evaluate(() => 2 * window.world.map.zoneSize);
  await Promise.all([
    ada.walkTo({ x: border - 4000, y: 95_000 }),
    bo.walkTo({ x: border - 4000, y: 91_000 }),
  ]);
  await both((player) => player.fendOffMonsters());
  await Promise.all([sees(ada, bo), sees(bo, ada)]);
  await both((player, index) =>
    player.page.evaluate((id) => {
      window.lostSight = false;
      window.world.on("leave", (entity) => (window.lostSight ||= entity.id === id));
    }, players[1 - index].id),
  );

  await ada.walkTo({ x: border + 5000, y: 92_000 });
  await Promise.all([sees(ada, bo), sees(bo, ada)]);

  // Only Ada's shots can take 10 at a time: no monster bites for that much.
  await bo.page.evaluate(() => {
    window.world.on("change", (entity, field, hp, before) => {
      window.wasShot ||= entity === window.world.me && field === "hp" && before - hp === 10;
    });
  });
  await ada.shoot(async (others) => {
    const hasHit = (await ada.heard("shot")).some(({ data }) => data.hit === bo.id);
    return !hasHit && others.find(({ id }) => id === bo.id);
  });
  await ada.until((id) => window.world.entities.get(id).state.hp < 100, bo.id);
  await bo.until(() => window.wasShot);
  const heardShot = (id) => window.heard.some(({ name, from }) => name === "shot" && from === id);
  await bo.until(heardShot, ada.id);
  await bo.screenshot("shot-across-a-border");

  await bo.walkTo({ x: border + 4000, y: 88_000 });
  await sees(ada, bo);
  for (const player of players) {
    assert.equal(await player.page.evaluate(() => window.lostSight), false);
  }

  await both((player) => player.fendOffMonsters());
  await world.stop();
  await both((player) => player.reads("#connection", "The world is restarting"));
  await ada.screenshot("world-restarting");
  const before = await both((player) => player.me());
  assert.ok(before.every(({ position }) => position.x > border));

  await deployment.world(world.address);
  await both((player) => player.until(() => window.world.status === "playing"));
  await both((player) => player.page.locator("#connection").waitFor({ state: "hidden" }));
  await both(async (player, index) => {
    const { id, state, serverPosition } = await player.me();
    assert.equal(id, before[index].id);
    assert.equal(state.gold, before[index].state.gold);
    assert.equal(distance(serverPosition, before[index].serverPosition), 0);
  });
  await ada.walkTo({ x: border - 3000, y: 92_000 });
  await Promise.all([sees(ada, bo), sees(bo, ada)]);
  await ada.screenshot("after-the-restart");
});

test("a character is remembered, plays in one tab at a time, and can be replaced", async (t) => {
  let server = await new Deployment(t).serve();
  const ada = await visit(t, server.address);
  const { page } = ada;
  await page.getByLabel("Your name").fill("Ada");
  await ada.screenshot("welcome");
  await page.keyboard.press("Enter");
  await ada.arrive();
  await ada.reads("#banner", "Fountain Square");

  const secondTab = await page.context().newPage();
  await secondTab.goto(server.address);
  await ada.reads("#welcome", "playing in another tab");
  await secondTab.waitForFunction((id) => window.world?.me.id === id, ada.id);
  await secondTab.close();

  // The world is reset, so the token is nobody's.
  await server.stop();
  server = await new Deployment(t).serve([], new URL(server.address).host);
  await page.getByRole("button", { name: "Play here instead" }).click();
  await page.getByRole("button", { name: "New character" }).click();
  await page.getByLabel("Your name").fill("Cy");
  await page.getByRole("button", { name: "Play" }).click();
  await ada.reads("#my-name", "Cy");

  await server.whileFrozen(() => ada.reads("#connection", "Poor connection"));
  await server.stop();
  await ada.reads("#connection", "Connection lost");
});
