// The kinds of ../main.rs once more.

import { metres, rules, subtract, t } from "zonecast/rules";

const { entity, game } = rules({ mail: { think: t.none } });

const Counter = entity("scripted_counter", {
  state: { thoughts: t.u32.unsaved() },
  onSpawn: (_me, ctx) => ctx.every("think", 50, "think"),
  mail: { think: (me) => (me.thoughts += 1) },
});

const Watcher = entity("scripted_watcher", {
  state: { thoughts: t.u32.unsaved() },
  onSpawn: (_me, ctx) => ctx.every("think", 50, "think"),
  mail: {
    think(me, ctx) {
      me.thoughts += 1;
      const [nearest] = ctx.nearby(metres(5));
      if (nearest && ctx.canSee(nearest.position)) ctx.face(subtract(nearest.position, ctx.position));
    },
  },
});

export default game({ kinds: [Counter, Watcher] });
