// The part of the simulator's game (tests/sim/game.rs) that gives, trades and builds, in TypeScript.

import { type ContextOf, metres, refuse, rules, type StateOf, t } from "zonecast/rules";

/** The simulator swaps between rules that differ in this. */
const EDITION = "first";
const BAG = 4;

const goods = { gold: t.u32, items: t.list(t.u53) };

const { character, entity, game } = rules({
  commands: {
    all: t.list(t.variant({ get: t.u53, drop: t.u53 })),
    give: t.tuple(t.id, t.u32),
    trade: t.tradeStep(goods),
    teleport: t.point,
    note: t.string,
    build: t.tuple(t.point, t.u32),
    remove: t.id,
  },
  mail: { gain: t.u32, fall: t.bool },
});

type Me = StateOf<typeof Player>;

function take(me: Me, item: number): void {
  if (!me.items.includes(item)) refuse("no such item");
  me.items = me.items.filter((held) => held !== item);
}

function spend(me: Me, gold: number): void {
  if (gold > me.gold) refuse("too poor");
  me.gold -= gold;
}

function gain(me: Me, _ctx: ContextOf<typeof game>, gold: number): void {
  me.gold += gold;
  me.note = `${EDITION} ${Math.sin(Math.random())}`;
}

const Player = character("player", {
  state: {
    note: t.string.public(),
    gold: t.u32.default(100).owner(),
    items: t.list(t.u53).owner(),
    trade: t.trade(goods),
    receipts: t.list(t.tuple(t.id, goods, goods)),
  },
  abilities: { dash: { dash: metres(15), lasts: 200, cooldown: 1000 } },
  commands: {
    all(me, ctx, acts) {
      for (const act of acts) {
        if ("get" in act) {
          me.items.push(act.get);
        } else {
          take(me, act.drop);
          ctx.spawn(Dummy, ctx.position, { items: [act.drop] });
        }
      }
    },
    give(me, ctx, [to, gold]) {
      spend(me, gold);
      ctx.send(to, "gain", gold);
    },
    trade: (_me, ctx, step) => ctx.trade(step),
    teleport: (_me, ctx, to) => ctx.teleport(to),
    note: (_me, ctx) => ctx.reply(EDITION),
    build(me, ctx, [at, gold]) {
      spend(me, gold);
      ctx.reply(ctx.build(Wall, at, { builder: ctx.id, gold }));
    },
    remove: (_me, ctx, wall) => ctx.send(wall, "fall", true),
  },
  mail: { gain: (me, ctx, gold) => gain(me, ctx, gold) },
  returned: { gain: (me, ctx, gold) => gain(me, ctx, gold), fall() {} },
  trade: {
    pay(me, { gold, items }) {
      spend(me, gold);
      for (const item of items) take(me, item);
    },
    receive(me, { gold, items }) {
      me.gold += gold;
      if (me.items.push(...items) > BAG && items.length > 0) refuse("no room");
    },
    onTraded(me, _ctx, trade) {
      me.receipts.push([trade.with, trade.paid, trade.received]);
    },
  },
});

const Dummy = entity("dummy", { state: { items: t.list(t.u53) } });

const Wall = entity("wall", {
  state: { builder: t.id, gold: t.u32 },
  body: { rectangle: [metres(1), metres(1)], solid: true },
  mail: {
    fall(me, ctx) {
      ctx.send(me.builder, "gain", me.gold);
      ctx.despawn();
    },
  },
});

export default game({ player: Player, kinds: [Dummy, Wall] });
