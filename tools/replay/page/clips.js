// The few clips that are kept, and the loading of the next. One request is out at a time, so dragging
// along the timeline asks only for where the pointer is by then.

import { fetchJson } from "./api.js";
import { Clip } from "./clip.js";
import { messageOf } from "./shared/format.js";

/** @import { Place, Span } from "./recording.js" */

const MAX_CLIPS = 4;
/** A clip starts this long before what was asked for, so that stepping back needs no request. */
const LEAD_TICKS = 30;
const RETRY_MS = 2000;

/**
 * @param {Span} span
 * @param {number} tick
 */
export async function loadClip({ file, first }, tick) {
  /** @param {number} from */
  const load = async (from) => new Clip(file, await fetchJson("clip", { file, tick: from }));
  const early = await load(Math.max(Math.floor(tick) - LEAD_TICKS, first));
  if (early.has({ file, tick })) return early;
  // In a busy world, a clip can be full before the lead is over.
  const clip = await load(Math.floor(tick));
  if (!clip.has({ file, tick })) throw new Error(`Recording ${file} ends before tick ${tick}.`);
  return clip;
}

export class Clips {
  problem = "";
  /** @type {Clip[]} Least recently used first. */
  #kept = [];
  #isBusy = false;

  /**
   * The clip that shows `place`. If there is none yet, it is loaded for a later call.
   * @param {Span} span
   * @param {Place} place
   */
  get(span, place) {
    const [clip] = this.#kept.filter((it) => it.has(place)).sort((a, b) => a.from - b.from);
    if (!clip) {
      if (!this.#isBusy) this.#load(span, place.tick);
      return null;
    }
    this.#kept = [...this.#kept.filter((it) => it !== clip), clip];
    return clip;
  }

  /**
   * @param {Span} span
   * @param {number} tick
   */
  async #load(span, tick) {
    this.#isBusy = true;
    try {
      const clip = await loadClip(span, tick);
      this.#kept = [...this.#kept, clip].slice(-MAX_CLIPS);
    } catch (error) {
      this.problem = messageOf(error);
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
    this.problem = "";
    this.#isBusy = false;
  }
}
