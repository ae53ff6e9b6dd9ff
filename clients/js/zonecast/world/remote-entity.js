// Interpolates one other entity from its motion records. In the linear mode its position is exactly
// the protocol's, except for a moment after a record came too late for what was already drawn.

import { along } from "../maths/curves.js";
import { byAxis, toRadians, turnBetween } from "../maths/geometry.js";
import { Track, extrapolate } from "../protocol/motion.js";
import { Blend } from "./blend.js";
import { createEntity, setVelocity } from "./entity.js";

/** @import { Point3 } from "../maths/geometry.js" */
/** @import { Kind } from "../protocol/downstream.js" */
/** @import { Motion } from "../protocol/motion.js" */

/** @typedef {"linear" | "extrapolate" | "quadratic" | "cubic"} Smoothing */

/**
 * What one drawing of the scene has in common.
 * @typedef {object} Drawing
 * @property {number} view The view time.
 * @property {number} present The time to extrapolate to.
 * @property {number} curveTicks How long before a record a curve starts to bend towards it.
 * @property {number} elapsedMs Since the last drawing.
 * @property {number} tickMs
 */

/** @type {readonly Smoothing[]} */
export const SMOOTHINGS = ["linear", "extrapolate", "quadratic", "cubic"];

/** A record that comes late is eased to from a tick before it, which can be this far behind the view. */
const EASE_FROM_TICKS = 3;

/**
 * What a late record has changed is made up at this share of the body's speed, or of a slow walk's in
 * millimetres a second. That is as fast as looks smooth, since shots are judged without it.
 */
const CATCH_UP_SHARE = 0.8;
const SLOW_WALK = 2_000;

export class RemoteEntity {
  /** @type {number | null} The handle that names it, as of the newest frame. */
  handle = null;
  /** The tick on which its handle last went to another. */
  displacedAt = -1;
  /** Whether it is in view, as of the newest frame. */
  shown = false;
  track = new Track();

  #blend = new Blend();
  /** @type {{time: number, position: Point3} | null} The last drawing, before blending. */
  #drawn = null;
  #revised = false;
  /** In millimetres a millisecond. */
  #catchUpSpeed = 0;

  /**
   * @param {number} id
   * @param {Kind} kind
   */
  constructor(id, kind) {
    this.kind = kind;
    this.entity = createEntity(id, kind);
  }

  /**
   * @param {Motion} motion
   * @param {boolean} eases Whether it catches up gradually, as in a crowd.
   */
  record(motion, eases) {
    if (eases) this.track.easeTo(motion);
    else this.track.push(motion);
    Object.assign(this.entity.serverPosition, motion.position);
    this.#revised = true;
    if (motion.snap && this.#drawn && motion.tick <= this.#drawn.time) this.forgetDrawing();
  }

  /** Makes the next drawing start afresh, with nothing to blend from. */
  forgetDrawing() {
    this.#drawn = null;
    this.#blend.clear();
  }

  /**
   * @param {Smoothing} mode
   * @param {Drawing} drawing
   */
  draw(mode, { view, present, curveTicks, elapsedMs, tickMs }) {
    // A curve has to know the record that it bends towards for longer than a line does.
    const onCurve = view - curveTicks / 2;
    const time = mode === "linear" ? view : mode === "extrapolate" ? present : onCurve;
    const [record, next] = this.track.around(time);
    if (this.#drawn && record.snap && record.tick > this.#drawn.time) this.forgetDrawing();
    if (this.#drawn && this.#revised) {
      const { time, position } = this.#drawn;
      this.#blend.absorb(position, this.#positionAt(time, mode, curveTicks));
      const speeds = [record, next ?? record].map(({ velocity: { x, y } }) => Math.hypot(x, y) / tickMs);
      const { x, y } = this.entity.velocity;
      this.#catchUpSpeed = CATCH_UP_SHARE * Math.max(...speeds, Math.hypot(x, y) / 1000, SLOW_WALK / 1000);
    }
    this.#revised = false;
    this.#blend.shorten(this.#catchUpSpeed, elapsedMs);
    this.#drawn = { time, position: this.#positionAt(time, mode, curveTicks) };
    this.#blend.apply(this.#drawn.position, this.entity.position);

    const tick = Math.floor(time);
    const end = next?.tick === tick + 1 ? next : record;
    // A record's own velocity is used, since rounding makes the step onto its position uneven.
    setVelocity(this.entity, extrapolate(end, end.tick), extrapolate(end, end.tick + 1), tickMs);
    this.entity.facing = toRadians(turnBetween(record.facing, end.facing, time - tick));
    this.track.forgetBefore(Math.min(time, view) - EASE_FROM_TICKS);
  }

  /**
   * @param {number} time
   * @param {Smoothing} mode
   * @param {number} curveTicks
   */
  #positionAt(time, mode, curveTicks) {
    if (mode === "linear" || mode === "extrapolate") return this.track.positionAt(time);
    const [record, next] = this.track.around(time);
    // Records can be seconds apart, and the next is known only shortly before it is due. A curve
    // over the whole gap would rewrite the part that has been drawn.
    const start = next ? Math.max(record.tick, next.tick - curveTicks) : Infinity;
    if (!next || time < start) return this.track.positionAt(time);
    const [from, ticks] = [extrapolate(record, start), next.tick - start];
    const t = (time - start) / ticks;
    return byAxis((axis) => {
      const [leaving, arriving] = [record.velocity[axis] * ticks, next.velocity[axis] * ticks];
      return along(mode, from[axis], next.position[axis], leaving, arriving, t);
    });
  }
}
