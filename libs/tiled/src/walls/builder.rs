//! Gathers a map's walls from the tiles and objects that its rule makes solid.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use anyhow::{Result, ensure};
use glam::{DVec2, IVec2};
use zonecast_maths::geometry::length;
use zonecast_maths::map::Wall;
use zonecast_text::fold;

use super::rule::WallRule;
use crate::document::{Document, Layer, Object, ObjectShape, Properties, Tile};
use crate::geometry::{Cells, MapScale, covered, crossings, join_boxes, sides};
use crate::limits::{MAX_CORNERS, MAX_TAG_BYTES, MAX_UNMERGED_CORNERS, MAX_WALL_KILOMETRES};
use crate::parse::FileLine;

const PLAIN_TAG: &str = "wall";
/// A side's crossing of a row, with its share of the runs that are made of it.
const CROSSING_BYTES: usize = 32;

/// The tiles that have one tag and lie on one grid, which are merged.
#[derive(Default)]
struct TileGroup {
    cells: Cells,
    boxes: Vec<(IVec2, IVec2)>,
}

/// What a solid tile blocks.
struct Footprint {
    /// The index of its group.
    group: usize,
    is_whole: bool,
    /// In millimetres from the corner of its cell.
    parts: Vec<Vec<IVec2>>,
}

/// What the rule makes of a layer that it looks at.
struct LayerRule {
    is_filled: bool,
    tag: Option<String>,
}

pub(crate) struct WallBuilder<'a> {
    map: &'a Document,
    rule: &'a WallRule,
    scale: MapScale,
    /// That of the layer being read.
    layer_rule: Option<LayerRule>,
    /// Each with its tag, and the offset of its grid in millimetres.
    groups: Vec<(String, IVec2, TileGroup)>,
    /// Their indices, by the same.
    group_of: BTreeMap<(String, [i32; 2]), usize>,
    /// In all of them.
    group_runs: usize,
    polygons: Vec<Wall>,
    unmerged_corners: usize,
    /// Cells that hold a solid tile, or whose centre is in a solid object, as the grid swaps them.
    blocked: Cells,
    /// Those that hold a tile which is solid all over, or whose centre is in a solid object.
    filled: Cells,
}

pub(crate) struct BuiltWalls {
    pub walls: Vec<Wall>,
    pub corners: usize,
    pub blocked_tiles: usize,
    pub partly_blocked_tiles: usize,
}

