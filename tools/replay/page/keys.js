// Keyboard shortcuts. One table binds them and lists them on screen.

import { byId, make } from "./shared/dom.js";

/**
 * @param {import("./playback.js").Playback} playback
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
