// Draws a state of the arena. Every effect is worked out from the state, so a rollback takes back
// what did not happen, and a replay can jump to any frame.

import { FOOT, INK, SHADOW, caption, flat, glow, line, outline, oval } from "../art/brush.js";
import { shape, slab, star } from "../art/brush.js";
import { hash } from "../art/noise.js";
import { drawGrave, drawWizard } from "../art/wizard.js";
import { TAU, clamp, towards } from "../geometry.js";
import { fixed } from "../zonecast.js";
import { RIM, drawPit } from "./pit.js";
import { COUNTDOWN, FIREBALL_LIFE, FIREBALL_SPEED, FRAME_RATE } from "./rules.js";
import { RELOAD, SPARK_LIFE } from "./rules.js";
import { DASH_COOLDOWN, FULL_HP, isDashing, isUp } from "./wizard.js";

/** @import { Context } from "../art/brush.js" */
/** @import { Camera } from "../view/camera.js" */
/** @import { Point } from "../zonecast.js" */
/** @import { Arena, Entry, Fireball } from "./rules.js" */
/** @import { Wizard } from "./wizard.js" */

/** By seat, since two names can have the same robe. None is lost against lava. */
const COLOURS = ["110 220 255", "255 130 220", "170 255 130", "255 245 150"];
const COMPUTER = "Cinder";
const SCALE = 1.2;
const FLASH_FRAMES = 7;
/** How fast a wizard whom a rollback has moved slides to the new place, per frame. */
const SETTLING = 0.78;

/** @param {Point} point */
const inMetres = ({ x, y }) => ({ x: fixed.toNumber(x), y: fixed.toNumber(y) });

/** By seat. @param {readonly {entry: Entry}[]} players */
export function namesOf(players) {
  const names = players.map(({ entry }) => entry.name);
  return names.length === 1 ? [...names, COMPUTER] : names;
}

export class Picture {
  /** @type {Point[]} Where each wizard was last drawn. */
  places = [];
  /** @type {Point[]} How far that was from the truth. */
  #slips = [];
  #time = 0;
  #camera;
  #names;
  #seat;

  /** @param {Camera} camera @param {string[]} names @param {number | null} seat */
  constructor(camera, names, seat) {
    this.#camera = camera;
    this.#names = names;
    this.#seat = seat;
  }

