//! How a store finds characters and accounts, so that a world need not hold those who are offline.
//!
//! Each saved entry has some [`IndexKey`]s, which follow from its contents. A store keeps them all in order.

use std::fmt;
use std::ops::RangeInclusive;

use xxhash_rust::xxh3::xxh3_64;
use zonecast_text::name::{fold, skeletons};

use crate::account::{AccountId, Identity, SavedAccount, TokenHash};
use crate::saved::{Record, SavedEntry};
use crate::{Tick, name_key};

/// One order of entities or of accounts. Its number is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Index(pub u8);

impl Index {
    /// Every entity that is not a character, under the term 0.
    pub const RESIDENT: Index = Index(0);
    /// Characters by their id.
    pub const CHARACTER: Index = Index(1);
    /// Characters by [`key_term`].
    pub const KEY: Index = Index(2);
    /// Characters by [`name_term`].
    pub const NAME: Index = Index(3);
    /// Characters by each of their name's skeletons.
    pub const SKELETON: Index = Index(4);
    /// Characters by [`seen_term`].
    pub const LAST_SEEN: Index = Index(5);
    /// The characters that are in a copy of a private map, by its number.
    pub const INSTANCE: Index = Index(6);
    /// Accounts by their id.
    pub const ACCOUNT: Index = Index(16);
    /// Accounts by the [`key_term`] of each of their tokens and characters.
    pub const ACCOUNT_KEY: Index = Index(17);
    /// Accounts by the [`name_term`] of their name or subject.
    pub const ACCOUNT_NAME: Index = Index(18);
    /// Accounts by each of their name's skeletons.
    pub const ACCOUNT_SKELETON: Index = Index(19);
    /// The accounts that have a mute or a ban, under the term 0.
    pub const SANCTIONED: Index = Index(20);
    const FIRST_RANKING: u8 = 32;

    /// Characters by the [`score_term`] of one of their scores. A kind has at most 64 fields to rank by.
    pub fn ranking(number: usize) -> Index {
        Index(Index::FIRST_RANKING + number as u8)
    }

    /// Whether its ids are those of accounts, and not of entities.
    pub fn has_accounts(self) -> bool {
        (Index::ACCOUNT.0..Index::FIRST_RANKING).contains(&self.0)
    }

    /// The first `most` that have a term. Terms are hashes, so check what is found.
    pub fn with_term(self, term: u64, most: usize) -> IndexQuery {
        self.between((term, 0)..=(term, u64::MAX), most)
    }

    /// Its first `most`.
    pub fn first(self, most: usize) -> IndexQuery {
        self.between((0, 0)..=(u64::MAX, u64::MAX), most)
    }

    /// The first `most` whose term and id are in a range.
    pub fn between(self, range: RangeInclusive<(u64, u64)>, most: usize) -> IndexQuery {
        let key = |&(term, id)| IndexKey { index: self, term, id };
        IndexQuery { keys: key(range.start())..=key(range.end()), skip: 0, most }
    }
}

/// A token's or a key's term.
pub fn key_term(key: &TokenHash) -> u64 {
    xxh3_64(&key.0)
}

/// A name's, which is the same for any way of writing it.
pub fn name_term(name: &str) -> u64 {
    name_key(&fold(name))
}

/// A tick's. It changes about once an hour, so that most saves leave the index alone.
pub fn seen_term(tick: Tick) -> u64 {
    tick.0 >> 16
}

/// A score's. The highest is first.
pub fn score_term(score: i64) -> u64 {
    i64::MAX.abs_diff(score)
}

/// One entry's place in one index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub struct IndexKey {
    pub index: Index,
    pub term: u64,
    pub id: u64,
}

impl IndexKey {
    /// The length of [`IndexKey::to_bytes`].
    pub const BYTES: usize = 17;

    /// These sort as keys do.
    pub fn to_bytes(self) -> [u8; IndexKey::BYTES] {
        let mut bytes = [self.index.0; IndexKey::BYTES];
        bytes[1..].copy_from_slice([self.term, self.id].map(u64::to_be_bytes).as_flattened());
        bytes
    }

