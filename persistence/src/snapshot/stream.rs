//! Writes a world's entries as a snapshot's blocks, and reads them back. Both directions apply the same
//! check, so whatever is written can be read, and whatever reads to its end is one world with each entry
//! once.

use std::io::{Read, Write};
use std::iter;
use std::sync::Arc;

use serde::Serialize;
use zonecast_protocol::saved::{FORMAT, SavedEntry};
use zonecast_protocol::{Tick, pack};

use super::SnapshotError;
use crate::StoreError;
use crate::encoding::blocks::{BlockReader, BlockWriter, FileHeader, MAX_BLOCK_BYTES};
use crate::encoding::item::{self, Key};

pub const FILE_HEADER: FileHeader = FileHeader { magic: b"ZONESNAP", format: FORMAT };

/// A block ends with the entry that takes it past this size. Deflate looks back only 32 KiB, so
/// larger blocks would gain little.
const BLOCK_BYTES: usize = 256 << 10;

/// Leaves room in a block for the entries before, and for data that grows when compressed.
const MAX_ENTRY_BYTES: usize = MAX_BLOCK_BYTES / 2;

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

/// Writes a snapshot of `entries`, which are in the order that [`SavedEntry`] documents. After an
/// error, what was written has no end, and so is refused by every reader.
pub fn write(
    entries: impl Iterator<Item = Result<SavedEntry, StoreError>>,
    out: impl Write,
) -> Result<Summary, SnapshotError> {
    let mut blocks = BlockWriter::new(out, FILE_HEADER)?;
    let mut counter = EntryCounter::default();
    let mut block = Vec::new();
    for entry in entries {
        let entry = entry?;
        let (key, value) = item::encode(&entry);
        counter.count(key, &entry).map_err(SnapshotError::Unwritable)?;
        if value.len() > MAX_ENTRY_BYTES {
            let bytes = value.len();
            let cause = format!("{key} takes {bytes} bytes, over the limit of {MAX_ENTRY_BYTES}");
            return Err(SnapshotError::Unwritable(cause));
        }
        if block.len() >= BLOCK_BYTES {
            blocks.write(&block)?;
            block.clear();
        }
        block.extend(key.to_bytes());
        block.extend(value);
    }
    let summary = counter.summary().map_err(SnapshotError::Unwritable)?;
    blocks.write(&block)?;
    blocks.finish()?;
    Ok(summary)
}

/// Reads a snapshot. The entries are the whole world only if they end without an error.
pub fn read(input: impl Read) -> impl Iterator<Item = Result<SavedEntry, SnapshotError>> {
    let mut state = Some(EntryReader::new(input));
    iter::from_fn(move || {
        let entry = state.take()?.and_then(|mut reader| {
            let entry = reader.read()?;
            state = entry.is_some().then_some(Ok(reader));
            Ok(entry)
        });
        entry.transpose()
    })
}

/// Reads a snapshot to its end.
pub fn check(input: impl Read) -> Result<Summary, SnapshotError> {
    let mut reader = EntryReader::new(input)?;
    while reader.read()?.is_some() {}
    reader.counter.summary().map_err(SnapshotError::Damaged)
}

struct EntryReader<R> {
    blocks: BlockReader<R>,
    block: Vec<u8>,
    at: usize,
    counter: EntryCounter,
}

impl<R: Read> EntryReader<R> {
    fn new(input: R) -> Result<Self, SnapshotError> {
        let blocks = BlockReader::new(input, FILE_HEADER)?;
        Ok(EntryReader { blocks, block: Vec::new(), at: 0, counter: EntryCounter::default() })
    }

    fn read(&mut self) -> Result<Option<SavedEntry>, SnapshotError> {
        while self.at == self.block.len() {
            match self.blocks.read()? {
                Some(block) => (self.block, self.at) = (block, 0),
                None => {
                    return self.counter.summary().map(|_| None).map_err(SnapshotError::Damaged);
                }
            }
        }
        self.take_entry().map(Some).map_err(SnapshotError::Damaged)
    }

    fn take_entry(&mut self) -> Result<SavedEntry, String> {
        let (key, rest) = Key::split(&self.block[self.at..]).ok_or("a block ends within a key")?;
        let length = pack::value_length(rest).map_err(|error| format!("{key}: {error}"))?;
        let entry = item::decode(key, &rest[..length])?;
        if Key::of(&entry) != key {
            return Err(format!("{} is filed as {key}", Key::of(&entry)));
        }
        self.counter.count(key, &entry)?;
        self.at = self.block.len() - rest.len() + length;
        Ok(entry)
    }
}

/// Counts entries and checks their order.
#[derive(Default)]
struct EntryCounter {
    last: Option<Key>,
    summary: Summary,
}

impl EntryCounter {
    fn count(&mut self, key: Key, entry: &SavedEntry) -> Result<(), String> {
        match self.last.replace(key) {
            None if key != Key::META => return Err(format!("{key} comes before the meta")),
            Some(last) if key <= last => return Err(format!("{key} comes after {last}")),
            _ => {}
        }
        let summary = &mut self.summary;
        match entry {
            SavedEntry::Meta(meta) => {
                (summary.game, summary.epoch, summary.tick) =
                    (meta.game.clone(), meta.epoch, meta.tick);
            }
            SavedEntry::Envelope(..) => summary.envelopes += 1,
            SavedEntry::Account(..) => summary.accounts += 1,
            SavedEntry::Entity(record) => {
                summary.entities += 1;
                summary.characters += u64::from(record.character.is_some());
            }
        }
        Ok(())
    }

    fn summary(&self) -> Result<Summary, String> {
        self.last.map(|_| self.summary.clone()).ok_or_else(|| "no world has been saved".into())
    }
}
