// The pictures inside the page's panels, from the same art as the world.

import { FOOT, SHADOW, glow, line, outline, oval, sheet, star } from "../art/brush.js";
import { drawFence } from "../art/fence.js";
import { ITEM_ART } from "../art/items.js";
import { speciesOf } from "../art/monsters.js";
import { drawBolt } from "../art/trinkets.js";
import { drawWizard, standing } from "../art/wizard.js";
import { TAU, towards } from "../geometry.js";
import { find } from "./dom.js";

/** @import { Context } from "../art/brush.js" */
/** @import { Item } from "../items.js" */

/** @type {Record<string, (ctx: Context) => void>} Each fills the square from -1 to 1. */
const ICONS = {
  fire(ctx) {
    line(ctx, "rgb(255 214 92 / 0.4)", 0.32, [-0.55, 0.55, 0.3, -0.3]);
    line(ctx, "#fff0b8", 0.12, [-0.55, 0.55, 0.3, -0.3]);
    glow(ctx, "255 214 92", 0.28, -0.28, 0.75);
    star(ctx, "#fff", 0.28, -0.28, 0.52);
  },
  bolt(ctx) {
    ctx.scale(0.95, 0.95);
    drawBolt(ctx, { x: 0.22, y: -0.22 }, -TAU / 8, 0, 1.15);
  },
  nova(ctx) {
    glow(ctx, "190 130 255", 0, 0, 1.1);
    oval(ctx, null, 0, 0, 0.56);
    outline(ctx, "#d9b8ff", 0.08);
    star(ctx, "#fff", 0, 0, 0.45);
    for (let point = 0; point < 6; point++) {
      const { x, y } = towards({ x: 0, y: 0 }, (point / 6) * TAU, 0.56);
      star(ctx, "#fff", x, y, 0.19);
    }
  },
  dash(ctx) {
    glow(ctx, "130 235 200", 0.1, 0, 1);
    ["rgb(160 240 210 / 0.4)", "#a0f0d2", "#fff"].forEach((colour, index) => {
      const x = index * 0.36 - 0.48;
      line(ctx, colour, 0.15, [x, -0.36, x + 0.3, 0, x, 0.36]);
    });
  },
  fence(ctx) {
    ctx.translate(0, 0.16);
    ctx.scale(0.8, 0.8);
    drawFence(ctx, 1);
  },
};

/**
 * Clears a square canvas and gives it coordinates from -1 to 1.
 * @type {(canvas: HTMLCanvasElement) => Context}
 */
function prepare(canvas) {
  const ctx = /** @type {Context} */ (canvas.getContext("2d"));
  const half = canvas.width / 2;
  ctx.setTransform(half, 0, 0, half, half, half);
  ctx.lineCap = ctx.lineJoin = "round";
  ctx.clearRect(-1, -1, 2, 2);
  return ctx;
}

/** @type {(canvas: HTMLCanvasElement, name: string) => void} */
export function paintPortrait(canvas, name) {
  const ctx = prepare(canvas);
  ctx.translate(-0.04, 0.4);
  ctx.scale(0.88, 0.88);
  oval(ctx, SHADOW, 0.04, FOOT + 0.04, 0.62, 0.17);
  drawWizard(ctx, standing(1, 1), name);
}

/** A small portrait, for a list of players. @param {string} name */
export function makePortrait(name) {
  const portrait = Object.assign(document.createElement("canvas"), { width: 108, height: 108 });
  paintPortrait(portrait, name);
  return portrait;
}

/** @type {(canvas: HTMLCanvasElement, item: Item | undefined) => void} */
export function paintItem(canvas, item) {
  const ctx = prepare(canvas);
  ctx.scale(0.9, 0.9);
  if (item) ITEM_ART[item](ctx);
}

/** Paints the skills' buttons and the tab's icon. */
export function paintIcons() {
  for (const [skill, paint] of Object.entries(ICONS)) {
    paint(prepare(find(`${skill}-icon`, HTMLCanvasElement)));
  }
  const ctx = prepare(sheet(64, 64).canvas);
  ctx.scale(1.5, 1.5);
  speciesOf("slime").draw(ctx, standing(0, TAU / 4), 0);
  find("favicon", HTMLLinkElement).href = ctx.canvas.toDataURL();
}
