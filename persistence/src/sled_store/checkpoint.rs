//! A checkpoint brings sled up to one commit, and then shrinks the journal. It runs beside later commits.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::{Duration, UNIX_EPOCH};

use super::directory::JOURNAL;
use super::fault::Fault;
use super::journal_files::{
    self, BASE, COMMITS, Frame, FrameReader, FrameWriter, read_base, replay, unless_damaged,
};
use super::overlay::Overlay;
use super::seal::Digest;
use super::table::{SledTable, index_keys};
use super::view::View;
use crate::system::{files, lock, unix_time};

/// How large a store lets its journal grow.
#[derive(Clone, Copy, Debug)]
pub struct JournalLimits {
    /// A checkpoint is made once the commits since the last take this much.
    pub checkpoint_bytes: u64,
    /// How far back it goes at least, so that a snapshot of that age can be brought up to date.
    pub kept_for: Duration,
}

impl Default for JournalLimits {
    fn default() -> JournalLimits {
        JournalLimits { checkpoint_bytes: 16 << 20, kept_for: Duration::ZERO }
    }
}

pub struct Checkpoint {
    /// The commit of the last one.
    pub from: u64,
    /// The first frame of the file that starts at this one's.
    pub first: Frame,
    /// Whether to read the base and the journal since, which a start does not.
    pub checks_journal: bool,
    /// All that changed in between.
    pub changes: Arc<Overlay>,
    pub limits: JournalLimits,
}

impl Checkpoint {
    pub fn run(self, view: &View) -> Result<(), Fault> {
        self.write_table(view)?;
        lock(&view.layers).older = Arc::default();
        let folder = view.dir.join(JOURNAL);
        self.merge_commits(&folder)?;
        let base = files::numbered(&folder, BASE)?.pop();
        let mut since_base = 0;
        for (_, path) in files::numbered(&folder, COMMITS)?.iter().filter(|(commit, _)| {
            *commit < self.first.digest.commits
                && base.as_ref().is_none_or(|base| *commit >= base.0)
        }) {
            since_base += size_on_disk(path)?;
        }
        // So a rebuild reads at most about twice the world, and bases take a bounded share of the writing.
        let base_bytes = base.as_ref().map(|(_, path)| size_on_disk(path)).transpose()?;
        if base_bytes.is_none_or(|bytes| since_base > bytes.max(self.limits.checkpoint_bytes / 16))
            || self.checks_journal && !self.can_rebuild(&folder, base)?
        {
            write_base(&folder, &view.table, &self.first)?;
        }
        view.table.trim_cache()?;
        Ok(remove_old_files(&folder, self.limits.kept_for)?)
    }

    fn can_rebuild(&self, folder: &Path, base: Option<(u64, PathBuf)>) -> Result<bool, Fault> {
        let Some((commit, path)) = base else { return Ok(false) };
        let reached = read_base(&path, |_| Ok(())).and_then(|_| replay(folder, commit, |_| Ok(())));
        let reached = unless_damaged(reached)?.flatten();
        let is_whole = reached.is_some_and(|it| it.digest.commits >= self.first.digest.commits);
        if !is_whole {
            let dir = &*folder.to_string_lossy();
            tracing::warn!(
                dir,
                "the journal is damaged, so sled is copied into it; check the disk"
            );
        }
        Ok(is_whole)
    }

    fn write_table(&self, view: &View) -> Result<(), Fault> {
        let (table, cuts) = (&view.table, lock(&view.layers).cuts.clone());
        let mut index_changes = BTreeMap::new();
        table.begin_writing()?;
        for (&key, change) in &self.changes.changes {
            let old = table.get(key)?;
            if old == change.value {
                continue;
            }
            for position in cuts.iter().filter_map(Weak::upgrade) {
                let mut position = lock(&position);
                if key >= position.next {
                    position.values.entry(key).or_insert_with(|| old.clone());
                }
            }
            let before =
                old.as_ref().map(|it| index_keys(key, it)).transpose()?.unwrap_or_default();
            let after = &change.index_keys;
            index_changes
                .extend(before.iter().filter(|it| !after.contains(it)).map(|&it| (it, false)));
            index_changes
                .extend(after.iter().filter(|it| !before.contains(it)).map(|&it| (it, true)));
            table.set(key, old.map_or(0, |it| it.len()), change.value.as_deref())?;
        }
        table.index.update(index_changes)?;
        table.compact(self.changes.changes.len())?;
        table.finish_writing(self.first.digest.commits)
    }

    /// Replaces the commits since the last checkpoint with one frame of what they changed, and the deltas that
    /// still count.
    fn merge_commits(&self, folder: &Path) -> Result<(), Fault> {
        let path = journal_files::path(folder, self.from, COMMITS);
        let first = FrameReader::open(&path)?.map(|mut it| it.read()).transpose()?.flatten();
        let Some(first) = first else { return Ok(()) };
        FrameWriter::create(&path, |file| {
            file.write(&Frame { deltas: Vec::new(), ..first })?;
            let changes = self.changes.values().collect();
            let (digest, deltas) = (self.first.digest, self.first.deltas.clone());
            file.write(&Frame { digest, changes, deltas }).map(drop)
        })?;
        let merged = self.from + 1..self.first.digest.commits;
        let others =
            files::numbered(folder, COMMITS)?.into_iter().filter(|it| merged.contains(&it.0));
        Ok(others.into_iter().try_for_each(|(_, path)| files::remove(&path))?)
    }
}

fn size_on_disk(path: &Path) -> io::Result<u64> {
    Ok(path.metadata()?.len().next_multiple_of(4_096))
}

/// Copies a table, which nothing is writing, if it is the world that `first` identifies.
pub fn write_base(folder: &Path, table: &SledTable, first: &Frame) -> Result<(), Fault> {
    let digest = first.digest;
    let written = FrameWriter::create(&journal_files::path(folder, digest.commits, BASE), |file| {
        file.write(first)?;
        let mut found = Digest::default();
        table.scan(|mut page| {
            page.retain(|(key, _)| !key.holds_deltas());
            page.iter().for_each(|(key, value)| found.add(*key, value));
            let changes = page.into_iter().map(|(key, value)| (key, Some(value.into()))).collect();
            file.write(&Frame { digest, changes, deltas: Vec::new() }).map(drop)
        })?;
        digest.check(found)
    });
    written.map(drop)
}

/// Deletes what a rebuild no longer needs, unless it is recent enough to follow a snapshot.
fn remove_old_files(folder: &Path, kept_for: Duration) -> io::Result<()> {
    let mut bases = files::numbered(folder, BASE)?;
    let newest = bases.pop().map_or(0, |(commit, _)| commit);
    let is_old = |path: &PathBuf| {
        let age = path
            .metadata()
            .and_then(|it| it.modified())
            .map(|it| (UNIX_EPOCH + unix_time()).duration_since(it));
        // One that a wrong clock has dated far ahead would otherwise keep all that follow it.
        age.is_ok_and(|age| age.unwrap_or_else(|ahead| ahead.duration()) >= kept_for)
    };
    let commits = files::numbered(folder, COMMITS)?.into_iter();
    let old = commits.take_while(|(commit, path)| *commit < newest && is_old(path));
    bases.into_iter().chain(old).try_for_each(|(_, path)| files::remove(&path))
}
