// A map from above: zones shaded by how full they are, walls, and a dot for each entity.

import { drawGround, drawWalls, drawZoneBorders, traceCircle } from "./shared/draw.js";
import { count, roundStep } from "./shared/format.js";

/** @import { Dot, MapData } from "./responses.js" */
/** @import { Camera } from "./shared/camera.js" */

const PLAYER = "#5fd69a";
const OTHERS = ["#ff8585", "#ffc857", "#c39bff", "#ff9f57", "#6cb6ff", "#e8e2d4", "#ff7ae0", "#5ee6f2"];
/** A zone that is fewer pixels across has no room for its count. */
const MIN_COUNTED_PIXELS = 36;

/** @type {(map: MapData, kind: number) => string} */
export function colourOf({ player_kind }, kind) {
  if (kind === player_kind) return PLAYER;
  const index = kind > player_kind ? kind - 1 : kind;
  return OTHERS[index] ?? `hsl(${(index * 137) % 360} 60% 70%)`;
}

/** @type {(pen: CanvasRenderingContext2D, camera: Camera, map: MapData, dots: Dot[]) => void} */
export function drawMap(pen, camera, map, dots) {
  drawGround(pen, camera, map);
  shadeZones(pen, camera, map);
  drawWalls(pen, camera, map);
  drawZoneBorders(pen, camera, map);
  drawDots(pen, camera, map, dots);
  drawCounts(pen, camera, map);
  drawScale(pen, camera);
}

/** @type {(pen: CanvasRenderingContext2D, camera: Camera, map: MapData) => void} */
function shadeZones(pen, camera, { min, max, zone_size, zones }) {
  const [from, to] = [camera.toScreen(min), camera.toScreen(max)];
  const side = zone_size * camera.scale;
  const fullest = zones.reduce((most, { entities }) => Math.max(most, entities), 1);
  for (const zone of zones) {
    const [x, y] = [from.x + zone.x * side, from.y + zone.y * side];
    pen.fillStyle = `rgb(80 140 255 / ${(0.16 * zone.entities) / fullest})`;
    pen.fillRect(x, y, Math.min(side, to.x - x), Math.min(side, to.y - y));
  }
}

/** @type {(pen: CanvasRenderingContext2D, camera: Camera, map: MapData, dots: Dot[]) => void} */
function drawDots(pen, camera, map, dots) {
  const size = Math.max(camera.scale * 350, dots.length > 2000 ? 1 : 2);
  // Players come first, and belong on top.
  for (const [, kind, ...at] of [...dots].reverse()) {
    const centre = camera.toScreen(at);
    const radius = kind === map.player_kind ? size * 1.4 : size;
    if (!camera.shows(centre, radius)) continue;
    pen.fillStyle = colourOf(map, kind);
    traceCircle(pen, centre, radius);
    pen.fill();
  }
}

/** @type {(pen: CanvasRenderingContext2D, camera: Camera, map: MapData) => void} */
function drawCounts(pen, camera, { min, max, zone_size, zones }) {
  const side = zone_size * camera.scale;
  if (side < MIN_COUNTED_PIXELS) return;
  const end = camera.toScreen(max);
  for (const zone of zones) {
    const { x, y } = camera.toScreen([min[0] + zone.x * zone_size, min[1] + zone.y * zone_size]);
    // A count stays in sight for as long as enough of its zone does.
    const room = Math.min(x + side, y + side, end.x, end.y);
    if (room < MIN_COUNTED_PIXELS || x > camera.width || y > camera.height) continue;
    drawLabel(pen, count(zone.entities), Math.max(x, 0) + 3, Math.max(y, 0) + 3, "#a9bcf5");
  }
}

/** @type {(pen: CanvasRenderingContext2D, camera: Camera) => void} */
function drawScale(pen, { scale, width, height }) {
  const millimetres = roundStep(40 / scale);
  const label = `${millimetres / 1000} m`;
  drawLabel(pen, label, width - pen.measureText(label).width - 16, height - 32, "#93a0b3");
  pen.fillRect(width - 12, height - 13, -millimetres * scale, 2);
}

/** Rings an entity. @type {(pen: CanvasRenderingContext2D, camera: Camera, dot: Dot, label: string) => void} */
export function drawRing(pen, camera, [, , ...at], label) {
  const { x, y } = camera.toScreen(at);
  const radius = Math.max(camera.scale * 490, 3) + 4;
  pen.lineWidth = 1.5;
  pen.strokeStyle = "#fff";
  traceCircle(pen, { x, y }, radius);
  pen.stroke();
  drawLabel(pen, label, x - pen.measureText(label).width / 2 - 4, y - radius - 20, "#fff");
}

/** @type {(pen: CanvasRenderingContext2D, text: string, x: number, y: number, colour: string) => void} */
function drawLabel(pen, text, x, y, colour) {
  pen.fillStyle = "#0a0c10cc";
  pen.fillRect(x, y, pen.measureText(text).width + 8, 16);
  pen.fillStyle = colour;
  pen.fillText(text, x + 4, y + 12);
}
