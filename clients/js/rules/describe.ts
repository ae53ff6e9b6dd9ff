// Tells the engine what a game declares, in the form of libs/scripting/src/declaration.rs.

import type { Messages } from "./context.js";
import type { Declared, GameOptions } from "./game.js";
import { type AnyKind, type CharacterOptions, type EntityOptions, Kind, type Presence } from "./kind.js";
import type { MapBuilder, Surface } from "./map.js";
import { membersOf, type Specs, TradeType, typeOf } from "./types.js";

export type AnyOptions = GameOptions<Messages, AnyKind, AnyKind>;
type AnyKindOptions = Partial<Omit<CharacterOptions<Messages, Specs>, "body">> & EntityOptions<Messages, Specs, Presence>;

const ORDER = ["public", "owner", "server"];

const named = <T>(all: Record<string, T> | undefined, describe: (it: T) => object): object[] =>
  Object.entries(all ?? {}).map(([name, it]) => ({ name, ...describe(it) }));

/** The kinds whose rules are here, the players' first. */
export function kindsOf({ player, kinds = [] }: AnyOptions): AnyKind[] {
  const all = player ? [player, ...kinds] : kinds;
  if (!all.every((kind) => kind instanceof Kind)) {
    throw new TypeError("a game's `player` comes from `character`, and each of its `kinds` from `entity`");
  }
  return all.filter((kind) => kind.options);
}

function describeKind({ name, options }: AnyKind, isCharacter: boolean): object {
  const { state = {}, body = {}, singleton = false, senses = 0, abilities, trade, commands } = options as AnyKindOptions;
  if (commands && !isCharacter) throw new TypeError(`\`${name}\` is a character, so it has to be the game's \`player\``);
  const fields = Object.entries(state).map(([field, spec]) => ({ field, type: typeOf(spec) }));
  fields.sort((a, b) => ORDER.indexOf(a.type.visibility) - ORDER.indexOf(b.type.visibility));
  const field = fields.findIndex(({ type }) => type instanceof TradeType);
  const goods = (fields[field]?.type as TradeType<unknown> | undefined)?.goods.description;
  if (Boolean(trade) !== Boolean(goods)) throw new TypeError(`to trade, \`${name}\` needs both \`trade\` and a t.trade field`);
  return {
    name,
    isCharacter,
    singleton,
    state: fields.map(({ field, type: { description, initial, visibility, isSaved } }) => {
      return { name: field, type: description, default: initial, visibility, saved: isSaved };
    }),
    presence: typeof body === "string" ? body : singleton ? "none" : "map",
    body: typeof body === "string" ? {} : body,
    senses,
    abilities: named(abilities, (ability) => ability),
    trade: goods ? { field, goods } : null,
  };
}

const describeMap = (map: string | MapBuilder): object => (typeof map === "string" ? { tiled: map } : { built: { ...map } });

const describeTile = (tile: string | Surface): object =>
  tile === "wall" || tile === "floor" ? { isWall: tile === "wall", surface: null } : { isWall: false, surface: tile };

export function describe(declared: Declared, game: AnyOptions): object {
  const variants = (specs: Specs = {}): object => ({ variant: membersOf(specs) });
  return {
    commands: variants(declared.commands),
    replies: variants(declared.replies),
    events: variants(declared.events),
    shape: {
      name: game.name,
      tickRate: game.tickRate,
      oldestClient: game.oldestClient,
      kinds: kindsOf(game).map((kind) => describeKind(kind, kind === game.player)),
      mail: variants(declared.mail),
      maps: (game.maps ?? []).map(describeMap),
      serveTiles: game.serveTiles ?? false,
      tiles: named(game.tiles, describeTile),
      showAreas: game.showAreas ?? [],
      rankings: game.rankings ?? [],
      onLogin: Boolean(game.onLogin),
      routes: Object.keys(game.routes ?? {}),
      services: named(game.services, ({ request, answer }) => ({ request: typeOf(request).description, answer })),
      rooms: named(game.rooms, (room) => room),
      migrations: Object.entries(game.migrations ?? {}).map(([number, { steps }]) => {
        return { number: Number(number), steps: steps.map((step) => step.described) };
      }),
    },
  };
}
