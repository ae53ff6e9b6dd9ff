// The replay viewer, on what a real server recorded.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdtempSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { setTimeout as delay } from "node:timers/promises";
import { play, visit } from "./support/browser.js";
import { ROOT } from "./support/processes.js";

const BINARY = process.env.ZONECAST_TEST_BINARY || join(ROOT, "target", "debug", "zonecast");
const HOSTILE = "<img src onerror=x()>";
const SCREEN = { viewport: { width: 1280, height: 720 } };
/** Colours that nothing else in the picture has. */
const [GHOST, MAIL] = [[94, 242, 255], [255, 95, 162]];

/** A data directory, and a way to run commands on it that end with the test. */
function site(t) {
  const [data, children] = [mkdtempSync(join(tmpdir(), "zonecast-replay-")), []];
  const env = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !name.startsWith("ZONECAST_")),
  );
  t.after(async () => {
    for (const { child } of children) child.kill("SIGKILL");
    await Promise.all(children.map(({ ended }) => ended));
    rmSync(data, { recursive: true });
  });

  /** Resolves once the process has printed its URL, or rejects with what it said as it ended. */
  async function start(...command) {
    const child = spawn(BINARY, [...command, "--listen", "127.0.0.1:0", "--data", data], { env });
    const ended = once(child, "close");
    children.push({ child, ended });
    let log = "";
    child.stderr.on("data", (text) => (log += text));
    const url = await new Promise((resolve, reject) => {
      createInterface(child.stdout).on("line", (line) => {
        const found = /(?:Play|Watch) at (\S+)/.exec(line);
        if (found) resolve(found[1]);
      });
      ended.then(() => reject(new Error(log)), reject);
    });
    const stop = async () => {
      child.kill("SIGTERM");
      assert.deepEqual(await ended, [0, null], log);
    };
    return { url, stop };
  }

  const files = () => {
    const dir = join(data, "recordings");
    return readdirSync(dir).sort().map((name) => join(dir, name));
  };
  return { start, files };
}

function api(url, route, token = new URL(url).searchParams.get("token")) {
  const headers = token ? { authorization: `Bearer ${token}` } : {};
  return fetch(new URL(`/api/${route}`, url), { headers });
}

/** Waits until `probe` gives something, and returns that. */
async function eventually(goal, probe) {
  const deadline = performance.now() + 30_000;
  for (;;) {
    const found = await probe();
    if (found) return found;
    assert.ok(performance.now() < deadline, `gave up waiting for ${goal}`);
    await delay(100);
  }
}

/** Waits until the viewer at `url` serves a second of its `count`th file. */
function spansOf(url, count) {
  return eventually(`${count} files`, async () => {
    const { spans } = await (await api(url, "contents")).json();
    return spans.length === count && spans.at(-1).last - spans.at(-1).first >= 20 && spans;
  });
}

const tickOf = async ({ page }) => Number(await page.locator("#tick").textContent());
const reaches = (viewer, tick) => viewer.reads("#tick", new RegExp(`^${tick}$`));
const hasField = ({ page }, name, value) =>
  page.locator(`#fields dt:text-is("${name}") + dd`, { hasText: value }).waitFor();

/** Ada shoots the player with the hostile name dead. Returns who was who, and where it fell. */
async function recordKill(t, url) {
  const [ada, mal] = await Promise.all(["Ada", HOSTILE].map((name) => play(t, url, name)));
  // Beside the east road, just outside the plaza's peace.
  await Promise.all([ada.walkTo({ x: 108_500, y: 92_500 }), mal.walkTo({ x: 112_500, y: 92_500 })]);
  const { position } = await mal.me();
  await ada.shoot(async (others) => {
    const isDone = (await ada.heard("slain")).some(({ data }) => data.victim === HOSTILE);
    return !isDone && others.find(({ id }) => id === mal.id);
  });
  await Promise.all([ada.page.close(), mal.page.close()]);
  return { killer: ada.id, victim: mal.id, position };
}

