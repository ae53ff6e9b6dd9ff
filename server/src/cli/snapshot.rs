//! The `snapshot` commands: save, restore, recover, verify and export a whole world.

use std::env;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use axum::http::Method;
use clap::{Args, Subcommand};
use zonecast_persistence::snapshot::{SnapshotDir, SnapshotProgress};
use zonecast_persistence::{
    PostgresStore, Recovery, SledStore, SnapshotError, Store, StoreError, snapshot,
};
use zonecast_process::CliOutput;

use crate::admin;
use crate::storage::progress;

#[derive(Subcommand)]
pub(super) enum Snapshot {
    /// Write the whole world to one file, whether or not it is running
    Save {
        file: PathBuf,
        #[command(flatten)]
        location: StoreLocation,
    },
    /// Make an empty store, or an empty or missing directory, hold the world in a snapshot
    Restore {
        file: PathBuf,
        #[command(flatten)]
        location: StoreLocation,
    },
    /// Bring a damaged data directory back from its newest good snapshot and its journal
    Recover {
        /// The directory that holds the world
        #[arg(long, value_name = "DIR", env = "ZONECAST_DATA", default_value = "data")]
        data: PathBuf,
        /// Where its snapshots are [default: `snapshots` in that directory]
        #[arg(long, value_name = "DIR", env = "ZONECAST_SNAPSHOT_DIR")]
        snapshots: Option<PathBuf>,
    },
    /// Check every byte of a snapshot
    Verify { file: PathBuf },
    /// Print a snapshot's entities as JSON Lines
    Export { file: PathBuf },
}

/// Either flag wins over both variables, so they cannot be left to the parser.
#[derive(Args)]
pub(super) struct StoreLocation {
    /// The directory that holds the world [env: ZONECAST_DATA] [default: data]
    #[arg(long, value_name = "DIR", conflicts_with = "store")]
    data: Option<PathBuf>,
    /// The PostgreSQL database that holds it instead [env: ZONECAST_STORE]
    #[arg(long, value_name = "URL")]
    store: Option<String>,
}

impl StoreLocation {
    fn url(&self) -> Option<String> {
        let variable = env::var("ZONECAST_STORE").ok().filter(|_| self.data.is_none());
        self.store.clone().or(variable)
    }

    fn dir(&self) -> PathBuf {
        let variable = env::var_os("ZONECAST_DATA").map(PathBuf::from);
        self.data.clone().or(variable).unwrap_or("data".into())
    }
}

pub(super) fn run(command: Snapshot) -> Result<CliOutput> {
    let progress: SnapshotProgress = &progress::for_operator();
    let (verb, done, file, result) = match &command {
        Snapshot::Save { file, location } => {
            ("save", "Saved", file, save(file, location, progress))
        }
        Snapshot::Restore { file, location } => {
            ("restore", "Restored", file, restore(file, location, progress))
        }
        Snapshot::Recover { data, snapshots } => {
            let snapshots =
                SnapshotDir(snapshots.clone().unwrap_or_else(|| data.join("snapshots")));
            return recover(data, &snapshots, progress);
        }
        Snapshot::Verify { file } => ("verify", "Verified", file, snapshot::verify(file, progress)),
        Snapshot::Export { file } => {
            // A bar would be in the way of its lines.
            ("export", "", file, snapshot::export(file, io::stdout().lock(), &progress::in_log()))
        }
    };
    let summary = match result {
        // Whoever was reading the export, such as `head`, has seen enough.
        Err(SnapshotError::Io(error))
            if done.is_empty() && error.kind() == ErrorKind::BrokenPipe =>
        {
            Default::default()
        }
        result => result.with_context(|| format!("cannot {verb} {}", file.display()))?,
    };
    let snapshot::Summary { game, tick, entities, characters, .. } = &summary;
    let text = format!(
        "{done} {}: {game} at tick {tick}, {entities} entities, {characters} of them characters",
        file.display()
    );
    Ok(CliOutput {
        text: if done.is_empty() { String::new() } else { text },
        json: serde_json::to_value(&summary)?,
    })
}

fn recover(data: &Path, snapshots: &SnapshotDir, progress: SnapshotProgress) -> Result<CliOutput> {
    let (recovery, kept) = Recovery::run(data, snapshots, progress)
        .with_context(|| format!("cannot recover {}", data.display()))?;
    let Recovery { source, tick, last_tick, is_whole, .. } = &recovery;
    Ok(CliOutput {
        text: format!(
            "Recovered {} {recovery}. The damaged store is kept in {}",
            data.display(),
            kept.display()
        ),
        json: serde_json::json!({
            "source": source.to_string_lossy(), "tick": tick, "last_tick": last_tick, "whole": is_whole,
            "damaged": kept.to_string_lossy(),
        }),
    })
}

fn connect(url: &str) -> Result<PostgresStore, SnapshotError> {
    let runtime = tokio::runtime::Builder::new_current_thread().build()?;
    Ok(runtime.block_on(PostgresStore::connect(url))?)
}

fn restore(
    file: &Path,
    location: &StoreLocation,
    progress: SnapshotProgress,
) -> Result<snapshot::Summary, SnapshotError> {
    match &location.url() {
        Some(url) => connect(url)?.restore(file, progress),
        None => SledStore::restore(file, &location.dir(), progress),
    }
}

fn save(
    file: &Path,
    location: &StoreLocation,
    progress: SnapshotProgress,
) -> Result<snapshot::Summary, SnapshotError> {
    let save_from = |store: &dyn Store| {
        snapshot::save(file, progress, |out| snapshot::write(store.cut(), out).map(drop))
    };
    if let Some(url) = &location.url() {
        return save_from(&connect(url)?);
    }
    let data = &location.dir();
    match SledStore::open_existing(data) {
        Ok(store) => save_from(&store),
        Err(StoreError::Locked { .. }) => snapshot::save(file, progress, |out| {
            let download = admin::request(data, Method::GET, "/snapshot", String::new(), out);
            Ok(download.map_err(|error| {
                io::Error::other(format!("the directory is in use, and {error:#}"))
            })?)
        }),
        Err(error @ StoreError::Missing { .. }) => {
            Err(io::Error::other(format!("{error}. For a cluster's, give --store")).into())
        }
        Err(error) => Err(error.into()),
    }
}
