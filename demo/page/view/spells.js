// How a shot, a bolt's end and a nova look, whoever they come from.

import { outline, oval, star } from "../art/brush.js";
import { TAU, bearing, distance, towards } from "../geometry.js";
import { NOVA } from "../rules.js";

/** @import { Effects } from "./effects.js" */
/** @import { Point } from "../zonecast.js" */

const VIOLET = "168 96 255";
/** A wind-up waits at its fullest for a slow answer, but not for ever. */
const MAX_WIND_UP_MS = 10_000;

/** @type {(effects: Effects, from: Point, to: Point, mine: boolean) => void} */
export function showShot(effects, from, to, mine) {
  const muzzle = towards(from, bearing(from, to), Math.min(distance(from, to), 0.9));
  effects.tracer(muzzle, to, mine ? "255 214 92" : "255 130 170");
}

/** @type {(effects: Effects, at: Point) => void} */
export function showBurst(effects, at) {
  effects.stain(at, "#3a2a2c", 0.7);
  effects.smoke(at, 1.1);
  effects.blast(at, "255 140 40", 1.5);
  effects.debris(at, "#ffb23c", 14, 2.4);
}

/**
 * Marks the ground that a nova will strike, and returns a function that removes the mark.
 * @param {Effects} effects
 * @param {Point} at
 * @param {number} leftMs However late it is heard of, it fills in the time that is left.
 */
export function showWindUp(effects, at, leftMs) {
  return effects.add("ground", MAX_WIND_UP_MS, (ctx, progress) => {
    const ageMs = progress * MAX_WIND_UP_MS;
    const filled = Math.min(ageMs / Math.max(leftMs, 1), 1);
    oval(ctx, "rgb(130 40 255 / 0.36)", at.x, at.y, NOVA.radius);
    outline(ctx, `rgb(${VIOLET})`, 0.2);
    outline(ctx, "#f3e6ff", 0.05);
    oval(ctx, "rgb(190 90 255 / 0.42)", at.x, at.y, NOVA.radius * filled);
    /** @type {(sixth: number, part: number) => Point} */
    const spoke = (sixth, part) => towards(at, ageMs / 700 + (sixth / 6) * TAU, NOVA.radius * part);
    for (let petal = 0; petal < 6; petal++) {
      const { x, y } = spoke(petal, 0.4);
      oval(ctx, null, x, y, NOVA.radius * 0.4);
      outline(ctx, "rgb(243 230 255 / 0.55)", 0.05);
    }
    oval(ctx, null, at.x, at.y, NOVA.radius * 0.8);
    ctx.stroke();
    for (let rune = 0; rune < 12; rune++) {
      const { x, y } = spoke(-rune / 2, 0.89);
      star(ctx, "#fff", x, y, 0.18 + 0.14 * filled);
    }
  });
}

/** @type {(effects: Effects, at: Point) => void} */
export function showNova(effects, at) {
  effects.blast(at, VIOLET, NOVA.radius);
  effects.sparkle(at, "#f3e6ff", 30, NOVA.radius);
}
