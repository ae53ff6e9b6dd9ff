// Names, health bars and speech bubbles. They are sized in pixels, to be legible at any zoom.

import { FONT, INK, caption, shape, slab } from "../art/brush.js";
import { speciesOf } from "../art/monsters.js";
import { isAlive } from "./figures.js";
import { FENCE, PLAYER_HP } from "../rules.js";

/** @import { Context } from "../art/brush.js" */
/** @import { Camera } from "./camera.js" */
/** @import { Figure } from "./figures.js" */
/** @import { Entity, Point } from "../zonecast.js" */

const BUBBLE = { width: 190, lineHeight: 17, padding: 9 };

/** @type {(ctx: Context, at: Point, figure: Figure, colour: string) => void} */
function drawBar(ctx, { x, y }, { entity, shownHp }, colour) {
  const most = entity.kind === "fence" ? FENCE.hp : (entity.state.max_hp ?? PLAYER_HP);
  // Fences stand side by side, and wider bars would run together.
  const width = entity.kind === "fence" ? 16 : most > PLAYER_HP ? 52 : 34;
  const left = x - width / 2;
  slab(ctx, INK, left - 1.5, y - 1.5, width + 3, 7, 3.5);
  slab(ctx, "#fff3d6", left, y, width * Math.min(shownHp / most, 1), 4, 2);
  slab(ctx, colour, left, y, width * Math.min(entity.state.hp / most, 1), 4, 2);
}

/**
 * Breaks at spaces, or anywhere in a word that is too long.
 * @type {(ctx: Context, text: string) => string[]}
 */
function wrap(ctx, text) {
  /** @param {string} row */
  const fits = (row) => ctx.measureText(row).width <= BUBBLE.width;
  const rows = [""];
  for (const word of text.split(/(?= )/)) {
    for (const piece of fits(word) ? [word] : word) {
      if (fits(rows[rows.length - 1] + piece)) rows[rows.length - 1] += piece;
      else rows.push(piece.trimStart());
    }
  }
  return rows;
}

/** @type {(ctx: Context, tip: Point, text: string) => void} */
function drawBubble(ctx, { x, y }, text) {
  ctx.font = `600 13px ${FONT}`;
  ctx.textAlign = "center";
  const rows = wrap(ctx, text);
  const width = Math.max(...rows.map((row) => ctx.measureText(row).width), 12) + 2 * BUBBLE.padding;
  const height = rows.length * BUBBLE.lineHeight + BUBBLE.padding;
  const top = y - 7 - height;
  slab(ctx, "rgb(43 34 56 / 0.3)", x - width / 2, top + 2, width, height, 10);
  slab(ctx, "#fffaf0", x - width / 2, top, width, height, 10);
  shape(ctx, "#fffaf0", [x - 6, y - 8, x + 6, y - 8, x, y]);
  ctx.fillStyle = INK;
  rows.forEach((row, index) => ctx.fillText(row, x, top + (index + 1) * BUBBLE.lineHeight));
}

/** @type {(camera: Camera, figures: Figure[], me: Entity, now: number) => void} */
export function drawLabels(camera, figures, me, now) {
  const ctx = camera.inPixels();
  /** @type {(figure: Figure, height: number) => Point} */
  const above = ({ at }, height) => camera.toScreen({ x: at.x, y: at.y - height });
  for (const figure of figures) {
    const { entity } = figure;
    const { name, hp, max_hp: most, species } = entity.state;
    if (entity.kind === "monster" && hp > 0 && hp < most) {
      drawBar(ctx, above(figure, speciesOf(species).top + 0.4), figure, "#ff6b5e");
    } else if (entity.kind === "fence" && hp > 0 && hp < FENCE.hp) {
      drawBar(ctx, above(figure, 1.25), figure, "#e8b878");
    } else if (entity.kind === "player") {
      const { x, y } = above(figure, isAlive(entity) ? 1.75 : 0.7);
      if (isAlive(entity)) drawBar(ctx, { x, y }, figure, hp > 30 ? "#7be07b" : "#ffb347");
      caption(ctx, name, { x, y: y - 6 }, 13, entity === me ? "#ffe58a" : "#fff");
    }
  }
  for (const figure of figures) {
    if (!figure.speech || now > figure.speech.until) continue;
    const { x, y } = above(figure, 1.75);
    ctx.globalAlpha = Math.min((figure.speech.until - now) / 300, 1);
    drawBubble(ctx, { x, y: y - 21 }, figure.speech.text);
  }
  ctx.globalAlpha = 1;
}
