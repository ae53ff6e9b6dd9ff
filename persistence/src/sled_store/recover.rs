//! Brings back a store that cannot mend itself, from the best copy of its world and the journal since.

use std::fmt;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use zonecast_protocol::saved::{Meta, SavedEntry};
use zonecast_protocol::{Tick, TickRate, pack};

use super::directory::{DirectoryLock, JOURNAL, RESTORING, SEAL, SLED};
use super::fault::{Fault, guard};
use super::journal_files::{BASE, COMMITS, FrameReader, Replayed, read_base, replay};
use super::restore::{copy, fill};
use super::seal::Seal;
use super::table::SledTable;
use super::{SledStore, deltas::Deltas};
use crate::StoreError;
use crate::encoding::item::Key;
use crate::snapshot::{self, SnapshotDir, SnapshotError, SnapshotProgress};
use crate::system::{files, unix_time};

/// The extension of the folder that keeps a damaged store.
const DAMAGED: &str = "damaged";

/// The best that can be made of a damaged store.
#[derive(Clone, Debug)]
pub struct Recovery {
    /// The snapshot that it starts from, or the journal's own base.
    pub source: PathBuf,
    /// The tick that the journal brings that to.
    pub tick: Tick,
    /// The tick of the last commit that the store made, if that is known.
    pub last_tick: Option<Tick>,
    /// Whether it has that commit.
    pub is_whole: bool,
    /// What those ticks count at.
    rate: TickRate,
    epoch: u64,
    /// The commit from which the journal is replayed, if it is.
    from: Option<u64>,
}

fn age(meta: &Meta) -> (u64, Tick) {
    (meta.epoch, meta.tick)
}

/// Goes on from "it is brought back".
impl fmt::Display for Recovery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (tick, journal) =
            (self.tick, if self.from.is_some() { " and the journal since" } else { "" });
        write!(f, "from {}{journal}, to tick {tick}. That loses ", self.source.display())?;
        match self.last_tick.filter(|&last| last > tick) {
            _ if self.is_whole => return f.write_str("nothing"),
            Some(last) => {
                let seconds = self.rate.period().as_secs_f64() * last.since(tick) as f64;
                write!(f, "ticks {} to {last}, which is {seconds:.2} s of play", tick + 1)?
            }
            None => f.write_str("whatever was saved after that tick")?,
        }
        f.write_str("; `replay history` shows what a player did then")
    }
}

impl Recovery {
    /// Whether it starts from the journal's own base.
    pub fn needs_no_snapshot(&self) -> bool {
        self.source.extension().is_some_and(|it| it == BASE)
    }

    /// What [`Recovery::run`] would do with the store in `dir`. `None` if there is nothing to start from.
    pub fn plan(dir: &Path, snapshots: &SnapshotDir) -> Result<Option<Recovery>, StoreError> {
        guard(dir, || {
            let journal = dir.join(JOURNAL);
            let (mut starts, mut newest) = (Vec::new(), 0);
            for (commit, path) in files::numbered(&journal, COMMITS)? {
                newest = commit;
                let first =
                    FrameReader::open(&path)?.map(|mut it| it.read()).transpose()?.flatten();
                starts.extend(first.map(|it| (commit, it.meta())));
            }
            // It is not synced, so a power cut may have left it behind the journal.
            let seal = Seal::read(dir)?.filter(|it| it.digest.commits >= newest);
            let mut candidates = Vec::new();
            for (commit, path) in files::numbered(&journal, BASE)? {
                let base = read_base(&path, |_| Ok(())).ok();
                candidates.extend(base.map(|it| (path, it.meta, Some(commit))));
            }
            if let Some((path, _)) = snapshots.newest_good()?
                && let Some(Ok(SavedEntry::Meta(meta))) = snapshot::read(File::open(&path)?).next()
            {
                // Replaying from too early does no harm, since a change is a whole entry. A migration's commits all have one age.
                let is_earlier = |it: &Meta| it.seed == meta.seed && age(it) < age(&meta);
                let earlier =
                    starts.iter().rfind(|(_, start)| start.as_ref().is_none_or(is_earlier));
                let same = starts.iter().find(|(_, start)| start.as_ref() == Some(&meta));
                candidates.push((path, Some(meta), earlier.or(same).map(|it| it.0)));
            }
            let mut plans = Vec::new();
            for (source, own, from) in candidates {
                let reached =
                    from.map(|it| replay(&journal, it, |_| Ok(()))).transpose()?.flatten();
                let is_later = |meta: &Meta| {
                    own.as_ref().is_none_or(|own| meta.seed == own.seed && age(meta) >= age(own))
                };
                let reached =
                    reached.and_then(|it| Some((it.meta.filter(is_later)?, it.digest.commits)));
                let is_whole = reached
                    .as_ref()
                    .zip(seal)
                    .is_some_and(|(it, seal)| it.1 >= seal.digest.commits);
                let from = from.filter(|_| reached.is_some());
                let Some(Meta { epoch, tick, rate, .. }) = reached.map(|it| it.0).or(own) else {
                    continue;
                };
                let last_tick = seal.and_then(|it| it.tick);
                plans.push(Recovery { source, tick, last_tick, is_whole, rate, epoch, from });
            }
            Ok(plans
                .into_iter()
                .max_by_key(|it| (it.is_whole, it.epoch, it.tick, it.needs_no_snapshot())))
        })
    }

