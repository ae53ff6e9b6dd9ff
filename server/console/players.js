// Who is online, and finding those who are not.

import { AccountList } from "./accounts.js";
import { get } from "./api.js";
import { moderationButtons } from "./moderation.js";
import { refreshNow } from "./poll.js";
import { link, select, selected } from "./selection.js";
import { byId, find, make, onAction, show } from "./shared/dom.js";
import { count } from "./shared/format.js";

/** @import { Account, Id, OnlineStatus } from "./responses.js" */

/** Round trips from which play feels slow, and then bad. */
const [SLOW_MS, BAD_MS] = [150, 300];
/** Every search costs a whole round of requests, so one waits for a pause in the typing. */
const TYPING_MS = 150;

const searchField = find("find", HTMLInputElement);
/** An account with no characters cannot be reached through the inspector. */
const emptyAccounts = new AccountList(byId("bare-accounts"), (account) => moderationButtons(account, false));

let timer = 0;
searchField.addEventListener("input", () => {
  clearTimeout(timer);
  timer = setTimeout(refreshNow, TYPING_MS);
});
onAction(byId("player-rows"), (_, id) => select(id));

export async function refreshPlayers() {
  const text = searchField.value.trim();
  /** @type {{ total: number, players: (OnlineStatus & { id: Id })[] }} */
  const { total, players } = await get("players", text ? { find: text } : {});
  /** @type {{ accounts: Account[] }} */
  const { accounts } = text ? await get("accounts", { name: text }) : { accounts: [] };
  const empty = accounts.filter(({ characters }) => characters.length === 0);
  const notes = [
    total > players.length && `These are the first ${players.length} of ${count(total)}.`,
    total + empty.length === 0 && (text ? "Nobody matches." : "Nobody is online."),
    "To find someone who is offline, type the whole name of the character or its account.",
  ];
  show(byId("player-rows"), ...players.map(row));
  emptyAccounts.show(empty, notes.filter(Boolean).join(" "));
}

/** @param {OnlineStatus & { id: Id }} player */
function row(player) {
  const id = `${player.id}`;
  return make(
    "tr",
    { "data-key": id, "data-action": "inspect", "data-subject": id, class: id === selected() && "chosen" },
    make("td", "", link(player.id, player.name)),
    make("td", "dim", id),
    make("td", "", roundTrip(player)),
  );
}

/** @param {OnlineStatus} status */
export function roundTrip({ online, round_trip_ms: ms }) {
  if (!online || ms === null) return make("span", "dim", online ? "–" : "offline");
  return make("span", ms >= BAD_MS ? "bad" : ms >= SLOW_MS ? "warn" : "", `${count(ms)} ms`);
}
