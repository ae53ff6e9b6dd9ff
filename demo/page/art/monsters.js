// The three species, each drawn around the origin in metres and about as wide as its hit circle.

import { FOOT, INK, fill, glow, hsl, line, outline, oval, shape, slab } from "./brush.js";
import { hash, pick } from "./noise.js";

/** @import { Context } from "./brush.js" */
/** @import { Pose } from "./wizard.js" */

/** @typedef {(ctx: Context, pose: Pose, id: number) => void} Portrait */

/** @param {number} id */
const slimeHue = (id) => pick([196, 322, 268, 28], hash(id, 0));

/** @type {Portrait} */
function slime(ctx, { seconds, pace, facing, tint }, id) {
  const hue = slimeHue(id);
  const bounce = Math.sin(seconds * 8);
  const stretch = 1 + bounce * (0.04 + 0.12 * pace);
  ctx.translate(0, FOOT - Math.max(bounce, 0) * 0.25 * pace);
  ctx.scale(1 / stretch, stretch);
  ctx.beginPath();
  ctx.moveTo(0, 0.06);
  ctx.bezierCurveTo(-0.9, 0.1, -0.62, -0.78, -0.06, -0.88);
  ctx.quadraticCurveTo(0.04, -1.06, 0.1, -0.87);
  ctx.bezierCurveTo(0.62, -0.76, 0.9, 0.1, 0, 0.06);
  fill(ctx, tint(hsl(hue, 78, 64)));
  outline(ctx, hsl(hue, 55, 24));
  oval(ctx, tint(hsl(hue, 85, 74)), 0, -0.13, 0.42, 0.13);
  oval(ctx, "rgb(255 255 255 / 0.8)", -0.25, -0.62, 0.13, 0.07, -0.7);
  const [x, y] = [Math.cos(facing) * 0.14, -0.4 + Math.sin(facing) * 0.06];
  for (const side of [-1, 1]) {
    oval(ctx, INK, x + side * 0.18, y, 0.065, 0.095);
    oval(ctx, "#fff", x + side * 0.18 - 0.015, y - 0.035, 0.025);
  }
  line(ctx, INK, 0.04, [x - 0.06, y + 0.13, x, y + 0.17, x + 0.06, y + 0.13]);
}

/** @type {Portrait} */
function wolf(ctx, { seconds, stride, pace, facing, tint }) {
  const [fur, dark, pale] = ["#8189a3", "#565c78", "#e3e4ec"].map(tint);
  if (Math.cos(facing) < 0) ctx.scale(-1, 1);
  ctx.rotate(Math.sin(facing) * 0.25 * pace);
  /** @type {(x: number, phase: number, colour: string) => void} */
  const leg = (x, phase, colour) => {
    const bones = [x, 0.05, x + Math.sin(stride + phase) * 0.24 * pace, FOOT];
    line(ctx, INK, 0.23, bones);
    line(ctx, colour, 0.13, bones);
  };
  leg(-0.26, 0.8, dark);
  leg(0.36, 3.9, dark);
  ctx.translate(0, -Math.abs(Math.sin(stride)) * 0.07 * pace);
  const wag = 0.6 - pace * 0.4 + Math.sin(seconds * 5) * 0.15;
  const [tailX, tailY] = [-0.5 - Math.cos(wag) * 0.26, -0.16 - Math.sin(wag) * 0.26];
  oval(ctx, fur, tailX, tailY, 0.34, 0.14, wag);
  outline(ctx);
  oval(ctx, pale, tailX - Math.cos(wag) * 0.19, tailY - Math.sin(wag) * 0.19, 0.12, 0.08, wag);
  leg(-0.4, 0, fur);
  leg(0.22, 3.1, fur);
  oval(ctx, fur, -0.04, -0.08, 0.56, 0.3);
  outline(ctx);
  oval(ctx, dark, -0.1, -0.23, 0.38, 0.12);
  shape(ctx, pale, [0.2, -0.15, 0.56, -0.15, 0.47, 0.08, 0.38, 0.04, 0.3, 0.19, 0.22, 0.03]);
  ctx.translate(0.46, -0.32 + Math.sin(seconds * 2) * 0.015);
  shape(ctx, dark, [0, -0.2, 0.12, -0.52, 0.22, -0.14]);
  outline(ctx, INK, 0.05);
  shape(ctx, fur, [
    -0.3, 0.14, -0.24, -0.12, -0.2, -0.52, 0.02, -0.25, 0.2, -0.18, 0.3, -0.04, 0.52, 0.02, 0.46,
    0.18, 0.06, 0.27,
  ]);
  outline(ctx);
  shape(ctx, pale, [0.02, 0.12, 0.46, 0.08, 0.43, 0.15, 0.06, 0.23]);
  oval(ctx, INK, 0.5, 0.03, 0.06);
  shape(ctx, "#ffd84d", [0.03, -0.12, 0.22, -0.04, 0.07, 0.01]);
  outline(ctx, INK, 0.03);
}

