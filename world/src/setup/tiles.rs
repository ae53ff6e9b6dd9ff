//! Turns the rectangles of tiles that a map lists into its grid.

use std::collections::BTreeMap;

use glam::IVec2;
use zonecast_maths::tiles::{Tile, TileGrid, TileRun};

use crate::game::Map;

/// Players are sent them all with the map.
const MAX_RUNS: usize = 100_000;

/// Checks a game's kinds of tile, and puts the one for no tile before them.
pub(super) fn tile_kinds(listed: Vec<(String, Tile)>) -> Result<Vec<(String, Tile)>, String> {
    let mut kinds = vec![(String::new(), Tile::FLOOR)];
    for (name, tile) in listed {
        if kinds.iter().any(|(known, _)| *known == name) || kinds.len() > usize::from(u8::MAX) {
            return Err(format!(
                "a game has up to 255 kinds of tile, each with a name of its own, unlike `{name}`"
            ));
        }
        kinds.push((name, tile));
    }
    Ok(kinds)
}

/// `None` if the game has no kinds of tile.
pub(super) fn tile_grid(map: &Map, kinds: &[(String, Tile)]) -> Result<Option<TileGrid>, String> {
    let mut grid = TileGrid { size: map.tile_size, kinds: kinds.into(), runs: Vec::new() };
    grid.check()?;
    let (first, last) = (grid.tile_at(map.layout.min), grid.tile_at(map.layout.max - IVec2::ONE));
    let mut rows = BTreeMap::<_, Vec<_>>::new();
    for (name, from, to) in &map.tiles {
        let unknown = || {
            format!("it has tiles of the kind `{name}`, which the game does not list with `tile`")
        };
        let (kind, from, to) =
            (grid.kind_named(name).ok_or_else(unknown)?, from.max(first), to.min(last));
        let columns = (from.x - first.x) as usize..(to.x.max(from.x - 1) - first.x + 1) as usize;
        (from.y..=to.y)
            .filter(|_| !columns.is_empty())
            .for_each(|y| rows.entry(y).or_default().push((columns.clone(), kind)));
    }
    for (y, spans) in rows {
        let (mut row, mut x) = (vec![0; (last.x - first.x + 1) as usize], first.x);
        spans.into_iter().for_each(|(columns, kind)| row[columns].fill(kind));
        for run in row.chunk_by(u8::eq) {
            grid.runs.extend((run[0] != 0).then_some(TileRun(y, x, x + run.len() as i32, run[0])));
            x += run.len() as i32;
        }
        if grid.runs.len() > MAX_RUNS {
            return Err(format!(
                "its changeable tiles make over the limit of {MAX_RUNS} runs in their rows"
            ));
        }
    }
    Ok((kinds.len() > 1).then_some(grid))
}
