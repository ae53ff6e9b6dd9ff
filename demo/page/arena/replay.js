// Plays a recorded match by running its inputs through the rules again.

import { input, setText } from "../ui/dom.js";
import { Replay, readMatch } from "../zonecast.js";
import { Picture, namesOf } from "./picture.js";
import { FRAME_RATE, rules } from "./rules.js";

/** @import { Camera } from "../view/camera.js" */
/** @import { Action } from "../controls.js" */

const ARENA_ROOMS = /^(arena|challenge|spar-\d)$/;

/** @param {number} frames */
function clock(frames) {
  const seconds = Math.floor(frames / FRAME_RATE);
  return `${Math.floor(seconds / 60)}:${`${seconds % 60}`.padStart(2, "0")}`;
}

export class ReplayPlayer {
  name = "replay";
  #slider = input("replay-position");
  /** In frames, with a fraction. */
  #position = 0;
  #isPlaying = true;
  #length;
  #replay;
  #picture;

  /**
   * Throws if the file is not of a match in the arena, or does not go as it was recorded.
   * @param {Uint8Array} bytes
   * @param {Camera} camera
   */
  constructor(bytes, camera) {
    const recording = readMatch(bytes);
    if (!ARENA_ROOMS.test(recording.room)) throw new Error("that is not a match in the arena");
    this.#replay = new Replay(rules, recording);
    const { checks } = this.#replay.verify();
    this.#length = recording.frames;
    this.#picture = new Picture(camera, namesOf(recording.players), null);
    Object.assign(this.#slider, { max: this.#length, value: 0 });
    this.#slider.oninput = () => (this.#position = this.#slider.valueAsNumber);
    const size = `${(bytes.length / 1000).toFixed(1)} kB`;
    setText("match-title", `Replay · ${size} · ${checks} checksums verified`);
  }

  /** @param {Action} action */
  act(action) {
    if (action !== "dash") return;
    this.#isPlaying = !this.#isPlaying;
    if (this.#isPlaying && this.#position === this.#length) this.#position = 0;
  }

  /** @type {(now: number, elapsed: number) => void} */
  draw(_now, elapsed) {
    if (this.#isPlaying && !this.#slider.matches(":active")) {
      this.#position = Math.min(this.#position + elapsed * FRAME_RATE, this.#length);
      this.#isPlaying = this.#position < this.#length;
    }
    const frame = Math.ceil(this.#position);
    this.#replay.seek(frame);
    this.#picture.draw(this.#replay.state, 1 + this.#position - frame);
    this.#slider.valueAsNumber = frame;
    setText("replay-toggle", this.#isPlaying ? "Pause" : "Play");
    setText("replay-time", `${clock(frame)} / ${clock(this.#length)}`);
  }
}