/** @type {Portrait} */
function golem(ctx, { seconds, stride, pace, facing, tint }) {
  const [stone, dark, pale, moss] = ["#8f8a92", "#6a6678", "#b5b0ae", "#74a850"].map(tint);
  const swing = Math.sin(stride * 0.6) * pace;
  const look = Math.cos(facing) * 0.13;
  for (const side of [-1, 1]) {
    slab(ctx, dark, side * 0.36 - 0.25, 0.25 - Math.max(0, swing * side) * 0.16, 0.5, 0.6, 0.14);
    outline(ctx, INK, 0.07);
  }
  ctx.translate(0, Math.sin(seconds * 1.5) * 0.03);
  ctx.rotate(swing * 0.07);
  const torso = [-0.52, 0.45, -0.82, -0.45, -0.55, -0.88, 0.55, -0.88, 0.82, -0.45, 0.52, 0.45];
  shape(ctx, stone, torso);
  outline(ctx, INK, 0.07);
  shape(ctx, dark, [-0.49, 0.42, -0.6, 0.1, 0.1, 0.22, 0.66, -0.08, 0.49, 0.42]);
  glow(ctx, "255 160 60", look, -0.2, 0.7, 0.65 + 0.25 * Math.sin(seconds * 3));
  shape(ctx, "#ffd27a", [look, -0.44, look + 0.17, -0.2, look, 0.04, look - 0.17, -0.2]);
  outline(ctx, "#c9622a", 0.05);
  for (const side of [-1, 1]) {
    const x = side * 0.9;
    slab(ctx, stone, x + side * 0.06 - 0.26, -0.28 + swing * side * 0.18, 0.52, 0.78, 0.18);
    outline(ctx, INK, 0.07);
    oval(ctx, pale, x - side * 0.06, -0.56, 0.36, 0.32);
    outline(ctx, INK, 0.07);
    oval(ctx, moss, x - side * 0.1, -0.72, 0.24, 0.12, side * 0.3);
  }
  slab(ctx, pale, look - 0.36, -1.3, 0.72, 0.64, 0.18);
  outline(ctx, INK, 0.07);
  oval(ctx, moss, look - 0.08, -1.26, 0.28, 0.1);
  slab(ctx, INK, look * 1.5 - 0.26, -1.06, 0.52, 0.2, 0.08);
  for (const side of [-1, 1]) oval(ctx, "#ffc35c", look * 1.5 + side * 0.13, -0.96, 0.065, 0.055);
}

/**
 * @typedef {object} Species
 * @property {Portrait} draw
 * @property {number} top How far above its position it reaches, in metres.
 * @property {(id: number) => string} debris The colour that flies when it is hit.
 */

/** @type {Record<string, Species>} */
const SPECIES = {
  slime: { draw: slime, top: 0.8, debris: (id) => hsl(slimeHue(id), 78, 66) },
  wolf: { draw: wolf, top: 0.95, debris: () => "#c3c7d8" },
  golem: { draw: golem, top: 1.45, debris: () => "#a39ea4" },
};

/** A species that the page has no picture of is drawn as a slime. @param {string} name */
export const speciesOf = (name) => (Object.hasOwn(SPECIES, name) ? SPECIES[name] : SPECIES.slime);
