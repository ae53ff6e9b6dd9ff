//! Saves and verifies snapshot files. Nothing is created or replaced until the whole snapshot has been
//! checked.

use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, Write};
use std::path::Path;

use zonecast_protocol::saved::SavedEntry;

use super::progress::{ProgressFile, SnapshotProgress, SnapshotStage};
use super::stream::{FILE_HEADER, check, read};
use super::{SnapshotError, Summary};
use crate::system::{files, unix_time};

/// What the name of a snapshot starts with until it is whole.
pub const DRAFT: &str = ".snapshot-";

/// Checks every byte of the snapshot at `path`.
pub fn verify(path: &Path, progress: SnapshotProgress) -> Result<Summary, SnapshotError> {
    open_verified(path, progress).map(|(_, summary)| summary)
}

/// Saves the snapshot that `fill` writes. Whatever goes wrong, `path` is left either as it was or
/// as a whole snapshot. Only a snapshot is ever replaced.
pub fn save(
    path: &Path,
    progress: SnapshotProgress,
    fill: impl FnOnce(&mut dyn Write) -> Result<(), SnapshotError>,
) -> Result<Summary, SnapshotError> {
    if !is_replaceable(path).map_err(naming(path))? {
        return Err(SnapshotError::WouldReplace(path.into()));
    }
    let folder = files::parent(path);
    // The name in a failure would otherwise be the draft's, which the operator never chose.
    fs::metadata(folder).map_err(naming(folder))?;
    let draft = tempfile::Builder::new().prefix(DRAFT).tempfile_in(folder)?;
    // It keeps off the sweep of another world that shares the folder. Not every file system has locks.
    _ = draft.as_file().try_lock();
    let mut out =
        BufWriter::new(ProgressFile::new(draft.as_file(), SnapshotStage::Writing, progress)?);
    fill(&mut out)?;
    out.into_inner().map_err(io::Error::from)?;
    draft.as_file().sync_all()?;
    let summary = check(ProgressFile::new(draft.as_file(), SnapshotStage::Checking, progress)?)?;
    draft.persist(path).map_err(io::Error::from).map_err(naming(path))?;
    files::sync_dir(folder)?;
    Ok(summary)
}

/// A snapshot's entries.
pub fn read_with_progress<'a>(
    file: &'a File,
    progress: SnapshotProgress<'a>,
) -> io::Result<impl Iterator<Item = Result<SavedEntry, SnapshotError>>> {
    Ok(read(ProgressFile::new(file, SnapshotStage::Restoring, progress)?))
}

/// The same, for a world that is to go on from there.
pub fn read_for_restore<'a>(
    file: &'a File,
    progress: SnapshotProgress<'a>,
) -> io::Result<impl Iterator<Item = Result<SavedEntry, SnapshotError>>> {
    Ok(read_with_progress(file, progress)?.map(|entry| match entry? {
        SavedEntry::Meta(meta) => Ok(SavedEntry::Meta(meta.restored(unix_time()))),
        entry => Ok(entry),
    }))
}

/// Checks a snapshot and rewinds it. Opening it again could find a newer one under the same name.
pub fn open_verified(
    path: &Path,
    progress: SnapshotProgress,
) -> Result<(File, Summary), SnapshotError> {
    let mut file = File::open(path).map_err(naming(path))?;
    let summary = check(ProgressFile::new(&file, SnapshotStage::Checking, progress)?)?;
    file.rewind()?;
    Ok((file, summary))
}

fn is_replaceable(path: &Path) -> io::Result<bool> {
    Ok(!path.try_exists()? || (path.is_file() && FILE_HEADER.has_magic(File::open(path)?)?))
}

fn naming(path: &Path) -> impl FnOnce(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}
