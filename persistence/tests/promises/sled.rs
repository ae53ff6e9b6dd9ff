//! What only a data directory has.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::tempdir;
use xxhash_rust::xxh3::xxh3_64;
use zonecast_maths::Random;
use zonecast_persistence::{SledStore, Store, StoreError};
use zonecast_protocol::saved::FORMAT;

use crate::support::*;

#[test]
fn a_new_store_makes_its_directory_and_then_exists() {
    let dir = tempdir().unwrap();
    let dir = dir.path().join("new/data");
    drop(SledStore::open(&dir).unwrap());
    assert_eq!(contents(&SledStore::open_existing(&dir).unwrap()), []);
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

#[test]
fn large_values_make_no_blob_files() {
    let (dir, mut model) = (tempdir().unwrap(), Model::default());
    let store = SledStore::open(dir.path()).unwrap();
    for (tick, bytes) in [4_096, 200_000, 8_192, 4_097, 4_095].into_iter().enumerate() {
        model.commit(&store, saving(tick as u64, (0..8).map(|id| record_of_size(id, bytes))));
        assert_eq!(fs::read_dir(dir.path().join("sled/blobs")).unwrap().count(), 0);
    }
}

#[test]
fn only_its_owner_can_read_a_store_in_a_directory_that_is_open_to_all() {
    let dir = tempdir().unwrap();
    let (sled, open) = (dir.path().join("sled"), fs::Permissions::from_mode(0o755));
    let mode = || fs::metadata(&sled).unwrap().permissions().mode() & 0o777;
    fs::set_permissions(&dir, open.clone()).unwrap();
    play(dir.path(), &mut Model::default(), 0);
    assert_eq!(mode(), 0o700);

    fs::set_permissions(&sled, open).unwrap();
    SledStore::open_existing(dir.path()).unwrap();
    assert_eq!(mode(), 0o700);
}

fn part_files(dir: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(dir.join("sled")).unwrap().map(|file| file.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|it| it == "deltas")).collect()
}

/// A store in which so many entities have moved that the delta log has a file.
fn store_with_a_part_file(dir: &Path, random: &mut Random) -> (SledStore, Model) {
    let (store, mut model) = (SledStore::open(dir).unwrap(), Model::default());
    model.commit(&store, saving(1, (0..3_000).map(|id| record(id, 1))));
    model.commit(&store, model.stir(saving(2, []), 100, random));
    assert_eq!(part_files(dir).len(), 1);
    (store, model)
}

#[test]
fn large_parts_of_the_delta_log_outlast_cuts_and_restarts_and_do_not_pile_up() {
    let (dir, random) = (tempdir().unwrap(), &mut Random::new(&[0]));
    let (store, mut model) = store_with_a_part_file(dir.path(), random);
    let (cut, at_cut) = (store.cut(), model.entries());
    for (percent, tick) in [100, 5, 90, 100, 1, 95].into_iter().zip(3..) {
        model.commit(&store, model.stir(saving(tick, [record(tick, tick)]), percent, random));
        assert!(part_files(dir.path()).len() <= 2);
        assert!(contents(&store) == model.entries(), "tick {tick}");
    }
    assert!(cut.map(Result::unwrap).eq(at_cut));
    drop(store);

    let of_a_lost_commit = dir.path().join("sled/9.deltas");
    fs::write(&of_a_lost_commit, "half").unwrap();
    assert!(contents(&SledStore::open(dir.path()).unwrap()) == model.entries());
    assert!(!of_a_lost_commit.exists());
}

#[test]
fn a_store_whose_part_file_is_changed_or_missing_is_refused() {
    let dir = tempdir().unwrap();
    drop(store_with_a_part_file(dir.path(), &mut Random::new(&[0])));
    let file = &part_files(dir.path())[0];
    edit(file, |part| part[1_000] ^= 1);
    assert!(matches!(SledStore::open(dir.path()), Err(StoreError::Damaged { .. })));
    fs::remove_file(file).unwrap();
    assert!(matches!(SledStore::open(dir.path()), Err(StoreError::Damaged { .. })));
}
