// The card at the end of a match.

import { element, make, sentence, setText } from "./dom.js";

/** @import { World } from "../zonecast.js" */

/**
 * A result, or else the reason that there is none.
 * @typedef {{title?: string, winner?: string, hasReplay?: boolean, reason?: string}} Outcome
 */

/** @type {Record<string, string>} */
const REASONS = {
  cancelled: "Somebody did not turn up.",
  abandoned: "Everyone has left.",
  timed_out: "You were away for too long.",
  removed: "Your page and the referee disagreed. Reloading may help.",
  interrupted: "The world restarted in the middle of it.",
};

export class ResultCard {
  #card = element("result");

  /** @param {World} world */
  constructor(world) {
    // The gold is the world's to announce, and may come before or after the room's ending.
    world.on("event", ({ name, data }) => {
      if (name === "prize") setText(element("result-prize"), `+${data.gold} gold`);
    });
  }

  /** Forgets the last match. */
  reset() {
    setText(element("result-prize"), "");
    this.explain("");
  }

  /** Safe to call for each frame. @param {Outcome | null | undefined} outcome */
  show(outcome) {
    if (this.#card.hidden === !outcome) return;
    this.#card.hidden = !outcome;
    if (!outcome) return;
    const { title = "No result", winner, hasReplay, reason = "" } = outcome;
    const words = winner ? [make("bdi", "", winner), " wins the match."] : [REASONS[reason] ?? ""];
    setText(element("result-title"), title);
    element("result-words").replaceChildren(...words);
    element("result-replays").hidden = !hasReplay;
  }

  /** @param {unknown} problem A string or an error. */
  explain(problem) {
    setText(element("result-problem"), sentence(problem));
  }
}
