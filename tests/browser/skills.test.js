// The demo's skills in a page: effects shown before the server answers, and the debug overlay.

import assert from "node:assert/strict";
import { test } from "node:test";
import { play } from "./support/browser.js";
import { Deployment } from "./support/processes.js";

/** Colours that nothing else in the world has. */
const NOVA_RING = [168, 96, 255];
const SERVER_GHOST = [0, 229, 255];
const REWOUND = [255, 43, 214];

/** Waits for the health of the player `id`, as `watcher` sees it, to drop by `amount` at once. */
function wounds(watcher, id, amount) {
  const isIt = ([id, by]) => window.wounds.some((wound) => wound.id === id && wound.by === by);
  return watcher.until(isIt, [id, amount]);
}

test("a refused nova shows at once and is taken back", async (t) => {
  const server = await new Deployment(t).serve();
  const ada = await play(t, server.address, "Ada");
  assert.equal(await ada.showsColour(NOVA_RING), false);

  await server.whileFrozen(async () => {
    await ada.page.keyboard.press("e");
    await ada.seesColour(NOVA_RING);
    await ada.page.locator("#nova.cooling").waitFor();
  });
  await ada.until(() => window.heard.some(({ name }) => name === "nova"));
  await ada.repeat("see the nova go off", async () => !(await ada.showsColour(NOVA_RING)));

  // A nova from the console, which the page knows nothing of, makes the server refuse the next.
  await ada.page.locator("#nova:not(.cooling)").waitFor();
  await ada.repeat("cast from the console", () => {
    return ada.page.evaluate(async () => (await window.world.cast("nova")).ok);
  });
  await server.whileFrozen(async () => {
    await ada.page.keyboard.press("e");
    await ada.seesColour(NOVA_RING);
  });
  await ada.reads("#toasts", "Not ready yet");
  assert.equal(await ada.showsColour(NOVA_RING), false);
  assert.equal(await ada.page.locator("#nova.cooling").count(), 0);
  await ada.screenshot("refused");
});

test("a duel with every skill ends in a respawn, under the debug overlay", async (t) => {
  const { address } = await new Deployment(t).serve();
  const [ada, bo] = await Promise.all(["Ada", "Bo"].map((name) => play(t, address, name)));
  // Beside the east road, just outside the plaza's peace.
  await Promise.all([
    ada.walkTo({ x: 108_500, y: 92_500 }),
    bo.walkTo({ x: 112_500, y: 92_500 }),
  ]);
  const { x, y } = (await ada.me()).position;
  await bo.walkTo({ x: x + 3000, y });
  await ada.page.evaluate(() => {
    window.wounds = [];
    window.world.on("change", ({ id }, field, hp, before) => {
      if (field === "hp") window.wounds.push({ id, by: before - hp });
    });
  });

  await ada.aimAt((await bo.me()).position);
  await ada.page.keyboard.press("q");
  await wounds(ada, bo.id, 25);
  await bo.until(() => window.heard.some(({ name }) => name === "burst"));

  await ada.page.keyboard.press("e");
  await wounds(ada, bo.id, 35);
  assert.deepEqual((await bo.heard("nova")).map(({ from }) => from), [ada.id]);

  assert.equal(await ada.showsColour(SERVER_GHOST), false);
  await ada.page.keyboard.press("F3");
  await ada.reads("#debug", /Round trip\d+ ms.*Received\d+ B\/s.*Corrections\d+/);
  await ada.seesColour(SERVER_GHOST);
  await ada.shoot(async (others) => {
    return (await ada.heard("rewound")).length === 0 && others.find(({ id }) => id === bo.id);
  });
  await ada.reads("#debug", /Bodies rewound[1-9]/);
  await ada.seesColour(REWOUND);
  await ada.screenshot("debug");
  await ada.page.keyboard.press("Backquote");
  assert.equal(await ada.showsColour(REWOUND), false);

  await Promise.all([
    ada.shoot(async (others) => {
      return (await ada.heard("slain")).length === 0 && others.find(({ id }) => id === bo.id);
    }),
    ada.reads("#feed", "Ada defeated Bo"),
    bo.reads("#death", "You have fallen").then(() => bo.screenshot("fallen")),
  ]);
  await bo.reads("#hp", "100 / 100");
  await bo.reads("#region", "Fountain Square");
  assert.equal(await bo.page.locator("#death").isVisible(), false);

  // A key that is let go in another window must not stay held.
  await ada.page.keyboard.down("ArrowLeft");
  await ada.until(() => window.world.me.velocity.x < 0);
  await ada.page.evaluate(() => dispatchEvent(new Event("blur")));
  await ada.until(() => window.world.me.velocity.x === 0);
});
