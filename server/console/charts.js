// The last ten minutes of tick time, players and bandwidth. Pointing at one chart reads all three.

import { byId, make, show, swatch } from "./shared/dom.js";
import { clear } from "./shared/draw.js";
import { count, milliseconds, rate, roundStep, timeOfDay } from "./shared/format.js";

/** @import { Overview, Sample } from "./responses.js" */

/**
 * @typedef {object} Chart
 * @property {(value: number) => string} format With its unit.
 * @property {{ key: keyof Sample, label: string, colour: string }[]} series
 * @property {(overview: Overview) => { value: number, label: string }} [limit] What to stay under.
 */

/** Pixels around the plot, for the axes' labels. */
const MARGIN = { left: 66, right: 14, top: 14, bottom: 24 };
const [GRID, LABEL, LIMIT, BACKING] = ["#262d39", "#93a0b3", "#ff8585", "#161a22e0"];
/** A young world's few samples are not stretched over the whole width. */
const MIN_SPAN_S = 60;
const TIME_STEPS_S = [15, 30, 60, 120, 300];
const TIME_LABEL_PIXELS = 64;

/** @type {Record<string, Chart>} */
const CHARTS = {
  "tick-chart": {
    format: milliseconds,
    limit: ({ tick_ms }) => ({ value: tick_ms, label: "one tick" }),
    series: [
      { key: "tick_ms", label: "mean", colour: "#6cb6ff" },
      { key: "worst_tick_ms", label: "worst", colour: "#ffc857" },
    ],
  },
  "players-chart": { format: count, series: [{ key: "players", label: "online", colour: "#5fd69a" }] },
  "bandwidth-chart": { format: rate, series: [{ key: "sent_bytes", label: "sent", colour: "#c39bff" }] },
};

/** @type {Overview | null} */
let latest = null;
/** @type {{ canvas: HTMLCanvasElement, x: number } | null} */
let pointer = null;

for (const canvas of byId("charts").querySelectorAll("canvas")) {
  canvas.addEventListener("pointermove", ({ offsetX }) => {
    pointer = { canvas, x: offsetX };
    draw();
  });
  canvas.addEventListener("pointerleave", () => {
    pointer = null;
    draw();
  });
}
new ResizeObserver(draw).observe(byId("charts"));

/** @param {Overview} overview */
export function showCharts(overview) {
  latest = overview;
  draw();
}

/** @param {Sample[]} history */
function pointedAt(history) {
  if (!pointer || history.length === 0) return null;
  const { start, end } = spanOf(history);
  const plotWidth = pointer.canvas.clientWidth - MARGIN.left - MARGIN.right;
  const time = start + ((pointer.x - MARGIN.left) / plotWidth) * (end - start);
  return history.find((sample) => sample.time >= time - 0.5) ?? null;
}

function draw() {
  if (!latest) return;
  const pointed = pointedAt(latest.history);
  const read = pointed ?? latest.history.at(-1);
  for (const [id, chart] of Object.entries(CHARTS)) {
    const canvas = byId(id).getElementsByTagName("canvas")[0];
    drawChart(clear(canvas, 11), chart, latest, pointed);
    const readings = chart.series.map(({ key, label, colour }) => {
      const value = read ? chart.format(read[key]) : "–";
      return make("span", "", swatch(colour), make("span", "dim", `${label} `), value);
    });
    show(byId(id).getElementsByTagName("p")[0], ...readings);
  }
}

/** @param {Sample[]} history */
function spanOf(history) {
  const end = history.at(-1)?.time ?? Date.now() / 1000;
  return { start: Math.min(history[0]?.time ?? end, end - MIN_SPAN_S), end };
}

/**
 * Lines over time, on axes that start at zero.
 * @param {CanvasRenderingContext2D} pen
 * @param {Chart} chart
 * @param {Overview} overview
 * @param {Sample | null} pointed
 */
function drawChart(pen, { format, series, limit: limitOf }, overview, pointed) {
  const { history } = overview;
  const { left, top } = MARGIN;
  const [right, bottom] = [pen.canvas.clientWidth - MARGIN.right, pen.canvas.clientHeight - MARGIN.bottom];
  const { start, end } = spanOf(history);
  const limit = limitOf?.(overview);
  const most = Math.max(1, limit?.value ?? 0, ...series.flatMap(({ key }) => history.map((at) => at[key])));
  const step = Math.max(roundStep(most / 4), 1);
  const ceiling = (Math.floor(most / step) + 1) * step;
  const xOf = (/** @type {number} */ time) => left + ((time - start) / (end - start)) * (right - left);
  const yOf = (/** @type {number} */ value) => bottom - (value / ceiling) * (bottom - top);

  pen.textBaseline = "middle";
  pen.textAlign = "right";
  for (let value = 0; value <= ceiling; value += step) {
    pen.fillStyle = GRID;
    pen.fillRect(left, Math.round(yOf(value)), right - left, 1);
    pen.fillStyle = LABEL;
    pen.fillText(format(value), left - 7, yOf(value));
  }

  pen.textAlign = "center";
  const every = TIME_STEPS_S.find((seconds) => xOf(start + seconds) - left >= TIME_LABEL_PIXELS) ?? 600;
  for (let time = Math.ceil(start / every) * every; time <= end; time += every) {
    const label = timeOfDay(time * 1000).slice(0, every < 60 ? 8 : 5);
    pen.fillRect(Math.round(xOf(time)), bottom, 1, 4);
    const fits = xOf(time) + pen.measureText(label).width / 2 < right + MARGIN.right;
    if (fits) pen.fillText(label, xOf(time), bottom + 13);
  }

  pen.lineJoin = "round";
  pen.lineWidth = 1.5;
  for (const { key, colour } of [...series].reverse()) {
    pen.beginPath();
    for (const sample of history) pen.lineTo(xOf(sample.time), yOf(sample[key]));
    pen.strokeStyle = colour;
    pen.stroke();
    pen.lineTo(right, bottom);
    pen.lineTo(xOf(history[0]?.time ?? end), bottom);
    pen.fillStyle = `${colour}1c`;
    pen.fill();
  }

  if (limit) {
    const y = Math.round(yOf(limit.value));
    const label = `${limit.label}, ${format(limit.value)}`;
    pen.fillStyle = BACKING;
    pen.fillRect(left, y - 15, pen.measureText(label).width + 6, 14);
    pen.fillStyle = LIMIT;
    for (let x = left; x < right - 4; x += 8) pen.fillRect(x, y, 4, 1);
    pen.textAlign = "left";
    pen.fillText(label, left + 2, y - 7);
  }

  if (pointed) {
    const x = Math.round(xOf(pointed.time));
    const isLeft = x < (left + right) / 2;
    pen.fillStyle = "#e4e9f1";
    pen.fillRect(x, 2, 1, bottom - 2);
    pen.textAlign = isLeft ? "left" : "right";
    pen.fillText(`${timeOfDay(pointed.time * 1000)} UTC`, x + (isLeft ? 5 : -5), 7);
  }
}
