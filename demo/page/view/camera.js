// What part of the world the canvas shows, and at what size.

/** @import { Point } from "../zonecast.js" */

/** The ground in view, in square metres: 45 m across a 16:9 window. */
const VIEW_AREA = (45 * 45 * 9) / 16;
/** On a phone the view shrinks instead, or characters would be too small to tell apart. */
const MIN_PIXELS_PER_METRE = 22;
/** Beyond a 4K screen's worth, more pixels cost frames and show nothing more. */
const MAX_PIXELS = 3840 * 2160;

const usualPixelsPerMetre = () =>
  Math.max(Math.sqrt((innerWidth * innerHeight) / VIEW_AREA), MIN_PIXELS_PER_METRE);

export class Camera {
  /** Device pixels to a CSS pixel. */
  density = 1;
  /** Device pixels to a metre. It is whole, so that cached tiles meet without a seam. */
  scale = 1;
  /** Where the world's origin is on the canvas, in whole device pixels. */
  origin = { x: 0, y: 0 };
  /** What is in view, in metres. */
  view = { left: 0, top: 0, right: 0, bottom: 0 };

  /** @param {HTMLCanvasElement} canvas One that fills the window. */
  constructor(canvas) {
    this.canvas = canvas;
    this.ctx = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d", { alpha: false }));
  }

  /**
   * Fits the canvas to the window and centres it on `point`.
   * @param {Point} point
   * @param {number} [zoom]
   */
  lookAt(point, zoom = 1) {
    const area = Math.max(innerWidth * innerHeight, 1);
    this.density = Math.min(devicePixelRatio, Math.sqrt(MAX_PIXELS / area));
    const width = Math.round(innerWidth * this.density);
    const height = Math.round(innerHeight * this.density);
    if (this.canvas.width !== width || this.canvas.height !== height) {
      Object.assign(this.canvas, { width, height });
    }
    const scale = (this.scale = Math.round(usualPixelsPerMetre() * zoom * this.density));
    const x = Math.round(width / 2 - point.x * scale);
    const y = Math.round(height / 2 - point.y * scale);
    this.origin = { x, y };
    const [left, top] = [-x / scale, -y / scale];
    this.view = { left, top, right: left + width / scale, bottom: top + height / scale };
  }

  /**
   * Centres on `point`, as near as still shows `width` by `height` metres.
   * @type {(point: Point, width: number, height: number) => void}
   */
  fit(point, width, height) {
    const perMetre = Math.max(Math.min(innerWidth / width, innerHeight / height), 1);
    this.lookAt(point, perMetre / usualPixelsPerMetre());
  }

  /** Draws in metres from here on. */
  inMetres() {
    return this.#use(this.scale, this.origin);
  }

  /** Draws in CSS pixels from here on, as text needs. */
  inPixels() {
    return this.#use(this.density, { x: 0, y: 0 });
  }

  /** Draws in device pixels from the world's origin, so that cached art is copied unscaled. */
  inDevicePixels() {
    return this.#use(1, this.origin);
  }

  /** @type {(scale: number, origin: Point) => CanvasRenderingContext2D} */
  #use(scale, { x, y }) {
    this.ctx.setTransform(scale, 0, 0, scale, x, y);
    this.ctx.lineCap = this.ctx.lineJoin = "round";
    return this.ctx;
  }

  /** @param {Point} point In metres. The result is in CSS pixels. */
  toScreen({ x, y }) {
    const { scale, origin, density } = this;
    return { x: (x * scale + origin.x) / density, y: (y * scale + origin.y) / density };
  }

  /** @param {Point} point In CSS pixels. The result is in metres. */
  toWorld({ x, y }) {
    const { scale, origin, density } = this;
    return { x: (x * density - origin.x) / scale, y: (y * density - origin.y) / scale };
  }
}
