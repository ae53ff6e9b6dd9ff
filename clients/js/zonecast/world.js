// The world as a game uses it. Lengths are millimetres and angles are radians.

import { encloses } from "./maths/edge.js";
import { round } from "./maths/geometry.js";
import { LATEST } from "./maths/tiles.js";
import { pictureTime } from "./time/clock.js";
import { guarded } from "./util/errors.js";
import { SMOOTHINGS } from "./world/remote-entity.js";

/** @import { Point } from "./maths/geometry.js" */
/** @import { WorldMap } from "./maths/terrain.js" */
/** @import { Tile } from "./maths/tiles.js" */
/** @import { Reconnector } from "./net/reconnector.js" */
/** @import { Outcome } from "./outgoing/commands.js" */
/** @import { Invitation } from "./rooms/room-client.js" */
/** @import { Room } from "./rooms/room.js" */
/** @import { Session, Status, WorldState } from "./session/session.js" */
/** @import { WorldTime } from "./time/timeline.js" */
/** @import { ZonecastError } from "./util/errors.js" */
/** @import { Entity, EntitySolid } from "./world/entity.js" */
/** @import { Smoothing } from "./world/remote-entity.js" */
/** @import { GameEvent } from "./world/scene.js" */
/** @import { SharedEntity } from "./world/shared-entities.js" */

/**
 * What can be listened to, and what each listener is given.
 * @typedef {object} Events
 * @property {[entity: Entity]} enter
 * @property {[entity: Entity]} leave
 * @property {[entity: Entity, field: string, value: any, previous: any]} change
 * @property {[entity: Entity, solid: EntitySolid | null, previous: EntitySolid | null]} solid
 * @property {[entity: Entity]} moved
 * @property {[tile: Tile]} tile
 * @property {[entity: SharedEntity]} shared
 * @property {[entity: SharedEntity]} unshared
 * @property {[event: GameEvent]} event
 * @property {[count: number | null]} missed
 * @property {[refusal: {ability: string, reason: string}]} refused
 * @property {[map: WorldMap]} map
 * @property {[status: Status, error?: ZonecastError]} status
 * @property {[room: Room]} room
 * @property {[invitation: Invitation]} invited
 * @property {[invitation: {host: number}]} uninvited
 * @property {[rejection: {cause: string}]} rejected
 */

export class World {
  #reconnector;
  #session;

  /** @param {Reconnector} reconnector One that has been welcomed. */
  constructor(reconnector) {
    this.#reconnector = reconnector;
    this.#session = reconnector.session;
  }

  get #state() {
    return /** @type {WorldState} */ (this.#session.state);
  }

  get #drawnMap() {
    return /** @type {NonNullable<Session["drawnMap"]>} */ (this.#session.drawnMap);
  }

