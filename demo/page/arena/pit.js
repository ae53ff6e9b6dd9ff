// The arena's ground: a stone floor in a lake of lava, drawn in metres from its middle.

import { INK, glow, hsl, line, outline, oval, shape, flat, slab, star } from "../art/brush.js";
import { hash } from "../art/noise.js";
import { TAU, towards } from "../geometry.js";

/** @import { Context } from "../art/brush.js" */
/** @import { Camera } from "../view/camera.js" */

const MIDDLE = { x: 0, y: 0 };
/** Just beyond where a wizard can be thrown. */
export const RIM = 10.6;
const COURSE = 1.22;
const PILLARS = 16;

/** @type {(ctx: Context, camera: Camera) => void} */
function drawCave(ctx, { view: { left, top, right, bottom } }) {
  slab(ctx, "#241c33", left, top, right - left, bottom - top);
  for (let rock = 0; rock < 70; rock++) {
    const { x, y } = towards(MIDDLE, hash(rock, 1) * TAU, RIM + 1.6 + hash(rock, 2) * 11);
    const size = 0.3 + hash(rock, 3) * 0.8;
    oval(ctx, "#1c1629", x + 0.1, y + 0.18, size, size * 0.6);
    oval(ctx, hsl(262, 22, 19 + hash(rock, 4) * 6), x, y, size, size * 0.62);
  }
  oval(ctx, "#3b2638", 0, 0, RIM + 1.3);
  oval(ctx, "#5b566e", 0, 0, RIM + 0.55);
  outline(ctx, INK, 0.1);
}

/** @type {(ctx: Context, floor: number, seconds: number) => void} */
function drawLava(ctx, floor, seconds) {
  oval(ctx, "#c93a22", 0, 0, RIM);
  outline(ctx, INK, 0.1);
  oval(ctx, "#ea5a24", 0, 0, RIM - 0.45);
  oval(ctx, "#ff8a30", 0, 0, floor + 0.85 + 0.08 * Math.sin(seconds * 2));
  for (let blob = 0; blob < 110; blob++) {
    const out = Math.sqrt(hash(blob, 5)) * (RIM - 0.7);
    if (out < floor) continue;
    const { x, y } = towards(MIDDLE, hash(blob, 6) * TAU + seconds * 0.03, out);
    const age = (seconds * 0.3 + hash(blob, 7)) % 1;
    const size = (0.2 + 0.35 * hash(blob, 8)) * Math.sin(age * Math.PI);
    oval(ctx, blob % 3 ? "#ffb648" : "#b02f20", x, y, size, size * 0.6);
  }
  oval(ctx, "#ffd86a", 0, 0, floor + 0.28);
}

/** @type {(ctx: Context, floor: number) => void} */
function drawFloor(ctx, floor) {
  for (let course = Math.ceil(floor / COURSE) - 1; course >= 0; course--) {
    const [inner, outer] = [course * COURSE, Math.min((course + 1) * COURSE, floor)];
    oval(ctx, course === 4 ? "#77699a" : hsl(252, 15, course % 2 ? 47 : 50), 0, 0, outer);
    outline(ctx, "#57516f", 0.06);
    ctx.beginPath();
    for (let joint = 0; joint < course * 6; joint++) {
      const angle = ((joint + course / 2) / (course * 6)) * TAU;
      const [from, to] = [towards(MIDDLE, angle, inner), towards(MIDDLE, angle, outer)];
      ctx.moveTo(from.x, from.y);
      ctx.lineTo(to.x, to.y);
    }
    ctx.stroke();
  }
  for (let point = 0; point < 8; point++) {
    const angle = (point / 8) * TAU;
    const tip = towards(MIDDLE, angle, Math.min(point % 2 ? 2.2 : 3.4, floor));
    for (const side of [-1, 1]) {
      const shoulder = towards(MIDDLE, angle + (side * TAU) / 16, Math.min(1.1, floor));
      const colour = side < 0 ? "rgb(50 36 90 / 0.25)" : "rgb(234 220 255 / 0.25)";
      shape(ctx, colour, flat([MIDDLE, shoulder, tip]));
    }
  }
  oval(ctx, null, 0, 0, floor);
  outline(ctx, "#4a2a34", 0.16);
}

/** @type {(camera: Camera, floor: number, seconds: number) => void} */
export function drawPit(camera, floor, seconds) {
  const ctx = camera.inMetres();
  drawCave(ctx, camera);
  drawLava(ctx, floor, seconds);
  drawFloor(ctx, floor);
  for (let pillar = 0; pillar < PILLARS; pillar++) {
    const { x, y } = towards(MIDDLE, ((pillar + 0.5) / PILLARS) * TAU, RIM + 0.35);
    slab(ctx, "#8d88a3", x - 0.3, y - 0.7, 0.6, 0.95, 0.18);
    outline(ctx, INK, 0.07);
    line(ctx, "#6f6a88", 0.08, [x - 0.18, y + 0.1, x + 0.18, y + 0.1]);
    glow(ctx, "255 170 80", x, y - 0.3, 0.8, 0.6);
    star(ctx, "#fff3b8", x, y - 0.3, 0.2 + 0.05 * Math.sin(seconds * 3 + pillar));
  }
}
