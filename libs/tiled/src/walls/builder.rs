//! Gathers a map's walls from the tiles and objects that its rule makes solid.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use anyhow::Result;
use glam::{DVec2, IVec2};
use zonecast_maths::geometry::length;
use zonecast_maths::map::Wall;

use super::document::{Document, Layer};
use super::frame::Frame;
use super::limits::{MAX_CORNERS, MAX_TAG_BYTES, MAX_UNMERGED_CORNERS, MAX_WALL_KILOMETRES};
use super::merge::{Cells, join_boxes};
use super::node::Origin;
use super::object::Object;
use super::properties::Properties;
use super::raster::{cluster_changes, covered};
use super::rule::WallRule;
use super::shape::Shape;
use super::tileset::Tile;
use zonecast_text::fold;

const PLAIN_TAG: &str = "wall";
/// A side's crossing of a row, with its share of the runs that are made of it.
const CROSSING_BYTES: usize = 32;

/// The tiles that have one tag and lie on one grid, which are merged.
#[derive(Default)]
struct Sheet {
    cells: Cells,
    boxes: Vec<(IVec2, IVec2)>,
}

/// What a solid tile blocks.
struct Footprint {
    /// The index of its sheet.
    sheet: usize,
    is_whole: bool,
    /// In millimetres from the corner of its cell.
    parts: Vec<Vec<IVec2>>,
}

/// What the rule makes of a layer that it looks at.
struct Role {
    is_filled: bool,
    tag: Option<String>,
}

pub(crate) struct Walls<'a> {
    map: &'a Document,
    rule: &'a WallRule,
    frame: Frame,
    /// That of the layer being read.
    role: Option<Role>,
    /// Each with its tag, and the offset of its grid in millimetres.
    sheets: Vec<(String, IVec2, Sheet)>,
    /// Their indices, by the same.
    sheet_of: BTreeMap<(String, [i32; 2]), usize>,
    /// In all of them.
    sheet_runs: usize,
    polygons: Vec<Wall>,
    unmerged_corners: usize,
    /// Cells that hold a solid tile, or whose centre is in a solid object, as the grid swaps them.
    blocked: Cells,
    /// Those that hold a tile which is solid all over, or whose centre is in a solid object.
    filled: Cells,
}

pub(crate) struct Gathered {
    pub walls: Vec<Wall>,
    pub blocked_tiles: usize,
    pub partly_blocked_tiles: usize,
}

