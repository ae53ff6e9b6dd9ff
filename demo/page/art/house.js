// A cottage that fills its rectangle: a timbered front along the south side, and a roof behind it.

import { FOOT, glow, hsl, line, outline, oval, shape, slab } from "./brush.js";
import { diceAt, hash, pick } from "./noise.js";

/** @import { Wall } from "../view/drawn-map.js" */
/** @import { Context } from "./brush.js" */

const TIMBER = "#6b4630";
const EDGE = "#43303a";
/** Hue, saturation and lightness. */
const ROOFS = [[10, 58, 54], [208, 36, 50], [24, 62, 54], [352, 40, 50], [172, 30, 44]];

/** The top of the chimney, where the smoke starts. @param {Wall} house */
export function chimneyOf({ box, x, y }) {
  const part = hash(x, y, 9) < 0.5 ? 0.22 : 0.78;
  return { x: box.left + (box.right - box.left) * part, y: box.top - 0.2 };
}

/** @type {(ctx: Context, x: number, y: number, shutters: string) => void} */
function paintWindow(ctx, x, y, shutters) {
  slab(ctx, shutters, x - 0.56, y, 1.12, 0.7, 0.05);
  slab(ctx, "#ffe08a", x - 0.32, y, 0.64, 0.7, 0.05);
  outline(ctx, TIMBER, 0.07);
  line(ctx, TIMBER, 0.05, [x, y, x, y + 0.7]);
  line(ctx, TIMBER, 0.05, [x - 0.32, y + 0.35, x + 0.32, y + 0.35]);
  slab(ctx, "#8a5a38", x - 0.45, y + 0.74, 0.9, 0.2, 0.04);
  for (let bloom = 0; bloom < 5; bloom++) {
    oval(ctx, "#4c9a52", x - 0.36 + bloom * 0.18, y + 0.73, 0.12, 0.09);
    oval(ctx, bloom % 2 ? "#fff4e0" : "#ff6f8c", x - 0.36 + bloom * 0.18, y + 0.68, 0.065);
  }
}

/** @type {(ctx: Context, house: Wall, eaves: number, trim: string) => void} */
function paintFront(ctx, { box }, eaves, trim) {
  const [width, ground] = [box.right - box.left, box.bottom + FOOT];
  slab(ctx, "#f5e7c6", box.left, eaves, width, ground - eaves);
  outline(ctx, EDGE, 0.1);
  slab(ctx, "#9a96a0", box.left, ground - 0.3, width, 0.3);
  const bays = Math.max(Math.round(width / 1.9), 1);
  for (let bay = 0; bay <= bays; bay++) {
    const post = box.left + (bay * (width - 0.16)) / bays;
    slab(ctx, TIMBER, post, eaves, 0.16, ground - eaves - 0.3);
    const x = post + 0.08 + (width - 0.16) / bays / 2;
    if (bay === Math.floor(bays / 2)) {
      slab(ctx, "#c4bfb6", x - 0.65, ground - 0.05, 1.3, 0.28, 0.08);
      slab(ctx, "#96603a", x - 0.46, ground - 1.55, 0.92, 1.55, [0.46, 0.46, 0, 0]);
      outline(ctx, EDGE, 0.07);
      for (const plank of [x - 0.15, x + 0.15]) {
        line(ctx, TIMBER, 0.035, [plank, ground - 1.48, plank, ground - 0.05]);
      }
      oval(ctx, "#ffd45e", x + 0.29, ground - 0.7, 0.06);
    } else if (bay < bays) {
      paintWindow(ctx, x, ground - 1.5, trim);
      glow(ctx, "255 214 120", x, ground - 1.15, 0.9, 0.35);
    }
  }
  slab(ctx, "rgb(50 30 50 / 0.25)", box.left, eaves, width, 0.38);
}

/** @type {(ctx: Context, house: Wall) => void} */
export function paintHouse(ctx, house) {
  const dice = diceAt(house.x, house.y);
  const [hue, saturation, lightness] = pick(ROOFS, dice());
  /** @param {number} lighter */
  const tone = (lighter) => hsl(hue, saturation, lightness + lighter);
  const { box } = house;
  const [left, right, top] = [box.left - 0.25, box.right + 0.25, box.top - 0.4];
  const eaves = Math.max(box.bottom + FOOT - 2.1, top + 1);
  const ridge = top + (eaves - top) * 0.3;
  paintFront(ctx, house, eaves, tone(-6));

  slab(ctx, tone(-18), left, top, right - left, eaves - top + 0.08, 0.15);
  outline(ctx, EDGE, 0.12);
  ctx.save();
  ctx.clip();
  // From the eaves up, so that each course laps over the one below.
  for (let y = eaves - 0.5, course = 0; y > top - 0.6; y -= 0.42, course++) {
    const slope = y + 0.3 < ridge ? -11 : 6 - (10 * (y - ridge)) / (eaves - ridge);
    for (let x = left - (course % 2) * 0.27; x < right; x += 0.54) {
      slab(ctx, tone(slope + dice(-3, 3)), x, y, 0.54, 0.56, 0.17);
      outline(ctx, tone(slope - 12), 0.035);
    }
  }
  ctx.restore();
  slab(ctx, tone(16), left - 0.05, ridge - 0.12, right - left + 0.1, 0.26, 0.12);
  outline(ctx, tone(-22), 0.05);

  if (eaves - ridge > 1.9) {
    const [x, y] = [house.x, eaves - 0.4];
    shape(ctx, "rgb(40 20 40 / 0.22)", [x, y - 1.4, x + 1.25, y - 0.45, x + 0.9, y + 0.15, x, y]);
    const dormer = [x - 0.6, y, x - 0.6, y - 0.7, x, y - 1.25, x + 0.6, y - 0.7, x + 0.6, y];
    shape(ctx, "#f5e7c6", dormer);
    outline(ctx, EDGE, 0.06);
    const gable = [x - 0.8, y - 0.6, x, y - 1.35, x + 0.8, y - 0.6];
    line(ctx, EDGE, 0.28, gable);
    line(ctx, tone(10), 0.18, gable);
    oval(ctx, "#ffe08a", x, y - 0.48, 0.25);
    outline(ctx, TIMBER, 0.07);
  }

  const { x, y } = chimneyOf(house);
  slab(ctx, "rgb(40 20 40 / 0.22)", x - 0.1, y + 0.5, 0.85, 0.95, 0.1);
  slab(ctx, "#a09aa0", x - 0.35, y, 0.7, 1.2, 0.06);
  outline(ctx, EDGE, 0.06);
  slab(ctx, "#cfc9c2", x - 0.43, y - 0.2, 0.86, 0.5, 0.08);
  outline(ctx, EDGE, 0.06);
  slab(ctx, EDGE, x - 0.24, y - 0.08, 0.48, 0.24, 0.06);
}
