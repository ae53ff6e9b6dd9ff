// Playing a lockstep match: frames come in and are run on time, and inputs and checksums go out.
// Whatever goes wrong in the game's rules stops this match until its next start, and nothing else.

import { clamp } from "../maths/geometry.js";
import { decode } from "../protocol/msgpack.js";
import { pictureTime } from "../time/clock.js";
import { Emitter } from "../util/emitter.js";
import { ZonecastError, report } from "../util/errors.js";
import { Inputs } from "./inputs.js";
import { readRun } from "./messages.js";
import { Pacing } from "./pacing.js";
import { Reports } from "./reports.js";
import { checkRules, emptyFrame } from "./rules.js";
import { load } from "./saving.js";
import { Simulation } from "./simulation.js";

/** @import { RoomChannel } from "./room-channel.js" */
/** @import { Ending, RoomOffer } from "./messages.js" */
/** @import { Frame, Rules } from "./rules.js" */

/**
 * @typedef {object} MatchOptions
 * @property {boolean} [rollback] Runs ahead of the confirmed frames, by at most a second, so that a
 *   player's own inputs show sooner, and goes back when another's turns up.
 * @property {boolean} [syncTest] Runs each frame again from the saved state, and fails if it then
 *   comes out differently.
 * @property {number} [catchUp] The most confirmed frames that one update runs. The default is 64.
 */

/**
 * @typedef {object} MatchStats
 * @property {number} frames Confirmed frames that it has run.
 * @property {number} rollbacks Times that a prediction was wrong.
 * @property {number} deepestRollback The most frames that one of those undid.
 * @property {number} desyncs Times that the room has named this player as differing.
 * @property {number} inputDelay How many frames go by before the one in which an input would show.
 */

/**
 * What can be listened to, and what each listener is given.
 * @template [State=any]
 * @template [Result=any]
 * @typedef {object} MatchEvents
 * @property {[confirmed: {state: State, frame: number}]} confirm At most once for each frame.
 * @property {[named: {frame: number, seat: number}]} desync
 * @property {[ending: Ending<Result>]} end
 */

/** The seed of the state that is shown before the start, when the real one is not yet known. */
const PLACEHOLDER_SEED = [1, 2, 3, 4];
const DEFAULT_CATCH_UP = 64;
/** How often a player who runs ahead sends what it has done. */
const BATCH_MS = 500;
/** With no update for this long nobody is drawing, and the match moves on by itself. */
const IDLE_MS = 250;

/**
 * One player's or spectator's copy of a match. It rejoins by itself after a lost connection, and
 * keeps up by itself while it is not updated, as in a hidden tab.
 * @template [State=any]
 * @template [Input=any]
 * @template [Result=any]
 */
export class Match {
  /** @type {Emitter<MatchEvents>} */
  #emitter = new Emitter(["confirm", "desync", "end"]);
  /** @type {MatchStats} */
  #stats = { frames: 0, rollbacks: 0, deepestRollback: 0, desyncs: 0, inputDelay: 0 };
  /** @type {Ending | null} Set once the last frames have run. */
  #ending = null;
  #hasStarted = false;
  #simulation;
  #pacing;
  #channel;
  #offer;
  #rules;
  #predicts;
  #runsAhead;
  #testsSync;
  #catchUp;
  #reports;
  #inputs = new Inputs();
  /** @type {Map<number, Frame>} The frames that have come and not been run, but for empty ones. */
  #busy = new Map();
  /** The last frame that has come. */
  #newest = 0;
  /** The frame that the room's next run follows. */
  #streamAt = 0;
  /** @type {{newest: number} | null} The last start, unless it waits for another. */
  #start = null;
  /** Whether its state is one to go on from. */
  #isInSync = false;
  /** It has sent all its inputs up to this frame. */
  #promised = 0;
  /** A frame that runs again after a resync is not announced again. */
  #announced = 0;
  #batchAt = -Infinity;
  #updatedAt;
  #drawnAt = -Infinity;
  #isRunning = false;
  /** @type {{error: unknown} | null} What has stopped it, until the game has been told. */
  #failure = null;