test("an operator watches a disputed kill", async (t) => {
  const { start } = site(t);
  const world = await start("serve");
  const { killer, victim, position } = await recordKill(t, world.url);
  await world.stop();
  const { url } = await start("replay", "view");
  const [{ first, last }] = (await (await api(url, "contents")).json()).spans;
  const viewer = await visit(t, url, SCREEN);
  const { page } = viewer;
  await reaches(viewer, first);

  await t.test("it plays, pauses, steps and seeks", async () => {
    await page.getByRole("button", { name: "Play" }).click();
    await viewer.repeat("play", async () => (await tickOf(viewer)) > first + 5);
    await page.keyboard.press("Space");
    await viewer.reads("#play", "Play");
    const paused = await tickOf(viewer);
    await page.keyboard.press("ArrowRight");
    await reaches(viewer, paused + 1);
    await page.getByLabel("Back one tick").click();
    await reaches(viewer, paused);

    const { width } = await page.locator("#timeline").boundingBox();
    await page.locator("#timeline").click({ position: { x: width / 2, y: 20 } });
    const middle = (first + last) / 2;
    await viewer.repeat("seek", async () => Math.abs((await tickOf(viewer)) - middle) <= 1);
    await viewer.screenshot("replay-map");
  });

  await t.test("it plays at the chosen speed", async () => {
    for (const speed of [0.25, 4]) {
      await page.keyboard.press("Home");
      await page.getByLabel("Speed").selectOption(`${speed}`);
      await reaches(viewer, first);
      await page.locator("#loading").waitFor({ state: "hidden" });
      // Measured on the frames' own clock, leaving out stalls as the viewer does.
      const { ticks, playedMs } = await page.evaluate(async (wanted) => {
        const tick = () => Number(document.getElementById("tick").textContent);
        let [before, playedMs] = [await new Promise(requestAnimationFrame), 0];
        const from = tick();
        document.getElementById("play").click();
        while (playedMs < wanted) {
          const now = await new Promise(requestAnimationFrame);
          [before, playedMs] = [now, playedMs + Math.min(now - before, 250)];
        }
        document.getElementById("play").click();
        return { ticks: tick() - from, playedMs };
      }, 250 / speed);
      assert.ok(Math.abs(ticks - (playedMs * speed) / 50) <= 1, `${ticks} ticks in ${playedMs} ms`);
    }
  });

  let death;
  await t.test("the victim's log leads to its death, and its name stays text", async () => {
    await page.keyboard.press("/");
    await page.keyboard.type("<IMG");
    await page.locator("#matches button", { hasText: HOSTILE }).click();
    await viewer.reads("#who", `${HOSTILE} (player ${victim})`);
    await page.locator("#log .entry", { hasText: 'set {"hp":0}' }).first().click();
    await hasField(viewer, "hp", /^0$/);
    await viewer.reads("#where", `at ${position.x}, ${position.y}, 0 mm; radius 450; cannot be hit`);
    await viewer.reads("#log .now", `got from Ada (player ${killer})`);
    death = await tickOf(viewer);
    await viewer.screenshot("replay-death");
    await page.keyboard.press("ArrowLeft");
    await hasField(viewer, "hp", /^[1-9]/);
    await page.keyboard.press("ArrowRight");
    await reaches(viewer, death);
    assert.equal(await page.locator("img, [onerror]").count(), 0);
  });

  await t.test("the killer's command shows ghosts and mail, also from its URL", async () => {
    await page.locator("#log .now a", { hasText: "Ada" }).first().click();
    await viewer.reads("#who", "Ada");
    await viewer.reads("#log .entry", `sent to ${HOSTILE}`);
    assert.equal(await viewer.showsColour(GHOST), false);
    await page.getByLabel("Filter the log").fill(`sent to ${HOSTILE}`);
    await page.locator("#log .entry", { hasText: "logged_in" }).waitFor({ state: "detached" });
    await page.locator("#log .command:visible:not(.later)").last().click();
    await viewer.reads("#judged", /was judged: \d+ ms earlier/);
    const shot = await tickOf(viewer);
    assert.ok(shot === death || shot === death - 1, `shot at ${shot}, died at ${death}`);
    await viewer.seesColour(GHOST);
    await viewer.seesColour(MAIL);

    await page.waitForURL(new RegExp(`tick=${shot}&file=1&id=${killer}&seen=`));
    await page.reload();
    await reaches(viewer, shot);
    await viewer.reads("#who", "Ada");
    await viewer.seesColour(GHOST);
    await viewer.screenshot("replay-shot");
  });

  await t.test("a click on a body selects it", async () => {
    await page.keyboard.press("Escape");
    await page.locator("#hint").waitFor();
    // The camera is still on the killer.
    await page.locator("#view").click();
    await viewer.reads("#who", "Ada");
  });

  await t.test("on a phone, the picture, the log and the controls each have the screen's width", async (t) => {
    const phone = await visit(t, url, { viewport: { width: 375, height: 667 }, isMobile: true, hasTouch: true });
    await phone.page.getByLabel("Find").fill(`${killer}`);
    await phone.page.locator("#matches button").first().tap();
    await phone.reads("#log .entry", "logged_in");
    await phone.screenshot("replay-phone");
    for (const part of ["#view", "#log", "#transport"]) {
      const { x, width } = await phone.page.locator(part).boundingBox();
      assert.ok(width > 340 && x + width <= 375, `${part} is ${width} wide`);
    }
    assert.equal(await phone.page.evaluate(() => document.documentElement.scrollWidth), 375);
    await phone.page.close();
  });

  await t.test("there is no data without the token", async () => {
    const place = `file=1&tick=${death}`;
    for (const route of ["contents", `clip?${place}`, `log?${place}&id=1&filter=`, "find?file=1&text=a"]) {
      assert.equal((await api(url, route)).status, 200, route);
      for (const token of ["", "0".repeat(32)]) {
        assert.equal((await api(url, route, token)).status, 401, route);
      }
    }
    await page.goto(new URL("/", url).href);
    await viewer.reads("#problem", "no token");
  });
  await page.close();
});

