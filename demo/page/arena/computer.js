// The opponent of someone who plays alone: the twin of arena/computer.rs.

import { fixed, random, vec2 } from "../zonecast.js";
import { DASH, FIRE } from "./wizard.js";

/** @import { Point } from "../zonecast.js" */
/** @import { Arena } from "./rules.js" */
/** @import { WizardInput } from "./wizard.js" */

export const REACTION = 12;
const CAUTION = fixed.fromInt(2);
const RANGE = fixed.fromInt(6);

/** @param {Point} way */
function bearing(way) {
  const halfTurns = fixed.div(vec2.angle(way), fixed.PI);
  return fixed.toInt(fixed.round(fixed.mul(halfTurns, fixed.fromInt(128))));
}

/** @type {(arena: Arena, fireballSpeed: number) => WizardInput} */
export function decide({ wizards, fireballs, floor, frame, random: dice }, fireballSpeed) {
  const [foe, me] = wizards;
  const gap = vec2.sub(foe.at, me.at);
  const flight = fixed.div(vec2.length(gap), fireballSpeed);
  const lead = vec2.mul(foe.velocity, fixed.div(flight, fixed.fromInt(2)));
  const aim = bearing(vec2.add(gap, lead)) + random.range(dice, -8, 8);
  const side = frame % 240 < 120 ? 1 : -1;
  const way =
    fixed.add(vec2.length(me.at), CAUTION) > floor
      ? bearing(vec2.sub(vec2.ZERO, me.at))
      : bearing(gap) + side * (vec2.length(gap) > RANGE ? 40 : 72);
  const isThreatened = fireballs.some(({ owner, at }) => {
    return owner === 0 && vec2.distance(at, me.at) < CAUTION;
  });
  const dashes = (isThreatened || vec2.length(me.at) > floor) && random.chance(dice, 35);
  const buttons = (dashes ? DASH : 0) | (random.chance(dice, 40) ? FIRE : 0);
  return [(((way + 8) & 255) >> 4) + 1, aim & 255, buttons];
}
