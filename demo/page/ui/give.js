// The dialog for giving gold to a player nearby.

import { nameTag } from "./chat.js";
import { element, find, input, sentence } from "./dom.js";
import { playersNearby } from "./nearby.js";
import { toast } from "./notices.js";

/** @import { World } from "../zonecast.js" */
/** @import { Chat } from "./chat.js" */

export class GiveDialog {
  #dialog = find("give", HTMLDialogElement);
  #recipient = find("give-to", HTMLSelectElement);
  #confirm = find("give-confirm", HTMLButtonElement);
  #world;
  #chat;

  /** @param {World} world @param {Chat} chat */
  constructor(world, chat) {
    this.#world = world;
    this.#chat = chat;
    element("give-cancel").addEventListener("click", () => this.#dialog.close());
    element("give-form").addEventListener("submit", (event) => {
      event.preventDefault();
      this.#give();
    });
  }

  open() {
    const nearby = playersNearby(this.#world);
    if (nearby.length === 0) return toast("Nobody is near enough to give gold to");
    const options = nearby.map((player) => new Option(player.state.name, `${player.id}`));
    this.#recipient.replaceChildren(...options);
    element("give-problem").textContent = "";
    this.#dialog.showModal();
    input("give-gold").select();
  }

  async #give() {
    const [{ value, textContent: name }] = this.#recipient.selectedOptions;
    const gold = input("give-gold").valueAsNumber;
    element("give-problem").textContent = "";
    this.#setWaiting(true);
    try {
      await this.#world.call("give", { to: Number(value), gold });
      this.#chat.note("You sent ", nameTag(name ?? ""), ` ${gold} gold`);
      this.#dialog.close();
    } catch (error) {
      if (this.#dialog.open) element("give-problem").textContent = sentence(error);
      else toast(error);
    } finally {
      this.#setWaiting(false);
    }
  }

  /**
   * The reply waits for the disk. Meanwhile a second press would be a second gift, and the first can
   * no longer be cancelled.
   * @param {boolean} isWaiting
   */
  #setWaiting(isWaiting) {
    this.#confirm.disabled = isWaiting;
    element("give-status").hidden = !isWaiting;
    element("give-cancel").textContent = isWaiting ? "Close" : "Cancel";
  }
}
