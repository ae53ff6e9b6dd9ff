// The ground's colour, and what grows or lies on it in each kind of region.

import { TAU, clamp, distance, mix } from "../geometry.js";
import { SHADOW, line, outline, oval, shape, sheet, slab } from "./brush.js";
import { noise, pick, scatter } from "./noise.js";

/** @import { Place } from "../view/drawn-map.js" */
/** @import { Box } from "../geometry.js" */
/** @import { Context } from "./brush.js" */
/** @import { Dice } from "./noise.js" */

/** @type {Record<string, number[][]>} The darkest and the lightest ground of each region. */
const TONES = {
  meadow: [[98, 168, 82], [166, 206, 98]],
  forest: [[48, 112, 78], [92, 152, 80]],
  marsh: [[66, 116, 108], [120, 152, 104]],
  ruins: [[146, 150, 104], [200, 186, 130]],
};
const PETALS = ["#fffaf0", "#ffd84d", "#ff8fb1", "#b79cff", "#ff7a66", "#8fd0ff"];
/** A region fades into the meadow over this many metres. */
const FRINGE = 7;

/** How much a point belongs to a region. @type {(place: Place, x: number, y: number) => number} */
function share(place, x, y) {
  const depth = place.radius - distance(place, { x, y });
  if (depth < -2 * FRINGE) return 0;
  return clamp((depth + (noise(x / 5, y / 5, 3) - 0.5) * 6) / FRINGE + 0.6, 0, 1);
}

/**
 * Washes `box` with the ground's colour, sampled every `step` metres and smoothed between.
 * @type {(ctx: Context, box: Box, places: Place[], step: number) => void}
 */
export function paintWash(ctx, box, places, step) {
  const regions = places.filter(({ tag }) => tag in TONES);
  // The extra ring of samples makes the smoothing agree with the next tile's.
  const [left, top] = [box.left - step, box.top - step];
  const columns = Math.ceil((box.right - left) / step) + 1;
  const rows = Math.ceil((box.bottom - top) / step) + 1;
  const image = new ImageData(columns, rows);
  for (let at = 0; at < columns * rows; at++) {
    const x = left + ((at % columns) + 0.5) * step;
    const y = top + (Math.floor(at / columns) + 0.5) * step;
    const light = 0.65 * noise(x / 11, y / 9, 1) + 0.35 * noise(x / 3.5, y / 2.8, 2);
    /** @param {number[][]} tones */
    const shade = ([dark, pale]) => dark.map((value, channel) => mix(value, pale[channel], light));
    let colour = shade(TONES.meadow);
    for (const region of regions) {
      const part = share(region, x, y);
      if (part > 0) colour = shade(TONES[region.tag]).map((to, i) => mix(colour[i], to, part));
    }
    image.data.set([...colour, 255], at * 4);
  }
  const paper = sheet(columns, rows);
  paper.putImageData(image, 0, 0);
  ctx.drawImage(paper.canvas, left, top, columns * step, rows * step);
}

/** @typedef {(ctx: Context, x: number, y: number, dice: Dice) => void} Sprig */

/** @type {Sprig} */
function tuft(ctx, x, y, dice) {
  const height = dice(0.18, 0.4);
  ctx.beginPath();
  for (const side of [-1, 0, 1]) {
    const tip = y - height * (side ? 0.75 : 1.1);
    ctx.moveTo(x + side * 0.08, y);
    ctx.quadraticCurveTo(x + side * 0.09, y - height / 2, x + side * 0.2 + dice(-0.05, 0.08), tip);
  }
  outline(ctx, dice() < 0.65 ? "rgb(30 96 62 / 0.36)" : "rgb(238 255 176 / 0.42)", 0.055);
}

/** @type {(ctx: Context, x: number, y: number, colour: string, size: number) => void} */
export function flower(ctx, x, y, colour, size) {
  line(ctx, "#3f8a4c", 0.05, [x, y, x + 0.02, y + 0.28]);
  for (let petal = 0; petal < 5; petal++) {
    const angle = (petal / 5) * TAU + x;
    oval(ctx, colour, x + Math.cos(angle) * size, y + Math.sin(angle) * size * 0.85, size * 0.72);
  }
  oval(ctx, colour === PETALS[1] ? "#c9772b" : "#ffd84d", x, y, size * 0.6);
}

/** @type {Sprig} */
function daisies(ctx, x, y, dice) {
  const colour = pick(PETALS, dice() ** 3);
  for (let count = dice(0, 3); count > 0; count--) {
    flower(ctx, x + dice(-0.4, 0.4), y + dice(-0.3, 0.3), colour, 0.065);
  }
}

/** @type {Sprig} */
export function pebble(ctx, x, y, dice) {
  const size = dice(0.09, 0.2);
  oval(ctx, SHADOW, x + 0.04, y + 0.06, size * 1.1, size * 0.7);
  oval(ctx, "#a9a8a2", x, y, size, size * 0.72);
  oval(ctx, "#d5d2c6", x - size * 0.2, y - size * 0.22, size * 0.6, size * 0.38);
}

