// How each kind of entity looks. Each is drawn around (0, 0), which is where it stands.

import { INK, SHADOW, TAU, box, line, noise, oval, penOf, polygon } from "./brush.js";
import { drawPlank } from "./ground.js";

/** @import { Pen } from "./brush.js" */
/** @import { Building } from "./rules.js" */

/**
 * @typedef {object} Pose
 * @property {number} id
 * @property {Record<string, any>} state
 * @property {number} facing
 * @property {number} seconds
 * @property {number} stride From -1 to 1 and back while it walks.
 * @property {number} swing From 0 to 1 and back during a swing.
 * @property {boolean} isPassable Whether it is a door that lets this player through.
 * @property {boolean} isNear Whether this player is next to it.
 */

/** How far above its foot the middle of a tree's crown is drawn, in metres. */
export const CROWN_LIFT = 1.1;

/** @type {Pose} */
const STILL = { id: 0, state: {}, facing: 0, seconds: 0, stride: 0, swing: 0, isPassable: true, isNear: false };

/** A clan's members wear one colour. @param {string} name */
function colourOf(name) {
  const hue = [...name].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 360, 0);
  return `hsl(${hue} 65% 52%)`;
}

/** Held at (0, 0), and pointing along x. @type {(pen: Pen, tool: string) => void} */
function drawTool(pen, tool) {
  if (tool === "axe") {
    line(pen, "#8a5a33", 0.09, [-0.12, 0, 0.62, 0]);
    polygon(pen, "#dfe5ee", [0.4, 0.08, 0.58, 0.08, 0.7, -0.3, 0.3, -0.3]);
  } else if (tool === "spear") {
    line(pen, "#8a5a33", 0.07, [-0.45, 0, 0.9, 0]);
    polygon(pen, "#dfe5ee", [0.78, 0, 0.9, -0.12, 1.25, 0, 0.9, 0.12]);
  }
}

