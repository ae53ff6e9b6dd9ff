// `ctx`: what a handler can read and do. It is Rust's `Context`, by way of the functions in `engine.ts`.

import type { Audience, Booking, Found, Other, Ranked, Ray, Returned } from "./engine-types.js";
import type { Engine } from "./engine.js";
import { hostOf } from "./host.js";
import { type AnyKind, type Body, nameOf, type PublicOf, type StateOf } from "./kind.js";
import type { Channel, Lag, TradeStep } from "./types.js";
import type { Group, Id, Point, Tick } from "./units.js";

export type { Found, Other, Ranked, Ray, Returned };

const host = hostOf<Engine>();

/** The values of a game's commands, replies, mail and events, by name. */
export interface Messages {
  commands: object;
  replies: object;
  mail: object;
  events: object;
}

/** A message's contents as an argument, which one that has none leaves out. */
export type Given<T> = [T] extends [null] ? [] : [data: T];

/** One of the messages `All`, as `["name", contents]`. */
export type Message<All> = { [N in keyof All]: [name: N, ...data: Given<All[N]>] }[keyof All] & [PropertyKey, unknown?];

/** The world as one player saw it at one moment. */
export class Seen {
  readonly #lag: Lag | null;

  constructor(lag: Lag | null) {
    this.#lag = lag;
  }

