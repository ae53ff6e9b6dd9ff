import { add, metres, refuse, rules, seconds, t } from "zonecast/rules";

const { character, entity, game } = rules({
  // What a player can ask for.
  commands: { zap: { at: t.point } },
  // What entities send each other.
  mail: { gems: t.u32, hit: t.none, hop: t.none },
  // What players are told.
  events: { zapped: { to: t.point }, popped: { at: t.point } },
});

export const Player = character("player", {
  // Every field is saved. Those that are neither public nor the owner's stay on the server.
  state: { name: t.string.public(), gems: t.u32.owner(), readyAt: t.tick },
  abilities: { dash: { dash: metres(15), lasts: 200, cooldown: seconds(1) } },
  onSpawn(me, ctx) {
    me.name = ctx.name;
  },
  commands: {
    zap(me, ctx, { at }) {
      if (ctx.now < me.readyAt) refuse("Not so fast");
      me.readyAt = ctx.tickAfter(200);
      // The shot is judged on what this player had on screen.
      const { hit, end } = ctx.asSeen().ray(at, metres(12));
      ctx.flash("viewers", "zapped", { to: end });
      if (hit) ctx.signal(hit.id, "hit");
    },
  },
  mail: {
    gems(me, _ctx, count) {
      me.gems += count;
    },
  },
});

// The map places these, and can set their fields.
export const Gem = entity("gem", {
  state: { worth: t.u32.default(1).public() },
  body: { radius: 250, hittable: false },
  senses: metres(1),
  onNear(me, ctx, player) {
    // This arrives exactly once, whatever crashes.
    ctx.send(player, "gems", me.worth);
    ctx.respawn(seconds(10), Gem, me);
  },
});

export const Slime = entity("slime", {
  state: { hp: t.u8.default(3).public() },
  body: { radius: 550, speed: metres(1.5) },
  onSpawn: (_me, ctx) => ctx.every("hop", seconds(2), "hop"),
  mail: {
    hop(_me, ctx) {
      const stray = () => ctx.random.range(metres(-3), metres(3));
      ctx.walkTo(add(ctx.home, [stray(), stray()]));
    },
    hit(me, ctx) {
      me.hp -= 1;
      if (me.hp > 0) return;
      if (ctx.sender) ctx.send(ctx.sender, "gems", 5);
      ctx.flash({ near: ctx.position }, "popped", { at: ctx.position });
      ctx.respawn(seconds(8), Slime);
    },
  },
});

export default game({ name: "{{name}}", player: Player, kinds: [Gem, Slime], maps: ["town.tmx"] });
