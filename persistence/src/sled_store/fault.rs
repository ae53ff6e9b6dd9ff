//! The sled store's internal error, which becomes a [`StoreError`] once the directory's path is added.

use std::io::{self, ErrorKind};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use crate::StoreError;
use crate::encoding::blocks::BlockError;

#[derive(Debug)]
pub enum Fault {
    Locked,
    Moved(String),
    UnfinishedRestore,
    Damaged(String),
    NewerFormat(u32),
    Io(io::Error),
}

impl Fault {
    /// For a lock that was held when sled panicked.
    pub fn poisoned<T>(_: T) -> Fault {
        Fault::Damaged("sled panicked on it".into())
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Fault {
        Fault::Io(error)
    }
}

impl From<sled::Error> for Fault {
    fn from(error: sled::Error) -> Fault {
        match error {
            // Reading past the end means that the file is too short, not that the disk refused.
            sled::Error::Io(error) if error.kind() != ErrorKind::UnexpectedEof => Fault::Io(error),
            error => Fault::Damaged(format!("sled cannot read it ({error})")),
        }
    }
}

impl From<BlockError> for Fault {
    fn from(error: BlockError) -> Fault {
        match error {
            BlockError::Io(error) => Fault::Io(error),
            BlockError::NewerFormat(format) => Fault::NewerFormat(format),
            BlockError::Damaged(cause) => Fault::Damaged(cause),
            BlockError::WrongMagic | BlockError::Truncated => {
                Fault::Damaged("a file ends too soon".into())
            }
        }
    }
}

/// Runs `work`. sled panics on some damage, so a panic counts as damage.
pub fn catch<T>(work: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| Err(Fault::poisoned(panic)))
}

/// Runs `work` on the store in `dir`.
pub fn guard<T>(dir: &Path, work: impl FnOnce() -> Result<T, Fault>) -> Result<T, StoreError> {
    catch(work).map_err(|fault| match fault {
        Fault::Locked => StoreError::Locked { dir: dir.into() },
        Fault::Moved(store) => StoreError::Moved { dir: dir.into(), store },
        Fault::UnfinishedRestore => StoreError::UnfinishedRestore(dir.display().to_string()),
        Fault::Damaged(cause) => StoreError::Damaged { dir: dir.into(), cause },
        Fault::NewerFormat(format) => StoreError::NewerFormat { dir: dir.into(), format },
        Fault::Io(cause) => StoreError::io(dir, cause),
    })
}
