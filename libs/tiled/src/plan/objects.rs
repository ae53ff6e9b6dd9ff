//! Turns a map's objects into start points, entrances, portals, areas, landmarks and entities, by their
//! class, and into surfaces, by their properties.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use glam::IVec2;
use zonecast_maths::map::{Landmark, SurfaceArea};
use zonecast_protocol::Raw;
use zonecast_text::fold;
use zonecast_world::Kinds;
use zonecast_world::game::metres;

use super::fields::{field, kind_of, likely_spelling};
use super::surfaces::{Surfaces, surface_of, surface_tag};
use super::warnings::ClassWarnings;
use crate::document::{Document, ExpansionBudget, Object, ObjectShape};
use crate::geometry::MapScale;
use crate::parse::FileLine;
use crate::walls::rule::WallRule;

/// The classes that [`ObjectReader::add_by_class`] knows in every game.
const ENGINE_CLASSES: [&str; 5] = ["start", "spawn", "entrance", "portal", "landmark"];

pub(crate) struct PlannedArea {
    pub tag: String,
    pub name: String,
    pub corners: Vec<IVec2>,
}

pub(crate) struct Portal {
    pub origin: FileLine,
    pub corners: Vec<IVec2>,
    /// As the file writes them, until the maps are linked. Then as their own map does.
    pub map: String,
    pub entrance: String,
}

pub(crate) struct PlacedEntity {
    pub origin: FileLine,
    pub id: Option<u32>,
    pub kind: String,
    pub fields: Vec<(String, Raw)>,
    pub at: IVec2,
}

/// What a map's objects become, apart from walls.
#[derive(Default)]
pub(crate) struct MapObjects {
    pub starts: Vec<IVec2>,
    pub entrances: Vec<(String, IVec2)>,
    /// By their folded forms.
    entrance_names: BTreeMap<String, String>,
    pub portals: Vec<Portal>,
    pub areas: Vec<PlannedArea>,
    /// With those of the tile layers.
    pub surfaces: Surfaces,
    /// The first mistake in a surface that may be an entity instead, where the kinds are not known.
    pub surface_warning: Option<String>,
    pub landmarks: Vec<Landmark>,
    pub entities: Vec<PlacedEntity>,
    /// The class and place of each object that would be an entity, where the kinds are not known.
    pub unknown_entities: Vec<(String, IVec2)>,
    pub class_warnings: ClassWarnings,
}

impl MapObjects {
    /// The exact name of the entrance that `name` means.
    pub fn entrance_named(&self, name: &str) -> Option<&str> {
        self.entrance_names.get(&fold(name)).map(String::as_str)
    }
}

/// Decides what each object is.
pub(crate) struct ObjectReader<'a> {
    scale: MapScale,
    rule: &'a WallRule,
    /// `None` for the map of another game.
    kinds: Option<&'a Kinds>,
    budget: &'a ExpansionBudget,
    /// Of each object, by its id.
    positions: BTreeMap<i64, IVec2>,
    /// What each unknown class may be a misspelling of, which is slow to find.
    likely: BTreeMap<String, Option<&'a str>>,
    pub objects: MapObjects,
}

