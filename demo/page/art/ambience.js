// The small movements that keep the scenery alive. Each is a function of time and holds no state.

import { TAU, distance, touches } from "../geometry.js";
import { fill, glow, line, outline, oval } from "./brush.js";
import { chimneyOf } from "./house.js";
import { hash, pick, scatter } from "./noise.js";
import { drawPortal, isPortal } from "./portal.js";

/** @import { DrawnMap, Place, Wall } from "../view/drawn-map.js" */
/** @import { Camera } from "../view/camera.js" */
/** @import { Context } from "./brush.js" */

/** @type {(ctx: Context, hearth: Place, seconds: number) => void} */
function flames(ctx, { x, y }, seconds) {
  glow(ctx, "255 176 70", x, y - 0.2, 3 + 0.15 * Math.sin(seconds * 9), 0.55);
  ["#f2552c", "#ffa030", "#ffe98a"].forEach((colour, layer) => {
    const size = 1 - layer * 0.28;
    const lean = Math.sin(seconds * 7 + layer) * 0.16;
    const tip = y - size * (1.25 + 0.16 * Math.sin(seconds * 11 + layer * 2));
    ctx.beginPath();
    ctx.moveTo(x + lean, tip);
    ctx.bezierCurveTo(x + 0.2 * size, y - 0.7 * size, x + 0.85 * size, y + 0.1, x, y + 0.14);
    ctx.bezierCurveTo(x - 0.85 * size, y + 0.1, x - 0.2 * size, y - 0.7 * size, x + lean, tip);
    fill(ctx, colour);
  });
  for (let ember = 0; ember < 5; ember++) {
    const age = (seconds * 0.6 + ember / 5) % 1;
    const drift = Math.sin(age * 6 + ember * 2) * 0.35;
    oval(ctx, "#ffd36b", x + drift, y - 0.7 - age * 1.7, 0.07 * (1 - age));
  }
}

/** @type {(ctx: Context, fountain: Wall, seconds: number) => void} */
function spray(ctx, { x, y, radius }, seconds) {
  for (let ring = 0; ring < 2; ring++) {
    const age = (seconds * 0.4 + ring / 2) % 1;
    ctx.beginPath();
    const reach = radius * (0.42 + 0.28 * age);
    ctx.ellipse(x, y + 0.1, reach, reach * 0.85, 0, -0.7, Math.PI + 0.7);
    outline(ctx, `rgb(255 255 255 / ${0.6 * (1 - age)})`, 0.05);
  }
  line(ctx, "#e4fbff", 0.16, [x, y - 0.75, x, y - 1.6 - 0.08 * Math.sin(seconds * 8)]);
  for (let drop = 0; drop < 36; drop++) {
    const age = (seconds * 0.7 + hash(drop, 0)) % 1;
    const [angle, out] = [(drop / 12) * TAU, age * radius * 0.55];
    const height = 1.55 + 2.6 * age - 4.15 * age * age;
    const [dx, dy] = [Math.cos(angle) * out, Math.sin(angle) * out * 0.8 - height];
    oval(ctx, drop % 2 ? "#f2feff" : "#b5ecfa", x + dx, y + dy, 0.06, 0.08);
  }
}

/**
 * What moves at the height of bodies.
 * @type {(camera: Camera, drawnMap: DrawnMap, seconds: number) => void}
 */
export function drawGroundLife(camera, drawnMap, seconds) {
  const ctx = camera.inMetres();
  for (const place of drawnMap.placesNear(camera.view, 3)) {
    if (place.tag === "campfire") flames(ctx, place, seconds);
    if (isPortal(place)) drawPortal(ctx, place, seconds);
    if (place.tag !== "pond") continue;
    const { x, y, radius } = place;
    const box = { left: x - radius, top: y - radius, right: x + radius, bottom: y + radius };
    scatter(box, { cell: 2, margin: 0, salt: 9 }, (x, y, dice) => {
      const swell = Math.sin(seconds * 1.3 + dice(0, TAU));
      if (swell < 0 || distance(place, { x, y }) > radius - 1) return;
      const half = 0.3 * swell;
      line(ctx, `rgb(255 255 255 / ${0.55 * swell})`, 0.06, [x - half, y, x + half, y]);
    });
  }
  for (const wall of drawnMap.wallsNear(camera.view, 2)) {
    if (wall.tag === "fountain") spray(ctx, wall, seconds);
  }
}

/** Smoke, butterflies and fireflies. @type {typeof drawGroundLife} */
export function drawAirLife(camera, drawnMap, seconds) {
  if (drawnMap.isCrypt) return;
  const ctx = camera.inMetres();
  for (const house of drawnMap.wallsNear(camera.view, 4).filter(({ tag }) => tag === "house")) {
    const { x, y } = chimneyOf(house);
    for (let puff = 0; puff < 5; puff++) {
      const age = (seconds * 0.16 + puff / 5 + hash(x, y)) % 1;
      const drift = age * age * 1.6 + Math.sin(age * 7 + puff) * 0.12;
      const colour = `rgb(255 252 246 / ${0.5 * (1 - age)})`;
      oval(ctx, colour, x + drift, y - age * 2.8, 0.16 + age * 0.5);
    }
  }
  scatter(camera.view, { cell: 9, margin: 3, salt: 10 }, (homeX, homeY, dice) => {
    const time = seconds * dice(0.3, 0.5) + dice(0, 100);
    const x = homeX + 2.4 * Math.sin(time) + 0.5 * Math.sin(time * 3.7);
    const y = homeY + 1.8 * Math.cos(time * 0.7) + 0.3 * Math.sin(time * 5.3);
    const home = { x: homeX, y: homeY };
    if (!touches(camera.view, { x, y }, 1) || drawnMap.isIn("ruins", home)) return;
    if (drawnMap.isIn("forest", home) || drawnMap.isIn("marsh", home)) {
      glow(ctx, "230 255 140", x, y, 0.5, 0.5 + 0.5 * Math.sin(time * 6));
      oval(ctx, "#f8ffc8", x, y, 0.045);
    } else {
      const colour = pick(["#fffaf0", "#ffe066", "#a5d8ff", "#ffb27a"], dice());
      const span = 0.03 + 0.09 * Math.abs(Math.sin(time * 30));
      for (const side of [-1, 1]) oval(ctx, colour, x + side * span, y, span, 0.13, side * 0.35);
      line(ctx, "#4a3a38", 0.035, [x, y - 0.07, x, y + 0.09]);
    }
  });
}
