//! The wall rule: which of a map's tiles and objects are solid.

use std::borrow::Borrow;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Result, anyhow, bail, ensure};
use zonecast_text::{fold, snake_case};

use crate::document::{Document, Layer, Properties, Property, Tile};
use crate::limits::MAX_RULE_BYTES;

const DEFAULT: &str = "layer:*collision*, property:collides, property:collision, shapes";

/// Names and values are folded.
#[derive(Default)]
pub(crate) struct WallRule {
    /// The terms, with the default's spelt out.
    terms: Vec<String>,
    layers: Vec<String>,
    /// Without a value, the property has to be true.
    properties: Vec<(String, Option<String>)>,
    classes: Vec<String>,
    pub uses_shapes: bool,
    /// If there are any, no other layers have walls.
    only: Vec<String>,
    /// Tiles that never block, by tileset and id.
    except: Vec<(String, u32)>,
    /// The game's kinds of tile, which say for themselves whether they block.
    tile_kinds: Vec<Arc<str>>,
}

impl WallRule {
    /// Refuses a term that names a layer or a tileset which `map` does not have.
    pub fn parse(text: &str, map: &Document) -> Result<WallRule> {
        ensure!(
            text.len() <= MAX_RULE_BYTES,
            "the wall rule is over the limit of {MAX_RULE_BYTES} bytes"
        );
        let mut terms: Vec<_> =
            text.split(',').map(str::trim).filter(|it| !it.is_empty()).collect();
        let narrows = |term: &&str| ["only", "except"].iter().any(|it| fold(term).starts_with(it));
        if terms.iter().all(narrows) {
            terms.insert(0, "default");
        }
        let mut rule = WallRule::default();
        for term in terms {
            if term.eq_ignore_ascii_case("default") {
                DEFAULT.split(", ").try_for_each(|term| rule.add(term, None))?;
            } else {
                rule.add(term, Some(map))
                    .map_err(|why| anyhow!("`{term}` in the wall rule {why}"))?;
            }
        }
        Ok(rule)
    }

    fn add(&mut self, term: &str, map: Option<&Document>) -> Result<()> {
        let (word, argument) = term.split_once(':').unwrap_or((term, ""));
        let argument = fold(argument);
        match (&*fold(word), argument.is_empty()) {
            ("none", true) => {}
            ("shapes", true) => self.uses_shapes = true,
            ("class", false) => self.classes.push(argument),
            ("property", false) => self.properties.push(match argument.split_once('=') {
                Some((name, value)) => (fold(name), Some(fold(value))),
                None => (argument, None),
            }),
            (word @ ("layer" | "only"), false) => {
                if let Some(Document { layers, .. }) = map {
                    let names = layers.iter().map(|it| it.path.join("/"));
                    let is_known = layers.iter().any(|layer| is_named(layer, &argument));
                    ensure!(is_known, "names none of the layers: {}", listed(names));
                }
                if word == "only" { &mut self.only } else { &mut self.layers }.push(argument);
            }
            ("except", false) => {
                let tile = argument.rsplit_once('#');
                let tile = tile.and_then(|(set, id)| Some((fold(set), id.trim().parse().ok()?)));
                let Some((set, id)) = tile else { bail!("must be written except:TILESET#ID") };
                let sets = map.iter().flat_map(|map| map.tilesets.0.values());
                // A map may list one tileset any number of times.
                let sets: BTreeMap<_, _> = sets.map(|set| (Rc::as_ptr(set), &*set.name)).collect();
                let names: BTreeSet<_> = sets.into_values().collect();
                let is_known = names.iter().any(|name| fold(name) == set);
                ensure!(is_known, "names none of the tilesets: {}", listed(names));
                self.except.push((set, id));
            }
            _ => bail!(
                "is none of default, none, shapes, layer:NAME, property:NAME, property:NAME=VALUE, \
                 class:NAME, only:LAYER and except:TILESET#ID"
            ),
        }
        self.terms.push(term.into());
        Ok(())
    }

    pub fn with_tile_kinds<'a>(self, names: impl Iterator<Item = &'a str>) -> WallRule {
        WallRule { tile_kinds: names.map(Arc::from).collect(), ..self }
    }

    pub fn has_tile_kinds(&self) -> bool {
        !self.tile_kinds.is_empty()
    }

    /// The kind that a tile's class means, if any.
    pub fn tile_kind(&self, tile: &Tile) -> Option<Arc<str>> {
        let class = tile.details().class.as_deref()?;
        let spellings = [snake_case(class), fold(class)];
        self.tile_kinds.iter().find(|kind| spellings.iter().any(|it| **it == ***kind)).cloned()
    }

    pub fn text(&self) -> String {
        self.terms.join(", ")
    }

    pub fn applies_to(&self, layer: &Layer) -> bool {
        self.only.is_empty() || self.only.iter().any(|pattern| is_named(layer, pattern))
    }

    /// Whether everything on `layer` is solid.
    pub fn fills(&self, layer: &Layer) -> Result<bool> {
        Ok(self.layers.iter().any(|pattern| is_named(layer, pattern))
            || self.marks(&layer.class, &layer.properties)?)
    }

    pub fn excludes(&self, tile: &Tile) -> bool {
        let name = fold(&tile.set.name);
        self.except.iter().any(|(set, id)| *id == tile.id && *set == name)
    }

    /// Whether a tile, an object or a layer is solid wherever it is.
    pub fn marks(&self, class: &str, properties: &Properties) -> Result<bool> {
        let mut is_marked = self.classes.contains(&fold(class));
        for (name, wanted) in &self.properties {
            let found = || properties.get(name)?.value.text().as_deref().map(fold);
            is_marked |= match wanted {
                Some(_) => found() == *wanted,
                None => properties.is_true(name)?,
            };
        }
        Ok(is_marked)
    }

    /// Whether a property of this name is one that marks walls.
    pub fn reads(&self, property: &Property) -> bool {
        self.properties.iter().any(|(name, _)| *name == property.key)
    }
}

fn listed(names: impl IntoIterator<Item: Borrow<str>>) -> String {
    Vec::from_iter(names).join(", ")
}

fn is_named(layer: &Layer, pattern: &str) -> bool {
    layer.names.iter().any(|name| fits(name, pattern))
}

/// `*` stands for any text.
fn fits(name: &str, pattern: &str) -> bool {
    let Some((head, pattern)) = pattern.split_once('*') else { return name == pattern };
    let (middle, tail) = pattern.rsplit_once('*').unwrap_or(("", pattern));
    let rest = name.strip_prefix(head).and_then(|rest| rest.strip_suffix(tail));
    let search =
        |rest| middle.split('*').try_fold(rest, |rest: &str, it| Some(rest.split_once(it)?.1));
    rest.and_then(search).is_some()
}
