//! How large a map may be. Sizes are checked as a file states them, before anything is unpacked.

/// For each map, tileset and template.
pub(crate) const MAX_FILE_BYTES: u64 = 64_000_000;
/// An element takes far more memory than the few bytes that it can be written in.
pub(crate) const MAX_ELEMENTS: usize = 500_000;
/// Of one XML element, whose every attribute is compared with the others. Tiled writes under 20.
pub(crate) const MAX_ATTRIBUTES: usize = 256;
/// All that is paid for from one map's `ExpansionBudget`.
pub(crate) const MAX_EXPANDED_BYTES: usize = 256_000_000;
/// Every layer, object and tile is held against the whole wall rule.
pub(crate) const MAX_RULE_BYTES: usize = 4_096;
/// Each wall and surface has a copy of its tag.
pub(crate) const MAX_TAG_BYTES: usize = 256;
/// Groups and properties are read by recursion.
pub(crate) const MAX_DEPTH: usize = 64;
pub(crate) const MAX_SIDE_TILES: i32 = 4_096;
/// In all tile layers together. Each takes four bytes while the map is read.
pub(crate) const MAX_CELLS: u64 = 40_000_000;
/// Of walls and surfaces. Every player is sent them all, at up to 16 bytes each.
pub(crate) const MAX_CORNERS: usize = 250_000;
/// The engine cuts walls into pieces of 16 m. This much fits any pattern of whole tiles in one layer.
pub(crate) const MAX_WALL_KILOMETRES: i64 = 40_000;
/// Before tiles' collision shapes are merged.
pub(crate) const MAX_UNMERGED_CORNERS: usize = 8 * MAX_CORNERS;
/// How far from (0, 0) a tile may be, so that sums of columns fit 32 bits.
pub(crate) const MAX_REACH_TILES: i32 = 500_000;
/// The engine's own limit, which is checked here too so that the message can name the file.
pub(crate) const MAX_SIDE_METRES: i32 = 8_000;
