//! Reads recordings, also while a world is writing and deleting them.

use std::fs::File;
use std::io::{BufReader, ErrorKind};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use zonecast_protocol::pack;
use zonecast_protocol::recorded::{Frame, Keyframe};

use super::{EXTENSION, Label, PREAMBLE, RecordingError};
use crate::blocks::{BlockError, BlockReader};
use crate::files;

/// The recordings in `dir`, oldest first.
pub fn list(dir: &Path) -> Result<Vec<PathBuf>, RecordingError> {
    let files = files::numbered(dir, EXTENSION).map_err(|it| RecordingError::Io(dir.into(), it))?;
    Ok(files.into_iter().map(|(_, path)| path).collect())
}

/// One file of a recording, with its label read.
pub struct Reel {
    /// What it is a recording of, and from when.
    pub label: Label,
    items: Items,
}

impl Reel {
    /// `None` if the file has just been deleted, or ends before its label does.
    pub fn open(path: &Path) -> Result<Option<Reel>, RecordingError> {
        let opened = File::open(path).map_err(BlockError::Io).and_then(|file| {
            let is_empty = file.metadata()?.len() == 0;
            let blocks = BlockReader::new(BufReader::new(file), PREAMBLE);
            if is_empty { Err(BlockError::Truncated) } else { blocks }
        });
        let Some(blocks) = unless_ended(opened, path)? else { return Ok(None) };
        let mut items = Items { path: path.into(), blocks: Some(blocks), bytes: Vec::new(), at: 0 };
        Ok(items.read()?.map(|label| Reel { label, items }))
    }

    /// The world as it stood, and the ticks that followed. `None` if the file ends before those.
    pub fn play(mut self) -> Result<Option<(Keyframe, Frames)>, RecordingError> {
        Ok(self.items.read()?.map(|keyframe| (keyframe, Frames(self.items))))
    }
}

/// Consecutive ticks. It ends after its first error.
pub struct Frames(Items);

impl Iterator for Frames {
    type Item = Result<Frame, RecordingError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.read().transpose()
    }
}

/// Values, each after its length, that run on from one block into the next.
struct Items {
    path: PathBuf,
    /// `None` once there is no more to read.
    blocks: Option<BlockReader<BufReader<File>>>,
    bytes: Vec<u8>,
    at: usize,
}

impl Items {
    fn read<T: DeserializeOwned>(&mut self) -> Result<Option<T>, RecordingError> {
        let Some(mut blocks) = self.blocks.take() else { return Ok(None) };
        loop {
            let whole = self.bytes[self.at..]
                .split_first_chunk()
                .and_then(|(length, rest)| rest.get(..u32::from_be_bytes(*length) as usize));
            if let Some(item) = whole {
                let damaged =
                    |error| RecordingError::Damaged(self.path.clone(), format!("{error}"));
                let value = pack::decode(item).map_err(damaged)?;
                (self.at, self.blocks) = (self.at + 4 + item.len(), Some(blocks));
                return Ok(Some(value));
            }
            let Some(Some(block)) = unless_ended(blocks.read(), &self.path)? else {
                return Ok(None);
            };
            self.bytes.drain(..std::mem::take(&mut self.at));
            self.bytes.extend(block);
        }
    }
}

fn unless_ended<T>(read: Result<T, BlockError>, path: &Path) -> Result<Option<T>, RecordingError> {
    let path = path.to_owned();
    match read {
        Ok(value) => Ok(Some(value)),
        Err(BlockError::Truncated) => Ok(None),
        Err(BlockError::Io(error)) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(BlockError::Io(error)) => Err(RecordingError::Io(path, error)),
        Err(BlockError::NewerFormat(format)) => Err(RecordingError::NewerFormat(path, format)),
        Err(BlockError::Damaged(cause)) => Err(RecordingError::Damaged(path, cause)),
        Err(BlockError::Foreign) => Err(RecordingError::Damaged(path, "it starts wrongly".into())),
    }
}
