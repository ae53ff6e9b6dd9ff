// A room's side of docs/internals/protocol.md, with an independent MessagePack. The client has seat 0, a test
// plays seat 1, and the room is a live referee that asserts that the client keeps the rules.

import assert from "node:assert/strict";

import { decode, encode } from "@msgpack/msgpack";

import { checksum, random } from "../../zonecast.js";
import { Simulation } from "./simulation.js";

export const SEED = [5, 6, 7, 8];
export const ENTRIES = [{ bag: ["rope"] }, { bag: [] }];

/** Rules that keep and change whatever they are given, and remember every input. */
export const tally = {
  start: ({ seed, entries }) => ({ seed, entries, roll: 0, frames: 0, log: [[], []], won: null }),
  step(state, { inputs, left, planted }) {
    state.frames++;
    state.roll = random.range(state.seed, 0, 999);
    for (const [seat, input] of inputs) {
      if (input === "win") state.won = seat;
      if (input.uses !== undefined) input.uses++;
      state.log[seat].push(input);
      state.entries[seat].bag.push(state.frames);
    }
    for (const seat of left) state.log[seat].push("left");
    state.log[1].push(...planted);
  },
  result: ({ won }) => won,
};

export const firstState = (rules) => {
  return rules.start(structuredClone({ seed: SEED, entries: ENTRIES, players: [77, 78] }));
};

export class Room {
  id = "1-7";
  /** What follows a welcome. */
  standing = "offer";
  ending = null;
  file = null;
  frame = 0;
  life = 0;
  /** `[frame, seat, input]`, as a run has them. */
  deeds = [];
  /** `[seat, input]` for the next frame. */
  scripted = [];
  states = new Map();
  /** The frames whose checksums have come, and those of them that were wrong. */
  checked = [];
  odd = [];
  claims = [];
  lateInputs = 0;
  /** Whether the referee's state is sent to one who has none. */
  sendsState = true;
  /** Rewrites an input, as the game's own type may. */
  vet = (input) => input;
  /** Every message from the client, as `{at, message}`. */
  received = [];

  #sim;
  #origin = null;
  #isPlaying = false;
  #predicts = false;
  #sent = 0;
  #waiting = [];
  #applied = 0;
  #through = 0;

  constructor(sim, { pace = "clocked", frameRate = 30, checkEvery = 10, seat = 0, rules = tally }) {
    Object.assign(this, { pace, frameRate, checkEvery, seat, rules, state: firstState(rules) });
    this.#sim = sim;
    sim.server.room = this;
  }

  say(...message) {
    this.#sim.server.say("r", ...message);
  }

  all(type) {
    const typeOf = ([first]) => (typeof first === "number" ? "inputs" : first);
    return this.received.map(({ message }) => message).filter((it) => typeOf(it) === type);
  }

  welcomed() {
    this.#isPlaying = false;
    if (this.ending) this.say("end", this.ending);
    else if (this.standing === "offer") this.offer();
    else if (this.standing === "waiting") this.say("waiting", "duel");
    else this.say("idle");
  }

  offer() {
    const { id, pace, seat, frameRate, checkEvery } = this;
    const players = ENTRIES.map((entry, at) => ({ id: 77 + at, entry: encode(entry) }));
    const rates = { frame_rate: frameRate, check_every: checkEvery };
    this.standing = "offer";
    this.say("offer", { id, room: "duel", pace, players, seat, ...rates });
  }

  end(reason, result = null) {
    const packed = result === null ? null : encode(result);
    this.ending = { id: this.id, room: "duel", reason, result: packed };
    this.say("end", this.ending);
  }

