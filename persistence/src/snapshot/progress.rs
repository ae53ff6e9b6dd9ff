//! Reports progress while a snapshot is written, checked or restored.

use std::fs::File;
use std::io::{self, Read, Seek, Write};

/// A pass over a snapshot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SnapshotStage {
    /// Its size is not known until this ends.
    Writing,
    /// Reading every byte back.
    Checking,
    /// Filling a store.
    Restoring,
}

/// Is told the stage, the bytes done and, if it is known, how many there are.
pub type SnapshotProgress<'a> = &'a dyn Fn(SnapshotStage, u64, Option<u64>);

/// A file that reports how much of it has been read or written.
pub struct ProgressFile<'a> {
    file: &'a File,
    stage: SnapshotStage,
    done: u64,
    total: Option<u64>,
    progress: SnapshotProgress<'a>,
}

impl<'a> ProgressFile<'a> {
    /// Starts a pass from the beginning of `file`.
    pub fn new(
        mut file: &'a File,
        stage: SnapshotStage,
        progress: SnapshotProgress<'a>,
    ) -> io::Result<ProgressFile<'a>> {
        file.rewind()?;
        let total = Some(file.metadata()?.len()).filter(|_| stage != SnapshotStage::Writing);
        Ok(ProgressFile { file, stage, done: 0, total, progress })
    }

    fn count(&mut self, bytes: usize) -> usize {
        self.done += bytes as u64;
        (self.progress)(self.stage, self.done, self.total);
        bytes
    }
}

impl Read for ProgressFile<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.read(buffer).map(|bytes| self.count(bytes))
    }
}

impl Write for ProgressFile<'_> {
    fn write(&mut self, buffer: &[u8]) -> io::Result<usize> {
        self.file.write(buffer).map(|bytes| self.count(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
