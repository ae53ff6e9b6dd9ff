// Where the operator is in the recording, how fast that moves, and what they have picked.

import { Clips, loadClip } from "./clips.js";
import { messageOf } from "./shared/format.js";

/** @import { Clip } from "./clip.js" */
/** @import { Place, Recording } from "./recording.js" */

/**
 * A lag-compensated command, and the world at the tick `seen` that it was rewound to.
 * Until that has loaded, `note` says why not.
 * @typedef {{ place: Place, seen: number, clip: Clip | null, note: string }} Rewind
 */

export const SPEEDS = [0.1, 0.25, 0.5, 1, 2, 4, 8];
/** A tab that was hidden goes on from where it was. */
const MAX_FRAME_MS = 250;

export class Playback {
  isPlaying = false;
  speed = 1;
  /** @type {number | null} */
  selected = null;
  isFollowing = true;
  /** @type {Rewind | null} */
  rewind = null;
  /** What the operator asked for and could not have. It lasts until they seek. */
  problem = "";
  clips = new Clips();
  /** What shows `place`, as of the last `advance`, unless it is still loading. @type {Clip | null} */
  clip = null;

  /** @param {Recording} recording */
  constructor(recording) {
    this.recording = recording;
    this.place = recording.placeAt(0);
  }

  get span() {
    return this.recording.spanOf(this.place);
  }

  get offset() {
    return this.recording.offsetOf(this.place);
  }

  /** @param {Recording} recording What a running world has made of it since. */
  replace(recording) {
    this.recording = recording;
    if (recording.has(this.place)) return;
    this.seek(this.place);
    this.problem = "The part that you were watching has been deleted.";
  }

  /** @param {Place} place */
  seek(place) {
    const { recording } = this;
    this.place = recording.has(place) ? place : recording.placeAt(recording.offsetOf(place));
    this.problem = "";
  }

  /** @param {number} offset */
  seekOffset(offset) {
    this.seek(this.recording.placeAt(Math.round(offset)));
  }

  /** @param {number} seconds */
  skip(seconds) {
    this.seekOffset(this.offset + (seconds * 1000) / this.span.tickMs);
  }

  /** @param {number} ticks */
  step(ticks) {
    this.pause();
    this.seekOffset(this.offset + ticks);
  }

  /** Stops on a whole tick, so that the picture is what the fields and the URL say. */
  pause() {
    this.isPlaying = false;
    this.place = this.recording.placeAt(Math.floor(this.offset));
  }

  toggle() {
    if (this.isPlaying) return this.pause();
    if (this.offset >= this.recording.length) this.seekOffset(0);
    this.isPlaying = true;
  }

  /** @param {number} notches */
  changeSpeed(notches) {
    this.speed = SPEEDS[SPEEDS.indexOf(this.speed) + notches] ?? this.speed;
  }

  /** @param {number | null} id */
  select(id) {
    if (id !== this.selected) this.rewind = null;
    this.selected = id;
    this.isFollowing = true;
  }

  /**
   * Picks the selected entity's command at `place`, which was judged at the tick `seen`.
   * @param {Place} place
   * @param {number} seen
   */
  async pickCommand(place, seen) {
    /** @type {Rewind} */
    const rewind = (this.rewind = { place, seen, clip: null, note: "Loading what they saw…" });
    const then = this.recording.find(this.recording.spanOf(place).epoch, seen, place.file);
    try {
      if (then) rewind.clip = await loadClip(this.recording.spanOf(then), seen);
      else rewind.note = `This command was judged at tick ${seen}, which is not in the recording.`;
    } catch (error) {
      rewind.note = messageOf(error);
    }
  }

  /**
   * Lets time pass, unless the present is still loading.
   * @param {number} elapsedMs
   */
  advance(elapsedMs) {
    this.clip = this.#clipAt(this.place);
    if (!this.clip || !this.isPlaying) return;
    const ticks = (Math.min(elapsedMs, MAX_FRAME_MS) * this.speed) / this.span.tickMs;
    this.place = this.recording.placeAt(this.offset + ticks);
    if (this.offset >= this.recording.length) this.pause();
    this.clip = this.#clipAt(this.place);
    if (!this.clip) return;
    // The next clip loads while this one plays.
    const end = this.recording.offsetOf({ file: this.clip.file, tick: this.clip.to });
    this.#clipAt(this.recording.placeAt(end + 0.5));
  }

  /** @param {Place} place */
  #clipAt(place) {
    return this.clips.get(this.recording.spanOf(place), place);
  }
}
