//! A Tiled map as its author sees it, with its tilesets and templates read in and its groups
//! flattened. Nothing here knows what a wall or a portal is.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use glam::{DVec2, IVec2};
use zonecast_text::fold;

use super::budget::ExpansionBudget;
use super::grid::TileGrid;
use super::object::Object;
use super::project::Project;
use super::properties::Properties;
use super::tile_data::{self, Chunk};
use super::tileset::{Gid, Tileset, Tilesets};
use crate::parse::{FileLine, MapFiles, TmxNode, parse_bool};

const LAYER_TAGS: [&str; 4] = ["layer", "objectgroup", "imagelayer", "group"];

pub(crate) struct Document {
    pub origin: FileLine,
    /// In tiles, as the file states it. On an infinite map it bounds nothing.
    pub size: IVec2,
    /// In pixels.
    pub tile_size: IVec2,
    pub grid: TileGrid,
    pub is_infinite: bool,
    pub project: Project,
    pub properties: Properties,
    pub tilesets: Tilesets,
    pub layers: Vec<Layer>,
    pub budget: ExpansionBudget,
}

/// A layer of any kind. While the map is read, a group is one too.
#[derive(Default)]
pub(crate) struct Layer {
    pub origin: FileLine,
    /// The names of its groups, and then its own.
    pub path: Vec<String>,
    /// In pixels, with those of its groups.
    pub offset: DVec2,
    /// With those of its groups.
    pub properties: Properties,
    pub class: String,
    /// What a wall rule may call it, folded: by its own name, a group's, or its whole path.
    pub names: Vec<String>,
    pub is_of_tiles: bool,
    chunks: Vec<Chunk>,
    pub objects: Vec<Object>,
}

impl Layer {
    /// About how much a copy takes.
    fn bytes(&self) -> usize {
        let path: usize = self.path.iter().map(|name| size_of_val(name) + name.len()).sum();
        // `names` holds the path twice more.
        3 * path + self.properties.bytes()
    }

    pub fn tiles(&self, by_columns: bool) -> impl Iterator<Item = (IVec2, Gid)> {
        self.chunks.iter().flat_map(move |chunk| chunk.tiles(by_columns))
    }
}

impl Document {
    pub fn read(files: &MapFiles<'_>, path: &Path) -> Result<Document> {
        let map = files.parse(path, "map")?;
        let is_infinite = parse_bool(&map.word("infinite"))
            .ok_or_else(|| map.origin.error("`infinite` must be 0 or 1"))?;
        let size = tile_data::size_of(&map, if is_infinite { 0 } else { 1 })?;
        tile_data::count(&map, is_infinite, &mut 0)?;
        let side = |name| map.whole(name, 1..=i32::MAX);
        let tile_size = IVec2::new(side("tilewidth")?, side("tileheight")?);
        let grid = TileGrid::read(&map, tile_size)?;

        let (tilesets, templates, references) = Default::default();
        let mut cache = FileCache { files, grid, tilesets, templates, references };
        let (origin, budget) = (map.origin.clone(), ExpansionBudget::default());
        let project = Project::of(files, path, &origin)?;
        let class = ("map", class_of(&map));
        let properties = project.add_defaults(Properties::of(&map)?, class, &budget, &origin)?;
        let mut document = Document {
            origin,
            size,
            tile_size,
            grid,
            is_infinite,
            project,
            properties,
            tilesets: cache.tilesets_of(&map, path)?,
            layers: Vec::new(),
            budget,
        };
        document.add_layers(&map, &Layer::default(), &mut cache, path)?;
        Ok(document)
    }

    fn add_layers(
        &mut self,
        parent: &TmxNode,
        group: &Layer,
        cache: &mut FileCache<'_>,
        file: &Path,
    ) -> Result<()> {
        for node in parent.children.iter().filter(|node| LAYER_TAGS.contains(&&*node.tag)) {
            let mut layer = self.empty_layer(node, group)?;
            if node.tag == "group" {
                self.add_layers(node, &layer, cache, file)?;
                continue;
            }
            if layer.is_of_tiles {
                layer.chunks = tile_data::read(node, self.is_infinite)?;
            }
            let read = |object: &TmxNode| {
                let template = cache.template_of(object, file)?;
                let mut object =
                    Object::read(object, template, &self.tilesets, self.grid, layer.offset)?;
                // What it overrides has been looked at too.
                let bytes = object.bytes().max(template.map_or(0, Object::bytes));
                self.budget.spend(bytes, &object.origin)?;
                object.add_defaults(&self.project, &self.budget).map(|()| object)
            };
            layer.objects = node.all("object").map(read).collect::<Result<_>>()?;
            let whole = layer.path.join("/");
            layer.names = layer.path.iter().chain([&whole]).map(|name| fold(name)).collect();
            self.layers.push(layer);
        }
        Ok(())
    }