impl<'a> WallBuilder<'a> {
    pub fn new(map: &'a Document, rule: &'a WallRule, scale: MapScale) -> WallBuilder<'a> {
        WallBuilder {
            map,
            rule,
            scale,
            layer_rule: None,
            groups: Vec::new(),
            group_of: BTreeMap::new(),
            group_runs: 0,
            polygons: Vec::new(),
            unmerged_corners: 0,
            blocked: Cells::default(),
            filled: Cells::default(),
        }
    }

    /// Adds a layer's tiles. The objects that are added next are that layer's.
    pub fn begin(&mut self, layer: &Layer) -> Result<()> {
        self.layer_rule = None;
        if self.rule.applies_to(layer) {
            let (is_filled, tag) = (self.rule.fills(layer)?, own_tag(&layer.properties)?);
            let layer_rule = LayerRule { is_filled, tag };
            self.add_tiles(layer, &layer_rule)?;
            self.layer_rule = Some(layer_rule);
        }
        Ok(())
    }

    fn add_tiles(&mut self, layer: &Layer, layer_rule: &LayerRule) -> Result<()> {
        let (scale, origin) = (self.scale, &layer.origin);
        let (grid, corner) = (scale.grid, scale.first_pixel() + layer.offset);
        let offset = scale.corners(&[corner], origin)?[0] - scale.min();
        let moved = grid.in_cells(layer.offset) - grid.in_cells(DVec2::ZERO);
        // How far the nearest of the map's own cells is, from a cell in an even row and in an odd one.
        let to_nearest = [0, 1].map(|row| {
            let shift = grid.shift(row) - grid.shift(row + moved.y.round() as i32);
            (moved + DVec2::new(f64::from(shift) / 2.0, 0.0)).round().as_ivec2()
        });
        let (first, end) = (grid.swap(scale.first), grid.swap(scale.end));
        let mut footprints = BTreeMap::new();
        for (cell, gid) in layer.tiles(grid.shifts_columns()) {
            let footprint = match footprints.entry(gid) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => {
                    let tile = self.map.tilesets.tile(gid, origin)?;
                    self.map.budget.spend(tile.bytes(), origin)?;
                    new.insert(self.footprint(&tile, layer_rule, offset, origin)?)
                }
            };
            let Some(Footprint { group, is_whole, parts }) = footprint else { continue };
            // A chunk may lie anywhere, even on a map that is not infinite.
            let start = scale.corner_of(cell) + offset.as_i64vec2();
            let place = |corner: IVec2| scale.near(start + corner.as_i64vec2(), origin);
            let swapped = grid.swap(cell);
            let nearest = swapped + to_nearest[(swapped.y & 1) as usize];
            let is_on_map = nearest.cmpge(first).all() && nearest.cmplt(end).all();
            let (tag, _, group) = &mut self.groups[*group];
            if is_on_map {
                self.blocked.add(nearest);
            }
            if *is_whole {
                place(IVec2::ZERO)?;
                place(scale.cell_size())?;
                let runs = group.cells.runs();
                group.cells.add_run(scale.run_of(cell));
                self.group_runs += group.cells.runs() - runs;
                if is_on_map {
                    self.filled.add(nearest);
                }
            }
            for part in parts {
                let points = part.iter().copied().map(place).collect::<Result<Vec<_>>>()?;
                self.unmerged_corners += points.len();
                match as_box(&points) {
                    Some(corners) => group.boxes.push(corners),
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
        layer_rule: &LayerRule,
        offset: IVec2,
        origin: &FileLine,
    ) -> Result<Option<Footprint>> {
        let details = tile.details();
        let class = details.class.as_deref().unwrap_or_default();
        let Document { project, budget, .. } = self.map;
        let properties =
            project.add_defaults(details.properties.clone(), ("tile", class), budget, origin)?;
        let is_shaped = self.rule.uses_shapes && !details.shapes.is_empty();
        let is_solid = !self.rule.excludes(tile)
            && self.rule.tile_kind(tile).is_none()
            && (is_shaped || layer_rule.is_filled || self.rule.marks(class, &properties)?);
        if !is_solid {
            return Ok(None);
        }
        let mut parts = Vec::new();
        for shape in tile.shapes_in_cell(&self.scale.grid).iter().filter(|_| is_shaped) {
            let shape: Vec<_> = shape.iter().map(|&it| it + self.scale.first_pixel()).collect();
            let corners = self.scale.corners(&shape, origin)?;
            parts.push(corners.iter().map(|&it| it - self.scale.min()).collect::<Vec<_>>());
        }
        let count = parts.len();
        parts.retain(|part| !self.scale.is_whole_cell(part));
        let is_whole = !is_shaped || parts.len() < count;
        parts.retain(|part| part.len() > 1);

        let tag = tag_of(own_tag(&properties)?, class, layer_rule, origin)?;
        let group = *self.group_of.entry((tag.clone(), offset.into())).or_insert_with(|| {
            self.groups.push((tag, offset, TileGroup::default()));
            self.groups.len() - 1
        });
        Ok(Some(Footprint { group, is_whole, parts }))
    }

    /// Returns whether the object is a wall.
    pub fn add_object(&mut self, object: &Object) -> Result<bool> {
        let Some(layer_rule) = &self.layer_rule else { return Ok(false) };
        let is_excluded = object.tile.as_ref().is_some_and(|tile| self.rule.excludes(tile));
        if is_excluded || matches!(object.shape, ObjectShape::Text) {
            return Ok(false);
        }
        let properties = &object.properties;
        let mut shapes = if self.rule.uses_shapes { object.tile_shapes() } else { Vec::new() };
        if shapes.is_empty()
            && (layer_rule.is_filled || self.rule.marks(object.class(), properties)?)
        {
            shapes.push(object.corners());
        }
        if shapes.is_empty() {
            return Ok(false);
        }
        let tag = tag_of(own_tag(properties)?, object.class(), layer_rule, &object.origin)?;
        let (before, grid) = (self.polygons.len(), self.scale.grid);
        let (first, end) = (grid.swap(self.scale.first), grid.swap(self.scale.end));
        for shape in shapes {
            let points = self.scale.corners(&shape, &object.origin)?;
            if points.len() < 2 {
                continue;
            }
            let in_cells: Vec<_> = shape.iter().map(|&it| grid.in_cells(it)).collect();
            let bytes = crossings(&in_cells, first, end) * CROSSING_BYTES;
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
    fn check_size(&self, origin: &FileLine) -> Result<()> {
        let corners = self.unmerged_corners.max(self.blocked.runs()).max(self.group_runs);
        check_corners(corners, MAX_UNMERGED_CORNERS, origin)
    }

    pub fn finish(self, origin: &FileLine) -> Result<BuiltWalls> {
        let (mut walls, scale, mut corners) = (self.polygons, self.scale, 0);
        for (tag, offset, TileGroup { cells, boxes }) in self.groups {
            let rings = cells.outlines();
            corners += rings.iter().map(|ring| scale.outline_corners(ring)).sum::<usize>();
            check_corners(corners, MAX_UNMERGED_CORNERS, origin)?;
            let outlines = rings
                .iter()
                .map(|ring| scale.outline(ring).iter().map(|&it| it + offset).collect());
            let boxes = (join_boxes(boxes).into_iter())
                .map(|(min, max)| vec![min, min.with_x(max.x), max, min.with_y(max.y)]);
            walls.extend(outlines.chain(boxes).map(|points| Wall { tag: tag.clone(), points }));
        }
        let corners = walls.iter().map(|wall| wall.points.len()).sum();
        check_corners(corners, MAX_CORNERS, origin)?;
        ensure!(
            walls.iter().map(perimeter).sum::<i64>() <= MAX_WALL_KILOMETRES * 1_000_000,
            "{origin}: the walls are over the limit of {MAX_WALL_KILOMETRES} km in all"
        );
        let blocked_tiles = self.blocked.count();
        let partly_blocked_tiles = blocked_tiles - self.filled.count();
        Ok(BuiltWalls { walls, corners, blocked_tiles, partly_blocked_tiles })
    }
}

fn check_corners(corners: usize, most: usize, origin: &FileLine) -> Result<()> {
    ensure!(corners <= most, "{origin}: the walls have over the limit of {MAX_CORNERS} corners");
    Ok(())
}

fn perimeter(Wall { points, .. }: &Wall) -> i64 {
    sides(points).map(|(from, to)| length((to - from).as_i64vec2())).sum()
}

/// A class that has the member `tag` gives everything an empty one by default.
fn own_tag(properties: &Properties) -> Result<Option<String>> {
    Ok(properties.text("tag")?.filter(|tag| !tag.is_empty()))
}

fn tag_of(
    own: Option<String>,
    class: &str,
    layer_rule: &LayerRule,
    origin: &FileLine,
) -> Result<String> {
    let class = Some(fold(class)).filter(|class| !class.is_empty());
    let tag = own.or(class).or_else(|| layer_rule.tag.clone()).unwrap_or_else(|| PLAIN_TAG.into());
    ensure!(
        tag.len() <= MAX_TAG_BYTES,
        "{origin}: the wall's tag `{tag:.20}…` is over the limit of {MAX_TAG_BYTES} bytes"
    );
    Ok(tag)
}

/// The least and greatest corners of a rectangle that lies along the axes.
fn as_box(points: &[IVec2]) -> Option<(IVec2, IVec2)> {
    let &[a, b, c, d] = points else { return None };
    let (one, other) = (a.with_x(c.x), a.with_y(c.y));
    ([b, d] == [one, other] || [d, b] == [one, other]).then(|| (a.min(c), a.max(c)))
}
