//! Snapshots: a whole world in one compressed, checksummed file that any store can be restored from.
//! Everything here streams, so memory does not grow with the world, and blocks the calling thread.

mod directory;
mod error;
mod export;
mod file;
mod progress;
mod stream;

pub use self::directory::SnapshotDir;
pub use self::error::SnapshotError;
pub use self::export::export;
pub(crate) use self::file::{open_verified, read_for_restore, read_with_progress};
pub use self::file::{save, verify};
pub use self::progress::{SnapshotProgress, SnapshotStage};
pub use self::stream::{Summary, read, write};
