import assert from "node:assert/strict";
import { test } from "node:test";

import { encode } from "@msgpack/msgpack";

import { ENTRIES, offered, playing, reported, tally } from "./support/room.js";
import { assertNear, watch } from "./support/simulation.js";

function statuses(world) {
  const heard = [];
  world.on("room", (room) => heard.push(room.status));
  return heard;
}

async function reconnect(sim) {
  sim.socket.closeFromServer(1001);
  await sim.run(1500);
}

test("each status of a room is announced once, whatever the connection does", async () => {
  const { sim, room, world } = await offered({ standing: "idle" });
  const heard = statuses(world);
  assert.equal(world.room, null);
  room.standing = "waiting";
  await reconnect(sim);
  const first = world.room;
  assert.throws(() => first.play(tally), { code: "not-allowed" });
  await reconnect(sim);
  room.offer();
  await reconnect(sim);
  assert.deepEqual([first.name, first.id, first.seat], ["duel", "1-7", 0]);
  assert.deepEqual(first.players[0], { id: 77, entry: ENTRIES[0] });
  assert.throws(() => first.playTurns(), /played with play\(\)/);
  room.end("from_the_future");
  await reconnect(sim);
  assert.deepEqual(heard, ["waiting", "open", "ended"]);
  assert.equal(world.room, first);
  assert.deepEqual(first.ending, { reason: "interrupted", result: null });
  assert.ok(room.all("seen").length > 0);
});

test("a page that has reloaded hears of its room and invitations once it listens", async () => {
  const { sim, room, world } = await offered();
  room.say("invited", { room: "duel", host: 5, ms: 500 });
  room.say("invited", { room: "duel", host: 6, ms: 30_000 });
  await sim.run(1050);
  const [first, second, invitations] = [statuses(world), statuses(world), []];
  world.on("invited", (invitation) => invitations.push(invitation));
  assert.deepEqual(first, []);
  await sim.run(0);
  assert.deepEqual([first, second], [["open"], ["open"]]);
  assert.deepEqual(invitations, [{ room: "duel", host: 6, ms: 29_000 }]);

  assert.throws(() => world.decline("6"), RangeError);
  world.decline(6);
  await sim.run(100);
  assert.deepEqual(room.all("decline"), [["decline", 6]]);
});

test("a match is interrupted when the server forgets it, or the world is closed", async () => {
  const ways = [
    ({ room }) => (room.standing = "idle"),
    ({ room }) => (room.id = "2-1"),
    ({ sim }) => (sim.server.room = null),
    ({ world, match }) => match.on("confirm", () => world.close()),
  ];
  for (const way of ways) {
    const page = await playing();
    page.sim.drawing = false;
    way(page);
    await reconnect(page.sim);
    assert.equal(page.match.ending?.reason, "interrupted", `${way}`);
  }
});

test("a match whose room was cancelled while the page loaded ends at once", async () => {
  const { sim, room, world } = await offered();
  room.end("cancelled");
  await sim.run(200);
  const ends = [];
  world.room.play(tally).on("end", ({ reason }) => ends.push(reason));
  await sim.run(0);
  assert.deepEqual([ends, room.all("join")], [["cancelled"], []]);
});

test("leaving outlasts a lost connection, and never leaves a later room", async () => {
  const { sim, room, world } = await offered();
  const first = world.room;
  sim.socket.onclose({ code: 1006 });
  first.leave();
  await sim.run(1500);
  assert.equal(room.all("leave").length, 1);
  room.id = "1-8";
  room.offer();
  await sim.run(200);
  first.leave();
  await reconnect(sim);
  assert.equal(room.all("leave").length, 1);
});

test("a recording is fetched once, across a lost connection", async () => {
  const { sim, room, world } = await offered();
  await assert.rejects(world.room.recording(), { code: "refused" });
  room.end("finished", 1);
  await sim.run(200);
  const missing = watch(world.room.recording());
  await sim.run(200);
  assert.equal(missing.error.code, "refused");
  room.file = Uint8Array.of(1, 2, 3);
  sim.socket.onclose({ code: 1006 });
  const fetched = watch(world.room.recording());
  await sim.run(1500);
  assert.deepEqual([fetched.value, await world.room.recording()], [room.file, room.file]);
  assert.equal(room.all("recording").length, 2);
});

