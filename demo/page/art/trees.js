// Trees. The trunk belongs to the ground; the crown is a cached picture that hangs over whoever
// walks beneath it.

import { TAU } from "../geometry.js";
import { FOOT, SHADOW, fill, hsl, line, outline, oval, sheet } from "./brush.js";
import { diceAt, hash, pick } from "./noise.js";

/** @import { DrawnMap } from "../view/drawn-map.js" */
/** @import { Point } from "../zonecast.js" */
/** @import { Context } from "./brush.js" */
/** @import { Dice } from "./noise.js" */

/** @typedef {keyof typeof LEAVES} TreeSpecies */
/** @typedef {Point & {species: TreeSpecies, size: number}} Crown */

/** Hue, saturation and lightness. */
const LEAVES = {
  oak: [112, 42, 41],
  lime: [92, 48, 45],
  beech: [138, 38, 36],
  cherry: [345, 76, 77],
  maple: [26, 74, 54],
  willow: [156, 26, 42],
  pine: [160, 42, 31],
};
/** @type {Record<string, TreeSpecies[]>} */
const WOODS = {
  forest: ["pine", "pine", "beech", "beech", "oak"],
  marsh: ["willow"],
  ruins: ["maple", "maple", "lime"],
  meadow: ["oak", "oak", "oak", "lime", "lime", "cherry"],
};
const SIZES = [1.75, 2, 2.25];
/** Half the side of a crown's picture, in crown radii. */
const CROWN_REACH = 1.35;

/** The crown of the tree that stands at `trunk`. @type {(drawnMap: DrawnMap, trunk: Point) => Crown} */
export function crownOf(drawnMap, trunk) {
  return crownIn(Object.keys(WOODS).find((tag) => drawnMap.isIn(tag, trunk)) ?? "meadow", trunk);
}

/** @type {(wood: string, trunk: Point) => Crown} */
export function crownIn(wood, { x, y }) {
  const size = pick(SIZES, hash(x, y, 1));
  return { x, y: y - size - 0.45, size, species: pick(WOODS[wood], hash(x, y, 2)) };
}

/** @type {(ctx: Context, trunk: Point) => void} */
export function paintShade(ctx, { x, y }) {
  const dice = diceAt(x, y, 1);
  ctx.beginPath();
  for (let lobe = 0; lobe < 7; lobe++) {
    const angle = (lobe / 7) * TAU;
    const [lobeX, lobeY] = [x + 0.6 + Math.cos(angle) * 1.05, y + 0.45 + Math.sin(angle) * 0.55];
    ctx.moveTo(lobeX, lobeY);
    ctx.ellipse(lobeX, lobeY, dice(1.06, 1.2), dice(0.6, 0.75), 0, 0, TAU);
  }
  fill(ctx, SHADOW);
}

/** @type {(ctx: Context, trunk: Point & {radius: number}) => void} */
export function paintTrunk(ctx, { x, y, radius }) {
  const [half, ground] = [radius * 0.68, y + FOOT + 0.1];
  ctx.beginPath();
  ctx.moveTo(x - half, y - 1.8);
  ctx.quadraticCurveTo(x - half * 0.7, ground - 0.3, x - radius * 1.25, ground);
  ctx.quadraticCurveTo(x - half, ground + 0.08, x - half * 0.4, ground - 0.04);
  ctx.quadraticCurveTo(x, ground + 0.25, x + half * 0.5, ground - 0.02);
  ctx.quadraticCurveTo(x + half, ground + 0.08, x + radius * 1.25, ground);
  ctx.quadraticCurveTo(x + half * 0.7, ground - 0.3, x + half, y - 1.8);
  fill(ctx, "#7d5637");
  outline(ctx, "#43302c", 0.07);
  line(ctx, "#9c7148", 0.1, [x - half * 0.45, y - 1.5, x - half * 0.45, ground - 0.35]);
  line(ctx, "#5f402d", 0.06, [x + half * 0.4, y - 1.2, x + half * 0.4, ground - 0.25]);
}

