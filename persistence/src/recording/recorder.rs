//! Writes recorded ticks to files, within a limit on their total size. A failure here never reaches the
//! world: the recording has a gap, and resumes from a new keyframe.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::mem;
use std::path::PathBuf;
use std::time::Duration;

use zonecast_protocol::recorded::{Header, Keyframe, RecordedFrame, RecordedTick};
use zonecast_protocol::{Tick, pack};

use super::format::{EXTENSION, FILE_HEADER, RecordingLabel};
use crate::encoding::blocks::BlockWriter;
use crate::system::files;

/// A crash loses at most this much of the recording.
const WRITE_EVERY: Duration = Duration::from_secs(1);
/// A busy world's ticks are written once there are this many bytes. A whole second's, compressed in one go,
/// would take the core from a round of frames.
const FLUSH_BYTES: usize = 64 * 1024;
/// The least time between keyframes, unless the limit calls for smaller files. It is also the pause
/// after a failure.
const KEYFRAME_EVERY: Duration = Duration::from_secs(60);
/// Files go whole, so they are kept to about this share of the limit.
const FILES_IN_LIMIT: u64 = 8;
/// But a keyframe is slow to make, so a file may grow to this many times its size, within half of the limit.
const KEYFRAMES_IN_FILE: u64 = 6;
const BLOCK_BYTES: usize = 1 << 20;
/// A file's name until its keyframe is on the disk.
const DRAFT: &str = ".draft";

/// Keeps the newest stretch of a world's past in a directory.
pub struct RecordingWriter {
    header: Header,
    folder: Folder,
    current: Option<OpenFile>,
    last_tick: Tick,
    /// When to ask for a keyframe, while there is no open file.
    resume_at: Tick,
    has_asked: bool,
}

/// The files and their sizes, oldest first.
struct Folder {
    dir: PathBuf,
    limit_bytes: u64,
    files: VecDeque<(PathBuf, u64)>,
}

struct OpenFile {
    file: File,
    blocks: BlockWriter<Vec<u8>>,
    /// Items not yet made into blocks.
    pending: Vec<u8>,
    began: Tick,
    keyframe_bytes: u64,
}

impl RecordingWriter {
    /// It touches the disk only once it is given a recorded tick.
    pub fn new(dir: PathBuf, limit_bytes: u64, header: Header) -> RecordingWriter {
        let folder = Folder { dir, limit_bytes, files: VecDeque::new() };
        let (last_tick, resume_at) = Default::default();
        RecordingWriter { header, folder, current: None, last_tick, resume_at, has_asked: true }
    }

    /// Takes the next recorded tick that was not dropped. Returns whether the world should send a keyframe.
    pub fn write(&mut self, recorded: RecordedTick) -> bool {
        let tick = recorded.frame.tick;
        if mem::replace(&mut self.last_tick, tick) + 1 != tick {
            self.close();
            self.has_asked = false;
        }
        self.has_asked &= recorded.keyframe.is_none();
        let written = self.try_write(recorded);
        self.recover(written);
        let wants = match &self.current {
            Some(current) => self.is_complete(current),
            None => tick >= self.resume_at,
        };
        wants && !mem::replace(&mut self.has_asked, true)
    }

    /// Writes what is held back.
    pub fn flush(&mut self) {
        let flushed =
            self.current.as_mut().map_or(Ok(()), |current| current.flush(&mut self.folder));
        self.recover(flushed);
    }

    fn close(&mut self) {
        let closed = self.current.take().map_or(Ok(()), |current| current.close(&mut self.folder));
        self.recover(closed);
    }

    fn recover(&mut self, outcome: io::Result<()>) {
        if let Err(error) = outcome {
            let dir = &self.folder.dir;
            tracing::warn!(dir = &*dir.to_string_lossy(), %error, "the flight recorder pauses for {KEYFRAME_EVERY:?}");
            self.current = None;
            self.resume_at = self.last_tick + self.header.rate.ticks(KEYFRAME_EVERY);
        }
    }

    fn try_write(&mut self, RecordedTick { keyframe, frame }: RecordedTick) -> io::Result<()> {
        if let Some(encode) = keyframe {
            self.close();
            self.current = Some(self.begin(encode(), &frame)?);
        }
        let Some(current) = &mut self.current else { return Ok(()) };
        add_item(&mut current.pending, &pack::encode_compact(&frame));
        let is_due = frame.tick.0.is_multiple_of(self.header.rate.ticks(WRITE_EVERY));
        if is_due || current.pending.len() >= FLUSH_BYTES {
            current.flush(&mut self.folder)?;
        }
        Ok(())
    }

