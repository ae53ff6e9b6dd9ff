// Everyone but the player. Frames are understood as they arrive, but take effect when the view time
// reaches their tick, so that a hit, a health bar and a position on screen agree. An entity is on
// screen at most once, and no event comes before its entity enters or after it leaves.

import { OWN_HANDLE } from "./downstream.js";
import { setFields } from "./entity.js";
import { Figure } from "./figure.js";

/** @import { Frame, Kind, Notice } from "./downstream.js" */
/** @import { Emitter } from "./emitter.js" */
/** @import { Entity } from "./entity.js" */
/** @import { Drawing, Smoothing } from "./figure.js" */

/**
 * @typedef {object} GameEvent
 * @property {string} name
 * @property {any} data
 * @property {Entity | null} from Null if it came from nobody on screen.
 * @property {number} tick When it happened.
 */

/**
 * @param {Figure} figure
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
  /** @type {Kind[]} */
  #kinds = [];
  /** @type {Map<number, {generation: number, figure: Figure | null}>} */
  #handles = new Map();
  /** @type {Map<number, Figure>} By id: all that have a handle, or something still to show. */
  #figures = new Map();
  /** @type {Set<Figure>} */
  #onScreen = new Set();
  /** @type {{tick: number, run: (drawing: Drawing) => void}[]} In order of tick. */
  #due = [];

  /**
   * @param {Entity} me
   * @param {Emitter<import("./world.js").Events>} emitter
   */
  constructor(me, emitter) {
    this.#me = me;
    this.#emitter = emitter;
  }

  /** How much is kept for later: effects that are not due yet, figures and their records. */
  get backlog() {
    const figures = [...this.#figures.values()];
    return figures.reduce((sum, { track }) => sum + 1 + track.length, this.#due.length);
  }

  /**
   * Delivers whatever has arrived, then empties the screen and forgets every handle.
   * @param {Drawing} drawing
   * @param {Kind[]} kinds Those of the frames to come.
   */
  reset(drawing, kinds) {
    this.#runDue(Infinity, drawing);
    for (const figure of this.#onScreen) this.#leave(figure);
    this.#handles.clear();
    this.#figures.clear();
    this.#kinds = kinds;
  }

  /** @param {Frame} frame */
  receive({ tick, reliable, motion, passing }) {
    /** @param {(drawing: Drawing) => void} run */
    const later = (run) => this.#due.push({ tick, run });
    /** @type {Set<Figure>} Taken out of view by this frame. */
    const leaving = new Set();
    /** @type {Figure[]} Those whose handle went to another. */
    const displaced = [];
    /** @param {Figure | null | undefined} figure */
    const hide = (figure) => {
      if (!figure?.shown) return;
      figure.shown = false;
      leaving.add(figure);
    };
    const events = [];

    for (const message of reliable) {
      if (message.type === "meet") {
        const old = this.#named(message.handle);
        if (old) displaced.push(old);
        const figure = this.#meet(message.handle, message.id, message.kind);
        [old, figure].forEach(hide);
        later(() => resize(figure, null));
        later(() => this.#change(figure, message.values.entries()));
      } else if (message.type === "change") {
        const figure = this.#named(message.handle);
        if (figure) later(() => this.#change(figure, message.fields));
      } else if (message.type === "radius") {
        const figure = this.#named(message.handle);
        if (figure) later(() => resize(figure, message.radius));
      } else if (message.type === "event") {
        events.push(this.#announcer(message));
      }
    }
    for (const record of motion) {
      const { figure, generation } = this.#handles.get(record.handle) ?? {};
      if (!figure || generation !== record.generation) continue;
      if (!record.motion) {
        hide(figure);
        continue;
      }
      figure.record(figure.shown ? record.motion : { ...record.motion, snap: true });
      const enters = !figure.shown && !leaving.delete(figure);
      if (enters) later((drawing) => this.#enter(figure, drawing));
      figure.shown = true;
    }
    for (const notice of passing) events.push(this.#announcer(notice));
    events.forEach(later);
    for (const figure of leaving) later(() => this.#leave(figure));
    for (const figure of displaced) {
      figure.displacedAt = tick;
      later(() => this.#release(figure, tick));
    }
  }

  /**
   * Draws everyone, and lets the frames up to the view time take effect.
   * @param {Drawing} drawing
   */
  advance(drawing) {
    for (const figure of this.#onScreen) this.#draw(figure, drawing);
    this.#runDue(drawing.view, drawing);
  }

  /**
   * @param {number} time
   * @param {Drawing} drawing
   */
  #runDue(time, drawing) {
    while (this.#due.length > 0 && this.#due[0].tick <= time) this.#due.shift()?.run(drawing);
  }

  /** @param {number | null} handle */
  #named(handle) {
    return (handle !== null && this.#handles.get(handle)?.figure) || null;
  }

  /**
   * @param {number} handle
   * @param {number} id
   * @param {number} kind
   */
  #meet(handle, id, kind) {
    const figure = this.#figures.get(id) ?? new Figure(id, this.#kinds[kind]);
    const former = figure.handle === null ? undefined : this.#handles.get(figure.handle);
    if (former) former.figure = null;
    const slot = this.#handles.get(handle);
    if (slot?.figure) slot.figure.handle = null;
    this.#handles.set(handle, { generation: slot ? slot.generation ^ 1 : 0, figure });
    this.#figures.set(id, figure);
    figure.handle = handle;
    return figure;
  }

  /**
   * Forgets a figure that lost its handle on `tick`, unless it has had another since.
   * @param {Figure} figure
   * @param {number} tick
   */
  #release(figure, tick) {
    if (figure.handle === null && figure.displacedAt === tick) {
      this.#figures.delete(figure.entity.id);
    }
  }

  /**
   * Looks the handle up now, since it may name another entity by the time the event is due.
   * @param {Notice} notice
   */
  #announcer({ tick, handle, name, data }) {
    const figure = this.#named(handle);
    return () => {
      const other = figure && this.#onScreen.has(figure) ? figure.entity : null;
      const from = handle === OWN_HANDLE ? this.#me : other;
      this.#emitter.emit("event", { name, data, from, tick });
    };
  }

  /**
   * @param {Figure} figure
   * @param {Iterable<[number, unknown]>} fields
   */
  #change(figure, fields) {
    const changes = setFields(figure.entity, figure.kind, fields);
    if (!this.#onScreen.has(figure)) return;
    for (const change of changes) this.#emitter.emit("change", figure.entity, ...change);
  }

  /**
   * @param {Figure} figure
   * @param {Drawing} drawing
   */
  #draw(figure, drawing) {
    figure.draw(this.smoothing.get(figure.kind.name) ?? "linear", drawing);
  }

  /**
   * @param {Figure} figure
   * @param {Drawing} drawing
   */
  #enter(figure, drawing) {
    this.#draw(figure, drawing);
    this.#onScreen.add(figure);
    this.entities.set(figure.entity.id, figure.entity);
    this.#emitter.emit("enter", figure.entity);
  }

  /** @param {Figure} figure */
  #leave(figure) {
    figure.forgetDrawing();
    this.#onScreen.delete(figure);
    this.entities.delete(figure.entity.id);
    this.#emitter.emit("leave", figure.entity);
  }
}
