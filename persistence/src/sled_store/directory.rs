//! A data directory: a lock, a table and its seal.
//!
//! A commit syncs the table and then the seal. So whenever a process dies, the table is level with
//! the seal or one unacknowledged commit ahead of it, and anything else is damage.

use std::fs::{self, File, TryLockError};
use std::path::Path;

use super::deltas::DeltaLog;
use super::fault::{Fault, guard};
use super::seal::{self, Seal, Tally};
use super::table::Table;
use crate::{ClusterMarker, StoreError, files};

pub const LOCK: &str = "lock";
pub const SLED: &str = "sled";
/// An empty file that is there from the start of a restore to its end.
pub const RESTORING: &str = "restoring";

pub struct Directory {
    pub table: Table,
    pub deltas: DeltaLog,
    pub seal: Seal,
    /// Last, so that it is held until the table has closed.
    _lock: Lock,
}

impl Directory {
    pub fn exists(dir: &Path) -> Result<bool, Fault> {
        for trace in [seal::FILE, SLED, RESTORING, ClusterMarker::FILE] {
            if dir.join(trace).try_exists()? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Opens the store in `dir`, or creates one if there is no trace of any.
    pub fn open(dir: &Path) -> Result<Directory, Fault> {
        let _lock = Lock::take(dir)?;
        let folder = dir.join(SLED);
        if let Some(note) = ClusterMarker::read(dir)? {
            return Err(Fault::Moved(note.store));
        } else if dir.join(RESTORING).try_exists()? {
            return Err(Fault::UnfinishedRestore);
        } else if !Directory::exists(dir)? {
            Seal::create(dir, Tally::default())?;
        } else if !dir.join(seal::FILE).try_exists()? {
            return Err(Fault::Damaged("the file `seal` is missing".into()));
        }

        let (seal, sealed) = Seal::open(dir)?;
        if sealed.commits == 0 {
            // Nothing was ever acknowledged, and sled may have been killed while creating itself.
            if folder.try_exists()? {
                fs::remove_dir_all(&folder)?;
            }
            let (table, deltas) = (Table::create(&folder)?, DeltaLog::default());
            return Ok(Directory { table, deltas, seal, _lock });
        }

        let table = Table::open(&folder)?;
        let mut directory = Directory { deltas: DeltaLog::open(&table)?, table, seal, _lock };
        let found = directory.table.tally();
        if found.commits == sealed.commits + 1 {
            // Players are about to see that commit, so it may no longer be lost.
            directory.sync()?;
        } else if found != sealed {
            return Err(Fault::Damaged(format!(
                "it holds commit {} with {} entries, which is not the sealed commit {} with {}",
                found.commits, found.entries, sealed.commits, sealed.entries
            )));
        }
        Ok(directory)
    }

    /// Makes the table's last write durable.
    pub fn sync(&mut self) -> Result<(), Fault> {
        self.table.sync()?;
        Ok(self.seal.write(self.table.tally())?)
    }
}

/// The right to use a data directory. The operating system ends it with the process.
#[derive(Debug)]
pub struct Lock(File);

impl Lock {
    /// Takes a directory that is used without a store, and creates it if need be.
    pub fn on(dir: &Path) -> Result<Lock, StoreError> {
        guard(dir, || Lock::take(dir))
    }

    pub(super) fn take(dir: &Path) -> Result<Lock, Fault> {
        files::create_dir(dir)?;
        let file = File::create(dir.join(LOCK))?;
        match file.try_lock() {
            Ok(()) => Ok(Lock(file)),
            Err(TryLockError::WouldBlock) => Err(Fault::Locked),
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough while a child process that is being started shares the handle.
        let _ = self.0.unlock();
    }
}
