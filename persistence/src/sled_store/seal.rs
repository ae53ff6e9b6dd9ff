//! The file that says what sled should hold. sled takes damage for a torn write and quietly opens
//! an older state, so the truth has to be kept outside it.

use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::Path;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};
use zonecast_protocol::saved::FORMAT;

use super::fault::Fault;
use crate::files;
use crate::item::Key;

pub const FILE: &str = "seal";
const DRAFT: &str = "seal.new";
const MAGIC: &[u8; 8] = b"ZONESEAL";

/// Identifies a store's contents. A sum can be kept up to date from the changed entries alone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub commits: u64,
    pub entries: u64,
    pub checksum: u64,
}

impl Tally {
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

    pub fn from_bytes(bytes: &[u8]) -> Option<Tally> {
        let (&[commits, entries, checksum], []) = bytes.as_chunks() else { return None };
        let [commits, entries, checksum] = [commits, entries, checksum].map(u64::from_be_bytes);
        Some(Tally { commits, entries, checksum })
    }
}

fn hash(key: Key, value: &[u8]) -> u64 {
    xxh3_64_with_seed(value, xxh3_64(&key.to_bytes()))
}

/// The seal of a data directory, open for writing.
pub struct Seal(File);

impl Seal {
    /// Gives `dir` its first seal, whole or not at all.
    pub fn create(dir: &Path, tally: Tally) -> io::Result<()> {
        Seal(File::create(dir.join(DRAFT))?).write(tally)?;
        fs::rename(dir.join(DRAFT), dir.join(FILE))?;
        files::sync_dir(dir)
    }

    pub fn open(dir: &Path) -> Result<(Seal, Tally), Fault> {
        let path = dir.join(FILE);
        let tally = parse(&fs::read(&path)?)?;
        Ok((Seal(File::options().write(true).open(path)?), tally))
    }

    /// Overwrites in place: one write within one sector cannot be torn, and it syncs faster than
    /// a rename.
    pub fn write(&mut self, tally: Tally) -> io::Result<()> {
        let mut bytes = [MAGIC.as_slice(), &FORMAT.to_be_bytes(), &tally.to_bytes()].concat();
        bytes.extend(xxh3_64(&bytes).to_be_bytes());
        self.0.rewind()?;
        self.0.write_all(&bytes)?;
        self.0.sync_data()
    }
}

fn parse(bytes: &[u8]) -> Result<Tally, Fault> {
    let damaged = || Fault::Damaged(format!("the file `{FILE}` fails its check"));
    let (format, tally) = bytes
        .split_last_chunk()
        .filter(|&(body, checksum)| xxh3_64(body).to_be_bytes() == *checksum)
        .and_then(|(body, _)| body.strip_prefix(MAGIC)?.split_first_chunk())
        .ok_or_else(damaged)?;
    match u32::from_be_bytes(*format) {
        format if format > FORMAT => Err(Fault::NewerFormat(format)),
        _ => Tally::from_bytes(tally).ok_or_else(damaged),
    }
}

#[cfg(test)]
impl Seal {
    /// A seal that cannot be written.
    pub fn read_only(dir: &Path) -> Seal {
        Seal(File::open(dir.join(FILE)).unwrap())
    }
}
