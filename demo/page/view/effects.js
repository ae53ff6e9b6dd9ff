// Short-lived pictures: tracers, sparks, blasts and floating numbers. None has a say in play.

import { FOOT, caption, flat, glow, line, outline, oval, star } from "../art/brush.js";
import { TAU, bearing, mix, towards } from "../geometry.js";

/** @import { Context } from "../art/brush.js" */
/** @import { Camera } from "./camera.js" */
/** @import { Point } from "../zonecast.js" */

/** @typedef {"ground" | "air" | "text"} Layer Under the bodies, over them, and over the trees. */
/** @typedef {(ctx: Context, progress: number) => void} Painter In metres, or pixels for text. */

/** A hidden tab hears events but draws nothing, so beyond this many the oldest are dropped. */
const MAX_EFFECTS = 400;

/** @param {number} part */
const easeOut = (part) => 1 - (1 - part) ** 3;

export class Effects {
  /** @type {Set<{layer: Layer, born: number, lifeMs: number, paint: Painter}>} */
  #live = new Set();
  #camera;
  #shakenAt = -Infinity;
  #calm = matchMedia("(prefers-reduced-motion: reduce)");

  /** @param {Camera} camera */
  constructor(camera) {
    this.#camera = camera;
  }

  /**
   * Paints for `lifeMs`, and returns a function that ends it early.
   * @type {(layer: Layer, lifeMs: number, paint: Painter) => () => void}
   */
  add(layer, lifeMs, paint) {
    const effect = { layer, born: performance.now(), lifeMs, paint };
    const [oldest] = this.#live.add(effect);
    if (this.#live.size > MAX_EFFECTS) this.#live.delete(oldest);
    return () => void this.#live.delete(effect);
  }

  /** @type {(layer: Layer, now: number) => void} */
  draw(layer, now) {
    const ctx = layer === "text" ? this.#camera.inPixels() : this.#camera.inMetres();
    for (const effect of this.#live) {
      if (effect.layer !== layer) continue;
      const progress = Math.max(now - effect.born, 0) / effect.lifeMs;
      if (progress >= 1) this.#live.delete(effect);
      else effect.paint(ctx, progress);
      ctx.globalAlpha = 1;
    }
  }

  clear() {
    this.#live.clear();
  }

  shake() {
    if (!this.#calm.matches) this.#shakenAt = performance.now();
  }

  /** Where the camera should look, to show `point`. @type {(point: Point, now: number) => Point} */
  shaken(point, now) {
    return towards(point, now / 9, 0.13 * Math.max(1 - (now - this.#shakenAt) / 220, 0));
  }

  /** @type {(from: Point, to: Point, rgb: string) => void} */
  tracer(from, to, rgb) {
    this.add("air", 260, (ctx, progress) => {
      const tail = progress ** 2;
      const beam = [mix(from.x, to.x, tail), mix(from.y, to.y, tail), to.x, to.y];
      ctx.globalAlpha = 1 - tail;
      line(ctx, `rgb(${rgb} / 0.25)`, 0.42 * (1 - progress), beam);
      line(ctx, `rgb(${rgb})`, 0.18 * (1 - progress) + 0.02, beam);
      line(ctx, "#fff", 0.08 * (1 - progress) + 0.01, beam);
      glow(ctx, rgb, from.x, from.y, 0.9, 1 - progress);
      glow(ctx, rgb, to.x, to.y, 1.1, 1 - progress);
      star(ctx, "#fff", to.x, to.y, 0.6 * (1 - progress));
    });
    this.debris(to, `rgb(${rgb})`, 5, 0.9);
  }

  /**
   * Bits that fly out and fall.
   * @type {(at: Point, colour: string, count: number, reach: number) => void}
   */
  debris(at, colour, count, reach) {
    const bits = scatterAround(at, count, reach);
    this.add("air", 520, (ctx, progress) => {
      const [out, hop] = [easeOut(progress), Math.sin(progress * Math.PI)];
      for (const { x, y, size } of bits) {
        const radius = 0.17 * size * (1 - progress ** 2);
        oval(ctx, colour, mix(at.x, x, out), mix(at.y, y, out) - hop * size * 0.5, radius);
      }
    });
  }

  /** Glints that rise. @type {(at: Point, colour: string, count: number, reach: number) => void} */
  sparkle(at, colour, count, reach) {
    const glints = scatterAround(at, count, reach);
    this.add("air", 800, (ctx, progress) => {
      const out = easeOut(progress);
      for (const { x, y, size } of glints) {
        const radius = 0.34 * size * Math.sin(Math.sqrt(progress) * Math.PI);
        star(ctx, colour, mix(at.x, x, out), mix(at.y, y, out) - progress * size, radius);
      }
    });
  }

  /** @type {(at: Point, reach: number) => void} */
  smoke(at, reach) {
    const puffs = scatterAround(at, 8, reach);
    this.add("air", 600, (ctx, progress) => {
      const out = easeOut(progress);
      ctx.globalAlpha = 0.85 * (1 - progress);
      for (const { x, y, size } of puffs) {
        const radius = reach * size * (0.25 + 0.3 * out);
        oval(ctx, "#fffaf0", mix(at.x, x, out), mix(at.y, y, out) - progress * 0.5, radius);
      }
    });
  }

  /** A shock wave. @type {(at: Point, rgb: string, radius: number) => void} */
  blast({ x, y }, rgb, radius) {
    this.add("air", 480, (ctx, progress) => {
      const out = radius * easeOut(Math.min(progress * 1.5, 1));
      ctx.globalAlpha = 1 - progress ** 2;
      oval(ctx, `rgb(${rgb} / ${0.45 * (1 - progress)})`, x, y, out);
      outline(ctx, `rgb(${rgb})`, 0.5 * (1 - progress) + 0.02);
      outline(ctx, "#fff", 0.18 * (1 - progress) + 0.01);
      glow(ctx, "255 250 230", x, y, Math.min(radius, 3), 1 - progress);
    });
  }

  /** A mark that stays for a while. @type {(at: Point, colour: string, radius: number) => void} */
  stain(at, colour, radius) {
    const spots = scatterAround(at, 6, radius * 1.5);
    this.add("ground", 5000, (ctx, progress) => {
      ctx.globalAlpha = 0.4 * (1 - progress ** 2);
      oval(ctx, colour, at.x, at.y + FOOT / 2, radius, radius * 0.6);
      for (const { x, y, size } of spots) {
        oval(ctx, colour, x, y + FOOT / 2, size * 0.2, size * 0.13);
      }
    });
  }

  /** The wind behind a dash. @type {(from: Point, to: Point) => void} */
  streak(from, to) {
    this.add("ground", 320, (ctx, progress) => {
      const left = 1 - progress;
      ctx.globalAlpha = left;
      line(ctx, "rgb(190 255 230 / 0.3)", 0.9 * left, flat([from, to]));
      for (const side of [-0.25, 0.25]) {
        const { x, y } = towards({ x: 0, y: 0 }, bearing(from, to) + TAU / 4, side);
        line(ctx, "#fff", 0.1 * left, flat([from, to], x, y));
      }
    });
  }

  /** Dust or a ripple under a foot. @type {(at: Point, wet: boolean) => void} */
  footfall({ x, y }, wet) {
    this.add("ground", wet ? 900 : 380, (ctx, progress) => {
      const radius = wet ? 0.3 + progress * 0.8 : 0.1 + progress * 0.17;
      ctx.globalAlpha = (wet ? 0.7 : 0.45) * (1 - progress);
      oval(ctx, wet ? null : "#fff6dc", x, y + FOOT, radius, radius * 0.55);
      if (wet) outline(ctx, "#fff", 0.05);
    });
  }

  /** @type {(at: Point, text: string, colour: string) => void} */
  number(at, text, colour) {
    const drift = Math.random() * 1.6 - 0.8;
    this.add("text", 950, (ctx, progress) => {
      const out = easeOut(progress);
      const place = this.#camera.toScreen({ x: at.x + drift * out, y: at.y - 1.1 - out * 1.5 });
      ctx.globalAlpha = Math.min(3 * (1 - progress), 1);
      caption(ctx, text, place, progress < 0.1 ? 23 : 18, colour);
    });
  }
}

/** @type {(at: Point, count: number, reach: number) => (Point & {size: number})[]} */
function scatterAround(at, count, reach) {
  return Array.from({ length: count }, (_, index) => ({
    ...towards(at, ((index + Math.random()) / count) * TAU, reach * mix(0.4, 1, Math.random())),
    size: mix(0.5, 1, Math.random()),
  }));
}