impl<'a> ObjectReader<'a> {
    pub fn new(
        map: &'a Document,
        scale: MapScale,
        rule: &'a WallRule,
        kinds: Option<&'a Kinds>,
    ) -> ObjectReader<'a> {
        let positions = map.objects().map(|it| (it.id, scale.millimetres(it.circle().0))).collect();
        let (likely, objects) = Default::default();
        ObjectReader { scale, rule, kinds, budget: &map.budget, positions, likely, objects }
    }

    /// Returns whether its class means something to the engine or the game.
    pub fn add_by_class(&mut self, object: &Object) -> Result<bool> {
        let Object { origin, name, .. } = object;
        let (properties, (centre, radius)) = (&object.properties, object.circle());
        match &*fold(object.class()) {
            "start" | "spawn" => self.objects.starts.push(self.scale.position(centre, origin)?),
            "entrance" => {
                let earlier = self.objects.entrance_names.insert(fold(name), name.clone());
                let is_unique = !name.is_empty() && earlier.is_none();
                ensure!(is_unique, "{origin}: an entrance needs a name of its own, not {name:?}");
                self.objects.entrances.push((name.clone(), self.scale.position(centre, origin)?));
            }
            "portal" => {
                let no_inside =
                    || origin.error("a portal needs a shape to walk into, not a point or a line");
                let corners = self.inside(object)?.ok_or_else(no_inside)?;
                let map = properties.text("map")?.unwrap_or_default();
                let entrance = properties.text("entrance")?.unwrap_or_default();
                let leads_somewhere = !map.is_empty() || !entrance.is_empty();
                ensure!(
                    leads_somewhere,
                    "{origin}: a portal needs the property `map` or `entrance`"
                );
                self.budget.spend(index_bytes(&corners), origin)?;
                let origin = origin.clone();
                self.objects.portals.push(Portal { origin, corners, map, entrance });
            }
            "landmark" => {
                let no_tag = || origin.error("a landmark needs the property `tag`");
                let tag = properties.text("tag")?.ok_or_else(no_tag)?;
                let at = self.scale.corners(&[centre], origin)?[0];
                let radius = self.scale.length(radius);
                self.scale.near(at.as_i64vec2() + i64::from(radius), origin)?;
                self.objects.landmarks.push(Landmark { tag, name: name.clone(), at, radius });
            }
            _ => {
                let kind = self.kinds.and_then(|kinds| kind_of(object.class(), kinds));
                let Some(kind) = kind else { return Ok(false) };
                let own = properties.0.iter().filter(|property| !self.rule.reads(property));
                let fields = own.map(|it| field(it, &self.positions)).collect::<Result<_>>()?;
                let at = self.scale.position(centre, origin)?;
                let origin = origin.clone();
                let id = i32::try_from(object.id).ok().filter(|&id| id > 0).map(|id| id as u32);
                self.objects.entities.push(PlacedEntity { origin, id, kind, fields, at });
            }
        }
        Ok(true)
    }

    /// A shape is an area. Text is not, nor is a picture without a class, though that may be a surface.
    pub fn add_other(&mut self, object: &Object) -> Result<()> {
        let class = fold(object.class());
        if matches!(object.shape, ObjectShape::Text) {
            return Ok(());
        }
        self.add_surface(object)?;
        if object.tile.is_some() && class.is_empty() {
            return Ok(());
        }
        let inside = self.inside(object)?;
        if !class.is_empty() {
            let kinds = self.kinds.into_iter().flat_map(Kinds::names);
            let find = || likely_spelling(object.class(), ENGINE_CLASSES.into_iter().chain(kinds));
            match *self.likely.entry(object.class().into()).or_insert_with(find) {
                None if inside.is_some() => {}
                None if self.kinds.is_none() => {
                    let at = self.scale.millimetres(object.circle().0);
                    self.objects.unknown_entities.push((class.clone(), at));
                }
                likely => self.objects.class_warnings.add(object, inside.is_some(), likely),
            }
        }
        if let Some(corners) = inside {
            self.budget.spend(index_bytes(&corners), &object.origin)?;
            let tag = if class.is_empty() { "area".into() } else { class };
            self.objects.areas.push(PlannedArea { tag, name: object.name.clone(), corners });
        }
        Ok(())
    }

    fn add_surface(&mut self, object: &Object) -> Result<()> {
        let Object { origin, id, properties, .. } = object;
        let surface = surface_of(properties, None, format_args!("object {id}"));
        let Some(surface) = surface.transpose() else { return Ok(()) };
        let Some(points) = self.inside(object)? else { return Ok(()) };
        let surface = match surface {
            Err(why) if self.kinds.is_none() && !object.class().is_empty() => {
                let warning = format!("{why}, unless `{}` is a kind of entity", object.class());
                self.objects.surface_warning.get_or_insert(warning);
                return Ok(());
            }
            surface => surface?,
        };
        let tag = surface_tag(object.class(), origin)?;
        self.objects.surfaces.add(SurfaceArea { tag, points, surface }, self.budget, origin)
    }

    /// The corners of an object that has an inside.
    fn inside(&self, object: &Object) -> Result<Option<Vec<IVec2>>> {
        let corners = self.scale.corners(&object.corners(), &object.origin)?;
        let is_line = matches!(object.shape, ObjectShape::Polyline(_));
        Ok((corners.len() > 2 && !is_line).then_some(corners))
    }
}

/// The most that the engine takes to list an area in each zone that its box overlaps.
fn index_bytes(corners: &[IVec2]) -> usize {
    const SMALLEST_ZONE: i32 = metres(16);
    const MOST_ZONES: i32 = 16_384;
    let extreme = |pick| corners.iter().copied().reduce(pick).unwrap_or_default();
    let [min, max] = [IVec2::min, IVec2::max].map(extreme);
    let zones = ((max - min) / SMALLEST_ZONE + 2).element_product().min(MOST_ZONES);
    zones as usize * size_of::<u32>()
}
