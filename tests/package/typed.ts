// What the generated types let through and what they stop. It is compiled, never run, beside the
// schemas of the demo and of the game that `new` writes.

import { connect, type Entity, type World } from "zonecast";
import type { Game as Demo } from "./demo";
import type { Game as Fresh } from "./fresh";

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
/** Compiles only if `value` has exactly the type `Expected`, which `any` does not. */
declare function is<Expected>(): <T>(value: T, ...same: Same<T, Expected> extends true ? [] : [never]) => void;

const demo: World<Demo> = await connect<Demo>("ws");
is<number>()(demo.me.state.gold);
is<number>()(demo.me.state.hp);
is<number | undefined>()(demo.me.state.trade.table?.with);
demo.send("fire", { at: [1, 2] });
demo.send("nova");
await demo.cast("nova", null, { show: ({ tick }) => is<number>()(tick) });
await demo.call("give", { to: demo.me.id, gold: 5 });
await demo.call("trade", "cancel");
await demo.call("trade", { confirm: { offer: demo.me.state.trade.offers } });
// @ts-expect-error There is no such command.
demo.send("fier", { at: [1, 2] });
// @ts-expect-error A vector is an array.
demo.send("fire", { at: { x: 1, y: 2 } });
// @ts-expect-error It needs its arguments.
await demo.call("give");
// @ts-expect-error There is no such item.
await demo.call("use", { item: "anvil" });
// @ts-expect-error There is no such kind.
demo.smoothing("dragon", "cubic");

function draw(entity: Entity<Demo>) {
  if (entity.kind === "monster") is<"slime" | "wolf" | "golem">()(entity.state.species);
  // @ts-expect-error Only its owner is sent a player's gold.
  if (entity.kind === "player") entity.state.gold;
  // @ts-expect-error Nobody is sent this.
  if (entity.kind === "monster") entity.state.bite_ready;
}
[demo.me, ...demo.entities.values()].forEach(draw);
demo.on("enter", draw);

const fresh = await connect<Fresh>("ws");
fresh.on("change", (_, field) => is<"name" | "gold">()(field));
fresh.on("event", ({ name, data }) => {
  if (name === "waved") is<{ name: string }>()(data);
  if (name === "chat") is<string>()(data.text);
  // @ts-expect-error There is no such event.
  if (name === "wave") return;
});

type Village = {
  kinds: { player: { name: string } };
  player: "player";
  owner: {};
  commands: { buy: { count: number }; wave: null };
  events: { rain: null };
};
const village = await connect<Village & { replies: { buy: number }; shared: { sky: { hour: number }; guild: {} } }>("ws");
is<number>()(await village.call("buy", { count: 1 }));
is<unknown>()(await village.call("wave"));
const bought = await village.cast("buy", { count: 1 });
if (bought.ok) is<number>()(bought.value);
is<number | undefined>()(village.the("sky")?.state.hour);
for (const entity of village.shared.values()) if (entity.kind === "sky") is<number>()(entity.state.hour);
village.on("shared", ({ kind }) => is<"sky" | "guild">()(kind));
village.on("event", ({ from }) => from?.kind === "sky" && is<number>()(from.state.hour));
village.on("tile", ({ name }) => is<string>()(name));
is<number | undefined>()(village.map.tiles?.size.x);
// @ts-expect-error It is not a shared kind.
village.the("player");

// An older release's schema has neither `replies` nor `shared`.
const older = await connect<Village>("ws");
is<unknown>()(await older.call("buy", { count: 1 }));
older.on("event", ({ from }) => is<number | undefined>()(from?.position.x));

const unchecked: World = await connect("ws");
unchecked.send("anything", unchecked.me.state.at.all);
