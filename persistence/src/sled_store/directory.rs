//! What a data directory holds, and its lock.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;

use super::fault::{Fault, guard};
use crate::system::files;
use crate::{ClusterMarker, StoreError};

pub const LOCK: &str = "lock";
pub const SEAL: &str = "seal";
pub const SLED: &str = "sled";
pub const JOURNAL: &str = "journal";
/// An empty file that is there from the start of a restore to its end.
pub const RESTORING: &str = "restoring";

/// Whether there is any trace of a store.
pub fn has_store(dir: &Path) -> io::Result<bool> {
    for trace in [SEAL, SLED, JOURNAL, RESTORING, ClusterMarker::FILE] {
        if dir.join(trace).try_exists()? {
            return Ok(true);
        }
    }
    Ok(false)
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
