// The player's side of a trade. All that matters is in the character's `trade` field, so a reload or
// a restart finds the trade as the server has it.

import { sentence } from "../ui/dom.js";

/** @import { Goods } from "../items.js" */
/** @import { World } from "../zonecast.js" */

/** @typedef {{number: number, goods: Goods}} Offer */
/**
 * @typedef {object} Table
 * @property {number} with
 * @property {Offer | null} mine Null while the player has only been invited.
 * @property {Offer | null} theirs
 * @property {boolean} confirmed
 * @property {boolean} they_confirmed
 * @property {boolean} paid
 */
/**
 * @typedef {{with: number, offer: number, how: "done" | "cancelled" | "failed", cause?: string}}
 *   TradeEnding
 */
/** @typedef {{table: Table | null, ended: TradeEnding | null, owed: {goods: Goods} | null}} Trade */

/** @type {Goods} */
export const NOTHING = { gold: 0, items: [] };

export class Trading {
  /** Why the last step was refused, if it was. */
  problem = "";
  /** @type {Goods | null} The newest offer that the server has yet to answer. */
  #draft = null;
  #unanswered = 0;
  #partner = { id: -1, name: "" };
  #world;

  /** @param {World} world */
  constructor(world) {
    this.#world = world;
  }

  /** @returns {Trade} */
  get state() {
    return this.#world.me.state.trade;
  }

  /** What the player is offering, with the edits that are still on their way. */
  get offered() {
    return this.#draft ?? this.state.table?.mine?.goods ?? NOTHING;
  }

  get isWaiting() {
    return this.#unanswered > 0;
  }

  /** A partner's name, which is remembered when they walk out of view. @param {number} id */
  nameOf(id) {
    const name = this.#world.entities.get(id)?.state.name;
    if (name) this.#partner = { id, name };
    return this.#partner.id === id ? this.#partner.name : "Somebody";
  }

  /** Resolves to whether it was accepted. @type {(to: number, goods: Goods) => Promise<boolean>} */
  async offer(to, goods) {
    this.#draft = goods;
    const accepted = await this.#step({ offer: { to, goods } });
    if (this.#draft === goods) this.#draft = null;
    return accepted;
  }

  /** @param {Offer} theirs The offer that the player was shown. */
  confirm(theirs) {
    return this.#step({ confirm: { offer: theirs.number } });
  }

  cancel() {
    return this.#step("cancel");
  }

  /** @param {unknown} step */
  async #step(step) {
    this.#unanswered++;
    this.problem = "";
    try {
      await this.#world.call("trade", step);
      return true;
    } catch (error) {
      this.problem = sentence(error);
      return false;
    } finally {
      this.#unanswered--;
    }
  }
}
