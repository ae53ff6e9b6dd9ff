//! Wraps sled as an ordered table that takes values of any size, with its indexes.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, RwLock};
use std::time::Duration;
use std::{io, thread};

use zonecast_protocol::index::IndexKey;

use super::fault::Fault;
use super::index_pages::IndexPages;
use super::seal::Digest;
use super::stamp::Stamp;
use super::tree;
use crate::encoding::item::{self, EncodedEntry, Key};
use crate::system::{files, lock};

/// A leaf holds about 16 values, and one over 128 KiB becomes a blob file, which sled neither
/// syncs nor reclaims.
const CHUNK_BYTES: usize = 4 << 10;

/// sled's default is 1 GiB. The live world is in memory anyway, and the system caches the file.
const CACHE_BYTES: u64 = 2 << 20;
/// While it is filled. With less, sled would read back each page that it has just written.
const FILLING_CACHE_BYTES: u64 = 32 << 20;

/// How much is read at a time, and so the longest that a reader holds up a checkpoint.
const PAGE_ENTRIES: usize = 256;
const PAGE_BYTES: usize = 1 << 20;

/// sled rewrites a page whole after this many changes to it.
const WRITES_PER_REWRITE: usize = 10;
/// It bounds what compaction adds to a large checkpoint, whose own rewrites move pages too.
const MAX_COMPACTED_PAGES: usize = 4_096;

/// sled spreads its pages over 256 shards of its cache by their numbers, and a new tree takes the next two. In a
/// store of format 1 it takes freed ones first, so there some shards may be left to evict by themselves.
const SCRATCH_TREES: usize = 128;
/// A shard evicts nothing until it has been read this often.
const READS_PER_EVICTION: usize = 65;

/// Where format 1 has its digest. It sorts before every entry.
const DIGEST_KEY: [u8; 1] = [0];

pub type Value = Arc<[u8]>;
/// A new value for a key, or with `None`, its removal.
pub type KeyChange = (Key, Option<Value>);

pub struct SledTable {
    /// The lock keeps readers from seeing some of a value's chunks.
    db: RwLock<sled::Db>,
    pub index: IndexPages,
    /// They hold nothing of the world. Using them makes sled do the upkeep that it has no call for.
    scratch: Vec<sled::Tree>,
    /// sled's own file. Linux reports a failed write-back to the handles that were open by then.
    log: File,
    stamp: Mutex<Stamp>,
    folder: PathBuf,
}

pub fn index_keys(key: Key, value: &[u8]) -> Result<Vec<IndexKey>, Fault> {
    Ok(IndexKey::of(&item::decode(key, value).map_err(Fault::Damaged)?))
}

impl SledTable {
    /// Makes a table in place of whatever is in `folder`, of what `fill` writes to it.
    pub fn create<T>(
        folder: &Path,
        fill: impl FnOnce(&SledTable) -> Result<T, Fault>,
    ) -> Result<(SledTable, T), Fault> {
        Stamp::remove(folder)?;
        files::remove(folder)?;
        let table = SledTable::start(folder, FILLING_CACHE_BYTES)?;
        File::options().write(true).open(folder.join("conf"))?.sync_all()?;
        let filled = fill(&table)?;
        table.sync()?;
        drop(table);
        // sled writes its table of pages only as it opens.
        Ok((SledTable::open(folder)?, filled))
    }

    /// It has no stamp until [`SledTable::finish_writing`].
    pub fn open(folder: &Path) -> Result<SledTable, Fault> {
        if !folder.join("db").try_exists()? {
            return Err(Fault::Damaged("sled's file `db` is missing".into()));
        }
        Stamp::remove(folder)?;
        wait_for_release(&folder.join("db"))?;
        remove_unfinished_index(folder)?;
        SledTable::start(folder, CACHE_BYTES)
    }

    fn start(folder: &Path, cache_bytes: u64) -> Result<SledTable, Fault> {
        // sled lets anyone read its files, and the directory around them may be one that others need.
        files::create_dir(folder)?;
        files::make_private(folder)?;
        // A background thread would write while there is a stamp.
        let db = sled::Config::new()
            .path(folder)
            .cache_capacity(cache_bytes)
            .flush_every_ms(None)
            .open()?;
        let (log, stamp) =
            (File::options().write(true).open(folder.join("db"))?, Stamp::new(folder)?.into());
        let scratch = (0..SCRATCH_TREES).map(|number| db.open_tree(format!("scratch {number}")));
        Ok(SledTable {
            index: IndexPages::open(&db)?,
            scratch: scratch.collect::<Result<_, _>>()?,
            db: db.into(),
            log,
            stamp,
            folder: folder.into(),
        })
    }

    pub fn get(&self, key: Key) -> Result<Option<Value>, Fault> {
        let (db, mut value) = (self.db.read().map_err(Fault::poisoned)?, Vec::new());
        while let Some(chunk) = db.get(chunk_key(key, value.len() / CHUNK_BYTES))? {
            value.extend_from_slice(&chunk);
            if chunk.len() < CHUNK_BYTES {
                break;
            }
        }
        Ok((!value.is_empty()).then(|| value.into()))
    }

    /// The digest that a store of format 1 has written with its entries.
    pub fn saved_digest(&self) -> Result<Digest, Fault> {
        let bytes = self.db.read().map_err(Fault::poisoned)?.get(DIGEST_KEY)?.unwrap_or_default();
        Ok(Digest::split(&bytes).unwrap_or_default().0)
    }

