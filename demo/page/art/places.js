// Roads, ponds, the plaza and hearths: what is laid over the grass and can be walked on.

import { TAU, distance, mix, touches, towards } from "../geometry.js";
import { SHADOW, fill, flat, hsl, line, outline, oval, shape, star } from "./brush.js";
import { flower, pebble, reeds } from "./grass.js";
import { diceAt, noise, scatter } from "./noise.js";

/** @import { Place } from "../view/drawn-map.js" */
/** @import { Box } from "../geometry.js" */
/** @import { Point } from "../zonecast.js" */
/** @import { Context } from "./brush.js" */

/** From a pond's bank to its middle: how far each shelf reaches past the edge, and how unevenly. */
const SHELVES = [[0.5, 0.9], [0.08, 0.7], [-0.04, 0.7], [-0.8, 1], [-1.9, 1.3], [-3.3, 1.5]];
const CLEAR_WATER = ["#d8cb98", "#e6f7ec", "#84d2cc", "#66c0cc", "#54acc8", "#4a9dc2"];
const MURKY_WATER = ["#6f7656", "#b4d2b4", "#6aa898", "#589a94", "#4a8a8e", "#407c88"];

/**
 * Fills discs with uneven edges. Going over all of them with one colour before the next is what
 * makes overlapping discs read as one road or one lake.
 * @type {(ctx: Context, colour: string, discs: Place[], grow: number, wobble: number) => void}
 */
function blots(ctx, colour, discs, grow, wobble) {
  ctx.beginPath();
  for (const disc of discs) {
    const radius = disc.radius + grow;
    const steps = Math.ceil(radius * 14) + 10;
    for (let step = 0; radius > 0.6 && step < steps; step++) {
      const angle = (step / steps) * TAU;
      const edge = towards(disc, angle, radius);
      const swell = noise(edge.x / 2.4, edge.y / 2.4, 6) - 0.5;
      const { x, y } = towards(edge, angle, swell * wobble);
      if (step === 0) ctx.moveTo(x, y);
      else ctx.lineTo(x, y);
    }
  }
  fill(ctx, colour);
}

/** How far inside the discs a point is. @type {(discs: Place[], x: number, y: number) => number} */
const depthIn = (discs, x, y) =>
  Math.max(...discs.map((disc) => disc.radius - distance(disc, { x, y })));

/** @typedef {(ctx: Context, box: Box, places: Place[]) => void} PlacePainter */

/**
 * Adds discs between those that overlap, or a road would be a string of beads.
 * @param {Place[]} discs
 */
function joined(discs) {
  return discs.flatMap((from, index) => {
    const next = discs
      .slice(index + 1)
      .filter((to) => distance(from, to) < from.radius + to.radius);
    const between = next.flatMap((to) =>
      [0.25, 0.5, 0.75].map((part) => {
        const radius = mix(from.radius, to.radius, part);
        return { ...from, x: mix(from.x, to.x, part), y: mix(from.y, to.y, part), radius };
      }),
    );
    return [from, ...between];
  });
}

/** @type {PlacePainter} */
function paintRoads(ctx, box, stops) {
  const discs = joined(stops).filter((disc) => touches(box, disc, disc.radius + 1));
  blots(ctx, "rgb(196 190 110 / 0.4)", discs, 0.2, 1.3);
  blots(ctx, "#c4a36c", discs, -0.2, 0.7);
  blots(ctx, "#dabc84", discs, -0.32, 0.7);
  blots(ctx, "rgb(240 216 164 / 0.4)", discs, -0.9, 1);
  scatter(box, { cell: 0.7, margin: 0.5, salt: 4 }, (x, y, dice) => {
    if (depthIn(discs, x, y) < 0.6) return;
    const roll = dice();
    if (roll < 0.04) pebble(ctx, x, y, dice);
    else if (roll < 0.5) oval(ctx, "rgb(150 112 66 / 0.22)", x, y, dice(0.05, 0.17), 0.045);
  });
}

/** @type {(ctx: Context, box: Box, discs: Place[], colours: string[]) => void} */
function paintPonds(ctx, box, discs, colours) {
  if (discs.length === 0) return;
  blots(ctx, "rgb(40 90 70 / 0.18)", discs, 0.9, 1.1);
  SHELVES.forEach(([grow, wobble], shelf) => blots(ctx, colours[shelf], discs, grow, wobble));
  scatter(box, { cell: 1.2, margin: 1.2, salt: 5 }, (x, y, dice) => {
    const [depth, roll] = [depthIn(discs, x, y), dice()];
    if (Math.abs(depth + 0.1) < 0.4 && roll < 0.4) reeds(ctx, x, y, dice);
    if (depth < 0.8 || roll > 0.16) return;
    const [size, notch] = [dice(0.26, 0.44), dice(0, TAU)];
    oval(ctx, "rgb(20 80 110 / 0.25)", x + 0.05, y + 0.09, size, size * 0.75);
    ctx.beginPath();
    ctx.ellipse(x, y, size, size * 0.75, 0, notch, notch + TAU - 0.6);
    ctx.lineTo(x, y);
    fill(ctx, hsl(dice(100, 130), 45, dice(46, 56)));
    if (roll < 0.05) flower(ctx, x, y - 0.1, "#ffc2dc", 0.1);
  });
}

