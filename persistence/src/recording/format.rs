//! What the writer and the reader of recording files agree on.

use std::io;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use zonecast_protocol::Tick;
use zonecast_protocol::recorded::{FORMAT, Header};

use crate::encoding::blocks::FileHeader;

pub const FILE_HEADER: FileHeader = FileHeader { magic: b"ZONEREEL", format: FORMAT };
pub const EXTENSION: &str = "recording";

/// What a file says of itself first.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RecordingLabel {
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
