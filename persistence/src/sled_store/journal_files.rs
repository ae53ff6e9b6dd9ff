//! The files of the folder `journal`. Each is a series of [`Frame`]s, and is named after a commit.
//!
//! Both kinds start with a frame that has the meta and all the deltas as of commit N. `N.base` goes on with every entry
//! as of then, and `N.journal` with what changed afterwards. The next file is named after its last commit.

use std::fs::File;
use std::io::{self, BufReader, ErrorKind};
use std::iter;
use std::path::{Path, PathBuf};

use zonecast_protocol::pack;
use zonecast_protocol::saved::{FORMAT, Meta};

use super::deltas::Deltas;
use super::fault::Fault;
use super::seal::Digest;
use super::table::{KeyChange, Value};
use crate::encoding::blocks::{BlockReader, BlockWriter, FileHeader};
use crate::encoding::item::Key;
use crate::system::files;

pub const BASE: &str = "base";
pub const COMMITS: &str = "journal";
const FILE_HEADER: FileHeader = FileHeader { magic: b"ZONEJRNL", format: FORMAT };
const BLOCK_BYTES: usize = 1 << 20;

pub fn path(folder: &Path, commit: u64, extension: &str) -> PathBuf {
    folder.join(format!("{commit:012}.{extension}"))
}

/// Some changes, which count only if all of them can be read.
#[derive(Default)]
pub struct Frame {
    /// Of the world with these changes.
    pub digest: Digest,
    pub changes: Vec<KeyChange>,
    /// A list for [`Deltas::add`], or nothing.
    pub deltas: Vec<u8>,
}

impl Frame {
    fn encode(&self) -> Vec<u8> {
        let mut bytes = self.digest.to_bytes();
        bytes.extend((self.changes.len() as u32).to_be_bytes());
        for (key, value) in &self.changes {
            let value = value.as_deref().unwrap_or_default();
            bytes.extend(key.to_bytes());
            bytes.extend((value.len() as u32).to_be_bytes());
            bytes.extend_from_slice(value);
        }
        bytes.extend_from_slice(&self.deltas);
        bytes
    }

    fn decode(bytes: &[u8]) -> Option<Frame> {
        fn number(bytes: &[u8]) -> Option<(usize, &[u8])> {
            bytes.split_first_chunk().map(|(it, rest)| (u32::from_be_bytes(*it) as usize, rest))
        }
        let (digest, rest) = Digest::split(bytes)?;
        let ((count, mut rest), mut changes) = (number(rest)?, Vec::new());
        for _ in 0..count {
            let (key, after_key) = Key::split(rest)?;
            let (length, after_length) = number(after_key)?;
            let value;
            (value, rest) = after_length.split_at_checked(length)?;
            changes.push((key, (length > 0).then(|| Value::from(value))));
        }
        Some(Frame { digest, changes, deltas: rest.into() })
    }

    /// `None` before the first commit.
    pub fn meta(&self) -> Option<Meta> {
        let (_, value) = self.changes.first().filter(|(key, _)| *key == Key::META)?;
        pack::decode(value.as_ref()?).ok()
    }

    pub fn update(&self, deltas: &mut Deltas) -> Result<(), Fault> {
        self.changes.iter().filter_map(|(key, _)| key.entity_id()).for_each(|id| deltas.remove(id));
        if self.deltas.is_empty() { Ok(()) } else { deltas.add(&self.deltas) }
    }
}

pub struct FrameWriter(BlockWriter<File>);

impl FrameWriter {
    /// Makes a file, whole or not at all.
    pub fn create(
        path: &Path,
        fill: impl FnOnce(&mut FrameWriter) -> Result<(), Fault>,
    ) -> Result<FrameWriter, Fault> {
        files::replace(path, |file| {
            let mut writer = FrameWriter(BlockWriter::new(file, FILE_HEADER)?);
            fill(&mut writer).map(|()| writer)
        })
    }

    /// For frames that are not kept for long, and that players wait for.
    pub fn stop_compressing(&mut self) {
        self.0.uncompressed = u32::MAX;
    }

