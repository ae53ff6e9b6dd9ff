// The netcode made visible: the connection's figures, zone borders, where the server last put each
// entity, and the shapes on which it judged the last shot.

import { caption, flat, line, outline, oval } from "../art/brush.js";
import { MM, metres, touches } from "../geometry.js";
import { element, make } from "./dom.js";
import { toast } from "./notices.js";

/** @import { DrawnMap } from "../view/drawn-map.js" */
/** @import { Camera } from "../view/camera.js" */
/** @import { World } from "../zonecast.js" */

/** @typedef {Record<string, string | number>} DebugRows */

/** The legend in the page uses the same colours. */
const COLOURS = { drawn: "#ffffff", server: "#00e5ff", rewound: "#ff2bd6", border: "#ffe600" };
/** Figures that change faster cannot be read. */
const REFRESH_MS = 250;

export class DebugOverlay {
  #on = false;
  /** @type {{from: number[], to: number[], bodies: number[][]} | null} */
  #rewound = null;
  #listed = { at: 0, frames: 0 };
  #world;

  /** @param {World} world */
  constructor(world) {
    this.#world = world;
    world.on("event", ({ name, data }) => {
      if (name === "rewound") this.#rewound = data;
    });
    world.on("status", (status) => status === "playing" && this.#on && this.#sendSetting());
  }

  toggle() {
    this.#on = !this.#on;
    this.#rewound = null;
    this.#listed = { at: performance.now(), frames: 0 };
    element("debug").hidden = !this.#on;
    this.#sendSetting();
  }

  #sendSetting() {
    this.#world.call("debug", { on: this.#on }).catch(toast);
  }

  /** @type {(camera: Camera, drawnMap: DrawnMap, now: number) => void} */
  draw(camera, drawnMap, now) {
    if (!this.#on) return;
    this.#drawBorders(camera, drawnMap);
    const ctx = camera.inMetres();
    for (const entity of [this.#world.me, ...this.#world.entities.values()]) {
      const [drawn, server] = [metres(entity.position), metres(entity.serverPosition)];
      if (!touches(camera.view, drawn, 2)) continue;
      const radius = Math.max(entity.radius / MM, 0.2);
      line(ctx, COLOURS.server, 0.05, flat([drawn, server]));
      oval(ctx, null, server.x, server.y, radius);
      outline(ctx, COLOURS.server, 0.12);
      oval(ctx, null, drawn.x, drawn.y, radius);
      outline(ctx, COLOURS.drawn, 0.05);
    }
    if (this.#rewound) {
      const { from, to, bodies } = this.#rewound;
      line(ctx, COLOURS.rewound, 0.1, flat([metres(from), metres(to)]));
      for (const [x, y, radius] of bodies) {
        oval(ctx, `${COLOURS.rewound}44`, x / MM, y / MM, radius / MM);
        outline(ctx, COLOURS.rewound, 0.1);
      }
    }
    this.#list(this.#worldRows(drawnMap), now);
  }

  /**
   * Lists a match's figures in place of the world's.
   * @type {(rows: DebugRows, now: number) => void}
   */
  listMatch(rows, now) {
    if (this.#on) this.#list(rows, now);
  }

  /** @type {(camera: Camera, drawnMap: DrawnMap) => void} */
  #drawBorders(camera, { bounds, zoneSize }) {
    const [{ view }, ctx] = [camera, camera.inMetres()];
    for (let x = bounds.left; x <= view.right; x += zoneSize) {
      line(ctx, COLOURS.border, 0.1, [x, view.top, x, view.bottom]);
    }
    for (let y = bounds.top; y <= view.bottom; y += zoneSize) {
      line(ctx, COLOURS.border, 0.1, [view.left, y, view.right, y]);
    }
    const me = metres(this.#world.me.position);
    const [x, y] = [me.x - bounds.left, me.y - bounds.top].map((at) => Math.round(at / zoneSize));
    const crossings = [
      { x: bounds.left + x * zoneSize, y: me.y - 4 },
      { x: me.x - 4, y: bounds.top + y * zoneSize },
    ];
    for (const at of crossings) {
      caption(camera.inPixels(), "zone border", camera.toScreen(at), 12, COLOURS.border);
    }
  }

  /** @type {(drawnMap: DrawnMap) => DebugRows} */
  #worldRows({ bounds, zoneSize }) {
    const { stats, me, entities } = this.#world;
    const { x, y } = metres(me.position);
    const zone = [x - bounds.left, y - bounds.top].map((at) => Math.floor(at / zoneSize));
    return {
      Corrections: stats.corrections,
      "Input lead": `${stats.inputLead.toFixed(0)} ms`,
      Interpolation: `${stats.interpolationDelay.toFixed(0)} ms`,
      "In view": entities.size,
      Zone: zone.join(", "),
      Position: `${x.toFixed(1)}, ${y.toFixed(1)} m`,
      "Bodies rewound": this.#rewound?.bodies.length ?? "no shot yet",
    };
  }

  /** @type {(rows: DebugRows, now: number) => void} */
  #list(rows, now) {
    this.#listed.frames++;
    if (now - this.#listed.at < REFRESH_MS) return;
    const { stats } = this.#world;
    const all = {
      Transport: this.#world.transport ?? "none",
      "Round trip": `${stats.rtt.toFixed(0)} ms ± ${stats.jitter.toFixed(0)}`,
      Received: `${stats.bytesPerSecond.toFixed(0)} B/s`,
      ...rows,
      Pictures: `${Math.round((1000 * this.#listed.frames) / (now - this.#listed.at))} a second`,
    };
    const cells = Object.entries(all).flatMap(([term, value]) => {
      return [make("dt", "", term), make("dd", "", `${value}`)];
    });
    element("debug-figures").replaceChildren(...cells);
    this.#listed = { at: now, frames: 0 };
  }
}
