//! What anyone may download of a game's Tiled files: visible tiles and their pictures. Objects,
//! classes, properties and hidden layers stay on the server.

mod strip;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xxhash_rust::xxh3::xxh3_64;
use zonecast_text::{decode, fold};

use self::strip::{strip, to_json, to_xml};
use crate::parse::{MapFiles, TmxNode};
use crate::plan::map::MapPlan;

/// Only these are served as pictures, so that a map cannot have any other file published.
const PICTURES: [&str; 8] = ["png", "jpg", "jpeg", "gif", "webp", "avif", "bmp", "svg"];

fn extension(path: &Path) -> String {
    // `Path::extension` has none for the name `.tiled-project`.
    fold(path.to_string_lossy().rsplit_once('.').unwrap_or_default().1)
}

/// What to serve in place of one of the page's own files, if anything.
pub fn strip_page_file(path: &str, body: Vec<u8>) -> Result<Option<Vec<u8>>> {
    // An editor's backup is the same sort of file.
    let file = Path::new(path.trim_end_matches('~').trim_end_matches(".bak"));
    let parse = || MapFiles::Embedded(vec![(file, &body)]).parse_any(file, "map");
    let mut root = match &*extension(file) {
        "tx" | "tj" | "tiled-project" | "tiled-session" => return Ok(None),
        "tmx" | "tmj" | "tsj" => {
            parse().context("the page has a Tiled file that cannot be read")?
        }
        // Other programs use these too.
        "tsx" | "json" | "xml" => match parse() {
            Ok(root) if root.tag == "template" && root.child("object").is_some() => {
                return Ok(None);
            }
            Ok(root) if is_map_or_tileset(&root) => root,
            Ok(root) if root.tag == "objecttypes" => return Ok(None),
            // As JSON it is a plain list, which only its usual name tells from the page's own.
            _ if fold(path).ends_with("objecttypes.json") => return Ok(None),
            _ => return Ok(Some(body)),
        },
        _ => return Ok(Some(body)),
    };
    strip(&mut root);
    let is_xml = decode(path, &body)?.trim_start().starts_with('<');
    Ok(Some(if is_xml { to_xml(&root) } else { to_json(&root).to_string() }.into()))
}

fn is_map_or_tileset(root: &TmxNode) -> bool {
    let is_map =
        root.tag == "map" && root.get("orientation").is_some() && !root.children.is_empty();
    root.get("tilewidth").is_some() && (is_map || root.tag == "tileset")
}

/// A map as JSON with its tilesets inside it, and its pictures, by their paths in one folder.
pub fn tiles_of(plan: &MapPlan, files: &MapFiles<'_>) -> Result<BTreeMap<String, Vec<u8>>> {
    let mut map = files.parse(&plan.path, "map")?;
    strip(&mut map);
    let mut pictures = Pictures { files, names: BTreeMap::new(), served: BTreeMap::new() };
    for child in &mut map.children {
        let mut file = plan.path.clone();
        if let Some(source) = child.get("source").filter(|_| child.tag == "tileset") {
            file = files.find(&plan.path, source)?;
            let mut tileset = files.parse(&file, "tileset")?;
            strip(&mut tileset);
            tileset.set("firstgid", child.get("firstgid").unwrap_or_default());
            *child = tileset;
        }
        pictures.add_all(child, &file)?;
    }
    let mut map = to_json(&map);
    map["projection"] = serde_json::to_value(plan.scale.projection())?;
    pictures.served.insert(format!("{}.json", plan.report.name), map.to_string().into());
    Ok(pictures.served)
}

struct Pictures<'a> {
    files: &'a MapFiles<'a>,
    /// The path at which each file is served.
    names: BTreeMap<PathBuf, String>,
    served: BTreeMap<String, Vec<u8>>,
}

impl Pictures<'_> {
    /// Adds those that `node` and its children refer to, and makes them refer to the served copies.
    fn add_all(&mut self, node: &mut TmxNode, file: &Path) -> Result<()> {
        let key = if node.tag == "image" { "source" } else { "image" };
        if node.tag == "image" && node.child("data").is_some() {
            return Err(node.origin.error("a picture has to be a file of its own to be served"));
        }
        let references = node.attributes.iter_mut().filter(|it| it.0 == key && !it.1.is_empty());
        for (_, reference) in references {
            *reference = self.add(file, reference).map_err(|why| {
                node.origin.error(format!("cannot serve the picture {reference}: {why}"))
            })?;
        }
        node.children.iter_mut().try_for_each(|child| self.add_all(child, file))
    }

    /// A picture is named after its contents, since it may come from any folder.
    fn add(&mut self, from: &Path, reference: &str) -> Result<String> {
        let path = self.files.find(from, reference)?;
        if !self.names.contains_key(&path) {
            let extension = extension(&path);
            ensure!(PICTURES.contains(&&*extension), "it is none of {}", PICTURES.join(", "));
            let body = self.files.bytes(&path)?;
            let name = format!("pictures/{:016x}.{extension}", xxh3_64(&body));
            self.served.insert(name.clone(), body.into());
            self.names.insert(path.clone(), name);
        }
        Ok(self.names[&path].clone())
    }
}
