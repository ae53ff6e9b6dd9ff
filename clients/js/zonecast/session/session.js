// The client's core: one character's play, across any number of sockets and welcomes. It owns no
// socket and reads no clock. Bytes and local time, in milliseconds, come in as arguments. Only
// rooms and commands, which a game calls directly, ask the `Reconnector` for the time.

import { Terrain, isNearBorder } from "../maths/terrain.js";
import { Commands } from "../outgoing/commands.js";
import { Outbox } from "../outgoing/outbox.js";
import { FrameReader, OWN_HANDLE, readWelcome } from "../protocol/downstream.js";
import { maxCoastTicks } from "../protocol/motion.js";
import { decode } from "../protocol/msgpack.js";
import { MARK } from "../rooms/messages.js";
import { RoomClient } from "../rooms/room-client.js";
import { Schedule } from "../time/schedule.js";
import { MOMENTS_PER_TICK, Timeline } from "../time/timeline.js";
import { Emitter } from "../util/emitter.js";
import { Chunks } from "../world/chunks.js";
import { Controls } from "../world/controls.js";
import { createEntity, isSame, setFields } from "../world/entity.js";
import { PathFollower } from "../world/path-follower.js";
import { Prediction } from "../world/prediction.js";
import { Scene } from "../world/scene.js";
import { SharedEntities } from "../world/shared-entities.js";
import { BandwidthMeter } from "./bandwidth.js";

/** @import { WorldMap } from "../maths/terrain.js" */
/** @import { Tile } from "../maths/tiles.js" */
/** @import { Claim } from "../outgoing/commands.js" */
/** @import { Frame, Welcome } from "../protocol/downstream.js" */
/** @import { ZonecastError } from "../util/errors.js" */
/** @import { Events } from "../world.js" */
/** @import { Drawing } from "../world/remote-entity.js" */

/** @typedef {"connecting" | "playing" | "waiting" | "reconnecting" | "closed"} Status */

/**
 * @typedef {{name?: string, character?: string, client?: number, token: string | null, nonce?: string}} Login
 */

/**
 * Times are in milliseconds.
 * @typedef {object} Stats
 * @property {number} rtt The round trip.
 * @property {number} jitter
 * @property {number} bytesPerSecond Received, with WebSocket framing.
 * @property {number} corrections How often the server has moved the predicted character.
 * @property {number} silence Since the last frame.
 * @property {number} inputLead How far the player's character is ahead of the world.
 * @property {number} interpolationDelay How long the promptest frames wait to be drawn.
 */

/**
 * What a welcome starts, and the next one throws away.
 * @typedef {object} WorldState
 * @property {Welcome} welcome
 * @property {Terrain} terrain
 * @property {Chunks} chunks
 * @property {FrameReader} frames
 * @property {Timeline} timeline
 * @property {Prediction | null} prediction From the first `own` on.
 * @property {boolean} started Whether an `own` and a pong have come, so that it can be drawn.
 * @property {Claim} claim What the last update drew.
 */

export const VERSION = 1;
const CAPABILITIES = ["patches", "rooms", "ready", "crowds", "chunks"];
/** @type {(keyof Events)[]} */
const EVENTS = [
  "enter", "leave", "change", "event", "missed", "map", "status",
  "solid", "moved", "tile", "shared", "unshared",
  "refused", "room", "invited", "uninvited", "rejected",
];
/** With no update for this long nobody is drawing, and the session moves on by itself. */
const IDLE_MS = 500;
/** Frames come several times a second, so a socket that is silent for this long is dead. */
const SILENCE_MS = 10_000;
/**
 * The server says nothing to those who wait, and a fresh socket would go to the back of its queue.
 * So the socket is kept, and written to this often, which closes it if the other end has gone.
 */
const PROBE_MS = 10_000;
/** A longer gap between polls means that we were asleep, which says nothing about the socket. */
const MAX_POLL_GAP_MS = 1_000;
/** Within this distance of a zone's border, the character may soon pass to another world of a cluster. */
const NEAR_BORDER = 10_000;

export class Session {
  /** @type {Status} */
  status = "connecting";
  /** @type {Emitter<Events>} */
  emitter = new Emitter(EVENTS);
  me = createEntity(0, { name: "", radius: 0, height: 0 });
  scene = new Scene(this.me, this.emitter);
  shared = new SharedEntities(this.emitter);
  controls = new Controls();
  schedule = new Schedule();
  /** @type {WorldState | null} */
  state = null;
  /** @type {{map: WorldMap, terrain: Terrain} | null} Where `me` is drawn. It lags a welcome. */
  drawnMap = null;
  commands;
  roomClient;
  token;

