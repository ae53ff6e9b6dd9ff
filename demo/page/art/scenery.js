// Everything that stands still. It is painted once into tiles, so a frame only copies pixels and
// stays smooth without a graphics card.

import { clamp, distance, touches } from "../geometry.js";
import { sheet } from "./brush.js";
import { paintCrypt } from "./crypt.js";
import { paintGrowth, paintWash } from "./grass.js";
import { paintHouse } from "./house.js";
import { paintFountain, paintPlain, paintRock, paintShadow, paintStone } from "./masonry.js";
import { scatter } from "./noise.js";
import { paintPlaces, paintWaters } from "./places.js";
import { crownIn, crownOf, paintCrown, paintShade, paintTrunk } from "./trees.js";

/** @import { DrawnMap, Wall } from "../view/drawn-map.js" */
/** @import { Camera } from "../view/camera.js" */
/** @import { Box } from "../geometry.js" */
/** @import { Point } from "../zonecast.js" */
/** @import { Context } from "./brush.js" */
/** @import { Crown } from "./trees.js" */

/** The side of a tile, in metres. */
const TILE = 8;
/** @type {Record<string, (ctx: Context, wall: Wall) => void>} Those painted one at a time. */
const SOLIDS = { house: paintHouse, rock: paintRock, fountain: paintFountain, tree: paintTrunk };
/** @type {Record<string, number>} */
const SHADOW_LENGTHS = { house: 1.3, fountain: 0.35, rock: 0.45 };

export class Scenery {
  /** @type {Map<string, Point & {picture: HTMLCanvasElement}>} By column and row. */
  #tiles = new Map();
  #scale = 0;
  /** @type {Map<string, HTMLCanvasElement>} By species and size. */
  #crownPictures = new Map();
  #drawnMap;
  #crowns;

  /** @param {DrawnMap} drawnMap */
  constructor(drawnMap) {
    this.#drawnMap = drawnMap;
    const trunks = drawnMap.walls.filter(({ tag }) => tag === "tree");
    this.#crowns = trunks.map((trunk) => ({ ...crownOf(drawnMap, trunk), opacity: 1 }));
  }

  /** @param {Camera} camera */
  drawGround(camera) {
    const { view, scale } = camera;
    if (scale !== this.#scale) {
      this.#scale = scale;
      this.#tiles.clear();
      this.#crownPictures.clear();
    }
    const ctx = camera.inDevicePixels();
    // One tile a frame is painted ahead of need, so that walking never waits for a whole row.
    let spare = 1;
    for (let y = (Math.floor(view.top / TILE) - 1) * TILE; y < view.bottom + TILE; y += TILE) {
      for (let x = (Math.floor(view.left / TILE) - 1) * TILE; x < view.right + TILE; x += TILE) {
        const seen = touches(view, { x: x + TILE / 2, y: y + TILE / 2 }, TILE / 2);
        let tile = this.#tiles.get(`${x} ${y}`);
        if (!tile && (seen || spare-- > 0)) {
          this.#tiles.set(`${x} ${y}`, (tile = { x, y, picture: this.#paint(x, y) }));
        }
        if (tile && seen) ctx.drawImage(tile.picture, x * scale, y * scale);
      }
    }
    for (const [key, tile] of this.#tiles) {
      if (!touches(view, tile, 3 * TILE)) this.#tiles.delete(key);
    }
  }

  /**
   * Draws the treetops, which thin out over a body so that nobody fights what they cannot see.
   * @param {Camera} camera
   * @param {(Point & {radius?: number})[]} bodies
   * @param {number} seconds
   * @param {number} elapsed
   */
  drawCrowns(camera, bodies, seconds, elapsed) {
    const ctx = camera.inDevicePixels();
    for (const crown of this.#crowns) {
      if (!touches(camera.view, crown, 3)) continue;
      const hides = bodies.some((body) => {
        return distance(body, crown) < crown.size + (body.radius ?? 0.3);
      });
      crown.opacity = clamp(crown.opacity + (hides ? -3 : 3) * elapsed, 0.45, 1);
      const picture = this.#pictureOf(crown);
      const sway = Math.sin(seconds * 1.1 + crown.x * 0.3) * 0.05;
      const [x, y] = [crown.x + sway, crown.y].map((at) => at * camera.scale - picture.width / 2);
      ctx.globalAlpha = crown.opacity;
      ctx.drawImage(picture, Math.round(x), Math.round(y));
    }
    ctx.globalAlpha = 1;
  }

  /** @param {Crown} crown */
  #pictureOf(crown) {
    const key = `${crown.species} ${crown.size}`;
    const picture = this.#crownPictures.get(key) ?? paintCrown(crown, this.#scale);
    this.#crownPictures.set(key, picture);
    return picture;
  }

  /** @type {(left: number, top: number) => HTMLCanvasElement} */
  #paint(left, top) {
    const scale = this.#scale;
    const ctx = sheet(TILE * scale, TILE * scale, true);
    ctx.setTransform(scale, 0, 0, scale, -left * scale, -top * scale);
    const box = { left, top, right: left + TILE, bottom: top + TILE };
    if (this.#drawnMap.isCrypt) paintCrypt(ctx, box, this.#drawnMap);
    else this.#paintOutdoors(ctx, box);
    return ctx.canvas;
  }

  /** @type {(ctx: Context, box: Box) => void} */
  #paintOutdoors(ctx, box) {
    const places = this.#drawnMap.placesNear(box, 10);
    paintWash(ctx, box, places, 0.5);
    paintGrowth(ctx, box, places);
    paintWaters(ctx, this.#drawnMap.waters);
    paintPlaces(ctx, box, places);

    const walls = this.#drawnMap.wallsNear(box, 3);
    for (const wall of walls) {
      if (wall.tag === "tree") paintShade(ctx, wall);
      else paintShadow(ctx, wall, SHADOW_LENGTHS[wall.tag] ?? 0.6);
    }
    paintPlain(ctx, walls.filter(({ tag }) => tag !== "stone" && !Object.hasOwn(SOLIDS, tag)));
    paintStone(ctx, box, walls.filter(({ tag }) => tag === "stone"));
    for (const wall of walls) if (Object.hasOwn(SOLIDS, wall.tag)) SOLIDS[wall.tag](ctx, wall);
    this.#paintWildwood(ctx, box);
  }

  /** Thick forest beyond the map shows where it ends. @type {(ctx: Context, box: Box) => void} */
  #paintWildwood(ctx, box) {
    const { bounds } = this.#drawnMap;
    if (touches(bounds, { x: box.left + TILE / 2, y: box.top + TILE / 2 }, -TILE)) return;
    const [width, height] = [bounds.right - bounds.left, bounds.bottom - bounds.top];
    // Each coat starts a little farther out, so the gloom deepens gradually.
    ctx.fillStyle = "rgb(22 62 52 / 0.1)";
    for (let inset = 2; inset > -2; inset -= 0.2) {
      ctx.beginPath();
      ctx.rect(box.left, box.top, TILE, TILE);
      ctx.rect(bounds.left + inset, bounds.top + inset, width - 2 * inset, height - 2 * inset);
      ctx.fill("evenodd");
    }
    scatter(box, { cell: 2.1, margin: 6, salt: 8 }, (x, y) => {
      const crown = crownIn("forest", { x, y });
      if (touches(bounds, crown, 0.5)) return;
      const picture = this.#pictureOf(crown);
      const side = picture.width / this.#scale;
      ctx.drawImage(picture, crown.x - side / 2, crown.y - side / 2, side, side);
    });
  }
}
