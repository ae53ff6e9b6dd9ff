//! A snapshot reads back whole, or is refused.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use rmpv::Value as Packed;
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};
use zonecast_persistence::snapshot::{self, SnapshotError, Summary};
use zonecast_persistence::{SledStore, Store, StoreError};
use zonecast_protocol::saved::{EnvelopeId, FORMAT, Meta, Record, SavedEntry};
use zonecast_protocol::{Raw, Tick};

use crate::support::*;

const QUIETLY: snapshot::SnapshotProgress = &|_, _, _| {};

/// A meta, two messages and `entities` entities.
fn world(entities: u64) -> Vec<SavedEntry> {
    let envelopes = (1..=2).map(|id| SavedEntry::Envelope(EnvelopeId(id), envelope(2, id * 10)));
    let entities = (1..=entities).map(|id| SavedEntry::Entity(record(id, id)));
    [SavedEntry::Meta(meta(42))].into_iter().chain(envelopes).chain(entities).collect()
}

fn bytes_of(entries: Vec<SavedEntry>) -> Result<Vec<u8>, SnapshotError> {
    let mut bytes = Vec::new();
    snapshot::write(entries.into_iter().map(Ok), &mut bytes).map(|_| bytes)
}

fn file_of(entries: Vec<SavedEntry>) -> (TempDir, PathBuf) {
    let dir = tempdir().unwrap();
    let path = dir.path().join("world.snapshot");
    save_bytes(&path, &bytes_of(entries).unwrap()).unwrap();
    (dir, path)
}

fn save_bytes(path: &Path, bytes: &[u8]) -> Result<Summary, SnapshotError> {
    snapshot::save(path, QUIETLY, |out| Ok(out.write_all(bytes)?))
}

/// The error that reading ends with.
fn refusal(bytes: &[u8]) -> Option<SnapshotError> {
    snapshot::read(bytes).last()?.err()
}

#[test]
fn a_restored_world_holds_what_its_snapshot_does() {
    let (dir, path) = file_of(world(2_000));
    let data = dir.path().join("data");
    let summary = SledStore::restore(&path, &data, QUIETLY).unwrap();
    let (game, tick) = ("meadow".into(), Tick(42));
    let expected = Summary {
        game,
        epoch: 3,
        tick,
        entities: 2_000,
        characters: 1_000,
        envelopes: 2,
        accounts: 0,
    };
    assert_eq!(summary, expected);

    let store = SledStore::open_existing(&data).unwrap();
    assert_restored(&contents(&store), &world(2_000));
    snapshot::save(&path, QUIETLY, |out| snapshot::write(store.cut(), out).map(drop)).unwrap();
    assert!(
        snapshot::read(fs::File::open(&path).unwrap()).map(Result::unwrap).eq(contents(&store))
    );
}

#[test]
fn restoring_skips_ahead_whatever_the_clock_says_and_stays_within_what_javascript_can_count() {
    let counters = |it: &Meta| [it.epoch, it.id_limit, it.account_base()];
    let year = |year: u64| Duration::from_secs((year - 1970) * 31_557_600);
    for now in [1970, 2027, 2090, 9999].map(year) {
        // A hundred starts after the snapshot, each of which crashed.
        let played_on =
            |it: Meta| Meta { epoch: it.epoch + 100, id_limit: it.id_limit + (100 << 28), ..it };
        let mut world = meta(1);
        for _ in 0..1_000 {
            let (lost, restored) = (counters(&played_on(world.clone())), world.restored(now));
            for (lost, next) in lost.into_iter().zip(counters(&restored)) {
                assert!(lost < next && next < 1 << 53, "{now:?}: {lost}, {next}");
            }
            world = restored;
        }
    }
    let [first, second] = [0, 1].map(|it| meta(1).restored(year(2027) + Duration::from_secs(it)));
    let gaps = [0, 1, 2].map(|it| counters(&second)[it] - counters(&first)[it]);
    assert_eq!(gaps, [1_000, 2_048_000, 2_048_000]);
}

#[test]
fn every_truncation_flipped_byte_and_addition_is_refused() {
    let whole = bytes_of(world(10)).unwrap();
    assert!(whole.len() > 100 && refusal(&whole).is_none());
    for at in 0..whole.len() {
        assert!(refusal(&whole[..at]).is_some(), "length {at}");
        let mut flipped = whole.clone();
        flipped[at] ^= 1 << (at % 8);
        assert!(refusal(&flipped).is_some(), "byte {at}");
    }
    assert!(matches!(refusal(&[&whole[..], &[0]].concat()), Some(SnapshotError::Damaged(_))));
}

#[test]
fn a_snapshot_that_lacks_a_whole_block_is_refused() {
    let mut bytes = bytes_of(world(4_000)).unwrap();
    let after =
        |at: usize| at + 12 + u32::from_be_bytes(bytes[at..][..4].try_into().unwrap()) as usize;
    let (second, third) = (after(12), after(after(12)));
    assert!(third < bytes.len(), "the world fits in one block");
    bytes.drain(second..third);
    assert!(matches!(refusal(&bytes), Some(SnapshotError::Damaged(_))));
}

