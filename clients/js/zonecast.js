// The Zonecast client for browsers and Node. What this file exports is the whole public API.

export { connect, forgetCharacter, hasCharacter } from "./zonecast/connect.js";
export { ZonecastError } from "./zonecast/errors.js";
export { spline } from "./zonecast/curves.js";

/** @typedef {import("./zonecast/world.js").World} World */
/** @typedef {import("./zonecast/world.js").Events} Events */
/** @typedef {import("./zonecast/connect.js").ConnectOptions} ConnectOptions */
/** @typedef {import("./zonecast/errors.js").ErrorCode} ErrorCode */
/** @typedef {import("./zonecast/session.js").Status} Status */
/** @typedef {import("./zonecast/session.js").Stats} Stats */
/** @typedef {import("./zonecast/entity.js").Entity} Entity */
/** @typedef {import("./zonecast/scene.js").GameEvent} GameEvent */
/** @typedef {import("./zonecast/figure.js").Smoothing} Smoothing */
/** @typedef {import("./zonecast/commands.js").Outcome} Outcome */
/** @typedef {import("./zonecast/timeline.js").WorldTime} WorldTime */
/** @typedef {import("./zonecast/schedule.js").Glide} Glide */
/** @typedef {import("./zonecast/terrain.js").WorldMap} WorldMap */
/** @typedef {import("./zonecast/maths.js").Point} Point */
/** @typedef {import("./zonecast/maths.js").Point3} Point3 */