    /// Reads some entries from `next` on, and moves it to the first one left, or to [`Key::END`].
    pub fn page(&self, next: &mut Key) -> Result<Vec<EncodedEntry>, Fault> {
        let (db, mut page, mut bytes) =
            (self.db.read().map_err(Fault::poisoned)?, Vec::<EncodedEntry>::new(), 0);
        for pair in db.range(next.to_bytes()..) {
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

    /// Gives `take` every page, and returns the digest of all that.
    pub fn scan(
        &self,
        mut take: impl FnMut(Vec<EncodedEntry>) -> Result<(), Fault>,
    ) -> Result<Digest, Fault> {
        let (mut next, mut found) = (Key::META, Digest::default());
        while next != Key::END {
            let page = self.page(&mut next)?;
            page.iter().for_each(|(key, value)| found.add(*key, value));
            take(page)?;
        }
        Ok(found)
    }

    /// Replaces a value that takes `old_bytes`. It leaves the indexes alone.
    pub fn set(&self, key: Key, old_bytes: usize, new: Option<&[u8]>) -> Result<(), Fault> {
        let (db, new) = (self.db.write().map_err(Fault::poisoned)?, new.unwrap_or_default());
        for (index, chunk) in new.chunks(CHUNK_BYTES).enumerate() {
            tree::write(&db, &chunk_key(key, index), Some(chunk))?;
        }
        for index in new.len().div_ceil(CHUNK_BYTES)..old_bytes.div_ceil(CHUNK_BYTES) {
            tree::write(&db, &chunk_key(key, index), None)?;
        }
        Ok(())
    }

    /// The same for keys whose values have not been read.
    pub fn set_all(&self, changes: Vec<KeyChange>) -> Result<(), Fault> {
        let old_bytes = |key| Ok::<_, Fault>(self.get(key)?.map_or(0, |old| old.len()));
        changes
            .into_iter()
            .try_for_each(|(key, new)| self.set(key, old_bytes(key)?, new.as_deref()))
    }

    /// Makes the indexes afresh, and returns the digest of the entries.
    pub fn reindex(&self) -> Result<Digest, Fault> {
        let mut keys = Vec::new();
        let digest = self.scan(|page| {
            page.iter()
                .try_for_each(|(key, value)| index_keys(*key, value).map(|it| keys.extend(it)))
        })?;
        keys.sort_unstable();
        self.index.clear()?;
        self.index.update(keys.into_iter().map(|key| (key, true)))?;
        Ok(digest)
    }

    /// Moves up to this many pages out of the parts of sled's file that are mostly garbage, so that those are used again.
    /// Without its background thread, sled moves one only when it rewrites another, and the file gets eight times as large.
    pub fn compact(&self, pages: usize) -> Result<(), Fault> {
        for write in 0..pages.min(MAX_COMPACTED_PAGES) * WRITES_PER_REWRITE {
            self.scratch[0].insert([0], &[write as u8])?;
        }
        Ok(())
    }

    /// Brings sled's cache down to its limit. Left alone, it keeps up to 16,384 pages that were each read once.
    pub fn trim_cache(&self) -> Result<(), Fault> {
        for tree in &self.scratch {
            (0..READS_PER_EVICTION).try_for_each(|_| tree.get([0]).map(drop))?;
        }
        Ok(())
    }

    /// Call it before anything is written.
    pub fn begin_writing(&self) -> io::Result<()> {
        Stamp::remove(&self.folder)
    }

    /// Syncs what has been written, which includes all of this commit.
    pub fn finish_writing(&self, commit: u64) -> Result<(), Fault> {
        self.sync()?;
        Ok(lock(&self.stamp).write(commit)?)
    }

    fn sync(&self) -> Result<(), Fault> {
        // Writing makes garbage far faster than later reads collect it. Left alone, memory and the file both grow.
        (0..256).for_each(|_| crossbeam_epoch::pin().flush());
        let db = self.db.read().map_err(Fault::poisoned)?.clone();
        // On Linux this is only `sync_file_range`, which leaves the data in the drive's cache.
        db.flush()?;
        self.log.sync_all()?;
        Ok(files::sync_dir(&self.folder)?)
    }
}

fn chunk_key(key: Key, index: usize) -> [u8; 13] {
    let mut bytes = [0; 13];
    bytes[..9].copy_from_slice(&key.to_bytes());
    bytes[9..].copy_from_slice(&(index as u32).to_be_bytes());
    bytes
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

#[cfg(test)]
mod tests {
    use zonecast_protocol::EntityId;

    use super::*;

    #[test]
    fn reading_after_a_checkpoint_leaves_the_stamp_true() {
        let dir = tempfile::tempdir().unwrap();
        let folder = dir.path().join("sled");
        let (table, ()) = SledTable::create(&folder, |_| Ok(())).unwrap();
        // Pages split as it grows, and merge as it shrinks.
        for is_added in [true, false] {
            for id in (0..40_u8).rev() {
                let value = is_added.then(|| Value::from([id]));
                table.set_all(vec![(Key::entity(EntityId(id.into())), value)]).unwrap();
                let index_key = |low| {
                    let mut bytes = [id; IndexKey::BYTES];
                    (bytes[0], bytes[IndexKey::BYTES - 1]) = (0, low);
                    (IndexKey::from_bytes(bytes), is_added)
                };
                table.index.update((0..100).map(index_key)).unwrap();
                table.finish_writing(1).unwrap();

                table.scan(|_| Ok(())).unwrap();
                table.index.read(index_key(0).0).unwrap();
                table.sync().unwrap();
                assert_eq!(Stamp::check(&folder).unwrap(), Some(1), "at {id}");
            }
        }
    }
}
