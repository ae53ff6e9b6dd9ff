//! The data directory of a cluster's world. It keeps a marker file that says where the world is saved, so that an older
//! store in the directory is not run by mistake, and so that a database which has lost commits is noticed
//! even after a restart.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use zonecast_persistence::{ClusterMarker, DirectoryLock, PostgresStore, SledStore, Store};
use zonecast_protocol::saved::Meta;

const MARKER_EVERY: Duration = Duration::from_secs(1);

pub(super) struct ClusterDataDir {
    path: PathBuf,
    store: PostgresStore,
    /// That of a world which has run alone here, if no cluster has used the directory since.
    local: Option<Meta>,
    /// That of the world which a cluster has last run from here.
    marked_seed: Option<u64>,
    /// That of the world which it has joined.
    seed: OnceLock<u64>,
    written: Mutex<Option<ClusterMarker>>,
    /// Two worlds would delete each other's recordings.
    _lock: DirectoryLock,
}

impl ClusterDataDir {
    pub fn open(path: &Path, store: PostgresStore) -> Result<Arc<ClusterDataDir>> {
        // One that is damaged may be the reason for the move.
        let local = SledStore::open_existing(path).ok().and_then(|it| it.meta().ok()?);
        let _lock = DirectoryLock::on(path).map_err(|error| {
            anyhow!("{error}. Each world of a cluster needs a --data of its own")
        })?;
        let marker =
            ClusterMarker::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        let marked_seed = marker.as_ref().map(|it| it.seed);
        marker.and_then(|it| it.receipt).into_iter().for_each(|receipt| store.set_receipt(receipt));
        Ok(Arc::new(ClusterDataDir {
            path: path.into(),
            store,
            local,
            marked_seed,
            seed: OnceLock::new(),
            written: Mutex::default(),
            _lock,
        }))
    }

    /// Refuses a database that lacks the world of this directory, or holds an earlier state of it.
    pub fn check_store(&self) -> Result<()> {
        let shared = self.store.meta()?;
        ensure!(
            self.marked_seed.is_none_or(|seed| shared.as_ref().is_some_and(|it| it.seed == seed)),
            "{} was last used with a world that {} does not hold. Check the URL, or restore a snapshot \
             there. To run another world, give another --data",
            self.path.display(),
            self.store
        );
        let Some((local, shared)) = self.local.as_ref().zip(shared) else { return Ok(()) };
        ensure!(
            local.seed != shared.seed || local.tick <= shared.tick,
            "the world in {} has reached tick {}, and its copy in {} only tick {}. Leave --store out, or \
             move the world again with a new snapshot. To run the older copy, give another --data",
            self.path.display(),
            local.tick,
            self.store,
            shared.tick
        );
        Ok(())
    }

    /// Writes the marker now, and keeps it up to date until the directory is dropped.
    pub fn maintain_marker(self: &Arc<Self>, seed: u64) -> Result<()> {
        self.seed.get_or_init(|| seed);
        self.write_marker()?;
        let (dir, mut was_failing) = (Arc::downgrade(self), false);
        std::thread::spawn(move || {
            while let Some(outcome) = Weak::upgrade(&dir).map(|dir| dir.write_marker()) {
                let is_new = !std::mem::replace(&mut was_failing, outcome.is_err());
                outcome.err().filter(|_| is_new).inspect(|error| tracing::warn!("{error:#}"));
                std::thread::sleep(MARKER_EVERY);
            }
        });
        Ok(())
    }

    pub fn write_marker(&self) -> Result<()> {
        let mut written = self.written.lock().expect("nothing panics while holding it");
        let Some(&seed) = self.seed.get() else { return Ok(()) };
        let marker =
            ClusterMarker { store: self.store.to_string(), seed, receipt: self.store.receipt() };
        if written.as_ref() != Some(&marker) {
            let file = self.path.join(ClusterMarker::FILE);
            marker.write(&self.path).with_context(|| format!("cannot write {}", file.display()))?;
            *written = Some(marker);
        }
        Ok(())
    }
}