    /// With what it inherits from `group`, but without its tiles and objects.
    fn empty_layer(&self, node: &TmxNode, group: &Layer) -> Result<Layer> {
        let name = node.get("name").unwrap_or_default().to_owned();
        // Old versions of Tiled give an offset in tiles.
        let offset = node.pair(["offsetx", "offsety"], DVec2::ZERO)?
            + self.grid.span(node.pair(["x", "y"], DVec2::ZERO)?);
        let (own, class) = (Properties::of(node)?, class_of(node));
        let mut properties =
            self.project.add_defaults(own, ("layer", class), &self.budget, &node.origin)?;
        properties.inherit(&group.properties);
        let layer = Layer {
            origin: node.origin.clone(),
            path: group.path.iter().cloned().chain([name]).collect(),
            offset: group.offset + offset,
            properties,
            class: class.into(),
            is_of_tiles: node.tag == "layer",
            ..Layer::default()
        };
        self.budget.spend(layer.bytes(), &node.origin)?;
        Ok(layer)
    }

    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.layers.iter().flat_map(|layer| &layer.objects)
    }

    /// The least and the greatest column and row that hold a tile.
    pub fn used_bounds(&self) -> Option<(IVec2, IVec2)> {
        let cells = self.layers.iter().flat_map(|it| it.tiles(false)).map(|(cell, _)| (cell, cell));
        cells.reduce(|(min, max), (cell, _)| (min.min(cell), max.max(cell)))
    }
}

/// Of a map or a layer, whose `type` is something else in JSON.
fn class_of(node: &TmxNode) -> &str {
    node.get("class").unwrap_or_default().trim()
}

/// The files that a map refers to, each read once, however many ways its path is written.
struct FileCache<'a> {
    files: &'a MapFiles<'a>,
    grid: TileGrid,
    tilesets: BTreeMap<PathBuf, Rc<Tileset>>,
    templates: BTreeMap<PathBuf, Rc<Object>>,
    /// The same templates, by the reference as the map writes it.
    references: BTreeMap<String, Rc<Object>>,
}

impl FileCache<'_> {
    fn find(&self, node: &TmxNode, file: &Path, what: &str, reference: &str) -> Result<PathBuf> {
        let missing = |why| node.origin.error(format!("cannot find the {what} {reference}: {why}"));
        self.files.find(file, reference).map_err(missing)
    }

    fn tilesets_of(&mut self, owner: &TmxNode, file: &Path) -> Result<Tilesets> {
        let mut tilesets = Tilesets::default();
        for node in owner.all("tileset") {
            let tileset = match node.get("source") {
                None => Rc::new(Tileset::read(node)?),
                Some(source) => {
                    let path = self.find(node, file, "tileset", source)?;
                    let identity = self.files.identity(&path);
                    if !self.tilesets.contains_key(&identity) {
                        let tileset = Tileset::read(&self.files.parse(&path, "tileset")?)?;
                        self.tilesets.insert(identity.clone(), tileset.into());
                    }
                    self.tilesets[&identity].clone()
                }
            };
            tilesets.0.insert(node.whole("firstgid", 1..=u32::MAX)?, tileset);
        }
        Ok(tilesets)
    }

    fn template_of(&mut self, object: &TmxNode, file: &Path) -> Result<Option<&Object>> {
        let Some(reference) = object.get("template") else { return Ok(None) };
        if !self.references.contains_key(reference) {
            let template = self.template_at(&self.find(object, file, "template", reference)?)?;
            self.references.insert(reference.into(), template);
        }
        Ok(Some(&self.references[reference]))
    }

    fn template_at(&mut self, path: &Path) -> Result<Rc<Object>> {
        let identity = self.files.identity(path);
        if !self.templates.contains_key(&identity) {
            let root = self.files.parse(path, "template")?;
            let node = root.child("object").ok_or_else(|| root.missing("object"))?;
            let tilesets = self.tilesets_of(&root, path)?;
            let template = Object::read(node, None, &tilesets, self.grid, DVec2::ZERO)?;
            self.templates.insert(identity.clone(), template.into());
        }
        Ok(self.templates[&identity].clone())
    }
}
