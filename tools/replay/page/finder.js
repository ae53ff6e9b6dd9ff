// Finding an entity by name or id: as it is now in the loaded clip, or anywhere in the recording.

import { fetchJson } from "./api.js";
import { byId, find, make } from "./shared/dom.js";
import { entityTitle, messageOf } from "./shared/format.js";

/** @import { Playback } from "./playback.js" */
/** @typedef {{ id: number, kind: string, name: string, file: number, tick: number }} Match */

const MAX_MATCHES = 20;

const input = find("find", HTMLInputElement);

/** @param {Playback} playback */
export function bindFinder(playback) {
  input.addEventListener("input", () => search(playback));
  input.addEventListener("keydown", async ({ key }) => {
    const [best] = key === "Enter" ? await search(playback) : [];
    if (best) choose(playback, best);
  });
}

/** Lists what matches, and returns that unless the operator has typed on. @param {Playback} playback */
async function search(playback) {
  const [list, text] = [byId("matches"), input.value.trim()];
  if (!text) {
    list.replaceChildren();
    return [];
  }
  let nothing = "Nobody by that name or id.";
  /** @type {Match[]} */
  const elsewhere = await fetchJson("find", { text, file: playback.place.file }).catch((error) => {
    nothing = messageOf(error);
    return [];
  });
  if (text !== input.value.trim()) return [];

  const lower = text.toLowerCase();
  /** @param {Match} it */
  const isExact = (it) => `${it.id}` === text || it.name.toLowerCase() === lower;
  const byIds = new Map([...elsewhere, ...loaded(playback)].map((it) => [it.id, it]));
  const found = new Set(elsewhere.map(({ id }) => id));
  const matches = [...byIds.values()]
    .filter((it) => found.has(it.id) || isExact(it) || it.name.toLowerCase().includes(lower))
    .sort((a, b) => Number(isExact(b)) - Number(isExact(a)))
    .slice(0, MAX_MATCHES);
  const buttons = matches.map((match) => {
    const button = make("button", "", entityTitle(match));
    button.addEventListener("click", () => choose(playback, match));
    return button;
  });
  list.replaceChildren(...(buttons.length > 0 ? buttons : [make("p", "", nothing)]));
  return matches;
}

/** @type {(playback: Playback) => Match[]} */
function loaded({ clip, place: { tick: now } }) {
  if (!clip) return [];
  return clip.bodies.map((body) => {
    const tick = body.isPresent(now) ? now : body.since;
    return { ...body.identity(tick), file: clip.file, tick };
  });
}

/** @type {(playback: Playback, match: Match) => void} */
function choose(playback, { id, file, tick }) {
  const now = playback.place.tick;
  if (!playback.clip?.body(id, now)?.isPresent(now)) playback.seek({ file, tick });
  playback.select(id);
  input.value = "";
  input.blur();
  byId("matches").replaceChildren();
}