impl<'a> Walls<'a> {
    pub fn new(map: &'a Document, rule: &'a WallRule, frame: Frame) -> Walls<'a> {
        Walls {
            map,
            rule,
            frame,
            role: None,
            sheets: Vec::new(),
            sheet_of: BTreeMap::new(),
            sheet_runs: 0,
            polygons: Vec::new(),
            unmerged_corners: 0,
            blocked: Cells::default(),
            filled: Cells::default(),
        }
    }

    /// Adds a layer's tiles. The objects that are added next are that layer's.
    pub fn begin(&mut self, layer: &Layer) -> Result<()> {
        self.role = None;
        if self.rule.looks_at(layer) {
            let role = Role {
                is_filled: self.rule.fills(layer)?,
                tag: own_tag(&layer.header.properties)?,
            };
            self.add_tiles(layer, &role)?;
            self.role = Some(role);
        }
        Ok(())
    }

    fn add_tiles(&mut self, layer: &Layer, role: &Role) -> Result<()> {
        let (frame, origin) = (self.frame, &layer.header.origin);
        let (grid, corner) = (frame.grid, frame.first_pixel() + layer.header.offset);
        let offset = frame.corners(&[corner], origin)?[0] - frame.min();
        let moved = grid.in_cells(layer.header.offset) - grid.in_cells(DVec2::ZERO);
        // How far the nearest of the map's own cells is, from a cell in an even row and in an odd one.
        let to_nearest = [0, 1].map(|row| {
            let shift = grid.shift(row) - grid.shift(row + moved.y.round() as i32);
            (moved + DVec2::new(f64::from(shift) / 2.0, 0.0)).round().as_ivec2()
        });
        let (first, end) = (grid.swap(frame.first), grid.swap(frame.end));
        let mut footprints = BTreeMap::new();
        for (cell, gid) in layer.tiles(grid.shifts_columns()) {
            let footprint = match footprints.entry(gid) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => {
                    let tile = self.map.tilesets.tile(gid, origin)?;
                    self.map.budget.spend(tile.bytes(), origin)?;
                    new.insert(self.footprint(&tile, role, offset, origin)?)
                }
            };
            let Some(Footprint { sheet, is_whole, parts }) = footprint else { continue };
            // A chunk may lie anywhere, even on a map that is not infinite.
            let start = frame.corner_of(cell) + offset.as_i64vec2();
            let place = |corner: IVec2| frame.near(start + corner.as_i64vec2(), origin);
            let swapped = grid.swap(cell);
            let nearest = swapped + to_nearest[(swapped.y & 1) as usize];
            let is_on_map = nearest.cmpge(first).all() && nearest.cmplt(end).all();
            let (tag, _, sheet) = &mut self.sheets[*sheet];
            if is_on_map {
                self.blocked.add(nearest);
            }
            if *is_whole {
                place(IVec2::ZERO)?;
                place(frame.cell_size())?;
                let runs = sheet.cells.runs();
                sheet.cells.add_run(frame.run_of(cell));
                self.sheet_runs += sheet.cells.runs() - runs;
                if is_on_map {
                    self.filled.add(nearest);
                }
            }
            for part in parts {
                let points = part.iter().copied().map(place).collect::<Result<Vec<_>>>()?;
                self.unmerged_corners += points.len();
                match as_box(&points) {
                    Some(corners) => sheet.boxes.push(corners),
                    None => self.polygons.push(Wall { tag: tag.clone(), points }),
                }
            }
            self.check_size(origin)?;
        }
        Ok(())
    }

    fn footprint(
        &mut self,
        tile: &Tile,
        role: &Role,
        offset: IVec2,
        origin: &Origin,
    ) -> Result<Option<Footprint>> {
        let details = tile.details();
        let class = details.class.as_deref().unwrap_or_default();
        let Document { project, budget, .. } = self.map;
        let properties =
            project.complete(details.properties.clone(), ("tile", class), budget, origin)?;
        let is_shaped = self.rule.uses_shapes && !details.shapes.is_empty();
        let is_solid = !self.rule.spares(tile)
            && (is_shaped || role.is_filled || self.rule.marks(class, &properties)?);
        if !is_solid {
            return Ok(None);
        }
        let mut parts = Vec::new();
        for shape in tile.shapes_in_cell(&self.frame.grid).iter().filter(|_| is_shaped) {
            let shape: Vec<_> = shape.iter().map(|&it| it + self.frame.first_pixel()).collect();
            let corners = self.frame.corners(&shape, origin)?;
            parts.push(corners.iter().map(|&it| it - self.frame.min()).collect::<Vec<_>>());
        }
        let count = parts.len();
        parts.retain(|part| !self.frame.is_whole_cell(part));
        let is_whole = !is_shaped || parts.len() < count;
        parts.retain(|part| part.len() > 1);

        let tag = tag_of(own_tag(&properties)?, class, role, origin)?;
        let sheet = *self.sheet_of.entry((tag.clone(), offset.into())).or_insert_with(|| {
            self.sheets.push((tag, offset, Sheet::default()));
            self.sheets.len() - 1
        });
        Ok(Some(Footprint { sheet, is_whole, parts }))
    }

    /// Returns whether the object is a wall.
    pub fn add_object(&mut self, object: &Object) -> Result<bool> {
        let Some(role) = &self.role else { return Ok(false) };
        let is_spared = object.tile.as_ref().is_some_and(|tile| self.rule.spares(tile));
        if is_spared || matches!(object.shape, Shape::Text) {
            return Ok(false);
        }
        let properties = &object.properties;
        let mut shapes = if self.rule.uses_shapes { object.tile_shapes() } else { Vec::new() };
        if shapes.is_empty() && (role.is_filled || self.rule.marks(object.class(), properties)?) {
            shapes.push(object.corners());
        }
        if shapes.is_empty() {
            return Ok(false);
        }
        let tag = tag_of(own_tag(properties)?, object.class(), role, &object.origin)?;
        let (before, grid) = (self.polygons.len(), self.frame.grid);
        let (first, end) = (grid.swap(self.frame.first), grid.swap(self.frame.end));
        for shape in shapes {
            let points = self.frame.corners(&shape, &object.origin)?;
            if points.len() < 2 {
                continue;
            }
            let in_cells: Vec<_> = shape.iter().map(|&it| grid.in_cells(it)).collect();
            let bytes = cluster_changes(&in_cells, first, end) * CROSSING_BYTES;
            self.map.budget.spend(bytes, &object.origin)?;
            for run in covered(&in_cells, first, end, |row| grid.shift(row)) {
                self.blocked.add_run(run);
                self.filled.add_run(run);
            }
            self.unmerged_corners += points.len();
            self.polygons.push(Wall { tag: tag.clone(), points });
        }
        self.check_size(&object.origin)?;
        Ok(self.polygons.len() > before)
    }

    /// Gives up early on walls that would not merge down to the limit.
    fn check_size(&self, origin: &Origin) -> Result<()> {
        match self.unmerged_corners.max(self.blocked.runs()).max(self.sheet_runs)
            > MAX_UNMERGED_CORNERS
        {
            true => Err(too_many(origin)),
            false => Ok(()),
        }
    }

    pub fn finish(self, origin: &Origin) -> Result<Gathered> {
        let (mut walls, frame, mut corners) = (self.polygons, self.frame, 0);
        for (tag, offset, Sheet { cells, boxes }) in self.sheets {
            let rings = cells.outlines();
            corners += rings.iter().map(|ring| frame.outline_corners(ring)).sum::<usize>();
            if corners > MAX_UNMERGED_CORNERS {
                return Err(too_many(origin));
            }
            let outlines = rings
                .iter()
                .map(|ring| frame.outline(ring).iter().map(|&it| it + offset).collect());
            let boxes = (join_boxes(boxes).into_iter())
                .map(|(min, max)| vec![min, min.with_x(max.x), max, min.with_y(max.y)]);
            walls.extend(outlines.chain(boxes).map(|points| Wall { tag: tag.clone(), points }));
        }
        if walls.iter().map(|wall| wall.points.len()).sum::<usize>() > MAX_CORNERS {
            return Err(too_many(origin));
        }
        if walls.iter().map(perimeter).sum::<i64>() > MAX_WALL_KILOMETRES * 1_000_000 {
            let cause = format!("the walls are over the limit of {MAX_WALL_KILOMETRES} km in all");
            return Err(origin.error(cause));
        }
        let blocked_tiles = self.blocked.count();
        let partly_blocked_tiles = blocked_tiles - self.filled.count();
        Ok(Gathered { walls, blocked_tiles, partly_blocked_tiles })
    }
}

