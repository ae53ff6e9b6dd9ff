import { type Id, metres, seconds } from "zonecast/rules";
import { assert, assertEqual, assertRefused, test, type TestWorld } from "zonecast/rules/test";
import game, { at, Dog, Door, Player, Shop } from "./main.ts";

type World = TestWorld<typeof game>;

const notes = (world: World, id: Id) => world.state(Player, id).notes.filter((note) => note !== "join");

test("queries and shots find what is there", game, (world) => {
  const [ada, dog] = [world.join("Ada"), world.place(Dog, at(14, 10))];
  world.run(seconds(1));
  assertEqual(world.call(ada, "look", { at: at(14, 10), other: dog }), {
    own: ["Ada", "field", at(10, 10), at(10, 10), 0, [0, 0], false, true],
    found: ["dog", null, 1, []],
    named: [true, false],
    place: [metres(4), true, true, ""],
    hits: [dog, 1, 1],
    claim: true,
  });
  world.call(ada, "throw", { at: at(14, 10) });
  world.run(200);
  world.teleport(ada, at(10, 30));
  assertEqual(world.state(Dog, dog).notes, ["near", "struck", "far"]);
  assertEqual(world.state(Dog, world.all(Dog)[0]).notes, ["placed"]);
});

test("a command's arguments are checked before its handler runs", game, (world) => {
  const ada = world.join("Ada");
  const give = (data: unknown) => () => world.call(ada, "give", data as never);
  assertRefused(give({ to: ada, gold: 51 }), "give.gold: expected a whole number from 1 to 50, not 51");
  assertRefused(give({ to: ada, gold: 1.5 }), "not 1.5");
  assertRefused(give({ to: ada }), "missing field `gold`");
  assertRefused(give({ to: ada, gold: 1, extra: 1 }), "unknown field `extra`");
  assertRefused(give(null), "expected an object with `to`, `gold`, not null");
  assertRefused(() => world.call(ada, "constructor" as "timers"), "not `constructor`");
});

test("mail waits for who is offline, and comes back with the reason", game, (world) => {
  const [ada, bo] = [world.join("Ada"), world.join("Bo")];
  world.leave(bo);
  world.until(() => !world.has(bo));
  for (const to of [bo, world.all(Dog)[0], 999]) world.call(ada, "give", { to, gold: 10 });
  world.run(500);
  assertEqual(world.state(Player, ada).combo, 3);
  world.crash();
  world.rejoin(bo);
  world.run(200);
  assertEqual([ada, bo].map((id) => world.state(Player, id).gold), [90, 110]);
  assertEqual(notes(world, ada), ["refused: a dog takes no `gold`", "gone: the entity is gone"]);
  assertEqual([world.state(Player, ada).combo, world.state(Player, bo).notes], [0, ["join", "leave", "join"]]);
});

test("a singleton answers a forwarded command, or its payment comes back", game, (world) => {
  const ada = world.join("Ada");
  assertEqual(world.call(ada, "buy", 30), "a dog");
  assertRefused(() => world.call(ada, "buy", 5), "that is not enough");
  world.run(200);
  assertEqual([world.state(Player, ada).gold, world.all(Dog).length], [70, 2]);
});

test("timers ring, repeat and are cancelled", game, (world) => {
  const ada = world.join("Ada");
  world.call(ada, "timers");
  world.leave(ada);
  world.run(900);
  assertEqual(notes(world, ada), ["after", "again", "again"]);
  world.run(seconds(20));
  assert(world.has(ada));
});

test("bodies move as they are told", game, (world) => {
  const ada = world.join("Ada");
  world.call(ada, "move", "walk");
  assertEqual(world.position(ada), at(10, 11));
  assertEqual(world.call(ada, "move", "face"), [0, 1000]);
  world.call(ada, "move", "push");
  world.run(seconds(1));
  assert(Math.abs(world.position(ada)[0] - metres(12)) < 50);
  for (const how of ["shrink", "slow", "start"] as const) world.call(ada, "move", how);
  world.walk(ada, [0, 1]);
  world.run(500);
  world.walk(ada, [0, 0]);
  world.run(500);
  assertEqual([world.position(ada), world.call(ada, "move", "cure")], [at(10, 10), true]);
  world.call(ada, "move", "go");
  world.until(() => world.position(ada).every((mm) => Math.abs(mm - metres(31)) < 300));
  world.call(ada, "move", "travel");
  world.run(500);
  assertEqual([world.map(ada), world.position(ada)], ["cave", at(5, 5)]);
  assertEqual(notes(world, ada), ["enter roses", "exit garden"]);
});

