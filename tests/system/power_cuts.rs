//! Bots give and trade while the world's machine loses power. The world runs under strace and is killed at a
//! random write, and its files are then replaced by what a disk could have kept of them. `CUTS=1000` asks for
//! more cuts, and `SEED=2` for other choices. Threads and timing differ between runs, whatever the seed.

#![cfg(target_os = "linux")]

mod disk;
mod trace;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, thread};

use zonecast::Random;
use zonecast_persistence::recording::{self, RecordingFile};
use zonecast_persistence::snapshot::{self, SnapshotDir};

use self::disk::Disk;
use self::trace::{Call, TracedProcess};
use crate::harness::trading::{TradingBots, assert_conserved, setting};
use crate::harness::{Port, Server, Signal, Site, TIMEOUT, WHOLE_MACHINE};

const BOTS: u64 = 12;
/// Nine small zones, and frequent snapshots.
const FLAGS: &str = "--map blank:48 --set world.zone_size_m=16 --set snapshot.interval_s=1 \
                     --set snapshot.keep=2";
/// What makes the store's checkpoints frequent.
const STORE_FLAGS: &str = "--set store.journal_kb=8";
/// The end of the path of the file whose sync makes a commit durable.
const COMMIT_FILE: &str = ".journal";

/// The kinds of file, each by a part of its path. The first that fits counts.
const KINDS: [&str; 7] =
    [".journal", ".base", "journal/", "sled/", "seal", "snapshots/", "recordings/"];
/// If the chosen kind of file is not written for this long, any write will do.
const PATIENCE: Duration = Duration::from_millis(1_500);
/// The bots' log is up to this far behind, so at first it tells of the world's previous run.
const LOG_DELAY: Duration = Duration::from_millis(120);

#[derive(Debug, Default)]
struct Counts(BTreeMap<String, u64>);

impl Counts {
    fn add(&mut self, what: &str) {
        self.add_many(what, 1);
    }

    fn add_many(&mut self, what: &str, count: u64) {
        *self.0.entry(what.into()).or_default() += count;
    }
}

fn pick<'a, T>(choices: &'a [T], random: &mut Random) -> &'a T {
    &choices[random.range(0..=choices.len() as i32 - 1) as usize]
}

fn kind_of(path: &Path) -> &'static str {
    KINDS.into_iter().find(|kind| path.to_string_lossy().contains(kind)).unwrap_or("another file")
}

/// One world with its gateway and bots. An `Err` is a promise that the server broke, and a panic is the rig's fault.
struct Rig {
    bots: TradingBots,
    _gateway: Server,
    world: TracedProcess,
    disk: Disk,
    root: PathBuf,
    /// Whether the syncs of [`COMMIT_FILE`] count for nothing.
    ignores_commit_syncs: bool,
    random: Random,
    counts: Counts,
    link: Port,
    site: Site,
}

fn world_flags(link: &Port, root: &Path) -> String {
    format!("--listen {link} --data {}/data {FLAGS} {STORE_FLAGS}", root.display())
}

fn start_world(site: &Site, link: &Port, root: &Path) -> TracedProcess {
    TracedProcess::spawn(&site.command(&format!("world {}", world_flags(link, root))), root)
}

impl Rig {
    fn new(seed: u64, ignores_commit_syncs: bool) -> Rig {
        let (site, link) = (Site::new(), Port::reserve());
        fs::create_dir_all(site.path("torn/recordings")).unwrap();
        fs::create_dir(site.path("disk")).unwrap();
        let root = site.path("disk").canonicalize().unwrap();
        let (disk, mut world) = (Disk::of(&root), start_world(&site, &link, &root));
        world.process.wait_for("Gateways connect to ");
        let _gateway = site.gateway(&link, "");
        let bots = TradingBots::start(&site, &_gateway, BOTS, seed);
        let (random, counts) = (Random::new(&[seed]), Counts::default());
        Rig { bots, _gateway, world, disk, root, ignores_commit_syncs, random, counts, link, site }
    }

