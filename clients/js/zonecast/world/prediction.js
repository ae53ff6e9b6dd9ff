// Client-side prediction: runs the player's body ahead of the server. While every input arrives in
// time and nothing else touches the body, it equals the server's result and is never corrected.

import { boxesTouch, byAxis, toRadians, turnBetween, widen } from "../maths/geometry.js";
import { Blend } from "./blend.js";
import { setVelocity } from "./entity.js";
import { Simulation } from "./simulation.js";

/** @import { Intent } from "../maths/controller.js" */
/** @import { Own } from "../protocol/downstream.js" */
/** @import { ChunkChanges } from "./chunks.js" */
/** @import { Controls } from "./controls.js" */
/** @import { Entity } from "./entity.js" */
/** @import { Input, Rules } from "./simulation.js" */

/** The server lets go of a direction after 2.5 s, so it is repeated well before. */
const RENEW_MS = 1_500;
/** Aiming changes the facing all the time, and that alone is sent no more often than this. */
const FACING_MS = 49;
/** Turning on the spot earns no `own`. The oldest inputs go: the next `own` would drop them too. */
const MAX_INPUTS = 512;
/** Between two ticks a body may slide round a corner, outside the box of the places it stood on. */
const NEAR = 3_000;
/** How far behind the newest frame a replay may start, and so how long ended solids are kept. */
const HISTORY_MS = 2_000;

export class Prediction {
  #rules;
  #run;
  /** The newest `own`. Replaying waits for the next update, so a burst of them costs one replay. */
  #serverState;
  /** Where a replay starts: that `own`, run on as it ages, since a body that has stopped gets no other. */
  #start;
  /** @type {Input[]} Sent, and not known to be applied. */
  #inputs = [];
  #lastInput = { seq: 0, tick: -Infinity };
  #blend = new Blend();
  /** Whether the terrain that the run has met, or has yet to catch up through, is no longer as it was. */
  #isStale = false;

  /**
   * @param {Own} own The first after a welcome.
   * @param {Rules} rules
   */
  constructor(own, rules) {
    this.#rules = rules;
    this.#serverState = own;
    this.#start = new Simulation(own, rules);
    this.#run = this.#start.copy();
  }

  get serverState() {
    return this.#serverState;
  }

  /** The prediction so far. */
  get run() {
    return this.#run;
  }

  /** @param {Own} own */
  setServerState(own) {
    this.#serverState = own;
    this.#start = new Simulation(own, this.#rules);
    this.#inputs = this.#inputs.filter(({ seq }) => seq > own.ack);
  }

  /**
   * Has the next advance replay if a frame has changed what the body met, and forgets the terrain that
   * no replay will meet.
   * @param {ChunkChanges["places"]} places
   * @param {number} frameTick
   */
  noteTerrain(places, frameTick) {
    const [run, { terrain, tickMs }] = [this.#run, this.#rules];
    const near = widen(run.visited, run.own.movement.radius + NEAR);
    this.#isStale ||= places.some(({ bounds, since }) => since <= run.tick && boxesTouch(bounds, near));
    const oldest = frameTick - Math.ceil(HISTORY_MS / tickMs);
    this.#isStale ||= run.tick < oldest;
    this.#start.runTo(oldest, this.#inputs);
    terrain.forgetBefore(oldest);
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
    const chosen = maySend && controls.take(tick, this.#run);
    const input = chosen ? this.#decide(tick, chosen) : null;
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
    if (old.own === this.#serverState && !this.#isStale) return false;
    this.#isStale = false;
    const run = (this.#run = this.#start.copy());
    if (!onScreen) return false;
    // After a slow picture the server may be the one that is ahead.
    old.runTo(run.tick, this.#inputs);
    if (old.tick === run.tick) {
      // On a fast link an `own` is of the very tick that is being drawn, and says nothing of its start.
      const [from, was, is] = [old.before.position, old.body.position, run.body.position];
      run.before = { ...old.before, position: byAxis((axis) => from[axis] + is[axis] - was[axis]) };
    }
    run.runTo(old.tick, this.#inputs);
    if (run.own.snaps !== old.own.snaps) {
      this.#blend.clear();
      return false;
    }
    const [before, after] = [old.positionAt(time), run.positionAt(time)];
    if (before.x === after.x && before.y === after.y && before.z === after.z) return false;
    this.#blend.absorb(before, after);
    return true;
  }

  /**
   * Makes an input, if the server would otherwise do something else on `tick`.
   * @param {number} tick
   * @param {{intent: Intent, ability: number | null}} chosen
   */
  #decide(tick, { intent, ability }) {
    const { direction: held, facing } = this.#run;
    const { x, y } = intent.direction;
    const sinceMs = (tick - this.#lastInput.tick) * this.#rules.tickMs;
    if (ability !== null && !this.#run.tryAbility(ability)) ability = null;
    const changed = intent.jump || ability !== null || x !== held.x || y !== held.y;
    const turned = intent.facing !== facing && sinceMs >= FACING_MS;
    const stale = (x !== 0 || y !== 0) && sinceMs >= RENEW_MS;
    if (!changed && !turned && !stale) return null;
    const input = { seq: this.#lastInput.seq + 1, tick, intent, ability };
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
    setVelocity(entity, run.before.position, run.body.position, this.#rules.tickMs);
    entity.facing = toRadians(turnBetween(run.before.facing, run.facing, run.fraction(time)));
  }

  /**
   * Shows the server's state as it stands, for when nobody is updating.
   * @param {Entity} entity
   */
  drawServerState(entity) {
    const { kinetics, facing } = this.#serverState;
    const next = new Simulation(this.#serverState, this.#rules);
    next.runTo(next.tick + 1, []);
    Object.assign(entity.position, kinetics.position);
    setVelocity(entity, kinetics.position, next.body.position, this.#rules.tickMs);
    entity.facing = toRadians(facing);
  }
}
