// What the player is asking for, by keyboard, mouse or thumbs.

import { towards } from "./geometry.js";
import { element } from "./ui/dom.js";
import { Stick } from "./ui/stick.js";

/** @import { Camera } from "./view/camera.js" */
/** @import { Point } from "./zonecast.js" */

/**
 * @typedef {"go" | "bolt" | "nova" | "chat" | "bag" | "trade" | "decline" | "give" | "account"
 *   | "debug" | "dash" | "fence" | "strike" | "guard" | "blast" | "mend"} Action
 */

/** @type {Record<string, number[]>} By position on the keyboard, so that any layout works. */
const DIRECTIONS = {
  KeyW: [0, -1],
  KeyA: [-1, 0],
  KeyS: [0, 1],
  KeyD: [1, 0],
  ArrowUp: [0, -1],
  ArrowLeft: [-1, 0],
  ArrowDown: [0, 1],
  ArrowRight: [1, 0],
};
/** @type {Record<string, Action>} */
const ACTIONS = {
  KeyQ: "bolt",
  KeyE: "nova",
  KeyF: "fence",
  Space: "dash",
  Digit1: "strike",
  Digit2: "guard",
  Digit3: "blast",
  Digit4: "mend",
  KeyB: "bag",
  KeyT: "trade",
  KeyX: "decline",
  KeyG: "give",
  KeyC: "account",
  Enter: "chat",
  NumpadEnter: "chat",
  F3: "debug",
  Backquote: "debug",
};

/** A stick gives only a direction, and is taken to point this many metres along it. */
const STICK_AIM = 8;

export class Controls {
  /** @type {Set<string>} */
  #held = new Set();
  /** @type {Point | null} In CSS pixels. */
  #mouse = null;
  #buttonDown = false;
  /** A click that is over before the next frame still fires. */
  #clicked = false;
  #walkStick = new Stick(element("walk-stick"));
  #aimStick = new Stick(element("aim-stick"));

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {(action: Action) => void} act
   */
  constructor(canvas, act) {
    addEventListener("keydown", (event) => {
      const { code, target } = event;
      // Focus lingers in a dialog that has closed, and can fall out of one that is open.
      const isTyping = target === element("chat-text") || document.querySelector("dialog[open]");
      const isOnButton = target instanceof HTMLButtonElement && !target.closest("dialog");
      const pressesButton = isOnButton && ["chat", "dash"].includes(ACTIONS[code]);
      if (isTyping || pressesButton || event.ctrlKey || event.metaKey || event.altKey) return;
      if (code in DIRECTIONS) this.#held.add(code);
      else if (!(code in ACTIONS)) return;
      else if (!event.repeat) act(ACTIONS[code]);
      event.preventDefault();
    });
    addEventListener("keyup", ({ code }) => this.#held.delete(code));
    // A key that is let go in another window is never reported.
    addEventListener("blur", () => this.release());

    addEventListener("pointermove", ({ pointerType, clientX: x, clientY: y }) => {
      this.#mouse = pointerType === "touch" ? null : { x, y };
    });
    canvas.addEventListener("mousedown", ({ button, clientX: x, clientY: y }) => {
      this.#mouse = { x, y };
      if (button === 0) this.#buttonDown = this.#clicked = true;
      if (button === 2) act("go");
    });
    addEventListener("mouseup", ({ button }) => {
      if (button === 0) this.#buttonDown = false;
    });
    canvas.addEventListener("contextmenu", (event) => event.preventDefault());
    // Otherwise a thumb that misses a stick would count as a click, and fire.
    canvas.addEventListener("touchstart", (event) => event.preventDefault(), { passive: false });

    for (const button of document.querySelectorAll("button[data-action]")) {
      if (!(button instanceof HTMLElement)) continue;
      const action = /** @type {Action} */ (button.dataset.action);
      // A second finger makes no click, and skills are pressed while a thumb is on a stick.
      const isSkill = button.matches(".skill, #dash");
      if (isSkill) button.addEventListener("pointerdown", () => act(action));
      button.addEventListener("click", ({ detail: clicks }) => {
        if (clicks > 0) button.blur();
        if (clicks === 0 || !isSkill) act(action);
      });
    }
  }

  release() {
    this.#held.clear();
    this.#buttonDown = this.#clicked = false;
    this.#walkStick.release();
    this.#aimStick.release();
  }

  get direction() {
    const steps = [...this.#held].map((code) => DIRECTIONS[code]);
    const [x, y] = steps.reduce(([x, y], [dx, dy]) => [x + dx, y + dy], [0, 0]).map(Math.sign);
    if (this.#walkStick.angle === null) return { x, y };
    // Sixteen directions feel like any, and a trembling thumb does not send an input every tick.
    const angle = (Math.round((this.#walkStick.angle * 8) / Math.PI) * Math.PI) / 8;
    return { x: Math.cos(angle), y: Math.sin(angle) };
  }

  /** Whether to fire in this frame. */
  takeTrigger() {
    const pulled = this.#buttonDown || this.#clicked || this.#aimStick.angle !== null;
    this.#clicked = false;
    return pulled;
  }

  /**
   * Where the player points, in metres, or null if they point nowhere.
   * @param {Camera} camera
   * @param {Point} me
   */
  target(camera, me) {
    const { angle } = this.#aimStick;
    if (angle !== null) return towards(me, angle, STICK_AIM);
    return this.#mouse && camera.toWorld(this.#mouse);
  }
}
