// Which part of the map is on screen, and the dragging, pinching, scrolling and keys that change it.

/** @typedef {{ x: number, y: number }} Point */

/** A press that moves less than this many pixels is a click. */
const CLICK_SLOP = 5;
/** @type {Record<string, number[] | undefined>} */
const KEY_PIXELS = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] };

/**
 * @typedef {object} Options
 * @property {number} minScale Enough for the largest map to fit a small screen.
 * @property {number} maxScale
 * @property {(pixel: Point) => void} onClick
 * @property {(pixel: Point | null) => void} [onHover]
 * @property {() => void} onPan
 * @property {() => void} [onZoom]
 */

export class Camera {
  centre = { x: 0, y: 0 };
  /** Pixels to a millimetre. */
  scale = 0.02;
  width = 0;
  height = 0;
  /** Where each finger, or the mouse, was last pressed. @type {Map<number, Point>} */
  #presses = new Map();
  #isDrag = false;
  #options;

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {Options} options
   */
  constructor(canvas, options) {
    this.#options = options;
    const pixel = (/** @type {MouseEvent} */ event) => ({ x: event.offsetX, y: event.offsetY });
    canvas.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      canvas.setPointerCapture(event.pointerId);
      this.#presses.set(event.pointerId, pixel(event));
      this.#isDrag = this.#presses.size > 1;
    });
    canvas.addEventListener("pointermove", (event) => this.#move(event.pointerId, pixel(event)));
    canvas.addEventListener("pointerup", (event) => {
      if (this.#presses.delete(event.pointerId) && !this.#isDrag) options.onClick(pixel(event));
    });
    canvas.addEventListener("pointercancel", ({ pointerId }) => this.#presses.delete(pointerId));
    canvas.addEventListener("pointerleave", () => options.onHover?.(null));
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
    if (!from) return this.#options.onHover?.(to);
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
    this.#options.onPan();
  }

  /**
   * @param {number} factor
   * @param {Point} pixel What is there stays there.
   */
  zoom(factor, pixel = { x: this.width / 2, y: this.height / 2 }) {
    const before = this.scale;
    this.scale = this.#clampScale(before * factor);
    const shift = 1 / before - 1 / this.scale;
    this.centre = {
      x: this.centre.x + (pixel.x - this.width / 2) * shift,
      y: this.centre.y + (pixel.y - this.height / 2) * shift,
    };
    this.#options.onZoom?.();
  }

  /** @param {number} scale */
  #clampScale(scale) {
    return Math.min(Math.max(scale, this.#options.minScale), this.#options.maxScale);
  }

  /** @param {{ min: number[], max: number[] }} map */
  fit({ min: [left, top], max: [right, bottom] }) {
    this.centre = { x: (left + right) / 2, y: (top + bottom) / 2 };
    this.scale = this.#clampScale(0.95 * Math.min(this.width / (right - left), this.height / (bottom - top)));
  }

  /** @param {number[]} position On the map, in millimetres. */
  toScreen([x, y]) {
    const { centre, scale, width, height } = this;
    return { x: (x - centre.x) * scale + width / 2, y: (y - centre.y) * scale + height / 2 };
  }

  /** @type {(pixel: Point, margin: number) => boolean} */
  shows({ x, y }, margin) {
    return x > -margin && y > -margin && x < this.width + margin && y < this.height + margin;
  }
}

/** @type {(a: Point, b: Point) => number} */
export const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
