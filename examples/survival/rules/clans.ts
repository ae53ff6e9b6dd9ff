// Clans. A player's call to join passes through the list of clans to the clan, which answers it.

import { refuse, t } from "zonecast/rules";
import { entity } from "./messages.ts";

export const Clans = entity("clans", {
  state: { byName: t.record(t.id) },
  singleton: true,
  mail: {
    join(me, ctx, request) {
      const [name, { word }] = [request.name.trim(), request];
      if (name === "" || [...name].length > 16 || word === "" || word.length > 64) {
        refuse("A clan needs a name of up to 16 letters, and a short secret word");
      }
      const clan = (me.byName[name.toLowerCase()] ??= ctx.spawn(Clan, [0, 0], { name, word }));
      ctx.forward(clan, ["join", request]);
    },
    leave(me, ctx) {
      me.byName = Object.fromEntries(Object.entries(me.byName).filter(([, clan]) => clan !== ctx.sender));
    },
  },
});

export const Clan = entity("clan", {
  state: { name: t.string.public(), members: t.record(t.string).public(), word: t.string },
  body: "everywhere",
  onSpawn: (_me, ctx) => ctx.showOnlyTo([ctx.id]),
  mail: {
    join(me, ctx, { id, player, word }) {
      if (word !== me.word) refuse("That is not the word");
      if (Object.keys(me.members).length >= 20) refuse("That clan is full");
      me.members[id] = player;
      ctx.sendTo(id, ["joined", [ctx.id, me.name]]);
    },
    leave(me, ctx) {
      if (ctx.sender) delete me.members[ctx.sender];
      if (Object.keys(me.members).length > 0) return;
      ctx.sendTo(ctx.the(Clans), ["leave"]);
      ctx.despawn();
    },
  },
});
