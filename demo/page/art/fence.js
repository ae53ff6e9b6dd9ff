// The fence that players build: a square of stakes, which splinter as it is shot.

import { SHADOW, line, outline, shape, slab } from "./brush.js";

/** @import { Context } from "./brush.js" */

export const FENCE_WOOD = "#d9a566";

/** Each stake's middle, the ground that it stands on, and the health below which it is broken. */
const STAKES = [
  [-0.33, -0.05, 0.45],
  [0, -0.05, 0.85],
  [0.33, -0.05, 0.15],
  [-0.33, 0.5, 0.3],
  [0, 0.5, 0],
  [0.33, 0.5, 0.65],
];

/**
 * It covers the metre around (0, 0), so that neighbours join. `health` is from 0 to 1.
 * @type {(ctx: Context, health: number, isStruck?: boolean) => void}
 */
export function drawFence(ctx, health, isStruck = false) {
  slab(ctx, SHADOW, -0.5, -0.4, 1.1, 1.05, 0.15);
  for (const [x, foot, breaksBelow] of STAKES) {
    const [left, right, isBroken] = [x - 0.16, x + 0.16, health < breaksBelow];
    const top = isBroken
      ? [left, foot - 0.5, x - 0.05, foot - 0.36, x + 0.04, foot - 0.48, right, foot - 0.34]
      : [left, foot - 0.68, x, foot - 0.92, right, foot - 0.68];
    const wood = isBroken ? "#8f6540" : foot > 0 ? FENCE_WOOD : "#b9834d";
    shape(ctx, isStruck ? "#fff" : wood, [left, foot, ...top, right, foot]);
    outline(ctx, "#5a3b26", 0.05);
    line(ctx, "#6f4a2d", 0.08, [left + 0.03, foot - 0.22, right - 0.03, foot - 0.22]);
  }
}
