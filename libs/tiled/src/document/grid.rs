//! Where Tiled draws a map's cells, in each orientation.
//!
//! Positions are in the pixels of the *screen*, as Tiled draws the map, or of the *ground*, along
//! its columns and rows. They differ only on an isometric map, whose file gives objects in the
//! second kind. Both start at the top corner of the first cell there.

use anyhow::{Result, bail};
use glam::{DMat2, DVec2, IVec2, Vec2Swizzles};

use crate::parse::TmxNode;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Orientation {
    Orthogonal,
    Isometric,
    Staggered,
    Hexagonal,
}

impl Orientation {
    /// As Tiled writes it.
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

#[derive(Clone, Copy)]
pub(crate) struct TileGrid {
    pub orientation: Orientation,
    /// The size of the box around a cell, on the screen.
    pub cell: DVec2,
    /// From one column and row to the next, on the ground.
    pub pitch: DVec2,
    /// From the ground to the screen.
    pub projection: DMat2,
    pub stagger: Option<Stagger>,
}

/// Every other row is shifted by half a cell, and reaches into the next with its cells' tips.
#[derive(Clone, Copy)]
pub(crate) struct Stagger {
    /// It is columns that are shifted. [`TileGrid::swap`] makes rows of them.
    pub is_of_columns: bool,
    is_even: bool,
    /// The height of a tip, as a share of the pitch: 1 for diamonds, and 1/3 for regular hexagons.
    pub tip: f64,
}

/// From the ground to the screen, where a cell is a diamond of this size.
pub(crate) fn isometric(cell: DVec2) -> DMat2 {
    let across = cell.x / cell.y / 2.0;
    DMat2::from_cols(DVec2::new(across, 0.5), DVec2::new(-across, 0.5))
}

impl TileGrid {
    pub fn read(map: &TmxNode, tile_size: IVec2) -> Result<TileGrid> {
        let orientation = match &*map.word("orientation") {
            "orthogonal" => Orientation::Orthogonal,
            "isometric" => Orientation::Isometric,
            "staggered" => Orientation::Staggered,
            "hexagonal" => Orientation::Hexagonal,
            "" => return Err(map.missing("orientation")),
            other => bail!(
                "{}: the orientation `{other}` is none of orthogonal, isometric, staggered and \
                 hexagonal",
                map.origin
            ),
        };
        let cell = tile_size.as_dvec2();
        let plain =
            TileGrid { orientation, cell, pitch: cell, projection: DMat2::IDENTITY, stagger: None };
        match orientation {
            Orientation::Orthogonal => Ok(plain),
            Orientation::Isometric => {
                Ok(TileGrid { pitch: cell.yy(), projection: isometric(cell), ..plain })
            }
            Orientation::Staggered | Orientation::Hexagonal => plain.staggered(map, tile_size),
        }
    }

    fn staggered(self, map: &TmxNode, tile_size: IVec2) -> Result<TileGrid> {
        let is_second = |name, [default, second]: [&str; 2]| match &*map.word(name) {
            word if word == second => Ok(true),
            word if word == default || word.is_empty() => Ok(false),
            word => bail!("{}: `{name}` is {default} or {second}, not `{word}`", map.origin),
        };
        let is_of_columns = is_second("staggeraxis", ["y", "x"])?;
        let is_even = is_second("staggerindex", ["odd", "even"])?;
        let swap = |size: IVec2| if is_of_columns { size.yx() } else { size };
        let size = swap(tile_size);
        if size.min_element() < 2 {
            bail!("{}: its tiles have to be at least 2 by 2 pixels", map.origin);
        }
        let side = match self.orientation {
            Orientation::Hexagonal => map.whole("hexsidelength", 0..=size.y)?,
            _ => 0,
        };
        // Tiled halves these in whole pixels.
        let (width, tip) = (size.x / 2 * 2, (size.y - side) / 2);
        Ok(TileGrid {
            cell: swap(IVec2::new(width, side + 2 * tip)).as_dvec2(),
            pitch: swap(IVec2::new(width, side + tip)).as_dvec2(),
            stagger: Some(Stagger {
                is_of_columns,
                is_even,
                tip: f64::from(tip) / f64::from(side + tip),
            }),
            ..self
        })
    }

    pub fn has_diamonds(&self) -> bool {
        self.orientation == Orientation::Isometric || self.stagger.is_some_and(|it| it.tip == 1.0)
    }

    pub fn shifts_columns(&self) -> bool {
        self.stagger.is_some_and(|it| it.is_of_columns)
    }

    /// Exchanges x and y if columns are shifted, so that code need only know of shifted rows.
    pub fn swap<V: Vec2Swizzles>(&self, vector: V) -> V {
        if self.shifts_columns() { vector.yx() } else { vector }
    }

    /// By how many half cells a row is shifted: 0 or 1.
    pub fn shift(&self, row: i32) -> i32 {
        self.stagger.map_or(0, |it| (row & 1) ^ i32::from(it.is_even))
    }

    /// Where a number of columns and rows leads on the screen, before any shift.
    pub fn span(&self, cells: DVec2) -> DVec2 {
        self.projection * (cells * self.pitch)
    }

    /// The top left corner of the box around a cell, from the cell's own position.
    pub fn box_corner(&self) -> DVec2 {
        match self.orientation {
            Orientation::Isometric => DVec2::new(-self.cell.x / 2.0, 0.0),
            _ => DVec2::ZERO,
        }
    }

    pub fn to_ground(self, screen: DVec2) -> DVec2 {
        self.projection.inverse() * screen
    }

    /// A point of the screen in swapped cells, in which the first row's centres have a y of 0.5.
    pub fn in_cells(&self, screen: DVec2) -> DVec2 {
        let tip = self.stagger.map_or(0.0, |it| it.tip);
        self.swap(self.to_ground(screen) / self.pitch) - DVec2::new(0.0, tip / 2.0)
    }
}