async function takingTurns(onLog) {
  const page = await offered({ pace: "turns" });
  const heard = [];
  const match = page.world.room.playTurns({
    // A player who never answers must not hold up what follows.
    onTurn: (turn) => new Promise(() => heard.push(turn)),
    onChosen: (seat) => heard.push(seat),
    onRefused: (reason) => heard.push(reason),
    onLog: (log) => (heard.push(log), onLog()),
    onEnd: (ending) => heard.push(ending),
  });
  const say = async (...message) => {
    page.room.say(...message);
    await page.sim.run(60);
    await page.sim.run(60);
  };
  const turn = (number, choosing) => say("turn", { number, view: encode(9), choosing, ms: 5000 });
  return { ...page, match, heard, say, turn };
}

test("a choice is sent again if the room never got it, and not once it is refused", async () => {
  const { sim, room, match, heard, say, turn } = await takingTurns();
  await turn(1, [0, 1]);
  const { ms, ...first } = heard[0];
  assert.deepEqual(first, { number: 1, view: 9, choosing: [0, 1], mustChoose: true });
  assertNear(ms, 5000, 60);
  sim.socket.onclose({ code: 1006 });
  match.choose(200);
  await sim.run(1500);
  await turn(1, [0, 1]);
  assert.equal(heard.at(-1).mustChoose, false);
  await say("refused", "too much");
  await turn(1, [0, 1]);
  assert.equal(heard.at(-1).mustChoose, true);
  match.choose(20);
  await say("chosen", 0);
  await turn(1, [1]);
  await turn(2, [0, 1]);
  assert.ok(heard.includes("too much") && heard.includes(0) && heard.at(-1).mustChoose);
  assert.deepEqual(room.all("choose"), [200, 20].map((bid) => ["choose", 1, bid]));
  assert.equal(room.all("join").length, 2);
});

test("a log is shown once, and the next turn and the end wait for it", async (t) => {
  const errors = reported(t);
  let showing;
  const onLog = () => new Promise((resolve, reject) => (showing = { resolve, reject }));
  const { sim, room, match, heard, say, turn } = await takingTurns(onLog);
  const log = (number) => say("log", number, encode(["hit"]), encode(8));
  await log(1);
  await log(1);
  await turn(2, [0]);
  assert.deepEqual([heard, room.all("played")], [[{ turn: 1, events: ["hit"], view: 8 }], []]);
  showing.resolve();
  await sim.run(0);
  await log(1);
  assert.deepEqual([heard.length, room.all("played").length], [2, 2]);

  await log(2);
  room.end("finished", "Ada");
  await sim.run(500);
  assert.deepEqual([heard.length, match.ending], [3, null]);
  showing.reject(new Error("no such sprite"));
  await sim.run(0);
  assert.deepEqual(heard[3], { reason: "finished", result: "Ada" });
  assert.deepEqual([match.ending, errors.length], [heard[3], 1]);
});

test("a page hears of an invitation that ends, and of why a booking came to nothing", async () => {
  const { sim, room, world } = await offered({ standing: "waiting" });
  const heard = [];
  for (const type of ["uninvited", "rejected"]) world.on(type, (news) => heard.push(news));
  room.say("invited", { room: "duel", host: 5, ms: 30_000 });
  room.say("uninvited", 5);
  room.say("rejected", "already_booked");
  room.say("end", { id: null, room: "duel", reason: "cancelled", result: null, cause: "busy" });
  await sim.run(200);
  world.on("invited", (invitation) => heard.push(invitation));
  await sim.run(0);
  assert.deepEqual(heard, [{ host: 5 }, { cause: "already_booked" }]);
  assert.deepEqual(world.room.ending, { reason: "cancelled", result: null, cause: "busy" });
});

test("a player who only thinks says that it is there, and sees who is not", async () => {
  const { sim, room, world } = await offered({ pace: "turns" });
  world.room.playTurns();
  room.say("presence", 1, { status: "away", ms: 17_000 });
  await sim.run(10_000);
  const times = [...room.received.map(({ at }) => at), sim.now];
  assert.ok(times.length > 5 && times.slice(1).every((at, index) => at - times[index] < 2000));
  assert.deepEqual(world.room.presence(0), { status: "here" });
  assertNear(world.room.presence(1).ms, 7000, 200);
});

test("a page that comes after the end knows its seat and the players", async () => {
  const { sim, room, world } = await offered({ standing: "idle" });
  const players = ENTRIES.map((entry, seat) => ({ id: 77 + seat, entry: encode(entry) }));
  room.say("end", { id: "1-7", room: "duel", reason: "left", result: encode(0), seat: 1, players });
  await sim.run(200);
  assert.deepEqual([world.room.seat, world.room.players[0]], [1, { id: 77, entry: ENTRIES[0] }]);
  assert.deepEqual(world.room.ending, { reason: "left", result: 0 });
});