test("the viewer keeps up with a world that restarts and deletes files", async (t) => {
  const { start, files } = site(t);
  await assert.rejects(start("replay", "view"), /there are no recordings in/);
  const world = await start("serve");
  const view = await eventually("a recording", () => start("replay", "view").catch(() => null));
  await spansOf(view.url, 1);
  await assert.rejects(start("replay", "view", "--to", "1h"), /nothing was recorded at that time/);
  const viewer = await visit(t, view.url, SCREEN);
  await world.stop();
  const restarted = await start("serve");
  const [before, after] = await spansOf(view.url, 2);
  await restarted.stop();

  await viewer.repeat("learn of the restart", async () => {
    await viewer.page.keyboard.press("End");
    return (await viewer.page.locator("#epoch").textContent()) === `${after.epoch}`;
  });
  await viewer.page.goto(`${view.url}#epoch=${before.epoch}&tick=${before.last - 3}`);
  await viewer.reads("#epoch", `${before.epoch}`);
  await viewer.page.keyboard.press("Space");
  await viewer.reads("#epoch", `${after.epoch}`);
  await viewer.screenshot("replay-restart");
  await viewer.page.goto(`${view.url}#epoch=99&tick=5`);
  await viewer.reads("#problem", "Tick 5 of epoch 99 is not in the recording");

  // The first file once more is what a world that went back to its beginning would leave.
  const [older, newer] = files();
  copyFileSync(older, older.replace("000001", "000003"));
  await viewer.page.goto(`${view.url}#epoch=${after.epoch}&tick=${after.last}`);
  await viewer.reads("#caution", "This was undone: the world later restarted from tick 0");
  await viewer.page.close();

  const refusal = async (route) => {
    const response = await api(view.url, route);
    return `${response.status} ${await response.text()}`;
  };
  assert.match(await refusal("clip?file=1&tick=soon"), /^400 .*tick: invalid digit/);
  assert.match(await refusal("clip?file=1&tick=999999"), /^404 recording 1 has ticks \d+ to \d+/);

  const bytes = readFileSync(newer);
  bytes[bytes.length >> 1] ^= 0xff;
  writeFileSync(newer, bytes);
  const second = await start("replay", "view");
  const { spans, problems } = await (await api(second.url, "contents")).json();
  assert.equal(spans[0].last, before.last, "damage to one file leaves the others");
  assert.match(problems.join(), /000002\.recording is damaged/);

  rmSync(older);
  assert.match(await refusal(`clip?file=1&tick=${before.last}`), /^404 .* has been deleted/);
  await view.stop();
});
