// The bar to seek on, with the time of day, gaps, restarts, and the ticks that a restart undid.

import { find, setText } from "./shared/dom.js";
import { clear } from "./shared/draw.js";
import { duration, timeOfDay } from "./shared/format.js";

/** @import { Playback } from "./playback.js" */

const [BAR_TOP, BAR_HEIGHT] = [14, 14];
const LABEL_EVERY_PIXELS = 130;
const SEAM_COLOURS = { gap: "#ffa24d", restart: "#ff7070" };

const canvas = find("timeline", HTMLCanvasElement);

/** @param {Playback} playback */
export function bindTimeline(playback) {
  const point = (/** @type {PointerEvent} */ event) => {
    const { recording } = playback;
    const offset = Math.round((event.offsetX / canvas.clientWidth) * recording.length);
    if (canvas.hasPointerCapture(event.pointerId)) playback.seekOffset(offset);
    const place = recording.placeAt(offset);
    const time = timeOfDay(recording.roughTimeMs(place));
    setText("pointed", `${time}, epoch ${recording.spanOf(place).epoch}, tick ${place.tick}`);
  };
  canvas.addEventListener("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    point(event);
  });
  canvas.addEventListener("pointermove", point);
  canvas.addEventListener("pointerleave", () => setText("pointed", ""));
}

/** @param {Playback} playback */
export function drawTimeline({ recording, offset }) {
  const [pen, width] = [clear(canvas, 12), canvas.clientWidth];
  const scale = width / recording.length;
  canvas.ariaValueMax = `${recording.length}`;
  canvas.ariaValueNow = `${Math.floor(offset)}`;

  pen.fillStyle = "#2c3546";
  pen.fillRect(0, BAR_TOP, width, BAR_HEIGHT);
  pen.fillStyle = "#4a6390";
  pen.fillRect(0, BAR_TOP, offset * scale, BAR_HEIGHT);

  pen.fillStyle = "#93a0b3";
  for (let x = 0; x < width - 60; x += LABEL_EVERY_PIXELS) {
    const time = timeOfDay(recording.roughTimeMs(recording.placeAt(x / scale)));
    pen.fillRect(x, BAR_TOP + BAR_HEIGHT, 1, 6);
    pen.fillText(time, x + 4, 41);
  }

  let freeFrom = 0;
  for (const { offset, first, last, seam, lostMs, keptUntil, epoch } of recording.spans) {
    const [x, kept] = [offset * scale, Math.max(keptUntil, first)];
    if (kept < last) {
      pen.fillStyle = `${SEAM_COLOURS.restart}80`;
      pen.fillRect(x + (kept - first) * scale, BAR_TOP, (last - kept) * scale, BAR_HEIGHT);
    }
    if (!seam) continue;
    pen.fillStyle = SEAM_COLOURS[seam];
    pen.fillRect(x - 1, 0, 2, BAR_TOP + BAR_HEIGHT);
    if (x < freeFrom) continue;
    const label = `${seam === "gap" ? "gap" : `restart, epoch ${epoch}`} (${duration(lostMs / 1000)})`;
    const { width: labelWidth } = pen.measureText(label);
    pen.fillText(label, x + 4 + labelWidth > width ? x - 4 - labelWidth : x + 4, 10);
    freeFrom = x + labelWidth + 8;
  }

  pen.fillStyle = "#ffc857";
  pen.fillRect(Math.min(offset * scale, width - 3), BAR_TOP - 3, 3, BAR_HEIGHT + 6);
}
