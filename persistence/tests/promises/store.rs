//! What every store promises. Each test runs on sled and on PostgreSQL.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::{fs, thread};

use tempfile::{TempDir, tempdir};
use zonecast_maths::Random;
use zonecast_persistence::snapshot::{
    self, SnapshotError, SnapshotProgress, SnapshotStage, Summary,
};
use zonecast_persistence::{Commit, SledStore, Store, StoreError};
use zonecast_protocol::EntityId;
use zonecast_protocol::account::AccountId;
use zonecast_protocol::saved::{EnvelopeId, Record, SavedEntry};

use crate::postgres::server::Database;
use crate::support::*;

macro_rules! on_each_store {
    ($($test:ident),* $(,)?) => {
        mod sled {
            $(#[test] fn $test() { super::$test(super::Place::sled()) })*
        }
        mod postgres {
            $(#[test] fn $test() { super::$test(super::Place::postgres()) })*
        }
    };
}

on_each_store!(
    a_new_store_is_empty_and_opens_again,
    what_was_committed_is_there_after_each_restart,
    large_values_grow_and_shrink,
    cuts_keep_their_own_moment_while_commits_go_on,
    a_cut_on_another_thread_never_sees_half_a_commit,
    entities_that_only_move_are_current_in_loads_in_cuts_and_after_reopening,
    a_snapshot_restores_whole_into_the_other_store,
    a_snapshot_is_restored_only_whole_and_only_where_there_is_no_world,
    a_restore_that_is_cut_short_starts_no_world_and_can_be_run_again,
);

const QUIETLY: snapshot::SnapshotProgress = &|_, _, _| {};

enum Place {
    Sled(TempDir),
    Postgres(Database),
}

impl Place {
    fn sled() -> Place {
        Place::Sled(tempdir().unwrap())
    }

    fn postgres() -> Place {
        Place::Postgres(Database::create())
    }

    fn of_the_other_kind(&self) -> Place {
        match self {
            Place::Sled(_) => Place::postgres(),
            Place::Postgres(_) => Place::sled(),
        }
    }

    fn open(&self) -> Open {
        Open(match self {
            Place::Sled(dir) => Box::new(SledStore::open(dir.path()).unwrap()),
            Place::Postgres(database) => Box::new(database.store()),
        })
    }

    fn restore(&self, path: &Path) -> Result<Summary, SnapshotError> {
        self.restore_with(path, QUIETLY)
    }

    fn restore_with(
        &self,
        path: &Path,
        progress: SnapshotProgress,
    ) -> Result<Summary, SnapshotError> {
        match self {
            Place::Sled(dir) => SledStore::restore(path, dir.path(), progress),
            Place::Postgres(it) => it.store().restore(path, progress),
        }
    }

    /// The first step of starting a world.
    fn start(&self) -> Result<(), StoreError> {
        match self {
            Place::Sled(dir) => SledStore::open(dir.path()).map(drop),
            Place::Postgres(it) => block_on(it.store().lock_for_setup(1)).map(drop),
        }
    }
}

struct Open(Box<dyn Store>);

impl Open {
    fn commit(&self, model: &mut Model, commit: Commit) {
        model.apply(&commit);
        block_on(self.0.commit(commit)).unwrap();
    }

    fn load(&self, id: EntityId) -> Option<Record> {
        block_on(self.0.load(id)).unwrap()
    }

    fn contents(&self) -> Vec<SavedEntry> {
        whole(self.0.cut())
    }

    fn save(&self, path: &Path) -> Summary {
        snapshot::save(path, QUIETLY, |out| snapshot::write(self.0.cut(), out).map(drop)).unwrap()
    }
}

fn a_new_store_is_empty_and_opens_again(place: Place) {
    assert_eq!(place.open().contents(), []);
    assert_eq!(place.open().load(EntityId(1)), None);
}

fn what_was_committed_is_there_after_each_restart(place: Place) {
    let (mut model, random) = (Model::default(), &mut Random::new(&[1]));
    for round in 0..4 {
        let store = place.open();
        for tick in round * 4..round * 4 + 4 {
            let mut commit = model.stir(random_commit(random, tick, 40, 15), 50, random);
            let id = AccountId(below(random, 4) as u64);
            commit.accounts.insert(id, random.chance(60).then(|| account(tick)));
            store.commit(&mut model, commit);
        }
        drop(store);
        let store = place.open();
        assert_eq!(store.contents(), model.entries());
        for id in (0..40).map(EntityId) {
            assert_eq!(store.load(id).as_ref(), model.entities.get(&id));
        }
    }
}

fn large_values_grow_and_shrink(place: Place) {
    let mut model = Model::default();
    for (tick, bytes) in [4_096, 200_000, 8_192, 4_097, 4_095].into_iter().enumerate() {
        let store = place.open();
        store.commit(&mut model, saving(tick as u64, (0..8).map(|id| record_of_size(id, bytes))));
        assert!(store.contents() == model.entries(), "{bytes} bytes");
        assert!(store.load(EntityId(3)) == Some(record_of_size(3, bytes)), "{bytes} bytes");
    }
}

fn cuts_keep_their_own_moment_while_commits_go_on(place: Place) {
    let (store, mut model, mut random) = (place.open(), Model::default(), Random::new(&[1]));
    let mut cuts = vec![(store.0.cut(), Vec::new(), Vec::new())];
    store.commit(&mut model, random_commit(&mut random, 0, 1_000, 800));
    for tick in 1..=12 {
        cuts.push((store.0.cut(), Vec::new(), model.entries()));
        store.commit(&mut model, random_commit(&mut random, tick, 1_100, 60));
        for (cut, seen, _) in &mut cuts {
            seen.extend(cut.take(below(&mut random, 200)).map(Result::unwrap));
        }
    }
    let entities = model.entities.keys().map(|&id| (id, None)).collect();
    store.commit(&mut model, Commit { entities, ..saving(13, []) });
    for (index, (cut, mut seen, expected)) in cuts.into_iter().enumerate() {
        seen.extend(cut.map(Result::unwrap));
        assert!(seen == expected, "cut {index}");
    }
}

fn a_cut_on_another_thread_never_sees_half_a_commit(place: Place) {
    let store = place.open();
    let world_at = |tick| saving(tick, (0..300).map(|id| record(id, tick)));
    let commit = |tick| store.commit(&mut Model::default(), world_at(tick));
    commit(0);
    thread::scope(|scope| {
        let writer = scope.spawn(|| (1..8).for_each(commit));
        loop {
            let entries = store.contents();
            let SavedEntry::Meta(meta) = &entries[0] else { panic!("the meta comes first") };
            let mut model = Model::default();
            model.apply(&world_at(meta.tick.0));
            assert!(entries == model.entries(), "tick {}", meta.tick);
            if writer.is_finished() {
                break;
            }
        }
    });
}

fn entities_that_only_move_are_current_in_loads_in_cuts_and_after_reopening(place: Place) {
    let (mut store, mut model, random) = (place.open(), Model::default(), &mut Random::new(&[1]));
    store.commit(&mut model, saving(0, (0..300).map(|id| record(id, 0))));
    for tick in 1..60 {
        let (before, cut) = (model.entries(), store.0.cut());
        let commit = random_commit(random, tick, 300, 10);
        let commit = model.stir(commit, [0, 5, 30, 100][below(random, 4)], random);
        store.commit(&mut model, commit);
        assert_eq!(whole(cut), before, "tick {tick}");
        if tick % 13 == 0 {
            drop(store);
            store = place.open();
        }
        let id = EntityId(below(random, 300) as u64);
        assert_eq!(store.load(id).as_ref(), model.entities.get(&id));
    }
    assert_eq!(store.contents(), model.entries());
}

fn a_snapshot_restores_whole_into_the_other_store(place: Place) {
    let (store, mut model, dir) = (place.open(), Model::default(), tempdir().unwrap());
    // Over a page of each, with ids at both ends of both halves of their range.
    let ids = || (0..1_100).chain([(1 << 63) - 1, 1 << 63, u64::MAX]);
    let envelopes = ids().map(|id| (EnvelopeId(id), Some(envelope(id, 1)))).collect();
    let accounts = ids().map(|id| (AccountId(id), Some(account(id)))).collect();
    let entities = saving(1, ids().map(|id| record(id, id)));
    store.commit(&mut model, Commit { envelopes, accounts, ..entities });
    let deltas = (0..50).map(|id| (EntityId(id), delta(id))).collect();
    store.commit(&mut model, Commit { deltas, ..saving(2, []) });

    let file = dir.path().join("world.snapshot");
    let (summary, other) = (store.save(&file), place.of_the_other_kind());
    assert_eq!(other.restore(&file).unwrap(), summary);
    assert_restored(&other.open().contents(), &model.entries());
}

fn a_snapshot_is_restored_only_whole_and_only_where_there_is_no_world(place: Place) {
    let (mut model, dir) = (Model::default(), tempdir().unwrap());
    model.apply(&saving(1, [record(1, 5)]));
    let (good, damaged) = (dir.path().join("good"), dir.path().join("damaged"));
    for path in [&good, &damaged] {
        let entries = model.entries().into_iter().map(Ok);
        snapshot::write(entries, fs::File::create(path).unwrap()).unwrap();
    }
    edit(&damaged, |bytes| bytes.push(0));
    assert!(matches!(place.restore(&damaged), Err(SnapshotError::Damaged(_))));
    place.restore(&good).unwrap();

    let SavedEntry::Meta(meta) = place.open().contents().remove(0) else {
        panic!("it has no meta")
    };
    place.open().commit(&mut model, Commit { meta, ..saving(2, [record(1, 6)]) });
    let refusal = place.restore(&good);
    assert!(matches!(refusal, Err(SnapshotError::NotEmpty(_) | SnapshotError::Occupied(_))));
    assert_eq!(place.open().contents(), model.entries());
}

fn a_restore_that_is_cut_short_starts_no_world_and_can_be_run_again(place: Place) {
    let (mut model, dir) = (Model::default(), tempdir().unwrap());
    model.apply(&saving(1, [record(1, 5)]));
    let file = dir.path().join("world.snapshot");
    snapshot::write(model.entries().into_iter().map(Ok), fs::File::create(&file).unwrap()).unwrap();
    for last in [SnapshotStage::Checking, SnapshotStage::Restoring] {
        let restore = || place.restore_with(&file, &|stage, _, _| assert!(stage != last));
        assert!(catch_unwind(AssertUnwindSafe(restore)).is_err());
        assert!(matches!(place.start(), Err(StoreError::UnfinishedRestore(_))));
        // Nor does a mistake in the next attempt let one start.
        assert!(place.restore(&dir.path().join("absent")).is_err());
        assert!(matches!(place.start(), Err(StoreError::UnfinishedRestore(_))));
    }
    place.restore(&file).unwrap();
    place.start().unwrap();
    assert_restored(&place.open().contents(), &model.entries());
}
