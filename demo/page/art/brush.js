// The few strokes that all the art is made of.

import { TAU } from "../geometry.js";

/** @import { Point } from "../zonecast.js" */

/** @typedef {CanvasRenderingContext2D} Context */

export const INK = "#2b2238";
export const SHADOW = "rgb(22 48 52 / 0.27)";
export const FONT = 'ui-rounded, "Segoe UI", system-ui, "Liberation Sans", sans-serif';
/**
 * A position is the middle of what is drawn, since that is where players aim. Whatever stands
 * there meets the ground this many metres lower on the screen.
 */
export const FOOT = 0.4;

/** An offscreen canvas. @type {(width: number, height: number, opaque?: boolean) => Context} */
export function sheet(width, height, opaque = false) {
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  const ctx = /** @type {Context} */ (canvas.getContext("2d", { alpha: !opaque }));
  ctx.lineCap = ctx.lineJoin = "round";
  return ctx;
}

/** @type {(hue: number, saturation: number, lightness: number, alpha?: number) => string} */
export const hsl = (hue, saturation, lightness, alpha = 1) =>
  `hsl(${Math.round(hue)} ${Math.round(saturation)}% ${Math.round(lightness)}% / ${alpha})`;

/** @type {(ctx: Context, colour: string) => void} */
export function fill(ctx, colour) {
  ctx.fillStyle = colour;
  ctx.fill();
}

/** Strokes the current path. @type {(ctx: Context, colour?: string, width?: number) => void} */
export function outline(ctx, colour = INK, width = 0.06) {
  ctx.strokeStyle = colour;
  ctx.lineWidth = width;
  ctx.stroke();
}

/**
 * Like the other shapes, this stays the current path, ready for `outline`.
 * @type {(ctx: Context, colour: string | null, x: number, y: number, rx: number, ry?: number,
 *   turn?: number) => void}
 */
export function oval(ctx, colour, x, y, rx, ry = rx, turn = 0) {
  ctx.beginPath();
  ctx.ellipse(x, y, Math.abs(rx), Math.abs(ry), turn, 0, TAU);
  if (colour) fill(ctx, colour);
}

/**
 * @type {(ctx: Context, colour: string, x: number, y: number, width: number, height: number,
 *   corner?: number | number[]) => void}
 */
export function slab(ctx, colour, x, y, width, height, corner = 0) {
  ctx.beginPath();
  ctx.roundRect(x, y, width, height, corner);
  fill(ctx, colour);
}

/** @type {(ctx: Context, coordinates: number[]) => void} */
function trace(ctx, coordinates) {
  ctx.beginPath();
  for (let at = 0; at < coordinates.length; at += 2) {
    ctx.lineTo(coordinates[at], coordinates[at + 1]);
  }
}

/** A polygon from x, y pairs. @type {(ctx: Context, colour: string, corners: number[]) => void} */
export function shape(ctx, colour, corners) {
  trace(ctx, corners);
  ctx.closePath();
  fill(ctx, colour);
}

/** @type {(ctx: Context, colour: string, width: number, coordinates: number[]) => void} */
export function line(ctx, colour, width, coordinates) {
  trace(ctx, coordinates);
  outline(ctx, colour, width);
}

/**
 * Coordinates for `shape` and `line`.
 * @type {(points: Point[], dx?: number, dy?: number) => number[]}
 */
export const flat = (points, dx = 0, dy = 0) => points.flatMap(({ x, y }) => [x + dx, y + dy]);

/**
 * A four-pointed glint.
 * @type {(ctx: Context, colour: string, x: number, y: number, size: number) => void}
 */
export function star(ctx, colour, x, y, size) {
  ctx.beginPath();
  ctx.moveTo(x, y - size);
  for (const [dx, dy] of [[1, 0], [0, 1], [-1, 0], [0, -1]]) {
    ctx.quadraticCurveTo(x, y, x + dx * size, y + dy * size);
  }
  fill(ctx, colour);
}

/** @type {Map<string, HTMLCanvasElement>} By colour: a gradient is dear to make for each frame. */
const glows = new Map();

/**
 * A soft light.
 * @type {(ctx: Context, rgb: string, x: number, y: number, radius: number, alpha?: number) => void}
 */
export function glow(ctx, rgb, x, y, radius, alpha = 1) {
  let image = glows.get(rgb);
  if (!image) {
    const paper = sheet(64, 64);
    const light = paper.createRadialGradient(32, 32, 0, 32, 32, 32);
    for (const at of [0, 0.2, 0.4, 0.6, 0.8, 1]) {
      light.addColorStop(at, `rgb(${rgb} / ${(1 - at) ** 1.7})`);
    }
    paper.fillStyle = light;
    paper.fillRect(0, 0, 64, 64);
    glows.set(rgb, (image = paper.canvas));
  }
  const before = ctx.globalAlpha;
  ctx.globalAlpha = before * alpha;
  ctx.drawImage(image, x - radius, y - radius, 2 * radius, 2 * radius);
  ctx.globalAlpha = before;
}

/**
 * Centred text that reads on any ground. The context must be in pixels.
 * @type {(ctx: Context, text: string, at: Point, size: number, colour: string) => void}
 */
export function caption(ctx, text, { x, y }, size, colour) {
  ctx.font = `700 ${size}px ${FONT}`;
  ctx.textAlign = "center";
  ctx.strokeStyle = INK;
  ctx.lineWidth = size / 4;
  ctx.strokeText(text, x, y);
  ctx.fillStyle = colour;
  ctx.fillText(text, x, y);
}
