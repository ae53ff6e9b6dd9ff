// What a player reports to the room for desync detection: checksums, the result, and a state.

import { checksum } from "../protocol/checksum.js";
import { MAX_RESULT_BYTES, packWithin } from "./messages.js";
import { packSaved } from "./saving.js";

/** @import { RoomOffer } from "./messages.js" */
/** @import { Simulation } from "./simulation.js" */

/** Frequent checksums share a message. */
const FLUSH_EVERY_MS = 250;
const PER_MESSAGE = 1_000;
const KEPT_SECONDS = 10;

export class Reports {
  #offer;
  #life = 0;
  /** @type {{frame: number, sum: number}[]} Of consecutive checked frames. */
  #unsent = [];
  #flushAt = -Infinity;
  /** @type {{frame: number, saved: unknown}[]} */
  #kept = [];
  #hasClaimed = false;

  /** @param {RoomOffer} offer */
  constructor(offer) {
    this.#offer = offer;
  }

  /**
   * The room has sent a start.
   * @param {number} life
   * @param {boolean} keepsState Otherwise all that came of the old state is void.
   */
  restart(life, keepsState) {
    this.#life = life;
    this.#hasClaimed = false;
    if (!keepsState) [this.#unsent, this.#kept] = [[], []];
  }

  /**
   * Takes note of the frame that has just been confirmed.
   * @param {Simulation} simulation
   */
  recordFrame(simulation) {
    const { frame } = simulation;
    const isChecked = frame % this.#offer.checkEvery === 0;
    if (!isChecked && !simulation.isOver) return;
    const saved = simulation.save();
    if (isChecked) this.#unsent.push({ frame, sum: checksum(saved) });
    while (this.#kept[0]?.frame < frame - KEPT_SECONDS * this.#offer.frameRate) this.#kept.shift();
    this.#kept.push({ frame, saved });
  }

  /** @param {number} frame */
  stateAt(frame) {
    const kept = this.#kept.find((state) => state.frame === frame);
    return kept ? packSaved(kept.saved) : null;
  }

  /**
   * The messages that are due.
   * @param {Simulation} simulation
   * @param {number} now
   */
  flush({ isOver, frame, result }, now) {
    /** @type {unknown[][]} */
    const messages = [];
    if (this.#unsent.length > 0 && (now >= this.#flushAt || isOver)) {
      this.#flushAt = now + FLUSH_EVERY_MS;
      while (this.#unsent.length > 0) {
        const part = this.#unsent.splice(0, PER_MESSAGE);
        messages.push(["sums", this.#life, part[0].frame, part.map(({ sum }) => sum)]);
      }
    }
    if (isOver && !this.#hasClaimed) {
      this.#hasClaimed = true;
      const packed = packWithin("the result", result, MAX_RESULT_BYTES);
      messages.push(["claim", this.#life, frame, packed]);
    }
    return messages;
  }
}
