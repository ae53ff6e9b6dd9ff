// The ground: a map's extent, landmarks, walls and zone borders.

import { drawGround, drawWalls, drawZoneBorders, traceCircle } from "./shared/draw.js";

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {import("./shared/camera.js").Camera} camera
 * @param {import("./clip.js").Layout} layout
 */
export function drawMap(pen, camera, layout) {
  drawGround(pen, camera, layout);

  pen.fillStyle = "#6f9f7f12";
  for (const { at, radius } of layout.landmarks) {
    const centre = camera.toScreen(at);
    if (!camera.shows(centre, radius * camera.scale)) continue;
    traceCircle(pen, centre, Math.max(radius * camera.scale, 1));
    pen.fill();
  }

  drawWalls(pen, camera, layout);
  drawZoneBorders(pen, camera, layout);

  pen.fillStyle = "#7f9f8a";
  pen.textAlign = "center";
  for (const { name, at, radius } of layout.landmarks) {
    const { x, y } = camera.toScreen(at);
    if (name) pen.fillText(name, x, y - radius * camera.scale - 4);
  }
}
