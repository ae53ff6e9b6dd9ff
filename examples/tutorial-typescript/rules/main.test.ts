import { metres, seconds } from "zonecast/rules";
import { assert, assertEqual, test, type TestWorld } from "zonecast/rules/test";
import game, { Player, Wolf } from "./main.ts";

/** Walks a new player east through the portal. */
function enterTheCave(world: TestWorld<typeof game>) {
  const ada = world.join("Ada");
  world.walk(ada, [1, 0]);
  world.until(() => world.map(ada) === "cave");
  world.walk(ada, [0, 0]);
  world.run(seconds(1));
  return ada;
}

test("three shots win gold that survives a crash", game, (world) => {
  const ada = enterTheCave(world);
  const [wolf] = world.all(Wolf);
  for (let shot = 0; shot < 3; shot++) world.call(ada, "fire", { at: world.sees(ada, wolf)! });
  world.crash();
  assertEqual(world.state(Player, ada).gold, 10);
  assert(!world.has(wolf));
});

test("a wolf hunts a player down, who wakes in town", game, (world) => {
  const ada = enterTheCave(world);
  world.teleport(ada, [metres(11), metres(10)]);
  world.until(() => world.map(ada) === "town");
  assertEqual(world.state(Player, ada).wounds, 0);
});
