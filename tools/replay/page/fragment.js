// The position, the selection and the picked command, kept in the URL's fragment.

/** @import { Playback } from "./playback.js" */
/** @import { Place, Recording } from "./recording.js" */

/** Browsers refuse a page that rewrites its URL much more often. */
const WRITE_EVERY_MS = 400;

/** @param {Playback} playback */
export function keepInFragment(playback) {
  let written = "";
  const read = () => {
    written = location.hash;
    restore(playback, new URLSearchParams(written.slice(1)));
  };
  read();
  addEventListener("hashchange", read);
  setInterval(() => {
    const fragment = describe(playback);
    // If it is not as it was left, the operator has edited it, and it is about to be read.
    if (location.hash !== written || fragment === written || playback.problem) return;
    history.replaceState(null, "", (written = fragment));
  }, WRITE_EVERY_MS);
}

/** @type {(recording: Recording, place: Place, id: number | null) => string} */
export function fragmentOf(recording, place, id) {
  const moment = `#epoch=${recording.spanOf(place).epoch}&tick=${Math.floor(place.tick)}&file=${place.file}`;
  return id === null ? moment : `${moment}&id=${id}`;
}

/** @param {Playback} playback */
function describe({ recording, place, selected, rewind }) {
  const isAtCommand = rewind?.place.file === place.file && rewind.place.tick === place.tick;
  return fragmentOf(recording, place, selected) + (isAtCommand ? `&seen=${rewind.seen}` : "");
}

/**
 * @param {Playback} playback
 * @param {URLSearchParams} fragment
 */
function restore(playback, fragment) {
  const number = (/** @type {string} */ key) => Number(fragment.get(key) || NaN);
  const [id, seen] = [number("id"), number("seen")];
  playback.select(Number.isSafeInteger(id) && id >= 0 ? id : null);
  if (!fragment.has("tick")) return;
  const epoch = fragment.has("epoch") ? number("epoch") : playback.span.epoch;
  const place = playback.recording.find(epoch, Math.floor(number("tick")), number("file") || 0);
  if (!place) {
    playback.problem = `Tick ${fragment.get("tick")} of epoch ${epoch} is not in the recording.`;
    return;
  }
  playback.pause();
  playback.seek(place);
  playback.rewind = null;
  if (seen >= 0) playback.pickCommand(place, seen);
}
