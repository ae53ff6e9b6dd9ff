// A whole game: what `rules/main.ts` exports as its default.

import type { Messages } from "./context.js";
import type { AnyKind, PublicOf, Visible } from "./kind.js";
import type { MapBuilder, Surface } from "./map.js";
import type { Migration } from "./migration.js";
import type { Channel, Played, Spec, Specs } from "./types.js";
import type { Id } from "./units.js";
import type { Request, Response, WorldClient } from "./web.js";

/** The types of a game's messages, each by name. */
export interface Declared {
  /** What a player can ask for. */
  commands?: Specs;
  /** What some of those return. */
  replies?: Specs;
  /** What entities send each other, and themselves by timers. */
  mail?: Specs;
  /** What entities tell players. */
  events?: Specs;
}

/** Someone who has proved who they are, and is about to play. */
export interface Login {
  /** The character's name. */
  name: string;
  /** `null` if it is about to be made. */
  character: Id | null;
  /** The name of their account, if that has a password. */
  account: string | null;
  /** The subject of their account, if that logs in with a JWT. */
  subject: string | null;
  /** Where they connect from, unless that is this machine. */
  address: string | null;
  unixTime: number;
  /** The public fields of a singleton. A new world has none until its first tick. */
  read<K extends AnyKind>(kind: K): PublicOf<K> | null;
}

type MailOf<M extends Messages, Data> = { [N in keyof M["mail"]]: M["mail"][N] extends Data ? N : never }[keyof M["mail"]];

/** A kind of lockstep match whose rules the pages run. A result counts when most of its players report the same. */
export interface Room<M extends Messages> {
  /** The mail, a `t.played`, that each character gets at the end. */
  result: MailOf<M, Played<unknown, unknown>>;
  /** The mail, a `t.seating`, that tells a character when its player gets or loses a seat. */
  seating?: MailOf<M, { is_seated: boolean }>;
  /** The fewest and the most. The default is two. */
  players?: [number, number];
  /** From 5 to 60. The default is 15. */
  frameRate?: number;
  /** Whether each frame waits for every player. */
  strict?: boolean;
  /** How long the first in a queue waits for a full match. */
  gather?: number;
  /** How long a player may be away before losing the seat. */
  patience?: number;
  longest?: number;
  countdown?: number;
  /** How often the pages' checksums are compared, and how often one that differs is put right. */
  checkEvery?: number;
  resyncs?: number;
  /** The input of a player who is away. */
  awayInput?: unknown;
}

export interface GameOptions<M extends Messages, Player extends AnyKind, Others extends AnyKind> {
  /** Its saves carry this. Scripts that are a part of a Rust game leave it out. */
  name?: string;
  /** The kind that players play. */
  player?: Player;
  /** The other kinds. */
  kinds?: Others[];
  /** Files in the folder `maps`, or what `map` makes. Players start on the first. Portals bring in the others. */
  maps?: (string | MapBuilder)[];
  /** Whether the page can fetch each Tiled map's pictures, as `maps/NAME.json`. */
  serveTiles?: boolean;
  /** The kinds of tile that handlers can set. In a Tiled map, the tiles of that class. */
  tiles?: Record<string, "wall" | "floor" | Surface>;
  /** The tags of the areas that pages are told of. */
  showAreas?: string[];
  /** From 10 to 60 a second. The default is 20. */
  tickRate?: number;
  /** The players' fields by which all characters are ranked. */
  rankings?: (keyof Player["fields"] & string)[];
  /** Pages of an earlier version are told to reload. */
  oldestClient?: number;
  /** Refuses a login, or lets it in. */
  onLogin?(login: Login): void;
  /** By path. */
  routes?: Record<string, (request: Request, world: WorldClient<M>) => Response>;
  /** What `ctx.ask` can reach. Each has the type of its requests, and the mail that its answers arrive as. */
  services?: Record<string, { request: Spec; answer: keyof M["mail"] }>;
  /** What `ctx.book` can reach. */
  rooms?: Record<string, Room<M>>;
  /** By number, from 1. */
  migrations?: Record<number, Migration>;
}

interface EngineEvents {
  chat: { id: Id; name: string; to: Channel; text: string };
  announcement: { text: string };
  muted: { reason: string; until: number | null };
  unmuted: null;
}

type PublicByName<K extends AnyKind> = { [One in K as One["name"]]: PublicOf<One> };

/** A game. Its type is also what the page's SDK takes: `connect<typeof game>()`. */
export class Game<M extends Messages, Player extends AnyKind, Others extends AnyKind> {
  /** These are only types. */
  declare readonly kinds: PublicByName<Exclude<Player | Others, { presence: string }>>;
  declare readonly shared: PublicByName<Extract<Others, { presence: "everywhere" }>>;
  declare readonly player: Player["name"];
  declare readonly owner: Visible<Player, "owner">;
  declare readonly commands: M["commands"];
  declare readonly replies: M["replies"];
  declare readonly mail: M["mail"];
  declare readonly events: M["events"] & EngineEvents;

  constructor(
    readonly declared: Declared,
    readonly options: object,
  ) {}
}
