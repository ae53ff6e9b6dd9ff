// The entities on screen, and what the page remembers of each to animate it.

import { FOOT, SHADOW, outline, oval } from "../art/brush.js";
import { drawFence } from "../art/fence.js";
import { drawLoot } from "../art/items.js";
import { speciesOf } from "../art/monsters.js";
import { drawBolt, drawCoin, drawWisp } from "../art/trinkets.js";
import { drawGrave, drawWizard } from "../art/wizard.js";
import { MM, clamp, distance, metres, mix, touches } from "../geometry.js";
import { DASH, FENCE } from "../rules.js";

/** @import { Context } from "../art/brush.js" */
/** @import { DrawnMap } from "./drawn-map.js" */
/** @import { Camera } from "./camera.js" */
/** @import { Effects } from "./effects.js" */
/** @import { Entity, Point, World } from "../zonecast.js" */

/**
 * Times are those of `performance.now()`.
 * @typedef {object} Figure
 * @property {Entity} entity
 * @property {Point} at In metres.
 * @property {number} stride
 * @property {number} pace
 * @property {number} bornAt
 * @property {number} hitAt
 * @property {number} shotAt
 * @property {number} shownHp Trails behind a wound, so that the bar shows what was lost.
 * @property {Point[]} trail
 * @property {number} markedAt When the trail last grew.
 * @property {{text: string, until: number} | null} speech
 */

const FLASH_MS = 90;
const RECOIL_MS = 380;
const APPEAR_MS = 260;
const TRAIL = { points: 5, everyMs: 400 };
/** Well over a walk, and under a dash that slides along a wall, in metres a second. */
const DASHING_FROM = DASH.speed * 0.6;
/** A longer step, in metres, is a teleport. */
const LONGEST_STREAK = 5;

/** Whether it is a player or a monster, and alive. @param {Entity} entity */
export const isAlive = ({ kind, state }) => kind !== "fence" && state.hp > 0;

export class Figures {
  /** @type {Figure[]} Those in view, from north to south. */
  visible = [];
  /** @type {WeakMap<Entity, Figure>} */
  #figures = new WeakMap();
  #world;
  #effects;

  /** @param {World} world @param {Effects} effects */
  constructor(world, effects) {
    this.#world = world;
    this.#effects = effects;
    world.smoothing("wisp", "cubic");
    // An entity that comes back is the same object, and its old trail would lead off screen.
    world.on("leave", (entity) => this.#figures.delete(entity));
  }

  /** @param {Entity} entity */
  of(entity) {
    const figure = this.#figures.get(entity) ?? {
      entity,
      at: metres(entity.position),
      stride: 0,
      pace: 0,
      bornAt: performance.now(),
      hitAt: -Infinity,
      shotAt: -Infinity,
      shownHp: entity.state.hp ?? 0,
      trail: [],
      markedAt: -Infinity,
      speech: null,
    };
    this.#figures.set(entity, figure);
    return figure;
  }

  /** @type {(camera: Camera, drawnMap: DrawnMap, now: number, elapsed: number) => void} */
  advance(camera, drawnMap, now, elapsed) {
    const { me, entities } = this.#world;
    this.visible = [];
    for (const entity of [me, ...entities.values()]) {
      // The player's own bolt is drawn ahead of the server's, from the moment of the cast.
      if (entity.kind === "bolt" && entity.state.by === me.id) continue;
      const figure = this.of(entity);
      const at = metres(entity.position);
      const from = figure.at;
      const walked = Math.min(distance(at, from), 1);
      figure.at = at;
      if (entity.kind === "wisp" && now - figure.markedAt >= TRAIL.everyMs) {
        figure.trail = [...figure.trail.slice(1 - TRAIL.points), at];
        figure.markedAt = now;
      }
      if (!touches(camera.view, at, 4)) continue;
      this.visible.push(figure);
      const { hp = 0 } = entity.state;
      figure.shownHp = Math.max(mix(figure.shownHp, hp, elapsed * 4), hp);
      if (!isAlive(entity)) continue;

      const speed = Math.hypot(entity.velocity.x, entity.velocity.y) / MM;
      const isDashing = entity.kind === "player" && speed > DASHING_FROM;
      if (isDashing && distance(from, at) < LONGEST_STREAK) this.#effects.streak(from, at);
      const steps = Math.floor(figure.stride / Math.PI);
      figure.stride += walked * 2.8;
      figure.pace = mix(figure.pace, Math.min(speed / 1.5, 1), Math.min(elapsed * 12, 1));
      if (Math.floor(figure.stride / Math.PI) > steps) {
        const wet = drawnMap.isIn("pond", at);
        if (wet || entity.kind === "player") this.#effects.footfall(at, wet);
      }
    }
    this.visible.sort((a, b) => a.at.y - b.at.y);
  }

