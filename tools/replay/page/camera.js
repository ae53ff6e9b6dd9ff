// Which part of the map is on screen, and the dragging and scrolling that change it.

import { clamp } from "./zonecast/maths/geometry.js";

/** @import { Point } from "./zonecast/maths/geometry.js" */

/** In pixels to a millimetre: from the largest map on a small screen, to one body filling it. */
const [FARTHEST, NEAREST] = [0.00004, 0.5];
/** A press that moves less than this many pixels is a click. */
const CLICK_SLOP = 4;

export class Camera {
  centre = { x: 0, y: 0 };
  /** Pixels to a millimetre. */
  scale = 0.02;
  width = 0;
  height = 0;

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {{ click: (pixel: Point) => void, pan: () => void }} on
   */
  constructor(canvas, on) {
    const pixel = (/** @type {MouseEvent} */ event) => ({ x: event.offsetX, y: event.offsetY });
    /** @type {{ last: Point, isDrag: boolean } | null} */
    let press = null;
    canvas.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      canvas.setPointerCapture(event.pointerId);
      press = { last: pixel(event), isDrag: false };
    });
    canvas.addEventListener("pointermove", (event) => {
      if (!press) return;
      const [dx, dy] = [event.offsetX - press.last.x, event.offsetY - press.last.y];
      if (!press.isDrag && Math.hypot(dx, dy) < CLICK_SLOP) return;
      press = { last: pixel(event), isDrag: true };
      this.centre = { x: this.centre.x - dx / this.scale, y: this.centre.y - dy / this.scale };
      on.pan();
    });
    canvas.addEventListener("pointerup", (event) => {
      if (press && !press.isDrag) on.click(pixel(event));
    });
    canvas.addEventListener("lostpointercapture", () => (press = null));
    const wheel = (/** @type {WheelEvent} */ event) => {
      event.preventDefault();
      const before = this.toMap(pixel(event));
      this.zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)));
      const after = this.toMap(pixel(event));
      this.centre = { x: this.centre.x + before.x - after.x, y: this.centre.y + before.y - after.y };
    };
    canvas.addEventListener("wheel", wheel, { passive: false });
  }

  /** @param {number} factor */
  zoom(factor) {
    this.scale = clamp(this.scale * factor, FARTHEST, NEAREST);
  }

  /** @param {import("./clip.js").Layout} layout */
  fit({ min: [left, top], max: [right, bottom] }) {
    this.centre = { x: (left + right) / 2, y: (top + bottom) / 2 };
    this.scale = Math.min(this.width / (right - left), this.height / (bottom - top));
    this.zoom(0.95);
  }

  /** @param {Point} point */
  toScreen({ x, y }) {
    const { centre, scale, width, height } = this;
    return { x: (x - centre.x) * scale + width / 2, y: (y - centre.y) * scale + height / 2 };
  }

  /** @param {Point} pixel */
  toMap({ x, y }) {
    const { centre, scale, width, height } = this;
    return { x: (x - width / 2) / scale + centre.x, y: (y - height / 2) / scale + centre.y };
  }

  /**
   * @param {Point} pixel
   * @param {number} margin
   */
  shows({ x, y }, margin) {
    return x > -margin && y > -margin && x < this.width + margin && y < this.height + margin;
  }
}