    /// Replaces the damaged store in `dir`, and also returns the folder that it is kept in. If this is interrupted,
    /// the directory refuses to open until it is run again.
    pub fn run(
        dir: &Path,
        snapshots: &SnapshotDir,
        progress: SnapshotProgress,
    ) -> Result<(Recovery, PathBuf), SnapshotError> {
        let refuse = |why: String| SnapshotError::Unrecoverable(why);
        let no_source = || {
            refuse(format!(
                "neither its journal nor {} has a good copy of the world",
                snapshots.0.display()
            ))
        };
        let is_resumed = match SledStore::open_existing(dir) {
            Ok(_) => return Err(refuse("it opens whole, so there is nothing to recover".into())),
            Err(StoreError::Damaged { .. }) => false,
            Err(StoreError::UnfinishedRestore(_)) => true,
            Err(error) => return Err(error.into()),
        };
        let _lock = DirectoryLock::on(dir)?;
        if !is_resumed {
            Recovery::plan(dir, snapshots)?.ok_or_else(no_source)?;
        }
        let kept = guard(dir, || set_aside(dir, is_resumed))?;
        let recovery = Recovery::plan(&kept, snapshots)?.ok_or_else(no_source)?;
        fill(dir, |table| recovery.write(&kept.join(JOURNAL), table, progress))?;
        Ok((recovery, kept))
    }

    fn write(
        &self,
        journal: &Path,
        table: &SledTable,
        progress: SnapshotProgress,
    ) -> Result<Deltas, Fault> {
        let start = if self.needs_no_snapshot() {
            read_base(&self.source, |page| table.set_all(page))?
        } else {
            copy(snapshot::read_with_progress(&File::open(&self.source)?, progress)?, table)?;
            Replayed::default()
        };
        let replayed =
            self.from.map(|from| replay(journal, from, |changes| table.set_all(changes)));
        let later = replayed.transpose()?.flatten().filter(|it| it.digest != start.digest);
        let deltas = later.unwrap_or(start).deltas;
        if !self.is_whole {
            let meta = table.get(Key::META)?.and_then(|it| pack::decode::<Meta>(&it).ok());
            let restored = meta.map(|it| pack::encode(&it.restored(unix_time())).into());
            table.set_all(vec![(Key::META, restored)])?;
        }
        Ok(deltas)
    }
}

/// Moves the store into a folder of its own, or finishes doing that.
fn set_aside(dir: &Path, is_resumed: bool) -> Result<PathBuf, Fault> {
    let last = files::numbered(dir, DAMAGED)?.last().map_or(0, |it| it.0);
    let kept = dir.join(format!("{}.{DAMAGED}", (last + u64::from(!is_resumed)).max(1)));
    files::create_dir(&kept)?;
    File::create(dir.join(RESTORING))?;
    files::sync_dir(dir)?;
    // Once this is there, whatever is in `dir` is the unfinished replacement.
    let moved = kept.join("moved");
    if !moved.try_exists()? {
        for name in [SEAL, JOURNAL, SLED] {
            if dir.join(name).try_exists()? {
                fs::rename(dir.join(name), kept.join(name))?;
            }
        }
        [dir, &kept].into_iter().try_for_each(files::sync_dir)?;
        File::create(moved)?;
        files::sync_dir(&kept)?;
    }
    Ok(kept)
}
