//! What replaying needs of the game that is built into this program.

use std::collections::BTreeMap;

use zonecast_rooms::RoomKind;
use zonecast_world::Kinds;

/// A game's rules, with which a recording is run again.
pub struct GameRules<'a> {
    /// Only its own recordings can be verified.
    pub name: &'a str,
    /// Its kinds of entity.
    pub kinds: &'a Kinds,
    /// Its kinds of room.
    pub rooms: &'a [RoomKind],
    /// The SDK's files by path, which the viewer's page imports.
    pub sdk: &'a BTreeMap<String, Vec<u8>>,
}
