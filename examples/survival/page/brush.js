// The few strokes that all the art is made of. The art is drawn in metres.

/** @typedef {CanvasRenderingContext2D} Pen */

export const INK = "#1d2430";
export const SHADOW = "#10301f40";
export const TAU = 2 * Math.PI;

/** @param {HTMLCanvasElement} canvas */
export const penOf = (canvas) => /** @type {Pen} */ (canvas.getContext("2d"));

/** From 0 to 1, and always the same for the same numbers. @type {(a: number, b: number) => number} */
export const noise = (a, b) => Math.abs(Math.sin(a * 127.1 + b * 311.7) * 43758.5) % 1;

/** @type {(pen: Pen, colour: string, x: number, y: number, rx: number, ry?: number) => void} */
export function oval(pen, colour, x, y, rx, ry = rx) {
  pen.fillStyle = colour;
  pen.beginPath();
  pen.ellipse(x, y, rx, ry, 0, 0, TAU);
  pen.fill();
}

/**
 * @type {(pen: Pen, colour: string, x: number, y: number, width: number, height: number,
 *   corners?: number | number[]) => void}
 */
export function box(pen, colour, x, y, width, height, corners = 0) {
  pen.fillStyle = colour;
  pen.beginPath();
  pen.roundRect(x, y, width, height, corners);
  pen.fill();
}

/** @type {(pen: Pen, xy: number[]) => void} */
function trace(pen, xy) {
  pen.beginPath();
  for (let at = 0; at < xy.length; at += 2) pen.lineTo(xy[at], xy[at + 1]);
}

/** Through x, y pairs. @type {(pen: Pen, colour: string, width: number, xy: number[]) => void} */
export function line(pen, colour, width, xy) {
  Object.assign(pen, { strokeStyle: colour, lineWidth: width, lineCap: "round", lineJoin: "round" });
  trace(pen, xy);
  pen.stroke();
}

/** @type {(pen: Pen, colour: string, xy: number[]) => void} */
export function polygon(pen, colour, xy) {
  pen.fillStyle = colour;
  trace(pen, xy);
  pen.fill();
}

/** Centred text that reads on any ground. @type {(pen: Pen, colour: string, text: string, y: number) => void} */
export function caption(pen, colour, text, y) {
  pen.save();
  pen.translate(0, y);
  // Browsers lay out a font of under a pixel badly, so it is set large and scaled down.
  pen.scale(0.02, 0.02);
  Object.assign(pen, { font: "700 16px system-ui, sans-serif", textAlign: "center", lineJoin: "round" });
  Object.assign(pen, { fillStyle: colour, strokeStyle: INK, lineWidth: 4 });
  pen.strokeText(text, 0, 0);
  pen.fillText(text, 0, 0);
  pen.restore();
}
