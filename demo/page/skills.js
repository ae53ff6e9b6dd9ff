// The player's three attacks, their dash and their fence. All but the fence show at once, before the
// server has heard of them, and a skill that the server refuses is taken back.

import { drawBolt } from "./art/trinkets.js";
import { isAlive } from "./view/figures.js";
import { MM, bearing, distance, metres, rayToCircle, toWire, towards } from "./geometry.js";
import { BOLT, DASH, FENCE, NOVA, SHOT } from "./rules.js";
import { toast } from "./ui/notices.js";
import { showBurst, showNova, showShot, showWindUp } from "./view/spells.js";

/** @import { Effects } from "./view/effects.js" */
/** @import { Figures } from "./view/figures.js" */
/** @import { Point, World } from "./zonecast.js" */

/** @typedef {"fire" | "bolt" | "nova"} Skill An attack. The SDK keeps track of the dash. */

const COOLDOWNS_MS = {
  fire: SHOT.cooldownMs,
  bolt: BOLT.cooldownMs,
  nova: NOVA.cooldownMs,
  dash: DASH.cooldownMs,
};
/** A point nearer than this would lose its direction to rounding, in metres. */
const NEAREST_AIM = 3;
/** How far ahead a player who points nowhere builds, in metres. */
const FENCE_AHEAD = 2;
/** How long the character keeps facing a shot. */
const FOLLOW_THROUGH_MS = 380;
/** How long after a bolt's flight the server's word of its end may still come. */
const ECHO_MS = 1500;

export class Skills {
  #readyAt = { fire: 0, bolt: 0, nova: 0 };
  #facing = { angle: 0, until: 0 };
  /** @type {{at: Point, until: number} | null} Where the player's last bolt was seen to end. */
  #burst = null;
  #world;
  #effects;
  #figures;

  /** @param {World} world @param {Effects} effects @param {Figures} figures */
  constructor(world, effects, figures) {
    this.#world = world;
    this.#effects = effects;
    this.#figures = figures;
    world.on("refused", ({ reason }) => toast(reason));
  }

