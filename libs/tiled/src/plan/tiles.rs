//! Gathers the tiles whose class is one of the game's kinds of tile. Those can change in play, so they are neither
//! walls nor surfaces of the map's own.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use anyhow::{Result, ensure};
use glam::{DVec2, IVec2};
use zonecast_maths::tiles::TILE_SIDES;

use crate::document::{Document, Layer};
use crate::geometry::MapScale;
use crate::walls::rule::WallRule;

/// Each a kind, and the first and the last tile of a run. A later one lies on top.
pub(crate) type TileRuns = Vec<(Arc<str>, IVec2, IVec2)>;

/// Whether the engine can change tiles of this shape and size.
pub(crate) fn can_change_tiles(scale: MapScale) -> bool {
    scale.grid.stagger.is_none()
        && scale.cell_size().to_array().iter().all(|side| TILE_SIDES.contains(side))
}

pub(crate) fn add_changeable_tiles(
    map: &Document,
    layer: &Layer,
    (scale, rule): (MapScale, &WallRule),
    runs: &mut TileRuns,
) -> Result<()> {
    let (origin, mut kinds) = (&layer.origin, BTreeMap::new());
    for (cell, gid) in layer.tiles(false).take_while(|_| rule.has_tile_kinds()) {
        let kind = match kinds.entry(gid) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(rule.tile_kind(&map.tilesets.tile(gid, origin)?)),
        };
        let Some(kind) = kind else { continue };
        ensure!(
            can_change_tiles(scale) && layer.offset == DVec2::ZERO,
            "{origin}: `{kind}` is one of the game's kinds of tile, which needs an orthogonal or isometric map \
             with tiles of 0.25 to 4 m, and a layer without an offset"
        );
        match runs.last_mut().filter(|(last, _, to)| last == kind && *to + IVec2::X == cell) {
            Some((_, _, to)) => *to = cell,
            None => {
                map.budget.spend(size_of::<(Arc<str>, IVec2, IVec2)>(), origin)?;
                runs.push((kind.clone(), cell, cell));
            }
        }
    }
    Ok(())
}
