//! Gathers a map's surfaces from the tiles and objects that say how it is to walk on them. They stay in
//! the order of their layers, since the last one wins.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fmt::Display;
use std::ops::RangeInclusive;

use anyhow::{Result, anyhow, ensure};
use glam::IVec2;
use zonecast_maths::map::{Surface, SurfaceArea};
use zonecast_text::fold;
use zonecast_world::game::metres;

use crate::document::{Document, ExpansionBudget, Gid, Layer, Properties};
use crate::geometry::{Cells, MapScale};
use crate::limits::{MAX_CORNERS, MAX_TAG_BYTES, MAX_UNMERGED_CORNERS};
use crate::parse::{FileLine, parse_finite};
use crate::walls::rule::WallRule;

const PLAIN_TAG: &str = "surface";
/// The engine lists a surface in each square of this side that its box overlaps.
const INDEX_CELL: i32 = metres(8);

/// `base` with what `properties` change of it, or `None` if there is neither. An error names `owner`.
/// The ranges are the engine's own, which are checked here too so that the message can name the file.
pub(crate) fn surface_of(
    properties: &Properties,
    base: Option<Surface>,
    owner: impl Display,
) -> Result<Option<Surface>> {
    let mut surface = base;
    let mut read = |name, range: RangeInclusive<f64>, unit: f64, set: fn(&mut Surface, i32)| {
        let Some(property) = properties.get(name) else { return Ok(()) };
        let what = format!("a number from {} to {}", range.start(), range.end());
        let number = property.parse(&what, |it| parse_finite(it).filter(|it| range.contains(it)));
        let number = number.map_err(|why| anyhow!("{why}, for {owner} to be a surface"))?;
        set(surface.get_or_insert_default(), (number * unit).round() as i32);
        anyhow::Ok(())
    };
    read("speed", 0.01..=10.0, 100.0, |it, percent| it.speed = percent)?;
    read("friction", 0.0..=1000.0, 1000.0, |it, friction| it.friction = friction)?;
    read("current_x", -50.0..=50.0, 1000.0, |it, x| it.current.x = x)?;
    read("current_y", -50.0..=50.0, 1000.0, |it, y| it.current.y = y)?;
    Ok(surface)
}

/// The tiles of one layer that have the same tag and surface, which are merged.
struct TileGroup {
    tag: String,
    surface: Surface,
    cells: Cells,
}

#[derive(Default)]
pub(crate) struct Surfaces {
    pub areas: Vec<SurfaceArea>,
    corners: usize,
}

impl Surfaces {
    pub fn add(
        &mut self,
        area: SurfaceArea,
        budget: &ExpansionBudget,
        origin: &FileLine,
    ) -> Result<()> {
        let extreme = |pick| area.points.iter().copied().reduce(pick).unwrap_or_default();
        let [min, max] = [IVec2::min, IVec2::max].map(extreme);
        let cells = ((max - min) / INDEX_CELL + 2).element_product();
        budget.spend(cells as usize * size_of::<u32>(), origin)?;
        self.corners += area.points.len();
        self.areas.push(area);
        self.check_size(0, origin)
    }

    /// Players are sent walls and surfaces together, so they share one limit.
    pub fn check_size(&self, wall_corners: usize, origin: &FileLine) -> Result<()> {
        check_corners(self.corners + wall_corners, MAX_CORNERS, origin)
    }

    pub fn add_tiles(
        &mut self,
        map: &Document,
        layer: &Layer,
        (scale, rule): (MapScale, &WallRule),
    ) -> Result<()> {
        let origin = &layer.origin;
        for TileGroup { tag, surface, cells } in group_tiles(map, layer, scale, rule)? {
            let offset = scale.corners(&[scale.first_pixel() + layer.offset], origin)?[0];
            let offset = (offset - scale.min()).as_i64vec2();
            for ring in cells.rectangles() {
                let place = |it: IVec2| scale.near(it.as_i64vec2() + offset, origin);
                let points = scale.outline(&ring).into_iter().map(place).collect::<Result<_>>()?;
                self.add(SurfaceArea { tag: tag.clone(), points, surface }, &map.budget, origin)?;
            }
        }
        Ok(())
    }
}

fn group_tiles(
    map: &Document,
    layer: &Layer,
    scale: MapScale,
    rule: &WallRule,
) -> Result<Vec<TileGroup>> {
    let (origin, name) = (&layer.origin, layer.path.join("/"));
    let base = match layer.is_of_tiles {
        true => surface_of(&layer.properties, None, format_args!("the layer `{name}`"))?,
        false => return Ok(Vec::new()),
    };
    let (mut groups, mut runs) = (Vec::<TileGroup>::new(), 0);
    let (mut by_gid, mut by_surface) = (BTreeMap::new(), BTreeMap::new());
    for (cell, gid) in layer.tiles(scale.grid.shifts_columns()) {
        let group = match by_gid.entry(gid) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) if rule.tile_kind(&map.tilesets.tile(gid, origin)?).is_some() => {
                *new.insert(None)
            }
            Entry::Vacant(new) => {
                *new.insert(read_tile(map, layer, gid, base)?.map(|(tag, surface)| {
                    let Surface { speed, friction, current } = surface;
                    let key = (tag.clone(), speed, friction, current.to_array());
                    *by_surface.entry(key).or_insert_with(|| {
                        groups.push(TileGroup { tag, surface, cells: Cells::default() });
                        groups.len() - 1
                    })
                }))
            }
        };
        let Some(group) = group else { continue };
        // A chunk may lie anywhere, even on a map that is not infinite.
        scale.near(scale.corner_of(cell), origin)?;
        let cells = &mut groups[group].cells;
        runs -= cells.runs();
        cells.add_run(scale.run_of(cell));
        runs += cells.runs();
        check_corners(runs, MAX_UNMERGED_CORNERS, origin)?;
    }
    Ok(groups)
}

/// The tag and the surface of a tile, on a layer whose own surface is `base`.
fn read_tile(
    map: &Document,
    layer: &Layer,
    gid: Gid,
    base: Option<Surface>,
) -> Result<Option<(String, Surface)>> {
    let (Document { project, budget, .. }, origin) = (map, &layer.origin);
    let tile = map.tilesets.tile(gid, origin)?;
    budget.spend(tile.bytes(), origin)?;
    let (details, owner) = (tile.details(), format!("tile {} of `{}`", tile.id, tile.set.name));
    let class = details.class.as_deref().unwrap_or_default();
    let properties =
        project.add_defaults(details.properties.clone(), ("tile", class), budget, origin)?;
    let Some(surface) = surface_of(&properties, base, owner)? else { return Ok(None) };
    let tag = surface_tag(if class.is_empty() { &layer.class } else { class }, origin)?;
    budget.spend(size_of::<TileGroup>() + 2 * tag.len(), origin)?;
    Ok(Some((tag, surface)))
}

pub(crate) fn surface_tag(class: &str, origin: &FileLine) -> Result<String> {
    let tag = if class.is_empty() { PLAIN_TAG.into() } else { fold(class) };
    ensure!(
        tag.len() <= MAX_TAG_BYTES,
        "{origin}: the surface's class `{tag:.20}…` is over the limit of {MAX_TAG_BYTES} bytes"
    );
    Ok(tag)
}

fn check_corners(corners: usize, most: usize, origin: &FileLine) -> Result<()> {
    ensure!(
        corners <= most,
        "{origin}: the walls and surfaces have over the limit of {MAX_CORNERS} corners"
    );
    Ok(())
}
