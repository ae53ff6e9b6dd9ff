// What a game's rules import, as "zonecast/rules". The server has its own copy of this folder, and runs that.
// docs/guide/rules.md is the manual.

export type { Context, Found, Other, Ranked, Ray, Returned, Seen } from "./context.js";
export type { Game, Login } from "./game.js";
export { Refusal, refuse } from "./host.js";
export type { Ability, Area, Body, Kind, StateOf, Walked } from "./kind.js";
export { rustKind } from "./kind.js";
export type { MapBuilder, Surface } from "./map.js";
export { map } from "./map.js";
export { migration } from "./migration.js";
export type { ContextOf } from "./rules.js";
export { rules } from "./rules.js";
export type { Channel, Lag, Played, Trade, TradeStep, Type, Value } from "./types.js";
export { t } from "./types.js";
export type { Group, Id, Point, Tick } from "./units.js";
export { add, distance, metres, scale, seconds, subtract } from "./units.js";
export type { Request, WorldClient } from "./web.js";
export { Response } from "./web.js";

declare global {
  /** It writes to the server's log. This declares it for a compiler that has been told of no browser. */
  var console: Console;
  interface Console {
    debug(...values: unknown[]): void;
    log(...values: unknown[]): void;
    info(...values: unknown[]): void;
    warn(...values: unknown[]): void;
    error(...values: unknown[]): void;
  }
}
