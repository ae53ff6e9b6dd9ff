// Darkness: a sheet over the picture, in which fires and players cut holes.

import { penOf } from "./brush.js";
import { METRE, readSky } from "./rules.js";

/** @import { Pen } from "./brush.js" */
/** @import { Entity, World } from "./zonecast.js" */

/** @type {Record<string, number>} How far each kind lights, in metres. */
const LIGHTS = { fire: 8, player: 4.5 };
const TWILIGHT_SECONDS = 6;
/** Light has no sharp edges, so a sheet of this part of the screen's size looks the same and is far cheaper. */
const DETAIL = 1 / 6;

const sheet = penOf(document.createElement("canvas"));

/** @type {(at: {x: number, y: number}, radius: number, rgb: string, alpha: number) => void} */
function glow({ x, y }, radius, rgb, alpha) {
  const light = sheet.createRadialGradient(x, y, radius * 0.2, x, y, radius);
  for (const part of [0, 0.25, 0.5, 0.75, 1]) {
    light.addColorStop(part, `rgb(${rgb} / ${(alpha * (1 + Math.cos(part * Math.PI))) / 2})`);
  }
  sheet.fillStyle = light;
  sheet.fillRect(x - radius, y - radius, 2 * radius, 2 * radius);
}

/** @type {(pen: Pen, world: World, entities: Entity[], seconds: number) => void} */
export function drawNight(pen, world, entities, seconds) {
  const { isNight, secondsLeft } = readSky(world);
  const twilight = Math.min(secondsLeft / TWILIGHT_SECONDS, 1);
  const darkness = isNight ? twilight : 1 - twilight;
  if (darkness === 0) return;

  const { width, height } = pen.canvas;
  // Giving a canvas a size also clears it.
  Object.assign(sheet.canvas, { width: Math.ceil(width * DETAIL), height: Math.ceil(height * DETAIL) });
  sheet.fillStyle = `rgb(${8 + 130 * (1 - darkness)} 12 38 / 0.93)`;
  sheet.fillRect(0, 0, width, height);
  sheet.setTransform(new DOMMatrix().scale(DETAIL).multiply(pen.getTransform()));
  for (const { id, kind, position } of entities.filter(({ kind }) => kind in LIGHTS)) {
    const at = { x: position.x / METRE, y: position.y / METRE };
    const radius = LIGHTS[kind] + (kind === "fire" ? 0.15 * Math.sin(seconds * 9 + id) : 0);
    sheet.globalCompositeOperation = "destination-out";
    glow(at, radius, "0 0 0", kind === "fire" ? 1 : 0.75);
    sheet.globalCompositeOperation = "source-over";
    if (kind === "fire") glow(at, radius * 0.8, "255 130 40", 0.3);
  }

  pen.save();
  pen.resetTransform();
  pen.globalAlpha = darkness;
  pen.drawImage(sheet.canvas, 0, 0, sheet.canvas.width / DETAIL, sheet.canvas.height / DETAIL);
  pen.restore();
}
