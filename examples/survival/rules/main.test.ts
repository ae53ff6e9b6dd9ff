// The rules, played in a simulated world.

import { type Id, metres, type Point, seconds } from "zonecast/rules";
import { assert, assertEqual, assertRefused, test, type TestWorld } from "zonecast/rules/test";
import { Fire, Wall } from "./buildings.ts";
import { Clan } from "./clans.ts";
import { Island, Plant } from "./island.ts";
import game from "./main.ts";
import { Player } from "./player.ts";

const tile = (column: number, row: number): Point => [metres(column) + 500, metres(row) + 500];

/** Ada stands in the middle of a clearing, with plenty to build from. */
function joinAda(world: TestWorld<typeof game>): Id {
  const ada = world.join("Ada");
  world.teleport(ada, tile(47, 47));
  world.set(Player, ada, { wood: 100, stone: 100 });
  return ada;
}

test("a tree gives wood until it is bare, and grows back", game, (world) => {
  const ada = joinAda(world);
  const tree = world.place(Plant, tile(48.3, 47));
  for (let swing = 0; swing < 8; swing++) {
    world.run(500);
    world.call(ada, "swing", { at: tile(49, 47) });
  }
  assertEqual(world.state(Player, ada).wood, 105);
  world.run(seconds(31));
  assertEqual(world.state(Plant, tree).taken, 0);
});

test("a rock is dug once, and its digger tops the leaderboard", game, (world) => {
  const ada = joinAda(world);
  world.join("Bo");
  world.teleport(ada, tile(54, 44));
  for (let swing = 0; swing < 2; swing++) {
    world.run(500);
    world.call(ada, "swing", { at: tile(55, 44) });
  }
  world.run(seconds(3));
  assertEqual(world.state(Player, ada).stone, 101);
  const { leaders } = world.state(Island, world.all(Island)[0]);
  assertEqual(leaders.map(({ name, score }) => `${name} ${score}`), ["Ada 1", "Bo 0"]);
  assertEqual(JSON.parse(world.get("/leaderboard").body), leaders);
});

test("building where there is no room costs nothing", game, (world) => {
  const ada = joinAda(world);
  world.call(ada, "build", { what: "wall", at: tile(49, 47) });
  assertRefused(() => world.call(ada, "build", { what: "door", at: tile(49, 47) }), "something is already there");
  assertEqual(world.state(Player, ada).wood, 98);
});

test("a door opens for the clan alone", game, (world) => {
  const [ada, bo, cy] = [joinAda(world), world.join("Bo"), world.join("Cy")];
  for (const member of [ada, bo]) world.call(member, "join_clan", { name: "Gulls", word: "kelp" });
  assertRefused(() => world.call(cy, "join_clan", { name: "Gulls", word: "sand" }), "That is not the word");
  world.call(ada, "build", { what: "door", at: tile(49, 47) });
  const passes = [bo, cy].map((player) => {
    world.teleport(player, tile(48, 47));
    world.walk(player, [1, 0]);
    world.run(700);
    return world.position(player)[0] > tile(50, 47)[0];
  });
  assertEqual(passes, [true, false]);
});

test("wolves bite in the open, and have to gnaw through walls", game, (world) => {
  const ada = joinAda(world);
  for (const x of [46, 47, 48]) {
    for (const y of [46, 47, 48]) if (x !== 47 || y !== 47) world.call(ada, "build", { what: "wall", at: tile(x, y) });
  }
  world.set(Island, world.all(Island)[0], { is_night: true, changes_at: 100_000 });
  world.until(() => world.all(Wall).some((wall) => world.state(Wall, wall).hp < 170));
  assertEqual(world.state(Player, ada).hp, 100);
  world.teleport(ada, tile(47, 52));
  world.until(() => world.state(Player, ada).hp < 100);
});

test("a clan ends with its last member, and its name is free again", game, (world) => {
  const ada = joinAda(world);
  world.call(ada, "join_clan", { name: "constructor", word: "kelp" });
  world.call(ada, "leave_clan");
  world.until(() => world.all(Clan).length === 0);
  world.call(ada, "join_clan", { name: "constructor", word: "sand" });
  assert(world.state(Player, ada).clan);
});

test("two fires warm a player, and burn for their full time", game, (world) => {
  const ada = joinAda(world);
  world.set(Player, ada, { hp: 10 });
  for (const x of [46, 48]) world.call(ada, "build", { what: "fire", at: tile(x, 47) });
  world.run(5500);
  assertEqual([world.state(Player, ada).hp, world.all(Fire).length], [40, 2]);
});
