// Someone at a page. They act only with keys and the mouse, and see what `window.world` shows.
// Lengths are millimetres.

import assert from "node:assert/strict";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { ROOT } from "./processes.js";
import { firstStep } from "./route.js";

/** How near its goal a walk ends. */
const ARRIVED = 1500;
/** Longer than a tick, so that a tap is not lost between two. */
const TAP_MS = 70;

export const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

export class Player {
  #held = new Set();
  #timeoutMs;
  #url;

  constructor(page, timeoutMs) {
    this.page = page;
    this.#timeoutMs = timeoutMs;
  }

  /** Waits to be in the world, and from then on keeps the events that the page hears. */
  async arrive() {
    await this.until(() => window.world?.status === "playing");
    this.id = await this.page.evaluate(() => {
      window.heard = [];
      window.world.on("event", ({ name, data, from }) => {
        window.heard.push({ name, data, from: from?.id });
      });
      return window.world.me.id;
    });
  }

  /** Closes the page, and keeps what the browser has stored. */
  async leave() {
    this.#url = this.page.url();
    await this.page.close();
  }

  /** Opens the page again, after `leave`. */
  async comeBack() {
    this.page = await this.page.context().newPage();
    await this.page.goto(this.#url);
    await this.arrive();
  }

  /** Waits until `condition`, which runs in the page, gives something, and returns that. */
  async until(condition, argument) {
    return (await this.page.waitForFunction(condition, argument)).jsonValue();
  }

  /** Waits for a visible element that holds `text`. */
  reads(selector, text) {
    return this.page.locator(selector, { hasText: text }).first().waitFor();
  }

  me() {
    return this.page.evaluate(() => window.world.me);
  }

  others() {
    return this.page.evaluate(() => [...window.world.entities.values()]);
  }

  heard(name) {
    return this.page.evaluate((name) => window.heard.filter((event) => event.name === name), name);
  }

  /** Runs `step` once a frame until it returns something. */
  async repeat(goal, step) {
    const deadline = performance.now() + this.#timeoutMs;
    while (!(await step())) {
      assert.ok(performance.now() < deadline, `gave up trying to ${goal}`);
      await this.page.evaluate(() => new Promise(requestAnimationFrame));
    }
  }

  async #hold([x, y]) {
    const keys = { KeyA: x < 0, KeyD: x > 0, KeyW: y < 0, KeyS: y > 0 };
    for (const [key, wanted] of Object.entries(keys)) {
      if (wanted && !this.#held.has(key)) {
        this.#held.add(key);
        await this.page.keyboard.down(key);
      } else if (!wanted && this.#held.delete(key)) {
        await this.page.keyboard.up(key);
      }
    }
  }

  /** Steers towards the nearest of `goals`, or stops if it is `within` reach. */
  async #approach(goals, within) {
    const step = goals.length > 0 && (await this.page.evaluate(firstStep, { goals, within }));
    await this.#hold(step || [0, 0]);
  }

  /** Lets go of the keys, and waits for the server to agree where the character stands. */
  async halt() {
    await this.#hold([0, 0]);
    await this.until(() => {
      const { position, serverPosition, velocity } = window.world.me;
      const agreed = position.x === serverPosition.x && position.y === serverPosition.y;
      return agreed && velocity.x === 0 && velocity.y === 0;
    });
  }

  async walkTo(goal) {
    const gap = async () => distance((await this.me()).position, goal);
    await this.repeat(`walk to ${goal.x}, ${goal.y}`, async () => {
      await this.#approach([goal], ARRIVED);
      if ((await gap()) > 2 * ARRIVED) return false;
      // The last steps are taps, since on a slow machine a held key overshoots again and again.
      await delay(TAP_MS);
      await this.halt();
      return (await gap()) <= ARRIVED;
    });
  }

  /** Walks over entities of a kind until `count`, of the character's state, has risen. */
  async pickUp(kind, count) {
    const before = count((await this.me()).state);
    await this.repeat(`pick up ${kind}`, async () => {
      const lying = (await this.others()).filter((other) => other.kind === kind);
      await this.#approach(lying.map(({ position }) => position), 800);
      return count((await this.me()).state) > before;
    });
    await this.halt();
  }

  pickUpGold() {
    return this.pickUp("coin", ({ gold }) => gold);
  }

  /** Points the mouse at a place on the ground. The page keeps the character at its centre. */
  async aimAt({ x, y }) {
    const [{ position }, { width, height }] = [await this.me(), this.page.viewportSize()];
    const pixelsPerMm = Math.max(width / 45, 22) / 1000;
    const [dx, dy] = [(x - position.x) * pixelsPerMm, (y - position.y) * pixelsPerMm];
    const overshoot = Math.max(Math.hypot(dx, dy) / (Math.min(width, height) * 0.35), 1);
    await this.page.mouse.move(width / 2 + dx / overshoot, height / 2 + dy / overshoot);
  }

  async clickToMove(goal) {
    await this.aimAt(goal);
    await this.page.mouse.down({ button: "right" });
    await this.page.mouse.up({ button: "right" });
  }

  /** Holds the trigger on whatever `choose` picks from those in view, until it picks nothing. */
  async shoot(choose) {
    let firing = false;
    await this.repeat("finish shooting", async () => {
      const target = await choose(await this.others());
      if (!target) return true;
      await this.aimAt(target.position);
      if (!firing) await this.page.mouse.down();
      firing = true;
    });
    if (firing) await this.page.mouse.up();
  }

  /** Kills the monsters that are near enough to have noticed the character. */
  async fendOffMonsters() {
    await this.shoot(() =>
      this.page.evaluate(() => {
        const { world } = window;
        const { x, y } = world.me.position;
        return [...world.entities.values()].find(({ kind, state, position }) => {
          const isNear = Math.hypot(position.x - x, position.y - y) < 10_000;
          return kind === "monster" && state.hp > 0 && isNear && !world.raycast({ x, y }, position);
        });
      }),
    );
  }

  /** Walks into a landmark that leads to a room. */
  async enter(tag) {
    const { landmarks } = await this.page.evaluate(() => window.world.map);
    const { at } = landmarks.find((landmark) => landmark.tag === tag);
    // It may be beyond the screen or behind a button, where no click reaches.
    await this.page.evaluate(({ x, y }) => window.world.call("go", { to: [x, y] }), at);
    await this.until(() => window.world.room !== null);
  }

  async say(text) {
    await this.page.keyboard.press("Enter");
    await this.page.keyboard.type(text);
    await this.page.keyboard.press("Enter");
  }

  /** Whether the next picture has more than stray pixels that are nearly `rgb`. */
  showsColour(rgb) {
    return this.page.evaluate(async (rgb) => {
      await new Promise(requestAnimationFrame);
      const view = document.getElementById("view");
      const { data } = view.getContext("2d").getImageData(0, 0, view.width, view.height);
      let count = 0;
      for (let at = 0; at < data.length; at += 4) {
        const off = (channel) => Math.abs(data[at + channel] - rgb[channel]);
        if (off(0) + off(1) + off(2) < 12) count++;
      }
      return count > 25;
    }, rgb);
  }

  seesColour(rgb) {
    return this.repeat(`see the colour ${rgb}`, () => this.showsColour(rgb));
  }

  screenshot(name) {
    return this.page.screenshot({ path: join(ROOT, "target", "screenshots", `${name}.png`) });
  }
}
