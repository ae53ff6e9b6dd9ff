//! The parts of a map that clients are not sent: starts, entrances, areas and portals.

use glam::IVec2;
use serde::{Deserialize, Serialize};

/// What a map has that clients are not told.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct MapFeatures {
    pub starts: Vec<IVec2>,
    pub entrances: Vec<(String, IVec2)>,
    pub areas: Vec<Area>,
    pub is_private: bool,
}

/// A part of a map that tells a character when it walks in and out.
///
/// ```
/// # use zonecast::*;
/// # fn on_enter(area: &Area, discovered: &mut Vec<String>) {
/// if area.tag == "region" && !discovered.contains(&area.name) {
///     discovered.push(area.name.clone());
/// }
/// # }
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Area {
    /// What sort of area it is: `portal`, or a word of the game's.
    pub tag: String,
    /// What it is called. A portal has the name of the map that it leads to.
    pub name: String,
    pub(crate) corners: Vec<IVec2>,
    /// For a portal, where it arrives on its map.
    pub(crate) entrance: Option<String>,
}
