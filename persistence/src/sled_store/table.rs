//! Wraps sled as an ordered table that takes values of any size, keeps a digest of its contents, and syncs
//! with fsync. Every workaround for sled is here.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{io, thread};

use super::checksum_file::Digest;
use super::fault::Fault;
use super::part_files::{self, PartFile};
use crate::encoding::item::{EncodedEntry, Key};
use crate::system::files;

/// A leaf holds about 16 values, and one over 128 KiB becomes a blob file, which sled neither
/// syncs nor reclaims.
const CHUNK_BYTES: usize = 4 << 10;

/// sled's default is 1 GiB. The live world is in memory anyway.
const CACHE_BYTES: u64 = 32 << 20;

/// How much is read at a time, and so the longest that a reader holds up a commit.
const PAGE_ENTRIES: usize = 256;
const PAGE_BYTES: usize = 1 << 20;

/// Sorts before every entry.
const DIGEST_KEY: [u8; 1] = [0];

/// A new value for a key, or with `None`, its removal.
pub type KeyChange = (Key, Option<Vec<u8>>);

pub struct SledTable {
    db: sled::Db,
    /// sled's own file. Linux reports a failed write-back to the handles that were open by then.
    log: File,
    pub digest: Digest,
    folder: PathBuf,
    /// The part files that it no longer refers to.
    unused_files: Vec<PathBuf>,
}

impl SledTable {
    /// Makes an empty table, in place of whatever is in `folder`.
    pub fn create(folder: &Path) -> Result<SledTable, Fault> {
        if folder.try_exists()? {
            fs::remove_dir_all(folder)?;
        }
        let table = SledTable::start(folder)?;
        File::options().write(true).open(folder.join("conf"))?.sync_all()?;
        files::sync_dir(files::parent(folder))?;
        Ok(table)
    }

    /// Opens a table and checks every entry against the digest that was written with them.
    pub fn open(folder: &Path) -> Result<SledTable, Fault> {
        if !folder.join("db").try_exists()? {
            return Err(Fault::Damaged("sled's file `db` is missing".into()));
        }
        wait_for_release(&folder.join("db"))?;
        remove_unfinished_index(folder)?;
        let mut table = SledTable::start(folder)?;
        table.unused_files = part_files::list(folder)?;

        let mut found = Digest { commits: table.digest.commits, ..Digest::default() };
        let mut next = Key::META;
        while next != Key::END {
            for (key, value) in table.stored_page(&mut next)? {
                found.add(key, &value);
                if let Some(file) = PartFile::from_bytes(&value) {
                    table.unused_files.retain(|path| *path != file.path(folder));
                }
            }
        }
        if found != table.digest {
            return Err(Fault::Damaged(format!(
                "its {} entries do not match the checksum of the {} that were committed",
                found.entries, table.digest.entries
            )));
        }
        Ok(table)
    }

    fn start(folder: &Path) -> Result<SledTable, Fault> {
        // sled lets anyone read its files, and the directory around them may be one that others need.
        files::create_dir(folder)?;
        files::make_private(folder)?;
        // Every commit flushes, so a background thread would only add writes that nobody checks.
        let config = sled::Config::new().path(folder).cache_capacity(CACHE_BYTES);
        let db = config.flush_every_ms(None).open()?;
        let log = File::options().write(true).open(folder.join("db"))?;
        files::sync_dir(folder)?;
        let digest = db.get(DIGEST_KEY)?.and_then(|bytes| Digest::from_bytes(&bytes));
        let (digest, folder) = (digest.unwrap_or_default(), folder.into());
        Ok(SledTable { db, log, digest, folder, unused_files: Vec::new() })
    }

    pub fn get(&self, key: Key) -> Result<Option<Vec<u8>>, Fault> {
        self.get_stored(key)?.map(|stored| self.resolve(stored)).transpose()
    }

    /// The value that sled holds, or refers to.
    fn resolve(&self, stored: Vec<u8>) -> Result<Vec<u8>, Fault> {
        PartFile::from_bytes(&stored).map_or(Ok(stored), |file| file.read(&self.folder))
    }

    fn get_stored(&self, key: Key) -> Result<Option<Vec<u8>>, Fault> {
        let mut value = Vec::new();
        while let Some(chunk) = self.db.get(chunk_key(key, value.len() / CHUNK_BYTES))? {
            value.extend_from_slice(&chunk);
            if chunk.len() < CHUNK_BYTES {
                break;
            }
        }
        Ok(Some(value).filter(|value| !value.is_empty()))
    }

