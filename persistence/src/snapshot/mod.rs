//! A whole world in one compressed, checksummed file that depends on no store. Everything here
//! streams, and blocks.

mod export;
mod file;
mod progress;
mod shelf;
mod stream;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;
use zonecast_protocol::Tick;
use zonecast_protocol::saved::FORMAT;

pub use self::export::export;
pub(crate) use self::file::unix_time;
pub use self::file::{restore, restore_to_postgres, save, verify};
pub use self::progress::{Progress, Stage};
pub use self::shelf::SnapshotDir;
pub use self::stream::{read, write};
use crate::StoreError;
use crate::blocks::{BlockError, Preamble};

const PREAMBLE: Preamble = Preamble { magic: b"ZONESNAP", format: FORMAT };

/// What a snapshot holds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Summary {
    /// The game that made the world.
    pub game: Arc<str>,
    /// The world's epoch when it was cut.
    pub epoch: u64,
    /// The tick at which it was cut.
    pub tick: Tick,
    /// Its entities, characters included.
    pub entities: u64,
    /// Its players' characters, online or not.
    pub characters: u64,
    /// Its messages.
    #[serde(rename = "letters")]
    pub envelopes: u64,
    /// Its accounts. Most guests have none.
    pub accounts: u64,
}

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
            BlockError::Foreign => SnapshotError::NotASnapshot,
            BlockError::NewerFormat(format) => SnapshotError::NewerFormat(format),
            BlockError::Truncated => SnapshotError::Damaged("it ends too soon".into()),
            BlockError::Damaged(cause) => SnapshotError::Damaged(cause),
            BlockError::Io(error) => SnapshotError::Io(error),
        }
    }
}
