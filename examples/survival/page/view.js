// The picture: follows the player, and draws the world's layers in order.

import { INK, TAU, box, caption, penOf } from "./brush.js";
import { element } from "./dom.js";
import { CROWN_LIFT, FIGURES, drawBuilding, drawWolfEyes } from "./figures.js";
import { drawGround, drawRock, readTiles } from "./ground.js";
import { drawNight } from "./night.js";
import { BUILD_REACH, MAX_HP, METRE, distance, figureOf } from "./rules.js";

/** @import { Plan } from "./controls.js" */
/** @import { Effects } from "./effects.js" */
/** @import { Pose } from "./figures.js" */
/** @import { Entity, Point, World } from "./zonecast.js" */

/** The longer side of the window shows this many metres. */
const VIEW_METRES = 34;
/** What stands this far off screen, in metres, may still reach into it, or light it. */
const MARGINS = { tiles: 2, entities: 8 };

export class View {
  #pen = penOf(/** @type {HTMLCanvasElement} */ (element("view")));
  /** From CSS pixels to the world's millimetres. */
  #toWorld = new DOMMatrix();
  #world;
  #effects;

  /** @param {World} world @param {Effects} effects */
  constructor(world, effects) {
    this.#world = world;
    this.#effects = effects;
  }

  /** The ground under a point of the window. @type {(pixel: Point) => Point} */
  toWorld(pixel) {
    return this.#toWorld.transformPoint(pixel);
  }

  /** The same, except that pointing at a tree's crown means its foot. @type {(pixel: Point) => Point} */
  aimAt(pixel) {
    const point = this.toWorld(pixel);
    const foot = { x: point.x, y: point.y + CROWN_LIFT * METRE };
    const tree = [...this.#world.entities.values()].find((entity) => {
      return figureOf(entity) === "tree" && entity.state.taken < 5 && distance(entity.position, foot) < METRE;
    });
    return tree?.position ?? point;
  }

  /** @type {(plan: Plan | null, now: number) => void} */
  draw(plan, now) {
    const [pen, world, seconds] = [this.#pen, this.#world, now / 1000];
    const edgesWith = this.#follow(world.me.position);
    const tiles = readTiles(world, edgesWith(MARGINS.tiles));
    const { left, top, right, bottom } = edgesWith(MARGINS.entities);
    const entities = [...world.entities.values(), world.me].filter(({ position }) => {
      const [x, y] = [position.x / METRE, position.y / METRE];
      return x > left && x < right && y > top && y < bottom;
    });

    box(pen, "#7cb65a", left, top, right - left, bottom - top);
    drawGround(pen, tiles, seconds);
    // From north to south, so that what is nearer covers what is behind it.
    const rocks = tiles.filter(({ name }) => name === "rock");
    const standing = [
      ...rocks.map((tile) => ({ y: tile.y + 0.5, draw: () => drawRock(pen, tile) })),
      ...entities.map((entity) => ({ y: entity.position.y / METRE, draw: () => this.#drawEntity(entity, seconds) })),
    ];
    for (const { draw } of standing.sort((a, b) => a.y - b.y)) draw();

    drawNight(pen, world, entities, seconds);
    for (const entity of entities) {
      if (entity.kind === "wolf") this.#at(entity.position, () => drawWolfEyes(pen, this.#poseOf(entity, seconds)));
      if (entity.kind in MAX_HP) this.#at(entity.position, () => this.#drawLabel(entity));
    }
    if (plan) this.#drawPlan(plan);
    this.#effects.draw(pen);
  }

  /**
   * Fits the canvas to the window, and sets the pen to draw in metres with `centre` in the middle.
   * Returns a function that gives the window's edges in metres, with a margin.
   * @param {Point} centre
   */
  #follow(centre) {
    const { canvas } = this.#pen;
    const density = Math.min(devicePixelRatio, 2);
    const [width, height] = [Math.round(innerWidth * density), Math.round(innerHeight * density)];
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    // Whole pixels keep the edges of tiles from shimmering.
    const scale = Math.ceil(Math.max(width, height) / VIEW_METRES);
    const x = Math.round(width / 2 - (centre.x / METRE) * scale);
    const y = Math.round(height / 2 - (centre.y / METRE) * scale);
    this.#pen.setTransform(scale, 0, 0, scale, x, y);
    this.#toWorld = new DOMMatrix().scale(METRE / scale).translate(-x, -y).scale(density);
    return (/** @type {number} */ margin) => ({
      left: -x / scale - margin,
      top: -y / scale - margin,
      right: (width - x) / scale + margin,
      bottom: (height - y) / scale + margin,
    });
  }

  /** Draws with (0, 0) at a point of the world. @type {(point: Point, draw: () => void) => void} */
  #at({ x, y }, draw) {
    this.#pen.save();
    this.#pen.translate(x / METRE, y / METRE);
    draw();
    this.#pen.restore();
  }

  /** @type {(entity: Entity, seconds: number) => Pose} */
  #poseOf(entity, seconds) {
    const { id, state, facing, velocity, position, solid } = entity;
    return {
      id,
      state,
      facing,
      seconds: seconds + id,
      stride: velocity.x || velocity.y ? Math.sin(seconds * 13 + id) : 0,
      swing: this.#effects.motionOf(entity).swing,
      isPassable: solid?.passable ?? false,
      isNear: distance(position, this.#world.me.position) < 1.8 * METRE,
    };
  }

  /** @type {(entity: Entity, seconds: number) => void} */
  #drawEntity(entity, seconds) {
    const { flinch } = this.#effects.motionOf(entity);
    this.#at(entity.position, () => {
      this.#pen.scale(1 + flinch * 0.12, 1 - flinch * 0.12);
      FIGURES[figureOf(entity)](this.#pen, this.#poseOf(entity, seconds));
    });
  }

  /** A player's name, and the health of whatever is hurt. @param {Entity} entity */
  #drawLabel({ kind, state }) {
    const [pen, { me }] = [this.#pen, this.#world];
    if (state.hp < MAX_HP[kind]) {
      box(pen, INK, -0.43, -0.78, 0.86, 0.16, 0.08);
      box(pen, kind === "wolf" ? "#f0605d" : "#8ff0a4", -0.4, -0.75, (0.8 * state.hp) / MAX_HP[kind], 0.1, 0.05);
    }
    if (kind !== "player") return;
    const [clan, clanName] = state.clan ?? [];
    const isFriend = clan && clan === me.state.clan?.[0];
    caption(pen, isFriend ? "#9ff0b0" : "#fff", clan ? `${state.name} [${clanName}]` : state.name, -0.9);
  }

  /** How far the player can build, and a ghost of the building. @param {Plan} plan */
  #drawPlan({ what, at, isAllowed }) {
    const pen = this.#pen;
    this.#at(this.#world.me.position, () => {
      Object.assign(pen, { strokeStyle: "#fff6", lineWidth: 0.05 });
      pen.setLineDash([0.2, 0.25]);
      pen.beginPath();
      pen.arc(0, 0, BUILD_REACH / METRE, 0, TAU);
      pen.stroke();
    });
    this.#at(at, () => {
      pen.globalAlpha = 0.55;
      drawBuilding(pen, what);
      box(pen, isAllowed ? "#7dffa0" : "#ff3b30", -0.5, -0.5, 1, 1, 0.08);
      Object.assign(pen, { globalAlpha: 1, strokeStyle: isAllowed ? "#fff" : "#c4160c", lineWidth: 0.06 });
      pen.stroke();
    });
  }
}
