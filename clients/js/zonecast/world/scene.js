// Everyone but the player. Frames are understood as they arrive, but take effect when the view time
// reaches their tick, so that a hit, a health bar and a position on screen agree. An entity is on
// screen at most once, and no event comes before its entity enters or after it leaves.

import { OWN_HANDLE } from "../protocol/downstream.js";
import { setFields } from "./entity.js";
import { FixedEntities } from "./fixed-entities.js";
import { RemoteEntity } from "./remote-entity.js";

/** @import { Frame, Kind, Notice } from "../protocol/downstream.js" */
/** @import { Emitter } from "../util/emitter.js" */
/** @import { ChunkChanges } from "./chunks.js" */
/** @import { Entity } from "./entity.js" */
/** @import { Drawing, Smoothing } from "./remote-entity.js" */
/** @import { SharedEntity } from "./shared-entities.js" */

/**
 * @typedef {object} GameEvent
 * @property {string} name
 * @property {any} data
 * @property {Entity | null} from Null if it came from nobody on screen. A shared entity has
 *   only its `id`, `kind` and `state`.
 * @property {number} tick When it happened.
 */

/**
 * @param {RemoteEntity} remote
 * @param {number | null} radius Null is its kind's.
 */
function resize({ entity, kind }, radius) {
  entity.radius = radius ?? kind.radius;
}

export class Scene {
  /** @type {Map<number, Entity>} Who is on screen, by id. */
  entities = new Map();
  /** @type {Map<string, Smoothing>} By kind. */
  smoothing = new Map();

  #me;
  #emitter;
  #fixed;
  /** @type {Kind[]} */
  #kinds = [];
  /** @type {Map<number, {generation: number, remote: RemoteEntity | null}>} */
  #handles = new Map();
  /** @type {Map<number, RemoteEntity>} By id: all with a handle, or something still to show. */
  #remotes = new Map();
  /** @type {Set<RemoteEntity>} */
  #onScreen = new Set();
  /** @type {{tick: number, run: (drawing: Drawing) => void}[]} In order of tick. */
  #pending = [];

  /**
   * @param {Entity} me
   * @param {Emitter<import("../world.js").Events>} emitter
   */
  constructor(me, emitter) {
    this.#me = me;
    this.#emitter = emitter;
    this.#fixed = new FixedEntities(me, this.entities, emitter);
  }

