// One Chromium for a test file, with a page of its own for each player.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after } from "node:test";
import { chromium } from "playwright-core";
import { Player } from "./player.js";

const NAMES = ["chromium", "chromium-browser", "google-chrome"];
/** Generous, since it only decides how soon a broken test fails. */
const TIMEOUT_MS = 30_000;
const REST_MS = 40;

/** For several pages at once, which are slow to draw without a graphics card. */
export const SMALL = { viewport: { width: 480, height: 320 } };

function findChromium() {
  const { CHROMIUM, PATH = "" } = process.env;
  const onPath = NAMES.flatMap((name) => PATH.split(delimiter).map((folder) => join(folder, name)));
  const found = (CHROMIUM ? [CHROMIUM] : onPath).find((path) => existsSync(path));
  const sought = CHROMIUM ? `at ${CHROMIUM}` : `on PATH as ${NAMES.join(", ")}`;
  const advice = 'install it ("apt-get install chromium" on Debian), or set CHROMIUM to its path';
  assert.ok(found, `there is no Chromium ${sought}: ${advice}`);
  return found;
}

/**
 * Runs in a page, and rests it between frames. Drawing without a graphics card would otherwise take
 * every core, and leave none for the server, the other pages or the test itself.
 */
function restBetweenFrames(restMs) {
  const [due, nextFrame] = [new Map(), window.requestAnimationFrame];
  let [lastId, isAsked] = [0, false];
  const draw = (now) => {
    isAsked = false;
    for (const [id, callback] of [...due]) {
      try {
        if (due.delete(id)) callback(now);
      } catch (error) {
        window.reportError(error);
      }
    }
  };
  window.cancelAnimationFrame = (id) => void due.delete(id);
  window.requestAnimationFrame = (callback) => {
    if (!isAsked) setTimeout(nextFrame, restMs, draw);
    isAsked = true;
    due.set(++lastId, callback);
    return lastId;
  };
}

let launched;
after(async () => (await launched)?.close());

/**
 * Opens `url` with storage of its own. An error in any of its pages fails the test.
 * `options` are those of Playwright's browser context.
 */
export async function visit(test, url, options = {}) {
  launched ??= chromium.launch({ executablePath: findChromium(), args: ["--disable-gpu"] });
  const browser = await launched;
  const context = await browser.newContext({ viewport: { width: 960, height: 540 }, ...options });
  context.setDefaultTimeout(TIMEOUT_MS);
  await context.addInitScript(restBetweenFrames, REST_MS);
  const errors = [];
  context.on("weberror", (error) => errors.push(error.error().stack));
  context.on("console", (message) => {
    // The server may be ended before the page, which then tries to reconnect.
    const isRoutine = /^(WebSocket connection to|Failed to establish a conn)/.test(message.text());
    if (message.type() === "error" && !isRoutine) errors.push(message.text());
  });
  test.after(() => context.close());
  // Added last, because a hook that throws keeps later ones from cleaning up.
  test.after(() => test.after(() => assert.deepEqual(errors, [], "the page reported errors")));
  const page = await context.newPage();
  await page.goto(url);
  return new Player(page, TIMEOUT_MS);
}

/** Joins as a new character, by the address that skips the welcome card. */
export async function play(test, url, name, options) {
  const player = await visit(test, `${url}?name=${encodeURIComponent(name)}`, options);
  await player.arrive();
  return player;
}
