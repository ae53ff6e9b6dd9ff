// `rules`, with which a game starts. Messages are declared before the kinds, so that each kind can send any of them.

import type { Context, Messages } from "./context.js";
import { type Declared, Game, type GameOptions } from "./game.js";
import { type AnyKind, type Body, type CharacterOptions, type EntityOptions, Kind, type Presence } from "./kind.js";
import { type Specs, typeOf, type Value } from "./types.js";

type Nothing = Record<never, never>;
type MessagesOf<D extends Declared> = {
  [K in keyof Messages]: D[K] extends Specs ? { -readonly [N in keyof D[K]]: Value<D[K][N]> } : Nothing;
};

export interface Rules<M extends Messages> {
  /** Makes the kind that players play. */
  character<const Name extends string, S extends Specs = Nothing>(name: Name, options: CharacterOptions<M, S>): Kind<Name, S>;
  /** Makes any other kind. */
  entity<const Name extends string, S extends Specs = Nothing, const P extends Presence = Body>(
    name: Name,
    options: EntityOptions<M, S, P> & { body?: P },
  ): Kind<Name, S, P>;
  /** Makes the game. */
  game: {
    <Player extends AnyKind = never, Others extends AnyKind = never>(options: GameOptions<M, Player, Others>): Game<M, Player, Others>;
    /** This is only a type. */
    readonly messages?: M;
  };
}

/** The type of `ctx`, for a function that handlers call: `ContextOf<typeof game>`. */
export type ContextOf<G extends { messages?: Messages }> = Context<NonNullable<G["messages"]>>;

const ENTITY = ["state", "body", "senses", "mail", "returned", "trade", "onSpawn", "onNear", "onFar", "onWalked"];
const CHARACTER = [...ENTITY, "abilities", "commands", "onAbility", "onJoin", "onLeave", "onEnter", "onExit"];
const GAME = ["name", "player", "kinds", "maps", "serveTiles", "tiles", "showAreas", "tickRate", "rankings"];
const GAME_SERVER = ["oldestClient", "onLogin", "routes", "services", "rooms", "migrations"];

/** Nothing has run `tsc` on rules that are being loaded, and a misspelt name would be passed over in silence. */
function checkNames(what: string, given: object | undefined, known: string[]): void {
  const unknown = Object.keys(given ?? {}).find((name) => !known.includes(name));
  if (unknown !== undefined) throw new TypeError(`there is no ${what} \`${unknown}\`, only: ${known.join(", ")}`);
}

/** Declares a game's messages, and returns the functions that make its kinds and the game itself. */
export function rules<D extends Declared>(declared: D): Rules<MessagesOf<D>> {
  checkNames("sort of message", declared, ["commands", "replies", "mail", "events"]);
  Object.values(declared).forEach(typeOf);
  const [commands, mail] = [declared.commands, declared.mail].map((all) => Object.keys(all ?? {})) as [string[], string[]];
  checkNames("command", declared.replies, commands);

  function kind(name: string, options: { state?: Specs; mail?: object; returned?: object }, known: string[]): never {
    checkNames("option", options, known);
    checkNames("mail", { ...options.mail, ...options.returned }, mail);
    Object.values(options.state ?? {}).forEach(typeOf);
    return new Kind(name, options) as never;
  }

  return {
    character(name, options) {
      checkNames("command", options.commands, commands);
      const missing = commands.find((command) => !Object.hasOwn(options.commands ?? {}, command));
      if (missing !== undefined) throw new TypeError(`the command \`${missing}\` has no handler`);
      return kind(name, options, CHARACTER);
    },
    entity: (name, options) => kind(name, options, [...ENTITY, "singleton"]),
    game(options) {
      checkNames("option", options, [...GAME, ...GAME_SERVER]);
      return new Game(declared, options);
    },
  };
}
