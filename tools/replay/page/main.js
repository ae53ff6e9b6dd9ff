// Puts the viewer together, and draws it once a frame.

import { fetchJson } from "./api.js";
import { Controls } from "./controls.js";
import { Finder } from "./finder.js";
import { keepInFragment } from "./fragment.js";
import { Inspector } from "./inspector.js";
import { bindKeys } from "./keys.js";
import { Log } from "./log.js";
import { Playback } from "./playback.js";
import { Recording } from "./recording.js";
import { byId, setText } from "./shared/dom.js";
import { messageOf } from "./shared/format.js";
import { Stage } from "./stage.js";
import { Timeline } from "./timeline.js";

/** How often to catch up with a running world. */
const REFRESH_MS = 3000;
const MAX_PROBLEMS = 3;

/**
 * Why the picture may not be the whole truth.
 * @param {Playback} playback
 * @param {import("./clip.js").Clip | null} clip
 */
function warnings({ recording: { problems }, span, place }, clip) {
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
  const [stage, timeline] = [new Stage(playback), new Timeline(playback)];
  const [controls, finder] = [new Controls(playback), new Finder(playback)];
  const [inspector, log] = [new Inspector(playback), new Log(playback)];
  bindKeys(playback, stage);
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
    const clip = playback.advance(Math.max(now - before, 0));
    before = now;
    byId("loading").hidden = clip !== null;
    setText("problem", outage || playback.clips.problem || playback.problem);
    setText("caution", warnings(playback, clip));
    controls.draw(clip);
    timeline.draw();
    finder.clip = clip;
    if (!clip) return;
    stage.draw(clip);
    inspector.draw(clip, log.heading);
    log.draw();
  };
  requestAnimationFrame(frame);
}

start().catch((error) => setText("problem", messageOf(error)));
