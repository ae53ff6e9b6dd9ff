import { add, metres, seconds } from "zonecast/rules";
import { assertEqual, assertRefused, test } from "zonecast/rules/test";
import game, { Gem, Player, Slime } from "./main.ts";

test("a gem that was picked up survives a crash", game, (world) => {
  const ada = world.join("Ada");
  world.place(Gem, world.position(ada), { worth: 7 });
  world.run(seconds(1));
  world.crash();
  assertEqual(world.state(Player, ada).gems, 7);
});

test("a zap pops a weak slime, and the next has to wait", game, (world) => {
  const ada = world.join("Ada");
  const at = add(world.position(ada), [metres(2), 0]);
  const slime = world.place(Slime, at, { hp: 1 });
  world.until(() => world.sees(ada, slime));
  world.call(ada, "zap", { at });
  assertRefused(() => world.call(ada, "zap", { at }), "Not so fast");
  assertEqual([world.has(slime), world.state(Player, ada).gems], [false, 5]);
});
