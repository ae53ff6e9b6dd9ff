// A game's own HTTP routes. A route is a plain function: the server stops it at each question to the world, and runs it
// again from the start once it has the answer.

import type { Given, Messages } from "./context.js";
import type { Ranked } from "./engine-types.js";
import { hostOf, Refusal } from "./host.js";
import { type AnyKind, nameOf } from "./kind.js";
import { type Spec, typeOf, type Value } from "./types.js";
import type { Id } from "./units.js";

/** What server/src/scripts/routes.rs has. */
const host = hostOf<{
  check(type: unknown, value: unknown): unknown;
  has_secret(header: string, variable: string): boolean;
  ask(to: Id, mail: PropertyKey, data: unknown): unknown;
  singleton(kind: string): Id;
  find_character(name: string): Id | null;
  ranking(field: string, skip: number, count: number): Ranked[];
  place_of(field: string, character: Id): Ranked | null;
}>();

/** A route's response. A route can also throw one. */
export class Response {
  readonly headers: [string, string][];

  /** Anything, of up to 1 MiB. */
  constructor(
    readonly status: number,
    mediaType: string,
    readonly body: string | Uint8Array,
  ) {
    this.headers = [["content-type", mediaType]];
  }

  static text(status: number, text: string): Response {
    return new Response(status, "text/plain; charset=utf-8", text);
  }

  static json(value: unknown, status = 200): Response {
    return new Response(status, "application/json", JSON.stringify(value ?? null));
  }

  withHeader(name: string, value: string): this {
    this.headers.push([name, value]);
    return this;
  }
}

/** An HTTP request. Anyone can send one, so check who has before acting on it. */
export class Request {
  /** Such as `GET`. */
  declare readonly method: string;
  /** What follows the `?`. */
  declare readonly query: Record<string, string | undefined>;
  /** By their names in lower case. */
  declare readonly headers: Record<string, string | undefined>;
  declare readonly body: string;
  /** Whom it came from. */
  declare readonly address: string | null;

  /** The first value of a header, in whatever letter case its name is. */
  header(name: string): string | undefined {
    return this.headers[name.toLowerCase()];
  }

  /** Whether a header is exactly the value of one of the server's environment variables, which is not empty. */
  hasSecret(header: string, variable: string): boolean {
    return host("has_secret", [header, variable]);
  }

  /** Its body, which has to be JSON of this type. If it is not, the route ends with status 400. */
  json<S extends Spec>(type: S): Value<S> {
    try {
      return host("check", [typeOf(type).description, JSON.parse(this.body)]) as Value<S>;
    } catch (error) {
      const isBad = error instanceof Refusal || error instanceof SyntaxError;
      throw isBad ? Response.text(400, `bad body: ${error.message}`) : error;
    }
  }
}

/** A route's access to the world. */
export class WorldClient<M extends Messages> {
  /** Sends an entity mail, and returns its reply once that is on disk. If it refuses, so does this: status 409. */
  ask<N extends keyof M["mail"]>(to: Id, mail: N, ...data: Given<M["mail"][N]>): unknown {
    return host("ask", [to, mail, data[0]]);
  }

  /** The world's one entity of a kind that is a singleton. */
  singleton(kind: AnyKind): Id {
    return host("singleton", [nameOf(kind)]);
  }

  /** The one character that has a name, online or not. */
  findCharacter(name: string): Id | null {
    return host("find_character", [name]);
  }

  /** Up to 1,000 places of one of the game's `rankings`, after the first `skip`. */
  ranking(field: string, skip: number, count: number): Ranked[] {
    return host("ranking", [field, skip, count]);
  }

  /** One character's place in that ranking. */
  placeOf(field: string, character: Id): Ranked | null {
    return host("place_of", [field, character]);
  }
}
