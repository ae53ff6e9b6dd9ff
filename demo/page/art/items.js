// What goes in a bag, and how it lies on the ground.

import { INK, SHADOW, fill, glow, line, outline, oval, shape, slab, star } from "./brush.js";

/** @import { Item } from "../items.js" */
/** @import { Point } from "../zonecast.js" */
/** @import { Context } from "./brush.js" */

const EDGE = 0.1;

/** @type {Record<Item, (ctx: Context) => void>} Each fills the square from -1 to 1. */
export const ITEM_ART = {
  potion(ctx) {
    const flask = () => {
      ctx.beginPath();
      ctx.moveTo(0.2, -0.58);
      ctx.arc(0, 0.27, 0.58, -1.22, Math.PI + 1.22);
      ctx.lineTo(-0.2, -0.58);
    };
    slab(ctx, "#b9824a", -0.17, -0.88, 0.34, 0.34, 0.07);
    outline(ctx, INK, EDGE);
    flask();
    fill(ctx, "#dff4fa");
    ctx.beginPath();
    ctx.arc(0, 0.27, 0.56, -0.42, Math.PI + 0.42);
    fill(ctx, "#e8425a");
    oval(ctx, "#ff8493", 0, 0.04, 0.5, 0.1);
    flask();
    outline(ctx, INK, EDGE);
    slab(ctx, "#dff4fa", -0.3, -0.64, 0.6, 0.17, 0.08);
    outline(ctx, INK, EDGE * 0.8);
    oval(ctx, "rgb(255 255 255 / 0.8)", -0.3, 0.38, 0.07, 0.16, -0.5);
    oval(ctx, "#ffb3bc", 0.2, 0.46, 0.07);
  },
  apple(ctx) {
    line(ctx, "#6b4226", 0.12, [0, -0.3, -0.08, -0.76]);
    ctx.beginPath();
    ctx.moveTo(0, -0.36);
    ctx.bezierCurveTo(0.85, -0.8, 0.95, 0.5, 0.3, 0.78);
    ctx.quadraticCurveTo(0, 0.7, -0.3, 0.78);
    ctx.bezierCurveTo(-0.95, 0.5, -0.85, -0.8, 0, -0.36);
    fill(ctx, "#9bd04a");
    outline(ctx, INK, EDGE);
    oval(ctx, "rgb(255 170 70 / 0.55)", 0.28, 0.22, 0.24, 0.34, 0.3);
    oval(ctx, "rgb(255 255 255 / 0.75)", -0.36, -0.04, 0.09, 0.19, 0.4);
    oval(ctx, "#3f8a4c", 0.28, -0.68, 0.28, 0.13, -0.45);
    outline(ctx, INK, EDGE * 0.7);
  },
  fang(ctx) {
    ctx.rotate(0.25);
    ctx.beginPath();
    ctx.moveTo(-0.42, -0.56);
    ctx.quadraticCurveTo(-0.5, 0.45, 0.42, 0.82);
    ctx.quadraticCurveTo(0.08, 0.2, 0.28, -0.56);
    fill(ctx, "#fffaf0");
    outline(ctx, INK, EDGE);
    line(ctx, "#ddd0b4", 0.1, [0.08, -0.36, 0.04, 0, 0.1, 0.36]);
    slab(ctx, "#a5683c", -0.5, -0.78, 0.86, 0.32, 0.12);
    outline(ctx, INK, EDGE);
    oval(ctx, "#ffd45e", -0.07, -0.62, 0.08);
  },
  crystal(ctx) {
    const rim = [0, -0.86, 0.52, -0.34, 0.46, 0.4, 0, 0.86, -0.46, 0.4, -0.52, -0.34];
    shape(ctx, "#3fb6f0", rim);
    shape(ctx, "#a8ecff", [0, -0.86, -0.16, -0.24, -0.14, 0.34, -0.46, 0.4, -0.52, -0.34]);
    shape(ctx, "#72d6ff", [0, -0.86, 0.2, -0.24, 0.18, 0.34, -0.14, 0.34, -0.16, -0.24]);
    shape(ctx, "#3a7fd6", [0.46, 0.4, 0, 0.86, -0.14, 0.34, 0.18, 0.34]);
    shape(ctx, "transparent", rim);
    outline(ctx, INK, EDGE);
    star(ctx, "#fff", 0.42, -0.5, 0.32);
  },
};

/** @type {(ctx: Context, at: Point, seconds: number, item: Item) => void} */
export function drawLoot(ctx, { x, y }, seconds, item) {
  const hover = y - 0.14 + Math.sin(seconds * 2.4) * 0.07;
  oval(ctx, SHADOW, x, y + 0.42, 0.32, 0.12);
  glow(ctx, "255 255 235", x, hover, 1, 0.6);
  ctx.save();
  ctx.translate(x, hover);
  ctx.scale(0.5, 0.5);
  ITEM_ART[item](ctx);
  ctx.restore();
}
