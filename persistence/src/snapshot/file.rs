//! Snapshots as files. Nothing is created or replaced until the whole snapshot has been checked.

use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, Write};
use std::path::Path;

use super::progress::{Metered, Progress, Stage};
use super::stream::{check, read};
use super::{PREAMBLE, SnapshotError, Summary};
use crate::{PostgresStore, files, item, sled_store};

/// What the name of a snapshot starts with until it is whole.
pub const DRAFT: &str = ".snapshot-";

/// Checks every byte of the snapshot at `path`.
pub fn verify(path: &Path, progress: Progress) -> Result<Summary, SnapshotError> {
    open_verified(path, progress).map(|(_, summary)| summary)
}

/// Saves the snapshot that `fill` writes. Whatever goes wrong, `path` is left either as it was or
/// as a whole snapshot. Only a snapshot is ever replaced.
pub fn save(
    path: &Path,
    progress: Progress,
    fill: impl FnOnce(&mut dyn Write) -> Result<(), SnapshotError>,
) -> Result<Summary, SnapshotError> {
    if !is_replaceable(path).map_err(naming(path))? {
        return Err(SnapshotError::WouldReplace(path.into()));
    }
    let folder = files::parent(path);
    // The name in a failure would otherwise be the draft's, which the operator never chose.
    fs::metadata(folder).map_err(naming(folder))?;
    let draft = tempfile::Builder::new().prefix(DRAFT).tempfile_in(folder)?;
    let mut out = BufWriter::new(Metered::new(draft.as_file(), Stage::Writing, progress)?);
    fill(&mut out)?;
    out.into_inner().map_err(io::Error::from)?;
    draft.as_file().sync_all()?;
    let summary = check(Metered::new(draft.as_file(), Stage::Checking, progress)?)?;
    draft.persist(path).map_err(io::Error::from).map_err(naming(path))?;
    files::sync_dir(folder)?;
    Ok(summary)
}

/// Makes `dir`, which is missing or empty, a data directory that holds the snapshot at `path`.
/// A restore that fails or is killed midway leaves a directory that refuses to open.
pub fn restore(path: &Path, dir: &Path, progress: Progress) -> Result<Summary, SnapshotError> {
    if !files::list(dir).map_err(naming(dir))?.is_empty() {
        return Err(SnapshotError::NotEmpty(dir.into()));
    }
    let (file, summary) = open_verified(path, progress)?;
    let entries = read(Metered::new(&file, Stage::Restoring, progress)?);
    sled_store::restore(dir, entries.map(|entry| entry.map(|entry| item::encode(&entry))))?;
    Ok(summary)
}

/// Makes `store`, which has no world, hold all of the snapshot at `path`, or else leaves it empty.
pub fn restore_to_postgres(
    path: &Path,
    store: &PostgresStore,
    progress: Progress,
) -> Result<Summary, SnapshotError> {
    let (file, summary) = open_verified(path, progress)?;
    store.restore(read(Metered::new(&file, Stage::Restoring, progress)?))?;
    Ok(summary)
}

/// Checks a snapshot and rewinds it. Opening it again could find a newer one under the same name.
pub fn open_verified(path: &Path, progress: Progress) -> Result<(File, Summary), SnapshotError> {
    let mut file = File::open(path).map_err(naming(path))?;
    let summary = check(Metered::new(&file, Stage::Checking, progress)?)?;
    file.rewind()?;
    Ok((file, summary))
}

fn is_replaceable(path: &Path) -> io::Result<bool> {
    Ok(!path.try_exists()? || (path.is_file() && PREAMBLE.has_magic(File::open(path)?)?))
}

fn naming(path: &Path) -> impl FnOnce(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}
