// A simulated clock and network. The whole SDK runs on them, shell included, and a test advances
// time rather than waiting for it.

import assert from "node:assert/strict";
import { setImmediate as promisesSettled } from "node:timers/promises";

import { Account } from "../../zonecast.js";
import { connectOn } from "../../zonecast/connect.js";
import { Server } from "./server.js";

export const ADDRESS = "ws://game.test/ws";
export const PICTURE_MS = 1000 / 60;

/** Numbers from 0 up to 1 that depend only on the seed. */
export function seeded(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b9);
  return () => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
}

export const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

export function assertNear(actual, expected, tolerance, what = "") {
  const message = `${what} ${actual} is not within ${tolerance} of ${expected}`;
  assert.ok(Math.abs(actual - expected) <= tolerance, message);
}

/** Lets a test look at a promise without waiting for it. */
export function watch(promise) {
  const seen = { state: "pending" };
  promise.then(
    (value) => Object.assign(seen, { state: "resolved", value }),
    (error) => Object.assign(seen, { state: "rejected", error }),
  );
  return seen;
}

export function memoryStorage() {
  const items = new Map();
  return {
    getItem: (key) => items.get(key) ?? null,
    setItem: (key, value) => items.set(key, value),
    removeItem: (key) => items.delete(key),
  };
}

/** One direction of a TCP connection: it delays, but keeps order. */
class Pipe {
  #last = 0;

  constructor(sim, direction) {
    this.carry = (deliver) => {
      const delay = (sim.rtt + sim.jitter * sim.random()) / 2;
      this.#last = Math.max(this.#last, Math.max(sim.now, sim.stalledUntil[direction]) + delay);
      sim.at(this.#last, deliver);
    };
  }
}

class Socket {
  isOpen = false;
  /** Carries nothing any more, though neither end has been told. */
  isCut = false;

  constructor(sim, url) {
    Object.assign(this, { sim, url, dialledAt: sim.now });
    this.up = new Pipe(sim, "up");
    this.down = new Pipe(sim, "down");
    sim.sockets.push(this);
    if (sim.reachable) this.#arrive(() => ((this.isOpen = true), this.onopen?.()));
    else this.#arrive(() => this.onerror?.({}));
  }

  get readyState() {
    return this.isOpen ? 1 : 3;
  }

  #arrive(deliver) {
    this.down.carry(() => this.isCut || deliver());
  }

  send(bytes) {
    assert.ok(this.isOpen, "sent on a socket that is not open");
    this.up.carry(() => this.isCut || this.sim.server.receive(this, bytes));
  }

  close() {
    this.isOpen = false;
  }

  toClient(bytes) {
    this.#arrive(() => this.onmessage?.({ data: Uint8Array.from(bytes).buffer }));
  }

  closeFromServer(code, reason = "") {
    this.#arrive(() => ((this.isOpen = false), this.onclose?.({ code, reason })));
  }
}

export class Simulation {
  /** Local time starts at no round number, and nowhere near world time. */
  now = 12_345.678;
  sockets = [];
  reachable = true;
  stalledUntil = { up: 0, down: 0 };
  /** Whether the page calls `update`. */
  drawing = true;
  /** The page's timers do not run before this. */
  asleepUntil = 0;
  /** Everything that the world has announced, as `[type, ...arguments]`. */
  heard = [];
  afterUpdate = () => {};
  #queue = [];

  /** `jitter` is the most that is added to the round trip, half of it each way. */
  constructor({ seed = 1, rtt = 100, jitter = 0, ...server } = {}) {
    Object.assign(this, { rtt, jitter, random: seeded(seed) });
    this.server = new Server(this, server);
  }

  /** A simulation with a player in it, whose clock has settled. */
  static async playing(options) {
    const sim = new Simulation(options);
    const joined = sim.connect();
    await sim.run(3000);
    assert.equal(joined.state, "resolved");
    return { sim, server: sim.server, world: joined.value };
  }

  get socket() {
    return this.sockets.at(-1);
  }

  get pendingTimers() {
    return this.#queue.filter((entry) => entry.isTimer).length;
  }

  at(time, run, isTimer = false) {
    const entry = { time, run, isTimer };
    this.#queue.splice(this.#queue.findLastIndex((other) => other.time <= time) + 1, 0, entry);
    return () => (this.#queue = this.#queue.filter((other) => other !== entry));
  }

  async run(ms) {
    const end = this.now + ms;
    while (this.#queue[0]?.time <= end) {
      const { time, run } = this.#queue.shift();
      this.now = Math.max(this.now, time);
      run();
      if (!this.world) await promisesSettled();
    }
    this.now = end;
    await promisesSettled();
  }

  stall(ms, directions = ["up", "down"]) {
    for (const direction of directions) this.stalledUntil[direction] = this.now + ms;
  }

  connect(options = {}, url = ADDRESS) {
    const platform = {
      now: () => this.now,
      random: this.random,
      after: (delay, run) => this.at(Math.max(this.now + delay, this.asleepUntil), run, true),
    };
    const WebSocket = Socket.bind(null, this);
    const joining = connectOn(platform, url, { name: "Ada", storage: null, WebSocket, ...options });
    return watch(joining.then((world) => this.#adopt(world)));
  }

  account(options = {}) {
    return new Account(ADDRESS, { storage: null, WebSocket: Socket.bind(null, this), ...options });
  }

  #adopt(world) {
    this.world = world;
    for (const type of ["enter", "leave", "change", "event", "status"]) {
      world.on(type, (...args) => this.heard.push([type, ...args]));
    }
    const picture = () => {
      this.at(this.now + PICTURE_MS, picture);
      if (!this.drawing) return;
      world.update(this.now);
      this.afterUpdate();
    };
    picture();
    return world;
  }

  /** The first argument of each announcement of one type. */
  heardOf(type) {
    return this.heard.filter(([heard]) => heard === type).map(([, first]) => first);
  }
}
