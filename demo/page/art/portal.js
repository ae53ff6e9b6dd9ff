// A portal: a ring of standing runes around a whirl of light.

import { TAU } from "../geometry.js";
import { INK, caption, glow, outline, oval, slab, star } from "./brush.js";

/** @import { Place } from "../view/drawn-map.js" */
/** @import { Camera } from "../view/camera.js" */
/** @import { Context } from "./brush.js" */

const RUNES = 10;
/** @type {Record<string, {rim: string, depth: string, light: string, arms: string[]}>} By tag. */
const LOOKS = {
  portal: {
    rim: "#b58cff",
    depth: "#24124a",
    light: "160 110 255",
    arms: ["205 170 255", "130 220 255"],
  },
  arena: {
    rim: "#ff9a3c",
    depth: "#4a1414",
    light: "255 130 50",
    arms: ["255 216 106", "255 110 70"],
  },
  lair: {
    rim: "#6fe0b0",
    depth: "#0f3230",
    light: "70 230 190",
    arms: ["200 255 170", "90 220 200"],
  },
};

/** @param {Place} place */
export const isPortal = ({ tag }) => Object.hasOwn(LOOKS, tag);
/** @param {Place} portal */
export const colourOf = ({ tag }) => LOOKS[tag].rim;

/** @type {(ctx: Context, portal: Place, seconds: number) => void} */
export function drawPortal(ctx, portal, seconds) {
  const [{ x, y }, radius] = [portal, Math.max(portal.radius, 1)];
  const { rim, depth, light, arms } = LOOKS[portal.tag];
  glow(ctx, light, x, y, radius * 2.6, 0.6 + 0.1 * Math.sin(seconds * 2));
  oval(ctx, "#5b566e", x, y, radius + 0.3);
  outline(ctx, INK, 0.08);
  oval(ctx, depth, x, y, radius - 0.05);
  outline(ctx, rim, 0.14);
  for (let arm = 0; arm < 6; arm++) {
    const age = (seconds * 0.35 + arm / 6) % 1;
    const turn = arm * 2.4 + seconds * 1.5 + age * 4;
    ctx.beginPath();
    ctx.arc(x, y, (radius - 0.2) * (1 - age), turn, turn + 2.6);
    outline(ctx, `rgb(${arms[arm % 2]} / ${Math.min(age * 5, 1)})`, 0.1);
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

/** Says where each leads. @type {(camera: Camera, portals: Place[]) => void} */
export function drawSigns(camera, portals) {
  for (const portal of portals) {
    const under = camera.toScreen({ x: portal.x, y: portal.y + portal.radius + 1.1 });
    caption(camera.inPixels(), portal.name, under, 13, "#fffaf0");
  }
}
