import { metres, refuse, rules, seconds, t } from "zonecast/rules";

const { character, entity, game } = rules({
  commands: { fire: { at: t.point } },
  mail: { hit: t.none, gold: t.u32, hunt: t.none },
});

export const Player = character("player", {
  state: { wounds: t.u8.public(), gold: t.u32.owner() },
  commands: {
    fire(_me, ctx, { at }) {
      const victim = ctx.asSeen().ray(at, metres(20)).hit ?? refuse("missed");
      ctx.signal(victim.id, "hit");
    },
  },
  mail: {
    gold(me, _ctx, amount) {
      me.gold += amount;
    },
    hit(me, ctx) {
      me.wounds += 1;
      if (me.wounds < 10) return;
      me.wounds = 0;
      ctx.travel("town", "gate");
    },
  },
});

export const Wolf = entity("wolf", {
  state: { wounds: t.u8.public() },
  body: { radius: 600, speed: metres(3) },
  onSpawn: (_me, ctx) => ctx.every("hunt", seconds(1), "hunt"),
  mail: {
    hunt(_me, ctx) {
      const [prey] = ctx.nearby(metres(8), Player);
      if (!prey) return;
      ctx.follow(prey.id, metres(1));
      if (ctx.distanceTo(prey.position) < metres(2)) ctx.signal(prey.id, "hit");
    },
    hit(me, ctx) {
      me.wounds += 1;
      if (me.wounds < 3) return;
      ctx.send(ctx.sender ?? refuse("nobody shot"), "gold", 10);
      ctx.respawn(seconds(10), Wolf);
    },
  },
});

export default game({ name: "wolves", player: Player, kinds: [Wolf], maps: ["town.tmx"] });
