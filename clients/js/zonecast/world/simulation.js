// One run of the character controller, from one `own` onwards.

import { start } from "../maths/ability.js";
import { gait, step } from "../maths/controller.js";
import { between, boxAround, clamp } from "../maths/geometry.js";

/** @import { Effects } from "../maths/ability.js" */
/** @import { Intent, Kinetics } from "../maths/controller.js" */
/** @import { Point } from "../maths/geometry.js" */
/** @import { Terrain } from "../maths/terrain.js" */
/** @import { Ability, Own } from "../protocol/downstream.js" */

/** @typedef {{seq: number, tick: number, intent: Intent, ability: number | null}} Input */

/** @typedef {{terrain: Terrain, tickMs: number, abilities: Ability[]}} Rules What a welcome fixes. */

/** The server lets go of a direction after this long. */
const LAPSE_MS = 2_500;
/** The most that one update simulates. A tab that wakes after an hour must not replay the hour. */
const MAX_CATCH_UP_MS = 4_000;

const STILL = { x: 0, y: 0 };

export class Simulation {
  #rules;
  #ticksPerSecond;
  #lapsesAt;
  #cooldowns;

  /**
   * @param {Own} own
   * @param {Rules} rules
   */
  constructor(own, rules) {
    this.#rules = rules;
    this.#ticksPerSecond = Math.round(1000 / rules.tickMs);
    this.#lapsesAt = own.tick + this.#ticksIn(LAPSE_MS);
    this.#cooldowns = new Map(own.cooldowns);
    this.own = own;
    this.tick = own.tick;
    /** The last input applied. */
    this.seq = own.ack;
    this.body = own.kinetics;
    this.effects = own.effects;
    this.direction = own.direction;
    this.facing = own.facing;
    this.before = { position: own.kinetics.position, facing: own.facing };
    /** The box around everywhere that the body's centre has been. */
    this.visited = boxAround(own.kinetics.position, own.kinetics.position);
  }

  /**
   * A run that carries on from where this one is.
   * @returns {Simulation}
   */
  copy() {
    const [copy, { position }] = [new Simulation(this.own, this.#rules), this.body];
    copy.#lapsesAt = this.#lapsesAt;
    copy.#cooldowns = new Map(this.#cooldowns);
    return Object.assign(copy, this, { visited: boxAround(position, position) });
  }

  /** @param {Point} point */
  #visit(point) {
    const { min, max } = this.visited;
    this.visited = { min: boxAround(min, point).min, max: boxAround(max, point).max };
  }

  /** @param {number} ms */
  #ticksIn(ms) {
    return Math.ceil((ms * this.#ticksPerSecond) / 1000);
  }

  get #nextStep() {
    const { terrain } = this.#rules;
    return { terrain, tick: this.tick + 1, ticksPerSecond: this.#ticksPerSecond };
  }

  /** How the body walks on the next tick. */
  get gait() {
    return gait(this.body, this.own.movement, this.effects, this.#nextStep);
  }

  /**
   * The first tick that an ability can start on.
   * @param {number} index
   */
  readyAt(index) {
    return this.#cooldowns.get(index) ?? 0;
  }

  /**
   * The body and its effects once an ability has started on the next tick. Null if it cannot.
   * @param {number} index
   * @returns {{body: Kinetics, effects: Effects} | null}
   */
  tryAbility(index) {
    if (this.readyAt(index) > this.tick + 1) return null;
    return start(this.#rules.abilities[index].move, this, this, this.own.movement, this.#nextStep);
  }

  /**
   * Runs up to `tick`, applying inputs as the server does: a late one on the next tick, and of
   * several the last or the first with an ability, jumping if any did.
   * @param {number} tick
   * @param {Input[]} inputs
   */
  runTo(tick, inputs) {
    this.tick = Math.max(this.tick, tick - this.#ticksIn(MAX_CATCH_UP_MS));
    for (; this.tick < tick; this.tick++) {
      const next = this.tick + 1;
      this.before = { position: this.body.position, facing: this.facing };
      if (next >= this.#lapsesAt) this.direction = STILL;
      let [jump, ability] = [false, /** @type {number | null} */ (null)];
      for (const input of inputs) {
        if (input.seq <= this.seq || input.tick > next) continue;
        this.seq = input.seq;
        this.direction = input.intent.direction;
        this.facing = input.intent.facing;
        this.#lapsesAt = next + this.#ticksIn(LAPSE_MS);
        jump ||= input.intent.jump;
        ability = input.ability;
        if (ability !== null) break;
      }
      if (ability !== null) this.#startAbility(ability);
      const intent = { direction: this.direction, facing: this.facing, jump };
      this.body = step(this.body, intent, this.own.movement, this.effects, this.#nextStep);
      this.#visit(this.body.position);
    }
  }

  /** @param {number} index */
  #startAbility(index) {
    const started = this.tryAbility(index);
    if (!started) return;
    Object.assign(this, started);
    this.#cooldowns.set(index, this.tick + 1 + this.#rules.abilities[index].cooldown);
    // A blink is not drawn as a journey.
    this.before.position = this.body.position;
  }

  /**
   * How far `time` is from the tick before the newest to the newest.
   * @param {number} time
   */
  fraction(time) {
    return clamp(time - (this.tick - 1), 0, 1);
  }

  /** @param {number} time */
  positionAt(time) {
    return between(this.before.position, this.body.position, this.fraction(time));
  }
}
