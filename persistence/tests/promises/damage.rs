//! A store that was killed opens. Damage to sled mends itself, and damage to the journal is refused and can be recovered from.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::{TempDir, tempdir};
use zonecast_maths::Random;
use zonecast_persistence::snapshot::SnapshotDir;
use zonecast_persistence::{JournalLimits, Recovery, SledStore, Store, StoreError};
use zonecast_protocol::Tick;
use zonecast_protocol::saved::SavedEntry;

use crate::support::*;

const LAST_TICK: u64 = 29;

/// A closed store, with a snapshot of tick 9.
struct Saved {
    dir: TempDir,
    /// What it held after each tick.
    history: Vec<Model>,
}

fn journal_files(dir: &Path, extension: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(dir.join("journal")).unwrap().map(|file| file.unwrap().path());
    let mut paths = Vec::from_iter(paths.filter(|it| it.extension().unwrap() == extension));
    paths.sort();
    paths
}

fn snapshots(dir: &Path) -> SnapshotDir {
    SnapshotDir(dir.join("snapshots"))
}

/// All that a store holds. As a server does, it opens again if reading finds damage.
fn read(dir: &Path) -> Result<Vec<SavedEntry>, StoreError> {
    let once = || SledStore::open(dir)?.cut().collect::<Result<_, _>>();
    once().or_else(|_| once())
}

impl Saved {
    /// Runs three times, so that sled has both a table of pages and a log to replay after it, and the last file of
    /// the journal has ten commits.
    fn new() -> Saved {
        let (dir, mut model, mut history) = (tempdir().unwrap(), Model::default(), Vec::new());
        let random = &mut Random::new(&[0]);
        for (run, checkpoint_bytes) in [(0, 1), (1, 1), (2, u64::MAX)] {
            let limits = JournalLimits { checkpoint_bytes, kept_for: Duration::MAX };
            let store = SledStore::open(dir.path()).unwrap().with_limits(limits);
            for tick in run * 10..run * 10 + 10 {
                let commit = random_commit(random, tick, 40, 15);
                model.commit(&store, model.stir(commit, 50, random));
                store.finish_checkpoint();
                history.push(model.clone());
            }
            if run == 0 {
                snapshots(dir.path()).keep("test", store.cut(), &|_, _, _| {}).unwrap();
            }
        }
        Saved { dir, history }
    }

    fn harmed(&self, harm: impl FnOnce(&Path)) -> TempDir {
        let copy = tempdir().unwrap();
        copy_dir(self.dir.path(), copy.path());
        harm(copy.path());
        copy
    }

    fn at(&self, tick: u64) -> Vec<SavedEntry> {
        self.history[tick as usize].entries()
    }

    #[track_caller]
    fn assert_whole_after(&self, what: &str, harm: impl FnOnce(&Path)) {
        let found =
            read(self.harmed(harm).path()).unwrap_or_else(|error| panic!("{what}: {error}"));
        assert!(found == self.at(LAST_TICK), "{what}");
    }

    /// Checks that a copy is refused after `harm`, and that recovering it does what it said it would.
    #[track_caller]
    fn recover_after(&self, harm: impl FnOnce(&Path)) -> Recovery {
        let copy = self.harmed(harm);
        let dir = copy.path();
        assert!(matches!(read(dir), Err(StoreError::Damaged { .. })));
        let plan = Recovery::plan(dir, &snapshots(dir)).unwrap().unwrap();
        let (done, kept) = Recovery::run(dir, &snapshots(dir), &|_, _, _| {}).unwrap();
        assert_eq!(
            (done.tick, done.is_whole, done.last_tick),
            (plan.tick, plan.is_whole, Some(Tick(LAST_TICK)))
        );
        assert!(kept.join("seal").exists());
        match done.is_whole {
            true => assert!(read(dir).unwrap() == self.at(LAST_TICK)),
            false => assert_restored(&read(dir).unwrap(), &self.at(done.tick.0)),
        }
        done
    }

    /// The length of sled's file, less the filler at its end.
    fn used_bytes(&self) -> usize {
        let log = fs::read(self.dir.path().join("sled/db")).unwrap();
        log.windows(6).rposition(|bytes| bytes == b"meadow").unwrap()
    }
}