/** @type {Record<string, (pen: Pen, pose: Pose) => void>} By what `figureOf` gives. */
export const FIGURES = {
  player(pen, { state, facing, stride, swing }) {
    oval(pen, SHADOW, 0.06, 0.14, 0.48, 0.42);
    pen.rotate(facing);
    for (const side of [-1, 1]) oval(pen, "#4a3526", side * stride * 0.28, side * 0.17, 0.17, 0.11);
    pen.rotate(0.25 - swing * 1.1);
    oval(pen, INK, 0, 0, 0.32, 0.47);
    oval(pen, colourOf(state.clan?.[1] ?? state.name), 0, 0, 0.28, 0.43);
    oval(pen, "#f2c49b", 0.27, -0.33, 0.11);
    oval(pen, "#f2c49b", 0.07, 0, 0.22);
    oval(pen, "#5b3a24", -0.03, 0, 0.2, 0.23);
    pen.translate(0.27 + swing * 0.25, 0.33);
    drawTool(pen, state.tool);
    oval(pen, "#f2c49b", 0, 0, 0.11);
  },

  wolf(pen, { facing, seconds, stride, swing }) {
    oval(pen, SHADOW, 0.06, 0.14, 0.6, 0.42);
    pen.rotate(facing);
    pen.translate(swing * 0.4, 0);
    line(pen, "#474c5c", 0.17, [-0.45, 0, -0.85, 0.14 * Math.sin(seconds * 7)]);
    for (const side of [-1, 1]) {
      oval(pen, "#343845", 0.2 + side * stride * 0.16, side * 0.26, 0.13, 0.08);
      oval(pen, "#343845", -0.35 - side * stride * 0.16, side * 0.24, 0.13, 0.08);
    }
    oval(pen, "#626879", -0.08, 0, 0.52, 0.27);
    oval(pen, "#474c5c", -0.12, 0, 0.4, 0.12);
    polygon(pen, "#8d94a5", [0.2, 0, 0.08, -0.3, 0.42, -0.22, 0.8, -0.06, 0.8, 0.06, 0.42, 0.22, 0.08, 0.3]);
    oval(pen, INK, 0.8, 0, 0.06);
  },

  tree(pen, { id, state, seconds, isNear }) {
    const wood = Math.max(5 - state.taken, 0);
    oval(pen, SHADOW, 0.15, 0.25, wood > 0 ? 1 : 0.55, 0.45);
    oval(pen, "#6b4a2b", 0, 0.14, 0.52, 0.34);
    if (wood === 0) {
      oval(pen, "#dcb67e", 0, -0.02, 0.44, 0.27);
      return oval(pen, "#b98f58", 0, -0.02, 0.2, 0.12);
    }
    box(pen, "#7d5733", -0.27, -0.9, 0.54, 1.2, 0.15);
    // The crown thins out as its wood is taken, and fades so as not to hide the player.
    const size = 0.68 + wood * 0.075;
    const hue = 112 + noise(id, 0) * 40;
    if (isNear) pen.globalAlpha = 0.8;
    pen.translate(0.04 * Math.sin(seconds * 1.3), -CROWN_LIFT);
    pen.scale(size, size);
    for (let leaf = 0; leaf < 7; leaf++) {
      const angle = id + (leaf * TAU) / 7;
      oval(pen, `hsl(${hue} 42% 27%)`, 0.62 * Math.cos(angle), 0.52 * Math.sin(angle), 0.5);
    }
    oval(pen, `hsl(${hue} 42% 34%)`, -0.08, -0.13, 0.82, 0.72);
    oval(pen, `hsl(${hue - 10} 42% 42%)`, -0.28, -0.38, 0.42, 0.32);
    oval(pen, `hsl(${hue - 10} 42% 42%)`, 0.3, -0.1, 0.2, 0.15);
  },

  bush(pen, { state }) {
    oval(pen, SHADOW, 0.06, 0.25, 0.6, 0.3);
    for (const x of [-0.24, 0.24]) oval(pen, "#2f7045", x, 0.05, 0.33);
    oval(pen, "#3f8c52", 0, -0.14, 0.38);
    for (const [x, y] of [[-0.26, 0.04], [0.04, -0.26], [0.26, 0.1]].slice(Math.floor(state.taken * 0.6))) {
      oval(pen, "#e8395f", x, y, 0.12);
      oval(pen, "#ffc2cf", x - 0.04, y - 0.04, 0.035);
    }
  },

  den(pen) {
    oval(pen, "#8a7250", 0, 0.35, 1.4, 0.8);
    box(pen, "#565b6b", -1, -1, 2, 1.65, [1, 1, 0.25, 0.25]);
    oval(pen, "#737a8c", -0.2, -0.62, 0.5, 0.24);
    box(pen, "#12141c", -0.5, -0.25, 1, 0.9, [0.5, 0.5, 0, 0]);
    line(pen, "#f1ead8", 0.08, [0.6, 0.92, 0.95, 0.78]);
    line(pen, "#f1ead8", 0.08, [-0.85, 0.8, -0.6, 0.9]);
  },

  wall(pen) {
    box(pen, SHADOW, -0.45, 0, 1.05, 0.65, 0.1);
    box(pen, "#4f361f", -0.5, -0.85, 1, 1.35, 0.05);
    for (const x of [-0.48, -0.15, 0.18]) {
      box(pen, "#80582f", x, 0.1, 0.3, 0.38, 0.06);
      box(pen, "#c0935a", x, -0.83, 0.3, 0.96, 0.08);
    }
    for (const y of [-0.62, -0.16]) box(pen, "#9a6f3e", -0.5, y, 1, 0.1);
  },

  door(pen, { isPassable, isNear }) {
    box(pen, "#a58a62", -0.5, -0.5, 1, 1);
    for (const x of [-0.5, 0.36]) box(pen, "#4f361f", x, -0.85, 0.14, 1.35, 0.04);
    if (isPassable && isNear) return;
    box(pen, "#a8552f", -0.38, -0.78, 0.76, 1.24, [0.3, 0.3, 0, 0]);
    for (const y of [-0.45, 0.15]) box(pen, "#474c5c", -0.38, y, 0.76, 0.1);
    oval(pen, INK, 0, -0.1, 0.15);
    oval(pen, isPassable ? "#8ff0a4" : "#ff6b5e", 0, -0.1, 0.11);
  },

  fire(pen, { seconds }) {
    oval(pen, "#3b302b", 0, 0.08, 0.42, 0.32);
    for (let stone = 0; stone < 8; stone++) {
      oval(pen, "#9aa1b0", 0.42 * Math.cos((stone * TAU) / 8), 0.08 + 0.32 * Math.sin((stone * TAU) / 8), 0.11, 0.09);
    }
    ["#f0592b", "#ffa630", "#fff0a8"].forEach((colour, layer) => {
      const [width, flicker] = [0.28 - layer * 0.08, Math.sin(seconds * (9 + layer * 3))];
      oval(pen, colour, 0, 0, width);
      polygon(pen, colour, [-width, -0.05, flicker * 0.08, -width * (3 + flicker * 0.4), width, -0.05]);
    });
  },
};

/** Drawn over the darkness, so that a wolf is first seen by its eyes. @type {(pen: Pen, pose: Pose) => void} */
export function drawWolfEyes(pen, { facing, swing }) {
  pen.rotate(facing);
  for (const y of [-0.11, 0.11]) oval(pen, "#ffdf4d", 0.48 + swing * 0.4, y, 0.06, 0.045);
}

/** One that has not been built yet. @type {(pen: Pen, what: Building) => void} */
export function drawBuilding(pen, what) {
  if (what === "plank") drawPlank(pen, -0.5, -0.5);
  else FIGURES[what](pen, STILL);
}

/** For the hotbar. @param {Building | "swing"} slot */
export function makeIcon(slot) {
  const icon = Object.assign(document.createElement("canvas"), { width: 80, height: 80 });
  const pen = penOf(icon);
  if (slot === "swing") {
    pen.setTransform(60, -60, 60, 60, 29, 60);
    drawTool(pen, "axe");
  } else {
    pen.setTransform(52, 0, 0, 52, 40, 48);
    drawBuilding(pen, slot);
  }
  return icon;
}
