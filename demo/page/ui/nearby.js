// Who can be given to or traded with.

import { distance, metres } from "../geometry.js";

/** @import { World } from "../zonecast.js" */

/** In metres: about who is on screen. */
const RANGE = 20;

/** Nearest first. @param {World} world */
export function playersNearby({ me, entities }) {
  return [...entities.values()]
    .filter(({ kind }) => kind === "player")
    .map((player) => ({ player, gap: distance(metres(player.position), metres(me.position)) }))
    .filter(({ gap }) => gap <= RANGE)
    .sort((a, b) => a.gap - b.gap)
    .map(({ player }) => player);
}
