// `t`: the types of fields, commands, mail and events. The server checks values against them, and `tsc` checks code.

import type { Id, Point, Tick } from "./units.js";

export type Visibility = "public" | "owner" | "server";

/** A type as libs/scripting/src/types.rs reads it. */
type Description = string | Record<string, unknown>;

/** A type whose values are `T`. As a field of an entity, `V` says who is sent it. */
export class Type<T, V extends Visibility = "server"> {
  constructor(
    readonly description: Description,
    readonly initial: T,
    readonly visibility = "server" as V,
    readonly isSaved = true,
    readonly hasDefault = false,
  ) {}

  /** What a field starts as, and what an object that lacks this member has. Without it, a field starts empty or 0. */
  default(value: T): Type<T, V> {
    return new Type(this.description, value, this.visibility, this.isSaved, true);
  }

  /** Everyone who sees the entity is sent this field. */
  public(): Type<T, "public"> {
    return new Type(this.description, this.initial, "public", this.isSaved, this.hasDefault);
  }

  /** The entity's own player is sent this field. */
  owner(): Type<T, "owner"> {
    return new Type(this.description, this.initial, "owner", this.isSaved, this.hasDefault);
  }

  /** This field goes back to its default after a restart or a logout. */
  unsaved(): Type<T, V> {
    return new Type(this.description, this.initial, this.visibility, false, this.hasDefault);
  }
}

/** A type, or an object of them, which stands for `t.object`. */
export type Spec = Type<unknown, Visibility> | Specs;
export interface Specs {
  readonly [name: string]: Spec;
}

/** The values of a type. */
export type Value<S> = S extends { readonly initial: infer T; readonly description: Description }
  ? T
  : { -readonly [K in keyof S]: Value<S[K]> };

type Variant<S> = { [N in keyof S]: Value<S[N]> extends null ? N : { [K in N]: Value<S[N]> } }[keyof S];

/** How far in the past a player saw the world. `ctx.asSeen().lag` gives one. */
export type Lag = Uint8Array;

/** Whom a player talks to. */
export type Channel = "nearby" | "party" | "world" | { player: string } | { group: string };

/** How a match went for one player. */
export interface Played<Entry, Result> {
  /** The match, as its recording is named. */
  id: string;
  /** The characters who started it, by seat. */
  players: Id[];
  seat: number;
  entry: Entry;
  result: Result;
  /** Whether this player was there at the end. */
  stayed: boolean;
  flags: string[];
}

type Offer<Goods> = { readonly number: number; readonly goods: Goods } | null;

/** One entity's side of its trades. Only `ctx.trade` changes it. docs/guide/trading.md explains each part. */
export interface Trade<Goods> {
  readonly table: {
    readonly with: Id;
    readonly mine: Offer<Goods>;
    readonly theirs: Offer<Goods>;
    readonly confirmed: boolean;
    readonly they_confirmed: boolean;
    readonly paid: boolean;
  } | null;
  readonly ended: { readonly with: Id; readonly offer: number; readonly how: string; readonly cause: string | null } | null;
  readonly owed: { readonly goods: Goods; readonly bought: [Id, Goods] | null } | null;
  readonly offers: number;
}

/** What a player does in a trade. */
export type TradeStep<Goods> = { offer: { to: Id; goods: Goods } } | { confirm: { offer: number } } | "cancel";

export class TradeType<Goods> extends Type<Trade<Goods>, "owner"> {
  constructor(readonly goods: Type<Goods>) {
    const offer = t.optional({ number: t.u53, goods });
    const flags = { confirmed: t.bool, they_confirmed: t.bool, paid: t.bool };
    const whole = t.object({
      table: t.optional({ with: t.id, mine: offer, theirs: offer, ...flags }),
      ended: t.optional({ with: t.id, offer: t.u53, how: t.string, cause: t.optional(t.string) }),
      owed: t.optional({ goods, bought: t.optional(t.tuple(t.id, goods)) }),
      offers: t.u53,
    });
    super(whole.description, whole.initial as Trade<Goods>, "owner");
  }
}

/** More than fits in any field. */
const UNLIMITED = 1 << 20;

export function typeOf<S extends Spec>(spec: S): Type<Value<S>, Visibility> {
  if (spec instanceof Type) return spec as Type<Value<S>, Visibility>;
  if (typeof spec !== "object" || spec === null) {
    const given = typeof spec === "function" ? `t.${(spec as () => void).name} without its arguments` : String(spec);
    throw new TypeError(`expected a type, such as t.u32, and not ${given}`);
  }
  const initial = Object.entries(spec).map(([name, member]) => [name, typeOf(member).initial]);
  return new Type({ object: membersOf(spec) }, Object.fromEntries(initial));
}