  /** How much is kept for later: effects that are not due yet, entities and their records. */
  get backlog() {
    const remotes = [...this.#remotes.values()];
    return remotes.reduce((sum, { track }) => sum + 1 + track.length, this.#pending.length);
  }

  /**
   * Delivers whatever has arrived, then empties the screen and forgets every handle.
   * @param {Drawing} drawing
   * @param {Kind[]} kinds Those of the frames to come.
   */
  reset(drawing, kinds) {
    this.#applyUntil(Infinity, drawing);
    for (const remote of this.#onScreen) this.#leave(remote);
    this.#fixed.clear();
    this.#handles.clear();
    this.#remotes.clear();
    this.#kinds = kinds;
  }

  /**
   * @param {Frame} frame
   * @param {ChunkChanges["items"]} items What it has changed in chunks.
   * @param {(id: number) => SharedEntity | undefined} findShared
   */
  receive({ tick, clears, reliable, motion, expiring }, items, findShared) {
    /** @param {(drawing: Drawing) => void} run */
    const later = (run) => this.#pending.push({ tick, run });
    /** @type {Set<RemoteEntity>} Taken out of view by this frame. */
    const leaving = new Set();
    /** @type {RemoteEntity[]} Those whose handle went to another. */
    const displaced = [];
    /** @param {RemoteEntity | null | undefined} remote */
    const hide = (remote) => {
      if (!remote?.shown) return;
      remote.shown = false;
      leaving.add(remote);
    };
    /** @param {number} handle */
    const unbind = (handle) => {
      const old = this.#byHandle(handle);
      if (!old) return;
      old.handle = null;
      displaced.push(old);
      hide(old);
    };
    const events = [];
    /** @type {Set<number>} The items that have gone, and have not come back in another chunk. */
    const gone = new Set();

    for (const [id, item] of items) {
      if (item) gone.delete(id);
      else gone.add(id);
    }
    if (items.length > 0) later(() => items.forEach(([, item]) => item && this.#fixed.show(item)));
    if (clears) {
      for (const handle of this.#handles.keys()) unbind(handle);
      this.#handles.clear();
    }
    for (const message of reliable) {
      if (message.type === "meet") {
        unbind(message.handle);
        // The crowd lane is the same for all, so it has this player too.
        if (message.id === this.#me.id) {
          this.#handles.delete(message.handle);
          continue;
        }
        const remote = this.#meet(message.handle, message.id, message.kind);
        hide(remote);
        later(() => resize(remote, null));
        later(() => this.#change(remote, message.values.entries()));
      } else if (message.type === "change") {
        const remote = this.#byHandle(message.handle);
        if (remote) later(() => this.#change(remote, message.fields));
      } else if (message.type === "radius") {
        const remote = this.#byHandle(message.handle);
        if (remote) later(() => resize(remote, message.radius));
      } else if (message.type === "event") {
        events.push(this.#deferEvent(message, findShared));
      }
    }
    for (const record of motion) {
      const { remote, generation } = this.#handles.get(record.handle) ?? {};
      const isInCrowd = record.generation === null;
      if (!remote || (!isInCrowd && generation !== record.generation)) continue;
      if (!record.motion) {
        hide(remote);
        continue;
      }
      if (remote.shown) remote.record(record.motion, isInCrowd);
      else remote.record({ ...record.motion, snap: true }, false);
      const enters = !remote.shown && !leaving.delete(remote);
      if (enters) later((drawing) => this.#enter(remote, drawing));
      remote.shown = true;
    }
    for (const notice of expiring) events.push(this.#deferEvent(notice, findShared));
    events.forEach(later);
    for (const remote of leaving) later(() => this.#leave(remote));
    if (gone.size > 0) later(() => gone.forEach((id) => this.#fixed.remove(id)));
    for (const remote of displaced) {
      remote.displacedAt = tick;
      later(() => this.#release(remote, tick));
    }
  }

  /**
   * Draws everyone, and lets the frames up to the view time take effect.
   * @param {Drawing} drawing
   */
  advance(drawing) {
    for (const remote of this.#onScreen) this.#draw(remote, drawing);
    this.#applyUntil(drawing.view, drawing);
  }

  /**
   * @param {number} time
   * @param {Drawing} drawing
   */
  #applyUntil(time, drawing) {
    while (this.#pending[0]?.tick <= time) this.#pending.shift()?.run(drawing);
  }

  /** @param {number | null} handle */
  #byHandle(handle) {
    return (handle !== null && this.#handles.get(handle)?.remote) || null;
  }

  /**
   * @param {number} handle
   * @param {number} id
   * @param {number} kind
   */
  #meet(handle, id, kind) {
    const remote = this.#remotes.get(id) ?? new RemoteEntity(id, this.#kinds[kind]);
    const former = remote.handle === null ? undefined : this.#handles.get(remote.handle);
    if (former) former.remote = null;
    const slot = this.#handles.get(handle);
    this.#handles.set(handle, { generation: slot ? slot.generation ^ 1 : 0, remote });
    this.#remotes.set(id, remote);
    remote.handle = handle;
    return remote;
  }

  /**
   * Forgets a remote entity that lost its handle on `tick`, unless it has had another since.
   * @param {RemoteEntity} remote
   * @param {number} tick
   */
  #release(remote, tick) {
    if (remote.handle === null && remote.displacedAt === tick) {
      this.#remotes.delete(remote.entity.id);
    }
  }

  /**
   * Looks the handle up now, since it may name another entity by the time the event is due.
   * @param {Notice} notice
   * @param {(id: number) => SharedEntity | undefined} findShared
   */
  #deferEvent({ tick, handle, id, name, data }, findShared) {
    const remote = this.#byHandle(handle);
    const shared = id === null ? null : /** @type {Entity | undefined} */ (findShared(id));
    return () => {
      const byId = id === null ? null : (shared ?? this.entities.get(id) ?? null);
      const other = remote && this.#onScreen.has(remote) ? remote.entity : byId;
      const from = handle === OWN_HANDLE ? this.#me : other;
      this.#emitter.emit("event", { name, data, from, tick });
    };
  }

  /**
   * @param {RemoteEntity} remote
   * @param {Iterable<[number, unknown]>} fields
   */
  #change(remote, fields) {
    const changes = setFields(remote.entity, remote.kind, fields);
    if (!this.#onScreen.has(remote)) return;
    for (const change of changes) this.#emitter.emit("change", remote.entity, ...change);
  }

  /**
   * @param {RemoteEntity} remote
   * @param {Drawing} drawing
   */
  #draw(remote, drawing) {
    remote.draw(this.smoothing.get(remote.kind.name) ?? "linear", drawing);
  }

  /**
   * @param {RemoteEntity} remote
   * @param {Drawing} drawing
   */
  #enter(remote, drawing) {
    this.#draw(remote, drawing);
    remote.entity.solid = this.#fixed.solidOf(remote.entity.id);
    this.#onScreen.add(remote);
    this.entities.set(remote.entity.id, remote.entity);
    this.#emitter.emit("enter", remote.entity);
  }

  /** @param {RemoteEntity} remote */
  #leave(remote) {
    remote.forgetDrawing();
    this.#onScreen.delete(remote);
    this.entities.delete(remote.entity.id);
    this.#emitter.emit("leave", remote.entity);
  }
}
