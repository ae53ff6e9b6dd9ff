// Finding an entity by name or id: as it is now in the loaded clip, or anywhere in the recording.

import { fetchJson } from "./api.js";
import { byId, find, make } from "./shared/dom.js";
import { entityTitle, messageOf } from "./shared/format.js";

/** @import { Clip } from "./clip.js" */
/** @import { Playback } from "./playback.js" */
/** @typedef {{ id: number, kind: string, name: string, file: number, tick: number }} Match */

const MAX_MATCHES = 20;

export class Finder {
  /** @type {Clip | null} */
  clip = null;
  #input = find("find", HTMLInputElement);
  #playback;

  /** @param {Playback} playback */
  constructor(playback) {
    this.#playback = playback;
    this.#input.addEventListener("input", () => this.#search());
    this.#input.addEventListener("keydown", async ({ key }) => {
      const [best] = key === "Enter" ? await this.#search() : [];
      if (best) this.#choose(best);
    });
  }

  /** Lists what matches, and returns that unless the operator has typed on. */
  async #search() {
    const [list, text] = [byId("matches"), this.#input.value.trim()];
    if (!text) {
      list.replaceChildren();
      return [];
    }
    let nothing = "Nobody by that name or id.";
    /** @type {Match[]} */
    const elsewhere = await fetchJson("find", { text, file: this.#playback.place.file }).catch((error) => {
      nothing = messageOf(error);
      return [];
    });
    if (text !== this.#input.value.trim()) return [];

    const lower = text.toLowerCase();
    /** @param {Match} it */
    const isExact = (it) => `${it.id}` === text || it.name.toLowerCase() === lower;
    const byIds = new Map([...elsewhere, ...this.#loaded()].map((it) => [it.id, it]));
    const found = new Set(elsewhere.map(({ id }) => id));
    const matches = [...byIds.values()]
      .filter((it) => found.has(it.id) || isExact(it) || it.name.toLowerCase().includes(lower))
      .sort((a, b) => Number(isExact(b)) - Number(isExact(a)))
      .slice(0, MAX_MATCHES);
    const buttons = matches.map((match) => {
      const button = make("button", "", entityTitle(match));
      button.addEventListener("click", () => this.#choose(match));
      return button;
    });
    list.replaceChildren(...(buttons.length > 0 ? buttons : [make("p", "", nothing)]));
    return matches;
  }

  /** @returns {Match[]} */
  #loaded() {
    const [{ clip }, now] = [this, this.#playback.place.tick];
    if (!clip) return [];
    return clip.bodies.map((body) => {
      const tick = body.isPresent(now) ? now : body.since;
      return { ...body.identity(tick), file: clip.file, tick };
    });
  }

  /** @param {Match} match */
  #choose({ id, file, tick }) {
    const now = this.#playback.place.tick;
    if (!this.clip?.body(id, now)?.isPresent(now)) this.#playback.seek({ file, tick });
    this.#playback.select(id);
    this.#input.value = "";
    this.#input.blur();
    byId("matches").replaceChildren();
  }
}
