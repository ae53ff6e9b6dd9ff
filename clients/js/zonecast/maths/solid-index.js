// The solids of one map, by place and by tick, as `libs/maths/src/terrain/edits.rs` has them. One that
// has ended is kept for a while, so that a replay meets what the server's step met.

import { boxesTouch, cellKey, cellsUnder, widen } from "./geometry.js";

/** @import { Box } from "./geometry.js" */
/** @import { Solid } from "./solid.js" */

/**
 * `since` is the first tick on which it stands, and `until` the first on which it no longer does.
 * @typedef {{solid: Solid, bounds: Box, since: number, until: number}} Entry
 */

/** The size of a cell of the index. It affects speed only. */
const CELL = { x: 4_000, y: 4_000 };

export class SolidIndex {
  /** @type {Map<number, Set<Entry>>} Those that reach into each cell. */
  #cells = new Map();
  /** @type {Map<number, Entry>} Each entity's latest. */
  #latest = new Map();
  /** @type {Set<Entry>} */
  #ended = new Set();

  /** @param {number} id */
  latest(id) {
    return this.#latest.get(id)?.solid ?? null;
  }

  /**
   * Gives an entity another solid, or none, from the tick `since` on.
   * @param {number} id
   * @param {Solid | null} solid
   * @param {number} since
   * @returns {Box[]} The places that this changes.
   */
  set(id, solid, since) {
    const old = this.#latest.get(id);
    const changed = old ? [old.bounds] : [];
    if (old) this.#ended.add(Object.assign(old, { until: since }));
    this.#latest.delete(id);
    if (!solid) return changed;
    const entry = { solid, bounds: widen(solid, solid.radius), since, until: Infinity };
    this.#latest.set(id, entry);
    for (const cell of cellsUnder(entry.bounds, CELL)) {
      this.#cells.set(cellKey(cell), (this.#cells.get(cellKey(cell)) ?? new Set()).add(entry));
    }
    return [...changed, entry.bounds];
  }

  /** @param {number} oldest No tick before this will be asked about again. */
  forgetBefore(oldest) {
    for (const entry of this.#ended) {
      if (entry.until > oldest) continue;
      this.#ended.delete(entry);
      for (const cell of cellsUnder(entry.bounds, CELL)) {
        const entries = this.#cells.get(cellKey(cell));
        if (entries?.delete(entry) && entries.size === 0) this.#cells.delete(cellKey(cell));
      }
    }
  }

  /**
   * Those that reach into a box on a tick. Some come more than once.
   * @param {Box} box
   * @param {number} tick
   */
  *within(box, tick) {
    if (this.#cells.size === 0) return;
    for (const cell of cellsUnder(box, CELL)) {
      for (const { solid, bounds, since, until } of this.#cells.get(cellKey(cell)) ?? []) {
        if (since <= tick && tick < until && boxesTouch(bounds, box)) yield solid;
      }
    }
  }
}
