//! Fills a data directory from a snapshot. From the first step to the last, the directory refuses to open.

use std::fs::{self, File};
use std::path::Path;

use zonecast_protocol::saved::SavedEntry;

use super::checksum_file::ChecksumFile;
use super::directory::{DataDirectory, DirectoryLock, LOCK, RESTORING, SLED};
use super::fault::{Fault, guard};
use super::table::SledTable;
use crate::StoreError;
use crate::encoding::item;
use crate::snapshot::{self, SnapshotError, SnapshotProgress, Summary};
use crate::system::files;

/// How much is in memory at once. Each change makes sled copy a whole leaf.
const BATCH_BYTES: usize = 128 << 10;

/// What was at the directory's path before.
#[derive(PartialEq)]
enum PriorState {
    Nothing,
    Empty,
    UnfinishedRestore,
}

pub fn restore(
    path: &Path,
    dir: &Path,
    progress: SnapshotProgress,
) -> Result<Summary, SnapshotError> {
    let contents = files::list(dir).map_err(|error| StoreError::io(dir, error))?;
    let prior = match contents.iter().any(|it| it.ends_with(RESTORING)) {
        true => PriorState::UnfinishedRestore,
        false if !contents.is_empty() => return Err(SnapshotError::NotEmpty(dir.into())),
        false if dir.exists() => PriorState::Empty,
        false => PriorState::Nothing,
    };
    let lock = guard(dir, || begin(dir))?;
    match snapshot::open_verified(path, progress) {
        Ok((file, summary)) => {
            fill(dir, snapshot::read_for_restore(&file, progress)?).map(|()| summary)
        }
        Err(error) => {
            guard(dir, || cancel(dir, prior, lock))?;
            Err(error)
        }
    }
}

fn begin(dir: &Path) -> Result<DirectoryLock, Fault> {
    let lock = DirectoryLock::take(dir)?;
    // Another process may have made a world here since the directory was listed.
    if DataDirectory::exists(dir)? && !dir.join(RESTORING).try_exists()? {
        return Err(Fault::Locked);
    }
    File::create(dir.join(RESTORING))?;
    files::sync_dir(dir)?;
    Ok(lock)
}

/// Leaves the directory as it was found.
fn cancel(dir: &Path, prior: PriorState, lock: DirectoryLock) -> Result<(), Fault> {
    if prior != PriorState::UnfinishedRestore {
        [RESTORING, LOCK].iter().try_for_each(|it| fs::remove_file(dir.join(it)))?;
    }
    drop(lock);
    if prior == PriorState::Nothing {
        fs::remove_dir(dir)?;
    }
    Ok(())
}

/// Makes a store of `entries`, which have distinct keys.
fn fill(
    dir: &Path,
    entries: impl Iterator<Item = Result<SavedEntry, SnapshotError>>,
) -> Result<(), SnapshotError> {
    let mut table = guard(dir, || SledTable::create(&dir.join(SLED)))?;
    let (mut batch, mut bytes) = (Vec::new(), 0);
    for entry in entries {
        let (key, value) = item::encode(&entry?);
        bytes += value.len();
        batch.push((key, Some(value)));
        if bytes >= BATCH_BYTES {
            guard(dir, || table.write(batch))?;
            (batch, bytes) = (Vec::new(), 0);
        }
    }
    Ok(guard(dir, || {
        table.write(batch)?;
        table.sync()?;
        ChecksumFile::create(dir, table.digest)?;
        fs::remove_file(dir.join(RESTORING))?;
        Ok(files::sync_dir(dir)?)
    })?)
}
