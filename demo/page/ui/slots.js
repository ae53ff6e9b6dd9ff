// A grid of slots for items. Its buttons last, so the keyboard keeps its place as items come and go.

import { ITEMS } from "../items.js";
import { BAG_SLOTS } from "../rules.js";
import { element, make } from "./dom.js";
import { paintItem } from "./icons.js";

/** @import { Item } from "../items.js" */

export class Slots {
  /** @type {Item[]} */
  #items = [];
  #slots;

  /**
   * @param {string} id
   * @param {(item: Item, index: number) => void} [pick] Without it, the items are only to look at.
   */
  constructor(id, pick) {
    this.#slots = Array.from({ length: BAG_SLOTS }, (_, index) => {
      const picture = Object.assign(document.createElement("canvas"), { width: 128, height: 128 });
      const slot = make(pick ? "button" : "span", "slot", picture);
      if (!pick) slot.role = "img";
      slot.addEventListener("click", () => this.#items[index] && pick?.(this.#items[index], index));
      this.#label(slot, undefined);
      return { slot, picture };
    });
    element(id).append(...this.#slots.map(({ slot }) => slot));
  }

  /** @type {(items: Item[], chosen?: number) => void} */
  show(items, chosen) {
    this.#slots.forEach(({ slot, picture }, index) => {
      slot.classList.toggle("chosen", index === chosen);
      if (items[index] === this.#items[index]) return;
      paintItem(picture, items[index]);
      this.#label(slot, items[index]);
    });
    this.#items = items;
  }

  /** @type {(slot: HTMLElement, item: Item | undefined) => void} */
  #label(slot, item) {
    slot.ariaLabel = item ? ITEMS[item].name : "Empty";
    slot.title = item ? ITEMS[item].name : "";
    slot.classList.toggle("empty", !item);
    if (slot instanceof HTMLButtonElement) slot.tabIndex = item ? 0 : -1;
  }
}
