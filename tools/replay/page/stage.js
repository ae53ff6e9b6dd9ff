// The picture: one space at one moment, with its legend.

import { colourOf, discOf, drawBodies, drawGhosts, drawMail, drawMap } from "./draw-scene.js";
import { Camera } from "./shared/camera.js";
import { byId, find, make, setText } from "./shared/dom.js";
import { clear } from "./shared/draw.js";

/** @import { Clip } from "./clip.js" */
/** @import { Playback } from "./playback.js" */

/** Selecting a body zooms in at least this far, in pixels to a millimetre. */
const CLOSE_SCALE = 0.02;
/** A click may miss a body by this many pixels. */
const PICK_PIXELS = 8;
/** Ghosts stay for this many ticks on either side of their command. */
const GHOST_TICKS = 40;

export class Stage {
  #canvas = find("view", HTMLCanvasElement);
  #spaces = find("space", HTMLSelectElement);
  #playback;
  #space = "";
  /** @type {{ clip: Clip, time: number } | null} */
  #shown = null;
  /** @type {number | null} */
  #zoomedInOn = null;

  /** @param {Playback} playback */
  constructor(playback) {
    this.#playback = playback;
    this.camera = new Camera(this.#canvas, {
      minScale: 0.00004,
      maxScale: 0.5,
      onClick: (pixel) => this.#pick(pixel),
      onPan: () => (playback.isFollowing = false),
    });
    this.#spaces.addEventListener("change", () => {
      this.#space = this.#spaces.value;
      this.fit();
    });
    byId("zoom-out").addEventListener("click", () => this.camera.zoom(1 / 1.5));
    byId("zoom-in").addEventListener("click", () => this.camera.zoom(1.5));
    byId("fit").addEventListener("click", () => this.fit());
  }

  /** Shows the whole map. */
  fit() {
    const layout = this.#shown?.clip.layout(this.#space);
    if (layout) this.camera.fit(layout);
    this.#playback.isFollowing = false;
  }

  /** @param {import("./shared/camera.js").Point} pixel */
  #pick(pixel) {
    if (!this.#shown) return;
    const { clip, time } = this.#shown;
    const [nearest] = clip
      .present(this.#space, time)
      .map((body) => {
        const { x, y, radius } = discOf(this.camera, body, time);
        return { id: body.id, gap: Math.hypot(x - pixel.x, y - pixel.y) - radius };
      })
      .sort((a, b) => a.gap - b.gap);
    if (nearest && nearest.gap <= PICK_PIXELS) this.#playback.select(nearest.id);
  }

  /** @param {Clip} clip */
  draw(clip) {
    const { camera } = this;
    const { selected, place } = this.#playback;
    camera.width = this.#canvas.clientWidth;
    camera.height = this.#canvas.clientHeight;
    if (clip !== this.#shown?.clip) this.#onNewClip(clip);
    this.#shown = { clip, time: place.tick };
    this.#follow(clip);

    const [pen, layout] = [clear(this.#canvas, 12), clip.layout(this.#space)];
    if (layout) drawMap(pen, camera, layout);
    drawBodies(pen, camera, clip.present(this.#space, place.tick), place.tick, selected);
    setText("judged", this.#drawRewind(pen, clip));
    drawMail(pen, camera, clip, this.#space, place.tick);
  }

  /** @param {Clip} clip */
  #onNewClip(clip) {
    document.title = `${clip.header.game}: replay`;
    const kinds = clip.header.kinds.map(({ name }, index) => {
      const item = make("span", "", `● ${name}`);
      item.style.color = colourOf(index);
      return item;
    });
    byId("kinds").replaceChildren(...kinds);

    if (!clip.layout(this.#space)) {
      this.#space = clip.spaces[0] ?? "0/0";
      const layout = clip.layout(this.#space);
      if (layout) this.camera.fit(layout);
    }
    const options = [...new Set([...clip.spaces, this.#space])].map((space) => {
      const label = `${clip.layout(space)?.name}, instance ${space.split("/")[1]}`;
      return new Option(label, space, false, space === this.#space);
    });
    this.#spaces.replaceChildren(...options);
    this.#spaces.hidden = options.length < 2;
  }

  /** @param {Clip} clip */
  #follow(clip) {
    const { selected, isFollowing, place } = this.#playback;
    const body = clip.body(selected, place.tick);
    if (!isFollowing || !body?.isPresent(place.tick)) return;
    if (this.#space !== body.space) this.#spaces.value = this.#space = body.space;
    this.camera.centre = body.position(place.tick);
    if (this.#zoomedInOn !== selected) this.camera.scale = Math.max(this.camera.scale, CLOSE_SCALE);
    this.#zoomedInOn = selected;
  }

  /**
   * Draws the picked command's ghosts, and returns what to say of them.
   * @param {CanvasRenderingContext2D} pen
   * @param {Clip} clip
   */
  #drawRewind(pen, clip) {
    const { rewind, recording, offset, selected, place, span } = this.#playback;
    if (!rewind || Math.abs(recording.offsetOf(rewind.place) - offset) > GHOST_TICKS) return "";
    if (!rewind.clip) return rewind.note;
    const { seen, place: command } = rewind;
    const others = rewind.clip.present(this.#space, seen).filter(({ id }) => id !== selected);
    drawGhosts(pen, this.camera, others, seen, clip, place.tick);
    const lagMs = Math.round((command.tick - seen) * span.tickMs);
    const rings = `Rings show the others at tick ${seen.toFixed(2)}`;
    return `${rings}, where the command of tick ${command.tick} was judged: ${lagMs} ms earlier.`;
  }
}
