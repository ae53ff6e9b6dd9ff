// The accounts that are muted or banned.

import { AccountList } from "./accounts.js";
import { get } from "./api.js";
import { button, byId } from "./shared/dom.js";

/** The listener sends no more than this. */
const MAX_ACCOUNTS = 200;

export class Sanctions {
  #list = new AccountList(byId("sanctions"), ({ ban, mute }) => [
    ban && button("ban", "Change ban"),
    ban && button("unban", "Unban"),
    mute && button("mute", "Change mute"),
    mute && button("unmute", "Unmute"),
  ]);

  async refresh() {
    const { accounts } = await get("sanctions");
    const more = `These are the newest ${MAX_ACCOUNTS} accounts. Find any other under Players.`;
    const note = accounts.length >= MAX_ACCOUNTS ? more : "";
    this.#list.show(accounts, accounts.length === 0 ? "Nobody is muted or banned." : note);
  }
}
