// The buttons and keys that play, pause and step, and the clock beside them.

import { SPEEDS } from "./playback.js";
import { byId, find, make, setText } from "./shared/dom.js";
import { dateAndTime } from "./shared/format.js";

/** @import { Playback } from "./playback.js" */

const speedMenu = find("speed", HTMLSelectElement);
let shownSpeed = 0;

/** @param {Playback} playback */
export function drawControls({ isPlaying, speed, place, span, recording, clip }) {
  // Setting it on every frame would fight an open menu.
  if (speed !== shownSpeed) speedMenu.value = `${(shownSpeed = speed)}`;
  setText("play", isPlaying ? "Pause" : "Play");
  setText("clock", `${dateAndTime(clip?.timeMs(place.tick) ?? recording.roughTimeMs(place))} UTC`);
  setText("epoch", `${span.epoch}`);
  setText("tick", `${Math.floor(place.tick)}`);
}

/** @param {Playback} playback */
export function bindButtons(playback) {
  speedMenu.append(...SPEEDS.map((speed) => new Option(`${speed}×`, `${speed}`)));
  speedMenu.addEventListener("change", () => (playback.speed = Number(speedMenu.value)));
  byId("play").addEventListener("click", () => playback.toggle());
  byId("back").addEventListener("click", () => playback.step(-1));
  byId("forward").addEventListener("click", () => playback.step(1));
  byId("follow").addEventListener("click", () => (playback.isFollowing = !playback.isFollowing));
}

/**
 * One table binds the shortcuts and lists them on screen.
 * @param {Playback} playback
 * @param {import("./stage.js").Stage} stage
 */
export function bindKeys(playback, stage) {
  /** @type {[string, string, Record<string, () => void>][]} */
  const table = [
    ["Space", "play", { " ": () => playback.toggle() }],
    ["← →", "tick", { ArrowLeft: () => playback.step(-1), ArrowRight: () => playback.step(1) }],
    ["J L", "5 s", { j: () => playback.skip(-5), l: () => playback.skip(5) }],
    ["PgUp PgDn", "1 min", { PageUp: () => playback.skip(-60), PageDown: () => playback.skip(60) }],
    [
      "Home End",
      "ends",
      { Home: () => playback.seekOffset(0), End: () => playback.seekOffset(Infinity) },
    ],
    [
      "↓ ↑",
      "speed",
      { ArrowDown: () => playback.changeSpeed(-1), ArrowUp: () => playback.changeSpeed(1) },
    ],
    [
      "− +",
      "zoom",
      {
        "-": () => stage.camera.zoom(1 / 1.5),
        "+": () => stage.camera.zoom(1.5),
        "=": () => stage.camera.zoom(1.5),
      },
    ],
    ["M", "whole map", { m: () => stage.fit() }],
    ["F", "follow", { f: () => (playback.isFollowing = !playback.isFollowing) }],
    ["/", "find", { "/": () => byId("find").focus() }],
    ["Esc", "deselect", { Escape: () => playback.select(null) }],
  ];
  byId("keys").append(...table.map(([keys, what]) => make("span", "", make("kbd", "", keys), what)));
  const actions = new Map(table.flatMap(([, , actions]) => Object.entries(actions)));

  addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (target instanceof HTMLInputElement) {
      if (key === "Escape") target.blur();
      return;
    }
    const action = actions.get(key.length === 1 ? key.toLowerCase() : key);
    if (!action) return;
    event.preventDefault();
    // Some browsers press the focused button on Space even so.
    if (key === " " && target instanceof HTMLButtonElement) target.blur();
    action();
  });
}
