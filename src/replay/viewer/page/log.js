// What happened to the selected entity around the moment shown. A click on an entry goes there.

import { ask } from "./api.js";
import { byId, make } from "./dom.js";
import { reason, timeOfDay, title } from "./words.js";

/** @import { Clip } from "./clip.js" */
/** @import { Playback } from "./playback.js" */
/** @import { Place } from "./recording.js" */

/**
 * @typedef {object} Entry
 * @property {number} file
 * @property {number} tick
 * @property {number} timeMs
 * @property {string} word
 * @property {string} details
 * @property {boolean} isEffect
 * @property {boolean} isRefused
 * @property {number | null} seen
 * @property {number | null} other
 */

/** @typedef {{ entries: Entry[], hasEarlier: boolean, hasLater: boolean }} Page */

/**
 * A page, whose and where it was asked for, and the tick that its file had reached by then.
 * @typedef {Page & { id: number, place: Place, last: number }} Loaded
 */

const RETRY_MS = 2000;

/** @type {(a: Place, b: Place) => number} */
const compare = (a, b) => a.file - b.file || a.tick - b.tick;

export class Log {
  #list = byId("log");
  #filter = /** @type {HTMLInputElement} */ (byId("filter"));
  #playback;
  #isBusy = false;
  /** @type {Loaded | null} */
  #loaded = null;
  /** @type {{ entry: Entry, row: HTMLElement }[]} */
  #rows = [];
  /** @type {Place | null} */
  #marked = null;

  /** @param {Playback} playback */
  constructor(playback) {
    this.#playback = playback;
    this.#filter.addEventListener("input", () => this.#sift());
  }

  /** @param {Clip} clip */
  draw(clip) {
    const { selected, place } = this.#playback;
    if (selected === null) return;
    const now = { file: place.file, tick: Math.floor(place.tick) };
    if (this.#loaded && this.#loaded.id !== selected) this.#show(null, []);
    if (!this.#isBusy && !this.#covers(now)) this.#load(selected, now, clip);
    if (!this.#marked || compare(this.#marked, now) !== 0) this.#mark(now);
  }

  /** @param {Place} now */
  #covers(now) {
    if (this.#loaded?.place.file !== now.file) return false;
    const { entries, hasEarlier, hasLater, place, last } = this.#loaded;
    if (place.tick === now.tick) return true;
    if (hasEarlier && compare(now, entries[0]) <= 0) return false;
    return hasLater ? compare(now, entries[entries.length - 1]) < 0 : now.tick <= last;
  }

  /**
   * @param {number} id
   * @param {Place} place
   * @param {Clip} clip
   */
  async #load(id, place, clip) {
    this.#isBusy = true;
    const { last } = this.#playback.span;
    try {
      /** @type {Page} */
      const page = await ask("log", { ...place, id });
      const rows = page.entries.map((entry) => ({ entry, row: this.#row(entry, clip) }));
      this.#show({ ...page, id, place, last }, rows);
      if (rows.length === 0) this.#list.append("Nothing happened to it around this time.");
    } catch (error) {
      this.#show(null, []);
      this.#list.append(reason(error));
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
    this.#isBusy = false;
  }

  /**
   * @param {Loaded | null} loaded
   * @param {{ entry: Entry, row: HTMLElement }[]} rows
   */
  #show(loaded, rows) {
    this.#loaded = loaded;
    this.#rows = rows;
    this.#list.replaceChildren(...rows.map(({ row }) => row));
    this.#sift();
  }

  /**
   * @param {Entry} entry
   * @param {Clip} clip
   */
  #row({ file, tick, timeMs, word, details, isEffect, isRefused, seen, other }, clip) {
    const peer = clip.body(other, tick)?.identity(tick);
    const whom = peer ? title(peer) : `entity ${other}`;
    const about = other === null ? "" : ` ${word === "sent" ? "to" : "from"} ${whom}`;
    const text = make("span", make("b", word), `${about} ${details}`);
    const row = make("button", make("time", timeOfDay(timeMs)), text);
    row.title = `tick ${tick}`;
    row.classList.toggle("effect", isEffect);
    row.classList.toggle("refused", isRefused);
    row.classList.toggle("command", seen !== null);
    row.addEventListener("click", () => {
      this.#playback.pause();
      this.#playback.seek({ file, tick });
      if (seen !== null) this.#playback.judge({ file, tick }, seen);
      else if (!isEffect) this.#playback.judged = null;
    });
    return row;
  }

  /** Keeps each handler together with what it did, if any of that has the filter's text. */
  #sift() {
    const text = this.#filter.value.trim().toLowerCase();
    /** @type {HTMLElement[][]} */
    const groups = [];
    for (const { entry, row } of this.#rows) {
      if (entry.isEffect && groups.length > 0) groups[groups.length - 1].push(row);
      else groups.push([row]);
    }
    for (const rows of groups) {
      const isWanted = rows.some((row) => row.textContent?.toLowerCase().includes(text));
      for (const row of rows) row.hidden = !isWanted;
    }
    this.#marked = null;
  }

  /** @param {Place} now */
  #mark(now) {
    this.#marked = now;
    let latest;
    for (const { entry, row } of this.#rows) {
      const order = compare(entry, now);
      row.classList.toggle("now", order === 0);
      row.classList.toggle("later", order > 0);
      if (order <= 0 && !row.hidden) latest = row;
    }
    const top = latest?.offsetTop ?? 0;
    const { scrollTop, clientHeight } = this.#list;
    const bottom = top + (latest?.offsetHeight ?? 0);
    const isInView = top >= scrollTop && bottom <= scrollTop + clientHeight;
    if (!isInView) this.#list.scrollTop = top - clientHeight / 2;
  }
}