    fn run(mut self, cuts: u64) -> Result<Counts, String> {
        let mut made = 0;
        while made < cuts {
            let moment =
                self.wait_for_a_write().map_err(|it| format!("after {made} cuts, {it}"))?;
            let rest = self.world.kill();
            self.apply(rest);
            self.disk.assert_complete();
            self.note_rebuild(&self.world.process.log());
            // After a plain kill, what was not synced can still be lost to the next cut.
            if self.random.chance(17) {
                self.counts.add("plain kills");
            } else {
                made += 1;
                self.counts.add(&format!("cuts {moment}"));
                self.disk.cut_power(&mut self.random, &mut self.counts);
                self.check_snapshots()?;
                self.set_recordings_aside();
            }
            if made < cuts {
                self.world = start_world(&self.site, &self.link, &self.root);
            }
        }
        self.finish()
    }

    fn apply(&mut self, calls: Vec<(PathBuf, Call)>) {
        for (path, call) in calls {
            let is_ignored = self.ignores_commit_syncs
                && matches!(call, Call::SyncEnded { .. })
                && path.to_string_lossy().ends_with(COMMIT_FILE);
            if !is_ignored {
                self.disk.apply(&path, call);
            }
        }
    }

    fn note_rebuild(&mut self, log: &str) {
        self.counts.add_many("starts that were rebuilding", log.contains("rebuilding").into());
    }

    fn acknowledged(&mut self) -> Result<u64, String> {
        match self.bots.0.is_running() {
            true => Ok(self.bots.so_far("acknowledged")),
            false => Err(format!("the bots gave up: {}", self.bots.0.last_line())),
        }
    }

    /// Returns on seeing a write that is chosen at random, and says which it was.
    fn wait_for_a_write(&mut self) -> Result<String, String> {
        let (started, is_early) = (Instant::now(), self.random.chance(20));
        let kind = *pick(&KINDS, &mut self.random);
        let mut to_skip = self.random.range(0..=if is_early { 15 } else { 1 });
        // Unless the cut is early, it waits until this run of the world has acknowledged something.
        let (mut before, mut ready_at) = (None, is_early.then_some(started));
        loop {
            let calls = self.world.new_calls();
            let written: Vec<_> =
                calls.iter().filter(|it| it.1.is_change()).map(|it| kind_of(&it.0)).collect();
            self.apply(calls);
            if let Some(ready_at) = ready_at {
                let takes_any = is_early || ready_at.elapsed() > PATIENCE;
                for written in written.into_iter().filter(|&it| takes_any || it == kind) {
                    to_skip -= 1;
                    if to_skip < 0 {
                        let is_open = self.world.process.stdout().contains("Gateways connect");
                        let phase = if is_open { "in play" } else { "while starting" };
                        return Ok(format!("{phase}, at {written}"));
                    }
                }
            } else if started.elapsed() > LOG_DELAY {
                let now = self.acknowledged()?;
                ready_at = (now > *before.get_or_insert(now)).then(Instant::now);
            }
            if !self.world.process.is_running() {
                return Err(format!("the world stopped: {}", self.world.process.log()));
            } else if started.elapsed() > TIMEOUT {
                return Err(format!("play did not go on: {}", self.world.process.log()));
            }
            thread::sleep(Duration::from_millis(if ready_at.is_some() { 1 } else { 20 }));
        }
    }

    fn check_snapshots(&mut self) -> Result<(), String> {
        for path in SnapshotDir(self.root.join("data/snapshots")).list().unwrap() {
            snapshot::verify(&path, &|_, _, _| {}).map_err(|error| format!("{path:?}: {error}"))?;
            self.counts.add("snapshots verified");
        }
        Ok(())
    }

    /// Moves all but the newest recording to where they are verified at the end, so that cuts do not get slower.
    fn set_recordings_aside(&mut self) {
        let files = recording::list(&self.root.join("data/recordings")).unwrap();
        for (age, path) in files.iter().rev().enumerate() {
            fs::copy(path, self.site.path("torn/recordings").join(path.file_name().unwrap()))
                .unwrap();
            if age > 0 {
                fs::remove_file(path).unwrap();
            }
        }
        self.disk = Disk::of(&self.root);
    }