  /**
   * @param {RoomChannel} channel
   * @param {RoomOffer} offer
   * @param {Rules} rules
   * @param {MatchOptions} options
   */
  constructor(channel, offer, rules, { rollback, syncTest = false, catchUp = DEFAULT_CATCH_UP }) {
    checkRules(rules);
    if (!(catchUp >= 1)) throw new RangeError(`catchUp is ${catchUp}, and must be at least 1`);
    if (!(offer.frameRate > 0 && offer.checkEvery > 0)) {
      throw new ZonecastError("malformed", "the room has no frame rate");
    }
    this.#channel = channel;
    this.#offer = offer;
    this.#rules = rules;
    this.#runsAhead = offer.seat !== null && offer.pace === "ahead";
    this.#predicts = Boolean(rollback) && offer.seat !== null && !this.#runsAhead;
    this.#testsSync = syncTest;
    this.#catchUp = catchUp;
    this.#reports = new Reports(offer);
    this.#updatedAt = channel.now();
    this.#simulation = Simulation.start(rules, PLACEHOLDER_SEED, offer.players, syncTest);
    this.#pacing = new Pacing(offer.frameRate, channel.client.roundTripMs());
    channel.attach({
      join: () => this.#join(),
      receive: (message, at) => this.#receive(message, at),
      poll: (now) => this.#poll(now),
      finish: () => this.#finish(),
      isDone: () => this.#ending !== null,
    });
  }

  /**
   * What to draw, which is a prediction if it rolls back. It is not always the same object.
   * @returns {State}
   */
  get state() {
    return this.#simulation.shown;
  }

  /** The last frame that `state` has run. */
  get frame() {
    return this.#simulation.shownFrame;
  }

  /** How far it is towards the next frame, from 0 to 1, for drawing between two. */
  get fraction() {
    return clamp(this.#pacing.position - this.frame, 0, 1);
  }

  /**
   * The milliseconds until frames begin, and 0 from then on. It is null until everyone has loaded,
   * and until then `state` is only a stand-in, made from another seed.
   */
  get startsIn() {
    const frames = Math.max(-this.#pacing.position, 0);
    return this.#hasStarted ? (1000 * frames) / this.#offer.frameRate : null;
  }

  /**
   * The state that no rollback will change.
   * @returns {State}
   */
  get confirmed() {
    return this.#simulation.confirmed;
  }

  /** The last frame that `confirmed` has run. */
  get confirmedFrame() {
    return this.#simulation.frame;
  }

  /**
   * How it has ended, once its last frames have run.
   * @returns {Ending<Result> | null}
   */
  get ending() {
    return this.#ending;
  }

  /** @returns {MatchStats} */
  get stats() {
    return { ...this.#stats };
  }

  /**
   * Queues an input, which runs once, in the first frame that it can reach and that has no other
   * of this player's. Throws a `ZonecastError` for a spectator, for null, for one over 1 KiB, and
   * while 128 wait. After the end it does nothing.
   * @param {Input} value
   */
  input(value) {
    if (this.#offer.seat === null) {
      throw new ZonecastError("not-allowed", "a spectator has no inputs");
    }
    if (!this.#channel.ending) this.#inputs.push(value);
  }

  /**
   * Sends the inputs, and runs the frames that are due. Call it once for each picture. If the sync
   * test fails or the state cannot be saved, it throws once, and the match waits for its end.
   * @param {number} [now] `performance.now()`, or an animation frame's timestamp.
   */
  update(now = NaN) {
    const actual = this.#channel.now();
    this.#updatedAt = actual;
    const failure = this.#run(pictureTime(now, actual), actual, this.#catchUp);
    if (failure) throw failure.error;
  }

  /**
   * @template {keyof MatchEvents} Type
   * @param {Type} type
   * @param {(...args: MatchEvents<State, Result>[Type]) => unknown} listener
   * @returns {() => void} Unsubscribes.
   */
  on(type, listener) {
    return this.#emitter.on(type, /** @type {any} */ (listener));
  }

  /** The room has offered its place, for the first time or after a lost connection. */
  #join() {
    this.#start = null;
    const have = this.#isInSync ? this.#newest : null;
    this.#channel.send(["join", this.#offer.id, have, this.#predicts]);
  }

  /**
   * @param {any[]} message
   * @param {number} at
   */
  #receive(message, at) {
    const [type, first, second] = message;
    if (typeof type === "number") {
      this.#receiveFrames(message, at);
    } else if (type === "start") {
      this.#attempt(() => this.#applyStart(first, at));
    } else if (type === "pong") {
      this.#pacing.ponged(first, at);
    } else if (type === "show") {
      this.#attempt(() => this.#channel.client.uploads.add(first, this.#reports.stateAt(first)));
    } else if (type === "desync") {
      if (second === this.#offer.seat) {
        this.#stats.desyncs++;
        this.#isInSync = false;
      }
      this.#emitter.emit("desync", { frame: first, seat: second });
    } else if (type === "refused") {
      report(new ZonecastError("refused", `the room has refused this player: ${first}`));
    }
  }

  /** @param {number} now */
  #poll(now) {
    if (now - this.#updatedAt <= IDLE_MS) return;
    // Polls are rarer than pictures, so a low bound would let it fall behind.
    const failure = this.#run(now, now, Math.max(this.#catchUp, DEFAULT_CATCH_UP));
    if (failure) report(failure.error);
  }

  #finish() {
    // A listener may have closed the world, in the middle of a run.
    if (this.#isRunning) return queueMicrotask(() => this.#finish());
    const now = this.#channel.now();
    const failure = this.#run(now, now, Infinity);
    if (failure) report(failure.error);
  }

  /** @param {() => void} work */
  #attempt(work) {
    try {
      work();
    } catch (error) {
      this.#failure = { error };
      this.#start = null;
      this.#isInSync = false;
      this.#simulation.dropPredictions();
      this.#dropFrames();
    }
  }

  #dropFrames() {
    this.#busy.clear();
    this.#newest = this.#simulation.frame;
  }

