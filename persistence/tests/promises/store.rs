use std::{fs, thread};

use tempfile::tempdir;
use xxhash_rust::xxh3::xxh3_64;
use zonecast_persistence::{Commit, SledStore, Store, StoreError};
use zonecast_protocol::saved::{Entry, FORMAT, Record};
use zonecast_protocol::{EntityId, Random, Raw, pack};

use crate::support::*;

#[test]
fn a_new_store_is_empty_and_opens_again() {
    let dir = tempdir().unwrap();
    let dir = dir.path().join("new/data");
    assert_eq!(contents(&SledStore::open(&dir).unwrap()), []);
    let store = SledStore::open_existing(&dir).unwrap();
    assert_eq!(block_on(store.load(EntityId(1))).unwrap(), None);
}

#[test]
fn what_was_committed_is_there_after_each_restart() {
    let (dir, mut model) = (tempdir().unwrap(), Model::default());
    for seed in 0..4 {
        play(dir.path(), &mut model, seed);
        let store = SledStore::open_existing(dir.path()).unwrap();
        assert_eq!(contents(&store), model.entries());
        for id in (0..40).map(EntityId) {
            assert_eq!(block_on(store.load(id)).unwrap().as_ref(), model.entities.get(&id));
        }
    }
}

#[test]
fn opening_an_existing_store_creates_nothing() {
    let dir = tempdir().unwrap();
    for path in [dir.path().to_owned(), dir.path().join("absent")] {
        assert!(matches!(SledStore::open_existing(&path), Err(StoreError::Missing { .. })));
    }
    assert_eq!(fs::read_dir(&dir).unwrap().count(), 0);
}

#[test]
fn a_directory_in_use_is_refused_by_name_until_it_is_let_go() {
    let dir = tempdir().unwrap();
    let first = SledStore::open(dir.path()).unwrap();
    let error = SledStore::open_existing(dir.path()).unwrap_err();
    assert!(matches!(error, StoreError::Locked { .. }));
    assert!(error.to_string().contains(dir.path().to_str().unwrap()));
    drop(first);
    SledStore::open(dir.path()).unwrap();
}

#[test]
fn a_store_from_a_later_release_is_refused() {
    let dir = tempdir().unwrap();
    play(dir.path(), &mut Model::default(), 0);
    edit(&dir.path().join("seal"), |seal| {
        *seal = [&seal[..8], &(FORMAT + 1).to_be_bytes(), b"some other layout"].concat();
        seal.extend(xxh3_64(seal).to_be_bytes());
    });
    let error = SledStore::open(dir.path()).unwrap_err();
    assert!(matches!(error, StoreError::NewerFormat { format, .. } if format == FORMAT + 1));
}

/// A record that takes exactly `bytes` when encoded.
fn record_of_size(id: u64, bytes: usize) -> Record {
    let with = |padding| Record { state: Raw::of(&"x".repeat(padding)), ..record(id, 0) };
    let overhead = pack::encode(&with(bytes)).len() - bytes;
    with(bytes - overhead)
}

#[test]
fn large_values_grow_and_shrink_without_blob_files() {
    let (dir, mut model) = (tempdir().unwrap(), Model::default());
    for (tick, bytes) in [4_096, 200_000, 8_192, 4_097, 4_095].into_iter().enumerate() {
        let store = SledStore::open(dir.path()).unwrap();
        model.commit(&store, saving(tick as u64, (0..8).map(|id| record_of_size(id, bytes))));
        assert!(contents(&store) == model.entries(), "{bytes} bytes");
        let loaded = block_on(store.load(EntityId(3))).unwrap();
        assert!(loaded == Some(record_of_size(3, bytes)), "{bytes} bytes");
        assert_eq!(fs::read_dir(dir.path().join("sled/blobs")).unwrap().count(), 0);
    }
}

#[test]
fn cuts_keep_their_own_moment_while_commits_go_on() {
    let (dir, mut model) = (tempdir().unwrap(), Model::default());
    let store = SledStore::open(dir.path()).unwrap();
    let mut random = Random::new(&[1]);
    let mut cuts = vec![(store.cut(), Vec::new(), Vec::new())];
    model.commit(&store, random_commit(&mut random, 0, 1_000, 800));
    for tick in 1..=12 {
        cuts.push((store.cut(), Vec::new(), model.entries()));
        model.commit(&store, random_commit(&mut random, tick, 1_100, 60));
        for (cut, seen, _) in &mut cuts {
            seen.extend(cut.take(below(&mut random, 200)).map(Result::unwrap));
        }
    }
    let entities = model.entities.keys().map(|&id| (id, None)).collect();
    model.commit(&store, Commit { entities, ..saving(13, []) });
    for (index, (cut, mut seen, expected)) in cuts.into_iter().enumerate() {
        seen.extend(cut.map(Result::unwrap));
        assert!(seen == expected, "cut {index}");
    }
}

#[test]
fn a_cut_on_another_thread_never_sees_half_a_commit() {
    let dir = tempdir().unwrap();
    let store = SledStore::open(dir.path()).unwrap();
    let world_at = |tick| saving(tick, (0..300).map(|id| record(id, tick)));
    block_on(store.commit(world_at(0))).unwrap();
    thread::scope(|scope| {
        let writer =
            scope.spawn(|| (1..8).for_each(|tick| block_on(store.commit(world_at(tick))).unwrap()));
        loop {
            let entries = contents(&store);
            let Entry::Meta(meta) = &entries[0] else { panic!("the meta comes first") };
            let mut model = Model::default();
            model.apply(&world_at(meta.tick.0));
            assert!(entries == model.entries(), "tick {}", meta.tick);
            if writer.is_finished() {
                break;
            }
        }
    });
}

#[test]
fn entities_that_only_drift_are_current_in_loads_in_cuts_and_after_reopening() {
    let (dir, mut model) = (tempfile::tempdir().unwrap(), Model::default());
    let (mut store, random) = (SledStore::open(dir.path()).unwrap(), &mut Random::new(&[1]));
    model.commit(&store, saving(0, (0..300).map(|id| record(id, 0))));
    for tick in 1..60 {
        let (before, cut) = (model.entries(), store.cut());
        let commit = random_commit(random, tick, 300, 10);
        model.commit(&store, model.stir(commit, [0, 5, 30, 100][below(random, 4)], random));
        assert_eq!(cut.collect::<Result<Vec<_>, _>>().unwrap(), before, "tick {tick}");
        if tick % 13 == 0 {
            drop(store);
            store = SledStore::open(dir.path()).unwrap();
        }
        let id = EntityId(below(random, 300) as u64);
        assert_eq!(block_on(store.load(id)).unwrap().as_ref(), model.entities.get(&id));
    }
    assert_eq!(contents(&store), model.entries());
}
