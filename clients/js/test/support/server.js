// The server's side of docs/internals/protocol.md for one player, with an independent MessagePack. A test
// scripts everyone else, and the server asserts that the client keeps the rules.

import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";

import { decode, encode } from "@msgpack/msgpack";

import { start } from "../../zonecast/maths/ability.js";
import { step } from "../../zonecast/maths/controller.js";
import { readMap } from "../../zonecast/protocol/downstream.js";
import { Terrain } from "../../zonecast/maths/terrain.js";

export const TICK_MS = 50;
export const UNIT = 16;
export const WALL_X = 200_000;

const STILL = { x: 0, y: 0 };
const ABILITIES = [
  { name: "dash", move: { dash: { speed: 750, ticks: 4 } }, cooldown: 20, cost: null },
  { name: "blink", move: { blink: { distance: 3000 } }, cooldown: 1, cost: ["gold", 50] },
];
const KINDS = [
  { name: "player", radius: 400, height: 1800, public: ["name", "hp"], owner: ["gold"] },
  { name: "wolf", radius: 500, height: 900, public: ["hp"], owner: [] },
  { name: "fence", radius: 500, height: 1000, public: ["hp", "tags"], owner: [], solid: [100, 2000, 0] },
  { name: "zonecast.tiles", radius: 0, height: 0, public: ["square", "tiles"], owner: [] },
  { name: "sky", radius: 0, height: 0, public: ["hour", "clouds"], owner: [], shared: true },
];
export const [FENCE, TILES, SKY] = [2, 3, 4];
const WALL = [
  [WALL_X, -50_000],
  [WALL_X + 1000, -50_000],
  [WALL_X + 1000, 50_000],
  [WALL_X, 50_000],
];
const MAP = {
  name: "field",
  min: [-1_000_000, -1_000_000],
  max: [1_000_000, 1_000_000],
  zone_size: 100_000,
  walls: [{ tag: "stone", points: WALL }],
  landmarks: [],
  areas: [{ tag: "plot", name: "Mill", points: [[0, 0], [4000, 0], [0, 4000]] }],
  tiles: {
    size: [1000, 1000],
    kinds: [
      ["", { is_wall: false, surface: null }],
      ["rock", { is_wall: true, surface: null }],
      ["mud", { is_wall: false, surface: { speed: 50, friction: 0, current: [0, 0] } }],
    ],
    runs: [[-900, -2, 3, 1]],
  },
};

function packRecord({ handle, generation = 0, age = 0, x, y = 0, vx = 0, vy = 0, snap = false }) {
  const head = [
    [handle, 12],
    [generation, 1],
    [age, 2],
    [snap, 1],
  ];
  const motion = [
    [x / UNIT, 14],
    [y / UNIT, 14],
    [vx, 10],
    [vy, 10],
  ];
  let word = 0n;
  for (const [value, bits] of [...head, ...motion]) {
    word = (word << BigInt(bits)) | BigInt.asUintN(bits, BigInt(Math.round(value)));
  }
  const bytes = Buffer.alloc(8);
  bytes.writeBigUInt64BE(word);
  return snap ? [...bytes, 2] : [...bytes];
}

export class Server {
  epoch = 1;
  stream = 0;
  map = MAP;
  state = ["Ada", 100, 100];
  body = { position: { x: 0, y: 0, z: 0 }, walk: STILL, push: STILL, rise: 0, hasAirJumped: false };
  movement = { speed: 250, acceleration: 0, radius: 400, jump: 300, gravity: 25, fractions: [0, 0] };
  effects = { dash: null, speeds: [] };
  /** Why abilities are refused, if they are. */
  refusal = null;
  #cooldowns = new Map();
  facing = 64;
  snaps = 0;
  /** The body's position on each tick. */
  path = new Map();
  /** Every message from the client. */
  received = [];
  /** Those of its hellos, which are random, and so are left out of `received`. */
  nonces = [];
  /** The arguments of each call, as it first ran. */
  ran = [];
  lateInputs = 0;
  /** A close code with which to answer `hello` or `account`. */
  refuse = null;
  /** Whether a `hello` is left in the queue, until the test welcomes it. */
  full = false;
  /** The answer to an account request. With null there is none. */
  account = { token: null, name: "ada", characters: [{ id: 77, name: "Ada" }] };
  /** If set, the only tokens that it knows, each with its account's name, or null for a guest. */
  tokens = null;
  /** What its welcome says that a connection may send. */
  limits = undefined;
  capabilities = [];
  away = false;
  /** Whether replies are held back, as by a slow disk. */
  holdReplies = false;
  /** The most bytes of a stream in one frame. */
  reliableBytes = Infinity;
  /** Answers a command with `[ok, value]`. */
  answer = (name, args) => [true, args];
  eachTick = () => {};
  /** The game's one room, if it has any. */
  room = null;
  /** What the body meets. The client is told of changes to it only by `chunks`. */
  terrain = new Terrain(readMap(MAP));

  #sim;
  #startedAt;
  #replies = new Map();
  #login = null;

