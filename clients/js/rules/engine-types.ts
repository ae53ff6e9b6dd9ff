// The Rust types in `engine.ts`, as a script sees them.

import type { Body } from "./kind.js";
import type { Channel, Lag, TradeStep } from "./types.js";
import type { Group, Id, Point, Tick } from "./units.js";

export type { Channel, Lag, Tick };
export type bool = boolean;
export type i32 = number;
export type u32 = number;
export type u64 = number;
export type Vec<T> = T[];
export type Option<T> = T | null;
export type Value = unknown;
export type EntityId = Id;
export type IVec2 = Point;
export type Place = Point;
export type Whole = number;
export type Millis = number;
export type Text = string;
export type GroupName = Group;
export type BodyOptions = Body;
export type Fields = object;
export type Step = TradeStep<unknown>;
export type Message = readonly [name: PropertyKey, data?: unknown];

/** Who gets an event. `"viewers"` are the players who are shown the entity that sends it, and its own. */
export type Audience = "viewers" | "everyone" | { player: Id } | { near: Point } | { group: Group };

/** How a player gets into a match: by waiting for others of a bracket, by inviting guests, or by accepting a host. */
export type Booking = { queue: number } | { invite: Id[] } | { accept: Id };

/** Another entity, as a query found it. */
export interface Other {
  id: Id;
  /** The name of its kind. */
  kind: string;
  position: Point;
  /** How high above the ground its feet are. */
  height: number;
  /** How far it goes in a second. */
  velocity: Point;
  /** Where it looks, as a direction that is 1,000 long. */
  facing: Point;
  radius: number;
  hittable: boolean;
  /** Whether only some groups can see it. */
  hidden: boolean;
}

/** Where a shot went. */
export interface Ray {
  /** Where it stopped: at a body, at a wall, or at the end of its range. */
  end: Point;
  /** The first body that it hit, where the shooter saw it. */
  hit: Other | null;
  hitWall: boolean;
}

/** A character that has been found by name. */
export interface Found {
  id: Id;
  online: boolean;
}

/** One place in a ranking. */
export interface Ranked {
  rank: number;
  id: Id;
  name: string;
  score: number;
}

/** Why mail has come back. */
export interface Returned {
  cause: "refused" | "gone" | "offline" | "mailbox_full";
  /** In words. For a refusal, it is the recipient's own reason. */
  reason: string;
}