    fn begin(&mut self, keyframe: Keyframe, first: &RecordedFrame) -> io::Result<OpenFile> {
        let label = RecordingLabel {
            header: self.header.clone(),
            tick: keyframe.tick,
            time_ms: first.time_ms,
        };
        let mut blocks = BlockWriter::new(Vec::new(), FILE_HEADER)?;
        let mut head = Vec::new();
        add_item(&mut head, &pack::encode(&label));
        head.chunks(BLOCK_BYTES).try_for_each(|block| blocks.write(block))?;
        write_keyframe(keyframe, &mut blocks)?;
        // Checked before anything is deleted to make room for it.
        let (keyframe_bytes, limit) = (blocks.out.len() as u64, self.folder.limit_bytes);
        if keyframe_bytes > limit / 3 {
            return Err(io::Error::other(format!(
                "a keyframe takes {keyframe_bytes} bytes, over a third of the limit of {limit}"
            )));
        }
        let file = self.folder.create(&mem::take(&mut blocks.out))?;
        Ok(OpenFile { file, blocks, pending: Vec::new(), began: label.tick, keyframe_bytes })
    }

    /// In a large, quiet world, keyframes wait until they would be no more than half of the recording.
    fn is_complete(&self, current: &OpenFile) -> bool {
        let bytes = self.folder.files.back().map_or(0, |&(_, bytes)| bytes);
        let is_old = self.last_tick.since(current.began) >= self.header.rate.ticks(KEYFRAME_EVERY);
        let limit = self.folder.limit_bytes;
        let is_large = bytes
            >= (KEYFRAMES_IN_FILE * current.keyframe_bytes)
                .clamp(limit / FILES_IN_LIMIT, limit / 2);
        (is_old || is_large) && bytes >= 2 * current.keyframe_bytes
    }
}

impl Drop for RecordingWriter {
    fn drop(&mut self) {
        self.close();
    }
}

fn add_item(out: &mut Vec<u8>, item: &[u8]) {
    out.extend((item.len() as u32).to_be_bytes());
    out.extend(item);
}

/// Writes the item without a copy of the engine's state, which in a large world is a tenth of its memory.
fn write_keyframe(keyframe: Keyframe, blocks: &mut BlockWriter<Vec<u8>>) -> io::Result<()> {
    let Keyframe { tick, entities, state } = keyframe;
    let mut head = vec![0; size_of::<u32>()];
    pack::put_array(&mut head, 3);
    pack::put_compact(&mut head, &tick);
    pack::put_compact(&mut head, &{ entities });
    pack::put_bin_length(&mut head, state.len());
    let length = (head.len() - size_of::<u32>() + state.len()) as u32;
    head[..size_of::<u32>()].copy_from_slice(&length.to_be_bytes());
    head.chunks(BLOCK_BYTES).chain(state.chunks(BLOCK_BYTES)).try_for_each(|it| blocks.write(it))
}

impl OpenFile {
    fn flush(&mut self, folder: &mut Folder) -> io::Result<()> {
        self.pending.chunks(BLOCK_BYTES).try_for_each(|block| self.blocks.write(block))?;
        self.pending.clear();
        let bytes = mem::take(&mut self.blocks.out);
        folder.make_room(bytes.len() as u64)?;
        self.file.write_all(&bytes)
    }

    fn close(mut self, folder: &mut Folder) -> io::Result<()> {
        self.flush(folder)?;
        // Readers take a bad block in a file that has its end for damage.
        self.file.sync_data()?;
        self.blocks.finish()?;
        self.flush(folder)
    }
}

impl Folder {
    /// Adds a file that starts with `head`. Only its owner can read it, since it holds every private field.
    fn create(&mut self, head: &[u8]) -> io::Result<File> {
        files::create_dir(&self.dir)?;
        // Listed afresh, since the operator may have moved some away.
        let found = files::numbered(&self.dir, EXTENSION)?;
        let number = found.last().map_or(1, |(last, _)| last + 1);
        let sized = |(_, path): (_, PathBuf)| fs::metadata(&path).ok().map(|it| (path, it.len()));
        self.files = found.into_iter().filter_map(sized).collect();

        let (path, mut options) =
            (self.dir.join(format!("{number:06}.{EXTENSION}")), File::options());
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        self.files.push_back((path.clone(), 0));
        self.make_room(head.len() as u64)?;
        let draft = self.dir.join(DRAFT);
        let mut file = options.write(true).create(true).truncate(true).open(&draft)?;
        let named = file
            .write_all(head)
            .and_then(|()| file.sync_data())
            .and_then(|()| fs::rename(&draft, path));
        named.inspect_err(|_| _ = fs::remove_file(&draft)).map(|()| file)
    }

    /// Deletes the oldest files until the newest can grow by `bytes`.
    fn make_room(&mut self, bytes: u64) -> io::Result<()> {
        let mut total = bytes + self.files.iter().map(|(_, bytes)| bytes).sum::<u64>();
        while total > self.limit_bytes {
            if self.files.len() == 1 {
                return Err(io::Error::other("one file has filled the limit"));
            }
            let (path, freed) = self.files.pop_front().expect("there are several");
            match fs::remove_file(path) {
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
                _ => total -= freed,
            }
        }
        self.files.back_mut().expect("a file is open").1 += bytes;
        Ok(())
    }
}
