// The dialog that shows what the player carries, to use it or drop it.

import { ITEMS } from "../items.js";
import { BAG_SLOTS } from "../rules.js";
import { note } from "./chat.js";
import { element, find, sentence, setText } from "./dom.js";
import { toast } from "./notices.js";
import { Slots } from "./slots.js";

/** @import { Item } from "../items.js" */
/** @import { World } from "../zonecast.js" */

/** A second press within this long is the other half of a double click. */
const DOUBLE_CLICK_MS = 500;

export class BagDialog {
  #dialog = find("bag", HTMLDialogElement);
  #slots = new Slots("bag-slots", (_, index) => this.#choose(index));
  #chosen = 0;
  #isWaiting = false;
  #pressedAt = -Infinity;
  #world;

  /** @param {World} world */
  constructor(world) {
    this.#world = world;
    this.#dialog.addEventListener("keydown", (event) => {
      if (event.code !== "KeyB" || event.repeat || !this.#dialog.open) return;
      // Otherwise the same key would go on to open it again.
      event.stopPropagation();
      this.#dialog.close();
    });
    for (const action of ["use", "drop"]) {
      element(`bag-${action}`).addEventListener("click", ({ detail: clicks, timeStamp }) => {
        if (clicks === 2 || timeStamp < this.#pressedAt + DOUBLE_CLICK_MS) return;
        this.#pressedAt = timeStamp;
        this.#act(action);
      });
    }
    world.on("change", (entity, field) => entity === world.me && field === "bag" && this.#show());
    world.on("event", ({ name, data }) => {
      if (name !== "found") return;
      if (data.kept) note(`You picked up: ${ITEMS[/** @type {Item} */ (data.item)].name}`);
      else toast("Your bag is full");
    });
  }

  open() {
    this.#choose(0);
    this.#dialog.showModal();
  }

  /** @returns {Item[]} */
  get #items() {
    return this.#world.me.state.bag;
  }

  /** @param {number} index */
  #choose(index) {
    this.#chosen = index;
    this.#pressedAt = -Infinity;
    setText("bag-problem", "");
    this.#show();
  }

  #show() {
    const items = this.#items;
    this.#chosen = Math.max(Math.min(this.#chosen, items.length - 1), 0);
    const nothing = { name: "Nothing yet", about: "Monsters sometimes drop things." };
    const { name, about, verb } = ITEMS[items[this.#chosen]] ?? nothing;
    this.#slots.show(items, items.length > 0 ? this.#chosen : undefined);
    setText("bag-count", `${items.length} / ${BAG_SLOTS}`);
    setText("bag-name", name);
    setText("bag-about", about);
    setText("bag-use", verb ?? "");
    element("bag-use").hidden = !verb;
    element("bag-drop").hidden = items.length === 0;
  }

  /** @param {string} action */
  async #act(action) {
    // The reply waits for the disk, and a second press meanwhile would spend a second item.
    if (this.#isWaiting) return;
    this.#isWaiting = true;
    setText("bag-problem", "");
    try {
      await this.#world.call(action, { item: this.#items[this.#chosen] });
    } catch (error) {
      setText("bag-problem", sentence(error));
    } finally {
      this.#isWaiting = false;
    }
  }
}