  /**
   * @param {any} start
   * @param {number} at
   */
  #applyStart({ life, seed, frame, state, newest, applied, in_ms: inMs }, at) {
    const keepsState = !state && frame > 0;
    if (!keepsState) {
      this.#simulation = state
        ? new Simulation(this.#rules, load(this.#rules, decode(state)), frame, this.#testsSync)
        : Simulation.start(this.#rules, seed, this.#offer.players, this.#testsSync);
      this.#dropFrames();
    } else if (frame > this.#newest) {
      const message = `the room has skipped from frame ${this.#newest} to ${frame}`;
      throw new ZonecastError("malformed", message);
    }
    this.#simulation.dropPredictions();
    this.#reports.restart(life, keepsState);
    this.#inputs.restart(applied);
    this.#pacing.restart(newest, at + inMs);
    // The frames that the room never got will be made anew.
    if (this.#runsAhead) this.#announced = Math.min(this.#announced, newest);
    this.#streamAt = frame;
    this.#promised = 0;
    this.#isInSync = true;
    this.#start = { newest };
    this.#hasStarted = true;
  }

  /**
   * @param {any[]} run
   * @param {number} at
   */
  #receiveFrames(run, at) {
    if (!this.#start) return;
    const { last, busy } = readRun(run, this.#streamAt);
    // A start may go back over frames that are already here.
    for (const frame of busy) if (frame.number > this.#newest) this.#busy.set(frame.number, frame);
    this.#streamAt = last;
    this.#newest = Math.max(this.#newest, last);
    if (last > this.#start.newest) this.#pacing.arrived(last, at);
  }

  /**
   * Returns, once, what has stopped the match.
   * @param {number} drawnAt The picture's time, which may be a little before `now`.
   * @param {number} now
   * @param {number} most Confirmed frames.
   */
  #run(drawnAt, now, most) {
    // A listener may call `update`.
    if (this.#isRunning || this.#ending) return null;
    this.#isRunning = true;
    this.#drawnAt = Math.max(drawnAt, this.#drawnAt);
    this.#attempt(() => this.#advance(now, most));
    this.#isRunning = false;
    if (this.#channel.ending && this.#simulation.frame >= this.#newest) {
      this.#simulation.dropPredictions();
      this.#ending = this.#channel.ending;
      this.#emitter.emit("end", this.#ending);
    }
    const failure = this.#failure;
    this.#failure = null;
    return failure;
  }

  /**
   * @param {number} now
   * @param {number} most
   */
  #advance(now, most) {
    const pacing = this.#pacing;
    if (this.#channel.ending) {
      this.#simulation.dropPredictions();
      return this.#confirm(Infinity, most);
    }
    if (!this.#start) return;
    if (this.#runsAhead) return this.#runAhead(now, most);

    const maySend = this.#offer.seat !== null && this.#channel.hasRoom;
    const ping = maySend ? pacing.ping(now) : null;
    if (ping !== null) this.#channel.send(["ping", ping]);
    if (maySend) this.#assignFrames(now);
    if (this.#predicts) {
      this.#confirm(Infinity, most);
      this.#predict();
    } else {
      pacing.advance(this.#drawnAt, pacing.buffered(this.#drawnAt), this.#newest + 1);
      this.#confirm(Math.floor(pacing.position), most);
    }
    if (maySend) this.#send(this.#reports.flush(this.#simulation, now));
  }

  /** @param {unknown[][]} messages */
  #send(messages) {
    for (const message of messages) this.#channel.send(message);
  }

  /**
   * Runs the frames that have come, up to `last`.
   * @param {number} last
   * @param {number} most
   */
  #confirm(last, most) {
    const simulation = this.#simulation;
    const end = Math.min(last, this.#newest, simulation.frame + Math.floor(most));
    while (simulation.frame < end && !simulation.isOver) {
      const number = simulation.frame + 1;
      const frame = this.#busy.get(number) ?? emptyFrame(number);
      this.#busy.delete(number);
      // The start has counted those up to its own newest.
      const isNew = this.#start !== null && number > this.#start.newest;
      if (isNew && frame.inputs.some(([seat]) => seat === this.#offer.seat)) {
        this.#inputs.acknowledge();
      }
      this.#step(frame);
    }
    if (simulation.isOver) this.#dropFrames();
  }

  /** @param {Frame} frame */
  #step(frame) {
    const simulation = this.#simulation;
    const stats = this.#stats;
    const undone = simulation.confirm(frame);
    stats.frames++;
    if (undone > 0) stats.rollbacks++;
    stats.deepestRollback = Math.max(stats.deepestRollback, undone);
    if (this.#offer.seat !== null) this.#reports.recordFrame(simulation);
    if (frame.number <= this.#announced) return;
    this.#announced = frame.number;
    this.#emitter.emit("confirm", { state: simulation.confirmed, frame: frame.number });
  }

  /**
   * Gives new inputs their frames, and in a strict room lets the next frames go ahead.
   * @param {number} now
   */
  #assignFrames(now) {
    const { frame, shownFrame, isOver } = this.#simulation;
    const { frameRate, pace } = this.#offer;
    if (isOver || frame + frameRate < Math.max(this.#start?.newest ?? 0, this.#newest)) return;
    const answered = this.#newest + Math.ceil(this.#pacing.lead);
    const reached =
      pace === "strict"
        ? Math.max(this.#promised, answered)
        : Math.min(Math.floor(this.#pacing.reach(now)), answered + frameRate);
    const earliest = Math.max(reached, shownFrame) + 1;
    // A prediction stands still before the first frame and after its result.
    const isRunning = shownFrame > 0 && shownFrame + 1 >= Math.floor(this.#pacing.position);
    if (isRunning) this.#stats.inputDelay = earliest - shownFrame - 1;
    const last = this.#inputs.assignFrames(earliest);
    if (last === null && (pace !== "strict" || answered < this.#promised)) return;
    const through = last ?? answered + 1;
    this.#promised = Math.max(this.#promised, through);
    this.#send(this.#inputs.messages(through));
  }

  #predict() {
    const simulation = this.#simulation;
    const pacing = this.#pacing;
    const promised = this.#offer.pace === "strict" ? this.#promised : Infinity;
    let last = Math.min(this.#newest + this.#offer.frameRate, Math.max(promised, this.#newest));
    pacing.advance(this.#drawnAt, pacing.predicted(this.#drawnAt), last + 1);
    if (simulation.frame < this.#newest) return;
    last = Math.min(last, Math.floor(pacing.position));
    for (let used = simulation.inputsPredicted; simulation.shownFrame < last; ) {
      const frame = emptyFrame(simulation.shownFrame + 1);
      const input = this.#inputs.due(used, frame.number);
      if (input) used += frame.inputs.push([Number(this.#offer.seat), input.value]);
      if (!simulation.predictFrame(frame)) break;
    }
  }

  /**
   * Makes its own frames, and sends a batch of them when one is due.
   * @param {number} now
   * @param {number} most
   */
  #runAhead(now, most) {
    const simulation = this.#simulation;
    const pacing = this.#pacing;
    this.#confirm(Infinity, most);
    const isBehind = !simulation.isOver && simulation.frame < (this.#start?.newest ?? 0);
    if (isBehind || !this.#channel.isOpen) return;
    pacing.runFree(this.#drawnAt);
    const end = Math.min(Math.floor(pacing.position), simulation.frame + Math.floor(most));
    while (simulation.frame < end && !simulation.isOver) {
      const frame = emptyFrame(++this.#newest);
      const input = this.#inputs.take(frame.number);
      if (input) frame.inputs.push([Number(this.#offer.seat), input.value]);
      this.#step(frame);
    }
    const isDue = now >= this.#batchAt || simulation.isOver;
    if (!isDue || simulation.frame <= this.#promised || !this.#channel.hasRoom) return;
    this.#batchAt = now + BATCH_MS;
    this.#promised = simulation.frame;
    // The room takes no checksum or claim of a frame that it has not been promised.
    this.#send(this.#inputs.messages(simulation.frame));
    this.#send(this.#reports.flush(simulation, now));
  }
}
