//! The flight recorder, which keeps the world's recent past on disk so that an incident can be replayed. Each
//! file can be read alone: it has a label, a keyframe of the whole world, and the ticks that followed.
//!
//! The files are not synced. One that ends in the middle of a block, as after a crash, is read up to there.

mod format;
pub mod matches;
mod reader;
mod recorder;
mod thread;

use std::path::{Path, PathBuf};

pub use self::format::{RecordingError, RecordingLabel};
pub use self::reader::{Frames, RecordingFile, list};
pub use self::recorder::RecordingWriter;
pub use self::thread::start;

/// Where a data directory has its recordings.
pub fn dir(data: &Path) -> PathBuf {
    data.join("recordings")
}
