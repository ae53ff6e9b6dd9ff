// The crypt: flagstones, dark walls, and the gloom beyond the player's light.

import { TAU } from "../geometry.js";
import { flat, glow, hsl, line, oval, shape, sheet, slab } from "./brush.js";
import { paintDarkStone } from "./masonry.js";
import { diceAt, noise, scatter } from "./noise.js";

/** @import { DrawnMap, Wall } from "../view/drawn-map.js" */
/** @import { Camera } from "../view/camera.js" */
/** @import { Box } from "../geometry.js" */
/** @import { Point } from "../zonecast.js" */
/** @import { Context } from "./brush.js" */

/** What lies beyond the map. */
const BEDROCK = "#0d0c15";
const FLAG = { width: 1.5, height: 1, joint: 0.07 };
/** How far the player's light reaches, in metres. */
const LIGHT = 24;

/** @type {(ctx: Context, box: Box) => void} */
function paintFlags(ctx, box) {
  const { width, height, joint } = FLAG;
  slab(ctx, "#23212f", box.left, box.top, box.right - box.left, box.bottom - box.top);
  for (let row = Math.floor(box.top / height); row * height < box.bottom; row++) {
    for (let column = Math.floor(box.left / width) - 1; column * width < box.right; column++) {
      const dice = diceAt(column, row, 12);
      const [x, y] = [(column + (row & 1) / 2) * width, row * height];
      const lightness = 21 + 6 * noise(x / 5, y / 5, 13) + dice(-2, 2);
      slab(ctx, hsl(dice(228, 250), 13, lightness), x, y, width - joint, height - joint, 0.08);
      if (dice() > 0.12) continue;
      const [from, kink] = [x + dice(0.3, 1.1), x + dice(0.3, 1.1)];
      line(ctx, "#23212f", 0.04, [from, y + 0.03, kink, y + 0.4, from + 0.15, y + 0.7]);
    }
  }
  scatter(box, { cell: 1.7, margin: 1, salt: 14 }, (x, y, dice) => {
    const roll = dice();
    if (roll < 0.12) oval(ctx, "rgb(70 120 96 / 0.22)", x, y, dice(0.3, 0.7), dice(0.2, 0.35));
    if (roll < 0.96) return;
    const turn = dice(0, TAU);
    const [dx, dy] = [Math.cos(turn) * 0.22, Math.sin(turn) * 0.22];
    line(ctx, "#a9a392", 0.07, [x - dx, y - dy, x + dx, y + dy]);
    for (const end of [-1, 1]) oval(ctx, "#a9a392", x + end * dx, y + end * dy, 0.05, 0.09, turn);
  });
}

/** Paints one tile. @type {(ctx: Context, box: Box, drawnMap: DrawnMap) => void} */
export function paintCrypt(ctx, box, drawnMap) {
  const { left, top, right, bottom } = drawnMap.bounds;
  slab(ctx, BEDROCK, box.left, box.top, box.right - box.left, box.bottom - box.top);
  ctx.save();
  ctx.beginPath();
  ctx.rect(left, top, right - left, bottom - top);
  ctx.clip();
  paintFlags(ctx, box);
  ctx.restore();
  paintDarkStone(ctx, box, drawnMap.wallsNear(box, 3));
}

/** @type {(ctx: Context, bounds: Box, walls: Wall[]) => void} */
export function paintCryptPlan(ctx, { left, top, right, bottom }, walls) {
  slab(ctx, "#34324a", left, top, right - left, bottom - top);
  for (const { points } of walls) shape(ctx, "#8583a3", flat(points));
}

/** @type {HTMLCanvasElement | undefined} Clear in the middle, and dark at the edge. */
let gloom;

/** Darkens all but the surroundings of `lamp`. @type {(camera: Camera, lamp: Point) => void} */
export function drawGloom(camera, lamp) {
  if (!gloom) {
    const paper = sheet(256, 256);
    const shade = paper.createRadialGradient(128, 128, 12, 128, 128, 64);
    shade.addColorStop(0, "rgb(8 6 18 / 0)");
    shade.addColorStop(1, "rgb(8 6 18 / 0.7)");
    paper.fillStyle = shade;
    paper.fillRect(0, 0, 256, 256);
    gloom = paper.canvas;
  }
  const ctx = camera.inMetres();
  const { left, top, right, bottom } = camera.view;
  const reach = Math.max(2 * LIGHT, right - left, bottom - top);
  glow(ctx, "255 190 110", lamp.x, lamp.y, 7, 0.2);
  ctx.drawImage(gloom, lamp.x - reach, lamp.y - reach, 2 * reach, 2 * reach);
}
