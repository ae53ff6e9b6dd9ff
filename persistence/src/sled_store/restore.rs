//! Fills a data directory from a snapshot. From the first step to the last, the directory refuses to open.

use std::fs::{self, File};
use std::path::Path;

use super::checksum_file::ChecksumFile;
use super::directory::{Directory, LOCK, Lock, RESTORING, SLED};
use super::fault::{Fault, guard};
use super::table::Table;
use crate::encoding::item::Item;
use crate::system::files;
use crate::{SnapshotError, StoreError};

/// How much is in memory at once. Each change makes sled copy a whole leaf.
const BATCH_BYTES: usize = 128 << 10;

pub struct Restore<'a> {
    dir: &'a Path,
    found: PriorState,
    lock: Lock,
}

/// What was at the directory's path before.
#[derive(PartialEq)]
enum PriorState {
    Nothing,
    Empty,
    UnfinishedRestore,
}

impl Restore<'_> {
    /// Takes a directory that is missing or empty, or whose last restore did not finish.
    pub fn begin(dir: &Path) -> Result<Restore<'_>, SnapshotError> {
        let contents = files::list(dir).map_err(|error| StoreError::io(dir, error))?;
        let found = match contents.iter().any(|it| it.ends_with(RESTORING)) {
            true => PriorState::UnfinishedRestore,
            false if !contents.is_empty() => return Err(SnapshotError::NotEmpty(dir.into())),
            false if dir.exists() => PriorState::Empty,
            false => PriorState::Nothing,
        };
        let lock = guard(dir, || {
            let lock = Lock::take(dir)?;
            // Another process may have made a world here since the look above.
            if Directory::exists(dir)? && !dir.join(RESTORING).try_exists()? {
                return Err(Fault::Locked);
            }
            File::create(dir.join(RESTORING))?;
            files::sync_dir(dir)?;
            Ok(lock)
        })?;
        Ok(Restore { dir, found, lock })
    }

    /// Leaves the directory as it was found.
    pub fn cancel(self) -> Result<(), StoreError> {
        let Restore { dir, found, lock } = self;
        guard(dir, || {
            if found != PriorState::UnfinishedRestore {
                [RESTORING, LOCK].iter().try_for_each(|it| fs::remove_file(dir.join(it)))?;
            }
            drop(lock);
            if found == PriorState::Nothing {
                fs::remove_dir(dir)?;
            }
            Ok(())
        })
    }

    /// Makes a store of `items`, which have distinct keys.
    pub fn finish(
        self,
        items: impl Iterator<Item = Result<Item, SnapshotError>>,
    ) -> Result<(), SnapshotError> {
        let (dir, folder) = (self.dir, self.dir.join(SLED));
        let mut table = guard(dir, || {
            if folder.try_exists()? {
                fs::remove_dir_all(&folder)?;
            }
            Table::create(&folder)
        })?;
        let (mut batch, mut bytes) = (Vec::new(), 0);
        for item in items {
            let (key, value) = item?;
            bytes += value.len();
            batch.push((key, Some(value)));
            if bytes >= BATCH_BYTES {
                guard(dir, || table.write(batch, |_, _| {}))?;
                (batch, bytes) = (Vec::new(), 0);
            }
        }
        Ok(guard(dir, || {
            table.write(batch, |_, _| {})?;
            table.sync()?;
            ChecksumFile::create(dir, table.digest)?;
            fs::remove_file(dir.join(RESTORING))?;
            Ok(files::sync_dir(dir)?)
        })?)
    }
}
