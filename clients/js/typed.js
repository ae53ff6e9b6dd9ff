// The SDK's types, narrowed to one game by what its `schema` command writes. There is no code here,
// and nothing loads this file at run time.

/** @import { Outcome } from "./zonecast/outgoing/commands.js" */
/** @import { Events, World } from "./zonecast/world.js" */
/** @import { Entity } from "./zonecast/world/entity.js" */
/** @import { Smoothing } from "./zonecast/world/remote-entity.js" */
/** @import { GameEvent } from "./zonecast/world/scene.js" */

/**
 * @typedef {object} Schema
 * @property {Record<string, object>} kinds Each kind's public fields.
 * @property {string} player The kind that players play.
 * @property {object} owner The fields that a player gets of its own character only.
 * @property {object} commands Each command's arguments.
 * @property {object} events Each event's data.
 */

/**
 * @template {Schema} G
 * @typedef {{
 *   [K in keyof G["kinds"]]: Omit<Entity, "kind" | "state"> & {kind: K, state: G["kinds"][K]}
 * }[keyof G["kinds"]]} EntityOf
 */

/**
 * @template {Schema} G
 * @typedef {Omit<Entity, "kind" | "state"> & {
 *   kind: G["player"],
 *   state: G["kinds"][G["player"]] & G["owner"],
 * }} MeOf
 */

/**
 * @template {Schema} G
 * @typedef {{
 *   [N in keyof G["events"]]: Omit<GameEvent, "name" | "data" | "from"> & {
 *     name: N,
 *     data: G["events"][N],
 *     from: EntityOf<G> | null,
 *   }
 * }[keyof G["events"]]} GameEventOf
 */

/**
 * @template {Schema} G
 * @typedef {keyof G["owner"] | {[K in keyof G["kinds"]]: keyof G["kinds"][K]}[keyof G["kinds"]]} FieldOf
 */

/**
 * @template {Schema} G
 * @typedef {Omit<Events, "enter" | "leave" | "change" | "event"> & {
 *   enter: [entity: EntityOf<G>],
 *   leave: [entity: EntityOf<G>],
 *   change: [entity: EntityOf<G>, field: FieldOf<G>, value: unknown, previous: unknown],
 *   event: [event: GameEventOf<G>],
 * }} EventsOf
 */

/**
 * A command's arguments, which may be left out if it has none, and then `Rest`.
 * @template Args
 * @template {unknown[]} [Rest=[]]
 * @typedef {null extends Args ? [args?: Args, ...rest: Rest] : [args: Args, ...rest: Rest]} Given
 */

/**
 * @template {Schema} G
 * @typedef {{
 *   readonly me: MeOf<G>,
 *   readonly entities: ReadonlyMap<number, EntityOf<G>>,
 *   send<N extends keyof G["commands"]>(name: N, ...args: Given<G["commands"][N]>): void,
 *   call<N extends keyof G["commands"]>(name: N, ...args: Given<G["commands"][N]>): Promise<unknown>,
 *   cast<N extends keyof G["commands"]>(
 *     name: N,
 *     ...args: Given<G["commands"][N], [effect?: Parameters<World["cast"]>[2]]>
 *   ): Promise<Outcome>,
 *   on<T extends keyof Events>(type: T, listener: (...args: EventsOf<G>[T]) => unknown): () => void,
 *   smoothing(kind: keyof G["kinds"], mode: Smoothing): void,
 * }} Narrowed
 */

/**
 * @template {Schema} G
 * @typedef {Omit<World, keyof Narrowed<G>> & Narrowed<G>} WorldOf
 */

export {};
