// Stone walls, rocks and the fountain. Each stays close to its polygon, so that what looks solid
// is what stops a body or a shot.

import { mix } from "../geometry.js";
import { FOOT, SHADOW, fill, flat, hsl, line, outline, oval, shape, slab } from "./brush.js";
import { diceAt, hash, noise, scatter } from "./noise.js";

/** @import { Wall } from "../view/drawn-map.js" */
/** @import { Box } from "../geometry.js" */
/** @import { Point } from "../zonecast.js" */
/** @import { Context } from "./brush.js" */

/** How far above its polygon the top of a wall is drawn. */
const RISE = 0.45;
const TOP = { x: 0, y: -RISE };
const MORTAR = "#4f4d63";

/** @param {Point[]} points */
const edges = (points) => points.map((from, at) => [from, points[(at + 1) % points.length]]);

/**
 * Makes the current path everything that the walls cover on their way between two offsets.
 * @type {(ctx: Context, walls: Wall[], from: Point, to: Point) => void}
 */
function sweep(ctx, walls, from, to) {
  /** @type {(point: Point, by: Point) => Point} */
  const moved = (point, by) => ({ x: point.x + by.x, y: point.y + by.y });
  const faces = walls.flatMap(({ points }) => [
    points.map((point) => moved(point, from)),
    ...edges(points).map(([a, b]) => [moved(a, from), moved(b, from), moved(b, to), moved(a, to)]),
  ]);
  ctx.beginPath();
  for (const face of faces) {
    // Faces wound in opposite directions would cancel where they overlap.
    const area = edges(face).reduce((sum, [a, b]) => sum + a.x * b.y - a.y * b.x, 0);
    if (area < 0) face.reverse();
    ctx.moveTo(face[0].x, face[0].y);
    for (const { x, y } of face) ctx.lineTo(x, y);
    ctx.closePath();
  }
}

/** The sun is in the north-west. @type {(ctx: Context, wall: Wall, length: number) => void} */
export function paintShadow(ctx, wall, length) {
  sweep(ctx, [wall], { x: 0, y: FOOT }, { x: length, y: FOOT + length * 0.6 });
  fill(ctx, SHADOW);
}

/**
 * Fills the current path with courses of stone, as far as it lies in `tile`.
 * @type {(ctx: Context, tile: Box, length: number, height: number, lightness: number) => void}
 */
function lay(ctx, tile, length, height, lightness) {
  ctx.save();
  ctx.clip();
  fill(ctx, hsl(235, 10, lightness - 13));
  for (let row = Math.floor(tile.top / height); row * height < tile.bottom; row++) {
    const shift = hash(row, 0) * length;
    for (let column = Math.floor(tile.left / length) - 1; column * length < tile.right; column++) {
      const dice = diceAt(column, row, 6);
      const colour = hsl(lightness > 60 ? 42 : 228, dice(7, 15), lightness + dice(-4, 4));
      slab(ctx, colour, column * length + shift, row * height, length - 0.06, height - 0.05, 0.07);
    }
  }
  scatter(tile, { cell: 0.4, margin: 0.4, salt: 7 }, (x, y, dice) => {
    if (noise(x / 1.6, y / 1.6, 8) < 0.74) return;
    oval(ctx, hsl(dice(85, 110), 38, lightness * 0.68, 0.8), x, y, dice(0.12, 0.3), 0.14);
  });
  ctx.restore();
}

/**
 * Walls that meet are painted a layer at a time.
 * @type {(ctx: Context, tile: Box, walls: Wall[]) => void}
 */
export function paintStone(ctx, tile, walls) {
  /** @type {(wall: Wall, drop: number) => void} */
  const solid = (wall, drop) => sweep(ctx, [wall], TOP, { x: 0, y: drop });
  /** @param {Wall} wall */
  const within = ({ box }) => ({
    left: Math.max(box.left, tile.left),
    top: Math.max(box.top - RISE, tile.top),
    right: Math.min(box.right, tile.right),
    bottom: Math.min(box.bottom + FOOT, tile.bottom),
  });
  for (const wall of walls) {
    solid(wall, FOOT);
    outline(ctx, MORTAR, 0.12);
    lay(ctx, within(wall), 0.62, 0.29, 50);
  }
  for (const wall of walls) {
    solid(wall, -RISE);
    outline(ctx, "#e6e0d0", 0.07);
  }
  for (const wall of walls) {
    solid(wall, -RISE);
    lay(ctx, within(wall), 0.85, 0.56, 73);
  }
}

