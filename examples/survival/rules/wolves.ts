// What comes out at night.

import { metres, seconds, subtract, t } from "zonecast/rules";
import { Island } from "./island.ts";
import { entity, isDestroyed } from "./messages.ts";
import { Player } from "./player.ts";

export const Den = entity("den", {
  body: { radius: 900, solid: true, hittable: false },
  onSpawn: (_me, ctx) => ctx.every("wake", seconds(16), "think"),
  mail: {
    // The pack grows through each week.
    think(_me, ctx) {
      const island = ctx.read(Island, ctx.the(Island));
      if (!island?.is_night) return;
      for (let wolf = 0; wolf <= (island.day % 7) / 2; wolf++) ctx.spawn(Wolf, ctx.home);
    },
  },
});

export const Wolf = entity("wolf", {
  state: { hp: t.u16.default(40).public() },
  body: { radius: 450, speed: 4400, keepingApart: true },
  onSpawn: (_me, ctx) => ctx.every("hunt", seconds(1), "think"),
  mail: {
    hit(me, ctx, { damage }) {
      if (!isDestroyed(me, ctx, damage)) return;
      if (ctx.sender) ctx.send(ctx.sender, "gain", ["score", 20]);
      ctx.despawn();
    },
    think(_me, ctx) {
      if (!ctx.read(Island, ctx.the(Island))?.is_night) return ctx.despawn();
      // The whole pack picks the same prey: the weakest.
      const players = ctx.nearby(metres(45), Player).map((it) => ({ ...it, hp: ctx.read(Player, it.id)?.hp ?? 100 }));
      const [prey] = players.sort((a, b) => a.hp - b.hp || a.id - b.id);
      if (!prey) return;
      const bitten = ctx.asSeen().ray(prey.position, 1300).hit;
      if (bitten && !Wolf.is(bitten)) ctx.signal(bitten.id, "hit", { damage: 6, harvest: 0 });
      // If it has found no way round, it mostly goes straight on, and gnaws what is between.
      if (!ctx.following && !ctx.canSee(prey.position) && ctx.random.chance(75)) {
        ctx.walk(subtract(prey.position, ctx.position));
      } else {
        ctx.follow(prey.id, 1100);
      }
    },
  },
});
