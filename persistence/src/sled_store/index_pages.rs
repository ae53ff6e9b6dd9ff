//! The index keys of what sled holds, as a sorted set in a tree of its own. sled needs memory for every few keys, and
//! time for them at each start. So one value holds a page of them, under a key that none of those is above.

use std::collections::BTreeSet;
use std::sync::RwLock;

use zonecast_protocol::index::IndexKey;

use super::fault::Fault;
use super::tree::write;

/// The most keys in a page. Sixteen pages have to fit in one of sled's leaves.
const PAGE_KEYS: usize = 128;
const LAST_PAGE: [u8; IndexKey::BYTES] = [u8::MAX; IndexKey::BYTES];

/// The lock keeps readers from seeing a page while it is split.
pub struct IndexPages(RwLock<sled::Tree>);

fn decode(page: &[u8]) -> impl Iterator<Item = IndexKey> {
    page.as_chunks().0.iter().copied().map(IndexKey::from_bytes)
}

impl IndexPages {
    pub fn open(db: &sled::Db) -> Result<IndexPages, Fault> {
        Ok(IndexPages(RwLock::new(db.open_tree("index")?)))
    }

    /// Some keys from `first` on, and the last key that could have been among them, unless that is the last of all.
    pub fn read(&self, first: IndexKey) -> Result<(Vec<IndexKey>, Option<IndexKey>), Fault> {
        let tree = self.0.read().map_err(Fault::poisoned)?;
        let Some((bound, page)) = tree.range(first.to_bytes()..).next().transpose()? else {
            return Ok((Vec::new(), None));
        };
        let keys = decode(&page).filter(|key| *key >= first).collect();
        Ok((keys, decode(&bound).next().filter(|_| bound != LAST_PAGE)))
    }

    /// Adds each key that has `true`, and removes the others. They are in order.
    pub fn update(&self, changes: impl IntoIterator<Item = (IndexKey, bool)>) -> Result<(), Fault> {
        let mut changes = changes.into_iter().peekable();
        while let Some((first, _)) = changes.peek() {
            let tree = self.0.write().map_err(Fault::poisoned)?;
            let found = tree.range(first.to_bytes()..).next().transpose()?;
            let (bound, page) = found.unwrap_or_else(|| ((&LAST_PAGE).into(), Default::default()));
            let mut keys = BTreeSet::from_iter(decode(&page));
            // A reader may be waiting, so only so many at a time.
            while keys.len() < 16 * PAGE_KEYS
                && let Some((key, is_added)) =
                    changes.next_if(|(key, _)| key.to_bytes()[..] <= *bound)
            {
                _ = if is_added { keys.insert(key) } else { keys.remove(&key) };
            }
            let keys = Vec::from_iter(keys.into_iter().map(IndexKey::to_bytes));
            if keys.is_empty() {
                write(&tree, &bound, None)?;
                continue;
            }
            let mut pages = keys.chunks(keys.len().div_ceil(keys.len().div_ceil(PAGE_KEYS)));
            let last = pages.next_back().expect("there are keys");
            for page in pages {
                write(&tree, &page[page.len() - 1], Some(page.as_flattened()))?;
            }
            write(&tree, &bound, Some(last.as_flattened()))?;
        }
        Ok(())
    }

    pub fn clear(&self) -> Result<(), Fault> {
        Ok(self.0.write().map_err(Fault::poisoned)?.clear()?)
    }
}
