//! A world's reads of its store's indexes. Each waits for the store, so answers are kept until the next tick, and
//! those that can be foreseen are fetched together.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use rustc_hash::FxHashMap;
use zonecast_protocol::index::{Index, IndexQuery, SavedIndex};
use zonecast_protocol::saved::SavedEntry;

/// The most entries that one term finds. Only namesakes share a term.
const MOST: usize = 16;
/// The most terms in one call, which has a time limit.
const AT_ONCE: usize = 4_096;

type Answers = FxHashMap<(Index, u64), Arc<[SavedEntry]>>;

/// By default it has no store, and finds nothing.
#[derive(Debug, Default)]
pub(crate) struct Lookups {
    pub store: Option<Arc<dyn SavedIndex>>,
    answers: Mutex<Answers>,
    has_failed: AtomicBool,
}

impl Lookups {
    pub fn new(store: Arc<dyn SavedIndex>) -> Lookups {
        Lookups { store: Some(store), ..Lookups::default() }
    }

    fn answers(&self) -> MutexGuard<'_, Answers> {
        self.answers.lock().expect("nothing panics while holding it")
    }

    /// The first entries that have a term.
    pub fn get(&self, index: Index, term: u64) -> Arc<[SavedEntry]> {
        self.prefetch([(index, term)]);
        self.answers().get(&(index, term)).cloned().unwrap_or_default()
    }

    pub fn prefetch(&self, terms: impl IntoIterator<Item = (Index, u64)>) {
        let terms =
            BTreeSet::from_iter(terms.into_iter().filter(|it| !self.answers().contains_key(it)));
        for terms in Vec::from_iter(terms).chunks(AT_ONCE) {
            let queries =
                Vec::from_iter(terms.iter().map(|&(index, term)| index.with_term(term, MOST)));
            let found = self.find(&queries).into_iter().map(Arc::from);
            self.answers().extend(terms.iter().copied().zip(found));
        }
    }

    /// The answer to each query, or to none if the store has failed.
    pub fn find(&self, queries: &[IndexQuery]) -> Vec<Vec<SavedEntry>> {
        let store = self.store.as_ref().filter(|_| !queries.is_empty() && !self.has_failed());
        let found = store.map(|store| store.find(queries)).transpose();
        self.has_failed.fetch_or(found.is_err(), Ordering::Relaxed);
        found.ok().flatten().unwrap_or_default()
    }

    /// If so, this run of the world is about to end, and saves nothing more.
    pub fn has_failed(&self) -> bool {
        self.has_failed.load(Ordering::Relaxed)
    }

    pub fn forget_answers(&self) {
        *self.answers() = Answers::default();
    }
}
