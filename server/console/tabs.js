// The lists that share a panel. Only the visible one is refreshed.

import { refreshNow } from "./poll.js";
import { byId } from "./shared/dom.js";

export class Tabs {
  #buttons = [...byId("tabs").querySelectorAll("button")];
  #panels;
  #visible = "";

  /** @param {Record<string, { refresh(): Promise<void> }>} panels By the id of their element. */
  constructor(panels) {
    this.#panels = panels;
    this.#buttons.forEach((tab) => {
      tab.addEventListener("click", () => this.#choose(tab));
      tab.addEventListener("keydown", ({ key }) => {
        const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
        const shown = this.#buttons.filter(({ hidden }) => !hidden);
        const next = step && shown.at((shown.indexOf(tab) + step) % shown.length);
        if (!next) return;
        next.focus();
        this.#choose(next);
      });
    });
    this.#choose(this.#buttons[0]);
  }

  refresh() {
    return this.#panels[this.#visible].refresh();
  }

  /** @param {HTMLButtonElement} chosen */
  #choose(chosen) {
    for (const tab of this.#buttons) {
      const id = tab.getAttribute("aria-controls") ?? "";
      tab.setAttribute("aria-selected", `${tab === chosen}`);
      tab.tabIndex = tab === chosen ? 0 : -1;
      byId(id).hidden = tab !== chosen;
      if (tab === chosen) this.#visible = id;
    }
    refreshNow();
  }
}
