//! Saves finished matches as `EPOCH-NUMBER.match` files, and deletes the oldest to stay within a size limit.

use std::collections::VecDeque;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{SyncSender, sync_channel};

use tokio::sync::oneshot;
use zonecast_protocol::room::recording::Recording;

use crate::system::files;

/// Where a data directory has its recorded matches.
pub fn dir(data: &Path) -> PathBuf {
    data.join("matches")
}

/// More than can end together. Past it, a match is not recorded.
const BACKLOG: usize = 10_000;
/// A file takes at least this much of a disk.
const BLOCK: u64 = 4_096;

/// The files in `dir`, oldest first.
pub fn list(dir: &Path) -> io::Result<Vec<PathBuf>> {
    let numbered = |path: PathBuf| {
        let (epoch, number) =
            path.file_name()?.to_str()?.strip_suffix(".match")?.split_once('-')?;
        Some((epoch.parse::<u64>().ok()?, number.parse::<u64>().ok()?, path))
    };
    let mut found: Vec<_> = files::list(dir)?.into_iter().filter_map(numbered).collect();
    found.sort();
    Ok(found.into_iter().map(|(_, _, path)| path).collect())
}

/// Writes matches on a thread of its own.
#[derive(Clone)]
pub struct Archive(SyncSender<Option<Box<Recording>>>);

impl Archive {
    /// Also returns what tells when an [`Archive::finish`] has been carried out.
    pub fn start(dir: PathBuf, limit_bytes: u64) -> (Archive, oneshot::Receiver<()>) {
        let ((sender, recordings), (done, finished)) = (sync_channel(BACKLOG), oneshot::channel());
        std::thread::spawn(move || {
            zonecast_linux::lower_thread_priority();
            let size = |path: PathBuf| {
                Some((fs::metadata(&path).ok()?.len().next_multiple_of(BLOCK), path))
            };
            let kept: VecDeque<_> = list(&dir).into_iter().flatten().filter_map(size).collect();
            let mut match_files =
                MatchFiles { bytes: kept.iter().map(|it| it.0).sum(), kept, dir, limit_bytes };
            for recording in recordings.into_iter().map_while(|it: Option<Box<Recording>>| it) {
                if let Err(error) = match_files.add(&recording) {
                    tracing::warn!(id = recording.id, %error, "a match could not be recorded");
                }
            }
            _ = done.send(());
        });
        (Archive(sender), finished)
    }

    /// It never waits.
    pub fn keep(&self, recording: Box<Recording>) {
        if self.0.try_send(Some(recording)).is_err() {
            tracing::warn!(
                "a match is not recorded, since the disk is behind or the world is stopping"
            );
        }
    }

    /// Has it stop, after what it has been given.
    pub fn finish(&self) {
        _ = self.0.try_send(None);
    }
}

struct MatchFiles {
    dir: PathBuf,
    limit_bytes: u64,
    kept: VecDeque<(u64, PathBuf)>,
    bytes: u64,
}

impl MatchFiles {
    fn add(&mut self, recording: &Recording) -> io::Result<()> {
        let (bytes, path) = (recording.encode(), self.dir.join(format!("{}.match", recording.id)));
        let size = (bytes.len() as u64).next_multiple_of(BLOCK);
        while let Some((freed, oldest)) =
            self.kept.pop_front_if(|_| self.bytes + size > self.limit_bytes)
        {
            self.bytes -= freed;
            // An operator may have moved it.
            _ = fs::remove_file(oldest);
        }
        files::create_dir(&self.dir)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.dir)?;
        file.write_all(&bytes)?;
        file.persist(&path)?;
        self.bytes += size;
        self.kept.push_back((size, path));
        Ok(())
    }
}
