// The whole map in a corner, with whoever is in view.

import { INK, caption, flat, outline, oval, shape, sheet } from "../art/brush.js";
import { paintCryptPlan } from "../art/crypt.js";
import { paintWash } from "../art/grass.js";
import { paintWaters } from "../art/places.js";
import { colourOf, isPortal } from "../art/portal.js";
import { isAlive } from "../view/figures.js";
import { clamp, metres } from "../geometry.js";
import { canvas } from "./dom.js";

/** @import { Context } from "../art/brush.js" */
/** @import { DrawnMap } from "../view/drawn-map.js" */
/** @import { Point, World } from "../zonecast.js" */

/** @type {Record<string, string>} In the order of painting. */
const PLACES = { path: "#dabc84", pond: "#5cb6d0", plaza: "#e6dcc6", campfire: "#ff9a3c" };
/** @type {Record<string, string>} */
const WALLS = { house: "#cf5f48", tree: "#2d6b48", fountain: "#5cb6d0" };
/** A dot moves a pixel every few frames at most. */
const REDRAW_MS = 100;
/** Smaller places go unnamed, or the names would cover the map. */
const NAMED_FROM_RADIUS = 15;

/** @type {(ctx: Context, drawnMap: DrawnMap, side: number) => void} */
function paintOutdoors(ctx, drawnMap, side) {
  paintWash(ctx, drawnMap.bounds, drawnMap.places, side / 96);
  paintWaters(ctx, drawnMap.waters);
  for (const [tag, colour] of Object.entries(PLACES)) {
    for (const place of drawnMap.places) {
      if (place.tag === tag) oval(ctx, colour, place.x, place.y, place.radius);
    }
  }
  for (const { tag, points } of drawnMap.walls) {
    const colour = WALLS[tag] ?? "#6d6f82";
    shape(ctx, colour, flat(points));
    outline(ctx, colour, tag === "tree" ? 2.4 : 0.5);
  }
}

export class Minimap {
  #ctx = /** @type {Context} */ (canvas("minimap").getContext("2d"));
  #drawnAt = -Infinity;
  /** The point in the top left corner. A map that is not square is centred. */
  #origin;
  #scale;
  #background;

  /** @param {DrawnMap} drawnMap */
  constructor(drawnMap) {
    const { left, top, right, bottom } = drawnMap.bounds;
    const { width } = this.#ctx.canvas;
    const side = Math.max(right - left, bottom - top);
    const scale = (this.#scale = width / side);
    this.#origin = { x: (left + right - side) / 2, y: (top + bottom - side) / 2 };
    const ctx = sheet(width, width);
    ctx.setTransform(scale, 0, 0, scale, -this.#origin.x * scale, -this.#origin.y * scale);
    if (drawnMap.isCrypt) paintCryptPlan(ctx, drawnMap.bounds, drawnMap.walls);
    else paintOutdoors(ctx, drawnMap, side);

    ctx.resetTransform();
    for (const place of drawnMap.places) {
      const { x, y } = this.#place(place);
      if (isPortal(place)) {
        oval(ctx, INK, x, y, 8);
        outline(ctx, colourOf(place), 5);
      }
      if (!place.name || place.radius < NAMED_FROM_RADIUS) continue;
      const half = place.name.length * 8;
      caption(ctx, place.name, { x: clamp(x, half, width - half), y }, 23, "#fffaf0");
    }
    this.#background = ctx.canvas;
  }

  /** @param {Point} point In metres. */
  #place({ x, y }) {
    return { x: (x - this.#origin.x) * this.#scale, y: (y - this.#origin.y) * this.#scale };
  }

  /** @type {(world: World, now: number) => void} */
  draw({ me, entities }, now) {
    if (now - this.#drawnAt < REDRAW_MS) return;
    this.#drawnAt = now;
    const ctx = this.#ctx;
    ctx.clearRect(0, 0, ctx.canvas.width, ctx.canvas.height);
    ctx.drawImage(this.#background, 0, 0);
    for (const entity of [...entities.values(), me].filter(isAlive)) {
      const { x, y } = this.#place(metres(entity.position));
      if (entity === me) oval(ctx, "#ffd84d", x, y, 10);
      else if (entity.kind === "player") oval(ctx, "#fff", x, y, 7);
      else oval(ctx, "#ff5a52", x, y, 5);
      outline(ctx, INK, entity === me ? 4 : 2);
    }
  }
}