    /// Returns the frame's size. Each of its blocks starts with whether another follows.
    pub fn write(&mut self, frame: &Frame) -> Result<u64, Fault> {
        let bytes = frame.encode();
        let mut blocks = bytes.chunks(BLOCK_BYTES).peekable();
        while let Some(block) = blocks.next() {
            self.0.write(&[&[u8::from(blocks.peek().is_some())], block].concat())?;
        }
        Ok(bytes.len() as u64)
    }

    pub fn sync(&self) -> io::Result<()> {
        self.0.out.sync_data()
    }
}

pub struct FrameReader(BlockReader<BufReader<File>>);

impl FrameReader {
    /// `None` if the file is missing, or its start is spoilt.
    pub fn open(path: &Path) -> Result<Option<FrameReader>, Fault> {
        let file = match File::options().read(true).write(true).open(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            file => file?,
        };
        // A process that was killed may have left a frame unsynced, and players are about to see it.
        file.sync_data()?;
        Ok(unless_damaged(
            BlockReader::new(BufReader::new(file), FILE_HEADER).map_err(Fault::from),
        )?
        .map(FrameReader))
    }

    /// The next frame. A file ends at the first that is not whole.
    pub fn read(&mut self) -> Result<Option<Frame>, Fault> {
        let mut bytes = Vec::new();
        loop {
            let block = unless_damaged(self.0.read().map_err(Fault::from))?.flatten();
            let Some((has_more, part)) = block.as_deref().and_then(<[u8]>::split_first) else {
                return Ok(None);
            };
            bytes.extend_from_slice(part);
            if *has_more == 0 {
                return Ok(Frame::decode(&bytes));
            }
        }
    }
}

pub fn unless_damaged<T>(outcome: Result<T, Fault>) -> Result<Option<T>, Fault> {
    match outcome {
        Err(Fault::Damaged(_)) => Ok(None),
        outcome => outcome.map(Some),
    }
}

/// How far a journal could be read.
#[derive(Default)]
pub struct Replayed {
    pub digest: Digest,
    pub meta: Option<Meta>,
    pub deltas: Deltas,
}

/// Gives `apply` the changes after the commit `from`, for as far as they are whole. `None` if no file starts there.
pub fn replay(
    folder: &Path,
    mut from: u64,
    mut apply: impl FnMut(Vec<KeyChange>) -> Result<(), Fault>,
) -> Result<Option<Replayed>, Fault> {
    let mut reached: Option<Replayed> = None;
    while let Some(mut file) = FrameReader::open(&path(folder, from, COMMITS))? {
        let mut frames = iter::from_fn(|| file.read().transpose()).fuse().peekable();
        let Some(first) = frames.next().transpose()? else { break };
        // Alone it adds nothing to the file before, and a merged file's has no deltas.
        if frames.peek().is_none() && reached.is_some() {
            break;
        }
        let reached = reached.insert(Replayed::default());
        for frame in iter::once(Ok(first)).chain(frames) {
            let frame = frame?;
            frame.update(&mut reached.deltas)?;
            (reached.digest, reached.meta) = (frame.digest, frame.meta());
            apply(frame.changes)?;
        }
        if reached.digest.commits <= from {
            break;
        }
        from = reached.digest.commits;
    }
    Ok(reached)
}

/// Gives `apply` the entries of a base, and checks them.
pub fn read_base(
    path: &Path,
    mut apply: impl FnMut(Vec<KeyChange>) -> Result<(), Fault>,
) -> Result<Replayed, Fault> {
    let damaged = || Fault::Damaged(format!("the file {} fails its check", path.display()));
    let mut file = FrameReader::open(path)?.ok_or_else(damaged)?;
    let first = file.read()?.ok_or_else(damaged)?;
    let (mut deltas, mut found) = (Deltas::default(), Digest::default());
    first.update(&mut deltas)?;
    while let Some(frame) = file.read()? {
        for (key, value) in &frame.changes {
            value.iter().for_each(|it| found.add(*key, it));
        }
        apply(frame.changes)?;
    }
    first.digest.check(found).map_err(|_| damaged())?;
    Ok(Replayed { digest: first.digest, meta: first.meta(), deltas })
}
