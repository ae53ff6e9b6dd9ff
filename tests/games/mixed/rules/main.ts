// A kind for the Rust game in tests/library/scripts/mixed.rs.

import { refuse, rules, rustKind, t } from "zonecast/rules";

const { entity, game } = rules({ mail: { open: t.none, gold: t.u32 } });

const Player = rustKind("player", { level: t.u32.public() });
const Coin = rustKind("coin", { worth: t.u32.public() });

const Chest = entity("chest", {
  state: { gold: t.u32 },
  mail: {
    open(me, ctx) {
      const opener = ctx.sender ?? refuse("nobody opened it");
      ctx.send(opener, "gold", me.gold * (ctx.read(Player, opener)?.level ?? 0));
      ctx.spawn(Coin, ctx.position, { worth: 1 });
      ctx.despawn();
    },
  },
});

export default game({ kinds: [Chest] });