    /// Reads them back.
    pub fn from_bytes([index, rest @ ..]: [u8; IndexKey::BYTES]) -> IndexKey {
        let both = u128::from_be_bytes(rest);
        IndexKey { index: Index(index), term: (both >> 64) as u64, id: both as u64 }
    }

    /// All of an entry's.
    pub fn of(entry: &SavedEntry) -> Vec<IndexKey> {
        match entry {
            SavedEntry::Entity(record) => IndexKey::of_record(record),
            SavedEntry::Account(id, account) => IndexKey::of_account(*id, account),
            SavedEntry::Meta(_) | SavedEntry::Envelope(..) => Vec::new(),
        }
    }

    /// All of an entity's.
    pub fn of_record(record: &Record) -> Vec<IndexKey> {
        let id = record.id.0;
        let Some(character) = &record.character else {
            return keys(id, vec![(Index::RESIDENT, 0)]);
        };
        let mut terms = vec![
            (Index::CHARACTER, id),
            (Index::KEY, key_term(&character.token)),
            (Index::NAME, name_term(&character.name)),
            (Index::LAST_SEEN, seen_term(character.last_seen)),
        ];
        terms.extend(skeletons(&character.name).map(|it| (Index::SKELETON, it)));
        terms.extend((record.instance != 0).then_some((Index::INSTANCE, record.instance)));
        let scores = character.scores.iter().take(64).enumerate();
        terms.extend(scores.map(|(number, &score)| (Index::ranking(number), score_term(score))));
        keys(id, terms)
    }

    /// All of an account's.
    pub fn of_account(AccountId(id): AccountId, account: &SavedAccount) -> Vec<IndexKey> {
        let mut terms = vec![(Index::ACCOUNT, id)];
        let tokens = account.tokens.iter().map(|issued| &issued.token);
        terms
            .extend(tokens.chain(&account.characters).map(|it| (Index::ACCOUNT_KEY, key_term(it))));
        match &account.identity {
            Identity::Guest => {}
            Identity::Jwt { subject } => terms.push((Index::ACCOUNT_NAME, name_term(subject))),
            Identity::Password { name, .. } => {
                terms.push((Index::ACCOUNT_NAME, name_term(name)));
                terms.extend(skeletons(name).map(|it| (Index::ACCOUNT_SKELETON, it)));
            }
        }
        terms.extend(account.is_sanctioned().then_some((Index::SANCTIONED, 0)));
        keys(id, terms)
    }
}

fn keys(id: u64, mut terms: Vec<(Index, u64)>) -> Vec<IndexKey> {
    terms.sort_unstable();
    terms.dedup();
    terms.into_iter().map(|(index, term)| IndexKey { index, term, id }).collect()
}

/// Asks for the entries that have some keys, in the order of those.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IndexQuery {
    /// Within one index.
    pub keys: RangeInclusive<IndexKey>,
    /// How many of the first to leave out.
    pub skip: usize,
    /// The most to return.
    pub most: usize,
}

/// A store could not be read. It then takes no more commits, so nothing is saved that was decided without it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unreadable;

/// A store's indexes, as of its last commit. Calls block, but never wait for a commit, nor for
/// another that counts or skips keys.
pub trait SavedIndex: fmt::Debug + Send + Sync {
    /// The answer to each query. A record's position and timers may be out of date.
    fn find(&self, queries: &[IndexQuery]) -> Result<Vec<Vec<SavedEntry>>, Unreadable>;

    /// How many keys there are in a range.
    fn count(&self, keys: RangeInclusive<IndexKey>) -> Result<usize, Unreadable>;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terms_are_those_that_stores_already_hold() {
        let terms = [key_term(&TokenHash([7; 32])), name_term("Zoé"), score_term(-1)];
        let terms = Vec::from_iter(terms.into_iter().chain(skeletons("Ian")));
        assert_eq!(
            terms,
            [
                7127938534639327726,
                5914877589912915580,
                1 << 63,
                4077509652876588697,
                13577571164843428218
            ]
        );
    }
}
