//! Gathers a map's walls from the tiles and objects that its rule makes solid.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use anyhow::Result;
use glam::{DVec2, IVec2};
use zonecast_protocol::map::Wall;
use zonecast_protocol::maths::length;

use super::document::{Document, Layer};
use super::frame::Frame;
use super::limits::{MAX_CORNERS, MAX_TAG_BYTES, MAX_UNMERGED_CORNERS, MAX_WALL_KILOMETRES};
use super::merge::{Cells, join_boxes};
use super::node::Origin;
use super::object::Object;
use super::raster::{covered, crossings};
use super::rule::WallRule;
use super::shape::Shape;
use super::tileset::Tile;
use crate::text::fold;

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

pub(super) struct Walls<'a> {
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
    /// Cells that hold a solid tile, or whose centre is in a solid object.
    blocked: Cells,
    /// Those that hold a tile which is solid all over, or whose centre is in a solid object.
    filled: Cells,
}

pub(super) struct Gathered {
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
            let tag = layer.header.properties.text("tag")?;
            let role = Role { is_filled: self.rule.fills(layer), tag };
            self.add_tiles(layer, &role)?;
            self.role = Some(role);
        }
        Ok(())
    }

    fn add_tiles(&mut self, layer: &Layer, role: &Role) -> Result<()> {
        let (frame, origin) = (self.frame, &layer.header.origin);
        let corner = frame.first.as_dvec2() * frame.pixels + layer.header.offset;
        let offset = frame.corners(&[corner], origin)?[0] - frame.min();
        let shift = (layer.header.offset / frame.pixels).round().as_ivec2();
        let mut footprints = BTreeMap::new();
        for (cell, gid) in layer.tiles() {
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
            let start = cell.as_i64vec2() * i64::from(frame.tile) + offset.as_i64vec2();
            let place = |corner: IVec2| frame.near(start + corner.as_i64vec2(), origin);
            let nearest = cell + shift;
            let is_on_map = nearest.cmpge(frame.first).all() && nearest.cmplt(frame.end).all();
            let (tag, _, sheet) = &mut self.sheets[*sheet];
            if is_on_map {
                self.blocked.add(nearest);
            }
            if *is_whole {
                place(IVec2::ZERO)?;
                place(IVec2::splat(frame.tile))?;
                let runs = sheet.cells.runs();
                sheet.cells.add(cell);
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
        let is_shaped = self.rule.uses_shapes && !details.shapes.is_empty();
        let is_solid = !self.rule.spares(tile)
            && (is_shaped || role.is_filled || self.rule.marks(class, &details.properties)?);
        if !is_solid {
            return Ok(None);
        }
        let mut parts = Vec::new();
        for shape in tile.shapes_in_cell(self.frame.pixels).iter().filter(|_| is_shaped) {
            let at_first =
                |&corner: &DVec2| corner + self.frame.first.as_dvec2() * self.frame.pixels;
            let shape: Vec<_> = shape.iter().map(at_first).collect();
            let corners = self.frame.corners(&shape, origin)?;
            parts.push(corners.iter().map(|&it| it - self.frame.min()).collect::<Vec<_>>());
        }
        let (count, cell) = (parts.len(), (IVec2::ZERO, IVec2::splat(self.frame.tile)));
        parts.retain(|part| as_box(part) != Some(cell));
        let is_whole = !is_shaped || parts.len() < count;
        parts.retain(|part| part.len() > 1);

        let tag = tag_of(details.properties.text("tag")?, class, role, origin)?;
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
        let properties = object.properties();
        let mut shapes = if self.rule.uses_shapes { object.tile_shapes() } else { Vec::new() };
        if shapes.is_empty() && (role.is_filled || self.rule.marks(object.class(), &properties)?) {
            shapes.push(object.corners());
        }
        if shapes.is_empty() {
            return Ok(false);
        }
        let tag = tag_of(properties.text("tag")?, object.class(), role, &object.origin)?;
        let (before, Frame { first, end, .. }) = (self.polygons.len(), self.frame);
        for shape in shapes {
            let points = self.frame.corners(&shape, &object.origin)?;
            if points.len() < 2 {
                continue;
            }
            let in_cells: Vec<_> = shape.iter().map(|&it| it / self.frame.pixels).collect();
            let bytes = crossings(&in_cells, first, end) * CROSSING_BYTES;
            self.map.budget.spend(bytes, &object.origin)?;
            for run in covered(&in_cells, first, end) {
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
        let mut walls = self.polygons;
        for (tag, offset, Sheet { cells, boxes }) in self.sheets {
            let place = |corner: IVec2| corner * self.frame.tile + offset;
            let outlines =
                cells.outlines().into_iter().map(|it| it.into_iter().map(place).collect());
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
