// A thumb stick on a touch screen.

/** The part of the stick's reach in which a resting thumb asks for nothing. */
const DEAD_ZONE = 0.25;

export class Stick {
  /** @type {number | null} The way it is pushed, if it is. */
  angle = null;
  /** @type {number | null} */
  #pointer = null;
  #pad;

  /** @param {HTMLElement} pad */
  constructor(pad) {
    this.#pad = pad;
    pad.addEventListener("pointerdown", (event) => {
      pad.setPointerCapture((this.#pointer = event.pointerId));
      this.#push(event);
    });
    pad.addEventListener("pointermove", (event) => this.#push(event));
    pad.addEventListener("lostpointercapture", ({ pointerId }) => {
      if (pointerId === this.#pointer) this.release();
    });
  }

  release() {
    this.angle = this.#pointer = null;
    this.#pad.style.removeProperty("--knob");
  }

  /** @param {PointerEvent} event */
  #push({ pointerId, clientX, clientY }) {
    if (pointerId !== this.#pointer) return;
    const { left, top, width } = this.#pad.getBoundingClientRect();
    const [x, y] = [clientX - left - width / 2, clientY - top - width / 2];
    const pushed = Math.hypot(x, y) / (width / 3);
    this.angle = pushed > DEAD_ZONE ? Math.atan2(y, x) : null;
    const limit = Math.max(pushed, 1);
    this.#pad.style.setProperty("--knob", `${x / limit}px ${y / limit}px`);
  }
}
