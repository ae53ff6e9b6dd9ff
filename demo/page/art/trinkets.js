// Coins, bolts and wisps.

import { towards } from "../geometry.js";
import { spline } from "../zonecast.js";
import { SHADOW, glow, line, outline, oval, star } from "./brush.js";

/** @import { Point } from "../zonecast.js" */
/** @import { Context } from "./brush.js" */

/** @type {(ctx: Context, at: Point, seconds: number, amount: number) => void} */
export function drawCoin(ctx, { x, y }, seconds, amount) {
  const size = Math.min(0.24 + amount * 0.006, 0.4);
  const hover = y - 0.08 + Math.sin(seconds * 3) * 0.07;
  const width = size * Math.max(Math.abs(Math.cos(seconds * 2.2)), 0.2);
  oval(ctx, SHADOW, x, y + 0.38, size * 0.85, size * 0.32);
  glow(ctx, "255 226 110", x, hover, size * 2.8, 0.55);
  oval(ctx, "#ffc933", x, hover, width, size);
  outline(ctx, "#8f5a14", 0.055);
  oval(ctx, "#ffe680", x, hover, width * 0.58, size * 0.62);
  outline(ctx, "#e09a1e", 0.035);
  const glint = Math.max(Math.sin(seconds * 2.7), 0) * 0.24;
  star(ctx, "#fff", x + size * 0.7, hover - size * 0.8, glint);
}

/** @type {(ctx: Context, at: Point, angle: number, seconds: number, tail?: number) => void} */
export function drawBolt(ctx, at, angle, seconds, tail = 2.4) {
  glow(ctx, "255 140 40", at.x, at.y, 1.6, 0.85);
  for (let puff = 9; puff >= 0; puff--) {
    const behind = towards(at, angle, (-puff / 9) * tail);
    const flicker = Math.sin(seconds * 30 - puff) * puff * 0.016;
    const { x, y } = towards(behind, angle + Math.PI / 2, flicker);
    oval(ctx, `rgb(255 ${190 - puff * 13} 50 / ${1 - puff * 0.085})`, x, y, 0.36 - puff * 0.03);
  }
  oval(ctx, "#fff8d8", at.x, at.y, 0.27, 0.22, angle);
}

/**
 * @param {Context} ctx
 * @param {Point[]} trail A few places it has been, oldest first; the last is where it is.
 * @param {number} seconds
 */
export function drawWisp(ctx, trail, seconds) {
  const pieces = 20;
  let from = spline(trail, 0);
  ctx.lineCap = "butt";
  for (let piece = 1; piece <= pieces; piece++) {
    const part = piece / pieces;
    const to = spline(trail, part);
    line(ctx, `rgb(110 230 255 / ${0.75 * part})`, 0.26 * part, [from.x, from.y, to.x, to.y]);
    from = to;
  }
  ctx.lineCap = "round";
  const { x, y } = from;
  glow(ctx, "60 205 255", x, y, 1.35 + 0.15 * Math.sin(seconds * 5));
  oval(ctx, "#f4ffff", x, y, 0.19);
  for (const phase of [0, 2.1, 4.2]) {
    const mote = towards(from, seconds * 2.5 + phase, 0.48);
    star(ctx, "#fff", mote.x, mote.y, 0.13);
  }
}
