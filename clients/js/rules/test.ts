// What a game's tests import, as "zonecast/rules/test". `zonecast test` runs them.

import type { Given, Messages } from "./context.js";
import { describe } from "./describe.js";
import { hostOf } from "./host.js";
import { type AnyKind, nameOf, type StateOf } from "./kind.js";
import type { Id, Point } from "./units.js";

/** What tools/testing/src/scripts.rs has. */
const host = hostOf<{
  tick(): void;
  run(span: number): void;
  elapsed(): number;
  join(name: string): Id;
  leave(player: Id): void;
  rejoin(player: Id): void;
  call(player: Id, command: PropertyKey, data: unknown): unknown;
  events(player: Id, name: PropertyKey): unknown[];
  walk(player: Id, direction: Point): void;
  use(player: Id, ability: string): void;
  sees(player: Id, other: Id): Point | null;
  send(to: Id, mail: PropertyKey, data: unknown): void;
  teleport(id: Id, to: Point): void;
  state(kind: string, id: Id): unknown;
  set(kind: string, id: Id, changes: object): void;
  place(map: string | null, kind: string, state: object, at: Point): Id;
  has(id: Id): boolean;
  all(kind: string): Id[];
  position(id: Id): Point;
  map(id: Id): string;
  request(method: string, target: string, headers: [string, string][], body: string): { status: number; body: string };
  requests(service: string): unknown[];
  answer(service: string, answers: unknown[]): void;
  set_unix_time(seconds: number): void;
  crash(): void;
  allow_throws(): void;
}>();

/** How much of the world's time `until` may take. */
const MAX_WAIT = 600_000;

/**
 * A game's world, with a gateway and real clients, on a simulated clock. Time passes only in its methods, far faster
 * than real time and the same on every run. A handler that throws fails the test.
 */
export class TestWorld<M extends Messages> {
  /** Runs one tick. */
  tick(): void {
    host("tick", []);
  }

  /** Runs ticks for `span`. */
  run(span: number): void {
    host("run", [span]);
  }

  /** Runs ticks until `condition` holds, for up to ten minutes of the world's time. Returns how long that took. */
  until(condition: () => unknown): number {
    const start = host("elapsed", []);
    while (!condition()) {
      if (host("elapsed", []) - start >= MAX_WAIT) throw new Error("the condition did not hold within ten minutes");
      this.tick();
    }
    return host("elapsed", []) - start;
  }

  /** Logs a new player in, and returns its character. Throws a `Refusal` if it is turned away. */
  join(name: string): Id {
    return host("join", [name]);
  }

  /** Closes a player's connection. Its character lingers, and then goes offline. */
  leave(player: Id): void {
    host("leave", [player]);
  }

  /** Logs a player who has left in again. */
  rejoin(player: Id): void {
    host("rejoin", [player]);
  }

  /** Has a player give a command, and runs ticks until it has the reply. Throws a `Refusal` if it is refused. */
  call<N extends keyof M["commands"]>(
    player: Id,
    command: N,
    ...data: Given<M["commands"][N]>
  ): N extends keyof M["replies"] ? M["replies"][N] : unknown {
    return host("call", [player, command, data[0]]) as never;
  }

  /** Takes the events of this name that a player has been told. */
  events<N extends keyof M["events"]>(player: Id, name: N): M["events"][N][] {
    return host("events", [player, name]) as never;
  }

  /** Has a player hold a direction. `[0, 0]` lets go. */
  walk(player: Id, direction: Point): void {
    host("walk", [player, direction]);
  }

  /** Has a player start one of its abilities. */
  use(player: Id, ability: string): void {
    host("use", [player, ability]);
  }

  /** Where another entity is on a player's screen, if it is. That is where to aim. */
  sees(player: Id, other: Id): Point | null {
    return host("sees", [player, other]);
  }

  /** Mails an entity, and runs the tick on which it arrives. */
  send<N extends keyof M["mail"]>(to: Id, mail: N, ...data: Given<M["mail"][N]>): void {
    host("send", [to, mail, data[0]]);
  }

  /** Moves an entity to a point of its map, and runs for half a second so that screens catch up. */
  teleport(id: Id, to: Point): void {
    host("teleport", [id, to]);
  }

  /** A copy of an entity's state, private fields included. */
  state<K extends AnyKind>(kind: K, id: Id): StateOf<K> {
    return host("state", [nameOf(kind), id]) as StateOf<K>;
  }