#[test]
fn sled_mends_itself_when_it_is_cut_short_or_has_a_byte_flipped() {
    let (saved, mut random) = (Saved::new(), Random::new(&[0]));
    let used_bytes = saved.used_bytes();
    for length in (0..10).map(|step| used_bytes * step / 9) {
        let truncate = |dir: &Path| edit(&dir.join("sled/db"), |log| log.truncate(length));
        saved.assert_whole_after(&format!("length {length}"), truncate);
    }
    for _ in 0..60 {
        let (at, bits) = (below(&mut random, used_bytes), random.range(1..=255) as u8);
        let flip = |dir: &Path| edit(&dir.join("sled/db"), |log| log[at] ^= bits);
        saved.assert_whole_after(&format!("byte {at} ^ {bits}"), flip);
    }
}

#[test]
fn a_store_needs_nothing_but_its_journal() {
    let saved = Saved::new();
    for file in ["seal", "sled/db", "sled/stamp"] {
        saved.assert_whole_after(file, |dir| fs::remove_file(dir.join(file)).unwrap());
        saved.assert_whole_after(file, |dir| edit(&dir.join(file), |bytes| bytes[13] ^= 2));
    }
    saved.assert_whole_after("sled", |dir| fs::remove_dir_all(dir.join("sled")).unwrap());
}

#[test]
fn an_older_sled_is_brought_up_to_date() {
    let (mut saved, backup) = (Saved::new(), tempdir().unwrap());
    copy_dir(&saved.dir.path().join("sled"), backup.path());
    (1..3).for_each(|seed| play(saved.dir.path(), &mut saved.history[LAST_TICK as usize], seed));
    saved.assert_whole_after("older", |dir| {
        fs::remove_dir_all(dir.join("sled")).unwrap();
        copy_dir(backup.path(), &dir.join("sled"));
    });
}

#[test]
fn a_commit_that_is_torn_is_lost_alone_and_one_that_is_only_unsealed_is_kept() {
    let saved = Saved::new();
    let (later, mut model) = (saved.harmed(|_| {}), saved.history[LAST_TICK as usize].clone());
    model.commit(
        &SledStore::open(later.path()).unwrap(),
        saving(99, (0..40).map(|id| record(id, 99))),
    );
    fs::copy(saved.dir.path().join("seal"), later.path().join("seal")).unwrap();
    assert!(read(later.path()).unwrap() == model.entries());

    let file = journal_files(later.path(), "journal").pop().unwrap();
    for _ in 0..6 {
        edit(&file, |bytes| bytes.truncate(bytes.len() - 1_500));
        assert!(read(later.path()).unwrap() == saved.at(LAST_TICK));
    }
}

#[test]
fn a_seal_that_a_power_cut_has_left_behind_does_not_make_a_recovery_look_whole() {
    let saved = Saved::new();
    let (later, mut model) = (saved.harmed(|_| {}), saved.history[LAST_TICK as usize].clone());
    let dir = later.path();
    for tick in [98, 99] {
        model.commit(&SledStore::open(dir).unwrap(), saving(tick, [record(1, tick)]));
    }
    fs::copy(saved.dir.path().join("seal"), dir.join("seal")).unwrap();
    fs::remove_dir_all(dir.join("sled")).unwrap();
    fs::remove_file(journal_files(dir, "journal").iter().nth_back(1).unwrap()).unwrap();
    assert!(matches!(read(dir), Err(StoreError::Damaged { .. })));
    let plan = Recovery::plan(dir, &snapshots(dir)).unwrap().unwrap().to_string();
    assert!(plan.contains("to tick 29. That loses whatever was saved after that tick"), "{plan}");
}

