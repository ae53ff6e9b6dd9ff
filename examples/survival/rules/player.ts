// The castaway, who gathers, crafts, builds and goes hungry.

import { type Id, metres, type Point, refuse, seconds, type StateOf, t } from "zonecast/rules";
import { Fire, Wall } from "./buildings.ts";
import { Clans } from "./clans.ts";
import { character, type Context, isDestroyed, tool } from "./messages.ts";

const TOOLS = {
  hands: { rank: 0, damage: 8, harvest: 1, cost: { wood: 0, stone: 0 } },
  axe: { rank: 1, damage: 14, harvest: 2, cost: { wood: 5, stone: 3 } },
  spear: { rank: 2, damage: 22, harvest: 2, cost: { wood: 10, stone: 8 } },
};
const COSTS = { plank: { wood: 1 }, wall: { wood: 2 }, door: { wood: 4, stone: 1 }, fire: { wood: 5 } };

type Me = StateOf<typeof Player>;

export const Player = character("player", {
  state: {
    name: t.string.public(),
    hp: t.u16.default(100).public(),
    clan: t.optional(t.tuple(t.id, t.string)).public(),
    tool: tool.public(),
    wood: t.u32.default(10).owner(),
    stone: t.u32.default(2).owner(),
    berries: t.u32.owner(),
    food: t.u16.default(100).owner(),
    score: t.u32.owner(),
    nextSwing: t.tick,
  },
  abilities: { dash: { dash: metres(14), lasts: 250, cooldown: seconds(3) } },
  onSpawn(me, ctx) {
    me.name = ctx.name;
    ctx.every("hunger", seconds(2), "think");
  },
  commands: {
    swing: (me, ctx, { at }) => swing(me, ctx, at),
    build: (me, ctx, { what, at }) => build(me, ctx, what, ctx.tileCentre(at)),
    craft(me, _ctx, wanted) {
      if (TOOLS[wanted].rank <= TOOLS[me.tool].rank) refuse("Yours is as good");
      pay(me, TOOLS[wanted].cost);
      me.tool = wanted;
    },
    eat(me) {
      if (me.berries === 0) refuse("You have no berries");
      me.berries -= 1;
      me.food = Math.min(100, me.food + 25);
    },
    join_clan: (me, ctx, clan) => ctx.forward(ctx.the(Clans), ["join", { id: ctx.id, player: me.name, ...clan }]),
    leave_clan: (me, ctx) => setClan(me, ctx, null),
  },
  mail: {
    hit(me, ctx, { damage }) {
      if (!isDestroyed(me, ctx, damage)) return;
      [me.hp, me.food, me.tool, me.wood, me.stone] = [100, 100, "hands", me.wood >>> 1, me.stone >>> 1];
      ctx.emit({ player: ctx.id }, "died");
      ctx.travel("island");
    },
    think(me, ctx) {
      if (me.food > 0) me.food -= 1;
      else ctx.signal(ctx.id, "hit", { damage: 3, harvest: 0 });
    },
    warmth(me) {
      me.hp = Math.min(100, me.hp + 3);
    },
    gain(me, ctx, [what, amount]) {
      if (amount === 0) return;
      if (what !== "score") me[what] += amount;
      me.score += amount;
      ctx.emit({ player: ctx.id }, "gained", { what, amount });
    },
    joined: (me, ctx, clan) => setClan(me, ctx, clan),
  },
});

function pay(me: Me, { wood, stone = 0 }: { wood: number; stone?: number }): void {
  if (me.wood < wood) refuse(`That takes ${wood} wood`);
  if (me.stone < stone) refuse(`That takes ${stone} stone`);
  me.wood -= wood;
  me.stone -= stone;
}

function swing(me: Me, ctx: Context, at: Point): void {
  if (ctx.now < me.nextSwing) refuse("Not so fast");
  me.nextSwing = ctx.tickAfter(300);
  ctx.flash("viewers", "swung");
  const { damage, harvest } = TOOLS[me.tool];
  const isFairGame = (id: Id) => !me.clan || ctx.read(Player, id)?.clan?.[0] !== me.clan[0];
  const victim = ctx.asSeen().cone(at, metres(2), 60).find(({ id }) => isFairGame(id));
  if (victim) {
    ctx.signal(victim.id, "hit", { damage, harvest });
  } else if (ctx.distanceTo(at) < metres(3) && ctx.tileAt(at) === "rock") {
    ctx.replaceTile(at, "rock", "dirt", (isDug) => ["gain", ["stone", isDug ? harvest : 0]]);
  }
}

function build(me: Me, ctx: Context, what: keyof typeof COSTS, at: Point): void {
  if (ctx.distanceTo(at) > metres(4)) refuse("That is too far away");
  const isWater = ctx.tileAt(at) === "water";
  if (isWater !== (what === "plank")) refuse(isWater ? "Lay a plank there first" : "Planks go on water");
  if (what === "plank") ctx.setTile(at, "plank");
  else if (what === "fire") ctx.build(Fire, at);
  else ctx.build(Wall, at, { opens_for: what === "door" ? (me.clan?.[0] ?? ctx.id) : null });
  pay(me, COSTS[what]);
}

function setClan(me: Me, ctx: Context, clan: Me["clan"]): void {
  if (me.clan && me.clan[0] !== clan?.[0]) {
    ctx.leaveGroup(me.clan[0]);
    ctx.sendTo(me.clan[0], ["leave"]);
  }
  me.clan = clan;
  if (clan) ctx.joinGroup(clan[0]);
}
