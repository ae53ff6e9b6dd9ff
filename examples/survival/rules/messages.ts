// All that players ask for, that entities send each other, and that players are told.

import { type ContextOf, rules, t } from "zonecast/rules";

export const tool = t.oneOf("hands", "axe", "spear");
export const good = t.oneOf("wood", "stone", "berries", "score");

export const { character, entity, game } = rules({
  commands: {
    swing: { at: t.point },
    craft: tool,
    build: { what: t.oneOf("wall", "door", "fire", "plank"), at: t.point },
    eat: t.none,
    join_clan: { name: t.string, word: t.string },
    leave_clan: t.none,
  },
  mail: {
    hit: { damage: t.u16, harvest: t.u32 },
    gain: t.tuple(good, t.u32),
    warmth: t.none,
    think: t.none,
    join: { id: t.id, player: t.string, name: t.string, word: t.string },
    joined: t.tuple(t.id, t.string),
    // A member leaves a clan, or an empty clan the list.
    leave: t.none,
  },
  events: { swung: t.none, struck: t.none, gained: { what: good, amount: t.u32 }, died: t.none },
});

export type Context = ContextOf<typeof game>;

/** Takes the damage, and returns whether that was the last. */
export function isDestroyed(me: { hp: number }, ctx: Context, damage: number): boolean {
  ctx.flash("viewers", "struck");
  me.hp = Math.max(0, me.hp - damage);
  return me.hp === 0;
}
