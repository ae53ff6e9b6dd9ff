// The demo's shooting, gifts, trades and hares, in TypeScript. It takes the same commands and has the same state, so the
// demo's bots play it: in the test of crashes, and in the benchmark `battle`.

import { add, type ContextOf, metres, refuse, rules, seconds, type StateOf, subtract, t } from "zonecast/rules";

const FULL_HP = 100;
const BAG_SLOTS = 12;

const item = t.oneOf("potion", "apple", "fang", "crystal");
const goods = { gold: t.u32, items: t.list(item) };

const { character, entity, game } = rules({
  commands: { fire: { at: t.point }, give: { to: t.id, gold: t.u32 }, trade: t.tradeStep(goods) },
  replies: { fire: t.optional(t.id), give: t.u32 },
  mail: {
    damage: { amount: t.u16, by: t.string, from: t.point },
    gold: { amount: t.u32, giver: t.optional(t.string) },
    think: t.none,
    respawn: t.none,
  },
  events: { shot: { to: t.point, hit: t.optional(t.id) }, slain: { killer: t.string, victim: t.string } },
});

const Player = character("player", {
  state: {
    name: t.string.public(),
    hp: t.u16.default(FULL_HP).public(),
    gold: t.u32.default(100).owner(),
    bag: t.list(item).default(["potion", "potion", "apple", "apple", "crystal"]).owner(),
    trade: t.trade(goods),
    notices: { count: t.u53, unread: t.list(t.any) },
    groups: t.list(t.string),
    healing: t.bool,
    shelter: { until: t.tick, isPlaying: t.bool },
    shotReady: t.tick.unsaved(),
    boltReady: t.tick,
    novaReady: t.tick,
    challengesClear: t.tick.unsaved(),
    invitationsClear: t.tick.unsaved(),
    debugging: t.bool.unsaved(),
  },
  body: { radius: 450 },
  abilities: { dash: { dash: metres(15), lasts: 250, cooldown: 1500 } },
  onSpawn(me, ctx) {
    me.name = ctx.name;
  },
  commands: {
    fire(me, ctx, { at }) {
      if (me.hp === 0) refuse("You are down");
      if (ctx.now < me.shotReady) refuse("Not ready yet");
      [me.shelter.until, me.shotReady] = [0, ctx.tickAfter(200)];
      const seen = ctx.asSeen();
      const [from, ray] = [seen.origin, seen.ray(at, metres(30))];
      const hit = ray.hit?.id ?? null;
      if (hit) ctx.signal(hit, "damage", { amount: 10, by: me.name, from });
      ctx.flash("viewers", "shot", { to: ray.end, hit });
      ctx.reply(hit);
    },
    give(me, ctx, { to, gold }) {
      if (to === ctx.id || gold === 0) refuse("Give some gold to somebody else");
      if (gold > me.gold) refuse("You do not have that much gold");
      me.gold -= gold;
      ctx.send(to, "gold", { amount: gold, giver: me.name });
      ctx.reply(me.gold);
    },
    trade: (_me, ctx, step) => ctx.trade(step),
  },
  mail: {
    damage(me, ctx, { amount, by }) {
      if (me.hp === 0 || ctx.isWithin("plaza", ctx.position) || ctx.now < me.shelter.until) return;
      me.hp = Math.max(0, me.hp - amount);
      ctx.linger(seconds(10));
      if (me.hp === 0) {
        ctx.setBody({ speed: 0, hittable: false });
        ctx.emit("viewers", "slain", { killer: by, victim: me.name });
        ctx.after(seconds(3), "respawn");
      } else if (!me.healing) {
        me.healing = true;
        ctx.after(seconds(3), "think");
      }
    },
    think(me, ctx) {
      if (me.hp > 0) me.hp = Math.min(FULL_HP, me.hp + 5);
      me.healing = me.hp > 0 && me.hp < FULL_HP;
      if (me.healing) ctx.after(seconds(1), "think");
    },
    respawn(me, ctx) {
      me.hp = FULL_HP;
      ctx.teleport(ctx.startPoint());
      ctx.setBody({});
    },
    gold: (me, _ctx, { amount }) => gain(me, amount),
  },
  returned: { gold: (me, _ctx, { amount }) => gain(me, amount) },
  trade: {
    pay(me, { gold, items }) {
      if (gold > me.gold) refuse("You do not have that much gold");
      me.gold -= gold;
      for (const paid of items) {
        if (!me.bag.includes(paid)) refuse("That is not in your bag");
        me.bag.splice(me.bag.indexOf(paid), 1);
      }
    },
    receive(me, { gold, items }) {
      gain(me, gold);
      if (me.bag.push(...items) > BAG_SLOTS) refuse(`Your bag holds only ${BAG_SLOTS} items`);
    },
    onInvited(_me, ctx, from) {
      if (!Player.is(ctx.find(from, metres(24)))) refuse("too far away");
    },
  },
});

function gain(me: StateOf<typeof Player>, gold: number): void {
  me.gold += gold;
}

function think(ctx: ContextOf<typeof game>): void {
  const stray = () => ctx.random.range(metres(-30), metres(30));
  ctx.walk(subtract(add(ctx.home, [stray(), stray()]), ctx.position));
  ctx.after(seconds(1), "think");
}

const Hare = entity("hare", {
  state: { hp: t.u16.default(30).public() },
  body: { radius: 350, speed: metres(4) },
  onSpawn: (_me, ctx) => think(ctx),
  mail: {
    think: (_me, ctx) => think(ctx),
    damage(me, ctx, { amount }) {
      if (amount >= me.hp) ctx.teleport(ctx.home);
      me.hp = amount < me.hp ? me.hp - amount : 30;
    },
  },
});

export default game({ name: "meadow", player: Player, kinds: [Hare] });
