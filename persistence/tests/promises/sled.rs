//! What only a data directory has.

use std::fs::{self, File};
use std::ops::Range;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use tempfile::tempdir;
use xxhash_rust::xxh3::xxh3_64;
use zonecast_maths::Random;
use zonecast_persistence::{JournalLimits, SledStore, Store, StoreError};
use zonecast_protocol::Tick;
use zonecast_protocol::account::Secret;
use zonecast_protocol::saved::{FORMAT, Record, SavedCharacter, SavedEntry};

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
    let limits = JournalLimits { checkpoint_bytes: 1, ..JournalLimits::default() };
    let store = SledStore::open(dir.path()).unwrap().with_limits(limits);
    for (tick, bytes) in [4_096, 200_000, 8_192, 4_097, 4_095, 900].into_iter().enumerate() {
        model.commit(&store, saving(tick as u64, (0..8).map(|id| record_of_size(id, bytes))));
        store.finish_checkpoint();
        assert!(contents(&store) == model.entries());
        assert_eq!(fs::read_dir(dir.path().join("sled/blobs")).unwrap().count(), 0);
    }
}

#[test]
fn only_its_owner_can_read_a_store_in_a_directory_that_is_open_to_all() {
    let dir = tempdir().unwrap();
    let open = fs::Permissions::from_mode(0o755);
    fs::set_permissions(&dir, open.clone()).unwrap();
    play(dir.path(), &mut Model::default(), 0);
    for folder in ["sled", "journal"].map(|it| dir.path().join(it)) {
        let mode = || fs::metadata(&folder).unwrap().permissions().mode() & 0o777;
        assert_eq!(mode(), 0o700);
        fs::set_permissions(&folder, open.clone()).unwrap();
        SledStore::open_existing(dir.path()).unwrap();
        assert_eq!(mode(), 0o700);
    }
}

fn size_of_files(dir: &Path) -> u64 {
    fs::read_dir(dir).unwrap().map(|file| file.unwrap().metadata().unwrap().len()).sum()
}

#[test]
fn checkpoints_change_nothing_that_a_reader_sees_and_keep_the_journal_small() {
    let (dir, mut model, random) = (tempdir().unwrap(), Model::default(), &mut Random::new(&[0]));
    let limits = JournalLimits { checkpoint_bytes: 1, ..JournalLimits::default() };
    let store = SledStore::open(dir.path()).unwrap().with_limits(limits);
    model.commit(&store, saving(0, (0..600).map(|id| record(id, 1))));
    let (mut cut, at_cut, mut read) = (store.cut(), model.entries(), Vec::new());
    for tick in 1..200 {
        let commit = random_commit(random, tick, 600, 20);
        model.commit(&store, model.stir(commit, 30, random));
        read.extend(cut.by_ref().take(4).map(Result::unwrap));
        assert!(tick % 20 != 0 || contents(&store) == model.entries(), "tick {tick}");
    }
    assert!(read == at_cut);
    store.finish_checkpoint();
    model.commit(&store, saving(200, []));
    drop((store, cut));
    // All those commits took 2 MB.
    let bytes = size_of_files(&dir.path().join("journal"));
    assert!(bytes < 400_000, "{bytes}");
    assert!(contents(&SledStore::open(dir.path()).unwrap()) == model.entries());
}

#[test]
fn journal_files_that_a_wrong_clock_has_dated_ahead_are_deleted_all_the_same() {
    let (dir, kept_for) = (tempdir().unwrap(), Duration::from_hours(2));
    let store = SledStore::open(dir.path()).unwrap();
    let store = store.with_limits(JournalLimits { checkpoint_bytes: 1, kept_for });
    let play = |minutes: Range<u64>| {
        for minute in minutes {
            block_on(store.commit(saving(minute * 1_200, [record(1, minute)]))).unwrap();
            store.finish_checkpoint();
        }
    };
    play(0..10);
    let files = fs::read_dir(dir.path().join("journal")).unwrap().map(|it| it.unwrap().path());
    let first = files.min().unwrap();
    assert_eq!(first.extension().unwrap(), "journal");
    play(10..20);
    let ahead = first.metadata().unwrap().modified().unwrap() + 100 * kept_for;
    File::open(&first).unwrap().set_modified(ahead).unwrap();
    play(20..21);
    assert!(!first.exists());
}

#[test]
fn the_size_of_sled_follows_the_characters_and_not_their_comings_and_goings() {
    let (dir, random) = (tempdir().unwrap(), &mut Random::new(&[0]));
    let store = SledStore::open(dir.path()).unwrap();
    // Each minute 100 leave, and 100 come who are new until there are 10,000.
    for minute in 0..200 {
        let (tick, count) = (minute * 1_200, 100 * minute.min(99) + 100);
        let returning = (0..100).map(|_| below(random, count as usize) as u64);
        let records = (count - 100..count).chain(returning).map(|number| {
            let token = Secret::from(&*number.to_string()).hash();
            let character = SavedCharacter::new(token, &format!("bot{number}"));
            let character = Some(SavedCharacter { last_seen: Tick(tick), ..character });
            Record { character, ..record(number, tick) }
        });
        block_on(store.commit(saving(tick, records))).unwrap();
        store.finish_checkpoint();
        let bytes = size_of_files(&dir.path().join("sled"));
        assert!(bytes < (4 << 20) + 1_500 * count, "{bytes} bytes in minute {minute}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn offline_characters_do_not_stay_in_memory_after_a_checkpoint() {
    let bytes_read = || {
        let counts = fs::read_to_string("/proc/thread-self/io").unwrap();
        counts.split_whitespace().nth(1).unwrap().parse::<usize>().unwrap()
    };
    let dir = tempdir().unwrap();
    let store = SledStore::open(dir.path()).unwrap();
    let count = 4_000;
    let records = (0..count).map(|id| record_of_size(id as u64, 2_000));
    block_on(store.commit(saving(1, records))).unwrap();
    // A minute later, which starts a checkpoint.
    block_on(store.commit(saving(1_201, []))).unwrap();
    store.finish_checkpoint();
    let before = bytes_read();
    assert_eq!(whole(store.cut()).len(), count + 1);
    let cached_bytes = (count * 2_000).saturating_sub(bytes_read() - before);
    assert!(cached_bytes <= 2 << 20, "{cached_bytes}");
}

#[test]
fn a_start_reads_every_resident_and_only_a_sample_of_the_offline_characters() {
    let (dir, mut model) = (tempdir().unwrap(), Model::default());
    let store = SledStore::open(dir.path()).unwrap();
    model.commit(&store, saving(1, (0..12_000).map(|id| record(id, 1))));
    model.commit(&store, model.stir(saving(2, []), 50, &mut Random::new(&[0])));
    let (characters, residents): (Vec<_>, Vec<_>) = (whole(store.cut_for_start()).into_iter())
        .filter_map(|it| if let SavedEntry::Entity(record) = it { Some(record) } else { None })
        .partition(|it| it.character.is_some());
    assert_eq!(characters.len(), 5_000);
    assert!(residents.iter().eq(model.entities.values().filter(|it| it.character.is_none())));
}
