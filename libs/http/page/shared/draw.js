// Drawing on a canvas: simple shapes, and the layers of a map seen from above.

/** @import { Camera, Point } from "./camera.js" */

/** @typedef {{ min: number[], max: number[], zone_size: number, walls: { points: number[][] }[] }} MapLayout */

/** Closer together than this many pixels, zone borders would hide the map. */
const MIN_ZONE_PIXELS = 8;

/**
 * Clears a canvas, to be drawn on in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 * @param {number} fontPixels
 */
export function clear(canvas, fontPixels) {
  const width = Math.round(canvas.clientWidth * devicePixelRatio);
  const height = Math.round(canvas.clientHeight * devicePixelRatio);
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, canvas.clientWidth, canvas.clientHeight);
  pen.font = `${fontPixels}px system-ui, sans-serif`;
  return pen;
}

/** Begins a path, to fill or stroke. @type {(pen: CanvasRenderingContext2D, centre: Point, radius: number) => void} */
export function traceCircle(pen, { x, y }, radius) {
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
}

/** @type {(pen: CanvasRenderingContext2D, camera: Camera, map: MapLayout) => void} */
export function drawGround(pen, camera, map) {
  const [min, max] = [camera.toScreen(map.min), camera.toScreen(map.max)];
  pen.fillStyle = "#0a0c10";
  pen.fillRect(0, 0, camera.width, camera.height);
  pen.fillStyle = "#11161d";
  pen.fillRect(min.x, min.y, max.x - min.x, max.y - min.y);
}

/** @type {(pen: CanvasRenderingContext2D, camera: Camera, map: MapLayout) => void} */
export function drawWalls(pen, camera, { walls }) {
  pen.lineWidth = 1;
  pen.fillStyle = "#313a48";
  pen.strokeStyle = "#536076";
  for (const { points } of walls) {
    pen.beginPath();
    for (const { x, y } of points.map((point) => camera.toScreen(point))) pen.lineTo(x, y);
    pen.closePath();
    pen.fill();
    pen.stroke();
  }
}

/** @type {(pen: CanvasRenderingContext2D, camera: Camera, map: MapLayout) => void} */
export function drawZoneBorders(pen, camera, map) {
  const [min, max] = [camera.toScreen(map.min), camera.toScreen(map.max)];
  const [width, height] = [max.x - min.x, max.y - min.y];
  pen.lineWidth = 1;
  pen.fillStyle = pen.strokeStyle = "#7d9cff50";
  pen.strokeRect(min.x, min.y, width, height);
  const side = map.zone_size * camera.scale;
  if (side < MIN_ZONE_PIXELS) return;
  for (let x = min.x + side; x < Math.min(max.x - 1, camera.width); x += side) {
    pen.fillRect(Math.round(x), min.y, 1, height);
  }
  for (let y = min.y + side; y < Math.min(max.y - 1, camera.height); y += side) {
    pen.fillRect(min.x, Math.round(y), width, 1);
  }
}