  /**
   * Draws `fraction` of the way from the frame before `arena` to it.
   * @type {(arena: Arena, fraction: number, hasRolledBack?: boolean) => void}
   */
  draw(arena, fraction, hasRolledBack = false) {
    const [camera, time] = [this.#camera, Math.max(arena.frame - 1 + fraction, 0)];
    this.#place(arena, fraction, time, hasRolledBack);
    camera.fit({ x: 0, y: -0.2 }, 2 * RIM + 0.2, 2 * RIM + 1.6);
    drawPit(camera, fixed.toNumber(arena.floor), time / FRAME_RATE);

    const ctx = camera.inMetres();
    const seats = [...arena.wizards.keys()].sort((a, b) => this.places[a].y - this.places[b].y);
    for (const seat of seats) this.#drawWizard(ctx, arena, seat, time);
    for (const ball of arena.fireballs) drawFireball(ctx, ball, fraction, time);
    for (const { at, frame, victim } of arena.sparks) {
      const rgb = victim === null ? "200 235 255" : "255 190 80";
      drawBurst(ctx, inMetres(at), rgb, (time - frame + 1) / SPARK_LIFE, 1.3, frame);
    }
    for (const seat of seats) this.#drawLabel(arena, seat);
    this.#drawCountdown(time);
  }

  /** @type {(arena: Arena, fraction: number, time: number, hasRolledBack: boolean) => void} */
  #place({ wizards }, fraction, time, hasRolledBack) {
    const passed = Math.max(time - this.#time, 0);
    this.#time = time;
    this.places = wizards.map((wizard, seat) => {
      const [at, before] = [inMetres(wizard.at), this.places[seat]];
      const velocity = isUp(wizard) ? inMetres(wizard.velocity) : { x: 0, y: 0 };
      const slip = (this.#slips[seat] ??= { x: 0, y: 0 });
      for (const axis of /** @type {const} */ (["x", "y"])) {
        at[axis] += velocity[axis] * (fraction - 1);
        if (hasRolledBack && before) slip[axis] = before[axis] + velocity[axis] * passed - at[axis];
        slip[axis] *= SETTLING ** passed;
        at[axis] += slip[axis];
      }
      return at;
    });
  }

  /** @type {(ctx: Context, arena: Arena, seat: number, time: number) => void} */
  #drawWizard(ctx, { wizards, sparks, floor }, seat, time) {
    const [wizard, at, rgb] = [wizards[seat], this.places[seat], COLOURS[seat]];
    const [velocity, facing] = [inMetres(wizard.velocity), (wizard.aim / 256) * TAU];
    ctx.save();
    ctx.translate(at.x, at.y);
    ctx.scale(SCALE, SCALE);
    if (isUp(wizard)) {
      if (isDashing(wizard)) {
        line(ctx, `rgb(${rgb} / 0.45)`, 0.8, [0, 0, -velocity.x * 6, -velocity.y * 6]);
        glow(ctx, rgb, 0, 0, 1.6);
      }
      drawMarker(ctx, wizard, rgb, seat === this.#seat ? facing : null);
      const isHit = sparks.some((it) => it.victim === seat && time < it.frame + FLASH_FRAMES);
      const pose = {
        seconds: time / FRAME_RATE + seat,
        stride: time / 4,
        pace: Math.min(Math.hypot(velocity.x, velocity.y) * 12, 1),
        facing,
        recoil: Math.max((wizard.reload - RELOAD) / 14 + 1, 0),
        tint: (/** @type {string} */ colour) => (isHit ? "#fff" : colour),
      };
      drawWizard(ctx, pose, this.#names[seat]);
      if (Math.hypot(wizard.at.x, wizard.at.y) >= floor) drawFlames(ctx, time);
    } else {
      drawGrave(ctx);
      drawBurst(ctx, { x: 0, y: 0 }, rgb, (time - wizard.fell + 1) / 50, 2.6, seat);
    }
    ctx.restore();
  }

  /** @type {(arena: Arena, seat: number) => void} */
  #drawLabel({ wizards }, seat) {
    const [camera, { x, y }, { hp, gone }] = [this.#camera, this.places[seat], wizards[seat]];
    const colour = `rgb(${COLOURS[seat]})`;
    if (hp > 0) {
      const ctx = camera.inMetres();
      slab(ctx, INK, x - 0.87, y - 2.17, 1.74, 0.36, 0.18);
      slab(ctx, hp > 30 ? colour : "#ff7a6b", x - 0.8, y - 2.1, (1.6 * hp) / FULL_HP, 0.22, 0.11);
    }
    const name = gone ? `${this.#names[seat]} (left)` : this.#names[seat];
    caption(camera.inPixels(), name, camera.toScreen({ x, y: y - (hp > 0 ? 2.4 : 1) }), 13, colour);
  }

  /** @param {number} time */
  #drawCountdown(time) {
    const beats = ((COUNTDOWN - time) / COUNTDOWN) * 3;
    if (beats <= -1) return;
    const [camera, left] = [this.#camera, 1 + beats - Math.ceil(beats)];
    const size = (camera.scale / camera.density) * (2.6 + left ** 4);
    const [ctx, text] = [camera.inPixels(), beats > 0 ? `${Math.ceil(beats)}` : "Duel!"];
    ctx.globalAlpha = Math.min(left * 3, 1);
    caption(ctx, text, camera.toScreen({ x: 0, y: 1 }), size, "#ffd45e");
    ctx.globalAlpha = 1;
  }
}

/**
 * A ring underfoot that closes as the dash comes back, and for one's own wizard, the aim.
 * @type {(ctx: Context, wizard: Wizard, rgb: string, aim: number | null) => void}
 */
function drawMarker(ctx, { winded }, rgb, aim) {
  oval(ctx, SHADOW, 0, FOOT, 0.66, 0.3);
  ctx.beginPath();
  ctx.ellipse(0, FOOT, 0.72, 0.36, 0, 0, TAU * (1 - winded / DASH_COOLDOWN));
  outline(ctx, `rgb(${rgb} / ${winded > 0 ? 0.5 : 1})`, 0.1);
  if (aim === null) return;
  const corners = [[-0.16, 1.35], [0, 1.75], [0.16, 1.35], [0, 1.45]];
  const arrow = corners.map(([turn, out]) => towards({ x: 0, y: 0 }, aim + turn, out));
  shape(ctx, `rgb(${rgb})`, flat(arrow));
  outline(ctx, INK, 0.04);
}

/** @type {(ctx: Context, time: number) => void} */
function drawFlames(ctx, time) {
  for (let flame = 0; flame < 7; flame++) {
    const age = (time / 26 + flame / 7) % 1;
    const [x, size] = [hash(flame, 9) - 0.5, 0.22 * (1 - age)];
    oval(ctx, flame % 2 ? "#fff3b8" : "#ffb23c", x, FOOT - age * 1.4, size, size * 1.5);
  }
}

/** @type {(ctx: Context, ball: Fireball, fraction: number, time: number) => void} */
function drawFireball(ctx, { owner, at, way, life }, fraction, time) {
  const [angle, rgb] = [Math.atan2(way.y, way.x), COLOURS[owner]];
  const head = towards(inMetres(at), angle, fixed.toNumber(FIREBALL_SPEED) * (fraction - 1));
  const length = Math.min((FIREBALL_LIFE - life) * 0.03, 0.2);
  ctx.globalAlpha = Math.min(life / 8, 1);
  glow(ctx, rgb, head.x, head.y, 1.2, 0.8);
  for (let puff = 6; puff > 0; puff--) {
    const { x, y } = towards(head, angle + 0.12 * Math.sin(time + puff * 2), -puff * length);
    oval(ctx, `rgb(${rgb} / ${0.9 - puff * 0.11})`, x, y, 0.33 - puff * 0.038);
  }
  oval(ctx, `rgb(${rgb})`, head.x, head.y, 0.33);
  outline(ctx, INK, 0.05);
  oval(ctx, "#fff", head.x, head.y, 0.2);
  ctx.globalAlpha = 1;
}

/**
 * @type {(ctx: Context, at: Point, rgb: string, progress: number, reach: number,
 *   salt: number) => void}
 */
function drawBurst(ctx, at, rgb, progress, reach, salt) {
  const left = 1 - clamp(progress, 0, 1);
  if (left === 0) return;
  const out = reach * (1 - left ** 3);
  glow(ctx, rgb, at.x, at.y, reach * 1.4, left ** 2);
  oval(ctx, null, at.x, at.y, out);
  outline(ctx, `rgb(255 255 255 / ${left ** 2})`, 0.2 * left);
  for (let bit = 0; bit < 9; bit++) {
    const { x, y } = towards(at, (bit / 9) * TAU + salt, out * (0.6 + hash(bit, salt)));
    star(ctx, `rgb(${rgb})`, x, y, 0.32 * left);
  }
}
