// The lists that share a panel. Only the visible one is refreshed.

import { refreshSanctions } from "./accounts.js";
import { refreshCluster } from "./cluster.js";
import { refreshMail } from "./mail.js";
import { refreshPlayers } from "./players.js";
import { refreshNow } from "./poll.js";
import { refreshSettings } from "./settings.js";
import { byId } from "./shared/dom.js";

/** By the id of the list's element. @type {Record<string, () => Promise<void>>} */
const REFRESHERS = {
  players: refreshPlayers,
  sanctions: refreshSanctions,
  mail: refreshMail,
  settings: refreshSettings,
  cluster: refreshCluster,
};

const tabs = [...byId("tabs").querySelectorAll("button")];
let visible = "";

for (const tab of tabs) {
  tab.addEventListener("click", () => choose(tab));
  tab.addEventListener("keydown", ({ key }) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    const shown = tabs.filter(({ hidden }) => !hidden);
    const next = step && shown.at((shown.indexOf(tab) + step) % shown.length);
    if (!next) return;
    next.focus();
    choose(next);
  });
}
choose(tabs[0]);

export const refreshVisibleTab = () => REFRESHERS[visible]();

/** @param {HTMLButtonElement} chosen */
function choose(chosen) {
  for (const tab of tabs) {
    const id = tab.getAttribute("aria-controls") ?? "";
    tab.setAttribute("aria-selected", `${tab === chosen}`);
    tab.tabIndex = tab === chosen ? 0 : -1;
    byId(id).hidden = tab !== chosen;
    if (tab === chosen) visible = id;
  }
  refreshNow();
}
