// The Zonecast client for browsers and Node. What this file exports is the whole public API.

import { REAL_PLATFORM, connectOn } from "./zonecast/connect.js";

export { Account } from "./zonecast/account/account.js";
export { checksum } from "./zonecast/protocol/checksum.js";
export { forgetCharacter, hasCharacter } from "./zonecast/connect.js";
export { ZonecastError } from "./zonecast/util/errors.js";
export { spline } from "./zonecast/maths/curves.js";
export * as fixed from "./zonecast/fixed/fixed.js";
export * as mat2 from "./zonecast/fixed/mat2.js";
export * as mat3 from "./zonecast/fixed/mat3.js";
export * as mat4 from "./zonecast/fixed/mat4.js";
export * as quat from "./zonecast/fixed/quat.js";
export * as random from "./zonecast/fixed/random.js";
export * as shapes from "./zonecast/fixed/shapes.js";
export * as vec2 from "./zonecast/fixed/vec2.js";
export * as vec3 from "./zonecast/fixed/vec3.js";
export { LocalMatch } from "./zonecast/rooms/local.js";
export { readMatch } from "./zonecast/rooms/recording.js";
export { Replay } from "./zonecast/rooms/replay.js";

/**
 * Joins a world, trying until it can be drawn. Rejects with a `ZonecastError` if trying again
 * cannot help. `connect<Game>` checks state, commands and events against a game's schema. `url` is
 * the world's socket, resolved against the page's address.
 * @type {<G extends Schema | undefined = undefined>(
 *   url: string | URL,
 *   options?: ConnectOptions,
 * ) => Promise<World<G>>}
 */
export const connect = (url, options) => /** @type {any} */ (connectOn(REAL_PLATFORM, url, options));

/**
 * @template {Schema | undefined} [G=undefined]
 * @typedef {G extends Schema
 *   ? import("./typed.js").WorldOf<G>
 *   : import("./zonecast/world.js").World} World
 */
/**
 * @template {Schema | undefined} [G=undefined]
 * @typedef {G extends Schema
 *   ? import("./typed.js").EventsOf<G>
 *   : import("./zonecast/world.js").Events} Events
 */
/**
 * @template {Schema | undefined} [G=undefined]
 * @typedef {G extends Schema
 *   ? import("./typed.js").EntityOf<G>
 *   : import("./zonecast/world/entity.js").Entity} Entity
 */
/**
 * @template {Schema | undefined} [G=undefined]
 * @typedef {G extends Schema
 *   ? import("./typed.js").GameEventOf<G>
 *   : import("./zonecast/world/scene.js").GameEvent} GameEvent
 */
/**
 * @template {Schema | undefined} [G=undefined]
 * @typedef {G extends Schema
 *   ? import("./typed.js").SharedOf<G>
 *   : import("./zonecast/world/shared-entities.js").SharedEntity} SharedEntity
 */

/** @typedef {import("./typed.js").Schema} Schema */
/** @typedef {import("./zonecast/connect.js").ConnectOptions} ConnectOptions */
/** @typedef {import("./zonecast/account/account.js").AccountOptions} AccountOptions */
/** @typedef {import("./zonecast/account/account.js").Profile} Profile */
/** @typedef {import("./zonecast/account/account.js").Guest} Guest */
/** @typedef {import("./zonecast/util/errors.js").ErrorCode} ErrorCode */
/** @typedef {import("./zonecast/session/session.js").Status} Status */
/** @typedef {import("./zonecast/session/session.js").Stats} Stats */
/** @typedef {import("./zonecast/net/connection.js").Transport} Transport */
/** @typedef {import("./zonecast/world/remote-entity.js").Smoothing} Smoothing */
/** @typedef {import("./zonecast/outgoing/commands.js").Outcome} Outcome */
/** @typedef {import("./zonecast/time/timeline.js").WorldTime} WorldTime */
/** @typedef {import("./zonecast/time/schedule.js").Glide} Glide */
/**
 * `world.map` always has `areas` and `tiles`. A map that a page makes up for itself need not.
 * @typedef {Omit<World["map"], "areas" | "tiles"> & Partial<World["map"]>} WorldMap
 */
/** @typedef {import("./zonecast/maths/terrain.js").Projection} Projection */
/** @typedef {import("./zonecast/maths/terrain.js").Area} Area */
/** @typedef {import("./zonecast/maths/tiles.js").Tile} Tile */
/** @typedef {import("./zonecast/world/entity.js").EntitySolid} EntitySolid */
/** @typedef {import("./zonecast/maths/geometry.js").Point} Point */
/** @typedef {import("./zonecast/maths/geometry.js").Point3} Point3 */
/** @typedef {import("./zonecast/rooms/room.js").Room} Room */
/** @typedef {import("./zonecast/rooms/room-client.js").Invitation} Invitation */
/** @typedef {import("./zonecast/rooms/match.js").MatchOptions} MatchOptions */
/** @typedef {import("./zonecast/rooms/match.js").MatchStats} MatchStats */
/** @typedef {import("./zonecast/rooms/recording.js").Recording} Recording */
/**
 * @template [State=any]
 * @template [Input=any]
 * @template [Result=any]
 * @template [Entry=any]
 * @typedef {import("./zonecast/rooms/rules.js").Rules<State, Input, Result, Entry>} Rules
 */
/**
 * @template [Entry=any]
 * @typedef {import("./zonecast/rooms/rules.js").Setup<Entry>} Setup
 */
/**
 * @template [Input=any]
 * @typedef {import("./zonecast/rooms/rules.js").Frame<Input>} Frame
 */
/**
 * @template [State=any]
 * @template [Input=any]
 * @template [Result=any]
 * @typedef {import("./zonecast/rooms/match.js").Match<State, Input, Result>} Match
 */
/**
 * @template [Result=any]
 * @typedef {import("./zonecast/rooms/messages.js").Ending<Result>} Ending
 */
/**
 * @template [Choice=any]
 * @template [Result=any]
 * @typedef {import("./zonecast/rooms/turns.js").TurnMatch<Choice, Result>} TurnMatch
 */
/**
 * @template [View=any]
 * @template [Event=any]
 * @template [Result=any]
 * @typedef {import("./zonecast/rooms/turns.js").TurnHandlers<View, Event, Result>} TurnHandlers
 */
/**
 * @template [View=any]
 * @typedef {import("./zonecast/rooms/turns.js").Turn<View>} Turn
 */
