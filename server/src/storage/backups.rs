//! Takes a running world's snapshots, on a schedule or when asked, and says how to recover from one.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Error, Result, anyhow};
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::{Registry, Unit};
use tokio::sync::watch;
use tokio::task::spawn_blocking;
use zonecast_persistence::snapshot::SnapshotDir;
use zonecast_persistence::{Recovery, SnapshotError, Store, StoreError, recording, unix_time};

use super::progress;
use crate::settings::Settings;

/// A snapshot that is overdue waits this long after a start, while players are coming back. So does
/// the next try after one has failed.
const RETRY_DELAY: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub(crate) struct Backups {
    snapshots: SnapshotDir,
    interval: Option<Duration>,
    keep: usize,
    /// Two that were taken at once would get the same number.
    write_lock: Arc<Mutex<()>>,
    /// Why the last scheduled one failed, if it did.
    failure: watch::Sender<Option<String>>,
    is_failing: Gauge,
    /// When the newest was taken, in seconds since 1970.
    newest: Gauge,
}

impl Backups {
    pub fn new(data: &Path, settings: &Settings) -> Backups {
        let dir = settings.snapshot_dir.clone().unwrap_or_else(|| data.join("snapshots"));
        let (interval, keep) = (settings.snapshot_interval, settings.snapshot_keep);
        let snapshots = SnapshotDir(dir);
        let (write_lock, failure, is_failing, newest) = Default::default();
        Backups { snapshots, interval, keep, write_lock, failure, is_failing, newest }
    }

    pub fn register_metrics(&self, registry: &mut Registry) {
        let help = "1 from a scheduled snapshot's failure until one succeeds";
        registry.register("snapshot_failing", help, self.is_failing.clone());
        let help = "When the newest snapshot was taken, or 0";
        registry.register_with_unit("snapshot_timestamp", help, Unit::Seconds, self.newest.clone());
    }

    /// Why the last scheduled snapshot failed, if it did.
    pub fn failure(&self) -> Option<String> {
        self.failure.borrow().clone()
    }

    /// Refuses a schedule that could never be kept.
    pub fn check_writable(&self) -> Result<()> {
        self.interval.map_or(Ok(()), |_| self.snapshots.check_writable()).with_context(|| {
            format!(
                "cannot write snapshots to {}. Let this user write there, change `snapshot.dir`, or \
                 take none with `snapshot.interval_s=0`",
                self.snapshots.0.display()
            )
        })
    }

    fn list(&self) -> Result<Vec<PathBuf>> {
        let dir = self.snapshots.0.display();
        self.snapshots.list().with_context(|| format!("cannot list the snapshots in {dir}"))
    }

    /// Refuses to start a new world where an old one has left snapshots or recordings. Its store may only
    /// be on a disk that is not mounted, and the new world's files would replace them one by one.
    pub fn check_unused(&self, data: &Path, store: impl Display, hint: &str) -> Result<()> {
        let recordings = recording::dir(data);
        let remains = match self.list()?.is_empty() {
            true if recording::list(&recordings)?.is_empty() => return Ok(()),
            true => &recordings,
            false => &self.snapshots.0,
        };
        Err(anyhow!(
            "there is no saved world in {store}, but one has left files in {}. {hint}. {}. To start a new \
             world instead, move them away",
            remains.display(),
            self.recovery_advice()
        ))
    }

    /// Adds the way to recover, if `error` is damage.
    pub fn add_recovery_advice(&self, error: Error) -> Error {
        match error.downcast_ref() {
            Some(StoreError::Damaged { dir, .. }) => match Recovery::plan(dir, &self.snapshots) {
                Ok(Some(recovery)) if recovery.needs_no_snapshot() && recovery.is_whole => {
                    anyhow!(
                        "{error:#}. Start it again: it mends itself from its journal, and loses nothing"
                    )
                }
                Ok(Some(recovery)) => anyhow!(
                    "{error:#}. `snapshot recover --data {} --snapshots {}` brings it back {recovery}",
                    dir.display(),
                    self.snapshots.0.display()
                ),
                _ => anyhow!("{error:#}. {}", self.recovery_advice()),
            },
            _ => error,
        }
    }