/** @typedef {(ctx: Context, tone: (lighter: number) => string, dice: Dice) => void} Foliage */

/** @type {Foliage} */
function broadleaf(ctx, tone, dice) {
  /** @type {(count: number, spread: number, size: number, shift: number) => number[][]} */
  const ring = (count, spread, size, shift) =>
    Array.from({ length: count + 1 }, (_, at) => {
      const [angle, out] = [((at + dice(0, 0.5)) / count) * TAU, at < count ? spread : 0];
      const radius = at < count ? size * dice(0.85, 1.15) : spread;
      return [Math.cos(angle) * out - shift * 0.6, Math.sin(angle) * out * 0.9 - shift, radius];
    });
  const body = ring(11, 0.74, 0.33, 0);
  for (const [x, y, radius] of body) oval(ctx, tone(-22), x, y, radius + 0.035);
  for (const [x, y, radius] of body) oval(ctx, tone(-10), x, y, radius);
  for (const [x, y, radius] of ring(10, 0.62, 0.28, 0.12)) oval(ctx, tone(-2), x, y, radius);
  for (const [x, y, radius] of ring(8, 0.42, 0.22, 0.28)) oval(ctx, tone(5), x, y, radius);
  for (const [x, y, radius] of ring(5, 0.18, 0.15, 0.46)) oval(ctx, tone(11), x, y, radius);
  for (let leaf = 0; leaf < 46; leaf++) {
    const [angle, out] = [dice(0, TAU), Math.sqrt(dice()) * 0.9];
    const [x, y] = [Math.cos(angle) * out, Math.sin(angle) * out * 0.9];
    oval(ctx, tone(6 - 13 * (y + x * 0.5)), x, y, 0.06, 0.034, dice(-0.9, 0.3));
  }
}

/** @type {Foliage} */
function conifer(ctx, tone, dice) {
  for (let tier = 0; tier < 4; tier++) {
    const [half, hem] = [0.92 - tier * 0.19, 0.85 - tier * 0.46];
    const tip = hem - 0.95 + tier * 0.07;
    ctx.beginPath();
    ctx.moveTo(0, tip);
    ctx.quadraticCurveTo(-half * 0.45, hem - 0.3, -half, hem);
    for (let bough = 1, count = 5 - (tier >> 1); bough <= count; bough++) {
      const x = -half + (2 * half * bough) / count;
      const sag = 0.16 * (1 - (x / half) ** 2);
      ctx.quadraticCurveTo(x - half / count, hem + sag + dice(0.1, 0.2), x, hem + sag);
    }
    ctx.quadraticCurveTo(half * 0.45, hem - 0.3, 0, tip);
    outline(ctx, tone(-17), 0.07);
    fill(ctx, tone(tier * 3 - 4));
    ctx.save();
    ctx.clip();
    oval(ctx, tone(tier * 3 + 4), -half * 0.55, hem - 0.42, half * 0.7, 0.52, 0.4);
    ctx.restore();
  }
}

/** `scale` is device pixels to a metre. @type {(crown: Crown, scale: number) => HTMLCanvasElement} */
export function paintCrown({ species, size }, scale) {
  const half = Math.ceil(size * CROWN_REACH * scale);
  const ctx = sheet(2 * half, 2 * half);
  ctx.setTransform(size * scale, 0, 0, size * scale, half, half);
  const [hue, saturation, lightness] = LEAVES[species];
  // Sunlit leaves turn towards yellow and shaded ones towards blue, from either side of it.
  const warming = hue > 60 && hue < 300 ? -1.3 : 0.7;
  const dulling = saturation > 60 ? 1.4 : 0;
  /** @param {number} lighter */
  const tone = (lighter) => {
    const vividness = saturation + Math.min(lighter, 0) * dulling;
    return hsl(hue + lighter * warming, vividness, lightness + lighter);
  };
  (species === "pine" ? conifer : broadleaf)(ctx, tone, diceAt(size, hue));
  return ctx.canvas;
}
