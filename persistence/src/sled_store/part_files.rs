//! The files that hold the delta log's large parts. sled copies each byte of a value many times over, and reads
//! it all back to replace it. So for such a part, sled holds only a reference to a file.
//!
//! A file is synced before the commit that refers to it, and deleted after the one that no longer does.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64;

use super::fault::Fault;
use crate::system::files;

/// A smaller part costs less in sled than a file's two syncs do.
pub const MIN_BYTES: usize = 64 << 10;
const EXTENSION: &str = "deltas";
/// Starts a reference. No MessagePack value starts with it.
const MARKER: u8 = 0xc1;

/// A reference to one file.
#[derive(Clone, Copy)]
pub struct PartFile {
    /// The commit that wrote it.
    commit: u64,
    hash: u64,
}

impl PartFile {
    /// Writes and syncs a file.
    pub fn create(folder: &Path, commit: u64, part: &[u8]) -> io::Result<PartFile> {
        let reference = PartFile { commit, hash: xxh3_64(part) };
        let mut file = File::create(reference.path(folder))?;
        file.write_all(part)?;
        file.sync_all()?;
        files::sync_dir(folder).map(|()| reference)
    }

    pub fn to_bytes(self) -> Vec<u8> {
        [&[MARKER][..], &self.commit.to_be_bytes(), &self.hash.to_be_bytes()].concat()
    }

    /// `None` if the value is not a reference.
    pub fn from_bytes(value: &[u8]) -> Option<PartFile> {
        let (&[commit, hash], []) = value.strip_prefix(&[MARKER])?.as_chunks() else { return None };
        Some(PartFile { commit: u64::from_be_bytes(commit), hash: u64::from_be_bytes(hash) })
    }

    pub fn path(self, folder: &Path) -> PathBuf {
        folder.join(format!("{}.{EXTENSION}", self.commit))
    }

    pub fn read(self, folder: &Path) -> Result<Vec<u8>, Fault> {
        let damaged = |how| Fault::Damaged(format!("the file `{}.{EXTENSION}` {how}", self.commit));
        match fs::read(self.path(folder)) {
            Ok(part) if xxh3_64(&part) == self.hash => Ok(part),
            Ok(_) => Err(damaged("fails its checksum")),
            Err(error) if error.kind() == ErrorKind::NotFound => Err(damaged("is missing")),
            Err(error) => Err(error.into()),
        }
    }
}

/// All the files in a folder, whether or not anything refers to them.
pub fn list(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = files::list(folder)?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == EXTENSION));
    Ok(paths)
}
