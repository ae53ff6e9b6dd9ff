//! The writing side of an open data directory. A commit is one frame of the journal and one sync. Everything here blocks.

use std::fs::File;
use std::mem;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use zonecast_protocol::index::IndexKey;
use zonecast_protocol::{Tick, pack};

use super::checkpoint::{Checkpoint, JournalLimits};
use super::directory::JOURNAL;
use super::fault::{Fault, guard};
use super::journal_files::{self, COMMITS, Frame, FrameWriter};
use super::overlay::Change;
use super::seal::Seal;
use super::view::View;
use super::{deltas, opening};
use crate::encoding::item::Key;
use crate::system::lock;
use crate::{Commit, StoreError};

/// The most play between two checkpoints, so that a quiet world's journal stays small too.
const CHECKPOINT_EVERY: Duration = Duration::from_secs(60);

pub struct OpenStore {
    pub view: Arc<View>,
    writer: Mutex<Writer>,
}

#[derive(Default)]
struct Writer {
    limits: JournalLimits,
    /// The commit of the last checkpoint; `None` until the store has a journal.
    checkpoint: Option<u64>,
    /// `None` until the first commit. A file that may have a torn end is never added to.
    file: Option<OpenFile>,
    task: Option<JoinHandle<()>>,
    has_checked_journal: bool,
}

struct OpenFile {
    frames: FrameWriter,
    seal: File,
    began: Tick,
    first_bytes: u64,
    /// Of the frames after the first.
    bytes: u64,
}

impl OpenStore {
    pub fn open(dir: &Path) -> Result<OpenStore, StoreError> {
        let (view, checkpoint) = guard(dir, || opening::open(dir))?;
        Ok(OpenStore {
            view: view.into(),
            writer: Writer { checkpoint, ..Writer::default() }.into(),
        })
    }

    pub fn set_limits(&self, limits: JournalLimits) {
        lock(&self.writer).limits = limits;
    }

    pub fn has_indexes(&self) -> bool {
        lock(&self.writer).checkpoint.is_some()
    }

    pub fn finish_checkpoint(&self) {
        _ = lock(&self.writer).task.take().map(JoinHandle::join);
    }

    pub fn commit(&self, commit: Commit) -> Result<(), StoreError> {
        let (changes, meta) = (changes_of(&commit), commit.meta);
        let (deltas, writer) = (deltas::encode(commit.deltas), &mut *lock(&self.writer));
        self.view.run(|view| {
            // A file starts with all the deltas, which must not be most of what is written.
            let is_due = writer.file.as_ref().is_none_or(|file| {
                file.bytes >= writer.limits.checkpoint_bytes.max(8 * file.first_bytes)
                    || meta.tick.since(file.began) >= meta.rate.ticks(CHECKPOINT_EVERY)
            });
            if is_due && writer.task.as_ref().is_none_or(JoinHandle::is_finished) {
                writer.start_file(&self.view, meta.tick)?;
            }
            let mut frame =
                Frame { digest: lock(&view.layers).digest, changes: Vec::new(), deltas };
            frame.digest.commits += 1;
            for (key, Change { value, .. }) in &changes {
                view.get(*key)?.inspect(|old| frame.digest.remove(*key, old));
                value.iter().for_each(|new| frame.digest.add(*key, new));
                frame.changes.push((*key, value.clone()));
            }
            let file = writer.file.as_mut().expect("it has been started");
            file.bytes += file.frames.write(&frame)?;
            file.frames.sync()?;
            Seal { digest: frame.digest, tick: Some(meta.tick) }.overwrite(&mut file.seal)?;

            let mut deltas = lock(&view.deltas);
            frame.update(&mut deltas)?;
            let mut layers = lock(&view.layers);
            changes.into_iter().for_each(|(key, change)| layers.newer.insert(key, change));
            layers.digest = frame.digest;
            Ok(())
        })
    }
}

impl Drop for OpenStore {
    fn drop(&mut self) {
        self.finish_checkpoint();
    }
}