#[test]
fn other_files_and_later_formats_are_told_from_damage() {
    assert!(matches!(refusal(b"{}"), Some(SnapshotError::NotASnapshot)));
    let mut bytes = bytes_of(world(1)).unwrap();
    bytes[8..12].copy_from_slice(&(FORMAT + 1).to_be_bytes());
    assert!(matches!(refusal(&bytes), Some(SnapshotError::NewerFormat(n)) if n == FORMAT + 1));
}

#[test]
fn only_one_whole_world_in_order_can_be_written() {
    let twice = [world(2), world(2).split_off(4)].concat();
    for entries in [Vec::new(), world(2).split_off(1), twice] {
        assert!(matches!(bytes_of(entries), Err(SnapshotError::Unwritable(_))));
    }
}

#[test]
fn a_store_that_fails_midway_leaves_no_snapshot_that_reads() {
    let failure = StoreError::io(Path::new("data"), io::Error::other("bad sector"));
    let mut bytes = Vec::new();
    let outcome = snapshot::write(world(3).into_iter().map(Ok).chain([Err(failure)]), &mut bytes);
    assert!(matches!(outcome, Err(SnapshotError::Store(_))));
    assert!(refusal(&bytes).is_some());
}

#[test]
fn a_failed_save_keeps_the_old_snapshot_and_leaves_nothing_behind() {
    let (dir, path) = file_of(world(3));
    let newer = bytes_of(world(5)).unwrap();
    assert!(matches!(save_bytes(&path, &newer[..newer.len() - 1]), Err(SnapshotError::Damaged(_))));
    assert!(
        snapshot::save(&path, QUIETLY, |_| Err(io::Error::other("connection lost").into()))
            .is_err()
    );
    assert_eq!(snapshot::verify(&path, QUIETLY).unwrap().entities, 3);
    assert_eq!(fs::read_dir(&dir).unwrap().count(), 1);
}

#[test]
fn saving_replaces_nothing_but_a_snapshot() {
    let dir = tempdir().unwrap();
    let notes = dir.path().join("notes.txt");
    fs::write(&notes, "keep this").unwrap();
    for path in [&notes, dir.path()] {
        let outcome = save_bytes(path, &bytes_of(world(1)).unwrap());
        assert!(matches!(outcome, Err(SnapshotError::WouldReplace(_))));
    }
    assert_eq!(fs::read_to_string(notes).unwrap(), "keep this");
}

#[test]
fn restoring_leaves_a_directory_that_is_not_empty_alone() {
    let (dir, path) = file_of(world(3));
    assert!(matches!(
        SledStore::restore(&path, dir.path(), QUIETLY),
        Err(SnapshotError::NotEmpty(_))
    ));
    assert_eq!(fs::read_dir(&dir).unwrap().count(), 1);
    assert_eq!(SledStore::restore(&path, tempdir().unwrap().path(), QUIETLY).unwrap().entities, 3);
}

#[test]
fn a_damaged_snapshot_restores_and_exports_nothing() {
    let (dir, path) = file_of(world(3));
    edit(&path, |bytes| bytes.push(0));
    let (data, mut lines) = (dir.path().join("data"), Vec::new());
    assert!(SledStore::restore(&path, &data, QUIETLY).is_err() && !data.exists());
    assert!(snapshot::export(&path, &mut lines, QUIETLY).is_err() && lines.is_empty());
}

#[test]
fn an_export_has_each_entity_with_its_state_and_mail_but_no_login() {
    let state = Packed::Map(vec![
        (7.into(), Packed::Binary(vec![1, 255])),
        (Packed::Array(vec![1.into(), (-2).into()]), f64::NAN.into()),
        ("big".into(), u64::MAX.into()),
    ]);
    let mut entries = world(2);
    entries[3] = SavedEntry::Entity(Record { state: Raw::of(&state), ..record(1, 0) });
    let (_dir, path) = file_of(entries);
    let mut text = Vec::new();
    snapshot::export(&path, &mut text, QUIETLY).unwrap();

    let text = String::from_utf8(text).unwrap();
    let lines: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let position = json!({ "x": 1_000, "y": -2_000, "z": 0 });
    let odd = json!({
        "id": 1, "kind": "player", "map": "glade", "position": position, "character": false,
        "state": { "7": [1, 255], "[1,-2]": null, "big": u64::MAX },
    });
    let addressee = json!({
        "id": 2, "kind": "player", "map": "glade", "position": position, "character": true,
        "state": { "gold": 2 },
        "mail": [
            { "id": 1, "from": 1, "leg": "outward", "mail": 10 },
            { "id": 2, "from": 1, "leg": "outward", "mail": 20 },
        ],
    });
    assert_eq!(lines, [odd, addressee]);
}

#[test]
fn an_export_ends_with_the_mail_to_entities_that_are_gone() {
    let mut entries = world(2);
    entries.pop();
    let (_dir, path) = file_of(entries);
    let mut text = Vec::new();
    snapshot::export(&path, &mut text, QUIETLY).unwrap();

    let last: Value =
        serde_json::from_str(String::from_utf8(text).unwrap().lines().last().unwrap()).unwrap();
    assert_eq!(
        (&last["id"], &last["kind"], &last["mail"][1]["mail"]),
        (&json!(2), &Value::Null, &json!(20))
    );
}