    fn finish(mut self) -> Result<Counts, String> {
        let mut world = self.site.run(&format!("world {}", world_flags(&self.link, &self.root)));
        let (started, before) = (Instant::now(), self.acknowledged()?);
        while self.acknowledged()? < before + BOTS {
            if !world.is_running() || started.elapsed() > TIMEOUT {
                return Err(format!("play did not go on: {}", world.log()));
            }
            thread::sleep(Duration::from_millis(20));
        }
        self.note_rebuild(&world.log());
        self.bots.0.signal("TERM");
        if !self.bots.0.wait().success() {
            return Err(format!("the bots failed: {}", self.bots.0.last_line()));
        }
        let report = self.bots.0.json();
        for figure in ["acknowledged", "gifts", "trades", "lost", "surplus", "lost_items"] {
            self.counts.add_many(&format!("bots: {figure}"), report[figure].as_u64().unwrap());
        }
        world.stop(Signal::Terminate);
        assert_conserved(&self.site.export("disk/data", "world.snap"), BOTS);

        self.check_recordings();
        Ok(self.counts)
    }

    /// Each must read to its end without an error, as the viewer reads it, and all that is read must replay.
    fn check_recordings(&mut self) {
        let mut ticks = 0;
        for path in recording::list(&self.site.path("torn/recordings")).unwrap() {
            let file = RecordingFile::open(&path).unwrap().expect("it has its label");
            let (_, frames) = file.play().unwrap().expect("it has its keyframe");
            ticks += frames.collect::<Result<Vec<_>, _>>().unwrap().len() as u64;
        }
        // The ticks of a recording are not synced, so a few cuts may leave none.
        if ticks > 0 {
            let replay = self.site.run("replay verify --data torn --json").succeeds();
            assert_eq!(replay.json()["ticks"], ticks);
            let torn = replay.log().matches("power cut").count();
            self.counts.add_many("recordings with a torn end", torn as u64);
        }
        self.counts.add_many("recorded ticks replayed", ticks);
    }
}

#[test]
fn after_a_power_cut_the_world_opens_by_itself_with_every_acknowledged_transfer() {
    let _alone = WHOLE_MACHINE.blocking_lock();
    let (cuts, seed, started) = (setting("CUTS", 15), setting("SEED", 1), Instant::now());
    // A rig mostly waits.
    let cores = thread::available_parallelism().unwrap().get() as u64;
    let rigs = setting("RIGS", (cuts / 5).clamp(1, 3 * cores));
    println!("seed {seed}");
    let rigs = (0..rigs).map(|rig| {
        thread::spawn(move || Rig::new(seed * 1_000 + rig, false).run((cuts + rig) / rigs))
    });
    // All have ended before any fails the test, so that no process is left.
    let outcomes: Vec<_> = Vec::from_iter(rigs).into_iter().map(|rig| rig.join()).collect();
    let (mut total, mut broken) = (Counts::default(), Vec::new());
    for outcome in outcomes {
        match outcome.unwrap() {
            Ok(counts) => counts.0.iter().for_each(|(what, &count)| total.add_many(what, count)),
            Err(cause) => broken.push(cause),
        }
    }
    assert!(broken.is_empty(), "{}", broken.join("\n"));
    println!("{cuts} power cuts in {:.1?}", started.elapsed());
    total.0.iter().for_each(|(what, count)| println!("{count:>9} {what}"));
    for figure in ["bots: lost", "bots: surplus", "bots: lost_items"] {
        assert_eq!(total.0[figure], 0, "{figure}");
    }
    assert!(total.0["bots: acknowledged"] > cuts);
}

#[test]
fn the_rig_notices_when_commits_are_not_synced() {
    let _alone = WHOLE_MACHINE.blocking_lock();
    // It ends at the first cut that does harm, which about one in four does.
    let broken = Rig::new(setting("SEED", 1), true).run(80).expect_err("nothing was noticed");
    println!("{broken}");
}
