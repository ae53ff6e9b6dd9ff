//! What worlds and gateways share in joining a cluster: waiting for the database, deciding which of its errors
//! are worth a retry, and reporting membership in the log and the metrics.

use std::time::Duration;

use anyhow::{Error, Result};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;
use tokio::sync::watch;
use zonecast_persistence::{PostgresStore, StoreError};
use zonecast_protocol::cluster::{ClusterNodeId, ClusterState, Role};
use zonecast_protocol::diagnostics::LogLimiter;

use crate::host::WorldAddresses;

const RETRY: Duration = Duration::from_millis(200);
/// A long absence of the store stays in the log, without filling it.
const LOG_EVERY: Duration = Duration::from_secs(10);

async fn wait_for_store(error: &StoreError, log: &LogLimiter<()>) {
    if log.check(()).is_some() {
        tracing::warn!("waiting for the store: {error}");
    }
    tokio::time::sleep(RETRY).await;
}

/// Whether this process is in its cluster.
pub(super) struct MembershipTracker {
    role: &'static str,
    is_member: Gauge,
    joins: Counter,
    retry_log: LogLimiter<()>,
}

impl MembershipTracker {
    pub fn new(role: Role, registry: &mut Registry) -> MembershipTracker {
        let (is_member, joins): (Gauge, Counter) = Default::default();
        let role = if role == Role::World { "world" } else { "gateway" };
        let help =
            format!("1 while this {role} is in its cluster, and 0 while it waits for the store");
        registry.register(format!("cluster_{role}_member"), help, is_member.clone());
        let help = format!("Times that this {role} has joined its cluster");
        registry.register(format!("cluster_{role}_joins"), help, joins.clone());
        MembershipTracker { role, is_member, joins, retry_log: LogLimiter::new(LOG_EVERY) }
    }

    pub fn record_join(&mut self, node: ClusterNodeId) {
        tracing::info!(node = node.0, "the {} has joined the cluster", self.role);
        self.is_member.set(1);
        self.joins.inc();
        self.retry_log = LogLimiter::new(LOG_EVERY);
    }

    /// A refusal at the start is a mistake in the settings. Later it is the database's trouble, and
    /// there are players who are better off waiting.
    fn retryable_cause<'a>(&self, error: &'a Error) -> Option<&'a StoreError> {
        let is_retryable = |error: &&StoreError| match error {
            StoreError::Refused { .. } => self.joins.get() > 0,
            error => error.is_transient(),
        };
        error.downcast_ref().filter(is_retryable)
    }

    /// It is no longer a member. Fails if joining again would not help.
    pub fn record_loss(&mut self, error: Error) -> Result<()> {
        self.is_member.set(0);
        let Some(cause) = self.retryable_cause(&error) else { return Err(error) };
        tracing::warn!("the {} is out of the cluster, and will join again: {cause}", self.role);
        Ok(())
    }

    /// Joining has failed. Waits until it is time to try again, or fails if that would not help.
    pub async fn wait_to_retry(&self, error: Error) -> Result<()> {
        let Some(cause) = self.retryable_cause(&error) else { return Err(error) };
        wait_for_store(cause, &self.retry_log).await;
        Ok(())
    }
}

/// Waits for a database that is away, so processes may start in any order.
pub(crate) async fn connect(url: &str) -> Result<PostgresStore> {
    let retry_log = LogLimiter::new(LOG_EVERY);
    loop {
        match PostgresStore::connect(url).await {
            Ok(store) => return Ok(store),
            Err(error) if error.is_transient() => wait_for_store(&error, &retry_log).await,
            Err(error) => return Err(error.into()),
        }
    }
}

/// Tells whoever links to the worlds who they are, if that has changed.
pub(super) fn publish_worlds(cluster_state: &ClusterState, worlds: &watch::Sender<WorldAddresses>) {
    let listed: WorldAddresses =
        cluster_state.worlds().map(|it| (it.id, it.address.clone())).collect();
    worlds.send_if_modified(|known| {
        for (node, world) in known.iter().filter(|it| !listed.contains(it)) {
            tracing::info!(world, node = node.0, "a world has left the cluster, or been expelled");
        }
        std::mem::replace(known, listed) != *known
    });
}
