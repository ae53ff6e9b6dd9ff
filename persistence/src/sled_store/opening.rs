//! Opens a data directory, in whatever state a crash, a power cut or an earlier release has left it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::checkpoint::write_base;
use super::deltas::Deltas;
use super::directory::{DirectoryLock, JOURNAL, RESTORING, SLED, has_store};
use super::fault::{Fault, catch};
use super::journal_files::{self, BASE, COMMITS, Frame, FrameWriter, Replayed, read_base, replay};
use super::overlay::{Change, Overlay};
use super::seal::{Digest, Seal};
use super::stamp::Stamp;
use super::table::SledTable;
use super::view::{Layers, View};
use crate::ClusterMarker;
use crate::encoding::item::Key;
use crate::system::files;

/// A store's contents.
pub struct Opened {
    table: SledTable,
    /// The commit from which `newer` has the changes; `None` if it has no journal yet.
    checkpoint: Option<u64>,
    newer: Overlay,
    digest: Digest,
    deltas: Deltas,
}

/// Opens the store in `dir`, or creates one if there is no trace of any. Also returns its last checkpoint.
pub fn open(dir: &Path) -> Result<(View, Option<u64>), Fault> {
    let lock = DirectoryLock::take(dir)?;
    if let Some(note) = ClusterMarker::read(dir)? {
        return Err(Fault::Moved(note.store));
    } else if dir.join(RESTORING).try_exists()? {
        return Err(Fault::UnfinishedRestore);
    } else if !has_store(dir)? {
        Seal::default().create(dir)?;
    }
    let Opened { table, checkpoint, newer, digest, deltas } = match Seal::read(dir)? {
        seal if dir.join(JOURNAL).try_exists()? => {
            with_journal(dir, seal.unwrap_or_default().digest.commits)
        }
        Some(Seal { digest, tick: None }) => without_journal(dir, digest),
        Some(_) => Err(Fault::Damaged("the folder `journal` is missing".into())),
        None => Err(Fault::Damaged("the file `seal` is missing, or fails its check".into())),
    }?;
    let layers = Layers { digest, newer, ..Layers::default() };
    Ok((View::new(dir.into(), table, deltas, layers, lock), checkpoint))
}

/// `sealed` is a commit that it has to have.
fn with_journal(dir: &Path, sealed: u64) -> Result<Opened, Fault> {
    let folder = dir.join(JOURNAL);
    files::make_private(&folder)?;
    let is_draft = |path: &PathBuf| path.extension().is_some_and(|it| it == files::DRAFT);
    files::list(&folder)?.into_iter().filter(is_draft).try_for_each(fs::remove_file)?;
    files::sync_dir(&folder)?;
    let reopen = |commit| {
        let (newer, Replayed { digest, deltas, .. }) = read_since(&folder, commit, sealed)?;
        let table = SledTable::open(&dir.join(SLED))?;
        Ok(Opened { table, checkpoint: Some(commit), newer, digest, deltas })
    };
    let unstamped = || Fault::Damaged("it was being written, or has been changed".into());
    let opened = match catch(|| reopen(Stamp::check(&dir.join(SLED))?.ok_or_else(unstamped)?)) {
        Err(Fault::Damaged(cause)) => rebuild(dir, sealed, &cause),
        opened => opened,
    }?;
    opened.table.finish_writing(opened.checkpoint.expect("it has a journal"))?;
    Ok(opened)
}

/// The changes after a commit, if the journal has them all.
fn read_since(folder: &Path, commit: u64, sealed: u64) -> Result<(Overlay, Replayed), Fault> {
    let (mut latest, mut overlay) = (BTreeMap::new(), Overlay::default());
    let reached = replay(folder, commit, |changes| {
        latest.extend(changes);
        Ok(())
    })?;
    let newest = files::numbered(folder, COMMITS)?.last().map_or(0, |it| it.0).max(sealed);
    let Some(reached) = reached.filter(|it| it.digest.commits >= newest) else {
        return Err(Fault::Damaged(format!(
            "its journal cannot be read as far as commit {newest}"
        )));
    };
    for change in latest {
        let (key, change) = Change::of(change)?;
        overlay.insert(key, change);
    }
    Ok((overlay, reached))
}

/// Makes sled afresh from the newest base. It changes nothing unless the journal is whole.
fn rebuild(dir: &Path, sealed: u64, cause: &str) -> Result<Opened, Fault> {
    let folder = dir.join(JOURNAL);
    let (commit, base) = files::numbered(&folder, BASE)?
        .pop()
        .ok_or_else(|| Fault::Damaged("its journal has no `.base` file".into()))?;
    let (newer, Replayed { digest, deltas, .. }) = read_since(&folder, commit, sealed)?;
    read_base(&base, |_| Ok(()))?;
    tracing::warn!(
        dir = &*dir.to_string_lossy(),
        cause,
        "rebuilding sled from the journal, which loses nothing"
    );
    let (table, _) = SledTable::create(&dir.join(SLED), |table| {
        read_base(&base, |page| {
            page.iter().try_for_each(|(key, it)| table.set(*key, 0, it.as_deref()))
        })?;
        table.reindex()
    })?;
    Ok(Opened { table, checkpoint: Some(commit), newer, digest, deltas })
}

/// A store that is new, or of format 1. There a commit synced sled and then the seal, so after a crash sled either
/// matches that or is one commit ahead. Nothing is converted yet, so that its own release can still open it.
fn without_journal(dir: &Path, sealed: Digest) -> Result<Opened, Fault> {
    let table = match sealed.commits {
        0 => SledTable::create(&dir.join(SLED), |_| Ok(()))?.0,
        _ => SledTable::open(&dir.join(SLED))?,
    };
    let (mut digest, mut deltas, mut parts) =
        (table.saved_digest()?, Deltas::default(), Vec::new());
    digest.check(table.scan(|page| {
        parts.extend(page.into_iter().filter(|it| it.0.holds_deltas()));
        Ok(())
    })?)?;
    if digest != sealed && digest.commits != sealed.commits + 1 {
        return Err(Fault::Damaged(format!(
            "it holds commit {} with {} entries, which is not the sealed commit {} with {}",
            digest.commits, digest.entries, sealed.commits, sealed.entries
        )));
    }
    let mut newer = Overlay::default();
    for (key, part) in parts {
        deltas.add(&part)?;
        digest.remove(key, &part);
        newer.insert(key, Change { value: None, index_keys: Vec::new() });
    }
    Ok(Opened { table, checkpoint: None, newer, digest, deltas })
}

/// The frame that starts a file of commits.
pub fn first_frame(view: &View, digest: Digest, deltas: &Deltas) -> Result<Frame, Fault> {
    Ok(Frame { digest, changes: vec![(Key::META, view.get(Key::META)?)], deltas: deltas.to_list() })
}

/// Gives a store that has none its journal, whole or not at all. `first` has the digest of the table's entries, not
/// counting format 1's deltas.
pub fn create_journal(dir: &Path, table: &SledTable, first: &Frame) -> Result<(), Fault> {
    let (draft, digest) = (dir.join(JOURNAL).with_extension(files::DRAFT), first.digest);
    files::remove(&draft)?;
    files::create_dir(&draft)?;
    write_base(&draft, table, first)?;
    FrameWriter::create(&journal_files::path(&draft, digest.commits, COMMITS), |file| {
        file.write(first).map(drop)
    })?;
    fs::rename(draft, dir.join(JOURNAL))?;
    files::sync_dir(dir)?;
    Seal { digest, tick: Some(first.meta().unwrap_or_default().tick) }.create(dir)?;
    Ok(())
}
