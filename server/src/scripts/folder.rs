//! A game that is a folder: `rules/main.ts`, and beside that `page` and `maps`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use zonecast_scripting::Script;

use super::compiler::{self, MAIN};
use super::definition::add_script;
use crate::game::{Engine, GameDefinition};

/// Where a game in TypeScript is.
#[derive(Clone)]
pub struct GameFolder {
    root: PathBuf,
    engine: Engine,
}

impl GameFolder {
    /// Whether there are rules in TypeScript at `root`.
    pub fn is_at(root: &Path) -> bool {
        root.join(MAIN).is_file()
    }

    /// Reads nothing yet.
    pub fn new(root: &Path, engine: &Engine) -> Result<GameFolder> {
        let shown = std::path::absolute(root)?;
        ensure!(GameFolder::is_at(root), "there is no {MAIN} in {}", shown.display());
        Ok(GameFolder { root: root.into(), engine: engine.clone() })
    }

    /// As it was given.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Compiles its rules as they are now.
    pub fn script(&self) -> Result<Script> {
        compiler::rules(&|path| self.read(path), &self.engine)
    }

    /// The whole game as it is now.
    pub fn game(&self) -> Result<GameDefinition> {
        Ok(GameDefinition { page: self.page()?, ..self.game_without_page(self.script()?)? })
    }

    /// The game that has these rules.
    pub fn game_without_page(&self, script: Script) -> Result<GameDefinition> {
        let shape = &script.declaration().shape;
        let name =
            shape.name.clone().with_context(|| format!("the game in {MAIN} needs a `name`"))?;
        ensure!(
            shape.kinds.iter().any(|it| it.is_character),
            "the game in {MAIN} needs a `player`"
        );
        let game =
            GameDefinition { name, engine: self.engine.clone(), ..GameDefinition::default() };
        add_script(game, script, Some(&self.root))
    }

    /// Its page's files as they are served: `main.ts` is `main.js`.
    pub fn page(&self) -> Result<BTreeMap<String, Vec<u8>>> {
        let (files, mut served) = (self.files_in("page")?, BTreeMap::new());
        let read = |path: &str| files.contains_key(path).then(|| (path.into(), Vec::new()));
        for (path, bytes) in files.iter().filter(|(path, _)| !path.ends_with(".d.ts")) {
            let inner = &path["page/".len()..];
            let (name, body) = match inner.strip_suffix(".ts") {
                Some(stem) => {
                    (format!("{stem}.js"), compiler::page_file(&read, path, bytes)?.into())
                }
                None => (inner.into(), bytes.clone()),
            };
            let is_new = served.insert(name.clone(), body).is_none();
            ensure!(
                is_new,
                "{path} is served as {name}, but the page has that file too: delete one"
            );
        }
        Ok(served)
    }

    /// The paths of its files of tests.
    pub fn test_files(&self) -> Result<Vec<String>> {
        let paths = self.files_in("rules")?.into_keys().chain(self.files_in("tests")?.into_keys());
        Ok(paths.filter(|path| path.ends_with(".test.ts")).collect())
    }

    /// Compiles one of those.
    pub fn tests(&self, path: &str) -> Result<Script> {
        compiler::tests(&|path| self.read(path), &self.engine, path)
    }

    /// All that are in one of its folders, if it has that, apart from hidden ones and packages.
    pub fn files_in(&self, folder: &str) -> Result<BTreeMap<String, Vec<u8>>> {
        let (mut files, mut folders) = (BTreeMap::new(), vec![folder.to_owned()]);
        while let Some(folder) = folders.pop().filter(|it| self.root.join(it).is_dir()) {
            let unreadable = |path: &str| format!("cannot read {path}");
            for entry in
                fs::read_dir(self.root.join(&folder)).with_context(|| unreadable(&folder))?
            {
                let entry = entry?;
                let name = entry.file_name().to_string_lossy().into_owned();
                let path = format!("{folder}/{name}");
                if name.starts_with('.') || name == "node_modules" {
                    continue;
                } else if entry.path().is_dir() {
                    folders.push(path);
                } else {
                    files.insert(
                        path.clone(),
                        fs::read(entry.path()).with_context(|| unreadable(&path))?,
                    );
                }
            }
        }
        Ok(files)
    }

    /// A package that is linked to finds those that it imports beside where it really is.
    fn read(&self, path: &str) -> Option<(String, Vec<u8>)> {
        let (root, real) =
            (self.root.canonicalize().ok()?, self.root.join(path).canonicalize().ok()?);
        let shared = root.components().zip(real.components()).take_while(|(a, b)| a == b).count();
        let up = root.components().skip(shared).map(|_| Component::ParentDir);
        let parts =
            up.chain(real.components().skip(shared)).map(|it| it.as_os_str().to_string_lossy());
        Some((Vec::from_iter(parts).join("/"), fs::read(&real).ok()?))
    }
}
