// The survival example, played with the keyboard and the mouse.

import assert from "node:assert/strict";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { visit } from "./support/browser.js";
import { serveExample, SURVIVAL } from "./support/example.js";
import { ROOT } from "./support/processes.js";

const EXAMPLE = join(ROOT, "examples", "survival");

/** A colour that nothing else on the island has. */
const BERRIES = [232, 57, 95];

const press = ({ page }, name) => page.getByRole("button", { name, exact: true }).click();

async function enter(t, url, name) {
  const player = await visit(t, url.href);
  await player.page.getByRole("textbox", { name: "Your name" }).fill(name);
  await press(player, "Play");
  await player.reads("#wood", "10");
  return player;
}

const placeOf = (player) => player.until(() => ({ x: window.world.me.position.x, y: window.world.me.position.y }));

/** Clicks on a point of the map. */
async function click(player, { x, y }) {
  const [{ width, height }, here] = [player.page.viewportSize(), await placeOf(player)];
  const scale = Math.ceil(Math.max(width, height) / 34) / 1000;
  await player.page.mouse.click(width / 2 + (x - here.x) * scale, height / 2 + (y - here.y) * scale);
}

async function walkEast(player, goal) {
  await player.page.keyboard.down("KeyD");
  await player.until((goal) => window.world.me.position.x >= goal, goal);
  await player.page.keyboard.up("KeyD");
  await player.until(() => window.world.me.velocity.x === 0 && window.world.me.velocity.y === 0);
}

async function joinClan(player, word) {
  const { page } = player;
  if (!(await page.getByRole("textbox", { name: "Clan name" }).isVisible())) await page.click("#clan summary");
  await page.getByRole("textbox", { name: "Clan name" }).fill("Gulls");
  await page.getByRole("textbox", { name: "Secret word" }).fill(word);
  await press(player, "Join clan");
}

const sees = (player, kind, at) =>
  player.until(([kind, { x, y }]) => {
    const all = [...window.world.entities.values()];
    return all.find((it) => it.kind === kind && it.position.x === x && it.position.y === y)?.id;
  }, [kind, at]);

for (const [language, command] of Object.entries(SURVIVAL)) {
  test(`the survival example in ${language}: building, a door, a restart and a map edit`, (t) => play(t, command));
}

async function play(t, command) {
  const folder = mkdtempSync(join(tmpdir(), "zonecast-survival-"));
  t.after(() => t.after(() => rmSync(folder, { recursive: true })));
  cpSync(join(EXAMPLE, "maps"), folder, { recursive: true });
  const map = join(folder, "island.tmx");
  const edit = (change) => writeFileSync(map, change(readFileSync(map, "utf8")));
  // Everyone starts on one tile, and no wolf comes however slow the machine is.
  edit((text) => text.replace(/ *<object id="(2|3|4)" type="start".*\n| *<object id="\d+" type="den".*\n/g, ""));
  const serve = (listen) => serveExample(t, command, ["--listen", listen, "--data", join(folder, "data"), "--map", map]);
  const first = await serve("127.0.0.1:0");
  const [door, walls] = [{ x: 49_500, y: 47_500 }, [46_500, 48_500].map((y) => ({ x: 49_500, y }))];

  const ada = await enter(t, first.url, "Ada");
  await joinClan(ada, "kelp");
  await ada.reads("#members", "Ada");
  await press(ada, "Wall");
  for (const wall of walls) {
    await click(ada, wall);
    await sees(ada, "wall", wall);
  }
  await click(ada, walls[0]);
  await ada.reads("#notice", /something is already there/i);
  await press(ada, "Door");
  await click(ada, door);
  const doorId = await sees(ada, "wall", door);
  await ada.reads("#wood", "2");
  await ada.screenshot("survival-door");
  await walkEast(ada, 50_500);

  // The door stops a stranger, on the server too, until he knows the word.
  const bo = await enter(t, first.url, "Bo");
  await sees(bo, "wall", door);
  await bo.page.keyboard.down("KeyD");
  await ada.until(() => [...window.world.entities.values()].some((it) => it.state.name === "Bo" && Math.abs(it.position.x - 48_600) < 20));
  await bo.page.keyboard.up("KeyD");
  assert.deepEqual(await placeOf(bo), { x: 48_600, y: 47_500 });
  await joinClan(bo, "sand");
  await bo.reads("#notice", "That is not the word");
  await joinClan(bo, "kelp");
  await ada.reads("#members", "AdaBo");
  await bo.until((id) => window.world.entities.get(id).solid.passable, doorId);
  await walkEast(bo, 50_500);
  for (const player of [ada, bo]) assert.equal(await player.until(() => `${window.world.stats.corrections}`), "0");
  await bo.page.close();

  // One tree is moved, one is removed and a bush is added, while the server is down.
  const [moved, removed] = [await sees(ada, "plant", { x: 48_500, y: 40_500 }), await sees(ada, "plant", { x: 45_500, y: 39_500 })];
  const here = await placeOf(ada);
  const bush = { x: Math.round(here.x / 125) * 125, y: 49_000 };
  await first.kill();
  edit((text) => text
    .replace(/<object id="5" .*/, '<object id="5" type="plant" x="712" y="760"><point/></object>')
    .replace(/<object id="6" .*/, `<object id="900" type="plant" x="${bush.x * 0.016}" y="784"><point/>
      <properties><property name="gives" value="berries"/></properties></object>`));
  await serve(first.url.host);
  // A new page, so that what it shows can only have come from the disk.
  await ada.page.reload();
  await ada.reads("#wood", "2");
  await ada.reads("#clan-name", "Gulls");
  assert.equal(await sees(ada, "plant", { x: 44_500, y: 47_500 }), moved);
  assert.equal(await sees(ada, "wall", door), doorId);
  for (const wall of walls) await sees(ada, "wall", wall);
  assert.deepEqual(await ada.until((ids) => ids.map((id) => window.world.entities.get(id)?.solid.passable ?? "gone"), [doorId, removed]), [true, "gone"]);
  await sees(ada, "plant", bush);
  await ada.seesColour(BERRIES);
  await click(ada, bush);
  await ada.reads("#berries", "1");
  await ada.reads("#leaders", "Ada1Bo0");
  await ada.screenshot("survival-edited");
  const leaders = await (await fetch(new URL("leaderboard", first.url))).json();
  assert.deepEqual(leaders.map(({ name, score }) => [name, score]), [["Ada", 1], ["Bo", 0]]);
}
