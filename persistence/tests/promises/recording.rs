//! The flight recorder keeps the newest ticks that fit, and never takes the world down with it.

use std::fs;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use zonecast_maths::Random;
use zonecast_persistence::recording::{self, RecordingError, RecordingFile, RecordingWriter};
use zonecast_protocol::recorded::{Header, Keyframe, RecordedFrame, RecordedTick};
use zonecast_protocol::{Tick, TickRate};

use crate::support::edit;

fn noise(seed: u64, bytes: usize) -> Vec<u8> {
    let mut random = Random::new(&[seed]);
    (0..bytes).map(|_| random.range(0..=255) as u8).collect()
}

fn frame(tick: u64) -> RecordedFrame {
    RecordedFrame {
        tick: Tick(tick),
        time_ms: tick * 50,
        facts: Vec::new(),
        inputs: noise(tick, 100),
    }
}

/// Stands for a world, which sends a keyframe on the tick after it is asked for one.
struct World {
    recorder: RecordingWriter,
    keyframe_bytes: usize,
    wanted: bool,
}

impl World {
    fn new(dir: &Path, limit_bytes: u64, keyframe_bytes: usize) -> World {
        let (game, engine, rate) = ("test".into(), "0".into(), TickRate::default());
        let header = Header { game, engine, build: 0, epoch: 1, rate, kinds: vec![], maps: vec![] };
        World {
            recorder: RecordingWriter::new(dir.into(), limit_bytes, header),
            keyframe_bytes,
            wanted: true,
        }
    }

    fn run(&mut self, ticks: RangeInclusive<u64>) {
        for tick in ticks {
            let bytes = self.keyframe_bytes;
            let encode =
                move || Keyframe { tick: Tick(tick - 1), entities: vec![], state: noise(0, bytes) };
            let keyframe = self.wanted.then(|| Box::new(encode) as _);
            self.wanted = self.recorder.write(RecordedTick { keyframe, frame: frame(tick) });
        }
    }
}

/// The ticks that a file holds, which have to be whole and to follow its keyframe.
fn read(path: &Path) -> Result<Vec<u64>, RecordingError> {
    let Some(file) = RecordingFile::open(path)? else { return Ok(Vec::new()) };
    let Some((keyframe, frames)) = file.play()? else { return Ok(Vec::new()) };
    let ticks = frames.zip(keyframe.tick.0 + 1..).map(|(read, tick)| {
        assert_eq!(read?, frame(tick));
        Ok(tick)
    });
    ticks.collect()
}

fn files(dir: &Path) -> Vec<PathBuf> {
    recording::list(dir).unwrap()
}

fn ticks(dir: &Path) -> Vec<u64> {
    files(dir).iter().flat_map(|path| read(path).unwrap()).collect()
}

#[test]
fn the_newest_ticks_are_kept_without_a_gap_and_within_the_limit_across_restarts() {
    let (dir, limit) = (TempDir::new().unwrap(), 100_000);
    for start in [0, 1_500, 3_000] {
        let mut world = World::new(dir.path(), limit, 2_000);
        for tick in start + 1..=start + 1_500 {
            world.run(tick..=tick);
            let sizes = files(dir.path()).into_iter().map(|path| fs::metadata(path).unwrap().len());
            assert!(sizes.sum::<u64>() <= limit);
        }
    }
    let ticks = ticks(dir.path());
    assert!(ticks.len() > 550 && ticks.iter().copied().eq(ticks[0]..=4_500), "{}", ticks.len());
}

#[test]
fn keyframes_come_each_minute_unless_they_would_be_most_of_the_recording() {
    for (keyframe_bytes, expected) in [(1_000, 3), (300_000, 2), (3_000_000, 1)] {
        let dir = TempDir::new().unwrap();
        World::new(dir.path(), 100_000_000, keyframe_bytes).run(1..=3_000);
        assert_eq!((files(dir.path()).len(), ticks(dir.path()).len()), (expected, 3_000));
    }
}

#[test]
fn after_dropped_ticks_it_goes_on_from_a_new_keyframe() {
    let dir = TempDir::new().unwrap();
    let mut world = World::new(dir.path(), 1_000_000, 100);
    world.run(1..=30);
    world.run(50..=70);
    drop(world);
    assert_eq!(ticks(dir.path()), (1..=30).chain(51..=70).collect::<Vec<_>>());
}

#[test]
fn after_a_disk_error_it_tries_again_a_minute_later() {
    let parent = TempDir::new().unwrap();
    let dir = parent.path().join("recordings");
    fs::write(&dir, "in the way").unwrap();
    let mut world = World::new(&dir, 1_000_000, 100);
    world.run(1..=100);
    fs::remove_file(&dir).unwrap();
    world.run(101..=1_300);
    assert_eq!(ticks(&dir), (1_202..=1_300).collect::<Vec<_>>());
}

#[test]
fn a_keyframe_too_large_for_the_limit_deletes_nothing() {
    let dir = TempDir::new().unwrap();
    World::new(dir.path(), 100_000, 100).run(1..=100);
    World::new(dir.path(), 100_000, 99_000).run(101..=200);
    assert_eq!(ticks(dir.path()).len(), 100);
}

#[test]
fn a_file_that_was_cut_short_ends_early_and_one_that_was_changed_is_never_misread() {
    let dir = TempDir::new().unwrap();
    World::new(dir.path(), 1_000_000, 100).run(1..=60);
    let path = &files(dir.path())[0];
    let whole = fs::read(path).unwrap();
    let (mut longest, mut refused) = (0, 0);
    for at in (0..whole.len()).step_by(13) {
        fs::write(path, &whole[..at]).unwrap();
        let count = read(path).unwrap().len();
        assert!(count >= std::mem::replace(&mut longest, count));

        fs::write(path, &whole).unwrap();
        edit(path, |bytes| bytes[at] ^= 0x10);
        refused += usize::from(read(path).is_err());
    }
    // A changed length can look like the end of the file.
    assert!(longest >= 40 && refused >= whole.len() / 13 - 5, "{longest} {refused}");
}

#[test]
fn a_file_that_ends_within_its_first_bytes_is_empty_and_not_damaged() {
    let dir = TempDir::new().unwrap();
    World::new(dir.path(), 1_000_000, 100).run(1..=1);
    let path = &files(dir.path())[0];
    for length in (0..16).rev() {
        edit(path, |bytes| bytes.truncate(length));
        assert!(read(path).unwrap().is_empty(), "length {length}");
    }
}

#[test]
fn a_tick_that_does_not_follow_the_last_is_damage() {
    let dir = TempDir::new().unwrap();
    let keyframe = Keyframe { tick: Tick(7), entities: vec![], state: vec![] };
    let recorded = RecordedTick { keyframe: Some(Box::new(|| keyframe)), frame: frame(1) };
    World::new(dir.path(), 1_000_000, 100).recorder.write(recorded);
    let error = read(&files(dir.path())[0]).unwrap_err();
    assert!(error.to_string().contains("tick 1 comes after tick 7"), "{error}");
}