/** Plainly, for water that is no pond. @type {(ctx: Context, waters: Point[][]) => void} */
export function paintWaters(ctx, waters) {
  for (const corners of waters) shape(ctx, CLEAR_WATER[3], flat(corners));
}

/** @type {(ctx: Context, box: Box, plaza: Place) => void} */
function paintPlaza(ctx, box, plaza) {
  oval(ctx, "rgb(40 70 50 / 0.2)", plaza.x, plaza.y + 0.1, plaza.radius + 0.25);
  oval(ctx, "#a99c86", plaza.x, plaza.y, plaza.radius + 0.06);
  const rings = Math.max(Math.round(plaza.radius / 0.72), 2);
  const width = plaza.radius / rings;
  for (let ring = 0; ring < rings; ring++) {
    const [inner, outer] = [ring * width + 0.035, (ring + 1) * width - 0.035];
    const count = Math.round((TAU * outer) / 0.95);
    const [kerb, band] = [ring === rings - 1, ring === Math.round(rings * 0.62)];
    for (let stone = 0; stone < count; stone++) {
      const from = ((stone + (ring % 2) / 2) / count) * TAU;
      const to = from + TAU / count - 0.07 / outer;
      if (!touches(box, towards(plaza, from, outer), 1.5)) continue;
      const dice = diceAt(ring, stone);
      ctx.beginPath();
      ctx.arc(plaza.x, plaza.y, outer, from, to);
      ctx.arc(plaza.x, plaza.y, inner, to, from, true);
      if (kerb) fill(ctx, hsl(215, 12, dice(62, 70)));
      else if (band) fill(ctx, hsl(dice(12, 22), 45, dice(62, 69)));
      else fill(ctx, hsl(dice(32, 46), dice(22, 34), dice(73, 81)));
      const moss = towards(plaza, from, inner);
      if (dice() < 0.06) oval(ctx, "rgb(110 160 84 / 0.6)", moss.x, moss.y, 0.17, 0.1);
    }
  }
  // A compass rose, inlaid.
  for (let point = 0; point < 8; point++) {
    const angle = (point / 8) * TAU;
    const tip = towards(plaza, angle, plaza.radius * (point % 2 ? 0.42 : 0.58));
    for (const side of [-1, 1]) {
      const shoulder = towards(plaza, angle + (side * TAU) / 16, plaza.radius * 0.24);
      const colour = side < 0 ? "rgb(96 130 164 / 0.5)" : "rgb(255 250 232 / 0.5)";
      shape(ctx, colour, flat([plaza, shoulder, tip]));
    }
  }
}

/** @type {(ctx: Context, hearth: Place) => void} */
function paintHearth(ctx, hearth) {
  const { x, y } = hearth;
  blots(ctx, "rgb(176 140 90 / 0.55)", [{ ...hearth, radius: 1.9 }], 0, 0.8);
  oval(ctx, "#4a3a38", x, y, 0.75, 0.58);
  for (let stone = 0; stone < 10; stone++) {
    const angle = (stone / 10) * TAU;
    const at = { x: x + Math.cos(angle) * 0.8, y: y + Math.sin(angle) * 0.62 };
    oval(ctx, SHADOW, at.x + 0.05, at.y + 0.08, 0.23, 0.17);
    oval(ctx, hsl(30, 8, 58 + (stone % 3) * 6), at.x, at.y, 0.21, 0.17);
    outline(ctx, "#5c5560", 0.04);
  }
  line(ctx, "#6e4426", 0.2, [x - 0.42, y + 0.2, x + 0.42, y - 0.12]);
  line(ctx, "#8a5a32", 0.2, [x - 0.42, y - 0.12, x + 0.42, y + 0.2]);
  star(ctx, "#ff9a3c", x, y, 0.3);
}

/** @type {PlacePainter} */
export function paintPlaces(ctx, box, places) {
  /** @param {string} tag */
  const tagged = (tag) =>
    places.filter((place) => place.tag === tag && touches(box, place, place.radius + 2.5));
  paintRoads(ctx, box, places.filter(({ tag }) => tag === "path"));
  const marshes = places.filter(({ tag }) => tag === "marsh");
  /** @param {Place} pond */
  const isMurky = (pond) => depthIn(marshes, pond.x, pond.y) > 0;
  paintPonds(ctx, box, tagged("pond").filter((pond) => !isMurky(pond)), CLEAR_WATER);
  paintPonds(ctx, box, tagged("pond").filter(isMurky), MURKY_WATER);
  for (const plaza of tagged("plaza")) paintPlaza(ctx, box, plaza);
  for (const hearth of tagged("campfire")) paintHearth(ctx, hearth);
}
