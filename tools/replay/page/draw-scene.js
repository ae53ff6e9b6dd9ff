// Draws the map, bodies, the mail between them, and "ghosts", which show where lag
// compensation had rewound them to for a command.

import { drawGround, drawWalls, drawZoneBorders, traceCircle } from "./shared/draw.js";

/** @import { Camera, Point } from "./shared/camera.js" */
/** @import { Body, Clip, Layout } from "./clip.js" */

const [GHOST, MAIL, SELECTED] = ["#5ef2ff", "#ff5fa2", "#ffc857"];
const KIND_COLOURS = ["#7fb4ff", "#ff8a65", "#c5d86d", "#c792ea", "#6fd6a8", "#e0c9a6", "#9fa8da"];
/** A line fades over this many ticks. */
const MAIL_TICKS = 10;
const MIN_RADIUS_PIXELS = 3;
/** Farther out than this many pixels to a millimetre, only the selected body is named. */
const NAMES_FROM_SCALE = 0.006;
const MAX_NAME_LENGTH = 32;

/** @param {number} kind */
export const colourOf = (kind) => KIND_COLOURS[kind % KIND_COLOURS.length];

/**
 * A map's extent, landmarks, walls and zone borders.
 * @param {CanvasRenderingContext2D} pen
 * @param {Camera} camera
 * @param {Layout} layout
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

/**
 * A body's circle on screen.
 * @param {Camera} camera
 * @param {Body} body
 * @param {number} time
 */
export function discOf(camera, body, time) {
  const radius = Math.max(body.shape(time).radius * camera.scale, MIN_RADIUS_PIXELS);
  const { x, y } = body.position(time);
  return { ...camera.toScreen([x, y]), radius };
}

/** @type {(pen: CanvasRenderingContext2D, from: Point, to: Point) => void} */
function drawLine(pen, from, to) {
  pen.beginPath();
  pen.moveTo(from.x, from.y);
  pen.lineTo(to.x, to.y);
  pen.stroke();
}

/** @type {(from: Point, angle: number, length: number) => Point} */
const along = ({ x, y }, angle, length) => {
  return { x: x + Math.cos(angle) * length, y: y + Math.sin(angle) * length };
};

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Camera} camera
 * @param {Body[]} bodies
 * @param {number} time
 * @param {number | null} selected
 */
export function drawBodies(pen, camera, bodies, time, selected) {
  const labels = [];
  pen.lineWidth = 1.5;
  for (const body of bodies) {
    const disc = discOf(camera, body, time);
    if (!camera.shows(disc, disc.radius + 50)) continue;
    pen.fillStyle = pen.strokeStyle = colourOf(body.kindIndex);
    traceCircle(pen, disc, disc.radius);
    if (body.shape(time).hittable) {
      pen.fill();
    } else {
      pen.setLineDash([3, 3]);
      pen.stroke();
      pen.setLineDash([]);
    }
    drawLine(pen, disc, along(disc, body.angle(time), disc.radius * 1.7));
    if (body.id === selected) {
      pen.strokeStyle = SELECTED;
      traceCircle(pen, disc, disc.radius + 4);
      pen.stroke();
    }
    const label = { ...disc, name: body.identity(time).name, isSelected: body.id === selected };
    if (label.isSelected) labels.unshift(label);
    else if (label.name && camera.scale >= NAMES_FROM_SCALE) labels.push(label);
  }
  drawNames(pen, labels);
}

/**
 * In a crowd, a name that would cover an earlier one is left out.
 * @param {CanvasRenderingContext2D} pen
 * @param {(Point & { radius: number, name: string, isSelected: boolean })[]} labels
 */
function drawNames(pen, labels) {
  /** @type {(Point & { half: number })[]} */
  const taken = [];
  pen.textAlign = "center";
  for (const { x, y: centre, radius, name, isSelected } of labels) {
    const text = name.slice(0, MAX_NAME_LENGTH);
    const [y, half] = [centre - radius - 8, pen.measureText(text).width / 2];
    if (taken.some((it) => Math.abs(it.y - y) < 12 && Math.abs(it.x - x) < it.half + half)) continue;
    taken.push({ x, y, half });
    pen.fillStyle = isSelected ? SELECTED : "#e4e9f1";
    pen.fillText(text, x, y);
  }
}

/**
 * Rings where `bodies` were at `seen`, each tied to where it is in `clip` at `time`.
 * @param {CanvasRenderingContext2D} pen
 * @param {Camera} camera
 * @param {Body[]} bodies
 * @param {number} seen
 * @param {Clip} clip
 * @param {number} time
 */
export function drawGhosts(pen, camera, bodies, seen, clip, time) {
  pen.strokeStyle = GHOST;
  pen.fillStyle = `${GHOST}30`;
  for (const body of bodies) {
    const disc = discOf(camera, body, seen);
    if (!camera.shows(disc, disc.radius) || !body.shape(seen).hittable) continue;
    pen.lineWidth = 2.5;
    traceCircle(pen, disc, disc.radius);
    pen.fill();
    pen.stroke();
    const now = clip.body(body.id, time);
    pen.lineWidth = 1;
    if (now?.isPresent(time)) drawLine(pen, disc, discOf(camera, now, time));
  }
}

/**
 * An arrow for each recent message, between where its two ends were when it was sent.
 * @param {CanvasRenderingContext2D} pen
 * @param {Camera} camera
 * @param {Clip} clip
 * @param {string} space
 * @param {number} time
 */
export function drawMail(pen, camera, clip, space, time) {
  pen.strokeStyle = MAIL;
  pen.lineWidth = 2;
  for (const { tick, from, to } of clip.mail) {
    if (tick > time || time - tick >= MAIL_TICKS || from === to) continue;
    const [sender, recipient] = [clip.body(from, tick), clip.body(to, tick)];
    if (sender?.space !== space || recipient?.space !== space) continue;
    if (recipient.until < tick || recipient.since > tick) continue;
    const [tail, target] = [discOf(camera, sender, tick), discOf(camera, recipient, tick)];
    const back = Math.atan2(tail.y - target.y, tail.x - target.x);
    const tip = along(target, back, target.radius);
    pen.globalAlpha = 1 - (time - tick) / MAIL_TICKS;
    drawLine(pen, tail, tip);
    for (const side of [-0.45, 0.45]) drawLine(pen, tip, along(tip, back + side, 9));
  }
  pen.globalAlpha = 1;
}
