//! The file `seal`, which holds a digest of what sled should contain. sled mistakes damage for a torn write
//! and silently opens an older state, so the digest has to be kept outside it.

use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::Path;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};
use zonecast_protocol::saved::FORMAT;

use super::fault::Fault;
use crate::encoding::item::Key;
use crate::system::files;

pub const FILE: &str = "seal";
const DRAFT: &str = "seal.new";
const MAGIC: &[u8; 8] = b"ZONESEAL";

/// Identifies a store's contents. A sum can be kept up to date from the changed entries alone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Digest {
    pub commits: u64,
    pub entries: u64,
    pub checksum: u64,
}

impl Digest {
    pub fn add(&mut self, key: Key, value: &[u8]) {
        self.entries += 1;
        self.checksum = self.checksum.wrapping_add(hash(key, value));
    }

    pub fn remove(&mut self, key: Key, value: &[u8]) {
        self.entries -= 1;
        self.checksum = self.checksum.wrapping_sub(hash(key, value));
    }

    pub fn to_bytes(self) -> Vec<u8> {
        [self.commits, self.entries, self.checksum].map(u64::to_be_bytes).concat()
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Digest> {
        let (&[commits, entries, checksum], []) = bytes.as_chunks() else { return None };
        let [commits, entries, checksum] = [commits, entries, checksum].map(u64::from_be_bytes);
        Some(Digest { commits, entries, checksum })
    }
}

fn hash(key: Key, value: &[u8]) -> u64 {
    xxh3_64_with_seed(value, xxh3_64(&key.to_bytes()))
}

/// The checksum file of a data directory, open for writing.
pub struct ChecksumFile(File);

impl ChecksumFile {
    /// Gives `dir` its first checksum file, whole or not at all.
    pub fn create(dir: &Path, digest: Digest) -> io::Result<()> {
        ChecksumFile(File::create(dir.join(DRAFT))?).write(digest)?;
        fs::rename(dir.join(DRAFT), dir.join(FILE))?;
        files::sync_dir(dir)
    }

    pub fn open(dir: &Path) -> Result<(ChecksumFile, Digest), Fault> {
        let path = dir.join(FILE);
        let digest = parse(&fs::read(&path)?)?;
        Ok((ChecksumFile(File::options().write(true).open(path)?), digest))
    }

    /// Overwrites in place: one write within one sector cannot be torn, and it syncs faster than
    /// a rename.
    pub fn write(&mut self, digest: Digest) -> io::Result<()> {
        let mut bytes = [MAGIC.as_slice(), &FORMAT.to_be_bytes(), &digest.to_bytes()].concat();
        bytes.extend(xxh3_64(&bytes).to_be_bytes());
        self.0.rewind()?;
        self.0.write_all(&bytes)?;
        self.0.sync_data()
    }
}

fn parse(bytes: &[u8]) -> Result<Digest, Fault> {
    let damaged = || Fault::Damaged(format!("the file `{FILE}` fails its check"));
    let (format, digest) = bytes
        .split_last_chunk()
        .filter(|&(body, checksum)| xxh3_64(body).to_be_bytes() == *checksum)
        .and_then(|(body, _)| body.strip_prefix(MAGIC)?.split_first_chunk())
        .ok_or_else(damaged)?;
    match u32::from_be_bytes(*format) {
        format if format > FORMAT => Err(Fault::NewerFormat(format)),
        _ => Digest::from_bytes(digest).ok_or_else(damaged),
    }
}

#[cfg(test)]
impl ChecksumFile {
    /// A checksum file that cannot be written.
    pub fn read_only(dir: &Path) -> ChecksumFile {
        ChecksumFile(File::open(dir.join(FILE)).unwrap())
    }
}