  /** How far in the past this is. A projectile keeps it in a `t.lag` field, for `ctx.asSeen`. */
  get lag(): Lag {
    return host("lag", [this.#lag]);
  }

  /** Where the player saw its own character. */
  get origin(): Point {
    return host("origin", [this.#lag]);
  }

  /** Shoots from the origin towards `target`, for `range` or until a wall or a body stops it. */
  ray(target: Point, range: number): Ray {
    return host("ray", [this.#lag, target, range]);
  }

  /** The bodies that touch a circle, nearest first. A wall between one and the centre shields it. */
  circle(centre: Point, radius: number): Other[] {
    return host("circle", [this.#lag, centre, radius]);
  }

  /** The bodies that touch a cone from the origin towards `target`, nearest first. `degrees` is its whole opening. */
  cone(target: Point, range: number, degrees: number): Other[] {
    return host("cone", [this.#lag, target, range, degrees]);
  }

  /** Checks a client's claim to have hit `victim` at `point`, within `range` and with no wall between. */
  confirms(victim: Id, point: Point, range: number): boolean {
    return host("confirms", [this.#lag, victim, point, range]);
  }
}

/** Seeded random numbers. `Math.random` draws from the same. */
const random = {
  /** A whole number from `least` to `most`, both included. */
  range: (least: number, most: number): number => host("range", [least, most]),
  /** True `percent` times in a hundred. */
  chance: (percent: number): boolean => host("range", [0, 99]) < percent,
};

/**
 * A handler's access to the world. Nothing takes effect unless the handler returns. Queries see the world as it was at
 * the end of the last tick. Lengths are in millimetres and times in milliseconds, and fractions of them are rounded.
 */
export class Context<M extends Messages, Reply = unknown> {
  readonly random = random;

  // Time

  /** This entity's id. */
  get id(): Id {
    return host("id", []);
  }

  /** What this character's player called it. */
  get name(): string {
    return host("name", []);
  }

  /** The tick being run. */
  get now(): Tick {
    return host("now", []);
  }

  /** The first tick that is at least `delay` from now. */
  tickAfter(delay: number): Tick {
    return host("tick_after", [delay]);
  }

  /** The time of day in seconds since 1970, UTC. Unlike ticks, it runs on while the world is down. */
  get unixTime(): number {
    return host("unix_time", []);
  }

  /** Gives this entity mail after `delay`. Timers are saved, and stand still while the world is down. */
  after<N extends keyof M["mail"]>(delay: number, mail: N, ...data: Given<M["mail"][N]>): void {
    host("after", [delay, [mail, data[0]]]);
  }

  /** Like `after`, for a timer that can be cancelled. It takes the place of any other of this name. */
  setTimer<N extends keyof M["mail"]>(name: string, delay: number, mail: N, ...data: Given<M["mail"][N]>): void {
    host("set_timer", [name, delay, [mail, data[0]]]);
  }

  /** Like `setTimer`, but it rings again after each `period`, even if its handler refuses. */
  every<N extends keyof M["mail"]>(name: string, period: number, mail: N, ...data: Given<M["mail"][N]>): void {
    host("every", [name, period, [mail, data[0]]]);
  }

  /** Stops the timer of this name, if there is one. */
  cancelTimer(name: string): void {
    host("cancel_timer", [name]);
  }

  // Mail

  /** Where the mail being handled came from; `null` for timers, and in other handlers. */
  get sender(): Id | null {
    return host("sender", []);
  }

  /** In a `returned` handler, why the mail has come back. */
  get whyReturned(): Returned | null {
    return host("why_returned", []);
  }

  /**
   * Sends mail that is handled exactly once, across crashes too. It waits for a character who is offline. If it is
   * refused, or its recipient is gone, it comes back to this entity's `returned` handler of that name.
   */
  send<N extends keyof M["mail"]>(to: Id, mail: N, ...data: Given<M["mail"][N]>): void {
    host("send", [to, [mail, data[0]]]);
  }

  /** Sends mail that matters only now, such as damage. It is dropped if it cannot be handled at once. */
  signal<N extends keyof M["mail"]>(to: Id, mail: N, ...data: Given<M["mail"][N]>): void {
    host("signal", [to, [mail, data[0]]]);
  }

  /** Like `send`, but what comes back is `otherwise`, or nothing. */
  sendTo(to: Id, mail: Message<M["mail"]>, otherwise?: Message<M["mail"]>): void {
    host("send_to", [to, [mail[0], mail[1]], otherwise ? [otherwise[0], otherwise[1]] : null]);
  }

  /** Like `sendTo`, and the command being handled returns what the recipient replies, or is refused for its reason. */
  forward(to: Id, mail: Message<M["mail"]>, otherwise?: Message<M["mail"]>): void {
    host("forward", [to, [mail[0], mail[1]], otherwise ? [otherwise[0], otherwise[1]] : null]);
  }

  /** Sets what the command being handled returns. In mail's handler, it answers a forwarded command or a route. */
  reply(value: Reply): void {
    host("reply", [value]);
  }

  /** Asks one of the game's `services`, once this tick is on disk. The answer arrives as mail, exactly once. */
  ask(service: string, request: unknown): void {
    host("ask", [service, request]);
  }

  /** Takes a step in a trade, once this handler has returned. If that is refused, so is the handler. */
  trade(step: TradeStep<unknown>): void {
    host("trade", [step]);
  }

  // Moving

  get position(): Point {
    return host("position", []);
  }

  /** How high above the ground its feet are. */
  get height(): number {
    return host("height", []);
  }

  /** Where it looks, as a direction that is 1,000 long. */
  get facing(): Point {
    return host("facing", []);
  }

  /** How far it goes in a second, judged by its last step. */
  get velocity(): Point {
    return host("velocity", []);
  }

  /** Where it was spawned. */
  get home(): Point {
    return host("home", []);
  }

  /** The name of the map that it is on. */
  get map(): string {
    return host("map", []);
  }

  /** Walks at top speed in `direction`, until told otherwise. `[0, 0]` stops. */
  walk(direction: Point): void {
    host("walk", [toDirection(direction)]);
  }

  /**
   * Walks around walls to `point`, and then gets `onWalked`. For a character this is
   * click-to-move, and the hook runs only if there is no way.
   */
  walkTo(point: Point): void {
    host("walk_to", [point]);
  }

  /** Keeps within `distance` of another entity, until that is lost or over `range` away. A character cannot. */
  follow(other: Id, distance: number, range?: number): void {
    if (range === undefined) host("follow", [other, distance]);
    else host("follow_within", [other, distance, range]);
  }

  /** The entity that this one follows. */
  get following(): Id | null {
    return host("following", []);
  }

  /** Goes to an entrance of a map, or to any of its starts, at the end of this tick. Refuses if there is none. */
  travel(map: string, entrance = ""): void {
    host("travel", [map, entrance]);
  }

  face(direction: Point): void {
    host("face", [toDirection(direction)]);
  }

  /** Shoves the body about `distance` in `direction`, over the next half second. */
  push(direction: Point, distance: number): void {
    host("push", [toDirection(direction), distance]);
  }

  /** Moves the body to `to` at once, or to the nearest place where it can stand. */
  teleport(to: Point): void {
    host("teleport", [to]);
  }

  /** One of the map's starting points, at random. */
  startPoint(): Point {
    return host("start_point", []);
  }

  /** Gives this entity its kind's body with these changes, such as `{ speed: 0 }`. `{}` puts that back. */
  setBody(changes: Body): void {
    host("set_body", [changes]);
  }

  /** Walks at `percent` of its speed for a time. Effects of different names multiply. */
  modifySpeed(name: string, percent: number, lasts: number): void {
    host("modify_speed", [name, percent, lasts]);
  }

  /** Ends the speed effect of this name, and returns whether it was on. */
  cancelSpeed(name: string): boolean {
    return host("cancel_speed", [name]);
  }

  // Looking

  /** The other entities within `radius`, nearest first: all, or those of one kind. */
  nearby(radius: number, kind?: AnyKind): Other[] {
    return host("nearby", [radius, kind ? nameOf(kind) : null]);
  }

  /** The entity with this id, if it is on this map and within `range`, which is 64 m at most. */
  find(id: Id, range?: number): Other | null {
    return range === undefined ? host("find", [id]) : host("find_within", [id, range]);
  }

  /** Another entity's public fields, if it is of this kind and `find` finds it or it has no body. */
  read<K extends AnyKind>(kind: K, id: Id): PublicOf<K> | null {
    return host("read", [nameOf(kind), id]) as PublicOf<K> | null;
  }

  /** The first 100 of all characters by a field that is in the game's `rankings`. */
  ranking(field: string): Ranked[] {
    return host("ranking", [field]);
  }

  /** The one character that has this name, online or not. */
  findCharacter(name: string): Found | null {
    return host("find_character", [name]);
  }

  /** Whether any character has this name. */
  isCharacterName(name: string): boolean {
    return host("is_character_name", [name]);
  }

  distanceTo(point: Point): number {
    return host("distance_to", [point]);
  }

  /** Whether no wall or solid stands between this entity and `point`. */
  canSee(point: Point): boolean {
    return host("can_see", [point]);
  }

  /** Whether `point` is inside a landmark with this tag. */
  isWithin(tag: string, point: Point): boolean {
    return host("is_within", [tag, point]);
  }

  /** The world as the player saw it on giving this command, for judging shots; or as one with this `lag` sees it now. */
  asSeen(lag?: Lag): Seen {
    return new Seen(lag ?? null);
  }

  // Spawning

  /** Makes an entity at `at`, or at the nearest place where it can stand. Fields that are not given have their defaults. */
  spawn<K extends AnyKind>(kind: K, at: Point, state: Partial<StateOf<K>> = {}): Id {
    return host("spawn_after", [0, nameOf(kind), state, at]);
  }

  /** Like `spawn`, but nobody sees or finds the entity until `delay` has passed. */
  spawnAfter<K extends AnyKind>(delay: number, kind: K, at: Point, state: Partial<StateOf<K>> = {}): Id {
    return host("spawn_after", [delay, nameOf(kind), state, at]);
  }

  /** Like `spawn`, on a shared map. Refuses if there is none of that name. */
  spawnOn<K extends AnyKind>(map: string, kind: K, at: Point, state: Partial<StateOf<K>> = {}): Id {
    return host("spawn_on", [map, nameOf(kind), state, at]);
  }

  /** Removes this entity for good, with its timers. */
  despawn(): void {
    host("despawn", []);
  }

  /** Despawns this entity, and has a successor appear at its `home` after `delay`. */
  respawn<K extends AnyKind>(delay: number, kind: K, state: Partial<StateOf<K>> = {}): void {
    host("respawn", [delay, nameOf(kind), state]);
  }

  /** The world's one entity of a kind that is a singleton. */
  the(kind: AnyKind): Id {
    return host("the", [nameOf(kind)]);
  }

  // Building

  /** Spawns an entity exactly at `at`, or refuses as `checkRoom` does. */
  build<K extends AnyKind>(kind: K, at: Point, state: Partial<StateOf<K>> = {}): Id {
    return host("build", [nameOf(kind), state, at]);
  }

  /** Refuses if an entity of this kind would be off the map, in a wall or on something solid at `at`. */
  checkRoom(kind: AnyKind, at: Point): void {
    host("check_room", [nameOf(kind), at]);
  }

  /** Makes this entity solid where it stands, or lets everything through it, from the next tick on. */
  setSolid(isSolid: boolean): void {
    host("set_solid", [isSolid]);
  }

  /** While this entity is solid, the members of a group still walk through it. `null` ends that. */
  letThrough(group: Group | null): void {
    host("let_through", [group]);
  }

  /** The kind of tile at a point, or `""`. */
  tileAt(point: Point): string {
    return host("tile_at", [point]);
  }

  /** The middle of the tile at a point, which is where to build so that things line up. */
  tileCentre(point: Point): Point {
    return host("tile_centre", [point]);
  }

  /** Makes the tile at a point one of this kind, from the next tick on. Refuses where that cannot be. */
  setTile(point: Point, kind: string): void {
    host("set_tile", [point, kind]);
  }

  /** Like `setTile`, if the tile is `old`. This entity then gets `result(true)`, or `result(false)` if another was first. */
  replaceTile(point: Point, old: string, kind: string, result: (isChanged: boolean) => Message<M["mail"]>): void {
    const [changed, kept] = [result(true), result(false)];
    host("replace_tile", [point, old, kind, [changed[0], changed[1]], [kept[0], kept[1]]]);
  }

  // Players

  /** Sends players an event that waits its turn and arrives once. It is not saved. */
  emit<N extends keyof M["events"]>(to: Audience, event: N, ...data: Given<M["events"][N]>): void {
    host("emit", [to, [event, data[0]]]);
  }

  /** Like `emit`, for an event of up to 200 bytes that is only worth showing now. */
  flash<N extends keyof M["events"]>(to: Audience, event: N, ...data: Given<M["events"][N]>): void {
    host("flash", [to, [event, data[0]]]);
  }

  /** Names up to 16 entities that this character's player is shown accurately, however large the crowd. */
  mark(entities: Id[]): void {
    host("mark", [entities]);
  }

  /** Has this character say a line, as the event `chat`. Refuses one that is too long or too soon. */
  say(to: Channel, text: string): void {
    host("say", [to, text]);
  }

  /** Whether an operator has muted this character. */
  get isMuted(): boolean {
    return host("is_muted", []);
  }

  /** Puts this character in a group, until it leaves. That is saved. */
  joinGroup(group: Group): void {
    host("join_group", [group]);
  }

  leaveGroup(group: Group): void {
    host("leave_group", [group]);
  }

  /** Whether this character has joined a group, or has it as its party. */
  isIn(group: Group): boolean {
    return host("is_in", [group]);
  }

  /** Sets the group with which this character shares private maps and party chat. */
  setParty(party: Group | null): void {
    host("set_party", [party]);
  }

  get party(): Group | null {
    return host("party", []);
  }

  /** Hides this entity from every player who is in none of `groups`. */
  showOnlyTo(groups: Group[]): void {
    host("show_only_to", [groups]);
  }

  showToAll(): void {
    host("show_to_all", []);
  }

  /** Keeps this character in the world for at least `span`, even if its player leaves. */
  linger(span: number): void {
    host("linger", [span]);
  }

  // Matches

  /** Sends this character's player to a room, with `entry`. It gets the room's result or else `otherwise`, exactly once. */
  book(room: string, how: Booking, otherwise: Message<M["mail"]>, entry: unknown = null): void {
    host("book", [room, how, [otherwise[0], otherwise[1]], entry]);
  }

  /** Lets this character's player watch the match that `player` is in. */
  watch(player: Id): void {
    host("watch", [player]);
  }

  /** Takes this character's player out of what it waits for, plays or watches. */
  leaveRoom(): void {
    host("leave_room", []);
  }
}

/** Rounding would turn a short direction, such as `[Math.cos(angle), Math.sin(angle)]`. */
function toDirection(direction: Point): Point {
  if (!Array.isArray(direction)) throw new TypeError(`a direction is [x, y], and not ${JSON.stringify(direction)}`);
  const [x, y] = direction;
  return Math.abs(x) + Math.abs(y) < 1000 ? [x * 1000, y * 1000] : direction;
}