  constructor(sim, { firstTick = 1000, frameTicks = 1 }) {
    this.#sim = sim;
    this.tick = firstTick;
    this.frameTicks = frameTicks;
    this.#startedAt = sim.now;
    sim.at(sim.now + TICK_MS, () => this.#runTick());
  }

  /** World time, in fractional ticks. */
  get time() {
    return this.tick + (this.#sim.now - this.#startedAt) / TICK_MS;
  }

  all(type) {
    return this.received.filter(([first]) => first === type);
  }

  say(...message) {
    this.#login.socket.toClient(encode(message));
  }

  reliable(...message) {
    this.#login.reliable.push(...encode(message));
  }

  chunks(...message) {
    this.#login.chunks.push(...encode(message));
  }

  expiring(...notice) {
    this.#login.expiring.push(notice);
  }

  record(record) {
    this.#login.motion.push(...packRecord(record));
  }

  leave(handle, generation = 0) {
    this.#login.motion.push(handle >> 4, ((handle & 15) << 4) | (generation << 3) | 6);
  }

  /** Adds an entry to the crowd lane: "clear", a message, a record, or a handle that leaves. */
  crowd(entry) {
    const lane = this.#login.crowd;
    if (entry === "clear") return lane.push(0x80);
    if (Array.isArray(entry)) return lane.push(...encode(entry));
    const handle = entry.handle ?? entry;
    const low = handle & 4095;
    const rest = entry.handle ? packRecord({ ...entry, handle: low }) : [low >> 4, (low << 4) | 6];
    lane.push(0x80 | (handle >> 12), ...rest);
  }

  /** Introduces a wolf and shows it. */
  show({ id, hp = 30, ...record }) {
    this.reliable(0, record.handle, id, 1, hp);
    this.record(record);
  }

  /** Changes the body behind the client's back. */
  disturb(changes) {
    Object.assign(this.body, changes);
    this.#login.ownDue = true;
  }

  teleport(x, y) {
    this.snaps++;
    this.disturb({ position: { x, y, z: 0 } });
  }

  stopWorld() {
    this.away = true;
    this.say("waiting");
  }

  startWorld(tick = this.tick + 10_000) {
    Object.assign(this, { away: false, epoch: this.epoch + 1, tick });
    this.welcome(this.#login.socket);
  }

  welcome(socket, token = null) {
    const { epoch, tick, stream, state } = this;
    const lanes = { reliable: [], motion: [], expiring: [], crowd: [], chunks: [], ownDue: true, ownAt: tick };
    const input = { inputs: [], seq: 0, ack: 0, direction: STILL, heldAt: tick };
    this.#login = { socket, frameAt: tick, unreplied: [], ...lanes, ...input };
    const capabilities = [...this.capabilities, ...(this.room ? ["rooms"] : [])];
    this.say("welcome", {
      ...{ version: 1, capabilities, epoch, tick, token, stream, id: 77, kind: 0, state },
      ...{ tick_ms: TICK_MS, frame_ticks: this.frameTicks, view_radius: 50_000, unit: UNIT },
      ...{ game: "meadow", kinds: KINDS, map: this.map, limits: this.limits, from_the_future: [1] },
      abilities: ABILITIES,
    });
    this.room?.welcomed();
  }

  receive(socket, bytes) {
    assert.ok(bytes.length <= 16 * 1024);
    const message = decode(bytes);
    if (message[0] === "hello" && message[1].nonce) {
      this.nonces.push(message[1].nonce);
      delete message[1].nonce;
    }
    this.received.push(message);
    const [type, ...parts] = message;
    if (type === "hello") return this.#hello(socket, parts[0]);
    if (type === "account") return this.#account(socket, parts[0]);
    if (this.full) return;
    const login = this.#login;
    assert.equal(socket, login?.socket, `${type} before a welcome`);
    if (this.away) return;
    if (type === "ping") this.say("pong", parts[0], Math.floor(this.time * 256));
    if (type === "r") this.room?.receive(parts);
    if (type === "input") this.#input(login, parts);
    if (type === "call") this.#call(login, parts);
    if (type === "send" && parts[0]) this.reliable(3, parts[0], ...this.answer(parts[1], parts[2]));
  }

  #mint(name) {
    const token = randomBytes(16).toString("hex");
    this.tokens.set(token, name);
    return token;
  }

  /** The answer of a server that has `tokens`; null if it does not know this one. */
  #profile({ action, token, name }) {
    const { characters } = this.account;
    if (action === "log_in") return { token: this.#mint(name), name, characters };
    if (!this.tokens.has(token)) return null;
    const profile = { name: this.tokens.get(token), characters };
    if (action === "log_out" || action === "delete") this.tokens.delete(token);
    return profile;
  }

  #account(socket, request) {
    if (this.refuse) return socket.closeFromServer(this.refuse, "not today");
    if (!this.account) return;
    const answer = this.tokens ? this.#profile(request) : this.account;
    if (!answer) return socket.closeFromServer(4002, "unknown");
    socket.toClient(encode(["account", answer]));
    socket.closeFromServer(1000);
  }

  #hello(socket, { token, stream }) {
    if (this.refuse) return socket.closeFromServer(this.refuse, "not today");
    if (token && this.tokens?.has(token) === false) return socket.closeFromServer(4002, "unknown");
    if (this.full) return socket.toClient(encode(["waiting"]));
    if (stream === undefined) {
      this.stream++;
      this.#replies.clear();
    }
    this.welcome(socket, token ? null : this.tokens ? this.#mint(null) : "secret");
  }

  #input(login, [seq, tick, x, y, facing, jump, ability]) {
    assert.equal(seq, ++login.seq);
    assert.ok([tick, x, y, facing].every(Number.isInteger));
    assert.ok(Math.hypot(x, y) < 1001 && facing >= 0 && facing < 256);
    login.inputs.push({ seq, tick, direction: { x, y }, facing, jump, ability });
  }

