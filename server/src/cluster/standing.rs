//! Whether a process is in its cluster, what the operator is told of that, and which failures it outlasts.

use std::time::{Duration, Instant};

use anyhow::{Error, Result};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;
use zonecast_persistence::StoreError;
use zonecast_protocol::cluster::{NodeId, Role};

const RETRY: Duration = Duration::from_millis(200);
const REPEAT: Duration = Duration::from_secs(10);

/// Keeps a long absence of the store in the log, without filling it.
#[derive(Default)]
pub(super) struct Complaints(Option<Instant>);

impl Complaints {
    pub async fn wait_out(&mut self, error: &StoreError) {
        if self.0.is_none_or(|last| last.elapsed() >= REPEAT) {
            tracing::warn!("waiting for the store: {error}");
            self.0 = Some(Instant::now());
        }
        tokio::time::sleep(RETRY).await;
    }
}

pub(crate) struct Standing {
    role: &'static str,
    is_member: Gauge,
    joins: Counter,
    complaints: Complaints,
}

impl Standing {
    pub fn new(role: Role, registry: &mut Registry) -> Standing {
        let (is_member, joins): (Gauge, Counter) = Default::default();
        let role = if role == Role::World { "world" } else { "gateway" };
        let help =
            format!("1 while this {role} is in its cluster, and 0 while it waits for the store");
        registry.register(format!("cluster_{role}_member"), help, is_member.clone());
        let help = format!("Times that this {role} has joined its cluster");
        registry.register(format!("cluster_{role}_joins"), help, joins.clone());
        Standing { role, is_member, joins, complaints: Complaints::default() }
    }

    pub fn joined(&mut self, node: NodeId) {
        tracing::info!(node = node.0, "the {} has joined the cluster", self.role);
        self.is_member.set(1);
        self.joins.inc();
        self.complaints = Complaints::default();
    }

    /// A refusal at the start is a mistake in the settings. Later it is the database's trouble, and
    /// there are players who are better off waiting.
    fn passing<'a>(&self, error: &'a Error) -> Option<&'a StoreError> {
        let is_passing = |error: &&StoreError| match error {
            StoreError::Refused { .. } => self.joins.get() > 0,
            error => error.is_transient(),
        };
        error.downcast_ref().filter(is_passing)
    }

    /// It is no longer a member. Fails if joining again would not help.
    pub fn lost(&mut self, error: Error) -> Result<()> {
        self.is_member.set(0);
        let Some(cause) = self.passing(&error) else { return Err(error) };
        tracing::warn!("the {} is out of the cluster, and will join again: {cause}", self.role);
        Ok(())
    }

    /// Joining has failed. Waits until it is time to try again, or fails if that would not help.
    pub async fn wait_out(&mut self, error: Error) -> Result<()> {
        let Some(cause) = self.passing(&error) else { return Err(error) };
        self.complaints.wait_out(cause).await;
        Ok(())
    }
}
