// A game that uses every part of the API. Its tests say what each has to do.

import { add, map, metres, type Point, Refusal, refuse, Response, rules, seconds, t } from "zonecast/rules";

export const at = (x: number, y: number): Point => [metres(x), metres(y)];
const square = (x: number, y: number): Point[] => [at(x, y), at(x + 2, y), at(x + 2, y + 2), at(x, y + 2)];

const { character, entity, game } = rules({
  commands: {
    look: { at: t.point, other: t.id },
    move: t.oneOf("walk", "go", "push", "face", "slow", "cure", "shrink", "start", "travel"),
    throw: { at: t.point },
    give: { to: t.id, gold: t.int(1, 50) },
    buy: t.u32,
    timers: t.none,
    social: t.oneOf("join", "leave", "party", "hide", "show"),
    say: { to: t.channel, text: t.text(200) },
    build: { at: t.point },
    redeem: t.string,
    race: t.oneOf("queue", "leave", "watch"),
    trade: t.tradeStep(t.u32),
  },
  replies: { buy: t.string, build: t.optional(t.id) },
  mail: {
    note: t.string,
    gold: t.u32,
    buy: t.u32,
    fly: t.none,
    fetch: t.id,
    open: t.none,
    redeemed: { gold: t.u32 },
    raced: t.played(t.string, t.u8),
    seated: t.seating,
  },
  events: { noted: t.string },
});

export const Player = character("player", {
  state: {
    gold: t.u32.default(100).owner(),
    energy: t.u8.default(10).owner(),
    notes: t.list(t.string),
    combo: t.u8.unsaved(),
    trade: t.trade(t.u32),
  },
  abilities: { blink: { blink: metres(5), cost: ["energy", 6], cooldown: 100 } },
  onAbility: (me, _ctx, name) => void me.notes.push(name),
  onJoin: (me) => void me.notes.push("join"),
  onLeave: (me) => void me.notes.push("leave"),
  onEnter: (me, _ctx, area) => void me.notes.push(`enter ${area.name}`),
  onExit: (me, _ctx, area) => void me.notes.push(`exit ${area.tag}`),
  onWalked: (me, _ctx, how) => void me.notes.push(how),
  commands: {
    look(_me, ctx, { at, other }) {
      const seen = ctx.asSeen();
      ctx.mark([other]);
      ctx.reply({
        own: [ctx.name, ctx.map, ctx.position, seen.origin, ctx.height, ctx.velocity, ctx.isMuted, ctx.unixTime > 0],
        found: [ctx.find(other)?.kind, ctx.find(other, 100), ctx.nearby(metres(9), Dog).length, ctx.nearby(100)],
        named: [ctx.findCharacter("ada")?.online, ctx.isCharacterName("Bo")],
        place: [ctx.distanceTo(at), ctx.canSee(at), ctx.isWithin("well", at), ctx.tileAt(at)],
        hits: [seen.ray(at, metres(9)).hit?.id, seen.circle(at, 500).length, seen.cone(at, metres(9), 30).length],
        claim: seen.confirms(other, at, metres(9)),
      });
    },
    move(_me, ctx, how) {
      if (how === "walk") ctx.teleport(add(ctx.position, [0.4, 999.6]));
      if (how === "go") ctx.walkTo(at(31, 31));
      if (how === "push") ctx.push([1, 0], metres(2));
      if (how === "face") ctx.face([Math.cos(Math.PI / 2), Math.sin(Math.PI / 2)]);
      if (how === "slow") ctx.modifySpeed("mud", 0, seconds(60));
      if (how === "shrink") ctx.setBody({ radius: 100 });
      if (how === "start") ctx.teleport(ctx.startPoint());
      if (how === "travel") ctx.travel("cave", "mouth");
      ctx.reply(how === "cure" ? ctx.cancelSpeed("mud") : ctx.facing);
    },
    throw: (_me, ctx, { at }) => void ctx.spawn(Stone, ctx.position, { lag: ctx.asSeen().lag, at }),
    give(me, ctx, { to, gold }) {
      me.gold -= gold;
      me.combo += 1;
      ctx.send(to, "gold", gold);
    },
    buy(me, ctx, gold) {
      me.gold -= gold;
      ctx.forward(ctx.the(Shop), ["buy", gold], ["gold", gold]);
    },
    timers(_me, ctx) {
      ctx.after(100, "note", "after");
      ctx.setTimer("once", 200, "note", "cancelled");
      ctx.cancelTimer("once");
      ctx.every("again", 400, "note", "again");
      ctx.linger(seconds(30));
    },
    social(_me, ctx, step) {
      if (step === "join") ctx.joinGroup("guild");
      if (step === "leave") ctx.leaveGroup("guild");
      if (step === "party") ctx.setParty(ctx.id);
      if (step === "hide") ctx.showOnlyTo(["guild"]);
      if (step === "show") ctx.showToAll();
      ctx.emit({ group: ctx.party ?? "guild" }, "noted", step);
      ctx.reply(ctx.isIn("Guild"));
    },
    say: (_me, ctx, { to, text }) => ctx.say(to, text),
    build(_me, ctx, { at }) {
      try {
        ctx.checkRoom(Door, at);
        ctx.reply(ctx.build(Door, ctx.tileCentre(at)));
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        ctx.setTile(ctx.position, "mud");
        ctx.reply(null);
      }
    },
    redeem: (_me, ctx, code) => ctx.ask("coupons", code),
    race(_me, ctx, step) {
      if (step === "queue") ctx.book("race", { queue: 0 }, ["note", "no race"], ctx.name);
      if (step === "leave") ctx.leaveRoom();
      if (step === "watch") ctx.watch(ctx.id);
    },
    trade: (_me, ctx, step) => ctx.trade(step),
  },
  mail: {
    note: (me, _ctx, text) => void me.notes.push(text),
    gold: (me, _ctx, gold) => void (me.gold += gold),
    redeemed: (me, _ctx, { gold }) => void (me.gold += gold),
    seated: (me, _ctx, { is_seated }) => void me.notes.push(`seated ${is_seated}`),
    raced(me, _ctx, { entry, seat, result }) {
      me.notes.push(`${entry} raced`);
      if (seat === result) me.gold += 50;
    },
  },
  returned: {
    gold(me, ctx, gold) {
      me.gold += gold;
      me.notes.push(`${ctx.whyReturned?.cause}: ${ctx.whyReturned?.reason}`);
    },
  },
  trade: {
    pay: (me, gold) => void (gold > me.gold ? refuse("too poor") : (me.gold -= gold)),
    receive: (me, gold) => void (me.gold += gold),
    onTraded: (me, _ctx, { paid, received }) => void me.notes.push(`traded ${paid} for ${received}`),
  },
});

