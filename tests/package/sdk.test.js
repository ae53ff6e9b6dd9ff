// The npm package, as `scripts/check-package` has installed it in a copy of the Phaser example. That
// script sets PROJECT to the copy, and ADDRESS to a server of the tutorial's game.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { visit } from "../browser/support/browser.js";

const { PROJECT, ADDRESS } = process.env;
assert.ok(PROJECT && ADDRESS, "run this with scripts/check-package");

const vite = await import(pathToFileURL(join(PROJECT, "node_modules/vite/dist/node/index.js")));
const proxy = { "/ws": { target: `ws://${ADDRESS}`, ws: true } };
const preview = { host: "127.0.0.1", port: 0, proxy };
// The proxy logs an error whenever a page is closed.
const server = await vite.preview({ root: PROJECT, logLevel: "silent", preview });
const [site] = server.resolvedUrls.local;
after(() => server.close());

test("a Vite bundle plays the game, and Phaser draws what the SDK holds", async (t) => {
  const ada = await visit(t, site);
  await ada.until(() => window.phaser?.scene.getScenes(true).length > 0);
  await ada.page.keyboard.down("KeyD");
  await ada.until(() => window.world.map.name === "cave");
  await ada.page.keyboard.up("KeyD");
  await ada.until(() => {
    const drawn = window.phaser.scene.scenes[0].children.list.flatMap(({ entity }) => entity ?? []);
    return String(drawn.map(({ kind }) => kind)) === "player,wolf,wolf";
  });
  await ada.screenshot("phaser");
});

test("a script tag loads the package's files as they are", async (t) => {
  cpSync(join(PROJECT, "node_modules/zonecast"), join(PROJECT, "dist/sdk"), { recursive: true });
  writeFileSync(
    join(PROJECT, "dist/plain.html"),
    `<link rel="icon" href="data:,"><script type="module">
      import { connect } from "./sdk/zonecast.js";
      window.world = await connect("ws", { name: "Bo" });
    </script>`,
  );
  const bo = await visit(t, `${site}plain.html`);
  assert.equal(await bo.until(() => window.world?.game), "wolves");
});

test("Node imports the package and is answered", () => {
  const script = `
    import { connect } from "zonecast";
    const world = await connect("ws://${ADDRESS}/ws", { name: "Cy", storage: null });
    await world.call("dance").catch(({ code }) => console.log(code));
    world.close();`;
  const flags = ["--no-warnings", "--experimental-websocket", "--input-type=module", "--eval"];
  const options = { cwd: PROJECT, encoding: "utf8", timeout: 30_000 };
  assert.equal(execFileSync(process.execPath, [...flags, script], options), "refused\n");
});
