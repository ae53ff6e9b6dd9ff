//! Where maps, tilesets and templates are read from: the disk, or the program itself.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use zonecast_text::{decode, fold};

use super::node::{FileLine, TmxNode};
use super::{json, xml};
use crate::limits::MAX_FILE_BYTES;

/// Where a map and the files that it names are read from.
#[derive(Clone)]
pub enum MapFiles<'a> {
    /// The file system.
    Disk,
    /// Files that are built into the program, by path.
    Embedded(Vec<(&'a Path, &'a [u8])>),
}

impl<'a> MapFiles<'a> {
    /// The file that `reference` means in the file `from`. Maps are made on systems that ignore
    /// letter case, so a name in another case will do unless several files have it.
    pub(crate) fn find(&self, from: &Path, reference: &str) -> Result<PathBuf> {
        let mut path = from.parent().unwrap_or(Path::new("")).to_owned();
        for part in Path::new(&reference.trim().replace('\\', "/")).components() {
            match (part, self) {
                (Component::CurDir, _) => {}
                (Component::Normal(name), _) => {
                    path.push(self.entry(&path, &name.to_string_lossy())?);
                }
                (_, MapFiles::Disk) => path.push(part),
                (Component::ParentDir, _) if path.pop() => {}
                _ => bail!("{reference} is outside the folder that `embed!` was given"),
            }
        }
        Ok(path)
    }

    /// The project files in the nearest folder that has any, from that of `map` up to the game's own.
    /// `embed!` gathers them by the same rule, and gives those above its folder the path `../NAME`.
    pub(crate) fn projects_of(&self, map: &Path) -> Vec<PathBuf> {
        let map = self.identity(map);
        let above = matches!(self, MapFiles::Embedded(_)).then_some(Path::new(".."));
        for folder in map.ancestors().skip(1).chain(above) {
            let mut names = self.names_in(folder);
            let is_last = names.iter().any(|name| name == "Cargo.toml");
            // macOS leaves a `._NAME` beside each file that it copies to a foreign disk.
            names.retain(|name| fold(name).ends_with(".tiled-project") && !name.starts_with("._"));
            if is_last || !names.is_empty() {
                names.sort();
                return names.iter().map(|name| folder.join(name)).collect();
            }
        }
        Vec::new()
    }

    fn names_in(&self, folder: &Path) -> Vec<String> {
        match self {
            MapFiles::Disk => {
                let entries = fs::read_dir(Path::new(".").join(folder)).into_iter().flatten();
                entries.flatten().filter_map(|entry| entry.file_name().into_string().ok()).collect()
            }
            MapFiles::Embedded(files) => {
                let within = files.iter().filter_map(|(path, _)| path.strip_prefix(folder).ok());
                within.filter_map(|rest| Some(rest.iter().next()?.to_str()?.into())).collect()
            }
        }
    }

    fn entry(&self, folder: &Path, name: &str) -> Result<String> {
        let mut names = self.names_in(folder);
        let wanted = fold(name);
        names.retain(|other| fold(other) == wanted);
        names.sort();
        names.dedup();
        match &names[..] {
            [only] => Ok(only.clone()),
            _ if names.iter().any(|other| other == name) => Ok(name.into()),
            // A folder that may be entered cannot always be listed.
            [] if matches!(self, MapFiles::Disk) && folder.join(name).exists() => Ok(name.into()),
            [] => bail!("there is no {}", folder.join(name).display()),
            _ => bail!("{name} could be any of {}", names.join(", ")),
        }
    }

    /// What all paths to one file have in common.
    pub(crate) fn identity(&self, path: &Path) -> PathBuf {
        match self {
            MapFiles::Disk => path.canonicalize().unwrap_or_else(|_| path.into()),
            MapFiles::Embedded(_) => path.into(),
        }
    }

    pub(crate) fn bytes(&self, path: &Path) -> Result<Cow<'a, [u8]>> {
        let check = |size: u64| {
            let most = MAX_FILE_BYTES / 1_000_000;
            ensure!(size <= MAX_FILE_BYTES, "it is over the limit of {most} MB");
            Ok(())
        };
        let bytes: Cow<'_, [u8]> = match self {
            MapFiles::Embedded(files) => {
                files.iter().find(|(known, _)| *known == path).context("it is a folder")?.1.into()
            }
            MapFiles::Disk => {
                let (file, mut bytes) = (File::open(path)?, Vec::new());
                check(file.metadata()?.len())?;
                // A pipe does not state its length.
                file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
                bytes.into()
            }
        };
        check(bytes.len() as u64).map(|()| bytes)
    }

    /// Reads a file in either format, whatever it is called. Its root has to be a `tag`.
    pub(crate) fn parse(&self, path: &Path, tag: &str) -> Result<TmxNode> {
        let root = self.parse_any(path, tag)?;
        ensure!(root.tag == tag, "{}: this is a `{}`, not a Tiled {tag}", root.origin, root.tag);
        Ok(root)
    }

    /// `tag` is for a file that does not say what it is.
    pub(crate) fn parse_any(&self, path: &Path, tag: &str) -> Result<TmxNode> {
        let file: Rc<str> = path.display().to_string().into();
        let bytes = self.bytes(path).map_err(|error| anyhow!("cannot read {file}: {error}"))?;
        let text = decode(&file, &bytes)?;
        match text.trim_start().chars().next() {
            Some('<') => xml::parse(&file, text),
            Some('{') => json::parse(&file, text, tag),
            Some('[') if tag == "objecttypes" => json::parse(&file, text, tag),
            first => {
                let why = first.map_or("it is empty".into(), |first| {
                    format!("it starts with {first:?}, where XML has '<' and JSON has '{{'")
                });
                Err(FileLine { file, line: 1 }.error(format!("this is not a Tiled {tag}: {why}")))
            }
        }
    }
}