/** @type {Sprig} */
function mushroom(ctx, x, y, dice) {
  const size = dice(0.16, 0.27);
  oval(ctx, SHADOW, x + 0.06, y + size, size, size * 0.35);
  slab(ctx, "#f6ead0", x - size * 0.3, y, size * 0.6, size, 0.05);
  oval(ctx, dice() < 0.7 ? "#e5533f" : "#e2a04a", x, y - 0.03, size, size * 0.62);
  oval(ctx, "#fff6e6", x - size * 0.4, y - size * 0.3, size * 0.19);
  oval(ctx, "#fff6e6", x + size * 0.35, y - size * 0.1, size * 0.15);
}

/** @type {Sprig} */
function fern(ctx, x, y, dice) {
  const size = dice(0.22, 0.36);
  for (const turn of [-3, -0.15, -2.4, -0.75, -1.57]) {
    const colour = turn === -2.4 || turn === -0.75 ? "#5fae5c" : "#479a58";
    oval(ctx, colour, x + Math.cos(turn) * size, y + Math.sin(turn) * size, size, size * 0.3, turn);
  }
}

/** @type {Sprig} */
function leaf(ctx, x, y, dice) {
  oval(ctx, pick(["#c9a244", "#b9773c", "#8fae4e"], dice()), x, y, 0.13, 0.06, dice(0, TAU));
}

/** @type {Sprig} */
export function reeds(ctx, x, y, dice) {
  for (let stem = -2; stem <= 2; stem++) {
    const [tipX, tipY] = [x + stem * 0.15 + dice(-0.08, 0.08), y - dice(0.45, 1)];
    line(ctx, stem % 2 ? "#86b35c" : "#39744c", 0.06, [x + stem * 0.06, y, tipX, tipY]);
    if (dice() < 0.35) oval(ctx, "#74482c", tipX, tipY, 0.06, 0.16, stem * 0.12);
  }
}

/** @type {Sprig} */
function puddle(ctx, x, y, dice) {
  const size = dice(0.4, 0.85);
  oval(ctx, "rgb(58 76 64 / 0.45)", x, y, size + 0.12, size * 0.5 + 0.1);
  oval(ctx, "#5d9a9a", x, y + 0.02, size, size * 0.5);
  line(ctx, "rgb(220 250 240 / 0.5)", 0.05, [x - size * 0.4, y - 0.05, x, y - 0.05]);
}

/** @type {Sprig} */
function flagstone(ctx, x, y, dice) {
  const [left, top] = [Math.floor(x) + 0.06, Math.floor(y) + 0.06];
  const chip = dice(0.05, 0.45);
  const corners = [0, 0, 0.88 - chip, 0, 0.88, chip, 0.88, 0.82, 0, 0.82];
  /** @param {number} drop */
  const at = (drop) => corners.map((value, axis) => value + (axis % 2 ? top + drop : left));
  shape(ctx, "#8f8b74", at(0.07));
  shape(ctx, pick(["#c8c1a6", "#bdb79e", "#d2caae"], dice()), at(0));
}

/** @type {Record<string, [Sprig, number][]>} What a cell may hold, and the chance of each. */
const GROWTH = {
  meadow: [[tuft, 0.5], [daisies, 0.045], [pebble, 0.012]],
  forest: [[tuft, 0.35], [leaf, 0.22], [fern, 0.07], [mushroom, 0.03]],
  marsh: [[tuft, 0.4], [reeds, 0.06], [puddle, 0.035], [mushroom, 0.006]],
  ruins: [[tuft, 0.25], [pebble, 0.07]],
};

/** @type {(ctx: Context, box: Box, places: Place[]) => void} */
export function paintGrowth(ctx, box, places) {
  scatter(box, { cell: 2.6, margin: 2.5, salt: 1 }, (x, y, dice) => {
    const colour = dice() < 0.5 ? "rgb(24 92 66 / 0.06)" : "rgb(244 255 170 / 0.06)";
    const size = dice(0.7, 1.7);
    oval(ctx, colour, x, y, size, size * 0.55);
    oval(ctx, colour, x + dice(-0.7, 0.7), y + dice(-0.4, 0.4), size * 0.7, size * 0.4);
  });

  const regions = places.filter(({ tag }) => tag in GROWTH);
  scatter(box, { cell: 1, margin: 1.2, salt: 2 }, (x, y, dice) => {
    const belonging = dice(0.2, 0.8);
    const tag = regions.find((region) => share(region, x, y) > belonging)?.tag ?? "meadow";
    if (tag === "ruins" && noise(x / 3, y / 3, 4) + dice(0, 0.25) > 0.8) {
      return flagstone(ctx, x, y, dice);
    }
    let roll = dice();
    GROWTH[tag].find(([, chance]) => (roll -= chance) < 0)?.[0](ctx, x, y, dice);
  });

  for (const bed of places.filter(({ tag }) => tag === "flowers")) {
    scatter(box, { cell: 0.55, margin: 0.5, salt: 3 }, (x, y, dice) => {
      if (distance(bed, { x, y }) > bed.radius * dice(0.45, 1.1) || dice() < 0.3) return;
      const drift = (noise(x / 2.5, y / 2.5, 5) + dice(0, 0.2) + bed.x) % 1;
      oval(ctx, "rgb(44 118 66 / 0.5)", x, y + 0.22, 0.24, 0.12);
      flower(ctx, x, y, pick(PETALS, Math.abs(drift)), dice(0.075, 0.12));
    });
  }
}
