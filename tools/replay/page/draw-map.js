// The ground: a map's extent, landmarks, walls and zone borders.

/** Closer together than this many pixels, borders would hide the map. */
const LEAST_ZONE_PIXELS = 8;

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {import("./camera.js").Camera} camera
 * @param {import("./clip.js").Layout} layout
 */
export function drawMap(pen, camera, layout) {
  const pixel = (/** @type {number[]} */ [x, y]) => camera.toScreen({ x, y });
  const [min, max] = [pixel(layout.min), pixel(layout.max)];
  pen.fillStyle = "#0a0c10";
  pen.fillRect(0, 0, camera.width, camera.height);
  pen.fillStyle = "#12171e";
  pen.fillRect(min.x, min.y, max.x - min.x, max.y - min.y);
  pen.lineWidth = 1;

  pen.fillStyle = "#6f9f7f12";
  for (const { at, radius } of layout.landmarks) {
    const centre = pixel(at);
    if (!camera.shows(centre, radius * camera.scale)) continue;
    pen.beginPath();
    pen.arc(centre.x, centre.y, Math.max(radius * camera.scale, 1), 0, 2 * Math.PI);
    pen.fill();
  }

  pen.fillStyle = "#313a48";
  pen.strokeStyle = "#536076";
  for (const { points } of layout.walls) {
    pen.beginPath();
    for (const { x, y } of points.map(pixel)) pen.lineTo(x, y);
    pen.closePath();
    pen.fill();
    pen.stroke();
  }

  const side = layout.zone_size * camera.scale;
  if (side >= LEAST_ZONE_PIXELS) {
    pen.beginPath();
    for (let x = min.x + side; x < Math.min(max.x - 1, camera.width); x += side) {
      pen.moveTo(x, min.y);
      pen.lineTo(x, max.y);
    }
    for (let y = min.y + side; y < Math.min(max.y - 1, camera.height); y += side) {
      pen.moveTo(min.x, y);
      pen.lineTo(max.x, y);
    }
    pen.strokeStyle = "#7d8cff55";
    pen.stroke();
  }

  pen.fillStyle = "#7f9f8a";
  pen.textAlign = "center";
  for (const { name, at, radius } of layout.landmarks) {
    const { x, y } = pixel(at);
    if (name) pen.fillText(name, x, y - radius * camera.scale - 4);
  }
}
