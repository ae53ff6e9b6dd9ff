// A portal: a ring of standing runes around a whirl of light.

import { TAU } from "../geometry.js";
import { INK, glow, outline, oval, slab, star } from "./brush.js";

/** @import { Place } from "../atlas.js" */
/** @import { Context } from "./brush.js" */

export const PORTAL_COLOUR = "#b58cff";
const RUNES = 10;

/** @type {(ctx: Context, portal: Place, seconds: number) => void} */
export function drawPortal(ctx, portal, seconds) {
  const [{ x, y }, radius] = [portal, Math.max(portal.radius, 1)];
  glow(ctx, "160 110 255", x, y, radius * 2.6, 0.6 + 0.1 * Math.sin(seconds * 2));
  oval(ctx, "#5b566e", x, y, radius + 0.3);
  outline(ctx, INK, 0.08);
  oval(ctx, "#24124a", x, y, radius - 0.05);
  outline(ctx, PORTAL_COLOUR, 0.14);
  for (let arm = 0; arm < 6; arm++) {
    const age = (seconds * 0.35 + arm / 6) % 1;
    const turn = arm * 2.4 + seconds * 1.5 + age * 4;
    ctx.beginPath();
    ctx.arc(x, y, (radius - 0.2) * (1 - age), turn, turn + 2.6);
    outline(ctx, `rgb(${arm % 2 ? "130 220 255" : "205 170 255"} / ${Math.min(age * 5, 1)})`, 0.1);
  }
  glow(ctx, "225 205 255", x, y, radius * 0.7);
  for (let rune = 0; rune < RUNES; rune++) {
    const angle = (rune / RUNES) * TAU;
    const [atX, atY] = [x + Math.cos(angle) * (radius + 0.2), y + Math.sin(angle) * (radius + 0.2)];
    slab(ctx, "#8d88a3", atX - 0.16, atY - 0.36, 0.32, 0.5, 0.1);
    outline(ctx, INK, 0.05);
    star(ctx, "#eadcff", atX, atY - 0.12, 0.12 + 0.05 * Math.sin(seconds * 3 + rune));
  }
}
