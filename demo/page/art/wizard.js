// A player's character, drawn around the origin in metres.

import { FOOT, INK, fill, glow, hsl, line, outline, oval, slab, star } from "./brush.js";
import { hash, pick } from "./noise.js";

/** @import { Context } from "./brush.js" */

/**
 * @typedef {object} Pose
 * @property {number} seconds A clock for idle movement, different for each body.
 * @property {number} stride Radians through the walk cycle.
 * @property {number} pace From 0 standing to 1 running.
 * @property {number} facing
 * @property {number} recoil From 1 at a shot down to 0.
 * @property {(colour: string) => string} tint Turns every colour white during a hit.
 */

/** No greens, which would be lost in the grass. */
const ROBE_HUES = [2, 18, 38, 186, 204, 222, 246, 272, 300, 334];
const SKINS = ["#ffdcb8", "#f3c398", "#d9a070", "#a9714b"];
const HAIRS = ["#5a3826", "#e8b552", "#b9502c", "#322a3a", "#ece8e4"];

/** A name always gets the same look, on every screen. @param {string} name */
export function lookOf(name) {
  let seed = 0;
  for (const letter of name) seed = (seed * 31 + (letter.codePointAt(0) ?? 0)) % 1_000_003;
  const [hue, skin] = [pick(ROBE_HUES, hash(seed, 1)), pick(SKINS, hash(seed, 2))];
  return { hue, skin, hair: pick(HAIRS, hash(seed, 3)) };
}

/** @type {(seconds: number, facing: number) => Pose} */
export const standing = (seconds, facing) => {
  return { seconds, facing, stride: 0, pace: 0, recoil: 0, tint: (colour) => colour };
};

/** @type {(ctx: Context, pose: Pose, skin: string) => void} */
function drawStaff(ctx, { facing, recoil, stride, pace, seconds, tint }, skin) {
  ctx.save();
  ctx.translate(0.5, 0.02 + Math.sin(facing) * 0.1);
  const pointing = Math.atan2(Math.sin(facing), Math.abs(Math.cos(facing))) + Math.PI / 2;
  ctx.rotate(0.14 + Math.sin(stride) * 0.16 * pace + Math.min(recoil * 1.6, 1) * (pointing - 0.14));
  line(ctx, INK, 0.17, [0, 0.38, 0, -0.72]);
  line(ctx, tint("#b07c48"), 0.08, [0, 0.38, 0, -0.72]);
  glow(ctx, "255 236 160", 0, -0.82, 0.42 + 0.05 * Math.sin(seconds * 4) + recoil * 0.5);
  oval(ctx, "#fff3b8", 0, -0.82, 0.13);
  outline(ctx, "#b9792a", 0.045);
  oval(ctx, tint(skin), 0, 0, 0.11);
  outline(ctx, INK, 0.045);
  ctx.restore();
}

/** @type {(ctx: Context, pose: Pose, name: string) => void} */
export function drawWizard(ctx, pose, name) {
  const { seconds, stride, pace, facing, tint } = pose;
  const { hue, skin, hair } = lookOf(name);
  /** @param {number} lightness */
  const cloth = (lightness) => tint(hsl(hue, 66, lightness));
  const away = Math.sin(facing) < -0.5;
  const turn = Math.abs(Math.cos(facing)) * 0.12;
  const step = Math.sin(stride) * pace;
  ctx.save();
  if (Math.cos(facing) < -0.01) ctx.scale(-1, 1);

  for (const side of [-1, 1]) {
    const lift = Math.max(0, Math.cos(stride) * side) * 0.12 * pace;
    oval(ctx, tint("#5b3b2c"), side * (0.17 + step * 0.12), FOOT - lift, 0.15, 0.1);
    outline(ctx, INK, 0.05);
  }
  ctx.translate(0, -Math.abs(step) * 0.09 + Math.sin(seconds * 2.4) * 0.015);
  ctx.rotate(pace * turn * 0.7);
  if (away) drawStaff(ctx, pose, skin);

  ctx.beginPath();
  ctx.moveTo(-0.24, -0.32);
  ctx.quadraticCurveTo(-0.4, -0.05, -0.46 - pace * 0.06, 0.27);
  ctx.quadraticCurveTo(0, 0.46, 0.44, 0.27);
  ctx.quadraticCurveTo(0.4, -0.05, 0.24, -0.32);
  fill(ctx, cloth(54));
  outline(ctx);
  line(ctx, cloth(42), 0.09, [-0.35, 0.22, 0, 0.3, 0.34, 0.22]);
  line(ctx, tint("#6b4630"), 0.08, [-0.32, 0.02, 0, 0.07, 0.32, 0.02]);
  if (!away) slab(ctx, "#ffd45e", turn - 0.07, 0, 0.14, 0.13, 0.03);

  oval(ctx, tint(hair), -turn * 0.3, -0.46, 0.39, 0.34);
  outline(ctx);
  if (!away) {
    oval(ctx, tint(skin), turn * 0.5, -0.42, 0.3, 0.27);
    const blink = seconds % 4 < 0.12 ? 0.012 : 0.062;
    for (const side of [-1, 1]) {
      oval(ctx, INK, turn + side * 0.12, -0.41, 0.042, blink);
      oval(ctx, "rgb(255 110 110 / 0.4)", turn * 0.7 + side * 0.19, -0.3, 0.055, 0.035);
    }
  }

  const flop = -0.3 - pace * 0.12 + Math.sin(seconds * 2 + stride) * 0.04;
  oval(ctx, cloth(43), 0, -0.72, 0.6, 0.19);
  outline(ctx);
  ctx.beginPath();
  ctx.moveTo(-0.31, -0.76);
  ctx.quadraticCurveTo(-0.14, -1.12, flop, -1.42);
  ctx.quadraticCurveTo(0.2, -1.36, 0.32, -0.76);
  ctx.quadraticCurveTo(0, -0.62, -0.31, -0.76);
  fill(ctx, cloth(56));
  outline(ctx);
  line(ctx, "#ffd45e", 0.09, [-0.24, -0.82, 0, -0.77, 0.25, -0.82]);
  star(ctx, "#fff6d0", 0.02, -1.06, 0.13);
  if (!away) drawStaff(ctx, pose, skin);
  ctx.restore();
}

/** What marks a fallen player until they respawn. @param {Context} ctx */
export function drawGrave(ctx) {
  oval(ctx, "#7a6248", 0, FOOT, 0.55, 0.18);
  slab(ctx, "#b9bbc6", -0.36, -0.5, 0.72, 0.9, [0.36, 0.36, 0.04, 0.04]);
  outline(ctx);
  line(ctx, "#74778c", 0.08, [0, -0.27, 0, 0.17]);
  line(ctx, "#74778c", 0.08, [-0.15, -0.11, 0.15, -0.11]);
}
