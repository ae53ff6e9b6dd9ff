//! Fills a data directory from a snapshot. From the first step to the last, the directory refuses to open.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use zonecast_protocol::saved::SavedEntry;

use super::deltas::Deltas;
use super::directory::{DirectoryLock, JOURNAL, LOCK, RESTORING, SLED, has_store};
use super::fault::{Fault, guard};
use super::journal_files::Frame;
use super::opening::create_journal;
use super::table::SledTable;
use crate::StoreError;
use crate::encoding::item::{self, Key};
use crate::snapshot::{self, SnapshotError, SnapshotProgress, Summary};
use crate::system::files;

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
            let entries = snapshot::read_for_restore(&file, progress)?;
            fill(dir, |table| copy(entries, table).map(|()| Deltas::default()))?;
            Ok(summary)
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
    if has_store(dir)? && !dir.join(RESTORING).try_exists()? {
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

/// Writes entries that have distinct keys to an empty table.
pub fn copy(
    entries: impl Iterator<Item = Result<SavedEntry, SnapshotError>>,
    table: &SledTable,
) -> Result<(), Fault> {
    for entry in entries {
        let (key, value) = item::encode(&entry.map_err(io::Error::other)?);
        table.set(key, 0, Some(&value))?;
    }
    Ok(())
}

/// Ends a restore, with a store of what `write` puts in a table and the deltas that it returns.
pub fn fill(
    dir: &Path,
    write: impl FnOnce(&SledTable) -> Result<Deltas, Fault>,
) -> Result<(), StoreError> {
    guard(dir, || {
        let (table, (deltas, digest)) =
            SledTable::create(&dir.join(SLED), |table| Ok((write(table)?, table.reindex()?)))?;
        let changes = vec![(Key::META, table.get(Key::META)?)];
        files::remove(&dir.join(JOURNAL))?;
        create_journal(dir, &table, &Frame { digest, changes, deltas: deltas.to_list() })?;
        table.finish_writing(digest.commits)?;
        fs::remove_file(dir.join(RESTORING))?;
        Ok(files::sync_dir(dir)?)
    })
}
