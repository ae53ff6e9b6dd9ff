// What the page tells the player in passing: the region, the connection, announcements, kills and
// refusals.

import { metres } from "../geometry.js";
import { element, make, push, sentence, setText } from "./dom.js";

/** @import { DrawnMap, Place } from "../view/drawn-map.js" */
/** @import { World } from "../zonecast.js" */

/** The server does not say which. */
export const WAITING = "The world is full or starting. You will be let in when it is your turn…";
const POOR = { rttMs: 300, silenceMs: 1500 };
/** A connection on the edge of poor would otherwise make the notice blink. */
const POOR_LINGERS_MS = 1500;

/**
 * Shows an item until its fade in the stylesheet ends.
 * @type {(id: string, item: HTMLElement, most: number) => void}
 */
function flash(id, item, most) {
  item.addEventListener("animationend", () => item.remove());
  push(element(id), item, most);
}

/** @param {unknown} reason A string or an error. */
export function toast(reason) {
  flash("toasts", make("p", "panel", sentence(reason)), 2);
}

/** Stays for long enough to be read. @type {(heading: string, text: string) => void} */
export function announce(heading, text) {
  const item = make("p", "panel", make("small", "", heading), make("bdi", "", text));
  item.style.animationDuration = `${8000 + 50 * text.length}ms`;
  flash("announcements", item, 2);
}

export class Notices {
  #world;
  /** @type {Place | undefined} */
  #region;
  #poorUntil = 0;
  /** Someone who has lost the connection may come back to a full server, and have to queue. */
  #wasCutOff = false;

  /** @param {World} world */
  constructor(world) {
    this.#world = world;
    world.on("map", () => (this.#region = undefined));
    world.on("status", (status) => {
      if (status !== "waiting") this.#wasCutOff = status === "reconnecting";
    });
    world.on("event", ({ name, data }) => {
      if (name === "announcement") announce("Announcement", data.text);
      if (name !== "slain") return;
      const [killer, victim] = [make("bdi", "", data.killer), make("bdi", "", data.victim)];
      flash("feed", make("li", "panel", killer, " defeated ", victim), 4);
    });
  }

  /** @type {(drawnMap: DrawnMap, now: number) => void} */
  update(drawnMap, now) {
    const region = drawnMap.regionAt(metres(this.#world.me.position), this.#region);
    if (region && region.name !== this.#region?.name) {
      const safety = region.tag === "plaza" ? [make("small", "", "Nobody can be hurt here")] : [];
      flash("banner", make("p", "", region.name, ...safety), 1);
    }
    this.#region = region;
    setText("region", region?.name ?? drawnMap.title);

    const trouble = this.#trouble(now);
    setText("connection", trouble);
    element("connection").toggleAttribute("hidden", !trouble);
  }

  /** @param {number} now */
  #trouble(now) {
    const { status, stats } = this.#world;
    if (status === "waiting" && this.#wasCutOff) return WAITING;
    if (status === "waiting") return "The world is restarting. You will be back in a moment…";
    if (status !== "playing") return "Connection lost. Reconnecting…";
    if (stats.rtt > POOR.rttMs || stats.silence > POOR.silenceMs) {
      this.#poorUntil = now + POOR_LINGERS_MS;
    }
    return now < this.#poorUntil ? "Poor connection" : "";
  }
}