impl Writer {
    /// Starts the next file of the journal, and a checkpoint of all that is in the earlier ones.
    fn start_file(&mut self, view: &Arc<View>, began: Tick) -> Result<(), Fault> {
        let digest = lock(&view.layers).digest;
        let first = opening::first_frame(view, digest, &lock(&view.deltas))?;
        if self.checkpoint.is_none() {
            opening::create_journal(&view.dir, &view.table, &first)?;
            let old_deltas = lock(&view.layers).newer.values().collect();
            view.table.set_all(old_deltas)?;
            view.table.reindex()?;
            view.table.finish_writing(digest.commits)?;
            lock(&view.layers).newer = Default::default();
        }
        let (path, mut first_bytes) =
            (journal_files::path(&view.dir.join(JOURNAL), digest.commits, COMMITS), 0);
        let frames = FrameWriter::create(&path, |file| {
            file.stop_compressing();
            file.write(&first).map(|bytes| first_bytes = bytes)
        })?;
        let seal = match self.file.take() {
            Some(file) => file.seal,
            None => Seal { digest, tick: Some(first.meta().unwrap_or_default().tick) }
                .create(&view.dir)?,
        };
        self.file = Some(OpenFile { frames, seal, began, first_bytes, bytes: 0 });

        let Some(from) = self.checkpoint.replace(digest.commits).filter(|&it| it < digest.commits)
        else {
            return Ok(());
        };
        let checks_journal = !mem::replace(&mut self.has_checked_journal, true);
        let mut layers = lock(&view.layers);
        layers.older = Arc::new(mem::take(&mut layers.newer));
        let (checkpoint, view) = (
            Checkpoint {
                from,
                first,
                checks_journal,
                changes: layers.older.clone(),
                limits: self.limits,
            },
            view.clone(),
        );
        // The next commit reports its failure.
        self.task = Some(thread::Builder::new().name("checkpoint".into()).spawn(move || {
            zonecast_linux::lower_thread_priority();
            _ = view.run(|view| checkpoint.run(view));
        })?);
        Ok(())
    }
}

/// The meta is first.
fn changes_of(commit: &Commit) -> Vec<(Key, Change)> {
    fn change<T: serde::Serialize>(
        value: Option<&T>,
        keys: impl Fn(&T) -> Vec<IndexKey>,
    ) -> Change {
        Change {
            value: value.map(|it| pack::encode(it).into()),
            index_keys: value.map(keys).unwrap_or_default(),
        }
    }
    let mut changes = vec![(Key::META, change(Some(&commit.meta), |_| Vec::new()))];
    for (&id, envelope) in &commit.envelopes {
        changes.push((Key::envelope(id), change(envelope.as_ref(), |_| Vec::new())));
    }
    for (&id, record) in &commit.entities {
        changes.push((Key::entity(id), change(record.as_ref(), IndexKey::of_record)));
    }
    for (&id, account) in &commit.accounts {
        changes
            .push((Key::account(id), change(account.as_ref(), |it| IndexKey::of_account(id, it))));
    }
    changes
}

#[cfg(test)]
mod tests {
    use zonecast_protocol::EntityId;
    use zonecast_protocol::saved::Meta;

    use super::super::directory::{SEAL, SLED};
    use super::super::stamp::Stamp;
    use super::*;

    #[test]
    fn damage_that_is_found_during_a_checkpoint_leaves_no_stamp() {
        let dir = tempfile::tempdir().unwrap();
        let store = OpenStore::open(dir.path()).unwrap();
        let checkpoint = store.view.run(|view| {
            view.run(|_| Err::<(), _>(Fault::Damaged("a bad page".into()))).unwrap_err();
            view.table.finish_writing(1)
        });
        checkpoint.unwrap();
        assert_eq!(Stamp::check(&dir.path().join(SLED)).unwrap(), None);
    }

    #[test]
    fn after_one_failed_write_the_store_neither_writes_nor_reads() {
        let dir = tempfile::tempdir().unwrap();
        let (store, commit) =
            (OpenStore::open(dir.path()).unwrap(), Commit::new(Meta::new("test", 0, 0)));
        store.commit(commit.clone()).unwrap();
        for is_writable in [false, true] {
            let seal = File::options().read(true).write(is_writable).open(dir.path().join(SEAL));
            lock(&store.writer).file.as_mut().unwrap().seal = seal.unwrap();
            assert!(matches!(store.commit(commit.clone()), Err(StoreError::Io { .. })));
        }
        assert!(matches!(
            store.view.run(|view| view.load(EntityId(1))),
            Err(StoreError::Io { .. })
        ));
    }
}
