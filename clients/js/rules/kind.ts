// A kind of entity: its state, its body and its handlers.

import type { Context, Messages } from "./context.js";
import type { Specs, Trade, Value, Visibility } from "./types.js";
import type { Id, Point } from "./units.js";

/** An upright cylinder and the way it moves. The default is a person, who walks 5 m a second. */
export interface Body {
  /** From 50 to 8,000. The default is 400. */
  radius?: number;
  /** While it is solid, it is a box of this width and depth. */
  rectangle?: Point;
  height?: number;
  /** How far it walks in a second. */
  speed?: number;
  /** How much its speed can change in a second. The default, 0, changes it at once. */
  acceleration?: number;
  /** Its upward speed at the start of a jump, and how much of that it loses in a second. */
  jump?: { speed: number; gravity: number };
  /** Whether it stops bodies, shots, sight and paths, as a wall does. A solid body does not move. */
  solid?: boolean;
  /** Whether shots can hit it. */
  hittable?: boolean;
  /** Whether it avoids other bodies that have this. */
  keepingApart?: boolean;
  /** Whether water, ice and currents leave it alone. */
  flying?: boolean;
}

/** `"none"` is for a kind that is on no map. So is `"everywhere"`, and every player is sent its public fields. */
export type Presence = Body | "none" | "everywhere";

/** Something that a player does to its character's motion. The page starts one with `world.use`, and predicts it. */
export type Ability = (
  | { dash: number; lasts: number }
  | { blink: number }
  | { doubleJump: number }
  | { sprint: number; lasts: number }
  | { root: true; lasts: number }
) & {
  /** How long after it has started it can start again. */
  cooldown?: number;
  /** A public or owner's field, and how much of it this takes. */
  cost?: [field: string, amount: number];
};

/** How a walk ended. */
export type Walked = "arrived" | "blocked" | "lost";

/** A part of a map. */
export interface Area {
  tag: string;
  name: string;
}

/** `me` is the entity's state. What a handler leaves there is checked against its types, and saved. */
export type Handler<State, Ctx, Data = void, Result = void> = (me: State, ctx: Ctx, data: Data) => Result;

type Handlers<State, Ctx, All> = { [N in keyof All]?: Handler<State, Ctx, All[N]> };
type GoodsOf<State> = { [K in keyof State]: State[K] extends Trade<infer Goods> ? Goods : never }[keyof State];

export interface Trader<State, Ctx, Goods> {
  /** Takes `goods` away, or refuses if they are not all there. A client chose them. */
  pay(me: State, goods: Goods): void;
  /** Adds `goods`, or refuses if there is no room. */
  receive(me: State, goods: Goods): void;
  /** Refuses if another may not open a trade with this entity. */
  onInvited?: Handler<Readonly<State>, Ctx, Id>;
  /** The other side has made or changed its offer. Refusing ends the trade. */
  onOffer?: Handler<State, Ctx, Id>;
  /** Runs once on each side of a finished trade. */
  onTraded?: Handler<State, Ctx, { with: Id; paid: Goods; received: Goods }>;
}

export interface EntityOptions<M extends Messages, S extends Specs, P extends Presence> {
  state?: S;
  body?: P | Presence;
  /** Whether the world always has exactly one, which `ctx.the` finds. It is on no map. */
  singleton?: boolean;
  /** How near a player has to come for `onNear`, up to 64 m. */
  senses?: number;
  /** For mail and timers. Mail that has no handler here is refused. */
  mail?: Handlers<Value<S>, Context<M>, M["mail"]>;
  /** For its own mail that has come back. Without a handler, that is saved for the operator. */
  returned?: Handlers<Value<S>, Context<M>, M["mail"]>;
  /** Lets it trade. Its state needs a `t.trade` field. */
  trade?: Trader<Value<S>, Context<M>, GoodsOf<Value<S>>>;
  /** Runs once in its life, when it is made. */
  onSpawn?: Handler<Value<S>, Context<M>>;
  /** A player has come within its `senses`. */
  onNear?: Handler<Value<S>, Context<M>, Id>;
  /** That player has gone again. */
  onFar?: Handler<Value<S>, Context<M>, Id>;
  /** `ctx.walkTo` or `ctx.follow` has come to an end. */
  onWalked?: Handler<Value<S>, Context<M>, Walked>;
}

export interface CharacterOptions<M extends Messages, S extends Specs>
  extends Omit<EntityOptions<M, S, Body>, "body" | "singleton"> {
  body?: Body;
  abilities?: Record<string, Ability>;
  /**
   * One for each command. Its arguments have been checked against their types, but a client chose them. One that is in
   * `replies` can return its reply.
   */
  commands: {
    [N in keyof M["commands"]]: N extends keyof M["replies"]
      ? Handler<Value<S>, Context<M, M["replies"][N]>, M["commands"][N], M["replies"][N] | void>
      : Handler<Value<S>, Context<M>, M["commands"][N]>;
  };
  /** The ability of this name starts. Refusing takes it back. */
  onAbility?: Handler<Value<S>, Context<M>, string>;
  /** It has come into the world. */
  onJoin?: Handler<Value<S>, Context<M>>;
  /** It is about to go offline. */
  onLeave?: Handler<Value<S>, Context<M>>;
  /** It has walked into an area. Refusing keeps it from passing a portal. */
  onEnter?: Handler<Value<S>, Context<M>, Area>;
  onExit?: Handler<Value<S>, Context<M>, Area>;
}

/** What `character` and `entity` return. */
export class Kind<Name extends string, S extends Specs, P extends Presence = Body> {
  /** These two are only types. */
  declare readonly fields: S;
  declare readonly presence: P;

  constructor(
    /** In saves, in maps and for pages. */
    readonly name: Name,
    /** `null` if Rust has its rules. */
    readonly options: object | null,
  ) {}

  /** Whether an entity that a query has found is of this kind. */
  is(other: { kind: string } | null | undefined): boolean {
    return other?.kind === this.name;
  }
}

export type AnyKind = Kind<string, Specs, Presence>;

export function nameOf(kind: AnyKind): string {
  if (kind instanceof Kind) return kind.name;
  throw new TypeError(`expected a kind, which \`entity\` or \`character\` has returned, and not ${JSON.stringify(kind)}`);
}

/** The state of a kind, as in `StateOf<typeof Player>`. */
export type StateOf<K extends AnyKind> = Value<K["fields"]>;

/** Those of a kind's fields that have this visibility. */
export type Visible<K extends AnyKind, V extends Visibility> = {
  -readonly [F in keyof K["fields"] as K["fields"][F] extends { visibility: V } ? F : never]: Value<K["fields"][F]>;
};

export type PublicOf<K extends AnyKind> = Visible<K, "public">;

/** In a game that has both languages, a kind whose rules are in Rust, so that scripts can spawn, find and read it. */
export function rustKind<const Name extends string, S extends Specs = Record<never, never>>(
  name: Name,
  _state?: S,
): Kind<Name, S> {
  return new Kind(name, null);
}
