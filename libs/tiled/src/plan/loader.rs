//! Reads a map and every map that its portals lead to, each once.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use zonecast_text::fold;
use zonecast_world::Kinds;

use super::map::{MapPlan, name_of};
use crate::parse::MapFiles;

const EXTENSIONS: [&str; 3] = ["tmx", "tmj", "json"];
/// The most entrances that a message names.
const MAX_LISTED: usize = 20;

/// Reads maps, and those that their portals lead to.
pub struct Loader<'a> {
    /// `None` for the maps of another game.
    kinds: Option<&'a Kinds>,
    /// The names of the maps that the game builds in code, to which portals may lead too.
    built: Vec<String>,
    /// Every map read so far.
    pub plans: Vec<MapPlan>,
}

impl<'a> Loader<'a> {
    /// With `kinds`, objects are checked against them. `built` names the maps that the game made in code.
    pub fn new(kinds: Option<&'a Kinds>, built: Vec<String>) -> Loader<'a> {
        Loader { kinds, built, plans: Vec::new() }
    }

    /// Returns the plans that are new, with that of `path` first. `walls` is for that map alone.
    pub fn load(
        &mut self,
        files: MapFiles<'_>,
        path: &Path,
        walls: Option<&str>,
    ) -> Result<&[MapPlan]> {
        let files = &files;
        let path = match files {
            MapFiles::Disk => path.to_owned(),
            MapFiles::Embedded(_) => files.find(Path::new(""), &path.to_string_lossy())?,
        };
        let first = self.plans.len();
        if self.known(files, &path)?.is_none() {
            self.plans.push(MapPlan::read(files, &path, walls, self.kinds)?);
        }
        let mut linked = first;
        while linked < self.plans.len() {
            let mut found = BTreeMap::new();
            for portal in 0..self.plans[linked].objects.portals.len() {
                self.link(files, linked, portal, &mut found)?;
            }
            linked += 1;
        }
        Ok(&self.plans[first..])
    }

    fn known(&self, files: &MapFiles<'_>, path: &Path) -> Result<Option<usize>> {
        let name = name_of(path);
        let index = self.plans.iter().position(|plan| plan.report.name == name);
        if let Some(MapPlan { path: other, .. }) = index.map(|index| &self.plans[index]) {
            let (one, two) = (other.display(), path.display());
            let is_same = files.identity(other) == files.identity(path);
            ensure!(is_same, "{one} and {two} would both be the map `{name}`");
        }
        Ok(index)
    }

    /// Reads the map that a portal leads to, and gives the portal the exact names. `found` has the
    /// plans that this map's earlier portals named, which saves listing a folder for each.
    fn link(
        &mut self,
        files: &MapFiles<'_>,
        from: usize,
        index: usize,
        found: &mut BTreeMap<String, usize>,
    ) -> Result<()> {
        let portal = &self.plans[from].objects.portals[index];
        let (origin, map, entrance) = (portal.origin.clone(), &portal.map, portal.entrance.clone());
        let broken = |why| origin.error(format!("this portal leads nowhere: {why}"));
        if let Some(name) = self.built.iter().find(|name| fold(name) == fold(map)) {
            self.plans[from].objects.portals[index].map = name.clone();
            return Ok(());
        }
        let to = match found.entry(map.clone()) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => {
                let path = file_of(files, &self.plans[from].path, map)
                    .map_err(|why| broken(why.to_string()))?;
                let known = self.known(files, &path).map_err(|why| origin.error(why))?;
                if known.is_none() {
                    self.plans.push(MapPlan::read(files, &path, None, self.kinds)?);
                }
                *new.insert(known.unwrap_or(self.plans.len() - 1))
            }
        };
        let map = self.plans[to].report.name.clone();
        let entrance = match self.plans[to].objects.entrance_named(&entrance) {
            Some(name) => name.into(),
            None if entrance.is_empty() => entrance,
            None => {
                let entrances = &self.plans[to].objects.entrances;
                let names: Vec<_> = entrances.iter().take(MAX_LISTED).map(|it| &*it.0).collect();
                let known = match entrances.len() {
                    0 => "none".into(),
                    1..=MAX_LISTED => names.join(", "),
                    all => format!("{} and {} more", names.join(", "), all - MAX_LISTED),
                };
                return Err(broken(format!(
                    "`{map}` has no entrance `{entrance}`; it has {known}"
                )));
            }
        };
        let portal = &mut self.plans[from].objects.portals[index];
        (portal.map, portal.entrance) = (map, entrance);
        Ok(())
    }
}

/// The file of the map that `from` names, with or without its extension. An empty name is `from` itself.
fn file_of(files: &MapFiles<'_>, from: &Path, map: &str) -> Result<PathBuf> {
    if map.is_empty() {
        return Ok(from.into());
    }
    if map.rsplit_once('.').is_some_and(|(_, extension)| EXTENSIONS.contains(&&*fold(extension))) {
        return files.find(from, map);
    }
    // A folder often holds each map twice, as it is edited and as it is exported.
    let own = from.extension().and_then(|extension| extension.to_str());
    let mut extensions = own.into_iter().chain(EXTENSIONS);
    match extensions.find_map(|extension| files.find(from, &format!("{map}.{extension}")).ok()) {
        Some(path) => Ok(path),
        None => bail!("there is no {map}.tmx, .tmj or .json beside this map"),
    }
}
