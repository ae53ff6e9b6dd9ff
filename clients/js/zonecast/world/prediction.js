// Client-side prediction: runs the player's body ahead of the server. While every input arrives in
// time and nothing else touches the body, it equals the server's result and is never corrected.

import { step } from "../maths/controller.js";
import { between, clamp, toRadians, turnBetween } from "../maths/geometry.js";
import { Blend } from "./blend.js";
import { setVelocity } from "./entity.js";

/** @import { Intent } from "../maths/controller.js" */
/** @import { Terrain } from "../maths/terrain.js" */
/** @import { Own } from "../protocol/downstream.js" */
/** @import { Controls } from "./controls.js" */
/** @import { Entity } from "./entity.js" */

/** @typedef {{seq: number, tick: number, intent: Intent}} Input */

/** The server lets go of a direction after this long, so it is repeated well before. */
const LAPSE_MS = 2_500;
const RENEW_MS = 1_500;
/** The most that one update simulates. A tab that wakes after an hour must not replay the hour. */
const MAX_CATCH_UP_MS = 4_000;
/** Turning on the spot earns no `own`. The oldest inputs go: the next `own` would drop them too. */
const MAX_INPUTS = 512;

const STILL = { x: 0, y: 0 };

/** One run of the controller, from one `own` onwards. */
class Simulation {
  #terrain;
  #tickMs;
  #lapsesAt;

  /**
   * @param {Own} own
   * @param {Terrain} terrain
   * @param {number} tickMs
   */
  constructor(own, terrain, tickMs) {
    this.#terrain = terrain;
    this.#tickMs = tickMs;
    this.#lapsesAt = own.tick + LAPSE_MS / tickMs;
    this.own = own;
    this.tick = own.tick;
    /** The last input applied. */
    this.seq = own.ack;
    this.body = own.kinetics;
    this.direction = own.direction;
    this.facing = own.facing;
    this.before = { position: own.kinetics.position, facing: own.facing };
  }

  /**
   * Runs up to `tick`, applying inputs as the server does: a late one on the next tick, and of
   * several the last, jumping if any did.
   * @param {number} tick
   * @param {Input[]} inputs
   */
  runTo(tick, inputs) {
    this.tick = Math.max(this.tick, tick - Math.ceil(MAX_CATCH_UP_MS / this.#tickMs));
    while (this.tick < tick) {
      this.before = { position: this.body.position, facing: this.facing };
      if (++this.tick >= this.#lapsesAt) this.direction = STILL;
      let jump = false;
      for (const input of inputs) {
        if (input.seq <= this.seq || input.tick > this.tick) continue;
        this.seq = input.seq;
        this.direction = input.intent.direction;
        this.facing = input.intent.facing;
        this.#lapsesAt = this.tick + LAPSE_MS / this.#tickMs;
        jump ||= input.intent.jump;
      }
      const intent = { direction: this.direction, facing: this.facing, jump };
      this.body = step(this.body, intent, this.own.movement, this.#terrain);
    }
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

export class Prediction {
  #terrain;
  #tickMs;
  #run;
  /** The newest `own`. Replaying waits for the next update, so a burst of them costs one replay. */
  #serverState;
  /** @type {Input[]} Sent, and not known to be applied. */
  #inputs = [];
  #lastInput = { seq: 0, tick: -Infinity };
  #blend = new Blend();

  /**
   * @param {Own} own The first after a welcome.
   * @param {Terrain} terrain
   * @param {number} tickMs
   */
  constructor(own, terrain, tickMs) {
    this.#terrain = terrain;
    this.#tickMs = tickMs;
    this.#serverState = own;
    this.#run = new Simulation(own, terrain, tickMs);
  }

  /** The count of teleports in the newest `own`. */
  get snaps() {
    return this.#serverState.snaps;
  }

  /** @param {Own} own */
  setServerState(own) {
    this.#serverState = own;
    this.#inputs = this.#inputs.filter(({ seq }) => seq > own.ack);
  }

  /**
   * Predicts up to own time `time`.
   * @param {number} time
   * @param {Controls} controls
   * @param {number | null} elapsedMs Since the body was last drawn; null if it was not on screen.
   * @param {boolean} maySend Whether the server would take another input.
   * @returns {{input: Input | null, corrected: boolean}} The input is to be sent.
   */
  advance(time, controls, elapsedMs, maySend) {
    const tick = Math.floor(time) + 1;
    if (elapsedMs === null) this.#blend.clear();
    else this.#blend.fade(elapsedMs);
    const corrected = this.#reconcile(time, elapsedMs !== null);
    if (this.#run.tick >= tick) return { input: null, corrected };
    // Only the newest tick gets the new input: for any that were skipped it would arrive late.
    this.#run.runTo(tick - 1, this.#inputs);
    const intent = maySend && controls.take(tick, this.#run, this.#run.own.movement);
    const input = intent ? this.#decide(tick, intent) : null;
    this.#run.runTo(tick, this.#inputs);
    return { input, corrected };
  }

  /**
   * Starts again from the newest `own`, and returns whether that moved the body.
   * @param {number} time
   * @param {boolean} onScreen
   */
  #reconcile(time, onScreen) {
    const old = this.#run;
    if (old.own === this.#serverState) return false;
    const run = (this.#run = new Simulation(this.#serverState, this.#terrain, this.#tickMs));
    if (!onScreen || run.own.snaps !== old.own.snaps) {
      this.#blend.clear();
      return false;
    }
    // After a slow frame the server may be the one that is ahead.
    old.runTo(run.tick, this.#inputs);
    run.runTo(old.tick, this.#inputs);
    const [before, after] = [old.positionAt(time), run.positionAt(time)];
    if (before.x === after.x && before.y === after.y && before.z === after.z) return false;
    this.#blend.absorb(before, after);
    return true;
  }

  /**
   * Makes an input, if the server would otherwise do something else on `tick`.
   * @param {number} tick
   * @param {Intent} intent
   */
  #decide(tick, intent) {
    const { direction: held, facing } = this.#run;
    const { x, y } = intent.direction;
    const changed = intent.jump || x !== held.x || y !== held.y || intent.facing !== facing;
    const stale = (x !== 0 || y !== 0) && (tick - this.#lastInput.tick) * this.#tickMs >= RENEW_MS;
    if (!changed && !stale) return null;
    const input = { seq: this.#lastInput.seq + 1, tick, intent };
    this.#lastInput = input;
    if (this.#inputs.push(input) > MAX_INPUTS) this.#inputs.shift();
    return input;
  }

  /**
   * @param {Entity} entity
   * @param {number} time The one last advanced to.
   */
  draw(entity, time) {
    const run = this.#run;
    this.#blend.apply(run.positionAt(time), entity.position);
    setVelocity(entity, run.before.position, run.body.position, this.#tickMs);
    entity.facing = toRadians(turnBetween(run.before.facing, run.facing, run.fraction(time)));
  }

  /**
   * Shows the server's state as it stands, for when nobody is updating.
   * @param {Entity} entity
   */
  drawServerState(entity) {
    const { kinetics, facing } = this.#serverState;
    const next = new Simulation(this.#serverState, this.#terrain, this.#tickMs);
    next.runTo(next.tick + 1, []);
    Object.assign(entity.position, kinetics.position);
    setVelocity(entity, kinetics.position, next.body.position, this.#tickMs);
    entity.facing = toRadians(facing);
  }
}
