// What players build.

import { metres, seconds, t } from "zonecast/rules";
import { entity, isDestroyed } from "./messages.ts";
import { Player } from "./player.ts";

export const Wall = entity("wall", {
  // A door opens for its builder's clan, or for a builder who had none.
  state: { hp: t.u16.default(200).public(), opens_for: t.optional(t.id).public() },
  body: { rectangle: [metres(1), metres(1)], solid: true },
  onSpawn: (me, ctx) => ctx.letThrough(me.opens_for),
  mail: {
    hit(me, ctx, { damage }) {
      if (isDestroyed(me, ctx, damage)) ctx.despawn();
    },
  },
});

export const Fire = entity("fire", {
  body: { radius: 400, solid: true, hittable: false },
  onSpawn(_me, ctx) {
    ctx.every("burn", seconds(1), "warmth");
    ctx.after(seconds(90), "think");
  },
  mail: {
    warmth(_me, ctx) {
      for (const { id } of ctx.nearby(metres(4), Player)) ctx.signal(id, "warmth");
    },
    think: (_me, ctx) => ctx.despawn(),
  },
});