    fn recovery_advice(&self) -> String {
        match self.snapshots.newest_good() {
            Ok(Some((path, summary))) => format!(
                "The newest good snapshot is {path}, of tick {}: `snapshot restore {path} --data \
                 NEW_DIR` makes a world of it",
                summary.tick,
                path = path.display(),
            ),
            _ => format!(
                "{} has no good snapshot; if you have one elsewhere, use `snapshot restore`",
                self.snapshots.0.display()
            ),
        }
    }

    /// Takes a snapshot that the schedule never deletes.
    pub fn keep(&self, reason: &str, store: &dyn Store) -> Result<PathBuf> {
        let label = format!("{}-{reason}", timestamp());
        Ok(self.add(|| self.snapshots.keep(&label, store.cut(), &progress::in_log()))?.0)
    }

    fn add<T>(&self, write: impl FnOnce() -> Result<T, SnapshotError>) -> Result<T> {
        let (_guard, dir) = (self.write_lock.lock(), self.snapshots.0.display());
        let added = write().with_context(|| format!("cannot take a snapshot in {dir}"))?;
        self.newest.set(unix_time().as_secs() as i64);
        Ok(added)
    }

    /// Takes snapshots for as long as the server runs. Restarts do not put the next one off. Of a
    /// cluster's worlds, only the one that `has_global_shard` does.
    pub fn start_schedule(
        self,
        store: Arc<dyn Store>,
        has_global_shard: impl AsyncFn() -> bool + 'static,
    ) -> Result<()> {
        let Some(interval) = self.interval else { return Ok(()) };
        let newest = self.list()?.last().and_then(|it| it.metadata().ok()?.modified().ok());
        let newest = newest.map(|time| time.duration_since(UNIX_EPOCH).unwrap_or_default());
        self.newest.set(newest.unwrap_or_default().as_secs() as i64);
        // A jump of the clock moves one snapshot by one interval at most.
        let age = newest.and_then(|time| unix_time().checked_sub(time));
        let soon = RETRY_DELAY.min(interval);
        let mut wait = age.map_or(soon, |age| interval.saturating_sub(age).max(soon));
        actix::spawn(async move {
            let dir = self.snapshots.clone();
            _ = spawn_blocking(move || dir.sweep()).await;
            loop {
                tokio::time::sleep(wait).await;
                let (backups, store) = (self.clone(), store.clone());
                let take = || spawn_blocking(move || backups.take_scheduled(&*store));
                let taken = match has_global_shard().await {
                    true => Some(take().await.unwrap_or_else(|panic| Err(panic.into()))),
                    false => None,
                };
                wait = if matches!(taken, Some(Ok(()))) { interval } else { soon };
                let failure = taken.and_then(Result::err).map(|error| format!("{error:#}"));
                failure.iter().for_each(|error| tracing::error!(error, "a snapshot failed"));
                self.is_failing.set(failure.is_some().into());
                self.failure.send_replace(failure);
            }
        });
        Ok(())
    }

    fn take_scheduled(&self, store: &dyn Store) -> Result<()> {
        let (file, summary) = self.add(|| {
            self.snapshots.rotate(&timestamp(), self.keep, store.cut(), &progress::in_log())
        })?;
        let (file, tick) = (&*file.to_string_lossy(), summary.tick.0);
        tracing::info!(file, tick, summary.entities, "took a snapshot");
        Ok(())
    }
}

/// Such as `20261225T150021Z`.
fn timestamp() -> String {
    humantime::format_rfc3339_seconds(UNIX_EPOCH + unix_time()).to_string().replace(['-', ':'], "")
}