#[test]
fn a_journal_that_is_cut_short_or_has_a_byte_flipped_is_recovered_as_far_as_it_is_whole() {
    let saved = Saved::new();
    let harm = |change: fn(&mut Vec<u8>)| {
        move |dir: &Path| edit(&journal_files(dir, "journal").pop().unwrap(), change)
    };
    let cut = saved.recover_after(harm(|bytes| _ = bytes.pop()));
    assert!(
        cut.to_string().contains("to tick 28. That loses ticks 29 to 29, which is 0.05 s"),
        "{cut}"
    );
    let flipped =
        saved.recover_after(harm(|bytes| *bytes.iter_mut().nth_back(20_000).unwrap() ^= 1));
    assert!((20..28).contains(&flipped.tick.0), "{flipped}");
}

#[test]
fn wherever_the_journal_ends_positions_and_timers_are_those_of_that_tick() {
    let saved = Saved::new();
    let names = |extension| {
        let paths = journal_files(saved.dir.path(), extension).into_iter();
        Vec::from_iter(paths.map(|it| it.file_stem().unwrap().to_owned()))
    };
    let base = names("base").pop().unwrap();
    let since_base = Vec::from_iter(names("journal").into_iter().filter(|it| *it >= base));
    assert!(since_base.len() >= 2, "{since_base:?}");
    for name in since_base {
        // In its first frame, and then in its last.
        for at in [|_| 20, |length| length - 20] {
            let recovery = saved.recover_after(|dir| {
                fs::remove_dir_all(dir.join("sled")).unwrap();
                fs::remove_dir_all(dir.join("snapshots")).unwrap();
                let path = dir.join("journal").join(&name).with_extension("journal");
                edit(&path, |bytes| {
                    let at: usize = at(bytes.len());
                    bytes[at] ^= 1;
                });
            });
            assert!(!recovery.is_whole);
        }
    }
}

#[test]
fn a_run_replaces_a_damaged_base_while_sled_is_sound() {
    let saved = Saved::new();
    let mut model = saved.history[LAST_TICK as usize].clone();
    let copy = saved.harmed(|dir| {
        edit(&journal_files(dir, "base").pop().unwrap(), |bytes| {
            // So large that no new one is due.
            bytes.resize(8 << 20, 0);
            bytes[40] ^= 1;
        });
    });
    model.commit(&SledStore::open(copy.path()).unwrap(), saving(99, [record(1, 99)]));
    fs::remove_dir_all(copy.path().join("sled")).unwrap();
    assert!(read(copy.path()).unwrap() == model.entries());
    assert!(
        Recovery::plan(copy.path(), &snapshots(copy.path())).unwrap().unwrap().needs_no_snapshot()
    );
}

#[test]
fn with_sled_and_the_base_both_gone_a_snapshot_and_the_journal_since_lose_nothing() {
    let recovery = Saved::new().recover_after(|dir| {
        fs::remove_dir_all(dir.join("sled")).unwrap();
        edit(&journal_files(dir, "base").pop().unwrap(), |bytes| bytes[40] ^= 1);
    });
    assert!(
        recovery
            .to_string()
            .ends_with("test.snapshot and the journal since, to tick 29. That loses nothing")
    );
}

#[test]
fn a_store_without_its_journal_goes_back_to_its_snapshot() {
    let recovery =
        Saved::new().recover_after(|dir| fs::remove_dir_all(dir.join("journal")).unwrap());
    assert!(recovery.to_string().contains("to tick 9. That loses ticks 10 to 29"), "{recovery}");
}

#[test]
fn a_recovery_that_was_interrupted_is_finished_by_the_next_and_a_sound_store_is_left_alone() {
    let saved = Saved::new();
    let recover = |dir: &Path| Recovery::run(dir, &snapshots(dir), &|_, _, _| {});
    assert!(recover(saved.dir.path()).unwrap_err().to_string().contains("nothing to recover"));
    let copy = saved.harmed(|dir| {
        fs::create_dir(dir.join("1.damaged")).unwrap();
        fs::write(dir.join("restoring"), "").unwrap();
        fs::rename(dir.join("seal"), dir.join("1.damaged/seal")).unwrap();
    });
    assert!(matches!(read(copy.path()), Err(StoreError::UnfinishedRestore(_))));
    assert!(
        recover(copy.path()).unwrap().0.is_whole
            && read(copy.path()).unwrap() == saved.at(LAST_TICK)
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