  #call(login, [seq, ack, name, args]) {
    assert.ok(seq - ack >= 1 && seq - ack <= 64, `seq ${seq}, ack ${ack}`);
    if (!this.#replies.has(seq)) {
      assert.equal(seq, this.#replies.size + 1);
      this.#replies.set(seq, this.answer(name, args));
      this.ran.push(args);
    }
    login.unreplied.push(seq);
  }

  #runTick() {
    this.#sim.at((this.#startedAt += TICK_MS) + TICK_MS, () => this.#runTick());
    const login = this.#login;
    if (this.away) return;
    this.tick++;
    if (!login) return;
    this.#move(login);
    this.eachTick(this.tick);
    this.path.set(this.tick, this.body.position);
    for (const seq of this.holdReplies ? [] : login.unreplied.splice(0)) {
      this.reliable(2, seq, ...this.#replies.get(seq));
    }
    if (this.tick % this.frameTicks === 0) this.#sendFrame(login);
  }

  #move(login) {
    const context = { terrain: this.terrain, tick: this.tick, ticksPerSecond: 1000 / TICK_MS };
    let jump = false;
    while (login.inputs[0]?.tick <= this.tick) {
      const input = login.inputs.shift();
      Object.assign(login, { ack: input.seq, direction: input.direction, heldAt: this.tick });
      this.facing = input.facing;
      jump ||= input.jump;
      if (input.ability !== undefined) this.#useAbility(login, input, context);
      if (input.tick === this.tick) continue;
      this.lateInputs++;
      login.ownDue = true;
    }
    if (this.tick - login.heldAt >= 2500 / TICK_MS && (login.direction.x || login.direction.y)) {
      Object.assign(login, { direction: STILL, ownDue: true });
    }
    const intent = { direction: login.direction, jump };
    this.body = step(this.body, intent, this.movement, this.effects, context);
    const moving = this.body.walk.x !== 0 || this.body.walk.y !== 0;
    login.ownDue ||= moving && this.tick - login.ownAt >= 2000 / TICK_MS;
  }

  #useAbility(login, input, context) {
    const { name, move, cooldown } = ABILITIES[input.ability];
    login.ownDue = true;
    if (this.refusal) return this.reliable(4, this.tick, 0, "zonecast.refusal", [name, this.refusal]);
    assert.ok(this.tick >= (this.#cooldowns.get(input.ability) ?? 0), `${name} came too soon`);
    this.#cooldowns.set(input.ability, this.tick + cooldown);
    Object.assign(this, start(move, this, input, this.movement, context));
    if (move.blink) this.snaps++;
  }

  #sendFrame(login) {
    const bin = (bytes) => (bytes.length > 0 ? Uint8Array.from(bytes) : null);
    const lanes = [
      bin(login.motion.splice(0)),
      bin(login.reliable.splice(0, this.reliableBytes)),
      login.expiring.length > 0 ? login.expiring.splice(0) : null,
      login.ownDue ? this.#own(login) : null,
      null,
      bin(login.crowd.splice(0)),
      bin(login.chunks.splice(0, this.reliableBytes)),
    ];
    while (lanes.at(-1) === null) lanes.pop();
    if (lanes.length === 0 && this.tick + this.frameTicks - login.frameAt <= 5) return;
    this.say(this.tick - login.frameAt, ...lanes);
    login.frameAt = this.tick;
  }

  #own(login) {
    Object.assign(login, { ownDue: false, ownAt: this.tick });
    const { position, walk, push, rise } = this.body;
    const body = [position.x, position.y, position.z, walk.x, walk.y, push.x, push.y, rise];
    const held = [login.direction.x, login.direction.y, this.facing, this.snaps];
    const { fractions, ...movement } = this.movement;
    const left = (until) => Math.max(until - this.tick, 0);
    const cooldowns = Array.from(this.#cooldowns, ([index, ready]) => [index, left(ready)]);
    const { dash } = this.effects;
    const dashing = dash && [dash.velocity.x, dash.velocity.y, left(dash.until)];
    const rest = [this.lateInputs % 256, fractions, cooldowns, dashing];
    return [0, login.ack, ...body, ...held, ...Object.values(movement), ...rest];
  }
}
