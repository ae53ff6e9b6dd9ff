// How a trade begins: choosing whom to invite, and the notice of being invited. The notice takes no
// focus, so nobody can interrupt a fight with it.

import { NOTHING } from "./trading.js";
import { button, element, find, make, setText } from "../ui/dom.js";
import { makePortrait } from "../ui/icons.js";
import { playersNearby } from "../ui/nearby.js";
import { toast } from "../ui/notices.js";

/** @import { Trading } from "./trading.js" */
/** @import { World } from "../zonecast.js" */

const MAX_CHOICES = 6;

export class Invitations {
  #chooser = find("partners", HTMLDialogElement);
  #world;
  #trading;

  /** @param {World} world @param {Trading} trading */
  constructor(world, trading) {
    this.#world = world;
    this.#trading = trading;
    element("partners-cancel").addEventListener("click", () => this.#chooser.close());
  }

  /** Accepts the invitation if there is one, and otherwise asks whom to invite. */
  open() {
    const { table } = this.#trading.state;
    if (this.#trading.isWaiting || table?.mine) return;
    if (table) return void this.#invite(table.with);
    const nearby = playersNearby(this.#world).slice(0, MAX_CHOICES);
    if (nearby.length === 0) return toast("Nobody is near enough to trade with");
    const choices = nearby.map(({ id, state }) => {
      return button("quiet", () => this.#invite(id), makePortrait(state.name), make("bdi", "", state.name));
    });
    element("partners-list").replaceChildren(...choices);
    this.#chooser.showModal();
  }

  decline() {
    if (this.#trading.state.table) this.#trading.cancel();
  }

  /** @param {number} id */
  async #invite(id) {
    this.#chooser.close();
    if (!(await this.#trading.offer(id, NOTHING))) toast(this.#trading.problem);
  }

  update() {
    const { table } = this.#trading.state;
    const isInvited = table !== null && !table.mine && !this.#trading.isWaiting;
    element("invitation").toggleAttribute("hidden", !isInvited);
    if (isInvited) setText("inviter", this.#trading.nameOf(table.with));
  }
}