  get #claim() {
    return this.#session.claim(this.#reconnector.now());
  }

  get status() {
    return this.#session.status;
  }

  /** The state of the connection at this instant. */
  get stats() {
    return this.#session.stats(this.#reconnector.now());
  }

  /**
   * What it is connected over; null between two connections.
   * @returns {import("./net/connection.js").Transport | null}
   */
  get transport() {
    return this.#reconnector.transport;
  }

  /** The secret that gets this character back. */
  get token() {
    return /** @type {string} */ (this.#session.token);
  }

  /** The game's name. */
  get game() {
    return this.#state.welcome.game;
  }

  get tickMs() {
    return this.#state.welcome.tickMs;
  }

  get viewRadius() {
    return this.#state.welcome.viewRadius;
  }

  /** The map that `me` is on. */
  get map() {
    return this.#drawnMap.map;
  }

  /**
   * The corners still ahead of a character that the game has told to `walk_to` a point.
   * @returns {readonly Readonly<Point>[]}
   */
  get path() {
    return this.#session.controls.path;
  }

  /** The player's character: the same object for as long as the world lasts. */
  get me() {
    return this.#session.me;
  }

  /**
   * Everyone else on screen, by id.
   * @returns {ReadonlyMap<number, Entity>}
   */
  get entities() {
    return this.#session.scene.entities;
  }

  /**
   * The entities on no map that are shared with this player, by id.
   * @returns {ReadonlyMap<number, SharedEntity>}
   */
  get shared() {
    return this.#session.shared.entities;
  }

  /**
   * The first shared entity of a kind.
   * @param {string} kind
   */
  the(kind) {
    return [...this.shared.values()].find((entity) => entity.kind === kind) ?? null;
  }

  /**
   * World time as of the last update.
   * @returns {Readonly<WorldTime>}
   */
  get time() {
    return this.#session.schedule.time;
  }

  /**
   * The room that the player waits for, is in, or was last in.
   * @returns {Room | null}
   */
  get room() {
    return this.#session.roomClient.room;
  }

  /**
   * Sends the player's input, and moves every entity to where it should be drawn. Call it once for
   * each picture.
   * @param {number} [now] `performance.now()`, or an animation frame's timestamp.
   */
  update(now = NaN) {
    const actual = this.#reconnector.now();
    const time = pictureTime(now, actual);
    this.#session.update(time, actual - time);
  }

  /**
   * Walks in `direction` until told otherwise. A length of 1 or more is full speed. Zero
   * stops, but leaves the character to walk its `path`; anything else ends that.
   * @param {Point} direction
   */
  move(direction) {
    this.#session.controls.move(direction);
  }

  /** @param {number | null} radians Null faces the way the character walks. */
  face(radians) {
    this.#session.controls.face(radians);
  }

  jump() {
    this.#session.controls.jump();
  }

  /**
   * Starts one of the game's abilities on the next update. "refused" follows if the server
   * disagrees, and the motion is then taken back.
   * @param {string} name
   * @returns {boolean} False while it cools down, cannot be paid for, or cannot start as the body is.
   */
  use(name) {
    const [index, { controls, me }] = [this.#abilityIndex(name), this.#session];
    const { welcome, prediction, timeline, started } = this.#state;
    const { cost, move } = welcome.abilities[index];
    const isFree = this.status === "playing" && started && controls.ability === null;
    if (!isFree || (cost && me.state[cost[0]] < cost[1])) return false;
    if (!prediction?.run.tryAbility(index)) return false;
    controls.ability = index;
    // Skipping the rest of a tick would show in a walk.
    if (move.dash || move.blink) timeline.hurry();
    return true;
  }

  /**
   * The milliseconds until an ability has cooled down, as of the last update.
   * @param {string} name
   */
  cooldown(name) {
    const readyAt = this.#state.prediction?.run.readyAt(this.#abilityIndex(name)) ?? 0;
    // It is asked for during the tick before the one on which it starts.
    return Math.max(readyAt - 2 - this.time.own, 0) * this.tickMs;
  }

  /** @param {string} name */
  #abilityIndex(name) {
    const names = this.#state.welcome.abilities.map((ability) => ability.name);
    if (names.includes(name)) return names.indexOf(name);
    throw new RangeError(`the game has no ability "${name}", only: ${names.join(", ") || "none"}`);
  }

  /**
   * The first point at which the line from `from` to `to` meets a wall, or a wall tile or a solid that
   * blocks and that it did not start in.
   * @param {Point} from
   * @param {Point} to
   * @returns {Point | null}
   */
  raycast(from, to) {
    const [x, y, endX, endY] = [from.x, from.y, to.x, to.y].map(round);
    if (![x, y, endX, endY].every(Number.isFinite)) return null;
    return this.#drawnMap.terrain.ray({ x, y }, { x: endX, y: endY });
  }

  /**
   * The areas of the map that hold a point.
   * @param {Point} point
   */
  areasAt(point) {
    return this.map.areas.filter(({ points }) => encloses(points, point));
  }

  /**
   * The name of the tile at a point, which is `""` where there is none.
   * @param {Point} point
   */
  tileAt(point) {
    return this.#drawnMap.terrain.tiles?.kindAt(point, LATEST).name ?? "";
  }

  /**
   * The tiles in view that differ from the map's own.
   * @returns {Tile[]}
   */
  changedTiles() {
    return this.#drawnMap.terrain.tiles?.changed() ?? [];
  }

  /**
   * Gives a volatile command: it runs at most once, and is dropped while there is no connection.
   * Past the server's rate limit, only the newest of each name is sent.
   * @param {string} name
   * @param {unknown} [args]
   */
  send(name, args) {
    const { commands } = this.#session;
    commands.send(commands.pack(name, args), this.#claim);
  }

  /**
   * Gives a durable command: it runs exactly once, and the reply comes when its effects are saved.
   * @param {string} name
   * @param {unknown} [args]
   * @returns {Promise<any>}
   */
  async call(name, args) {
    const { commands } = this.#session;
    return commands.call(commands.pack(name, args), this.#claim);
  }

  /**
   * Gives a volatile command whose effect is shown before the server has agreed.
   * @param {string} name
   * @param {unknown} [args]
   * @param {object} [effect]
   * @param {(cast: {tick: number}) => unknown} [effect.show] Runs at once, with the tick on which
   *   the command will run, unless the network is unusually fast or slow with it.
   * @param {(reason: string) => unknown} [effect.takeBack] Runs if the server refuses, or if no
   *   answer can come.
   * @returns {Promise<Outcome>} Never rejects.
   */
  cast(name, args, { show, takeBack } = {}) {
    const [command, claim] = [this.#session.commands.pack(name, args), this.#claim];
    const reachable = this.#state.timeline.reachableTick(this.#reconnector.now());
    guarded(show, { tick: Math.max(Math.ceil(this.time.own), reachable) });
    return new Promise((resolve) => {
      this.#session.commands.send(command, claim, (outcome) => {
        if (!outcome.ok) guarded(takeBack, outcome.reason);
        resolve(outcome);
      });
    });
  }

  /**
   * @template {keyof Events} Type
   * @param {Type} type
   * @param {(...args: Events[Type]) => unknown} listener
   * @returns {() => void} Unsubscribes.
   */
  on(type, listener) {
    const { emitter, roomClient } = this.#session;
    // What came before anyone listened follows once the caller has finished setting up.
    if (type === "room" || type === "invited") queueMicrotask(() => roomClient.announce());
    return emitter.on(type, listener);
  }

  /**
   * Turns down an invitation, so that its match need not wait. Without a connection it just expires.
   * @param {number} host
   */
  decline(host) {
    this.#session.roomClient.decline(host);
  }

  /**
   * Chooses how other entities of one kind are drawn. Shots are judged on "linear".
   * @param {string} kind
   * @param {Smoothing} mode
   */
  smoothing(kind, mode) {
    if (!SMOOTHINGS.includes(mode)) {
      throw new RangeError(`there is no smoothing "${mode}", only ${SMOOTHINGS.join(", ")}`);
    }
    this.#session.scene.smoothing.set(kind, mode);
  }

  /**
   * Runs `callback` when world time reaches `tick`, or at once if it has.
   * @param {number} tick
   * @param {(lateMs: number) => unknown} callback
   * @param {{clock?: keyof WorldTime}} [options]
   * @returns {() => void} Cancels it.
   */
  at(tick, callback, { clock = "now" } = {}) {
    return this.#session.schedule.at(tick, callback, clock);
  }

  /**
   * A point that leaves `from` now and reaches `to` at `arriveTick`, however late it starts.
   * @param {object} path
   * @param {Point & {z?: number}} path.from
   * @param {Point & {z?: number}} path.to Read as it goes, so it may be a moving entity's position.
   * @param {number} path.arriveTick
   * @param {keyof WorldTime} [path.clock]
   */
  glide({ from, to, arriveTick, clock = "now" }) {
    return this.#session.schedule.glide(from, to, arriveTick, clock);
  }

  /** Leaves the world for good. */
  close() {
    this.#reconnector.close();
  }
}
