// What has happened to the player's gold and goods, also while they were away. The character keeps
// each notice until this page says that it has shown it.

import { describe } from "../items.js";
import { nameTag, note } from "./chat.js";
import { showPrize } from "./result.js";

/** @import { Trading } from "../trade/trading.js" */
/** @import { World } from "../zonecast.js" */

/** Gifts that come closer together share a line, so that nobody can fill the chat with them. */
const GIFTS_MS = 5000;
const READ_EVERY_MS = 250;

export class Receipts {
  /** The numbers of the last notice that was shown, and of the last that the server was told of. */
  #shown = 0;
  #read = 0;
  #readAt = -Infinity;
  /** @type {{line: Element, from: string, hasOthers: boolean, gold: number, at: number} | null} */
  #gifts = null;
  #world;
  #trading;

  /** @param {World} world @param {Trading} trading */
  constructor(world, trading) {
    this.#world = world;
    this.#trading = trading;
  }

  /** @param {number} now */
  update(now) {
    for (const [number, notice] of this.#world.me.state.notices.unread) {
      if (number > this.#shown) this.#show(notice, now);
      this.#shown = Math.max(number, this.#shown);
    }
    if (this.#read === this.#shown || now < this.#readAt + READ_EVERY_MS) return;
    [this.#read, this.#readAt] = [this.#shown, now];
    // If it is lost, the worst is that the next page shows them again.
    this.#world.call("read", { through: this.#read }).catch(() => {});
  }

  /** @type {(notice: any, now: number) => void} */
  #show({ gift, returned, traded, won, lost, refunded }, now) {
    if (gift) this.#showGift(gift, now);
    if (returned) note(`Your ${returned.gold} gold came back: nobody was there to take it`);
    if (refunded) note(`Your stake of ${refunded.gold} gold came back`);
    if (won || lost) {
      note(won ? `You won ${won.gold} gold` : `You lost your stake of ${lost.gold} gold`);
      showPrize(won ? `+${won.gold} gold` : `−${lost.gold} gold`);
    }
    if (traded) {
      const name = nameTag(this.#trading.nameOf(traded.with));
      note("You traded ", describe(traded.gave), " to ", name, " for ", describe(traded.got));
    }
  }

  /** @type {(gift: {from: string, gold: number}, now: number) => void} */
  #showGift(gift, now) {
    const last = this.#gifts && now < this.#gifts.at + GIFTS_MS ? this.#gifts : null;
    const { from, at } = last ?? { from: gift.from, at: now };
    const hasOthers = Boolean(last?.hasOthers) || from !== gift.from;
    const gold = gift.gold + (last?.gold ?? 0);
    last?.line.remove();
    const others = hasOthers ? " and others" : "";
    const line = note(nameTag(from), `${others} gave you ${gold} gold`);
    this.#gifts = { line, from, hasOthers, gold, at };
  }
}
