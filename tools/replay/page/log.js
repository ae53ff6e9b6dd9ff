// What happened to the selected entity around the moment shown. A click on an entry goes there.

import { fetchJson } from "./api.js";
import { fragmentOf } from "./fragment.js";
import { byId, find, make } from "./shared/dom.js";
import { dateAndTime, entityTitle, messageOf } from "./shared/format.js";

/** @import { Playback } from "./playback.js" */
/** @import { Place } from "./recording.js" */

/** @typedef {{ id: number, kind: string, name: string }} Identity */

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
 * @property {{ way: string, id: number, title: string } | null} other
 */

/**
 * It has all that happened between `earlier` and `later`, which are null at the recording's ends.
 * @typedef {{ subject: Identity | null, entries: Entry[], earlier: Place | null, later: Place | null }} Page
 */

/**
 * What a page was asked for, and where the recording ended by then.
 * @typedef {{ id: number, filter: string, place: Place, end: Place }} Request
 */

const RETRY_MS = 2000;
/** Stands for the operator, services and rooms in mail. */
const OUTSIDE = 0;

/** @type {(a: Place, b: Place) => number} */
const compare = (a, b) => a.file - b.file || a.tick - b.tick;

export class Log {
  #list = byId("log");
  #filter = find("filter", HTMLInputElement);
  #playback;
  #isBusy = false;
  /** @type {(Page & Request) | null} */
  #loaded = null;
  /** @type {{ entry: Entry, row: HTMLElement }[]} */
  #rows = [];
  /** @type {Place | null} */
  #marked = null;

  /** @param {Playback} playback */
  constructor(playback) {
    this.#playback = playback;
  }

  /** What the selected entity is called, even where it is not in the world. */
  get heading() {
    const subject = this.#loaded?.subject;
    return subject?.id === this.#playback.selected ? entityTitle(subject) : `Entity ${this.#playback.selected}`;
  }

  draw() {
    const { selected: id, place, recording } = this.#playback;
    if (id === null) return;
    const [now, filter] = [{ file: place.file, tick: Math.floor(place.tick) }, this.#filter.value.trim()];
    if (this.#loaded && (this.#loaded.id !== id || this.#loaded.filter !== filter)) this.#showNote("Searching…");
    if (!this.#isBusy && !this.#covers(now)) {
      this.#load({ id, filter, place: now, end: recording.placeAt(recording.length) });
    }
    if (!this.#marked || compare(this.#marked, now) !== 0) this.#mark(now);
  }

  /** @param {Place} now */
  #covers(now) {
    if (!this.#loaded) return false;
    const { earlier, later, place, end } = this.#loaded;
    if (compare(now, place) === 0) return true;
    if (earlier && compare(now, earlier) <= 0) return false;
    return later ? compare(now, later) < 0 : compare(now, end) <= 0;
  }

  /** @param {Request} request */
  async #load(request) {
    this.#isBusy = true;
    try {
      const { id, filter, place } = request;
      /** @type {Page} */
      const page = await fetchJson("log", { ...place, id, filter });
      this.#show({ ...page, ...request });
    } catch (error) {
      this.#showNote(messageOf(error));
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
    this.#isBusy = false;
  }

  /** @param {string} note */
  #showNote(note) {
    [this.#loaded, this.#rows] = [null, []];
    this.#list.replaceChildren(note);
  }

  /** @param {Page & Request} loaded */
  #show(loaded) {
    const { entries, earlier, later, filter } = loaded;
    const nothing = filter ? "Nothing in its log has that text." : "Nothing happened to it around this time.";
    [this.#loaded, this.#marked] = [loaded, null];
    this.#rows = entries.map((entry) => ({ entry, row: this.#row(entry) }));
    this.#list.replaceChildren(
      earlier ? this.#pageButton("Earlier entries", earlier) : "",
      ...(entries.length > 0 ? this.#rows.map(({ row }) => row) : [nothing]),
      later ? this.#pageButton("Later entries", later) : "",
    );
  }

  /** @type {(label: string, place: Place) => HTMLElement} */
  #pageButton(label, place) {
    const button = make("button", "more", label);
    button.addEventListener("click", () => this.#goTo(place));
    return button;
  }

  /** @param {Place} place */
  #goTo(place) {
    this.#playback.pause();
    this.#playback.seek(place);
  }

  /** @param {Entry} entry */
  #row({ file, tick, timeMs, word, details, isEffect, isRefused, seen, other }) {
    const place = { file, tick };
    const about = other ? [` ${other.way} `, this.#link(other, place)] : [];
    const text = make("span", "", make("b", "", word), ...about, ` ${details}`);
    const time = make("button", "", make("time", "", dateAndTime(timeMs).slice(11)));
    const row = make("div", { class: "entry", title: `tick ${tick}` }, time, text);
    row.classList.toggle("effect", isEffect);
    row.classList.toggle("refused", isRefused);
    row.classList.toggle("command", seen !== null);
    row.addEventListener("click", ({ target }) => {
      if (target instanceof HTMLAnchorElement) return;
      this.#goTo(place);
      if (seen !== null) this.#playback.pickCommand(place, seen);
      else if (!isEffect) this.#playback.rewind = null;
    });
    return row;
  }

  /** @type {(other: { id: number, title: string }, place: Place) => HTMLElement | string} */
  #link({ id, title }, place) {
    if (id === OUTSIDE) return title;
    return make("a", { href: fragmentOf(this.#playback.recording, place, id) }, title);
  }

  /** @param {Place} now */
  #mark(now) {
    this.#marked = now;
    let latest;
    for (const { entry, row } of this.#rows) {
      const order = compare(entry, now);
      row.classList.toggle("now", order === 0);
      row.classList.toggle("later", order > 0);
      if (order <= 0) latest = row;
    }
    const top = latest?.offsetTop ?? 0;
    const { scrollTop, clientHeight } = this.#list;
    const bottom = top + (latest?.offsetHeight ?? 0);
    const isInView = top >= scrollTop && bottom <= scrollTop + clientHeight;
    if (!isInView) this.#list.scrollTop = top - clientHeight / 2;
  }
}
