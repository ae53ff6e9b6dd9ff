//! The flight recorder's files. Each stands alone: a label, a keyframe, and the ticks that followed.
//!
//! They are not synced, and one that ends in the middle of a block simply ends there, as after a crash.

mod reader;
mod recorder;
mod thread;

use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use zonecast_protocol::Tick;
use zonecast_protocol::recorded::{FORMAT, Header};

pub use self::reader::{Frames, RecordingFile, list};
pub use self::recorder::Recorder;
pub use self::thread::start;
use crate::blocks::Preamble;

/// Where a data directory has its recordings.
pub fn dir(data: &Path) -> PathBuf {
    data.join("recordings")
}

const PREAMBLE: Preamble = Preamble { magic: b"ZONEREEL", format: FORMAT };
const EXTENSION: &str = "recording";

/// What a file says of itself first.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Label {
    /// The game and its maps.
    pub header: Header,
    /// The tick of its keyframe.
    pub tick: Tick,
    /// When its first frame ended, in milliseconds since 1970.
    pub time_ms: u64,
}

/// Why a recording cannot be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RecordingError {
    /// A later release wrote it.
    #[error("the recording {0} has format {1}, newer than this release's format {FORMAT}")]
    NewerFormat(PathBuf, u32),
    /// It was changed.
    #[error("the recording {0} is damaged: {1}")]
    Damaged(PathBuf, String),
    /// The operating system refused.
    #[error("cannot read {0}: {1}")]
    Io(PathBuf, io::Error),
}