  receive(message) {
    this.received.push({ at: this.#sim.now, message });
    const [type, ...parts] = message;
    if (type === "ping") this.say("pong", parts[0]);
    if (type === "recording") this.say("recording", parts[0], this.file);
    if (this.pace === "turns" || this.ending) return;
    if (type === "join") {
      this.#predicts = parts[2];
      this.start(parts[1]);
    }
    if (!this.#isPlaying) return;
    if (typeof type === "number") this.#accept(type, parts[0], parts.slice(1));
    if (type === "sums" && parts[0] === this.life) this.#check(parts[1], parts[2]);
    if (type === "claim" && parts[0] === this.life) this.claims.push(parts.slice(1));
  }

  start(have) {
    const { now } = this.#sim;
    if (this.#origin === null) {
      this.#origin = now + 1000;
      this.#sim.at(this.#origin, () => this.#tick());
    }
    if (this.pace === "ahead") [have, this.#through] = [null, this.frame];
    const frame = have ?? (this.sendsState ? this.frame : 0);
    const state = have === null && frame > 0 ? encode(this.state) : null;
    const inMs = this.frame === 0 ? Math.max(Math.floor(this.#origin - now), 0) : 0;
    [this.#waiting, this.#isPlaying, this.#sent] = [[], true, frame];
    const counts = { newest: this.frame, applied: this.#applied, in_ms: inMs };
    this.say("start", { life: ++this.life, seed: SEED, frame, state, ...counts });
    if (frame < this.frame) this.#publish();
  }

  /** The message that brings a client from frame `after` to the newest. */
  run(after) {
    let previous = after;
    const triples = this.deeds.flatMap(([frame, seat, input]) => {
      if (frame <= after) return [];
      const gap = frame - previous;
      previous = frame;
      return [gap, seat, input];
    });
    return [this.frame - after, ...triples];
  }

  #accept(through, seq, pairs) {
    if (seq > this.#applied + this.#waiting.length + 1) return;
    for (let at = 0; at < pairs.length; at += 2, seq++) {
      if (seq <= this.#applied + this.#waiting.length) continue;
      const frame = through - pairs[at];
      if (frame <= this.frame) this.lateInputs++;
      this.#waiting.push({ frame, input: this.vet(pairs[at + 1]) });
    }
    assert.ok(this.#waiting.length <= 128);
    this.#through = Math.max(this.#through, through);
    while (this.pace === "ahead" && this.frame < this.#through && !this.ending) this.#seal();
  }

  #check(first, sums) {
    assert.equal(first % this.checkEvery, 0);
    for (const [at, sum] of sums.entries()) {
      const frame = first + at * this.checkEvery;
      this.checked.push(frame);
      if (sum === checksum(this.states.get(frame))) continue;
      this.odd.push(frame);
      this.say("desync", frame, 0);
      this.say("show", frame);
      return this.start(null);
    }
  }

  #tick() {
    if (this.ending || this.pace === "ahead") return;
    this.#sim.at(this.#sim.now + 1000 / this.frameRate, () => this.#tick());
    if (this.#sim.now === this.#origin) return;
    if (this.pace === "clocked" || this.#through > this.frame) this.#seal();
  }

  #seal() {
    const number = ++this.frame;
    const deeds = this.scripted.splice(0);
    if (this.#waiting[0]?.frame <= number) {
      deeds.unshift([0, this.#waiting.shift().input]);
      this.#applied++;
    }
    this.deeds.push(...deeds.map((deed) => [number, ...deed]));
    const copy = decode(encode(deeds));
    this.rules.step(this.state, {
      number,
      inputs: copy.filter(([seat, input]) => seat !== null && input !== null),
      left: copy.filter(([, input]) => input === null).map(([seat]) => seat),
      planted: copy.filter(([seat]) => seat === null).map(([, input]) => input),
    });
    this.states.set(number, structuredClone(this.state));

    const isQuiet = deeds.length === 0 && number - this.#sent < this.frameRate / 4;
    const canWait = this.pace === "ahead" || (this.pace === "clocked" && this.#predicts && isQuiet);
    if (this.#isPlaying && !canWait) this.#publish();
    const result = this.rules.result(this.state);
    if (result !== null && this.pace !== "ahead") this.end("finished", result);
  }

  #publish() {
    this.say(...this.run(this.#sent));
    this.#sent = this.frame;
  }
}

/** A player who has been offered a room. */
export async function offered({ seed, rtt, jitter, standing = "offer", ...settings } = {}) {
  const sim = new Simulation({ seed, rtt, jitter });
  const room = Object.assign(new Room(sim, settings), { standing });
  sim.connect();
  await sim.run(3000);
  return { sim, room, world: sim.world };
}

/** A player two seconds into a match. Each picture's time is a little old, as a browser's is. */
export async function playing({ options, clientRules, ...settings } = {}) {
  const { sim, room, world } = await offered(settings);
  const match = world.room.play(clientRules ?? room.rules, options);
  const page = { sim, room, world, match, afterUpdate: () => {} };
  sim.afterUpdate = () => {
    match.update(sim.now - 4);
    page.afterUpdate();
  };
  await sim.run(3000);
  return page;
}

/** Collects what the SDK reports, until the test ends. */
export function reported(t) {
  const errors = [];
  const { reportError } = globalThis;
  globalThis.reportError = (error) => errors.push(error);
  t.after(() => (globalThis.reportError = reportError));
  return errors;
}
