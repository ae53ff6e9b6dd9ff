// The tutorial's game, played in a page as its reader would.

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { visit } from "./support/browser.js";
import { serveExample, TUTORIAL } from "./support/example.js";

/** The page's pixels to a millimetre. */
const SCALE = 0.032;

for (const [language, command] of Object.entries(TUTORIAL)) {
  test(`the tutorial's game in ${language}: through the portal, a wolf shot, and gold kept past kill -9`, (t) => play(t, command));
}

async function play(t, command) {
  const serve = (t, data, listen) => serveExample(t, command, ["--listen", listen, "--data", data]);
  const data = mkdtempSync(join(tmpdir(), "zonecast-tutorial-"));
  t.after(() => t.after(() => rmSync(data, { recursive: true })));
  const { url, kill } = await serve(t, data, "127.0.0.1:0");
  const ada = await visit(t, url.href);
  const { page } = ada;
  await ada.reads("p", "town · 0 gold");
  await ada.screenshot("tutorial-town");
  await page.keyboard.down("KeyD");
  await ada.reads("p", "cave");
  await page.keyboard.up("KeyD");

  const { width, height } = page.viewportSize();
  for (const wounds of [0, 1, 2]) {
    const aim = await ada.until((wounds) => {
      const { me, entities } = window.world;
      const wolf = [...entities.values()].find(({ position }) => position.y > 8000);
      if (wolf?.state.wounds !== wounds) return null;
      return { x: wolf.position.x - me.position.x, y: wolf.position.y - me.position.y };
    }, wounds);
    if (wounds === 2) await ada.screenshot("tutorial-cave");
    await page.mouse.click(width / 2 + aim.x * SCALE, height / 2 + aim.y * SCALE);
  }
  await ada.reads("p", "10 gold");

  await kill();
  const restarted = await serve(t, data, url.host);
  // A new page, so that what it shows can only have come from the disk.
  await page.reload();
  await ada.reads("p", "10 gold");

  // The tutorial has its reader delete the world, whose character the browser still remembers.
  await restarted.kill();
  const empty = await serve(t, join(data, "another"), url.host);
  await page.reload();
  await ada.reads("p", "town · 0 gold");
  // The page gives no name, so none can be taken.
  await (await visit(t, url.href)).reads("p", "town · 0 gold");

  // If that was a mistake, nothing is lost.
  await empty.kill();
  await serve(t, data, url.host);
  await page.reload();
  await ada.reads("p", "10 gold");
}
