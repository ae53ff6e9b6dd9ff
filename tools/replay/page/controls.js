// The buttons that play, pause and step, and the clock beside them.

import { SPEEDS } from "./playback.js";
import { byId, find, setText } from "./shared/dom.js";
import { dateAndTime } from "./shared/format.js";

/** @import { Playback } from "./playback.js" */

export class Controls {
  #speed = find("speed", HTMLSelectElement);
  #playback;
  #shownSpeed = 0;

  /** @param {Playback} playback */
  constructor(playback) {
    this.#playback = playback;
    this.#speed.append(...SPEEDS.map((speed) => new Option(`${speed}×`, `${speed}`)));
    this.#speed.addEventListener("change", () => (playback.speed = Number(this.#speed.value)));
    byId("play").addEventListener("click", () => playback.toggle());
    byId("back").addEventListener("click", () => playback.step(-1));
    byId("forward").addEventListener("click", () => playback.step(1));
  }

  /** @param {import("./clip.js").Clip | null} clip */
  draw(clip) {
    const { isPlaying, speed, place, span, recording } = this.#playback;
    // Setting it on every frame would fight an open menu.
    if (speed !== this.#shownSpeed) this.#speed.value = `${(this.#shownSpeed = speed)}`;
    setText("play", isPlaying ? "Pause" : "Play");
    setText("clock", `${dateAndTime(clip?.timeMs(place.tick) ?? recording.roughTimeMs(place))} UTC`);
    setText("epoch", `${span.epoch}`);
    setText("tick", `${Math.floor(place.tick)}`);
  }
}
