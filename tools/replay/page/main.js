// Puts the viewer together, and draws it once a frame.

import { fetchJson } from "./api.js";
import { bindButtons, bindKeys, drawControls } from "./controls.js";
import { bindFinder } from "./finder.js";
import { keepInFragment } from "./fragment.js";
import { drawInspector } from "./inspector.js";
import { Log } from "./log.js";
import { Playback } from "./playback.js";
import { Recording } from "./recording.js";
import { byId, setText } from "./shared/dom.js";
import { messageOf } from "./shared/format.js";
import { Stage } from "./stage.js";
import { bindTimeline, drawTimeline } from "./timeline.js";

/** How often to catch up with a running world. */
const REFRESH_MS = 3000;
const MAX_PROBLEMS = 3;

/** Why the picture may not be the whole truth. @param {Playback} playback */
function warnings({ recording: { problems }, span, place, clip }) {
  const lines = problems.slice(0, MAX_PROBLEMS);
  if (problems.length > MAX_PROBLEMS) lines.push(`${problems.length} files are unreadable in all.`);
  if (Math.floor(place.tick) > span.keptUntil) {
    lines.push(`This was undone: the world later restarted from tick ${span.keptUntil}.`);
  }
  if (clip?.omitted) lines.push(`The world is too large to show whole: ${clip.omitted} are left out.`);
  return lines.join("\n");
}

async function start() {
  const playback = new Playback(new Recording(await fetchJson("contents")));
  const stage = new Stage(playback);
  const log = new Log(playback);
  bindButtons(playback);
  bindKeys(playback, stage);
  bindTimeline(playback);
  bindFinder(playback);
  keepInFragment(playback);

  let outage = "";
  const refresh = async () => {
    try {
      if (!document.hidden) playback.replace(new Recording(await fetchJson("contents")));
      outage = "";
    } catch (error) {
      outage = messageOf(error);
    }
    setTimeout(refresh, REFRESH_MS);
  };
  setTimeout(refresh, REFRESH_MS);

  let before = performance.now();
  const frame = (/** @type {number} */ now) => {
    requestAnimationFrame(frame);
    playback.advance(Math.max(now - before, 0));
    before = now;
    const { clip } = playback;
    byId("loading").hidden = clip !== null;
    setText("problem", outage || playback.clips.problem || playback.problem);
    setText("caution", warnings(playback));
    drawControls(playback);
    drawTimeline(playback);
    if (!clip) return;
    stage.draw(clip);
    drawInspector(playback, clip, log.heading);
    log.draw();
  };
  requestAnimationFrame(frame);
}

start().catch((error) => setText("problem", messageOf(error)));
