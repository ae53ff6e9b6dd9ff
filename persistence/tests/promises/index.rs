//! Every store finds the same characters and accounts as a plain sort of their keys does.

use tempfile::tempdir;
use zonecast_maths::Random;
use zonecast_persistence::{Commit, JournalLimits, MemoryIndex, SledStore, Store};
use zonecast_protocol::account::{AccountId, Identity, SavedAccount, TokenHash};
use zonecast_protocol::cluster::{LeaseId, Role};
use zonecast_protocol::index::{Index, IndexQuery, SavedIndex, name_term};
use zonecast_protocol::saved::{Record, SavedCharacter};
use zonecast_protocol::{EntityId, Tick};

use crate::postgres::server::Database;
use crate::support::*;

/// Adds, changes and deletes characters and accounts, many of whom share a name or a score.
fn changes(tick: u64, random: &mut Random) -> Commit {
    let mut commit = Commit::new(meta(tick));
    for _ in 0..40 {
        let (id, name) = (below(random, 400) as u64, format!("Ada{}", below(random, 3)));
        let (key, scores) = (TokenHash([id as u8; 32]), [random.range(-9..=9).into()].into());
        let character = Some(SavedCharacter {
            scores,
            last_seen: Tick(tick << 15),
            ..SavedCharacter::new(key, &name)
        });
        commit.entities.insert(
            EntityId(id),
            random.chance(80).then(|| Record { character, ..record(id, tick) }),
        );
        let identity = Identity::Password { name, hash: "".into() };
        commit.accounts.insert(
            AccountId(id),
            random.chance(50).then(|| SavedAccount { identity, ..account(id) }),
        );
    }
    commit
}

#[track_caller]
fn assert_agree(store: &dyn SavedIndex, expected: &MemoryIndex) {
    let queries = [
        Index::ranking(0).first(usize::MAX),
        IndexQuery { skip: 150, ..Index::ranking(0).first(20) },
        Index::NAME.with_term(name_term("ADA1"), 16),
        Index::NAME.with_term(name_term("nobody"), 16),
        Index::LAST_SEEN.between((2, 100)..=(9, 0), 64),
        Index::CHARACTER.with_term(7, 1),
        Index::ACCOUNT_NAME.with_term(name_term("ada2"), usize::MAX),
        Index::ACCOUNT_KEY.first(usize::MAX),
    ];
    let found = store.find(&queries).unwrap();
    assert!(found == expected.find(&queries).unwrap() && !found[2].is_empty());
    queries
        .into_iter()
        .for_each(|it| assert_eq!(store.count(it.keys.clone()), expected.count(it.keys)));
}

#[test]
fn sled_does_during_checkpoints_after_restarts_and_after_a_rebuild() {
    let (dir, expected, random) =
        (tempdir().unwrap(), MemoryIndex::default(), &mut Random::new(&[0]));
    for run in 0..4 {
        (run == 3).then(|| std::fs::remove_dir_all(dir.path().join("sled")).unwrap());
        let limits = JournalLimits { checkpoint_bytes: 30_000, ..JournalLimits::default() };
        let store = SledStore::open(dir.path()).unwrap().with_limits(limits);
        for tick in run * 8..run * 8 + 8 {
            let commit = changes(tick, random);
            expected.apply(&commit);
            block_on(store.commit(commit)).unwrap();
            assert_agree(&store, &expected);
        }
    }
}

#[test]
fn postgresql_does() {
    let (database, expected, random) =
        (Database::create(), MemoryIndex::default(), &mut Random::new(&[0]));
    let store = database.store();
    for commit in (0..32).map(|tick| changes(tick, random)) {
        expected.apply(&commit);
        block_on(store.commit(commit)).unwrap();
    }
    block_on(block_on(store.lock_for_setup(1)).unwrap().unwrap().finish(&[LeaseId::GLOBAL_SHARD]))
        .unwrap();
    assert_agree(&block_on(store.join(candidate(Role::World, 1))).unwrap().1, &expected);
}
