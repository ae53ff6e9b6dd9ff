//! What a server gets from whoever runs it: its settings, the order to stop, and somewhere to report.

use std::fmt::Display;

use anyhow::{Context, Result, bail};
use tokio_util::sync::CancellationToken;
use zonecast_persistence::PostgresStore;

use crate::cluster;
use crate::settings::Settings;

pub(crate) struct Process {
    pub settings: Settings,
    /// Whether the server is inside another program, which owns standard output and outlives it.
    pub is_embedded: bool,
    /// Cancelled to save everything and stop.
    pub stopping: CancellationToken,
    /// Cancelled to stop without waiting for the disk.
    pub aborting: CancellationToken,
}

impl Process {
    pub fn new(settings: Settings, is_embedded: bool) -> Process {
        let (stopping, aborting) = Default::default();
        Process { settings, is_embedded, stopping, aborting }
    }

    /// Tells the operator something.
    pub(super) fn report(&self, line: impl Display) {
        match self.is_embedded {
            true => tracing::info!("{line}"),
            false => zonecast_process::say(line),
        }
    }

    /// What the user knows an option as, for an error message.
    pub(super) fn option_name(&self, name: &str) -> String {
        if self.is_embedded { format!("`ServerOptions::{name}`") } else { format!("--{name}") }
    }

    /// For a start, which may wait for a database for ever.
    pub(super) async fn unless_stopped<T>(
        &self,
        start: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        tokio::select! {
            biased;
            started = start => started,
            () = self.stopping.cancelled() => bail!("interrupted before it had started"),
        }
    }

    /// Connects to the cluster's database, if there is one.
    pub(super) async fn connect(&self, url: Option<&str>) -> Result<Option<PostgresStore>> {
        let Some(url) = url else { return Ok(None) };
        self.unless_stopped(cluster::connect(url)).await.map(Some)
    }
}

pub(super) fn check_port(address: &str, flag: &str) -> Result<()> {
    let port = address.rsplit_once(':').and_then(|(_, port)| port.parse::<u16>().ok());
    port.map(drop).with_context(|| format!("{flag} takes HOST:PORT, not {address:?}"))
}
