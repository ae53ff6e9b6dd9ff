//! A gateway's way to the store: it learns where the worlds are, and is listed for the operator. While
//! the store is away, it goes on with the worlds that it last heard of.

use std::convert::Infallible;
use std::time::Duration;

use anyhow::Result;
use prometheus_client::registry::Registry;
use tokio::sync::watch;
use zonecast_gateway::net::GatewayHandle;
use zonecast_persistence::{NodeSession, PostgresStore};
use zonecast_protocol::Tick;
use zonecast_protocol::cluster::{Candidate, Heartbeat, Load, Role};
use zonecast_world::cluster::Member;

use super::{Standing, Worlds, announce};
use crate::link;

/// Leaving is only a courtesy to the operator's list.
const LEAVE_PATIENCE: Duration = Duration::from_secs(1);

pub(crate) struct Lookout {
    store: PostgresStore,
    candidate: Candidate,
    standing: Standing,
    session: Option<NodeSession>,
}

impl Lookout {
    /// For a gateway whose players come to `address`.
    pub fn new(
        store: PostgresStore,
        address: String,
        lease: Duration,
        registry: &mut Registry,
    ) -> Lookout {
        let (role, period, reached) = (Role::Gateway, Duration::ZERO, Tick(0));
        let candidate =
            Candidate { role, address, lease, former: None, period, reached, fingerprint: 0 };
        Lookout { store, candidate, standing: Standing::new(role, registry), session: None }
    }

    /// Keeps `gateway` linked to every world, unless its settings are wrong.
    pub async fn keep_linked(
        &mut self,
        secret: Option<&str>,
        gateway: &GatewayHandle,
    ) -> anyhow::Error {
        let (worlds, listed) = watch::channel(Worlds::new());
        tokio::select! {
            Err(error) = self.watch(&worlds, gateway) => error,
            error = link::keep_linked(listed, secret, gateway) => error,
        }
    }

    async fn watch(
        &mut self,
        worlds: &watch::Sender<Worlds>,
        gateway: &GatewayHandle,
    ) -> Result<Infallible> {
        loop {
            let Some(session) = &self.session else {
                match self.store.join(self.candidate.clone()).await {
                    Ok((membership, session)) => {
                        self.standing.joined(membership.node);
                        (self.candidate.former, self.session) =
                            (Some(membership.node), Some(session));
                    }
                    Err(error) => self.standing.wait_out(error.into()).await?,
                }
                continue;
            };
            let load = Load { players: gateway.players(), ..Load::default() };
            match session
                .heartbeat(Heartbeat {
                    load,
                    is_draining: gateway.is_draining(),
                    ..Heartbeat::default()
                })
                .await
            {
                Ok(cluster_state) => announce(&cluster_state, worlds),
                Err(error) => {
                    self.session = None;
                    self.standing.lost(error.into())?;
                }
            }
            tokio::time::sleep(Member::HEARTBEAT_INTERVAL).await;
        }
    }

    pub async fn leave(self) {
        if let Some(session) = self.session {
            _ = tokio::time::timeout(LEAVE_PATIENCE, session.leave()).await;
        }
    }
}
