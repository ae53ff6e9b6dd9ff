// The files laid end to end on one axis, which counts recorded ticks. Neither ticks nor the time of
// day could be that axis: ticks repeat after a crash, and clocks jump.

import { clamp } from "./zonecast/maths/geometry.js";

/**
 * A moment in the recording. Its tick may be fractional.
 * @typedef {{ file: number, tick: number }} Place
 */

/**
 * The part of one file that is served.
 * @typedef {object} SpanData
 * @property {number} file
 * @property {number} epoch
 * @property {number} tickMs
 * @property {number} keyframe
 * @property {number} first
 * @property {number} last
 * @property {number} firstMs
 * @property {number} lastMs
 */

/**
 * `seam` is what separates it from the span before, and `lostMs` how long that took. Its ticks
 * after `keptUntil` were undone by a restart.
 * @typedef {SpanData & { offset: number, seam: "" | "gap" | "restart", lostMs: number, keptUntil: number }} Span
 */

export class Recording {
  /** @type {Span[]} */
  spans = [];
  length = 0;
  /** @type {Map<number, Span>} */
  #byFile = new Map();

  /** @param {{ spans: SpanData[], problems: string[] }} contents With at least one span. */
  constructor({ spans, problems }) {
    this.problems = problems;
    for (const served of spans) {
      const before = this.spans.at(-1) ?? { ...served, last: served.first };
      const isRestart = before.epoch !== served.epoch;
      const seam = isRestart ? "restart" : before.last === served.first ? "" : "gap";
      // A seam is one step wide, so that the ticks on both sides of it can be reached.
      const offset = this.length + (seam ? 1 : 0);
      const lostMs = Math.max(served.firstMs - before.lastMs, 0);
      this.spans.push({ ...served, offset, seam, lostMs, keptUntil: Infinity });
      this.length = offset + served.last - served.first;
    }
    let keptUntil = Infinity;
    for (const span of [...this.spans].reverse()) {
      span.keptUntil = keptUntil;
      if (span.seam === "restart") keptUntil = Math.min(keptUntil, span.keyframe);
      this.#byFile.set(span.file, span);
    }
  }

  /** @param {Place} place */
  has({ file, tick }) {
    const span = this.#byFile.get(file);
    return span !== undefined && span.first <= tick && tick <= span.last;
  }

  /**
   * The oldest span stands in for a file that has been deleted.
   * @param {Place} place
   */
  spanOf({ file }) {
    return this.#byFile.get(file) ?? this.spans[0];
  }

  /** @param {Place} place */
  offsetOf(place) {
    const { offset, first, last } = this.spanOf(place);
    return this.#byFile.has(place.file) ? offset + clamp(place.tick, first, last) - first : 0;
  }

  /**
   * @param {number} offset
   * @returns {Place}
   */
  placeAt(offset) {
    const { file, first, last, offset: start } =
      this.spans.find((it) => offset <= it.offset + it.last - it.first) ??
      this.spans[this.spans.length - 1];
    return { file, tick: clamp(first + offset - start, first, last) };
  }

  /**
   * Where a tick of an epoch is. Copying a data directory can repeat even that, so the file nearest to
   * `nearFile` wins.
   * @param {number} epoch
   * @param {number} tick
   * @param {number} nearFile
   * @returns {Place | null}
   */
  find(epoch, tick, nearFile) {
    const [span] = this.spans
      .filter((it) => it.epoch === epoch && it.first <= tick && tick <= it.last)
      .sort((a, b) => Math.abs(a.file - nearFile) - Math.abs(b.file - nearFile));
    return span ? { file: span.file, tick } : null;
  }

  /**
   * The time of day, supposing that its file's ticks were evenly spaced. A clip knows it exactly.
   * @param {Place} place
   */
  roughTimeMs(place) {
    const { first, last, firstMs, lastMs } = this.spanOf(place);
    return firstMs + ((lastMs - firstMs) * (place.tick - first)) / (last - first);
  }
}
