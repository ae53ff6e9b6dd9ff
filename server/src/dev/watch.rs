//! Notices edits to a game's files.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher as _};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::time::timeout;

/// An editor takes several steps to save a file, and this long after the last it has finished.
const QUIET: Duration = Duration::from_millis(30);
/// These are large, and nobody edits them. Installing a package changes `package.json` too.
const UNWATCHED: [&str; 2] = ["node_modules", "target"];

pub(super) struct Watcher {
    watcher: RecommendedWatcher,
    edits: UnboundedReceiver<Vec<PathBuf>>,
    root: PathBuf,
    data: PathBuf,
}

impl Watcher {
    pub fn start(root: &Path, data: &Path) -> Result<Watcher> {
        let (sender, edits) = unbounded_channel();
        let on_event = move |event: notify::Result<Event>| {
            _ = event.ok().filter(|it| !it.kind.is_access()).map(|it| sender.send(it.paths));
        };
        let (root, data) = (root.canonicalize()?, data.into());
        let mut watcher =
            Watcher { watcher: notify::recommended_watcher(on_event)?, edits, root, data };
        let mut watch_all = || {
            watcher.watcher.watch(&watcher.root, RecursiveMode::NonRecursive)?;
            std::fs::read_dir(&watcher.root)?
                .try_for_each(|entry| watcher.watch_if_folder(&entry?.path()))
        };
        watch_all().context("cannot watch the game's files")?;
        Ok(watcher)
    }

    pub async fn wait_for_edit(&mut self) {
        while let Some(paths) = self.edits.recv().await {
            if self.note(&paths) {
                break;
            }
        }
        while let Ok(Some(paths)) = timeout(QUIET, self.edits.recv()).await {
            self.note(&paths);
        }
    }

    /// Returns whether any of these is a part of the game. A new folder is watched from now on.
    fn note(&mut self, paths: &[PathBuf]) -> bool {
        for path in paths
            .iter()
            .filter(|path| path.parent() == Some(&self.root.clone()))
            .collect::<Vec<_>>()
        {
            _ = self.watch_if_folder(path);
        }
        paths.iter().any(|path| self.is_source(path))
    }

    fn watch_if_folder(&mut self, path: &Path) -> Result<()> {
        if path.is_dir() && self.is_source(path) {
            self.watcher.watch(path, RecursiveMode::Recursive)?;
        }
        Ok(())
    }

    /// Beside the folders, only manifests count, so that a log kept there is no edit.
    fn is_source(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_manifest =
            [".toml", ".json", ".rs", ".ts", ".tiled-project"].iter().any(|it| name.ends_with(it));
        let is_saved = self.data.canonicalize().is_ok_and(|data| path.starts_with(data));
        let is_loose = path.parent() == Some(&self.root) && !path.is_dir() && !is_manifest;
        !(name.starts_with('.')
            || name.ends_with('~')
            || UNWATCHED.contains(&&*name)
            || is_saved
            || is_loose)
    }
}
