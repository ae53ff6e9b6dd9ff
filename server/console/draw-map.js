// A map from above: zones shaded by how full they are, walls, and a dot for each entity.

import { count, roundStep } from "./format.js";

/** @import { Dot, MapData } from "./answers.js" */
/** @import { Camera } from "./camera.js" */

const PLAYER = "#5fd69a";
const OTHERS = ["#ff8585", "#ffc857", "#c39bff", "#ff9f57", "#6cb6ff", "#e8e2d4", "#ff7ae0", "#5ee6f2"];
/** A zone that is fewer pixels across has no room for its border, or for its count. */
const [LEAST_BORDERED, LEAST_COUNTED] = [8, 36];

/** @type {(survey: MapData, kind: number) => string} */
export function colourOf({ player_kind }, kind) {
  if (kind === player_kind) return PLAYER;
  const index = kind > player_kind ? kind - 1 : kind;
  return OTHERS[index] ?? `hsl(${(index * 137) % 360} 60% 70%)`;
}

/** @type {(pen: CanvasRenderingContext2D, camera: Camera, survey: MapData, dots: Dot[]) => void} */
export function drawMap(pen, camera, survey, dots) {
  pen.fillStyle = "#0a0c10";
  pen.fillRect(0, 0, camera.width, camera.height);
  drawGround(pen, camera, survey);
  drawDots(pen, camera, survey, dots);
  drawCounts(pen, camera, survey);
  drawScale(pen, camera);
}

/** @type {(pen: CanvasRenderingContext2D, camera: Camera, survey: MapData) => void} */
function drawGround(pen, camera, { min, max, zone_size, zones, walls }) {
  const [from, to] = [camera.toScreen(min[0], min[1]), camera.toScreen(max[0], max[1])];
  const side = zone_size * camera.scale;
  pen.fillStyle = "#11161d";
  pen.fillRect(from.x, from.y, to.x - from.x, to.y - from.y);

  const fullest = zones.reduce((most, { entities }) => Math.max(most, entities), 1);
  for (const zone of zones) {
    const [x, y] = [from.x + zone.x * side, from.y + zone.y * side];
    pen.fillStyle = `rgb(80 140 255 / ${(0.16 * zone.entities) / fullest})`;
    pen.fillRect(x, y, Math.min(side, to.x - x), Math.min(side, to.y - y));
  }

  pen.fillStyle = "#364052";
  for (const { points } of walls) {
    pen.beginPath();
    for (const point of points) {
      const { x, y } = camera.toScreen(point[0], point[1]);
      pen.lineTo(x, y);
    }
    pen.fill();
  }

  pen.lineWidth = 1;
  pen.strokeStyle = "#7d9cff50";
  pen.strokeRect(from.x, from.y, to.x - from.x, to.y - from.y);
  if (side < LEAST_BORDERED) return;
  pen.fillStyle = pen.strokeStyle;
  for (let x = from.x + side; x < to.x - 1; x += side) pen.fillRect(Math.round(x), from.y, 1, to.y - from.y);
  for (let y = from.y + side; y < to.y - 1; y += side) pen.fillRect(from.x, Math.round(y), to.x - from.x, 1);
}

/** @type {(pen: CanvasRenderingContext2D, camera: Camera, survey: MapData, dots: Dot[]) => void} */
function drawDots(pen, camera, survey, dots) {
  const size = Math.max(camera.scale * 350, dots.length > 2000 ? 1 : 2);
  // Players come first, and belong on top.
  for (const [, kind, ...at] of [...dots].reverse()) {
    const { x, y } = camera.toScreen(...at);
    const radius = kind === survey.player_kind ? size * 1.4 : size;
    if (x < -radius || y < -radius || x > camera.width + radius || y > camera.height + radius) continue;
    pen.fillStyle = colourOf(survey, kind);
    pen.beginPath();
    pen.arc(x, y, radius, 0, 2 * Math.PI);
    pen.fill();
  }
}

/** @type {(pen: CanvasRenderingContext2D, camera: Camera, survey: MapData) => void} */
function drawCounts(pen, camera, { min, max, zone_size, zones }) {
  const side = zone_size * camera.scale;
  if (side < LEAST_COUNTED) return;
  const end = camera.toScreen(max[0], max[1]);
  for (const zone of zones) {
    const { x, y } = camera.toScreen(min[0] + zone.x * zone_size, min[1] + zone.y * zone_size);
    // A count stays in sight for as long as enough of its zone does.
    const room = Math.min(x + side, y + side, end.x, end.y);
    if (room < LEAST_COUNTED || x > camera.width || y > camera.height) continue;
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
  const { x, y } = camera.toScreen(...at);
  const radius = Math.max(camera.scale * 490, 3) + 4;
  pen.lineWidth = 1.5;
  pen.strokeStyle = "#fff";
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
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