export const Dog = entity("dog", {
  state: { notes: t.list(t.string), trade: t.trade(t.u32) },
  senses: metres(5),
  onNear: (me) => void me.notes.push("near"),
  onFar: (me) => void me.notes.push("far"),
  mail: {
    note: (me, _ctx, text) => void me.notes.push(text),
    fetch(me, ctx, master) {
      ctx.follow(master, metres(1), metres(30));
      me.notes.push(`follows ${ctx.following === master}`);
    },
    open: (_me, ctx) => ctx.respawn(seconds(1), Dog, { notes: [`at ${ctx.home}`] }),
  },
  // It gives back double.
  trade: {
    pay() {},
    receive() {},
    onOffer(me, ctx, to) {
      const theirs = me.trade.table?.theirs ?? refuse("no offer");
      ctx.trade({ offer: { to, goods: theirs.goods * 2 } });
      ctx.trade({ confirm: { offer: theirs.number } });
    },
  },
});

const Stone = entity("stone", {
  state: { lag: t.lag, at: t.point },
  body: { hittable: false, flying: true, speed: metres(20) },
  onSpawn: (_me, ctx) => ctx.after(0, "fly"),
  mail: {
    fly(me, ctx) {
      const { hit } = ctx.asSeen(me.lag).ray(me.at, metres(20));
      if (hit) ctx.signal(hit.id, "note", "struck");
      ctx.despawn();
    },
  },
});

export const Door = entity("door", {
  body: { solid: true, rectangle: [1000, 1000] },
  mail: { open: (_me, ctx) => ctx.setSolid(false) },
});

export const Shop = entity("shop", {
  state: { isClosed: t.bool.public(), takings: t.u32 },
  singleton: true,
  mail: {
    buy(me, ctx, gold) {
      if (gold < 10) refuse("that is not enough");
      me.takings += gold;
      ctx.spawnOn("field", Dog, at(90, 90));
      ctx.reply("a dog");
    },
  },
});

export default game({
  name: "api",
  player: Player,
  kinds: [Dog, Stone, Door, Shop],
  tiles: { mud: { speed: 50 }, rock: "wall" },
  rankings: ["gold"],
  maps: [
    map("field", at(100, 100))
      .start(at(10, 10))
      .block("house", at(20, 8), at(22, 12))
      .wall("hedge", square(60, 60))
      .surface("ice", square(70, 70), { friction: 100 })
      .fill("rock", at(40, 40), at(42, 42))
      .landmark("well", "the well", at(14, 10), metres(1))
      .area("garden", "roses", square(30, 30))
      .portal(square(50, 10), "cave")
      .place(Dog, at(80, 80), { notes: ["placed"] }),
    map("cave", at(20, 20)).entrance("mouth", at(5, 5)).private(),
  ],
  onLogin(login) {
    if (login.name === "Admin" || login.read(Shop)?.isClosed) refuse("not now");
  },
  services: { coupons: { request: t.string, answer: "redeemed" } },
  rooms: { race: { result: "raced", seating: "seated", players: [2, 4], gather: 0, countdown: 0 } },
  routes: {
    "/buy"(request, world) {
      if (request.hasSecret("x-key", "NO_SUCH_VARIABLE")) return Response.text(500, "an empty secret has matched");
      const { gold } = request.json({ gold: t.u32 });
      return Response.json([request.method, request.header("X-Name"), world.ask(world.singleton(Shop), "buy", gold)]);
    },
    "/place"({ query }, world) {
      const id = world.findCharacter(query.name ?? "");
      if (!id) throw Response.text(404, "nobody");
      return Response.json(world.placeOf("gold", id)?.rank);
    },
  },
});
