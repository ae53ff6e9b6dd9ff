//! The tiles of a map that a game can change in play. A tile is named by its column and its row, counted from
//! the world's (0, 0).

use std::collections::BTreeMap;

use glam::IVec2;
use serde::{Deserialize, Serialize};

use crate::solid::Solid;
use crate::surface::Surface;

/// Changed tiles are saved and sent in squares, with this many along each side.
const SQUARE_SIDE: i32 = 8;
pub(crate) const SQUARE_TILES: usize = SQUARE_SIDE.pow(2) as usize;

/// The shortest side of a tile, below which a step would look at hundreds, and the longest, past which a square
/// would not fit in a view.
pub const TILE_SIDES: std::ops::RangeInclusive<i32> = 250..=4_000;

/// The changed tiles of one square: for each kind's name, which of them are of that kind.
pub type SquareTiles = BTreeMap<String, Vec<u8>>;

/// What the tiles of one kind do.
///
/// ```
/// # use zonecast_maths::{map::Surface, tiles::Tile};
/// const ROCK: Tile = Tile::WALL;
/// const WATER: Tile = Tile::surface(Surface::new().speed(50));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tile {
    #[doc(hidden)]
    pub is_wall: bool,
    pub(crate) surface: Option<Surface>,
}

impl Tile {
    /// It stops bodies, shots and sight.
    pub const WALL: Tile = Tile { is_wall: true, surface: None };

    /// It changes nothing about how bodies move.
    pub const FLOOR: Tile = Tile { is_wall: false, surface: None };

    /// It is walked on like this, in place of any surface that the map has there.
    pub const fn surface(surface: Surface) -> Tile {
        Tile { is_wall: false, surface: Some(surface) }
    }
}

/// Tiles of one kind in a row: the row, the first column, the column after the last, and the kind's index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TileRun(pub i32, pub i32, pub i32, pub u8);

/// A map's tiles, as it starts with them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TileGrid {
    /// A tile's width and depth.
    pub size: IVec2,
    /// Each with its name. The first is `""`, which is wherever there is no other.
    pub kinds: Vec<(String, Tile)>,
    /// In order of row and then of column. They do not overlap.
    pub runs: Vec<TileRun>,
}

impl TileGrid {
    /// Says which of its values is out of range, if one is.
    pub fn check(&self) -> Result<(), &'static str> {
        if !self.size.to_array().iter().all(|side| TILE_SIDES.contains(side)) {
            return Err("a tile's side is 0.25 to 4 m");
        }
        if self.kinds.len() > 256 {
            return Err("there are over 255 kinds of tile");
        }
        if self.kinds.is_empty() || self.runs.iter().any(|it| usize::from(it.3) >= self.kinds.len())
        {
            return Err("a tile is of no kind");
        }
        self.kinds.iter().filter_map(|(_, tile)| tile.surface).try_for_each(|it| it.check())
    }

    /// The index of a kind.
    pub fn kind_named(&self, name: &str) -> Option<u8> {
        self.kinds.iter().position(|(known, _)| known == name).map(|index| index as u8)
    }

    /// The tile that holds a point.
    pub fn tile_at(&self, point: IVec2) -> IVec2 {
        point.div_euclid(self.size)
    }

    /// What a tile would block if it were a wall.
    pub fn solid(&self, tile: IVec2) -> Solid {
        let min = tile.saturating_mul(self.size);
        Solid {
            min,
            max: min.saturating_add(self.size),
            radius: 0,
            blocks: true,
            passable_for: None,
        }
    }

    /// The middle of a square.
    pub fn centre_of_square(&self, square: IVec2) -> IVec2 {
        self.solid(tile_in_square(square, 0) + SQUARE_SIDE / 2).min
    }

    /// The kind that the map gives a tile.
    pub fn own_kind(&self, tile: IVec2) -> u8 {
        let after = self.runs.partition_point(|it| (it.0, it.1) <= (tile.y, tile.x));
        let run = self.runs[..after].last().filter(|it| it.0 == tile.y && tile.x < it.2);
        run.map_or(0, |it| it.3)
    }
}

/// The square that a tile is in, and its index there.
pub fn square_of(tile: IVec2) -> (IVec2, u8) {
    let side = IVec2::splat(SQUARE_SIDE);
    let within = tile.rem_euclid(side);
    (tile.div_euclid(side), (within.y * SQUARE_SIDE + within.x) as u8)
}

/// The reverse of [`square_of`].
pub fn tile_in_square(square: IVec2, index: u8) -> IVec2 {
    let index = i32::from(index);
    square.wrapping_mul(IVec2::splat(SQUARE_SIDE))
        + IVec2::new(index % SQUARE_SIDE, index / SQUARE_SIDE)
}
