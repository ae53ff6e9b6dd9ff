// Turns the keyboard and the mouse into movement and commands.

import { element, showNotice } from "./dom.js";
import { SWING_MS, SWING_REACH, canBuild, distance, middleOfTile } from "./rules.js";

/** @import { Effects } from "./effects.js" */
/** @import { Building } from "./rules.js" */
/** @import { View } from "./view.js" */
/** @import { Point, World } from "./zonecast.js" */

/** @typedef {{what: Building, at: Point, isAllowed: boolean}} Plan What a click would build. */

/** What the mouse button can do, in the order of the number keys. */
export const SLOTS = /** @type {const} */ (["swing", "wall", "door", "fire", "plank"]);

export class Controls {
  /** @type {typeof SLOTS[number]} */
  slot = "swing";
  /** @type {Set<string>} Keys by their position, so that any layout works. */
  #held = new Set();
  /** In CSS pixels. */
  #pointer = { x: 0, y: 0 };
  #isButtonDown = false;
  /** A click that is over before the next frame still counts. */
  #wasClicked = false;
  #nextSwingAt = 0;
  /** The tile last asked for, so that a drag asks for each only once. */
  #lastSite = { x: 0, y: 0 };
  #world;
  #view;
  #effects;

  /** @param {World} world @param {View} view @param {Effects} effects */
  constructor(world, view, effects) {
    this.#world = world;
    this.#view = view;
    this.#effects = effects;
    addEventListener("keydown", (event) => this.#press(event));
    addEventListener("keyup", ({ code }) => this.#held.delete(code));
    addEventListener("pointermove", ({ x, y }) => (this.#pointer = { x, y }));
    addEventListener("pointerup", () => (this.#isButtonDown = false));
    // What is let go in another window is never reported.
    addEventListener("blur", () => {
      this.#held.clear();
      this.#isButtonDown = false;
    });
    element("view").addEventListener("pointerdown", ({ button, x, y }) => {
      this.#pointer = { x, y };
      if (button === 0) this.#isButtonDown = this.#wasClicked = true;
    });
    element("view").addEventListener("contextmenu", (event) => {
      event.preventDefault();
      this.slot = "swing";
    });
    // A clicked control gives the focus back, or Space would press it again instead of dashing.
    element("hud").addEventListener("click", ({ target, detail: clicks }) => {
      const control = /** @type {Element} */ (target).closest("button, summary");
      if (clicks > 0 && control instanceof HTMLElement) control.blur();
    });
  }

  /** @returns {Plan | null} */
  get plan() {
    if (this.slot === "swing") return null;
    const at = middleOfTile(this.#view.toWorld(this.#pointer));
    return { what: this.slot, at, isAllowed: canBuild(this.#world, this.slot, at) };
  }

  /** Does what the player is asking for in this frame. @param {number} now */
  act(now) {
    /** @param {string[]} codes */
    const held = (...codes) => Number(codes.some((code) => this.#held.has(code)));
    this.#world.move({
      x: held("KeyD", "ArrowRight") - held("KeyA", "ArrowLeft"),
      y: held("KeyS", "ArrowDown") - held("KeyW", "ArrowUp"),
    });
    // Every turn is sent to every neighbour, so between swings the character faces the way it walks.
    if (now >= this.#nextSwingAt) this.#world.face(null);

    if ((this.#isButtonDown || this.#wasClicked) && this.#world.status === "playing") {
      const { plan } = this;
      if (plan) this.#build(plan);
      else if (now >= this.#nextSwingAt) this.#swing(now);
    }
    this.#wasClicked = false;
  }

  /** @param {KeyboardEvent} event */
  #press({ code, target, repeat, ctrlKey, metaKey, altKey }) {
    if (target instanceof HTMLInputElement || ctrlKey || metaKey || altKey) return;
    this.#held.add(code);
    if (repeat) return;
    if (code === "Space" && target === document.body) this.#world.use("dash");
    if (code === "KeyE") element("eat").click();
    if (code === "Escape") this.slot = "swing";
    this.slot = SLOTS.find((_, index) => code === `Digit${index + 1}`) ?? this.slot;
  }

  /** A lost swing costs nothing, so it is sent and forgotten. @param {number} now */
  #swing(now) {
    const { me } = this.#world;
    const [from, aim] = [me.position, this.#view.aimAt(this.#pointer)];
    const angle = Math.atan2(aim.y - from.y, aim.x - from.x);
    const reach = Math.min(distance(from, aim), SWING_REACH * 0.95);
    const at = [from.x + Math.cos(angle) * reach, from.y + Math.sin(angle) * reach];
    this.#world.face(angle);
    this.#world.send("swing", { at: at.map(Math.round) });
    this.#effects.swing(me);
    this.#nextSwingAt = now + SWING_MS;
  }

  /** Building spends goods, so it is a call, which runs exactly once. @param {Plan} plan */
  #build({ what, at, isAllowed }) {
    // A click always asks, so that the server can say why not. A drag skips what looks hopeless.
    if (!this.#wasClicked && (!isAllowed || distance(at, this.#lastSite) === 0)) return;
    this.#lastSite = at;
    this.#world.call("build", { what, at: [at.x, at.y] }).catch(showNotice);
  }
}