  #login;
  #outbox;
  #meter = new BandwidthMeter();
  #hasPlayed = false;
  /** How many this socket has brought. */
  #welcomes = 0;
  #corrections = 0;
  /** Runs on across welcomes, so that an old pong is not taken for the answer to a new ping. */
  #lastPing = 0;
  #silentMs = 0;
  #polledAt = -Infinity;
  #frameAt = 0;
  #updatedAt = -Infinity;
  #drawnAt = -Infinity;

  /**
   * @param {Login} login
   * @param {(bytes: Uint8Array<ArrayBuffer>) => void} transmit Writes to the current socket.
   * @param {() => number} now
   */
  constructor({ token, ...login }, transmit, now) {
    this.#login = login;
    this.token = token;
    this.#outbox = new Outbox(transmit, now);
    this.commands = new Commands(this.#outbox);
    const roundTripMs = () => this.state?.timeline.clock.rtt ?? 0;
    this.roomClient = new RoomClient(this.#outbox, this.emitter, now, roundTripMs);
  }

  /** Whether the current socket should be given up. */
  get isSilent() {
    return this.status !== "waiting" && this.#silentMs >= SILENCE_MS;
  }

  /** A new socket is being opened. */
  dialling() {
    this.#silentMs = 0;
  }

  /** The socket is open. */
  opened() {
    const { token, state } = this;
    const { name, character, client, nonce } = this.#login;
    const hello = { version: VERSION, capabilities: CAPABILITIES, client, character };
    this.#welcomes = 0;
    // Without the id, a character that was deleted meanwhile would give way to the account's next.
    const login = state ? { stream: state.welcome.stream, id: state.welcome.id } : { name, nonce };
    this.#outbox.send(["hello", { ...hello, token: token ?? undefined, ...login }]);
  }

  /** The socket is gone, and another will follow. */
  dropped() {
    this.#interrupt();
    this.#setStatus(this.#hasPlayed ? "reconnecting" : "connecting");
  }

  /**
   * No socket will follow.
   * @param {ZonecastError} [error] Absent if the game asked for it.
   */
  end(error) {
    this.commands.end(error);
    this.#interrupt();
    this.#setStatus("closed", error);
    this.roomClient.close();
  }

  /**
   * Takes a message from the server. Throws if it cannot be understood.
   * @param {Uint8Array} bytes
   * @param {number} now
   */
  receive(bytes, now) {
    this.#meter.count(bytes.length, now);
    const message = decode(bytes);
    const [type, first, second] = message;
    const state = this.#outbox.isOpen ? this.state : null;
    if (type === "welcome") {
      this.#welcomed(readWelcome(first), now);
    } else if (type === "waiting") {
      this.#interrupt();
      this.#setStatus("waiting");
    } else if (state && type === "pong") {
      state.timeline.clock.ponged(first, (second / MOMENTS_PER_TICK) * state.welcome.tickMs, now);
    } else if (state && type === "pace") {
      state.timeline.setPace(first, second);
    } else if (state && type === MARK) {
      this.roomClient.receive(message.slice(1), now);
    } else if (state && typeof type === "number") {
      this.#takeFrame(state, state.frames.read(message), now);
    }
    if (state && state === this.state && !state.started) this.#start(state, now);
    // A hidden tab's timers are throttled or stopped, but its messages still come.
    this.poll(now);
    // A welcome that never starts is as good as silent, and its frames would pile up unseen.
    if (!state || state.started || state !== this.state) this.#silentMs = 0;
  }

  /**
   * Does what cannot wait for an update. To be called about ten times a second.
   * @param {number} now
   */
  poll(now) {
    this.#silentMs += Math.min(now - this.#polledAt, MAX_POLL_GAP_MS);
    this.#polledAt = now;
    if (this.status === "waiting" && this.#silentMs >= PROBE_MS) {
      this.#silentMs = 0;
      this.#outbox.send(["ping", this.#nextPing()]);
    }
    const state = this.state;
    if (!state || this.status === "closed") return;
    if (this.#outbox.isOpen && state.timeline.clock.wantsPing(now)) {
      state.timeline.clock.pinged(this.#nextPing(), now);
      this.#outbox.send(["ping", this.#lastPing]);
    }
    this.commands.flush();
    this.roomClient.poll(now);
    if (state.started && now - this.#updatedAt > IDLE_MS) {
      state.claim = null;
      this.#advanceTime(state, now);
      state.prediction?.drawServerState(this.me);
      this.#drawOthers(state, now);
    }
  }

  /**
   * Steers, and brings everything that is drawn up to `now`. Inputs leave only from here, so the
   * character of a player who has gone stops by itself.
   * @param {number} now
   * @param {number} [staleMs] How long ago `now` was.
   */
  update(now, staleMs = 0) {
    const state = this.state;
    const elapsed = Math.max(now - this.#updatedAt, 0);
    this.#updatedAt = now;
    const live = this.#outbox.isOpen;
    if (!live || !state?.started) this.controls.dropActions();
    if (!state?.started || !state.prediction || this.status === "closed") return;

    state.timeline.staleMs = staleMs;
    const { own, view } = this.#advanceTime(state, now);
    if (live) {
      const watched = state.claim ? elapsed : null;
      const maySend = this.#outbox.allowsInput;
      const { input, corrected } = state.prediction.advance(own, this.controls, watched, maySend);
      if (corrected) this.#corrections++;
      if (input) {
        const { direction, facing, jump } = input.intent;
        const held = [direction.x, direction.y, facing, jump];
        const ability = input.ability === null ? [] : [input.ability];
        this.#outbox.send(["input", input.seq, input.tick, ...held, ...ability]);
      }
      this.commands.flush();
      state.prediction.draw(this.me, own);
      // The wire's 256 facings, once a tick, would lag visibly behind a mouse.
      this.me.facing = this.controls.aim ?? this.me.facing;
      state.claim = [own * MOMENTS_PER_TICK, view * MOMENTS_PER_TICK, state.timeline.newestFrame];
    }
    this.#drawOthers(state, now);
  }

  /**
   * What is on the player's screen, if anything is.
   * @param {number} now
   * @returns {Claim}
   */
  claim(now) {
    return now - this.#updatedAt <= IDLE_MS ? (this.state?.claim ?? null) : null;
  }

  /**
   * @param {number} now
   * @returns {Stats}
   */
  stats(now) {
    const timeline = this.state?.timeline;
    return {
      rtt: timeline?.clock.rtt ?? 0,
      jitter: timeline?.jitterMs ?? 0,
      bytesPerSecond: this.#meter.bytesPerSecond(now),
      corrections: this.#corrections,
      silence: now - this.#frameAt,
      inputLead: timeline?.leadMs ?? 0,
      interpolationDelay: timeline?.delayMs ?? 0,
    };
  }

  /**
   * @param {Status} status
   * @param {ZonecastError} [error]
   */
  #setStatus(status, error) {
    if (this.status === status || this.status === "closed") return;
    this.status = status;
    this.emitter.emit("status", status, error);
  }

  #nextPing() {
    return (this.#lastPing = (this.#lastPing + 1) >>> 0);
  }

  #interrupt() {
    this.#outbox.isOpen = false;
    this.controls.follow(null);
    Object.assign(this.me.velocity, { x: 0, y: 0, z: 0 });
    this.commands.interrupt();
  }

  /**
   * @param {Welcome} welcome
   * @param {number} now
   */
  #welcomed(welcome, now) {
    const wasAway = this.#hasPlayed && !this.#outbox.isOpen;
    this.#interrupt();
    const old = this.state;
    const terrain = new Terrain(welcome.map);
    const state = {
      welcome,
      terrain,
      chunks: new Chunks(terrain),
      frames: new FrameReader(welcome),
      timeline: new Timeline(welcome),
      prediction: null,
      started: false,
      claim: null,
    };
    this.scene.reset(this.#drawing(old ?? state, now), welcome.kinds);
    this.shared.clear();
    if (old?.started) this.#announceTiles(old.chunks.dropTiles());
    this.state = state;
    this.commands.isBetweenMaps = this.#hasPlayed && !isSame(welcome.map, this.drawnMap?.map);
    this.token = welcome.token ?? this.token;
    // A listener may have closed the world by now.
    this.#outbox.isOpen = this.status !== "closed";
    this.#outbox.setLimits(welcome.limits);
    if (++this.#welcomes > 1 && welcome.wantsReady) this.#outbox.send(["ready", this.#welcomes]);
    if (wasAway) this.emitter.emit("missed", null);

    const kind = welcome.kinds[welcome.kind];
    Object.assign(this.me, { id: welcome.id, kind: kind.name, height: kind.height });
    for (const name of Object.keys(this.me.state)) {
      if (!kind.fields.includes(name)) delete this.me.state[name];
    }
    this.#changeMe(welcome, welcome.state.entries());
    this.roomClient.welcomed(welcome.hasRooms && this.status !== "closed");
  }

  /**
   * @param {Welcome} welcome
   * @param {Iterable<[number, unknown]>} fields
   */
  #changeMe({ kinds, kind }, fields) {
    for (const change of setFields(this.me, kinds[kind], fields)) {
      this.emitter.emit("change", this.me, ...change);
    }
  }

  /**
   * @param {WorldState} state
   * @param {Frame} frame
   * @param {number} now
   */
  #takeFrame(state, frame, now) {
    this.#frameAt = now;
    state.timeline.frameArrived(frame.tick, now);
    if (frame.own) {
      const { tickMs, abilities } = state.welcome;
      state.prediction ??= new Prediction(frame.own, { terrain: state.terrain, tickMs, abilities });
      const { snaps, lateInputs } = state.prediction.serverState;
      if (frame.own.snaps !== snaps) this.controls.follow(null);
      if (frame.own.lateInputs !== lateInputs) state.timeline.noteLateInput();
      state.prediction.setServerState(frame.own);
      Object.assign(this.me.serverPosition, frame.own.kinetics.position);
      this.me.radius = frame.own.movement.radius;
    }
    const { items, places, tiles } = state.chunks.receive(frame.chunks, frame.tick);
    state.prediction?.noteTerrain(places, frame.tick);
    // Until it has started, the page may still be on the old map.
    if (state.started) this.#announceTiles(tiles);
    this.scene.receive(frame, items, this.shared.receive(frame.chunks));
    for (const message of frame.reliable) {
      if (message.type === "reply") {
        this.commands.replied(message.seq, message.ok, message.value);
      } else if (message.type === "answer") {
        this.commands.answered(message.ref, message.ok, message.value);
      } else if (message.type === "refusal") {
        this.emitter.emit("refused", { ability: message.ability, reason: message.reason });
      } else if (message.type === "gap") {
        this.emitter.emit("missed", message.count);
      } else if (message.type === "change" && message.handle === OWN_HANDLE) {
        this.#changeMe(state.welcome, message.fields);
      } else if (message.type === "path" && message.snaps === state.prediction?.serverState.snaps) {
        this.controls.follow(new PathFollower(message.corners, state.welcome.tickMs));
      }
    }
  }

  /**
   * @param {WorldState} state
   * @param {number} now
   */
  #start(state, now) {
    if (!this.#outbox.isOpen || !state.prediction || state.timeline.clock.offset === null) return;
    state.started = true;
    // The game can listen only once it has the world, so the first events wait for it.
    if (!this.#hasPlayed) this.#updatedAt = now;
    this.#hasPlayed = true;
    this.#advanceTime(state, now);
    state.prediction.drawServerState(this.me);
    const { map } = state.welcome;
    this.commands.isBetweenMaps = false;
    const kept = isSame(map, this.drawnMap?.map) ? this.drawnMap?.map : null;
    this.drawnMap = { map: kept ?? map, terrain: state.terrain };
    if (!kept) this.emitter.emit("map", map);
    this.#announceTiles(state.terrain.tiles?.changed() ?? []);
    this.#setStatus("playing");
  }

  /** @param {Tile[]} tiles */
  #announceTiles(tiles) {
    for (const tile of tiles) this.emitter.emit("tile", tile);
  }

  /**
   * @param {WorldState} state
   * @param {number} now
   */
  #advanceTime({ timeline, welcome }, now) {
    const mayCross = isNearBorder(welcome.map, this.me.position, NEAR_BORDER);
    timeline.extraLeadMs = mayCross ? welcome.handoffMs : 0;
    timeline.advance(now, this.#outbox.isOpen);
    this.schedule.setTime(timeline.time, welcome);
    return timeline.time;
  }

  /**
   * @param {WorldState} state
   * @param {number} now
   * @returns {Drawing}
   */
  #drawing({ timeline, welcome }, now) {
    const { time, newestFrame, delayTicks } = timeline;
    const furthest = newestFrame + maxCoastTicks(welcome.tickMs);
    return {
      view: time.view,
      present: Math.max(Math.min(time.now, furthest), time.view),
      curveTicks: 2 * delayTicks,
      elapsedMs: Math.max(now - this.#drawnAt, 0),
      tickMs: welcome.tickMs,
    };
  }

  /**
   * @param {WorldState} state
   * @param {number} now
   */
  #drawOthers(state, now) {
    const drawing = this.#drawing(state, now);
    this.#drawnAt = now;
    this.scene.advance(drawing);
    this.schedule.fire();
  }
}
