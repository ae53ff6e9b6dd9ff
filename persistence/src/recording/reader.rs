//! Reads recordings, also while a world is writing and deleting them. A file's keyframe is synced before the file
//! has its name, and its ticks before it has its end. So a bad block is damage, unless it is among the ticks of a
//! file with no end: there it is what a power cut leaves, and the file ends before it.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek, SeekFrom};
use std::mem;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_64_with_seed;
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
    is_finished: bool,
}

impl RecordingFile {
    /// `None` if the file has just been deleted, or ends before its label does.
    pub fn open(path: &Path) -> Result<Option<RecordingFile>, RecordingError> {
        let opened = File::open(path).and_then(|mut file| Ok((is_finished(&mut file)?, file)));
        let Some((is_finished, file)) = none_if_ended(opened.map_err(BlockError::Io), path)? else {
            return Ok(None);
        };
        let file = RecordingFile::read(path, Box::new(BufReader::new(file)))?;
        Ok(file.map(|file| RecordingFile { is_finished, ..file }))
    }

    /// The same, from any input. Errors call it `path`.
    #[doc(hidden)]
    pub fn read(path: &Path, input: BoxedRead) -> Result<Option<RecordingFile>, RecordingError> {
        let opened = BlockReader::new(input, FILE_HEADER);
        let Some(blocks) = none_if_ended(opened, path)? else { return Ok(None) };
        let mut items = ItemReader {
            path: path.into(),
            blocks: Some(blocks),
            bytes: Vec::new(),
            at: 0,
            may_be_torn: false,
        };
        Ok(items.read::<RecordingLabel>()?.map(|label| RecordingFile {
            label,
            items,
            is_finished: true,
        }))
    }

    /// The world as it stood, and the ticks that followed. `None` if the file ends before those.
    pub fn play(mut self) -> Result<Option<(Keyframe, Frames)>, RecordingError> {
        let Some(keyframe) = self.items.read::<Keyframe>()? else { return Ok(None) };
        let (last, labelled) = (keyframe.tick, self.label.tick);
        if last != labelled {
            return Err(self.items.damaged(format!("it starts at tick {last}, not {labelled}")));
        }
        self.items.may_be_torn = !self.is_finished;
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
    /// Whether a bad block from here on is the end, and no error.
    may_be_torn: bool,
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
            let block = blocks.read();
            if self.may_be_torn && matches!(block, Err(BlockError::Damaged(_))) {
                let path = self.path.display();
                tracing::warn!("the recording {path} ends at a bad block, as after a power cut");
                return Ok(None);
            }
            let Some(Some(block)) = none_if_ended(block, &self.path)? else {
                return Ok(None);
            };
            self.bytes.drain(..mem::take(&mut self.at));
            self.bytes.extend(block);
        }
    }
}

/// Whether a file ends with an empty block, whose checksum follows from the one before. It is left at its start.
fn is_finished(file: &mut File) -> io::Result<bool> {
    let mut tail = Vec::new();
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(20)))?;
    file.take(20).read_to_end(&mut tail)?;
    file.rewind()?;
    Ok(tail.split_first_chunk().is_some_and(|(previous, end)| {
        let checksum = xxh3_64_with_seed(&[], u64::from_be_bytes(*previous));
        end.strip_prefix(&[0; 4]) == Some(&checksum.to_be_bytes())
    }))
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
