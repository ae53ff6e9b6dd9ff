//! A world's own snapshots.

use std::cell::RefCell;
use std::fs;

use tempfile::TempDir;
use zonecast_persistence::snapshot::{SnapshotDir, SnapshotProgress, SnapshotStage};
use zonecast_persistence::{Cut, StoreError};
use zonecast_protocol::saved::SavedEntry;
use zonecast_protocol::{EntityId, Tick};

use crate::support::{edit, meta, record};

const QUIETLY: SnapshotProgress = &|_, _, _| {};

fn cut(tick: u64) -> Cut {
    let records = (1..5_000).map(|id| SavedEntry::Entity(record(id, id)));
    Box::new([SavedEntry::Meta(meta(tick))].into_iter().chain(records).map(Ok))
}

fn names(snapshots: &SnapshotDir) -> Vec<String> {
    let name =
        |file: std::io::Result<fs::DirEntry>| file.unwrap().file_name().into_string().unwrap();
    let mut names: Vec<_> = fs::read_dir(&snapshots.0).unwrap().map(name).collect();
    names.sort();
    names
}

#[test]
fn only_scheduled_snapshots_are_deleted_and_only_for_a_whole_new_one() {
    let dir = TempDir::new().unwrap();
    let snapshots = SnapshotDir(dir.path().join("snapshots"));
    snapshots.keep("migration", cut(1), QUIETLY).unwrap();
    for name in ["mine.snapshot", ".snapshot-half"] {
        fs::write(snapshots.0.join(name), "").unwrap();
    }
    // The labels are the time of day, which may go back.
    for label in ["c", "b", "a"] {
        snapshots.rotate(label, 2, cut(2), QUIETLY).unwrap();
    }
    let failing = cut(3).chain([Err(StoreError::NoRecord(EntityId(1)))]);
    snapshots.rotate("d", 1, Box::new(failing), QUIETLY).unwrap_err();
    snapshots.sweep().unwrap();
    let expected = ["000001-migration", "000003-b-scheduled", "000004-a-scheduled", "mine"];
    assert_eq!(names(&snapshots), expected.map(|name| format!("{name}.snapshot")));
}

#[test]
fn a_world_that_starts_does_not_sweep_away_a_snapshot_that_another_is_taking() {
    let dir = TempDir::new().unwrap();
    let (taker, starter) = (SnapshotDir(dir.path().into()), SnapshotDir(dir.path().into()));
    taker.keep("x", Box::new(cut(1).inspect(move |_| starter.sweep().unwrap())), QUIETLY).unwrap();
    assert_eq!(names(&taker), ["000001-x.snapshot"]);
}

#[test]
fn the_newest_good_snapshot_is_found_behind_a_damaged_one() {
    let dir = TempDir::new().unwrap();
    let snapshots = SnapshotDir(dir.path().into());
    assert!(snapshots.newest_good().unwrap().is_none());
    let paths = [1, 2, 3].map(|tick| snapshots.keep("x", cut(tick), QUIETLY).unwrap().0);
    edit(&paths[2], |bytes| bytes[500] ^= 1);
    let (path, summary) = snapshots.newest_good().unwrap().unwrap();
    assert_eq!((&path, summary.tick), (&paths[1], Tick(2)));
}

#[test]
fn progress_runs_to_the_end_of_each_pass() {
    let (dir, told) = (TempDir::new().unwrap(), RefCell::new(Vec::new()));
    let progress = |stage, done, total| told.borrow_mut().push((stage, done, total));
    let (path, _) = SnapshotDir(dir.path().into()).keep("x", cut(1), &progress).unwrap();
    let (size, told) = (fs::metadata(path).unwrap().len(), told.into_inner());
    let passes: Vec<_> = told.chunk_by(|a, b| a.0 == b.0).collect();
    assert!(passes.iter().all(|pass| pass.len() > 1 && pass.is_sorted_by_key(|step| step.1)));
    let ends: Vec<_> = passes.iter().map(|pass| pass[pass.len() - 1]).collect();
    assert_eq!(
        ends,
        [(SnapshotStage::Writing, size, None), (SnapshotStage::Checking, size, Some(size))]
    );
}