    /// Reads some entries from `next` on, and moves it to the first one left, or to [`Key::END`].
    pub fn page(&self, next: &mut Key) -> Result<Vec<EncodedEntry>, Fault> {
        let resolve = |(key, stored)| Ok((key, self.resolve(stored)?));
        self.stored_page(next)?.into_iter().map(resolve).collect()
    }

    fn stored_page(&self, next: &mut Key) -> Result<Vec<EncodedEntry>, Fault> {
        let (mut page, mut bytes) = (Vec::<EncodedEntry>::new(), 0);
        for pair in self.db.range(next.to_bytes()..) {
            let (key, chunk) = pair?;
            let (key, _) = Key::split(&key)
                .ok_or_else(|| Fault::Damaged("it holds a key that is too short".into()))?;
            if let Some((_, value)) = page.last_mut().filter(|(last, _)| *last == key) {
                value.extend_from_slice(&chunk);
            } else if page.len() < PAGE_ENTRIES && bytes < PAGE_BYTES {
                page.push((key, chunk.to_vec()));
            } else {
                *next = key;
                return Ok(page);
            }
            bytes += chunk.len();
        }
        *next = Key::END;
        Ok(page)
    }

    /// Applies `changes` to distinct keys as one commit. They add at most one part to the delta log.
    pub fn write(&mut self, changes: Vec<KeyChange>) -> Result<(), Fault> {
        let mut batch = sled::Batch::default();
        let count = changes.len();
        self.digest.commits += 1;
        for (key, mut new) in changes {
            if let Some(part) = &mut new
                && key.holds_deltas()
                && part.len() >= part_files::MIN_BYTES
            {
                *part = PartFile::create(&self.folder, self.digest.commits, part)?.to_bytes();
            }
            let old = self.get_stored(key)?;
            if old == new {
                continue;
            }
            if let Some(old) = old {
                self.unused_files
                    .extend(PartFile::from_bytes(&old).map(|it| it.path(&self.folder)));
                self.digest.remove(key, &old);
                for index in 0..old.len().div_ceil(CHUNK_BYTES) {
                    batch.remove(&chunk_key(key, index));
                }
            }
            if let Some(new) = new {
                self.digest.add(key, &new);
                for (index, chunk) in new.chunks(CHUNK_BYTES).enumerate() {
                    batch.insert(&chunk_key(key, index), chunk);
                }
            }
        }
        batch.insert(&DIGEST_KEY, self.digest.to_bytes());
        self.db.apply_batch(batch)?;
        collect_garbage(count);
        Ok(())
    }

    pub fn sync(&self) -> Result<(), Fault> {
        // On Linux this is only `sync_file_range`, which leaves the data in the drive's cache.
        self.db.flush()?;
        Ok(self.log.sync_all()?)
    }

    /// Call it only once no crash can bring an earlier commit back.
    pub fn remove_unused_files(&mut self) -> io::Result<()> {
        self.unused_files.drain(..).try_for_each(fs::remove_file)
    }
}

fn chunk_key(key: Key, index: usize) -> [u8; 13] {
    let mut bytes = [0; 13];
    bytes[..9].copy_from_slice(&key.to_bytes());
    bytes[9..].copy_from_slice(&(index as u32).to_be_bytes());
    bytes
}

/// A batch pins one epoch throughout, and so makes garbage far faster than later pins collect it.
/// Left alone, memory and the file both grow without limit.
fn collect_garbage(changes: usize) {
    for _ in 0..256.max(changes / 32) {
        crossbeam_epoch::pin().flush();
    }
}

/// sled's I/O threads keep its file locked for a moment after the database is dropped.
fn wait_for_release(path: &Path) -> Result<(), Fault> {
    let file = File::open(path)?;
    for _ in 0..5_000 {
        match file.try_lock() {
            Ok(()) => return Ok(file.unlock()?),
            Err(TryLockError::WouldBlock) => thread::sleep(Duration::from_millis(1)),
            Err(TryLockError::Error(error)) => return Err(error.into()),
        }
    }
    Err(Fault::Locked)
}

/// sled rewrites its index on opening. Killed meanwhile, it would take the half-written file for
/// the newest index and never open again.
fn remove_unfinished_index(folder: &Path) -> io::Result<()> {
    for file in fs::read_dir(folder)? {
        let path = file?.path();
        if path.extension().is_some_and(|extension| extension == "generating") {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}