  /** Changes some of an entity's fields, and runs a tick. No handler runs for that. */
  set<K extends AnyKind>(kind: K, id: Id, changes: Partial<StateOf<K>>): void {
    host("set", [nameOf(kind), id, changes]);
  }

  /** Spawns an entity on the first map or on `map`, and runs a tick. */
  place<K extends AnyKind>(kind: K, at: Point, state: Partial<StateOf<K>> = {}, map?: string): Id {
    return host("place", [map ?? null, nameOf(kind), state, at]);
  }

  /** Whether an entity is in the world: spawned, not despawned, and not offline. */
  has(id: Id): boolean {
    return host("has", [id]);
  }

  /** The entities of a kind that are in the world, oldest first. */
  all(kind: AnyKind): Id[] {
    return host("all", [nameOf(kind)]);
  }

  /** Where an entity really is. */
  position(id: Id): Point {
    return host("position", [id]);
  }

  /** The name of the map that an entity is on. */
  map(id: Id): string {
    return host("map", [id]);
  }

  /** Makes a GET request to one of the game's routes, and runs ticks until it has the response. */
  get(target: string): { status: number; body: string } {
    return this.request("GET", target);
  }

  /** The same for any request. */
  request(method: string, target: string, headers: Record<string, string> = {}, body = ""): { status: number; body: string } {
    return host("request", [method, target, Object.entries(headers), body]);
  }

  /** Answers the requests that wait for a service, runs a tick, and returns how many there were. */
  answer<Request>(service: string, answer: (request: Request) => unknown): number {
    const requests = host("requests", [service]) as Request[];
    host("answer", [service, requests.map((request) => answer(request))]);
    return requests.length;
  }

  /** Sets the time of day, in seconds since 1970. It starts at noon on 1 January 2030. */
  setUnixTime(seconds: number): void {
    host("set_unix_time", [seconds]);
  }

  /** Kills the world and starts it again from its last commit. Returns once the players are back. */
  crash(): void {
    host("crash", []);
  }

  /** Goes on when a handler throws, as a real world does. It is for testing what is left afterwards. */
  allowThrows(): void {
    host("allow_throws", []);
  }
}

const tests: { name: string; game: unknown; body: (world: TestWorld<never>) => void }[] = [];

/** Adds a test, which is given a new world of `game`. Afterwards its ticks are replayed, and have to go the same way. */
export function test<M extends Messages>(name: string, game: M, body: (world: TestWorld<M>) => void): void {
  tests.push({ name, game, body: body as never });
}

/** Objects' keys are in order, so that equal values give equal text. */
function show(value: unknown): string {
  const sorted = (_: string, part: unknown): unknown => {
    if (typeof part === "bigint" || (typeof part === "number" && !Number.isFinite(part))) return `${part}n`;
    if (part instanceof Map || part instanceof Set) return [...part];
    if (typeof part !== "object" || part === null || Array.isArray(part)) return part;
    return Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1)));
  };
  return JSON.stringify(value, sorted) ?? "undefined";
}

export function assert(condition: unknown, message = "this does not hold"): asserts condition {
  if (!condition) throw new Error(message);
}

/** Compares lists and objects by what they hold. */
export function assertEqual<T>(actual: T, expected: NoInfer<T>): void {
  assert(show(actual) === show(expected), `expected ${show(expected)}, but it is ${show(actual)}`);
}

/** Fails unless `action` is refused, for a reason that has `reason` in it. */
export function assertRefused(action: () => unknown, reason = ""): void {
  try {
    action();
  } catch (error) {
    if (!(error instanceof Error) || error.name !== "Refusal") throw error;
    return assert(error.message.includes(reason), `it was refused for another reason: ${error.message}`);
  }
  throw new Error("it was not refused");
}

/** The functions that `zonecast test` calls. */
export const entryOf = (game: unknown): object => ({
  /** Every script is asked what it declares. */
  describe: (): object => describe({}, {}),
  names: (): string[] => tests.map((it) => it.name),
  run(index: number): void {
    assert(tests[index]?.game === game, "a test's game has to be the one that rules/main.ts exports");
    try {
      tests[index]?.body(new TestWorld());
    } catch (error) {
      // The engine takes a refusal for an answer, and would not say where it came from.
      if (error instanceof Error && error.name === "Refusal") error.name = "Refused";
      throw error;
    }
  },
});
