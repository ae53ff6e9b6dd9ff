// How an account is shown, and the list of those that are muted or banned.

import { get } from "./api.js";
import { moderate, nameOf, routeOf } from "./moderation.js";
import { link } from "./selection.js";
import { button, byId, isolated, make, onAction, show } from "./shared/dom.js";
import { date } from "./shared/format.js";

/** @import { Account, Sanction } from "./responses.js" */
/** @import { Child } from "./shared/dom.js" */

/** The listener lists no more sanctioned accounts than this. */
const MAX_SANCTIONED = 200;

export class AccountList {
  /** @type {Account[]} */
  #accounts = [];
  #element;
  #buttonsOf;

  /**
   * @param {HTMLElement} element
   * @param {(account: Account) => Child[]} buttonsOf Their actions are those of `moderate`.
   */
  constructor(element, buttonsOf) {
    this.#element = element;
    this.#buttonsOf = buttonsOf;
    onAction(element, (action, route) => {
      const account = this.#accounts.find((account) => routeOf(account) === route);
      if (account) moderate(action, { account, name: nameOf(account), address: null });
    });
  }

  /** @type {(accounts: Account[], note: string) => void} */
  show(accounts, note) {
    this.#accounts = accounts;
    show(this.#element, ...accounts.map((account) => this.#card(account)), make("p", "note", note));
  }

  /** @param {Account} account */
  #card(account) {
    const { name, ban, mute } = account;
    return make(
      "div",
      { class: "card", "data-key": routeOf(account), "data-subject": routeOf(account) },
      make("p", "", characterLinks(account), name !== null && make("span", "dim", " · account ", isolated(name))),
      ban && sanctionLine("ban", ban),
      mute && sanctionLine("mute", mute),
      make("div", "buttons", ...this.#buttonsOf(account)),
    );
  }
}

const sanctioned = new AccountList(byId("sanctions"), ({ ban, mute }) => [
  ban && button("ban", "Change ban"),
  ban && button("unban", "Unban"),
  mute && button("mute", "Change mute"),
  mute && button("unmute", "Unmute"),
]);

export async function refreshSanctions() {
  const { accounts } = await get("sanctions");
  const more = `These are the newest ${MAX_SANCTIONED} accounts. Find any other under Players.`;
  const note = accounts.length >= MAX_SANCTIONED ? more : "";
  sanctioned.show(accounts, accounts.length === 0 ? "Nobody is muted or banned." : note);
}

/** @param {Account} account */
export function characterLinks({ characters, deleted_names }) {
  if (deleted_names.length > 0) return make("span", "", isolated(deleted_names.join(", ")), make("span", "dim", " · deleted"));
  const links = characters.flatMap(({ id, name }, index) => [index > 0 && ", ", link(id, name)]);
  return make("span", "", ...links, links.length === 0 && "No characters");
}

/** @type {(kind: "ban" | "mute", sanction: Sanction) => HTMLElement} */
export function sanctionLine(kind, { reason, until, address }) {
  return make(
    "p",
    { "data-key": kind },
    kind === "ban" ? make("span", "badge bad", "Banned") : make("span", "badge warn", "Muted"),
    make("span", "dim", until === null ? " for ever" : ` until ${date(until)}`, address && `, with ${address}`),
    reason && make("br"),
    reason && isolated(reason),
  );
}
