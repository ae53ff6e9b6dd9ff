//! Gathers a map's walls from the tiles and objects that its rule makes solid.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use anyhow::Result;
use glam::{DVec2, IVec2};
use zonecast_protocol::map::Wall;

use super::document::{Document, Layer};
use super::frame::Frame;
use super::limits::{MAX_CORNERS, MAX_UNMERGED_CORNERS};
use super::merge::{Cells, join_boxes};
use super::node::Origin;
use super::object::Object;
use super::raster::covered;
use super::rule::WallRule;
use super::shape::Shape;
use super::tileset::Tile;
use crate::text::fold;

const PLAIN_TAG: &str = "wall";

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

pub(super) struct Walls<'a> {
    rule: &'a WallRule,
    frame: Frame,
    /// Each with its tag, and the offset of its grid in millimetres.
    sheets: Vec<(String, IVec2, Sheet)>,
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
    pub fn new(rule: &'a WallRule, frame: Frame) -> Walls<'a> {
        let (sheets, polygons, blocked, filled) = Default::default();
        Walls { rule, frame, sheets, polygons, unmerged_corners: 0, blocked, filled }
    }

    pub fn add_tiles(&mut self, map: &Document, layer: &Layer) -> Result<()> {
        if !self.rule.looks_at(layer) {
            return Ok(());
        }
        let (frame, origin) = (self.frame, &layer.header.origin);
        let corner = frame.first.as_dvec2() * frame.pixels + layer.header.offset;
        let offset = frame.corners(&[corner], origin)?[0] - frame.min();
        let shift = (layer.header.offset / frame.pixels).round().as_ivec2();
        let mut footprints = BTreeMap::new();
        for (cell, gid) in layer.tiles() {
            let footprint = match footprints.entry(gid) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => {
                    new.insert(self.footprint(&map.tilesets.tile(gid, origin)?, layer, offset)?)
                }
            };
            let Some(Footprint { sheet, is_whole, parts }) = footprint else { continue };
            let nearest = cell + shift;
            let is_on_map = nearest.cmpge(frame.first).all() && nearest.cmplt(frame.end).all();
            let (tag, _, sheet) = &mut self.sheets[*sheet];
            if is_on_map {
                self.blocked.add(nearest);
            }
            if *is_whole {
                sheet.cells.add(cell);
                if is_on_map {
                    self.filled.add(nearest);
                }
            }
            for part in parts {
                let points: Vec<_> =
                    part.iter().map(|&it| it + offset + cell * frame.tile).collect();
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
        layer: &Layer,
        offset: IVec2,
    ) -> Result<Option<Footprint>> {
        let details = tile.details();
        let class = details.class.as_deref().unwrap_or_default();
        let is_shaped = self.rule.uses_shapes && !details.shapes.is_empty();
        let is_solid = !self.rule.spares(tile)
            && (is_shaped
                || self.rule.fills(layer)
                || self.rule.marks(class, &details.properties)?);
        if !is_solid {
            return Ok(None);
        }
        let mut parts = Vec::new();
        for shape in tile.shapes_in_cell(self.frame.pixels).iter().filter(|_| is_shaped) {
            let at_first =
                |&corner: &DVec2| corner + self.frame.first.as_dvec2() * self.frame.pixels;
            let shape: Vec<_> = shape.iter().map(at_first).collect();
            let corners = self.frame.corners(&shape, &layer.header.origin)?;
            parts.push(corners.iter().map(|&it| it - self.frame.min()).collect::<Vec<_>>());
        }
        let (count, cell) = (parts.len(), (IVec2::ZERO, IVec2::splat(self.frame.tile)));
        parts.retain(|part| as_box(part) != Some(cell));
        let is_whole = !is_shaped || parts.len() < count;
        parts.retain(|part| part.len() > 1);

        let tag = tag_of(details.properties.text("tag")?, class, layer)?;
        let known = self.sheets.iter().position(|sheet| (&sheet.0, sheet.1) == (&tag, offset));
        let sheet = known.unwrap_or_else(|| {
            self.sheets.push((tag, offset, Sheet::default()));
            self.sheets.len() - 1
        });
        Ok(Some(Footprint { sheet, is_whole, parts }))
    }

    /// Returns whether the object is a wall.
    pub fn add_object(&mut self, object: &Object, layer: &Layer) -> Result<bool> {
        let is_spared = object.tile.as_ref().is_some_and(|tile| self.rule.spares(tile));
        if is_spared || !self.rule.looks_at(layer) || matches!(object.shape, Shape::Text) {
            return Ok(false);
        }
        let properties = object.properties();
        let mut shapes = if self.rule.uses_shapes { object.tile_shapes() } else { Vec::new() };
        if shapes.is_empty()
            && (self.rule.fills(layer) || self.rule.marks(object.class(), &properties)?)
        {
            shapes.push(object.corners());
        }
        let before = self.polygons.len();
        for shape in shapes {
            let points = self.frame.corners(&shape, &object.origin)?;
            if points.len() < 2 {
                continue;
            }
            let in_cells: Vec<_> = shape.iter().map(|&it| it / self.frame.pixels).collect();
            for run in covered(&in_cells, self.frame.first, self.frame.end) {
                self.blocked.add_run(run);
                self.filled.add_run(run);
            }
            self.unmerged_corners += points.len();
            let tag = tag_of(properties.text("tag")?, object.class(), layer)?;
            self.polygons.push(Wall { tag, points });
        }
        self.check_size(&object.origin)?;
        Ok(self.polygons.len() > before)
    }

    /// Gives up early on walls that would not merge down to the limit.
    fn check_size(&self, origin: &Origin) -> Result<()> {
        match self.unmerged_corners.max(self.blocked.runs()) > MAX_UNMERGED_CORNERS {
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
        let blocked_tiles = self.blocked.count();
        let partly_blocked_tiles = blocked_tiles - self.filled.count();
        Ok(Gathered { walls, blocked_tiles, partly_blocked_tiles })
    }
}

fn too_many(origin: &Origin) -> anyhow::Error {
    origin.error(format!("the walls have over the limit of {MAX_CORNERS} corners"))
}

fn tag_of(own: Option<String>, class: &str, layer: &Layer) -> Result<String> {
    let class = Some(fold(class)).filter(|class| !class.is_empty());
    Ok(own.or(class).or(layer.header.properties.text("tag")?).unwrap_or_else(|| PLAIN_TAG.into()))
}

/// The least and greatest corners of a rectangle that lies along the axes.
fn as_box(points: &[IVec2]) -> Option<(IVec2, IVec2)> {
    let &[a, b, c, d] = points else { return None };
    let (one, other) = (a.with_x(c.x), a.with_y(c.y));
    ([b, d] == [one, other] || [d, b] == [one, other]).then(|| (a.min(c), a.max(c)))
}
