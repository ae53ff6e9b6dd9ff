// The last ten minutes of tick time, players and bandwidth. Pointing at one chart reads all three.

import { drawChart, timeAt } from "./draw-chart.js";
import { byId, make, show, swatch } from "./shared/dom.js";
import { clear } from "./shared/draw.js";
import { count, milliseconds, rate } from "./shared/format.js";

/** @import { Overview, Sample } from "./responses.js" */

/** @type {Record<string, import("./draw-chart.js").Chart>} */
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

export class Charts {
  /** @type {Overview | null} */
  #overview = null;
  /** @type {{ canvas: HTMLCanvasElement, x: number } | null} */
  #pointer = null;

  constructor() {
    for (const canvas of byId("charts").querySelectorAll("canvas")) {
      canvas.addEventListener("pointermove", ({ offsetX }) => {
        this.#pointer = { canvas, x: offsetX };
        this.#draw();
      });
      canvas.addEventListener("pointerleave", () => {
        this.#pointer = null;
        this.#draw();
      });
    }
    new ResizeObserver(() => this.#draw()).observe(byId("charts"));
  }

  /** @param {Overview} overview */
  show(overview) {
    this.#overview = overview;
    this.#draw();
  }

  /** @param {Sample[]} history */
  #pointedAt(history) {
    if (!this.#pointer || history.length === 0) return null;
    const time = timeAt(this.#pointer.x, this.#pointer.canvas.clientWidth, history);
    return history.find((sample) => sample.time >= time - 0.5) ?? null;
  }

  #draw() {
    const overview = this.#overview;
    if (!overview) return;
    const pointed = this.#pointedAt(overview.history);
    const read = pointed ?? overview.history.at(-1);
    for (const [id, chart] of Object.entries(CHARTS)) {
      const canvas = byId(id).getElementsByTagName("canvas")[0];
      drawChart(clear(canvas, 11), chart, overview, pointed);
      const readings = chart.series.map(({ key, label, colour }) => {
        const value = read ? chart.format(read[key]) : "–";
        return make("span", "", swatch(colour), make("span", "dim", `${label} `), value);
      });
      show(byId(id).getElementsByTagName("p")[0], ...readings);
    }
  }
}
