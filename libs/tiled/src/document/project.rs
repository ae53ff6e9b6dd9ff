//! The classes of a Tiled project. A map holds only the properties that differ from their class's
//! defaults, so the rest come from here.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use zonecast_text::fold;

use super::budget::ExpansionBudget;
use super::properties::{Properties, PropertyValue};
use crate::limits::MAX_DEPTH;
use crate::parse::{FileLine, MapFiles, TmxNode};

/// What a class may be used as. Only the first five matter to a game.
const USES: [&str; 9] =
    ["property", "map", "layer", "object", "tile", "tileset", "wangcolor", "wangset", "project"];

#[derive(Default)]
pub(crate) struct Project {
    pub path: Option<PathBuf>,
    /// Members with their defaults, by what a class is used as and its name.
    classes: BTreeMap<(&'static str, String), Properties>,
    /// The name of the first class that has each folded name.
    names: BTreeMap<(&'static str, String), String>,
}

impl Project {
    /// That of the map in `file`. It is empty if there is none.
    pub fn of(files: &MapFiles<'_>, file: &Path, map: &FileLine) -> Result<Project> {
        let mut paths = files.projects_of(file);
        if let [one, other, ..] = &paths[..] {
            let (one, other) = (one.display(), other.display());
            return Err(map.error(format!("its project could be {one} or {other}: keep only one")));
        }
        let Some(path) = paths.pop() else { return Ok(Project::default()) };
        let (root, mut project) = (files.parse(&path, "project")?, Project::default());
        for class in root.all("propertytype") {
            match &*class.word("type") {
                "class" => project.add(class, uses_of(class)?, Properties::of(class)?)?,
                "enum" | "" => {}
                other => return Err(class.origin.error(format!("the type `{other}` is unknown"))),
            }
        }
        if let Some(name) = root.get("objecttypesfile").filter(|name| !name.is_empty()) {
            let missing = |why| root.origin.error(format!("cannot find `objectTypesFile`: {why}"));
            let types = files.parse(&files.find(&path, name).map_err(missing)?, "objecttypes")?;
            for class in types.all("objecttype") {
                let mut members = Properties::of(class)?;
                let in_xml = class.all("property").filter(|it| it.get("default").is_some());
                members.inherit(&Properties::read(in_xml)?);
                project.add(class, ["object", "tile"].into(), members)?;
            }
        }
        Ok(Project { path: Some(path), ..project })
    }

    fn add(
        &mut self,
        class: &TmxNode,
        uses: BTreeSet<&'static str>,
        members: Properties,
    ) -> Result<()> {
        let name = class.get("name").ok_or_else(|| class.missing("name"))?.trim();
        for usage in uses.into_iter().filter(|_| !name.is_empty()) {
            self.names.entry((usage, fold(name))).or_insert_with(|| name.into());
            self.classes.entry((usage, name.into())).or_insert_with(|| members.clone());
        }
        Ok(())
    }

    fn members(&self, (usage, name): (&'static str, &str)) -> Option<&Properties> {
        let similar = || self.classes.get(&(usage, self.names.get(&(usage, fold(name)))?.clone()));
        self.classes.get(&(usage, name.into())).or_else(similar)
    }

    /// Adds the defaults of a class, given with what it is used as, and those of every class that is
    /// the type of a property.
    pub fn add_defaults(
        &self,
        mut properties: Properties,
        class: (&'static str, &str),
        budget: &ExpansionBudget,
        origin: &FileLine,
    ) -> Result<Properties> {
        if !self.classes.is_empty() {
            DefaultsFiller { project: self, budget, origin }.members(&mut properties, class, 0)?;
        }
        Ok(properties)
    }
}

fn uses_of(class: &TmxNode) -> Result<BTreeSet<&'static str>> {
    let known = |word: &str| {
        let found = USES.into_iter().find(|known| known.eq_ignore_ascii_case(word));
        found.ok_or_else(|| class.origin.error(format!("`{word}` in `useAs` is unknown")))
    };
    // Before Tiled 1.9, classes were only for properties, and the rest had a file of their own.
    class.get("useas").unwrap_or("property").split_whitespace().map(known).collect()
}

/// The work on one map, layer, tile or object.
struct DefaultsFiller<'a> {
    project: &'a Project,
    budget: &'a ExpansionBudget,
    origin: &'a FileLine,
}

impl DefaultsFiller<'_> {
    fn members(
        &self,
        own: &mut Properties,
        class: (&'static str, &str),
        depth: usize,
    ) -> Result<()> {
        if let Some(defaults) = self.project.members(class) {
            if depth > MAX_DEPTH {
                return Err(self.origin.error(format!(
                    "the class `{}` holds itself, or is nested over the limit of {MAX_DEPTH} deep",
                    class.1
                )));
            }
            self.budget.spend(defaults.bytes(), self.origin)?;
            // JSON gives the members of a class without their types.
            if class.0 == "property" {
                let types: BTreeMap<_, _> =
                    defaults.0.iter().map(|it| (&it.key, &it.value)).collect();
                for member in &mut own.0 {
                    match (&mut member.value, types.get(&member.key)) {
                        (PropertyValue::Class(name, _), Some(PropertyValue::Class(known, _))) => {
                            name.clone_from(known)
                        }
                        (&mut PropertyValue::Float(id), Some(PropertyValue::Object(_))) => {
                            member.value = PropertyValue::Object(id as i64);
                        }
                        _ => {}
                    }
                }
            }
            // A reference to no object sets nothing.
            let set = defaults.0.iter().filter(|it| !matches!(it.value, PropertyValue::Object(0)));
            own.inherit(&Properties(set.cloned().collect()));
        }
        own.0.iter_mut().try_for_each(|member| self.value(&mut member.value, depth + 1))
    }

    fn value(&self, value: &mut PropertyValue, depth: usize) -> Result<()> {
        match value {
            PropertyValue::Class(class, members) => {
                self.members(members, ("property", class), depth)
            }
            PropertyValue::List(items) => {
                items.iter_mut().try_for_each(|it| self.value(it, depth + 1))
            }
            _ => Ok(()),
        }
    }
}