/** For a type that is a part of another, or of a message. */
function partOf<S extends Spec>(spec: S): Type<Value<S>, Visibility> {
  const type = typeOf(spec);
  if (type.visibility === "server" && type.isSaved) return type;
  throw new TypeError("only a whole field can be public, the owner's or unsaved, as in t.object({ … }).public()");
}

export function membersOf(specs: Specs): object[] {
  return Object.entries(specs).map(([name, spec]) => {
    const { description, hasDefault, initial } = partOf(spec);
    return { name, type: description, default: hasDefault ? initial : null };
  });
}

/** A whole number from `least` to `most`. */
const int = (least: number, most: number): Type<number> =>
  new Type({ int: [least, most] }, Math.min(most, Math.max(least, 0)));

/** Text of up to `most` characters. */
const text = (most: number): Type<string> => new Type({ text: most }, "");

/** An object with these members. */
const object = <S extends Specs>(members: S): Type<Value<S>> => typeOf(members) as Type<Value<S>>;

/** A list with one value of each of these types. */
function tuple<const S extends Spec[]>(...items: S): Type<{ -readonly [I in keyof S]: Value<S[I]> }> {
  const types = items.map(partOf);
  return new Type({ tuple: types.map((it) => it.description) }, types.map((it) => it.initial) as never);
}

/** One of several: `"name"` for a `t.none`, or else `{ name: contents }`. A field starts as the first. */
function variant<S extends Specs>(choices: S): Type<Variant<S>> {
  const [first] = Object.entries(choices);
  if (!first) throw new TypeError("there has to be something to choose from");
  const { description, initial } = typeOf(first[1]);
  return new Type({ variant: membersOf(choices) }, (description === "none" ? first[0] : { [first[0]]: initial }) as never);
}

/** A list of up to `most` values. */
const list = <S extends Spec>(item: S, most = UNLIMITED): Type<Value<S>[]> =>
  new Type({ list: [partOf(item).description, most] }, []);

const none = new Type<null>("none", null);
const bool = new Type<boolean>("bool", false);
const string = text(UNLIMITED);
const i32 = int(-(2 ** 31), 2 ** 31 - 1);
const u53 = int(0, Number.MAX_SAFE_INTEGER);

/** The types that the server can check, save and send. A value outside its type fails the handler that made it. */
export const t = {
  /** For a command, mail or event that carries nothing. */
  none,
  bool,
  u8: int(0, 255),
  u16: int(0, 65_535),
  u32: int(0, 2 ** 32 - 1),
  /** The largest whole numbers that JavaScript holds exactly. */
  u53,
  i16: int(-32_768, 32_767),
  i32,
  int,
  /** Any finite number. */
  float: new Type<number>("float", 0),
  string,
  text,
  bytes: new Type<Uint8Array>("bytes", new Uint8Array()),
  id: u53 as Type<Id>,
  /** It follows a change of the tick rate, as a plain number would not. */
  tick: new Type<Tick>("tick", 0),
  point: tuple(i32, i32) as Type<Point>,
  lag: new Type<Lag>("bytes", new Uint8Array()),
  /** Anything, unchecked. */
  any: new Type<unknown>("any", null),
  /** That, or `null`. */
  optional: <S extends Spec>(inner: S): Type<Value<S> | null> => new Type({ optional: partOf(inner).description }, null),
  list,
  tuple,
  object,
  /** An object with any keys, such as names or ids. */
  record: <S extends Spec>(value: S): Type<Record<string, Value<S>>> => new Type({ record: partOf(value).description }, {}),
  /** One of these words. A field starts as the first. */
  oneOf: <const Word extends string>(...words: Word[]): Type<Word> =>
    variant(Object.fromEntries(words.map((word) => [word, none]))) as Type<Word>,
  variant,
  /** For a command that leads to `ctx.say`. */
  channel: variant({ nearby: none, party: none, world: none, player: string, group: string }) as Type<Channel>,
  /** For mail that has a match's result. */
  played: <E extends Spec, R extends Spec>(entry: E, result: R): Type<Played<Value<E>, Value<R>>> =>
    object({ id: string, players: list(u53), seat: u53, entry, result, stayed: bool, flags: list(string) }),
  /** For mail that says a player has been given a seat in a match, or has lost it. */
  seating: object({ id: string, is_seated: bool }),
  /** The field that a kind needs to trade these goods. Its player is sent it. */
  trade: <S extends Spec>(goods: S): Type<Trade<Value<S>>, "owner"> => new TradeType(typeOf(goods) as Type<Value<S>>),
  /** For a command that leads to `ctx.trade`. */
  tradeStep: <S extends Spec>(goods: S): Type<TradeStep<Value<S>>> =>
    variant({ cancel: none, offer: { to: u53, goods }, confirm: { offer: u53 } }) as Type<TradeStep<Value<S>>>,
};
