//! The errors of writing, reading and restoring snapshots, worded for the operator.

use std::io;
use std::path::PathBuf;

use zonecast_protocol::saved::FORMAT;

use crate::StoreError;
use crate::encoding::blocks::BlockError;

/// Why a snapshot could not be written or read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SnapshotError {
    /// The input does not start like a snapshot.
    #[error("this is not a Zonecast snapshot")]
    NotASnapshot,
    /// A later release wrote the snapshot.
    #[error("the snapshot has format {0}, newer than this release's format {FORMAT}")]
    NewerFormat(u32),
    /// The snapshot was changed, cut short or added to.
    #[error("the snapshot is damaged: {0}")]
    Damaged(String),
    /// The entries given are not a world that could be read back.
    #[error("cannot make a snapshot: {0}")]
    Unwritable(String),
    /// Saving would destroy something other than a snapshot.
    #[error("{0} exists and is not a snapshot, so it will not be replaced")]
    WouldReplace(PathBuf),
    /// Restoring would mix a world with other files.
    #[error("{0} is not empty: a snapshot is restored only into an empty or missing directory")]
    NotEmpty(PathBuf),
    /// Restoring would mix two worlds in a database.
    #[error("the store {0} holds a world: a snapshot is restored only into an empty one")]
    Occupied(String),
    /// There is no damage to recover from, or nothing to do it with.
    #[error("{0}")]
    Unrecoverable(String),
    /// The store that was being read or filled failed.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The input or the output failed.
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl From<BlockError> for SnapshotError {
    fn from(error: BlockError) -> SnapshotError {
        match error {
            BlockError::WrongMagic => SnapshotError::NotASnapshot,
            BlockError::NewerFormat(format) => SnapshotError::NewerFormat(format),
            BlockError::Truncated => SnapshotError::Damaged("it ends too soon".into()),
            BlockError::Damaged(cause) => SnapshotError::Damaged(cause),
            BlockError::Io(error) => SnapshotError::Io(error),
        }
    }
}
