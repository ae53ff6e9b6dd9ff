//! The directory in which a world keeps its own snapshots. They are numbered in the order they were
//! taken, so a clock that jumps cannot get the wrong one deleted.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::PathBuf;

use super::file::DRAFT;
use super::{SnapshotError, SnapshotProgress, Summary, save, verify, write};
use crate::Cut;
use crate::system::files;

const EXTENSION: &str = "snapshot";
/// Ends the name of a snapshot that the schedule took, and so may delete.
const SCHEDULED: &str = "-scheduled";

/// A directory of snapshots, which need not exist yet.
#[derive(Clone, Debug)]
pub struct SnapshotDir(pub PathBuf);

impl SnapshotDir {
    /// The snapshots that the world took, oldest first.
    pub fn list(&self) -> io::Result<Vec<PathBuf>> {
        Ok(files::numbered(&self.0, EXTENSION)?.into_iter().map(|(_, path)| path).collect())
    }

    /// The newest snapshot that passes its check.
    pub fn newest_good(&self) -> io::Result<Option<(PathBuf, Summary)>> {
        let good = |path: PathBuf| verify(&path, &|_, _, _| {}).ok().map(|summary| (path, summary));
        Ok(self.list()?.into_iter().rev().find_map(good))
    }

    /// Makes the directory if need be, and tries making a file in it.
    pub fn check_writable(&self) -> io::Result<()> {
        files::create_dir(&self.0)?;
        tempfile::Builder::new().prefix(DRAFT).tempfile_in(&self.0).map(drop)
    }

    /// Adds a snapshot that stays until the operator deletes it. `label` becomes a part of its name.
    pub fn keep(
        &self,
        label: &str,
        cut: Cut,
        progress: SnapshotProgress,
    ) -> Result<(PathBuf, Summary), SnapshotError> {
        files::create_dir(&self.0)?;
        let number = files::numbered(&self.0, EXTENSION)?.last().map_or(1, |(last, _)| last + 1);
        let path = self.0.join(format!("{number:06}-{label}.{EXTENSION}"));
        let summary = save(&path, progress, |out| write(cut, out).map(drop))?;
        Ok((path, summary))
    }

    /// Adds a snapshot, and only then deletes all but the newest `keep` of those added this way.
    pub fn rotate(
        &self,
        label: &str,
        keep: usize,
        cut: Cut,
        progress: SnapshotProgress,
    ) -> Result<(PathBuf, Summary), SnapshotError> {
        let added = self.keep(&format!("{label}{SCHEDULED}"), cut, progress)?;
        let ending = format!("{SCHEDULED}.{EXTENSION}");
        let scheduled =
            self.list()?.into_iter().filter(|it| it.to_string_lossy().ends_with(&ending));
        scheduled.rev().skip(keep.max(1)).try_for_each(fs::remove_file)?;
        Ok(added)
    }

    /// Deletes what a process left behind that was killed while it took a snapshot.
    pub fn sweep(&self) -> io::Result<()> {
        let is_draft = |path: &PathBuf| {
            path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(DRAFT))
        };
        let is_left = |path: &PathBuf| {
            File::open(path).is_ok_and(|it| !matches!(it.try_lock(), Err(TryLockError::WouldBlock)))
        };
        files::list(&self.0)?
            .into_iter()
            .filter(is_draft)
            .filter(is_left)
            .try_for_each(fs::remove_file)
    }
}
