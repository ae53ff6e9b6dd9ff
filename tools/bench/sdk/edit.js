// The players and the editor of `tools/bench/edit`. Each player walks, and gives the next one gold on every round.
//
// Usage: node edit.js FOLDER PLAYERS SIDE

import assert from "node:assert/strict";
import { setTimeout as delay } from "node:timers/promises";
import { connect } from "../../../clients/js/zonecast.js";
import { Dev } from "../../../tests/browser/support/dev.js";

/** @import { World } from "../../../clients/js/zonecast/world.js" */

const [RULES, EDITS, UPDATE_MS, STARTING_GOLD] = ["rules/main.ts", 20, 50, 100];
const MISTAKES = {
  "syntax error": "ctx.reply(;",
  throw: 'throw new Error("no mana");',
  "endless loop": "for (;;);",
  "memory bomb": "for (const all = []; ; ) all.push(new Array(100_000).fill(1));",
};

const [folder, count, side] = process.argv.slice(2);
const dev = new Dev(folder, ["--map", `blank:${side}`]);
let [code, edition, statusChanges] = ["ctx.reply(me.gold);", 0, 0];

/** @type {(url: string, index: number) => Promise<World>} */
async function play(url, index) {
  const world = await connect(url, { name: `editor${index}`, transport: "websocket", storage: null });
  world.on("status", () => statusChanges++);
  setInterval(() => {
    const angle = index + Math.floor(performance.now() / 2000) * 2;
    world.move({ x: Math.cos(angle), y: Math.sin(angle) });
    world.update();
  }, UPDATE_MS).unref();
  return world;
}

/** Puts this at the end of the command `give`. @param {string} next */
const write = (next) => dev.edit(RULES, code, (code = next));

/** @type {(worlds: World[], index: number) => Promise<unknown>} */
const give = (worlds, index) => worlds[index].call("give", { to: worlds[(index + 1) % worlds.length].me.id, gold: 1 });

/**
 * Saves an edit, and returns how long it is until a player has a reply from it. Everyone then has to have one.
 * @param {World[]} worlds
 */
async function editAndPlay(worlds) {
  const began = performance.now();
  write(`ctx.reply(${++edition});`);
  // By turns, since one player may give only so many commands.
  for (let turn = edition * 10; (await give(worlds, turn % worlds.length).catch(() => null)) !== edition; turn++);
  const took = performance.now() - began;
  const replies = await Promise.all(worlds.map((_, index) => give(worlds, index)));
  assert.deepEqual(new Set(replies), new Set([edition]));
  return Math.round(took);
}

/** @param {World[]} worlds */
async function measure(worlds) {
  const times = [];
  while (times.length < EDITS) times.push(await delay(500).then(() => editAndPlay(worlds)));
  times.sort((a, b) => a - b);
  console.log(JSON.stringify({ players: worlds.length, edits: EDITS, median_ms: times[EDITS / 2], most_ms: times.at(-1) }));

  for (const [mistake, text] of Object.entries(MISTAKES)) {
    write(text);
    await dev.says(/Swapped the rules|error: /);
    const began = performance.now();
    const reply = await give(worlds, 0).catch((error) => error.message);
    const answer_ms = Math.round(performance.now() - began);
    const [message] = await dev.says(/rules\/main.ts:\d+.*/);
    console.log(JSON.stringify({ mistake, message, reply, answer_ms }));
    await editAndPlay(worlds);
  }

  dev.edit(RULES, "healing: t.bool", "healing: t.string");
  const [, message] = await dev.says(/\n {2}- (.*)\n/);
  const replies = await Promise.all(worlds.map((_, index) => give(worlds, index)));
  console.log(JSON.stringify({ mistake: "no migration", message, answered: replies.length }));

  const gold = () => worlds.reduce((sum, world) => sum + Number(world.me.state.gold), 0);
  await delay(1000);
  console.log(JSON.stringify({ status_changes: statusChanges, gold: gold(), gold_at_start: worlds.length * STARTING_GOLD }));
  assert.deepEqual([statusChanges, gold()], [0, worlds.length * STARTING_GOLD]);
}

try {
  const url = `${(await dev.url()).replace("http", "ws")}ws`;
  const worlds = await Promise.all(Array.from({ length: Number(count) }, (_, index) => play(url, index)));
  await measure(worlds).finally(() => worlds.forEach((world) => world.close()));
} finally {
  await dev.stop();
}
