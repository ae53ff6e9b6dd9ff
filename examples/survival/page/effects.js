// What lasts only a moment: swings, flinches, flying chips and rising words.

import { TAU, caption, noise, oval } from "./brush.js";
import { METRE, distance, figureOf } from "./rules.js";

/** @import { Pen } from "./brush.js" */
/** @import { Entity, Point, World } from "./zonecast.js" */

/** @typedef {(pen: Pen, progress: number) => void} Painter `progress` goes from 0 to 1. */

const SWING_SHOWN_MS = 240;
const FLINCH_MS = 220;
const PARTICLE_MS = 800;
/** Nothing is drawn, or expires, while the tab is hidden. Past this many the oldest is dropped. */
const MAX_PARTICLES = 100;

/** @type {Record<string, string>} By figure or by good. */
const COLOURS = {
  player: "#f0605d",
  wolf: "#f0605d",
  bush: "#ff8fa8",
  berries: "#ff8fa8",
  score: "#ffe58a",
  stone: "#d5dbe6",
  wood: "#f0c987",
};

/** From 0 to 1 and back, and then 0. @type {(since: number | undefined, ms: number) => number} */
const pulse = (since = -Infinity, ms) => Math.sin(Math.PI * Math.min((performance.now() - since) / ms, 1));

export class Effects {
  /** @type {WeakMap<Entity, number>} */
  #swungAt = new WeakMap();
  /** @type {WeakMap<Entity, number>} */
  #struckAt = new WeakMap();
  /** @type {{x: number, y: number, bornAt: number, paint: Painter}[]} */
  #particles = [];

  /** @param {World} world */
  constructor(world) {
    world.on("event", ({ name, data, from }) => {
      // The player's own swing was shown when they clicked.
      if (name === "swung" && from && from !== world.me) this.swing(from);
      if (name === "struck" && from) {
        this.#struckAt.set(from, performance.now());
        this.#addChips(from.position, COLOURS[figureOf(from)] ?? COLOURS.wood);
      }
      if (name === "gained") {
        const words = `+${data.amount} ${data.what}`;
        
        this.#add(world.me.position, (pen, progress) => caption(pen, COLOURS[data.what], words, -1.4 - progress));
      }
    });
    world.on("tile", ({ column, row, name }) => {
      const at = { x: (column + 0.5) * METRE, y: (row + 0.5) * METRE };
      // Far off, it is more likely an old hole that has come into view.
      if (name === "dirt" && distance(at, world.me.position) < 10 * METRE) this.#addChips(at, COLOURS.stone);
    });
  }

  /** @param {Entity} entity */
  swing(entity) {
    this.#swungAt.set(entity, performance.now());
  }

  /** How far it is into a swing and into a flinch, each from 0 to 1 and back. @param {Entity} entity */
  motionOf(entity) {
    return {
      swing: pulse(this.#swungAt.get(entity), SWING_SHOWN_MS),
      flinch: pulse(this.#struckAt.get(entity), FLINCH_MS),
    };
  }

  /** @param {Pen} pen */
  draw(pen) {
    const now = performance.now();
    this.#particles = this.#particles.filter(({ bornAt }) => now - bornAt < PARTICLE_MS);
    for (const { x, y, bornAt, paint } of this.#particles) {
      const progress = (now - bornAt) / PARTICLE_MS;
      pen.save();
      pen.translate(x / METRE, y / METRE);
      pen.globalAlpha = 1 - progress ** 3;
      paint(pen, progress);
      pen.restore();
    }
  }

  /** @type {(at: Point, paint: Painter) => void} */
  #add({ x, y }, paint) {
    this.#particles.push({ x, y, bornAt: performance.now(), paint });
    if (this.#particles.length > MAX_PARTICLES) this.#particles.shift();
  }

  /** @type {(at: Point, colour: string) => void} */
  #addChips(at, colour) {
    const seed = Math.random();
    this.#add(at, (pen, progress) => {
      for (let chip = 0; chip < 7; chip++) {
        const [angle, out] = [noise(seed, chip) * TAU, Math.sqrt(progress) * (0.5 + noise(chip, seed))];
        oval(pen, colour, Math.cos(angle) * out, Math.sin(angle) * out - 0.3, 0.1 * (1 - progress));
      }
    });
  }
}
