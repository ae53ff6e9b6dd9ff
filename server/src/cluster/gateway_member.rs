//! Keeps a gateway in its cluster. Through the store it learns where the worlds are, and is listed for the
//! operator. While the store is away, it goes on with the worlds that it last knew of.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::time::Duration;

use anyhow::Result;
use prometheus_client::registry::Registry;
use tokio::sync::watch;
use zonecast_gateway::net::GatewayHandle;
use zonecast_persistence::{ClusterSession, PostgresStore};
use zonecast_protocol::Tick;
use zonecast_protocol::cluster::{Candidate, Heartbeat, Load, Role};
use zonecast_world::cluster::ClusterMember;

use super::gateway_links;
use super::membership::{MembershipTracker, publish_worlds};
use crate::host::WorldAddresses;

/// Leaving is only a courtesy to the operator's list.
const LEAVE_TIMEOUT: Duration = Duration::from_secs(1);

pub(crate) struct GatewayMember {
    store: PostgresStore,
    candidate: Candidate,
    tracker: MembershipTracker,
    session: Option<ClusterSession>,
}

impl GatewayMember {
    /// For a gateway whose players come to `address`.
    pub fn new(
        store: PostgresStore,
        address: SocketAddr,
        lease: Duration,
        registry: &mut Registry,
    ) -> GatewayMember {
        let address = address.to_string();
        let (role, period, reached) = (Role::Gateway, Duration::ZERO, Tick(0));
        let candidate =
            Candidate { role, address, lease, former: None, period, reached, fingerprint: 0 };
        let tracker = MembershipTracker::new(role, registry);
        GatewayMember { store, candidate, tracker, session: None }
    }

    /// Keeps `gateway` linked to every world, unless its settings are wrong.
    pub async fn keep_linked(
        &mut self,
        secret: Option<&str>,
        gateway: &GatewayHandle,
    ) -> anyhow::Error {
        let (worlds, listed) = watch::channel(WorldAddresses::new());
        tokio::select! {
            Err(error) = self.send_heartbeats(&worlds, gateway) => error,
            error = gateway_links::keep_linked(listed, secret, |it| gateway.send(it)) => error,
        }
    }

    async fn send_heartbeats(
        &mut self,
        worlds: &watch::Sender<WorldAddresses>,
        gateway: &GatewayHandle,
    ) -> Result<Infallible> {
        loop {
            let Some(session) = &self.session else {
                match self.store.join(self.candidate.clone()).await {
                    Ok((membership, session)) => {
                        self.tracker.record_join(membership.node);
                        (self.candidate.former, self.session) =
                            (Some(membership.node), Some(session));
                    }
                    Err(error) => self.tracker.wait_to_retry(error.into()).await?,
                }
                continue;
            };
            let load = Load { players: gateway.players(), ..Load::default() };
            let is_draining = gateway.is_draining();
            match session.heartbeat(Heartbeat { load, is_draining, ..Heartbeat::default() }).await {
                Ok(cluster_state) => publish_worlds(&cluster_state, worlds),
                Err(error) => {
                    self.session = None;
                    self.tracker.record_loss(error.into())?;
                }
            }
            tokio::time::sleep(ClusterMember::HEARTBEAT_INTERVAL).await;
        }
    }

    pub async fn leave(self) {
        if let Some(session) = self.session {
            _ = tokio::time::timeout(LEAVE_TIMEOUT, session.leave()).await;
        }
    }
}
