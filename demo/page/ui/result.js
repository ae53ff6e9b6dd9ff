// The card at the end of a match.

import { element, make, sentence, setText } from "./dom.js";

/**
 * A result, or else the reason that there is none.
 * @typedef {object} MatchSummary
 * @property {string} [title]
 * @property {string} [winner]
 * @property {string} [reason]
 * @property {{name: string, did: string}[]} [departures] Who lost their seats, and how.
 * @property {boolean} [hasReplay]
 */

/** @type {Record<string, string>} */
const REASONS = {
  cancelled: "Somebody did not turn up.",
  abandoned: "Everyone has left.",
  failed: "Something went wrong on the server.",
  left: "You gave up.",
  timed_out: "You were away for too long.",
  removed: "Your page and the referee disagreed. Reloading may help.",
  interrupted: "The world restarted in the middle of it.",
};

const card = element("result");

/**
 * The gold is the world's to announce, and may come before or after the room's ending.
 * @param {string} text
 */
export function showPrize(text) {
  setText("result-prize", text);
}

/** Forgets the last match. */
export function resetResult() {
  showPrize("");
  showResultProblem("");
}

/** Safe to call for each frame. @param {MatchSummary | null | undefined} outcome */
export function showResult(outcome) {
  if (card.hidden === !outcome) return;
  card.hidden = !outcome;
  if (!outcome) return;
  const { winner, hasReplay, reason = "", departures = [] } = outcome;
  const isOut = ["left", "timed_out", "removed"].includes(reason);
  const title = outcome.title ?? (isOut ? "You are out" : "No result");
  const words = [
    ...(REASONS[reason] ? [`${REASONS[reason]} `] : []),
    ...departures.flatMap(({ name, did }) => [make("bdi", "", name), ` ${did}. `]),
    ...(winner ? [make("bdi", "", winner), " wins the match."] : []),
  ];
  setText("result-title", title);
  element("result-words").replaceChildren(...words);
  element("result-replays").hidden = !hasReplay;
}

/** @param {unknown} problem A string or an error. */
export function showResultProblem(problem) {
  setText("result-problem", sentence(problem));
}