  /** How much of a cooldown is left. @param {Skill | "dash"} skill */
  cooldown(skill) {
    const ms =
      skill === "dash"
        ? this.#world.cooldown(skill)
        : Math.max(this.#readyAt[skill] - performance.now(), 0);
    return { ms, part: Math.min(ms / COOLDOWNS_MS[skill], 1) };
  }

  /** The way to face, or null between shots: every change of facing is sent to every neighbour. */
  get facing() {
    return performance.now() < this.#facing.until ? this.#facing.angle : null;
  }

  /** @param {Point} target The debug overlay shows how the bodies around it were rewound. */
  fire(target) {
    const from = metres(this.#world.me.position);
    const angle = bearing(from, target);
    if (!this.#begin("fire", angle)) return;
    const at = towards(from, angle, Math.max(distance(from, target), NEAREST_AIM));
    this.#world.send("fire", { at: toWire(at) });
    const length = Math.min(this.#obstacle(from, angle, SHOT.range), SHOT.range);
    showShot(this.#effects, from, towards(from, angle, length), true);
  }

  /** @param {Point} target */
  bolt(target) {
    const from = metres(this.#world.me.position);
    const angle = bearing(from, target);
    if (!this.#begin("bolt", angle)) return;
    let cancel = () => {};
    this.#world.cast("bolt", { at: toWire(towards(from, angle, BOLT.range)) }, {
      show: () => (cancel = this.#launch(from, angle)),
      takeBack: (reason) => this.#takeBack("bolt", cancel, reason),
    });
  }

  async nova() {
    if (!this.#begin("nova")) return;
    const [world, at] = [this.#world, metres(this.#world.me.position)];
    let [goesOff, cancel] = [0, () => {}];
    const { ok } = await world.cast("nova", undefined, {
      show: ({ tick }) => {
        goesOff = tick + NOVA.windUpMs / world.tickMs;
        cancel = showWindUp(this.#effects, at, (goesOff - world.time.now) * world.tickMs);
      },
      takeBack: (reason) => this.#takeBack("nova", cancel, reason),
    });
    if (!ok) return;
    world.at(goesOff, () => {
      cancel();
      showNova(this.#effects, at);
      this.#effects.shake();
    });
  }

  /**
   * Builds in the middle of a whole metre, so that fences line up. It costs gold, so it is a call.
   * @param {Point | null} target
   */
  fence(target) {
    const { me, status } = this.#world;
    if (!isAlive(me) || status !== "playing") return;
    const from = metres(me.position);
    const angle = target ? bearing(from, target) : me.facing;
    let reach = Math.min(target ? distance(from, target) : FENCE_AHEAD, FENCE.range);
    const site = () => {
      const { x, y } = towards(from, angle, reach);
      return { x: Math.floor(x) + 0.5, y: Math.floor(y) + 0.5 };
    };
    // The middle of a square can be out of range when its edge is not.
    while (distance(from, site()) > FENCE.range) reach -= 0.25;
    this.#world.call("build", { at: toWire(site()) }).catch(toast);
  }

  /** The nearest monster in the open, for a player who has no pointer to aim with. */
  easiestTarget() {
    const { me, entities } = this.#world;
    const from = metres(me.position);
    const [target] = [...entities.values()]
      .filter((other) => other.kind === "monster" && isAlive(other))
      .filter((other) => !this.#world.raycast(me.position, other.position))
      .map((other) => metres(other.position))
      .sort((a, b) => distance(from, a) - distance(from, b));
    const inRange = target && distance(from, target) < BOLT.range;
    return inRange ? target : towards(from, me.facing, BOLT.range);
  }

  /**
   * Whether a burst that the server reports is the player's own, already shown.
   * @param {Point} at
   */
  hasShownBurst(at) {
    const burst = this.#burst;
    const shown = burst !== null && performance.now() < burst.until && distance(burst.at, at) < 2;
    if (shown) this.#burst = null;
    return shown;
  }

  /**
   * Starts the cooldown, if the skill can be used.
   * @type {(skill: Skill, angle?: number) => boolean}
   */
  #begin(skill, angle) {
    const [{ me, status }, now] = [this.#world, performance.now()];
    if (now < this.#readyAt[skill] || !isAlive(me) || status !== "playing") return false;
    this.#readyAt[skill] = now + COOLDOWNS_MS[skill];
    if (angle !== undefined) {
      this.#facing = { angle, until: now + FOLLOW_THROUGH_MS };
      this.#figures.of(me).shotAt = now;
    }
    return true;
  }

  /** @type {(skill: Skill, cancel: () => void, reason: string) => void} */
  #takeBack(skill, cancel, reason) {
    cancel();
    this.#readyAt[skill] = 0;
    toast(reason);
  }

  /**
   * How far it is to the first wall or body on screen: more than `range` if the way is clear.
   * @type {(from: Point, angle: number, range: number) => number}
   */
  #obstacle(from, angle, range) {
    const [start, end] = [from, towards(from, angle, range)].map(({ x, y }) => {
      return { x: x * MM, y: y * MM };
    });
    const wall = this.#world.raycast(start, end);
    const bodies = [...this.#world.entities.values()]
      .filter(isAlive)
      .map(({ position, radius }) => rayToCircle(from, angle, metres(position), radius / MM));
    return Math.min(wall ? distance(from, metres(wall)) : Infinity, ...bodies);
  }

  /** @type {(from: Point, angle: number) => () => void} */
  #launch(from, angle) {
    const flightMs = (BOLT.range / BOLT.speed) * 1000;
    let flown = 0;
    // It outlives its flight, so that a slow frame cannot skip the end.
    const cancel = this.#effects.add("air", 2 * flightMs, (ctx, progress) => {
      const due = Math.min(2 * progress, 1) * BOLT.range;
      const stop = flown + this.#obstacle(towards(from, angle, flown), angle, due - flown);
      flown = Math.min(due, stop);
      const at = towards(from, angle, flown);
      if (stop > due && due < BOLT.range) {
        return drawBolt(ctx, at, angle, progress * 3, Math.min(flown, 2.4));
      }
      cancel();
      showBurst(this.#effects, at);
      this.#burst = { at, until: performance.now() + ECHO_MS };
    });
    return cancel;
  }
}
