// The shapes of the admin listener's responses, which docs/operations/console.md describes.

/** @typedef {number | bigint} Id Whole numbers past 2^53 are read as bigints. */
/** @typedef {{ name: string, instance: string }} Space */

/**
 * @typedef {object} Sample One second.
 * @property {number} time
 * @property {number} tick_ms
 * @property {number} worst_tick_ms
 * @property {number} players
 * @property {number} sent_bytes
 */

/**
 * @typedef {object} Overview
 * @property {string} game
 * @property {number} epoch
 * @property {number} tick
 * @property {number} tick_ms
 * @property {number} players
 * @property {boolean} clustered
 * @property {number} gateways
 * @property {number} entities
 * @property {number} undelivered
 * @property {string | null} snapshot_failure
 * @property {(Space & { entities: number })[]} maps
 * @property {Sample[]} history
 */

/** @typedef {[id: Id, kind: number, x: number, y: number]} Dot */

/**
 * @typedef {object} MapContents
 * @property {string[]} kinds
 * @property {number} player_kind
 * @property {{ x: number, y: number, entities: number }[]} zones
 * @property {Dot[]} entities
 */

/** @typedef {import("./shared/draw.js").MapLayout & MapContents} MapData */

/**
 * @typedef {object} OnlineStatus
 * @property {string} name
 * @property {boolean} online
 * @property {number | null} round_trip_ms
 * @property {string | null} address
 */

/** @typedef {{ reason: string, until: number | null, address: string | null }} Sanction */

/**
 * @typedef {object} Account
 * @property {Id | null} id A guest who has only a character has none.
 * @property {"guest" | "password" | "jwt"} login
 * @property {string | null} name
 * @property {{ id: Id, name: string }[]} characters
 * @property {string[]} deleted_names What a deleted account and its characters were called.
 * @property {Sanction | null} ban
 * @property {Sanction | null} mute
 */

/** @typedef {OnlineStatus & { account: Account | null, last_address: string | null }} Character */

/**
 * @typedef {object} Entity
 * @property {Id} id
 * @property {string} kind
 * @property {string} map
 * @property {string} instance
 * @property {number[]} position
 * @property {boolean} live
 * @property {unknown} state
 * @property {{ due: number, mail: unknown }[]} timers
 * @property {Character | null} character
 */

/** @typedef {{ id: Id, sender: Id, recipient: Id, topic: string, mail: unknown }} Envelope */

/** @typedef {{ owner: number | null, epoch: number }} Lease */
/** @typedef {Lease & { map: number, x: number, y: number }} Zone */

/**
 * @typedef {object} ClusterNode
 * @property {number} id
 * @property {"world" | "gateway"} role
 * @property {string} address
 * @property {"starting" | "up" | "draining"} state
 * @property {number} zones
 * @property {number} shards
 * @property {{ players: number, entities: number, cost: number, tick_us: number }} load
 */

/**
 * @typedef {object} ClusterState
 * @property {number | null} node The one whose console this is.
 * @property {string[]} maps
 * @property {ClusterNode[]} nodes
 * @property {Lease | null} commons The global shard.
 * @property {Lease | null} rooms
 * @property {Zone[]} zones
 * @property {{ map: number, x: number, y: number, cost: number }[]} costs Of each world's costliest zones.
 */

export {};
