//! Reads recordings, also while a world is writing and deleting them.

use std::fmt::Display;
use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind};
use std::mem;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use zonecast_protocol::recorded::{Keyframe, RecordedFrame};
use zonecast_protocol::{Tick, pack};

use super::format::{EXTENSION, FILE_HEADER, RecordingError, RecordingLabel};
use crate::encoding::blocks::{BlockError, BlockReader};
use crate::system::files;

type BoxedRead = Box<dyn BufRead + Send + Sync>;

/// The recordings in `dir`, oldest first.
pub fn list(dir: &Path) -> Result<Vec<PathBuf>, RecordingError> {
    let files = files::numbered(dir, EXTENSION).map_err(|it| RecordingError::Io(dir.into(), it))?;
    Ok(files.into_iter().map(|(_, path)| path).collect())
}

/// One file of a recording, with its label read.
pub struct RecordingFile {
    /// What it is a recording of, and from when.
    pub label: RecordingLabel,
    items: ItemReader,
}

impl RecordingFile {
    /// `None` if the file has just been deleted, or ends before its label does.
    pub fn open(path: &Path) -> Result<Option<RecordingFile>, RecordingError> {
        let file = none_if_ended(File::open(path).map_err(BlockError::Io), path)?;
        file.map_or(Ok(None), |file| RecordingFile::read(path, Box::new(BufReader::new(file))))
    }

    /// The same, from any input. Errors call it `path`.
    #[doc(hidden)]
    pub fn read(path: &Path, input: BoxedRead) -> Result<Option<RecordingFile>, RecordingError> {
        let opened = BlockReader::new(input, FILE_HEADER);
        let Some(blocks) = none_if_ended(opened, path)? else { return Ok(None) };
        let mut items =
            ItemReader { path: path.into(), blocks: Some(blocks), bytes: Vec::new(), at: 0 };
        Ok(items.read::<RecordingLabel>()?.map(|label| RecordingFile { label, items }))
    }

    /// The world as it stood, and the ticks that followed. `None` if the file ends before those.
    pub fn play(mut self) -> Result<Option<(Keyframe, Frames)>, RecordingError> {
        let Some(keyframe) = self.items.read::<Keyframe>()? else { return Ok(None) };
        let (last, labelled) = (keyframe.tick, self.label.tick);
        if last != labelled {
            return Err(self.items.damaged(format!("it starts at tick {last}, not {labelled}")));
        }
        Ok(Some((keyframe, Frames { items: self.items, last })))
    }
}

/// Consecutive ticks. It ends after its first error.
pub struct Frames {
    items: ItemReader,
    last: Tick,
}

impl Iterator for Frames {
    type Item = Result<RecordedFrame, RecordingError>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(self.items.read().transpose()?.and_then(|frame: RecordedFrame| {
            let (last, tick) = (mem::replace(&mut self.last, frame.tick), frame.tick);
            match tick.since(last) {
                1 => Ok(frame),
                _ => Err(self.items.damaged(format!("tick {tick} comes after tick {last}"))),
            }
        }))
    }
}

/// Values, each after its length, that run on from one block into the next.
struct ItemReader {
    path: PathBuf,
    /// `None` once there is no more to read.
    blocks: Option<BlockReader<BoxedRead>>,
    bytes: Vec<u8>,
    at: usize,
}

impl ItemReader {
    /// Nothing more is read after this.
    fn damaged(&mut self, cause: impl Display) -> RecordingError {
        self.blocks = None;
        RecordingError::Damaged(self.path.clone(), cause.to_string())
    }

    fn read<T: DeserializeOwned>(&mut self) -> Result<Option<T>, RecordingError> {
        let Some(mut blocks) = self.blocks.take() else { return Ok(None) };
        loop {
            let whole = self.bytes[self.at..]
                .split_first_chunk()
                .and_then(|(length, rest)| rest.get(..u32::from_be_bytes(*length) as usize));
            if let Some(item) = whole {
                let end = self.at + 4 + item.len();
                let value = pack::decode(item).map_err(|error| self.damaged(error))?;
                (self.at, self.blocks) = (end, Some(blocks));
                return Ok(Some(value));
            }
            let Some(Some(block)) = none_if_ended(blocks.read(), &self.path)? else {
                return Ok(None);
            };
            self.bytes.drain(..mem::take(&mut self.at));
            self.bytes.extend(block);
        }
    }
}

fn none_if_ended<T>(read: Result<T, BlockError>, path: &Path) -> Result<Option<T>, RecordingError> {
    let path = path.to_owned();
    match read {
        Ok(value) => Ok(Some(value)),
        Err(BlockError::Truncated) => Ok(None),
        Err(BlockError::Io(error)) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(BlockError::Io(error)) => Err(RecordingError::Io(path, error)),
        Err(BlockError::NewerFormat(format)) => Err(RecordingError::NewerFormat(path, format)),
        Err(BlockError::Damaged(cause)) => Err(RecordingError::Damaged(path, cause)),
        Err(BlockError::WrongMagic) => {
            Err(RecordingError::Damaged(path, "it starts wrongly".into()))
        }
    }
}
