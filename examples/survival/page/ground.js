// The tiles. They are read from the world on every frame, so digging and building need no listener.

import { SHADOW, box, line, noise, oval } from "./brush.js";
import { METRE } from "./rules.js";

/** @import { Pen } from "./brush.js" */
/** @import { World } from "./zonecast.js" */

/**
 * @typedef {object} Tile
 * @property {number} x Its column, which is also its left edge in metres.
 * @property {number} y
 * @property {string} name
 * @property {string[]} sides Its neighbours' names: north, east, south and west.
 */

const SIDES = [[0, -1], [1, 0], [0, 1], [-1, 0]];

/** @param {string} name */
const isWet = (name) => name === "water" || name === "plank";

/**
 * The tiles in a rectangle, whose edges are in metres. Beyond the map there is only sea.
 * @param {World} world
 * @param {{left: number, top: number, right: number, bottom: number}} edges
 */
export function readTiles(world, { left, top, right, bottom }) {
  const { min, max } = world.map;
  /** @type {(column: number, row: number) => string} */
  const nameAt = (column, row) => {
    const [x, y] = [(column + 0.5) * METRE, (row + 0.5) * METRE];
    return x < min.x || y < min.y || x > max.x || y > max.y ? "water" : world.tileAt({ x, y });
  };
  /** @type {Tile[]} */
  const tiles = [];
  for (let y = Math.floor(top); y < bottom; y++) {
    for (let x = Math.floor(left); x < right; x++) {
      const name = nameAt(x, y);
      tiles.push({ x, y, name, sides: name ? SIDES.map(([dx, dy]) => nameAt(x + dx, y + dy)) : [] });
    }
  }
  return tiles;
}

/**
 * A tile's corners, clockwise from the top left: round where they stick out of its patch.
 * @type {(tile: Tile, isAlike: (name: string) => boolean, radius: number) => number[]}
 */
const cornersOf = ({ sides }, isAlike, radius) =>
  sides.map((side, index) => (isAlike(side) || isAlike(sides[(index + 3) % 4]) ? 0 : radius));

/**
 * Everything flat. Rock stands up, and is drawn among the figures.
 * @type {(pen: Pen, tiles: Tile[], seconds: number) => void}
 */
export function drawGround(pen, tiles, seconds) {
  for (const { x, y } of tiles) {
    if (noise(y, x) > 0.93) oval(pen, "#86bf60", x, y, 1 + noise(x, y), 0.9);
  }
  for (const tile of tiles) if (!tile.name) drawGrass(pen, tile, seconds);
  for (const { x, y, name } of tiles) {
    if (name === "dirt" || name === "rock") box(pen, "#a58a62", x - 0.14, y - 0.14, 1.28, 1.28, 0.3);
  }

  const wet = tiles.filter(({ name }) => isWet(name));
  const shore = wet.filter(({ sides }) => !sides.every(isWet));
  const tide = 0.13 + 0.05 * Math.sin(seconds * 1.5);
  for (const { x, y } of shore) oval(pen, "#ead9a0", x + 0.5, y + 0.5, 1.25);
  for (const tile of shore) {
    box(pen, "#e3f6f5", tile.x - tide, tile.y - tide, 1 + 2 * tide, 1 + 2 * tide, cornersOf(tile, isWet, 0.55));
  }
  for (const tile of wet) box(pen, "#4aa8d0", tile.x, tile.y, 1, 1, cornersOf(tile, isWet, 0.45));

  for (const { x, y, name } of tiles) {
    const luck = noise(x, y);
    if (name === "plank") drawPlank(pen, x, y);
    if (name === "dirt") oval(pen, "#8a7250", x + 0.2 + luck * 0.6, y + 0.2 + noise(y, x) * 0.6, 0.09, 0.06);
    if (name === "water" && luck > 0.78) {
      const left = x + 0.3 + 0.12 * Math.sin(seconds + luck * 90);
      line(pen, "#8fd3ea", 0.06, [left, y + 0.5, left + 0.2, y + 0.44, left + 0.4, y + 0.5]);
    }
  }
}

/** @type {(pen: Pen, tile: Tile, seconds: number) => void} */
function drawGrass(pen, tile, seconds) {
  const luck = noise(tile.x, tile.y);
  const [x, y] = [tile.x + noise(luck, 1), tile.y + noise(luck, 2)];
  if (luck < 0.22) {
    const sway = 0.04 * Math.sin(seconds * 2 + x);
    line(pen, "#64a049", 0.05, [x - 0.1 + sway, y - 0.16, x, y, x + sway, y - 0.22, x, y, x + 0.12 + sway, y - 0.15]);
  } else if (luck < 0.26) {
    oval(pen, luck < 0.245 ? "#fff8e8" : "#f7b2d0", x, y, 0.09);
    oval(pen, "#f5b041", x, y, 0.04);
  }
}

/** @type {(pen: Pen, x: number, y: number) => void} */
export function drawPlank(pen, x, y) {
  box(pen, "#6b4a2b", x, y, 1, 1);
  for (const board of [0, 1, 2]) box(pen, "#d4a86f", x + 0.02, y + 0.02 + board / 3, 0.96, 0.29, 0.04);
}

/** @type {(pen: Pen, tile: Tile) => void} */
export function drawRock(pen, tile) {
  const { x, y, sides } = tile;
  const luck = noise(x, y);
  const corners = cornersOf(tile, (name) => name === "rock", 0.3);
  if (sides[2] !== "rock") box(pen, SHADOW, x + 0.05, y + 0.6, 1, 0.55, 0.2);
  box(pen, "#636a7c", x, y - 0.2, 1, 1.2, corners);
  box(pen, "#9aa1b0", x, y - 0.35, 1, 1.02, corners);
  box(pen, luck > 0.5 ? "#aeb5c2" : "#8b92a3", x + 0.1 + luck * 0.3, y - 0.25 + noise(y, x) * 0.45, 0.5, 0.34, 0.14);
  if (luck < 0.35) line(pen, "#737a8c", 0.04, [x + 0.6, y - 0.1, x + 0.78, y + 0.15, x + 0.7, y + 0.45]);
}
