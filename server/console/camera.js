// Which part of the map is on screen, and the dragging, pinching, scrolling and keys that change it.

/** @typedef {{ x: number, y: number }} Point */

/** In pixels to a millimetre: from the largest map on a small screen, to a few bodies filling it. */
const [FARTHEST, NEAREST] = [0.00002, 0.1];
/** A press that moves less than this many pixels is a click. */
const CLICK_SLOP = 5;
/** @type {Record<string, number[] | undefined>} */
const KEY_PIXELS = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] };

/**
 * @typedef {object} Listeners
 * @property {(pixel: Point) => void} click
 * @property {(pixel: Point | null) => void} hover
 * @property {() => void} pan
 * @property {() => void} zoom
 */

export class Camera {
  centre = { x: 0, y: 0 };
  /** Pixels to a millimetre. */
  scale = 0.002;
  width = 0;
  height = 0;
  /** Where each finger, or the mouse, was last pressed. @type {Map<number, Point>} */
  #presses = new Map();
  #isDrag = false;
  #on;

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {Listeners} on
   */
  constructor(canvas, on) {
    this.#on = on;
    const pixel = (/** @type {MouseEvent} */ event) => ({ x: event.offsetX, y: event.offsetY });
    canvas.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      canvas.setPointerCapture(event.pointerId);
      this.#presses.set(event.pointerId, pixel(event));
      this.#isDrag = this.#presses.size > 1;
    });
    canvas.addEventListener("pointermove", (event) => this.#move(event.pointerId, pixel(event)));
    canvas.addEventListener("pointerup", (event) => {
      if (this.#presses.delete(event.pointerId) && !this.#isDrag) on.click(pixel(event));
    });
    canvas.addEventListener("pointercancel", ({ pointerId }) => this.#presses.delete(pointerId));
    canvas.addEventListener("pointerleave", () => on.hover(null));
    const wheel = (/** @type {WheelEvent} */ event) => {
      event.preventDefault();
      this.zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), pixel(event));
    };
    canvas.addEventListener("wheel", wheel, { passive: false });
    canvas.addEventListener("keydown", (event) => {
      const step = KEY_PIXELS[event.key];
      if (!step || event.altKey) return;
      event.preventDefault();
      this.#pan(step[0], step[1]);
    });
  }

  /** @type {(pointer: number, to: Point) => void} */
  #move(pointer, to) {
    const from = this.#presses.get(pointer);
    if (!from) return this.#on.hover(to);
    if (!this.#isDrag && distance(from, to) < CLICK_SLOP) return;
    this.#isDrag = true;
    this.#presses.set(pointer, to);
    const other = [...this.#presses.values()].find((press) => press !== to);
    if (other) this.zoom(Math.max(distance(to, other), 1) / Math.max(distance(from, other), 1), other);
    else this.#pan(to.x - from.x, to.y - from.y);
  }

  /** @type {(dx: number, dy: number) => void} */
  #pan(dx, dy) {
    this.centre = { x: this.centre.x - dx / this.scale, y: this.centre.y - dy / this.scale };
    this.#on.pan();
  }

  /**
   * @param {number} factor
   * @param {Point} pixel What is there stays there.
   */
  zoom(factor, pixel = { x: this.width / 2, y: this.height / 2 }) {
    const before = this.scale;
    this.scale = Math.min(Math.max(before * factor, FARTHEST), NEAREST);
    const shift = 1 / before - 1 / this.scale;
    this.centre = {
      x: this.centre.x + (pixel.x - this.width / 2) * shift,
      y: this.centre.y + (pixel.y - this.height / 2) * shift,
    };
    this.#on.zoom();
  }

  /** @param {import("./answers.js").MapData} survey */
  fit({ min: [left, top], max: [right, bottom] }) {
    this.centre = { x: (left + right) / 2, y: (top + bottom) / 2 };
    this.scale = 0.96 * Math.min(this.width / (right - left), this.height / (bottom - top));
  }

  /** @type {(x: number, y: number) => Point} */
  toScreen(x, y) {
    const { centre, scale, width, height } = this;
    return { x: (x - centre.x) * scale + width / 2, y: (y - centre.y) * scale + height / 2 };
  }
}

/** @type {(a: Point, b: Point) => number} */
export const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
