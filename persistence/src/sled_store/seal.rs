//! The file `seal`, which names the store's format and its last commit. A journal that has been cut short looks like
//! one whose last write was interrupted, so that has to be kept outside it.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Seek, Write};
use std::path::Path;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};
use zonecast_protocol::Tick;
use zonecast_protocol::saved::FORMAT;

use super::directory::SEAL;
use super::fault::Fault;
use crate::encoding::item::Key;
use crate::system::files;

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

    /// Fails unless the entries that were `found` are those that it identifies.
    pub fn check(self, found: Digest) -> Result<(), Fault> {
        if (found.entries, found.checksum) != (self.entries, self.checksum) {
            return Err(Fault::Damaged(format!(
                "its {} entries do not match the checksum of the {} that were committed",
                found.entries, self.entries
            )));
        }
        Ok(())
    }

    pub fn to_bytes(self) -> Vec<u8> {
        [self.commits, self.entries, self.checksum].map(u64::to_be_bytes).concat()
    }

    /// Splits one off the front of `bytes`.
    pub fn split(bytes: &[u8]) -> Option<(Digest, &[u8])> {
        let (numbers, rest) = bytes.split_first_chunk::<24>()?;
        let [commits, entries, checksum] =
            [0, 1, 2].map(|at| u64::from_be_bytes(numbers.as_chunks().0[at]));
        Some((Digest { commits, entries, checksum }, rest))
    }
}

fn hash(key: Key, value: &[u8]) -> u64 {
    xxh3_64_with_seed(value, xxh3_64(&key.to_bytes()))
}

/// A small file's contents, followed by their hash.
pub fn with_hash(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.extend(xxh3_64(&bytes).to_be_bytes());
    bytes
}

/// Reads such a file. `None` if it is missing, or fails its hash.
pub fn read_with_hash(path: &Path) -> io::Result<Option<Vec<u8>>> {
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        bytes => bytes?,
    };
    let whole =
        bytes.split_last_chunk().filter(|&(body, hash)| xxh3_64(body).to_be_bytes() == *hash);
    Ok(whole.map(|(body, _)| body.into()))
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Seal {
    pub digest: Digest,
    /// That commit's. `None` if the store has no journal yet.
    pub tick: Option<Tick>,
}

impl Seal {
    /// `None` if it is missing or spoilt.
    pub fn read(dir: &Path) -> Result<Option<Seal>, Fault> {
        let bytes = read_with_hash(&dir.join(SEAL))?.unwrap_or_default();
        let Some((format, body)) = bytes.strip_prefix(MAGIC).and_then(<[u8]>::split_first_chunk)
        else {
            return Ok(None);
        };
        let tick = |rest: &[u8]| rest.first_chunk().map(|it| Tick(u64::from_be_bytes(*it)));
        match u32::from_be_bytes(*format) {
            format if format > FORMAT => Err(Fault::NewerFormat(format)),
            _ => Ok(Digest::split(body).map(|(digest, rest)| Seal { digest, tick: tick(rest) })),
        }
    }

    /// Writes the file whole or not at all, and returns it for [`Seal::overwrite`].
    pub fn create(self, dir: &Path) -> io::Result<File> {
        files::replace(&dir.join(SEAL), |mut file| self.overwrite(&mut file).map(|()| file))
    }

    /// It is not synced. A power cut can leave an older seal or none, and the journal needs neither.
    pub fn overwrite(self, file: &mut File) -> io::Result<()> {
        let mut bytes = [MAGIC.as_slice(), &FORMAT.to_be_bytes(), &self.digest.to_bytes()].concat();
        bytes.extend(self.tick.iter().flat_map(|tick| tick.0.to_be_bytes()));
        file.rewind()?;
        file.write_all(&with_hash(bytes))
    }
}
