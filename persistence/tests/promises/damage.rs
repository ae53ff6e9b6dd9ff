//! A store that was killed opens. One that was damaged is whole or refused.

use std::fs;
use std::path::Path;

use tempfile::{TempDir, tempdir};
use zonecast_maths::Random;
use zonecast_persistence::{SledStore, StoreError};

use crate::support::*;

/// A closed store, and what it holds.
struct Saved {
    dir: TempDir,
    model: Model,
}

impl Saved {
    /// Runs twice, so that sled has both an index and a log to replay after it.
    fn new() -> Saved {
        let (dir, mut model) = (tempdir().unwrap(), Model::default());
        (0..2).for_each(|seed| play(dir.path(), &mut model, seed));
        Saved { dir, model }
    }

    /// Whether a copy is refused after `harm`. If it opens, it has to be whole.
    fn is_refused_after(&self, what: &str, harm: impl FnOnce(&Path)) -> bool {
        let copy = tempdir().unwrap();
        copy_dir(self.dir.path(), copy.path());
        harm(copy.path());
        match SledStore::open(copy.path()) {
            Ok(store) => assert!(contents(&store) == self.model.entries(), "{what}"),
            Err(StoreError::Damaged { .. }) => return true,
            Err(error) => panic!("{what}: {error}"),
        }
        false
    }

    /// The length of sled's file, less the filler at its end.
    fn used_bytes(&self) -> usize {
        let log = fs::read(self.dir.path().join("sled/db")).unwrap();
        log.windows(6).rposition(|bytes| bytes == b"meadow").unwrap()
    }
}

#[test]
fn a_truncated_store_is_refused() {
    let saved = Saved::new();
    for length in (0..20).map(|step| saved.used_bytes() * step / 19) {
        let truncate = |dir: &Path| edit(&dir.join("sled/db"), |log| log.truncate(length));
        assert!(saved.is_refused_after(&format!("length {length}"), truncate));
    }
}

#[test]
fn a_store_with_a_flipped_byte_is_whole_or_refused() {
    let (saved, mut random) = (Saved::new(), Random::new(&[0]));
    let used_bytes = saved.used_bytes();
    let refusals = (0..100).filter(|_| {
        let (at, bits) = (below(&mut random, used_bytes), random.range(1..=255) as u8);
        let flip = |dir: &Path| edit(&dir.join("sled/db"), |log| log[at] ^= bits);
        saved.is_refused_after(&format!("byte {at} ^ {bits}"), flip)
    });
    assert!(refusals.count() > 0, "every flip missed the data");
}

#[test]
fn a_seal_with_any_byte_flipped_is_refused() {
    let saved = Saved::new();
    for at in 0..fs::read(saved.dir.path().join("seal")).unwrap().len() {
        let flip = |dir: &Path| edit(&dir.join("seal"), |seal| seal[at] ^= 2);
        assert!(saved.is_refused_after(&format!("byte {at}"), flip));
    }
}

#[test]
fn a_store_that_has_lost_a_part_is_not_taken_for_a_new_one() {
    let saved = Saved::new();
    for file in ["seal", "sled/db"] {
        assert!(saved.is_refused_after(file, |dir| fs::remove_file(dir.join(file)).unwrap()));
    }
    assert!(saved.is_refused_after("sled", |dir| fs::remove_dir_all(dir.join("sled")).unwrap()));
}

#[test]
fn an_older_database_is_refused_however_sound() {
    let (mut saved, backup) = (Saved::new(), tempdir().unwrap());
    copy_dir(&saved.dir.path().join("sled"), backup.path());
    saved.model.commit(&SledStore::open(saved.dir.path()).unwrap(), saving(99, []));
    assert!(saved.is_refused_after("older", |dir| {
        fs::remove_dir_all(dir.join("sled")).unwrap();
        copy_dir(backup.path(), &dir.join("sled"));
    }));
}

#[test]
fn a_kill_before_a_commit_is_sealed_keeps_the_commit_for_good() {
    let mut saved = Saved::new();
    let seal = saved.dir.path().join("seal");
    let before = fs::read(&seal).unwrap();
    saved.model.commit(&SledStore::open(saved.dir.path()).unwrap(), saving(99, [record(1, 1)]));
    let after = fs::read(&seal).unwrap();
    fs::write(&seal, before).unwrap();
    assert_eq!(contents(&SledStore::open(saved.dir.path()).unwrap()), saved.model.entries());
    assert_eq!(fs::read(&seal).unwrap(), after);
}

#[test]
fn a_kill_while_sled_is_writing_a_commit_loses_only_that_commit() {
    let saved = Saved::new();
    let later = tempdir().unwrap();
    drop(SledStore::open(saved.dir.path()).unwrap());
    copy_dir(saved.dir.path(), later.path());
    let commit = saving(99, (0..40).map(|id| record(id, 99)));
    Model::default().commit(&SledStore::open(later.path()).unwrap(), commit);

    let [old, new] = [&saved.dir, &later].map(|dir| fs::read(dir.path().join("sled/db")).unwrap());
    let differs = |at: &usize| old.get(*at) != new.get(*at);
    let (first, last) = ((0..new.len()).find(differs), (0..new.len()).rfind(differs));
    for written in (first.unwrap()..last.unwrap()).step_by(1_500) {
        assert!(!saved.is_refused_after(&format!("{written} bytes"), |dir| {
            edit(&dir.join("sled/db"), |log| log[..written].copy_from_slice(&new[..written]));
        }));
    }
}

#[test]
fn a_kill_while_opening_is_harmless() {
    let index = "sled/snap.00000000FFFFFFFF.generating";
    assert!(
        !Saved::new().is_refused_after(index, |dir| fs::write(dir.join(index), "half").unwrap())
    );
}

#[test]
fn a_kill_while_creating_is_harmless() {
    let before_the_seal = tempdir().unwrap();
    fs::write(before_the_seal.path().join("seal.new"), "ZONE").unwrap();
    let after_the_seal = tempdir().unwrap();
    drop(SledStore::open(after_the_seal.path()).unwrap());
    edit(&after_the_seal.path().join("sled/conf"), |conf| conf.truncate(20));

    for dir in [before_the_seal, after_the_seal] {
        let mut model = Model::default();
        play(dir.path(), &mut model, 0);
        assert_eq!(contents(&SledStore::open(dir.path()).unwrap()), model.entries());
    }
}
