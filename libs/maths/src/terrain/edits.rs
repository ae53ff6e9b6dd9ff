//! What a game has changed of one map: its solids and its tiles. Each change takes effect on a stated tick, and
//! what it replaced is remembered for a while. So a client can replay its inputs, and a shot can be rewound.

use std::collections::{HashMap, VecDeque};

use glam::IVec2;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::{Deserialize, Serialize};

use crate::geometry::cells_between;
use crate::solid::Solid;
use crate::tiles::{SQUARE_TILES, SquareTiles, TileGrid, tile_in_square};

/// The side of a cell of the index. It affects speed only.
pub(super) const CELL: i32 = 4_000;
const FOR_EVER: u64 = u64::MAX;

pub(super) static NO_EDITS: TerrainEdits = TerrainEdits::new();

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct SolidEntry {
    id: u64,
    solid: Solid,
    /// The first tick on which it stands, and the first on which it no longer does.
    since: u64,
    until: u64,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct ChangedTile {
    kind: u8,
    since: u64,
    /// Its kind on earlier ticks.
    before: u8,
}

/// What can be forgotten once its tick has passed.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum Outdated {
    SolidsOfCell(IVec2),
    RestoredTile(IVec2, u8),
}

/// The solids and the changed tiles of one map.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TerrainEdits {
    /// The solids that reach into each cell.
    cells: FxHashMap<IVec2, Vec<SolidEntry>>,
    /// Each entity's latest.
    solids: FxHashMap<u64, Solid>,
    tiles: FxHashMap<IVec2, ChangedTile>,
    /// How many of those differ from the map's own.
    changed_tiles: usize,
    outdated: VecDeque<(u64, Outdated)>,
}

fn cells_of(min: IVec2, max: IVec2) -> impl Iterator<Item = IVec2> {
    cells_between(min.div_euclid(IVec2::splat(CELL)), max.div_euclid(IVec2::splat(CELL)))
}

impl TerrainEdits {
    /// None.
    pub const fn new() -> TerrainEdits {
        TerrainEdits {
            cells: HashMap::with_hasher(FxBuildHasher),
            solids: HashMap::with_hasher(FxBuildHasher),
            tiles: HashMap::with_hasher(FxBuildHasher),
            changed_tiles: 0,
            outdated: VecDeque::new(),
        }
    }

    /// Whether it holds nothing, of the present or the past.
    pub fn is_empty(&self) -> bool {
        self.cells.is_empty() && self.tiles.is_empty()
    }

    /// How many solids there are now.
    pub fn solid_count(&self) -> usize {
        self.solids.len()
    }

    /// How many tiles now differ from the map's own.
    pub fn changed_tile_count(&self) -> usize {
        self.changed_tiles
    }

    /// An entity's latest solid.
    pub fn solid_of(&self, id: u64) -> Option<Solid> {
        self.solids.get(&id).copied()
    }

    /// Gives an entity another solid, or none, from the tick `since` on. Returns whether that is a change.
    pub fn set_solid(&mut self, id: u64, solid: Option<Solid>, since: u64) -> bool {
        if self.solid_of(id) == solid {
            return false;
        }
        for (min, max) in self.solids.remove(&id).iter().map(Solid::bounds) {
            for cell in cells_of(min, max) {
                let entries = self.cells.get_mut(&cell).into_iter().flatten();
                entries.filter(|it| it.id == id).for_each(|it| it.until = it.until.min(since));
                self.outdated.push_back((since, Outdated::SolidsOfCell(cell)));
            }
        }
        if let Some(solid) = solid {
            let (entry, (min, max)) =
                (SolidEntry { id, solid, since, until: FOR_EVER }, solid.bounds());
            cells_of(min, max).for_each(|cell| self.cells.entry(cell).or_default().push(entry));
            self.solids.insert(id, solid);
        }
        true
    }

    /// Makes a tile one of this kind from the tick `since` on. Returns whether that is a change.
    pub fn set_tile(&mut self, grid: &TileGrid, tile: IVec2, kind: u8, since: u64) -> bool {
        let own = grid.own_kind(tile);
        let old = self.tiles.get(&tile).copied().unwrap_or(ChangedTile {
            kind: own,
            since: 0,
            before: own,
        });
        if old.kind == kind {
            return false;
        }
        let before = if since > old.since { old.kind } else { old.before };
        self.tiles.insert(tile, ChangedTile { kind, since, before });
        self.changed_tiles =
            self.changed_tiles + usize::from(kind != own) - usize::from(old.kind != own);
        self.outdated.extend((kind == own).then_some((since, Outdated::RestoredTile(tile, own))));
        true
    }

    /// Makes `tiles` the only changed ones in a square. Returns those that this changes.
    pub fn set_square(
        &mut self,
        grid: &TileGrid,
        square: IVec2,
        tiles: &SquareTiles,
        since: u64,
    ) -> Vec<IVec2> {
        let mut kinds = [None; SQUARE_TILES];
        for (name, indices) in tiles {
            let kind = grid.kind_named(name);
            indices.iter().for_each(|&index| kinds[usize::from(index) % SQUARE_TILES] = kind);
        }
        let all =
            kinds.into_iter().zip(0..).map(|(kind, index)| (tile_in_square(square, index), kind));
        let changed = all.filter(|&(tile, kind)| {
            self.set_tile(grid, tile, kind.unwrap_or_else(|| grid.own_kind(tile)), since)
        });
        changed.map(|(tile, _)| tile).collect()
    }

    /// No tick before `oldest` will be asked about again.
    pub fn forget_before(&mut self, oldest: u64) {
        while let Some((_, outdated)) = self.outdated.pop_front_if(|(tick, _)| *tick <= oldest) {
            match outdated {
                Outdated::SolidsOfCell(cell) => {
                    let Some(entries) = self.cells.get_mut(&cell) else { continue };
                    entries.retain(|it| it.until > oldest);
                    entries.is_empty().then(|| self.cells.remove(&cell));
                }
                Outdated::RestoredTile(tile, own) => {
                    let is_over = self
                        .tiles
                        .get(&tile)
                        .is_some_and(|it| it.kind == own && it.since <= oldest);
                    is_over.then(|| self.tiles.remove(&tile));
                }
            }
        }
    }

    /// Whether [`TerrainEdits::forget_before`] would do anything.
    pub fn has_outdated(&self, oldest: u64) -> bool {
        self.outdated.front().is_some_and(|(tick, _)| *tick <= oldest)
    }

    pub(super) fn has_tiles(&self) -> bool {
        !self.tiles.is_empty()
    }

    pub(super) fn tile_kind(&self, grid: &TileGrid, tile: IVec2, tick: u64) -> u8 {
        match self.tiles.get(&tile) {
            Some(changed) if tick >= changed.since => changed.kind,
            Some(changed) => changed.before,
            None => grid.own_kind(tile),
        }
    }

    /// The solids that reach into a box on a tick, each with its entity. Some come more than once.
    #[inline]
    pub(super) fn solids_in(
        &self,
        min: IVec2,
        max: IVec2,
        tick: u64,
    ) -> impl Iterator<Item = (u64, &Solid)> {
        let entries = cells_of(min, max).filter_map(|cell| self.cells.get(&cell)).flatten();
        let is_there = move |SolidEntry { solid, since, until, .. }: &&SolidEntry| {
            let (least, most) = solid.bounds();
            least.cmple(max).all() && most.cmpge(min).all() && (*since..*until).contains(&tick)
        };
        entries.filter(is_there).map(|it| (it.id, &it.solid))
    }
}