/**
 * Tiles of wall that meet are painted as one mass, with no seam between them.
 * @type {(ctx: Context, tile: Box, walls: Wall[]) => void}
 */
export function paintDarkStone(ctx, tile, walls) {
  for (const wall of walls) {
    sweep(ctx, [wall], TOP, { x: 0, y: FOOT });
    outline(ctx, "#12111c", 0.14);
  }
  for (const [drop, length, height, lightness] of [[FOOT, 0.62, 0.29, 17], [-RISE, 1, 0.66, 40]]) {
    sweep(ctx, walls, TOP, { x: 0, y: drop });
    lay(ctx, tile, length, height, lightness);
  }
}

/** For walls whose tag the page does not know. @type {(ctx: Context, walls: Wall[]) => void} */
export function paintPlain(ctx, walls) {
  for (const [colour, drop] of /** @type {const} */ ([["#6d6f82", FOOT], ["#a9abb8", -RISE]])) {
    for (const wall of walls) {
      sweep(ctx, [wall], TOP, { x: 0, y: drop });
      fill(ctx, colour);
      outline(ctx, colour, 0.04);
    }
  }
}

/** @type {(ctx: Context, rock: Wall) => void} */
export function paintRock(ctx, { points, x, y, radius }) {
  const dice = diceAt(x, y);
  const base = points.map((point) => ({ x: point.x, y: point.y + (point.y > y ? FOOT : 0) * 0.8 }));
  const crown = points.map((point) => {
    const part = dice(0.5, 0.72);
    return { x: mix(x, point.x, part) - radius * 0.06, y: mix(y, point.y, part) - radius * 0.26 };
  });
  shape(ctx, "#7d8094", flat(base));
  outline(ctx, MORTAR, 0.13);
  base.forEach((corner, at) => {
    const next = (at + 1) % base.length;
    const outward = Math.atan2(corner.y + base[next].y - 2 * y, corner.x + base[next].x - 2 * x);
    const colour = hsl(228, 11, 57 - 13 * Math.cos(outward - 0.9));
    shape(ctx, colour, flat([corner, base[next], crown[next], crown[at]]));
    outline(ctx, colour, 0.02);
  });
  shape(ctx, "#bfc0c4", flat(crown));
  outline(ctx, "#d6d6d4", 0.05);
  const kink = { x: mix(crown[0].x, x, 0.4), y: crown[0].y - 0.15 };
  line(ctx, "#8d8fa0", 0.05, flat([crown[0], kink, { x, y: y - radius * 0.3 }]));
  for (let patch = 0; patch < 4; patch++) {
    const at = { x: x - radius * dice(0.05, 0.4), y: y - radius * dice(0.2, 0.5) };
    oval(ctx, hsl(dice(85, 105), 38, 52), at.x, at.y, radius * dice(0.1, 0.2), radius * 0.09);
  }
}

/** @type {(ctx: Context, fountain: Wall) => void} */
export function paintFountain(ctx, fountain) {
  const { points, x, y, radius } = fountain;
  /** @param {number} part */
  const rim = (part) => points.map((at) => ({ x: mix(x, at.x, part), y: mix(y, at.y, part) }));
  sweep(ctx, [fountain], { x: 0, y: -0.1 }, { x: 0, y: FOOT });
  outline(ctx, MORTAR, 0.12);
  fill(ctx, "#8e8fa3");
  shape(ctx, "#ece6d6", flat(points, 0, -0.1));
  for (const corner of points) line(ctx, "#bdb6a8", 0.04, flat([corner, { x, y }], 0, -0.1));
  shape(ctx, "#7f8aa0", flat(rim(0.82), 0, -0.1));
  ctx.save();
  ctx.clip();
  shape(ctx, "#58b9d6", flat(rim(0.82), 0, 0.14));
  oval(ctx, "#7ad3e2", x, y + 0.1, radius * 0.55, radius * 0.48);
  ctx.restore();
  oval(ctx, "rgb(30 80 120 / 0.3)", x + 0.3, y + 0.3, 0.85, 0.5);
  slab(ctx, "#b9b6b4", x - 0.24, y - 0.7, 0.48, 0.95, 0.15);
  outline(ctx, MORTAR, 0.05);
  oval(ctx, "#a3a2ae", x, y - 0.6, 0.78, 0.46);
  outline(ctx, MORTAR, 0.05);
  oval(ctx, "#ece6d6", x, y - 0.72, 0.78, 0.4);
  oval(ctx, "#8fdcea", x, y - 0.72, 0.6, 0.28);
}