  /** @type {(camera: Camera, now: number) => void} */
  draw(camera, now) {
    const ctx = camera.inMetres();
    for (const figure of this.visible) {
      const { entity, at } = figure;
      const seconds = now / 1000 + (entity.id % 97) * 0.37;
      if (entity.kind === "coin") {
        drawCoin(ctx, at, seconds, entity.state.amount);
      } else if (entity.kind === "loot") {
        drawLoot(ctx, at, seconds, entity.state.item);
      } else if (entity.kind === "bolt") {
        drawBolt(ctx, at, Math.atan2(entity.velocity.y, entity.velocity.x), seconds);
      } else if (entity.kind === "wisp") {
        drawWisp(ctx, slidingTrail(figure, now), seconds);
      } else if (entity.kind === "fence") {
        ctx.save();
        ctx.translate(at.x, at.y);
        drawFence(ctx, entity.state.hp / FENCE.hp, now - figure.hitAt < FLASH_MS);
        ctx.restore();
      } else if (entity.kind === "player" || isAlive(entity)) {
        this.#drawBody(ctx, figure, now, seconds);
      }
    }
  }

  /** @type {(ctx: Context, figure: Figure, now: number, seconds: number) => void} */
  #drawBody(ctx, { entity, at, stride, pace, bornAt, hitAt, shotAt }, now, seconds) {
    const radius = entity.radius / MM;
    const grown = clamp((now - bornAt) / APPEAR_MS, 0.1, 1);
    const size = grown + Math.sin(grown * Math.PI) * 0.35;
    const struck = now - hitAt < FLASH_MS;
    const pose = {
      seconds,
      stride,
      pace,
      facing: entity.facing,
      recoil: clamp(1 - (now - shotAt) / RECOIL_MS, 0, 1),
      tint: (/** @type {string} */ colour) => (struck ? "#fff" : colour),
    };
    ctx.save();
    ctx.translate(at.x, at.y);
    ctx.scale(size, size);
    const ground = Math.max(FOOT, radius * 0.8) + 0.04;
    oval(ctx, SHADOW, 0.08, ground, radius * 1.1 + 0.12, radius * 0.3 + 0.1);
    if (entity === this.#world.me) {
      oval(ctx, null, 0, ground, 0.72, 0.32);
      outline(ctx, "rgb(255 255 255 / 0.85)", 0.06);
    }
    if (entity.kind === "monster") speciesOf(entity.state.species).draw(ctx, pose, entity.id);
    else if (isAlive(entity)) drawWizard(ctx, pose, entity.state.name);
    else drawGrave(ctx);
    ctx.restore();
  }
}

/**
 * Each mark slides towards the next as time passes, so the tail shortens smoothly and not in steps.
 * @type {(figure: Figure, now: number) => Point[]}
 */
function slidingTrail({ trail, at, markedAt }, now) {
  const part = clamp((now - markedAt) / TRAIL.everyMs, 0, 1);
  const marks = trail.slice(1).map(({ x, y }, index) => {
    return { x: mix(trail[index].x, x, part), y: mix(trail[index].y, y, part) };
  });
  return [...marks, at];
}
