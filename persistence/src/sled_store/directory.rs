//! Opens a data directory: its lock, its table and its checksum file.
//!
//! A commit syncs the table and then the checksum file. So after a crash the table either matches that file
//! or is one unacknowledged commit ahead of it. Anything else is damage.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;

use super::checksum_file::{self, ChecksumFile, Digest};
use super::deltas::DeltaLog;
use super::fault::{Fault, guard};
use super::table::SledTable;
use crate::system::files;
use crate::{ClusterMarker, StoreError};

pub const LOCK: &str = "lock";
pub const SLED: &str = "sled";
/// An empty file that is there from the start of a restore to its end.
pub const RESTORING: &str = "restoring";

pub struct DataDirectory {
    pub table: SledTable,
    pub deltas: DeltaLog,
    pub checksum_file: ChecksumFile,
    /// Last, so that it is held until the table has closed.
    _lock: DirectoryLock,
}

impl DataDirectory {
    pub fn exists(dir: &Path) -> io::Result<bool> {
        for trace in [checksum_file::FILE, SLED, RESTORING, ClusterMarker::FILE] {
            if dir.join(trace).try_exists()? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Opens the store in `dir`, or creates one if there is no trace of any.
    pub fn open(dir: &Path) -> Result<DataDirectory, Fault> {
        let _lock = DirectoryLock::take(dir)?;
        let folder = dir.join(SLED);
        if let Some(note) = ClusterMarker::read(dir)? {
            return Err(Fault::Moved(note.store));
        } else if dir.join(RESTORING).try_exists()? {
            return Err(Fault::UnfinishedRestore);
        } else if !DataDirectory::exists(dir)? {
            ChecksumFile::create(dir, Digest::default())?;
        } else if !dir.join(checksum_file::FILE).try_exists()? {
            return Err(Fault::Damaged("the file `seal` is missing".into()));
        }

        let (checksum_file, expected) = ChecksumFile::open(dir)?;
        if expected.commits == 0 {
            // Nothing was ever acknowledged, and sled may have been killed while creating itself.
            let (table, deltas) = (SledTable::create(&folder)?, DeltaLog::default());
            return Ok(DataDirectory { table, deltas, checksum_file, _lock });
        }

        let table = SledTable::open(&folder)?;
        let mut directory =
            DataDirectory { deltas: DeltaLog::open(&table)?, table, checksum_file, _lock };
        let found = directory.table.digest;
        if found.commits == expected.commits + 1 {
            // Players are about to see that commit, so it may no longer be lost.
            directory.sync()?;
        } else if found != expected {
            return Err(Fault::Damaged(format!(
                "it holds commit {} with {} entries, which is not the sealed commit {} with {}",
                found.commits, found.entries, expected.commits, expected.entries
            )));
        }
        // Those of a commit that was lost. The next one has its number.
        directory.table.remove_unused_files()?;
        Ok(directory)
    }

    /// Makes the table's last write durable.
    pub fn sync(&mut self) -> Result<(), Fault> {
        self.table.sync()?;
        self.checksum_file.write(self.table.digest)?;
        Ok(self.table.remove_unused_files()?)
    }
}

/// The right to use a data directory. The operating system ends it with the process.
#[derive(Debug)]
pub struct DirectoryLock(File);

impl DirectoryLock {
    /// Takes a directory that is used without a store, and creates it if need be.
    pub fn on(dir: &Path) -> Result<DirectoryLock, StoreError> {
        guard(dir, || DirectoryLock::take(dir))
    }

    pub(super) fn take(dir: &Path) -> Result<DirectoryLock, Fault> {
        files::create_dir(dir)?;
        let file = File::create(dir.join(LOCK))?;
        match file.try_lock() {
            Ok(()) => Ok(DirectoryLock(file)),
            Err(TryLockError::WouldBlock) => Err(Fault::Locked),
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }
}

impl Drop for DirectoryLock {
    fn drop(&mut self) {
        // Closing is not enough while a child process that is being started shares the handle.
        let _ = self.0.unlock();
    }
}
