// The trade window: both offers, the player's bag, the confirmations, and how it ended.

import { without } from "../items.js";
import { NOTHING } from "./trading.js";
import { element, find, input, setText } from "../ui/dom.js";
import { Slots } from "../ui/slots.js";

/** @import { Goods } from "../items.js" */
/** @import { TradeEnding, Table, Trading } from "./trading.js" */
/** @import { World } from "../zonecast.js" */

/** An offer that changes under the player's finger must not be what they confirm. */
const SECOND_LOOK_MS = 700;
const ENDINGS = {
  done: "Trade complete",
  cancelled: "The trade was cancelled.",
  failed: "One of you could not pay, or had no room.",
};
/** @type {Record<string, string>} Why the other side cancelled. */
const CAUSES = {
  declined: "They declined.",
  left: "They cancelled the trade.",
  busy: "They are busy with another trade.",
  unwelcome: "They are too far away, or in a match.",
  unavailable: "They have left the game.",
};

export class TradeWindow {
  #dialog = find("trade", HTMLDialogElement);
  #gold = input("trade-gold");
  #bag = new Slots("trade-bag", (item) => {
    this.#edit({ items: [...this.#trading.offered.items, item] });
  });
  #mine = new Slots("trade-mine", (item) => {
    this.#edit({ items: without(this.#trading.offered.items, [item]) });
  });
  #theirs = new Slots("trade-theirs");
  /** @type {Table | null} The open trade, as it is shown. */
  #table = null;
  /** The number of the offer whose ending was last shown. */
  #endedOffer;
  #changedAt = -Infinity;
  #wasWithdrawn = false;
  #isLeaving = false;
  #world;
  #trading;

  /** @param {World} world @param {Trading} trading */
  constructor(world, trading) {
    this.#world = world;
    this.#trading = trading;
    this.#endedOffer = trading.state.ended?.offer;
    this.#gold.addEventListener("input", () => {
      if (this.#gold.validity.valid) this.#edit({ gold: this.#typedGold });
    });
    element("trade-confirm").addEventListener("click", () => {
      const theirs = this.#table?.theirs;
      if (theirs && this.#canConfirm()) trading.confirm(theirs);
    });
    element("trade-cancel").addEventListener("click", () => this.#leave());
    this.#dialog.addEventListener("cancel", () => this.#leave());
  }

  get #typedGold() {
    return this.#gold.valueAsNumber || 0;
  }

  /** @param {Partial<Goods>} change */
  #edit(change) {
    if (!this.#table || this.#table.paid) return;
    this.#trading.offer(this.#table.with, { ...this.#trading.offered, ...change });
  }

  /** Closes at once, even while the world is away. It opens again if that came too late. */
  async #leave() {
    this.#dialog.close();
    if (!this.#table) return;
    this.#isLeaving = true;
    await this.#trading.cancel();
    this.update();
    this.#isLeaving = false;
  }

  /** Whether the gold in the box is what the server has on the table. */
  #isGoldOffered() {
    return this.#gold.validity.valid && this.#typedGold === this.#trading.offered.gold;
  }

  #canConfirm() {
    const isSteady = performance.now() - this.#changedAt > SECOND_LOOK_MS;
    const isOpen = Boolean(this.#table?.theirs) && !this.#table?.confirmed;
    return isOpen && isSteady && !this.#trading.isWaiting && this.#isGoldOffered();
  }

  update() {
    const { table, ended } = this.#trading.state;
    if (ended && ended.offer !== this.#endedOffer) this.#showEnding(ended);
    if (!table?.mine) return;
    if (table !== this.#table) this.#follow(table);
    this.#showTable(table);
    this.#open();
  }

  #open() {
    if (!this.#dialog.open && !this.#isLeaving) this.#dialog.showModal();
  }

  /** Notes what has changed on the table. @param {Table} table */
  #follow(table) {
    const before = this.#table;
    this.#table = table;
    if (!before) this.#gold.value = `${table.mine?.goods.gold}`;
    const changed = /** @type {const} */ (["mine", "theirs"]).filter(
      (side) => before?.[side]?.number !== table[side]?.number,
    );
    if (!before || table.confirmed) this.#wasWithdrawn = false;
    else if (changed.length > 0) this.#wasWithdrawn ||= before.confirmed || before.they_confirmed;
    if (!changed.includes("theirs")) return;
    this.#changedAt = performance.now();
    const flash = { offset: 0, backgroundColor: "#ffd45e" };
    if (before?.theirs) element("trade-their-side").animate([flash], SECOND_LOOK_MS);
  }

  /** @param {Table} table */
  #showTable(table) {
    const [{ offered }, { bag, gold }] = [this.#trading, this.#world.me.state];
    this.#showOffers(table.with, offered, table.theirs?.goods ?? NOTHING, "open");
    this.#bag.show(without(bag, offered.items));
    this.#gold.max = `${gold}`;
    setText("trade-purse", `${gold}`);
    showSideState("my", table.confirmed ? "Confirmed" : "Deciding");
    showSideState("their", table.they_confirmed ? "Confirmed" : table.theirs ? "Deciding" : "Invited");
    element("trade-confirm").ariaDisabled = `${!this.#canConfirm()}`;
    showStatus(...this.#status(table));
  }

  /** @type {(partner: number, mine: Goods, theirs: Goods, stage: string) => void} */
  #showOffers(partner, mine, theirs, stage) {
    const isOpen = stage === "open";
    this.#dialog.dataset.stage = stage;
    this.#mine.show(mine.items);
    this.#theirs.show(theirs.items);
    this.#gold.readOnly = !isOpen;
    setText("trade-partner", this.#trading.nameOf(partner));
    setText("trade-their-gold", `${theirs.gold}`);
    setText("trade-my-title", isOpen ? "You give" : "You gave");
    setText("trade-their-title", isOpen ? "You get" : "You got");
    setText("trade-cancel", isOpen ? "Cancel" : "Close");
  }

  /** @type {(table: Table) => [text: string, tone: string]} */
  #status(table) {
    const { status, me } = this.#world;
    if (status !== "playing") return ["Waiting for the world. Your goods are safe.", "warning"];
    if (this.#trading.problem) return [this.#trading.problem, "problem"];
    if (!this.#isGoldOffered()) return [`Offer from 0 to ${me.state.gold} gold.`, "problem"];
    if (!table.theirs) return ["Waiting for them to accept…", ""];
    if (table.confirmed) {
      return [table.they_confirmed ? "Exchanging…" : "Waiting for them to confirm…", ""];
    }
    if (this.#wasWithdrawn) return ["An offer changed. Look again, then confirm.", "warning"];
    return [table.they_confirmed ? "They have confirmed." : "Confirm when you like the deal.", ""];
  }

  /** @param {TradeEnding} ended */
  #showEnding({ with: partner, offer, how, cause = "" }) {
    const shown = this.#table?.mine?.number === offer ? this.#table : null;
    const [gave, got] = [shown?.mine?.goods ?? NOTHING, shown?.theirs?.goods ?? NOTHING];
    this.#endedOffer = offer;
    this.#table = null;
    this.#showOffers(partner, gave, got, how);
    this.#gold.value = `${gave.gold}`;
    if (how === "done") {
      // A player who tried to leave has to hear that it was too late.
      this.#isLeaving = false;
      showStatus(ENDINGS.done, "success");
    } else {
      showStatus(`${CAUSES[cause] ?? ENDINGS[how]} Nothing changed hands.`, "warning");
    }
    this.#open();
    element("trade-cancel").focus();
  }
}

/** @type {(whose: string, state: string) => void} */
function showSideState(whose, state) {
  setText(`trade-${whose}-state`, state);
  element(`trade-${whose}-side`).classList.toggle("confirmed", state === "Confirmed");
}

/** @type {(text: string, tone: string) => void} */
function showStatus(text, tone) {
  setText("trade-status", text);
  element("trade-status").className = tone;
}
