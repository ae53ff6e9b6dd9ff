//! Snapshots as files. Nothing is created or replaced until the whole snapshot has been checked.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Seek, Write};
use std::path::Path;

use super::blocks::has_magic;
use super::stream::{check, read};
use super::{SnapshotError, Summary};
use crate::{files, item, sled_store};

/// Checks every byte of the snapshot at `path`.
pub fn verify(path: &Path) -> Result<Summary, SnapshotError> {
    check(File::open(path).map_err(naming(path))?)
}

/// Saves the snapshot that `fill` writes. Whatever goes wrong, `path` is left either as it was or
/// as a whole snapshot. Only a snapshot is ever replaced.
pub fn save(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> Result<(), SnapshotError>,
) -> Result<Summary, SnapshotError> {
    if !is_replaceable(path).map_err(naming(path))? {
        return Err(SnapshotError::WouldReplace(path.into()));
    }
    let folder = files::parent(path);
    // The name in a failure would otherwise be the draft's, which the operator never chose.
    fs::metadata(folder).map_err(naming(folder))?;
    let mut draft = tempfile::Builder::new().prefix(".snapshot-").tempfile_in(folder)?;
    let mut out = BufWriter::new(draft.as_file_mut());
    fill(&mut out)?;
    let file = out.into_inner().map_err(io::Error::from)?;
    file.sync_all()?;
    file.rewind()?;
    let summary = check(file)?;
    draft.persist(path).map_err(io::Error::from).map_err(naming(path))?;
    files::sync_dir(folder)?;
    Ok(summary)
}

/// Makes `dir`, which is missing or empty, a data directory that holds the snapshot at `path`.
/// A restore that fails or is killed midway leaves a directory that refuses to open.
pub fn restore(path: &Path, dir: &Path) -> Result<Summary, SnapshotError> {
    if !is_vacant(dir).map_err(naming(dir))? {
        return Err(SnapshotError::NotEmpty(dir.into()));
    }
    let (file, summary) = open_verified(path)?;
    sled_store::restore(dir, read(file).map(|entry| entry.map(|entry| item::encode(&entry))))?;
    Ok(summary)
}

/// Checks a snapshot and rewinds it. Opening it again could find a newer one under the same name.
pub fn open_verified(path: &Path) -> Result<(File, Summary), SnapshotError> {
    let mut file = File::open(path).map_err(naming(path))?;
    let summary = check(&file)?;
    file.rewind()?;
    Ok((file, summary))
}

fn is_replaceable(path: &Path) -> io::Result<bool> {
    Ok(!path.try_exists()? || (path.is_file() && has_magic(File::open(path)?)?))
}

fn is_vacant(dir: &Path) -> io::Result<bool> {
    match fs::read_dir(dir) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(true),
        listing => Ok(listing?.next().is_none()),
    }
}

fn naming(path: &Path) -> impl FnOnce(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}
