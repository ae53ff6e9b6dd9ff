// A player with the real SDK and a screen of 60 pictures a second, in Node or in a browser.

import { connect } from "../../../../clients/js/zonecast.js";
import { decode } from "../../../../clients/js/zonecast/protocol/msgpack.js";
import { bearing, between, distance, heading, median, sum } from "./maths.js";

/** @import { World } from "../../../../clients/js/zonecast/world.js" */
/** @import { Point } from "./maths.js" */

/** The demo's walking speed, in millimetres a millisecond. */
export const WALK_SPEED = 5;
/** A new connection's clocks take a few pings to settle. */
const WARM_UP_MS = 2_000;

/** @type {(ms: number) => Promise<void>} */
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export class Player {
  /** @type {{at: number, tick: number}[]} The inputs sent. Only a WebSocket's are noted. */
  inputs = [];
  /** @type {number[]} When each frame with a motion record arrived, likewise. */
  motionArrivals = [];
  /** The newest picture's timestamp, and the time since the one before. */
  picture = { at: performance.now(), elapsedMs: 0 };
  pictures = { drawn: 0, missed: 0 };
  /** @type {(() => void)[]} */
  #waiting = [];
  /** No screen keeps exact time. One that did would stay in step with the ticks, luckily or not. */
  #pictureMs = 1_000 / between(59.9, 60.1);

  /** @param {World} world */
  constructor(world) {
    this.world = world;
    /** @type {Point} */
    this.home = { ...world.me.position };
    // The SDK catches what a listener throws.
    world.on("status", (status) => setTimeout(() => fail(`a player's status became "${status}"`)));
    this.#draw();
  }

  /** @param {string} url */
  static async join(url) {
    /** @type {Player | undefined} */
    let player = undefined;
    class NotingSocket extends WebSocket {
      /** @param {string} address */
      constructor(address) {
        super(address);
        this.addEventListener("message", ({ data }) => {
          const [type, motion] = decode(new Uint8Array(data));
          if (typeof type === "number" && motion) player?.motionArrivals.push(performance.now());
        });
      }

      /** @param {Uint8Array<ArrayBuffer>} bytes */
      send(bytes) {
        const [type, , tick] = decode(bytes);
        if (type === "input") player?.inputs.push({ at: performance.now(), tick });
        super.send(bytes);
      }
    }
    player = new Player(await connect(url, { storage: null, WebSocket: NotingSocket }));
    return player;
  }

  /** Like an animation frame, a picture is stamped with the screen's last refresh. */
  #draw() {
    const dueMs = this.picture.at + this.#pictureMs - performance.now();
    setTimeout(() => {
      const refreshes = Math.max(Math.floor((performance.now() - this.picture.at) / this.#pictureMs), 1);
      const elapsedMs = refreshes * this.#pictureMs;
      this.picture = { at: this.picture.at + elapsedMs, elapsedMs };
      this.pictures.drawn++;
      this.pictures.missed += refreshes - 1;
      this.world.update(this.picture.at);
      for (const resolve of this.#waiting.splice(0)) resolve();
      this.#draw();
    }, Math.ceil(dueMs));
  }

  /**
   * Yields after each picture of the next `ms`, with how far `position` moved in it.
   * @param {number} ms
   * @param {Point} [position] One that the SDK updates in place.
   */
  async *watch(ms, position = this.world.me.position) {
    for (const end = performance.now() + ms; performance.now() < end; ) {
      const before = { ...position };
      await new Promise((resolve) => this.#waiting.push(() => resolve(null)));
      yield { before, speed: distance(before, position) / this.picture.elapsedMs };
    }
  }

  /**
   * Turns or stops every 0.1 to 0.7 s for `ms`, and heads home when over `range` from it.
   * @param {number} ms
   * @param {number} range
   */
  async wander(ms, range) {
    const { world, home } = this;
    for (const end = performance.now() + ms; performance.now() < end; await sleep(between(100, 700))) {
      const isAway = distance(world.me.position, home) > range;
      const angle = isAway ? bearing(world.me.position, home) : between(0, 2 * Math.PI);
      world.move(Math.random() < 0.15 ? { x: 0, y: 0 } : heading(angle));
    }
  }
}

/** @type {(message: string) => never} */
export function fail(message) {
  throw new Error(message);
}

/**
 * @param {string} url
 * @param {number} count
 */
export async function joinPlayers(url, count) {
  const players = await Promise.all(
    Array.from({ length: count }, () => sleep(between(0, 500)).then(() => Player.join(url))),
  );
  await sleep(WARM_UP_MS);
  return players;
}

/** @param {Player[]} players */
export const corrections = (players) => sum(players.map(({ world }) => world.stats.corrections));

/**
 * The players' median `stats`, and the share of pictures that a busy machine cost them.
 * @param {Player[]} players
 */
export function conditions(players) {
  const names = /** @type {const} */ (["rtt", "jitter", "inputLead", "interpolationDelay"]);
  const stats = names.map((name) => [name, median(players.map(({ world }) => world.stats[name]))]);
  const missed = sum(players.map(({ pictures }) => pictures.missed));
  const drawn = sum(players.map(({ pictures }) => pictures.drawn));
  return { stats: Object.fromEntries(stats), missedPicturesPercent: (100 * missed) / (missed + drawn) };
}
