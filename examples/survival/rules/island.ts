// The island: its days and its leaders, which every player is shown, and what grows on it.

import { seconds, t } from "zonecast/rules";
import { entity, good } from "./messages.ts";

export const Island = entity("island", {
  state: {
    day: t.u32.default(1).public(),
    is_night: t.bool.public(),
    changes_at: t.tick.public(),
    leaders: t.list({ rank: t.u32, id: t.id, name: t.string, score: t.u32 }).public(),
  },
  body: "everywhere",
  singleton: true,
  onSpawn(me, ctx) {
    ctx.every("clock", seconds(1), "think");
    me.changes_at = ctx.tickAfter(seconds(60));
  },
  mail: {
    think(me, ctx) {
      me.leaders = ctx.ranking("score").slice(0, 10);
      if (ctx.now < me.changes_at) return;
      if (me.is_night) me.day += 1;
      me.is_night = !me.is_night;
      me.changes_at = ctx.tickAfter(seconds(me.is_night ? 40 : 60));
    },
  },
});

/** A tree, or a bush if the map says that it gives berries. */
export const Plant = entity("plant", {
  state: { gives: good.public(), taken: t.u32.public() },
  body: { radius: 550, solid: true },
  mail: {
    hit(me, ctx, { harvest }) {
      if (harvest === 0 || !ctx.sender || me.taken >= 5) return;
      me.taken += harvest;
      ctx.send(ctx.sender, "gain", [me.gives, harvest]);
      ctx.flash("viewers", "struck");
      ctx.setTimer("regrow", seconds(30), "think");
    },
    think(me) {
      me.taken = 0;
    },
  },
});
