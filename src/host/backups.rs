//! The snapshots that a world takes of itself, and what they let it tell an operator.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Error, Result, anyhow};
use zonecast_persistence::snapshot::Shelf;
use zonecast_persistence::{Store, StoreError, recording};

use crate::settings::Settings;
use crate::{progress, replay};

/// A snapshot that is overdue waits this long after a start, while players are coming back. So does
/// the next try after one has failed.
const SOON: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub(crate) struct Backups {
    shelf: Shelf,
    interval: Option<Duration>,
    keep: usize,
    /// Two that were taken at once would get the same number.
    turn: Arc<Mutex<()>>,
}

impl Backups {
    pub fn new(data: &Path, settings: &Settings) -> Backups {
        let dir = settings.snapshot_dir.clone().unwrap_or_else(|| data.join("snapshots"));
        let (interval, keep) = (settings.snapshot_interval, settings.snapshot_keep);
        Backups { shelf: Shelf(dir), interval, keep, turn: Arc::default() }
    }

    fn list(&self) -> Result<Vec<PathBuf>> {
        let dir = self.shelf.0.display();
        self.shelf.list().with_context(|| format!("cannot list the snapshots in {dir}"))
    }

    /// Refuses to start a new world where an old one has left snapshots or recordings. Its store may only
    /// be on a disk that is not mounted, and the new world's files would replace them one by one.
    pub fn check_unused(&self, data: &Path, (store, hint): (impl Display, &str)) -> Result<()> {
        let recordings = replay::dir(data);
        let remains = match self.list()?.is_empty() {
            true if recording::list(&recordings)?.is_empty() => return Ok(()),
            true => &recordings,
            false => &self.shelf.0,
        };
        Err(anyhow!(
            "there is no saved world in {store}, but one has left files in {}. {hint}. {}. To start a new \
             world instead, move them away",
            remains.display(),
            self.advice()
        ))
    }

    /// Adds the way to recover, if `error` is damage.
    pub fn explain(&self, error: Error) -> Error {
        match error.downcast_ref() {
            Some(StoreError::Damaged { .. }) => anyhow!("{error:#}. {}", self.advice()),
            _ => error,
        }
    }

    fn advice(&self) -> String {
        match self.shelf.newest_good() {
            Ok(Some((path, summary))) => format!(
                "The newest good snapshot is {path}, of tick {}: `snapshot restore {path} --data \
                 NEW_DIR` makes a world of it",
                summary.tick,
                path = path.display(),
            ),
            _ => format!(
                "{} has no good snapshot; if you have one elsewhere, use `snapshot restore`",
                self.shelf.0.display()
            ),
        }
    }

    /// Takes a snapshot that the schedule never deletes.
    pub fn keep(&self, reason: &str, store: &dyn Store) -> Result<PathBuf> {
        let _turn = self.turn.lock();
        let label = format!("{}-{reason}", timestamp());
        let kept = self.shelf.keep(&label, store.cut(), &progress::in_log());
        Ok(kept.with_context(|| format!("cannot take a snapshot in {}", self.shelf.0.display()))?.0)
    }

    /// Takes snapshots for as long as the process runs. Restarts do not put the next one off. Of a
    /// cluster's worlds, only the one that `has_commons` does.
    pub fn schedule(
        self,
        store: Arc<dyn Store>,
        has_commons: impl Fn() -> bool + Send + 'static,
    ) -> Result<()> {
        let Some(interval) = self.interval else { return Ok(()) };
        let age = self.list()?.last().and_then(|newest| {
            time_of_day().duration_since(newest.metadata().ok()?.modified().ok()?).ok()
        });
        let soon = SOON.min(interval);
        let mut wait = age.map_or(soon, |age| interval.saturating_sub(age).max(soon));
        std::thread::spawn(move || {
            _ = self.shelf.sweep();
            loop {
                std::thread::sleep(wait);
                wait = if has_commons() && self.take(&*store) { interval } else { soon };
            }
        });
        Ok(())
    }

    fn take(&self, store: &dyn Store) -> bool {
        let _turn = self.turn.lock();
        let taken = self.shelf.rotate(&timestamp(), self.keep, store.cut(), &progress::in_log());
        match &taken {
            Ok((file, summary)) => {
                tracing::info!(
                    file = &*file.to_string_lossy(),
                    tick = summary.tick.0,
                    summary.entities,
                    "took a snapshot"
                );
            }
            Err(error) => {
                tracing::error!(dir = &*self.shelf.0.to_string_lossy(), %error, "a snapshot failed")
            }
        }
        taken.is_ok()
    }
}

#[expect(
    clippy::disallowed_methods,
    reason = "a jump moves one snapshot by one interval at most, or a chart's axis"
)]
pub(super) fn time_of_day() -> SystemTime {
    SystemTime::now()
}

/// Such as `20261225T150021Z`.
fn timestamp() -> String {
    let now = time_of_day().max(SystemTime::UNIX_EPOCH);
    humantime::format_rfc3339_seconds(now).to_string().replace(['-', ':'], "")
}
