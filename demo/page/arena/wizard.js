// How one wizard moves: the twin of arena/wizard.rs, which explains the numbers.

import { fixed, vec2 } from "../zonecast.js";

/** @import { Point } from "../zonecast.js" */

/** @typedef {[walk: number, aim: number, buttons: number]} WizardInput */
/**
 * @typedef {{at: Point, velocity: Point, hp: number, walk: number, aim: number, buttons: number,
 *   reload: number, winded: number, falls: number, fell: number, gone: boolean}} Wizard
 */

export const FULL_HP = 100;
export const FIRE = 1;
export const DASH = 2;

const SPEED = fixed.fromRatio(9, 100);
const GRIP = fixed.fromRatio(11, 100);
const DASH_SPEED = fixed.fromRatio(26, 100);
const DASH_FRAMES = 11;
export const DASH_COOLDOWN = 100;
const WALL = fixed.fromInt(10);

/** @param {number} part In 256ths of a turn. */
export const direction = (part) => vec2.fromAngle(fixed.mul(fixed.PI, fixed.fromRatio(part, 128)));

/** @param {Wizard} wizard */
export const isUp = ({ hp }) => hp > 0;

/** @param {Wizard} wizard */
export const isDashing = ({ winded }) => winded > DASH_COOLDOWN - DASH_FRAMES;

/** @type {(at: Point, aim: number) => Wizard} */
export function newWizard(at, aim) {
  const counts = { walk: 0, buttons: 0, reload: 0, winded: 0, falls: 0, fell: 0 };
  return { at, aim, velocity: { x: 0, y: 0 }, hp: FULL_HP, gone: false, ...counts };
}

/** @type {(wizard: Wizard, amount: number, frame: number) => void} */
export function hurt(wizard, amount, frame) {
  if (wizard.hp >= 1 && wizard.hp <= amount) {
    wizard.falls++;
    wizard.fell = frame;
  }
  wizard.hp = Math.max(wizard.hp - amount, 0);
}

/** @param {Wizard} wizard */
export function advance(wizard) {
  wizard.reload = Math.max(wizard.reload - 1, 0);
  wizard.winded = Math.max(wizard.winded - 1, 0);
  const way = wizard.walk > 0 ? direction(((wizard.walk - 1) % 16) * 16) : null;
  if (wizard.buttons & DASH && wizard.winded === 0) {
    wizard.winded = DASH_COOLDOWN;
    wizard.velocity = vec2.mul(way ?? direction(wizard.aim), DASH_SPEED);
  }
  if (!isDashing(wizard)) {
    wizard.velocity = vec2.lerp(wizard.velocity, vec2.mul(way ?? vec2.ZERO, SPEED), GRIP);
  }
  wizard.at = vec2.add(wizard.at, wizard.velocity);
  if (vec2.length(wizard.at) > WALL) wizard.at = vec2.mul(vec2.normalize(wizard.at), WALL);
}