test("an ability takes its cost", game, (world) => {
  const ada = world.join("Ada");
  world.use(ada, "blink");
  world.run(500);
  assertEqual([world.state(Player, ada).energy, notes(world, ada), world.position(ada)], [4, ["blink"], at(15, 10)]);
  assertRefused(() => world.use(ada, "blink"));
});

test("an entity follows, and respawns at its home", game, (world) => {
  const [ada, dog] = [world.join("Ada"), world.place(Dog, at(10, 25))];
  world.send(dog, "fetch", ada);
  world.until(() => world.position(dog)[1] < metres(12));
  assertEqual(world.state(Dog, dog).notes, ["follows true", "near"]);
  world.send(dog, "open");
  world.until(() => world.all(Dog).length === 2);
  assertEqual(world.state(Dog, world.all(Dog)[1]).notes, ["at 10000,25000"]);
});

test("groups decide who hears and sees", game, (world) => {
  const [ada, bo] = [world.join("Ada"), world.join("Bo")];
  assertEqual(world.call(ada, "social", "join"), true);
  world.call(ada, "social", "hide");
  world.until(() => !world.sees(bo, ada));
  world.call(ada, "social", "show");
  world.until(() => world.sees(bo, ada));
  assertEqual(world.call(ada, "social", "leave"), false);
  world.call(ada, "social", "party");
  world.call(ada, "say", { to: { player: "Bo" }, text: "hello" });
  world.run(500);
  assertEqual([world.events(ada, "noted"), world.events(bo, "noted")], [["join", "hide", "show", "party"], []]);
  assertEqual(world.events(bo, "chat").map(({ name, text }) => [name, text]), [["Ada", "hello"]]);
});

test("a solid stops a player until it opens, and a refusal can be caught", game, (world) => {
  const ada = world.join("Ada");
  const door = world.call(ada, "build", { at: at(12, 10) }) ?? 0;
  assertEqual([world.all(Door), world.position(door)], [[door], at(12.5, 10.5)]);
  assertEqual(world.call(ada, "build", { at: at(21, 10) }), null);
  world.teleport(ada, at(11, 10.5));
  world.walk(ada, [1, 0]);
  world.run(seconds(1));
  assert(world.position(ada)[0] < metres(12));
  world.send(door, "open");
  world.until(() => world.position(ada)[0] > metres(13));
  const { place } = world.call(ada, "look", { at: at(10, 10), other: ada }) as { place: unknown[] };
  assertEqual(place[3], "mud");
});

test("an NPC trades, in one step or not at all", game, (world) => {
  const [ada, dog] = [world.join("Ada"), world.place(Dog, at(12, 10))];
  assertRefused(() => world.call(ada, "trade", { offer: { to: dog, goods: 101 } }), "too poor");
  world.call(ada, "trade", { offer: { to: dog, goods: 20 } });
  world.until(() => world.state(Player, ada).trade.table?.theirs);
  world.call(ada, "trade", { confirm: { offer: 1 } });
  world.until(() => notes(world, ada).length > 0);
  assertEqual([world.state(Player, ada).gold, notes(world, ada)], [120, ["traded 20 for 40"]]);
});

test("a service's answer arrives as mail", game, (world) => {
  const ada = world.join("Ada");
  world.call(ada, "redeem", "SPRING");
  assertEqual(world.answer("coupons", (code: string) => ({ gold: code.length })), 1);
  world.until(() => world.state(Player, ada).gold === 106);
});

test("a booking that comes to nothing gives its other mail", game, (world) => {
  const ada = world.join("Ada");
  for (const step of ["watch", "queue", "leave"] as const) world.call(ada, "race", step);
  world.until(() => notes(world, ada).length > 0);
  assertEqual(notes(world, ada), ["no race"]);
});

test("a login can be refused", game, (world) => {
  assertRefused(() => world.join("Admin"), "not now");
  world.set(Shop, world.all(Shop)[0], { isClosed: true });
  assertRefused(() => world.join("Ada"), "not now");
});

test("a route asks the world once, however often it is run", game, (world) => {
  const buy = (body: string) => world.request("POST", "/buy", { "x-name": "Ada", "x-key": "" }, body);
  assertEqual(buy('{"gold": 10}'), { status: 200, body: '["POST","Ada","a dog"]' });
  assertEqual(world.state(Shop, world.all(Shop)[0]).takings, 10);
  assertEqual(buy('{"gold": 1}'), { status: 409, body: "that is not enough" });
  assertEqual([buy('{"gold": "all"}').status, buy("{").status], [400, 400]);
  world.join("Ada");
  world.setUnixTime(0);
  world.run(seconds(2));
  assertEqual([world.get("/place?name=ada").body, world.get("/place").status], ["1", 404]);
});