fn too_many(origin: &Origin) -> anyhow::Error {
    origin.error(format!("the walls have over the limit of {MAX_CORNERS} corners"))
}

fn perimeter(Wall { points, .. }: &Wall) -> i64 {
    let sides = points.iter().zip(points.iter().cycle().skip(1));
    sides.map(|(from, to)| length((to - from).as_i64vec2())).sum()
}

/// A class that has the member `tag` gives everything an empty one by default.
fn own_tag(properties: &Properties) -> Result<Option<String>> {
    Ok(properties.text("tag")?.filter(|tag| !tag.is_empty()))
}

fn tag_of(own: Option<String>, class: &str, role: &Role, origin: &Origin) -> Result<String> {
    let class = Some(fold(class)).filter(|class| !class.is_empty());
    let tag = own.or(class).or_else(|| role.tag.clone()).unwrap_or_else(|| PLAIN_TAG.into());
    match tag.len() <= MAX_TAG_BYTES {
        true => Ok(tag),
        false => Err(origin.error(format!(
            "the wall's tag `{tag:.20}…` is over the limit of {MAX_TAG_BYTES} bytes"
        ))),
    }
}

/// The least and greatest corners of a rectangle that lies along the axes.
fn as_box(points: &[IVec2]) -> Option<(IVec2, IVec2)> {
    let &[a, b, c, d] = points else { return None };
    let (one, other) = (a.with_x(c.x), a.with_y(c.y));
    ([b, d] == [one, other] || [d, b] == [one, other]).then(|| (a.min(c), a.max(c)))
}
