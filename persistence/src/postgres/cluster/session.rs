//! One node's membership of a cluster: its heartbeats, and its commits with what they fetch.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio_postgres::types::Type;
use tokio_postgres::{Row, Statement};
use zonecast_protocol::cluster::{
    Candidate, ClusterState, Heartbeat, ID_BLOCK, Membership, NodeId, StoreDelivery,
};
use zonecast_protocol::saved::Record;
use zonecast_protocol::{EntityId, pack};

use super::lease_cache::{self, LeaseCache};
use super::{delivery, membership, receipt};
use crate::postgres::changes::{self, Changes};
use crate::postgres::client::{BULK_TIMEOUT, Connection, Failure, TIMEOUT, Worker};
use crate::postgres::database::{Database, Shared};
use crate::postgres::{rows, schema};
use crate::system::lock;
use crate::{ClusterSession, Commit, Receipt, StoreError};

/// A member's two connections: one for heartbeats, and one for all else. It never connects again, so after an
/// error, drop it and join with [`Candidate::former`]. Dropping it does not end the membership.
pub struct NodeSession {
    worker: Worker,
    state: Arc<State>,
}

struct State {
    node: i64,
    lease: Duration,
    heartbeats: Connection,
    heartbeat: Statement,
    cluster_state: Statement,
    lease_cache: tokio::sync::Mutex<LeaseCache>,
    exchanges: Connection,
    poll: Statement,
    exchange: Statement,
    committed: Mutex<(u64, u64)>,
    receipt_template: Receipt,
    shared: Arc<Shared>,
}

impl NodeSession {
    pub(in crate::postgres) async fn join(
        Database { worker, shared }: Database,
        candidate: Candidate,
    ) -> Result<(Membership, NodeSession), Failure> {
        // All that takes time comes before the lease starts to run.
        let exchanges = schema::open(worker.url()).await?;
        let heartbeats = Connection::open_host(worker.url(), exchanges.host).await?;
        exchanges.check_unpooled(&heartbeats).await?;
        // The server gives up on a node that takes nothing it sends, even with nobody to expel that node.
        let lease_ms = candidate.lease.as_millis().clamp(1, i32::MAX as u128);
        let limit = format!("set tcp_user_timeout = {lease_ms}");
        let commit = changes::statement("exchange", 9);
        let prepare =
            async |on: &Connection, sql| on.with_timeout(TIMEOUT, on.client.prepare(sql)).await;
        let (heartbeat, cluster_state, poll, exchange, (), ()) = tokio::try_join!(
            prepare(&heartbeats, "select zonecast.beat($1, $2, $3, $4, $5)"),
            prepare(&heartbeats, lease_cache::QUERY),
            prepare(&exchanges, "select * from zonecast.poll($1, $2)"),
            prepare(&exchanges, &commit),
            heartbeats.run(TIMEOUT, &limit),
            exchanges.run(TIMEOUT, &limit),
        )?;

        let last = lock(&shared.receipt).clone();
        if let Some(last) = last {
            receipt::check(&exchanges, &last).await?;
        }

        let membership = membership::add_node(&exchanges, &candidate).await?;
        // Whoever expels the node finds its connections by this name.
        let name = format!("set application_name = 'zonecast node {}'", membership.node);
        heartbeats.run(candidate.lease, &name).await?;
        let receipt_template = receipt::template(&heartbeats, membership.node).await?;
        let (node, lease) = (membership.node.0 as i64, candidate.lease);
        let (lease_cache, committed) = Default::default();
        let state = State {
            node,
            lease,
            heartbeats,
            heartbeat,
            cluster_state,
            lease_cache,
            exchanges,
            poll,
            exchange,
            committed,
            receipt_template,
            shared,
        };
        Ok((membership, NodeSession { worker, state: Arc::new(state) }))
    }

    /// Keeps the node a member, expels those that have timed out, and gives it what it claims of the vacant
    /// leases. It waits neither for a commit nor for the disk, and fails after a lease of silence.
    pub async fn heartbeat(&self, heartbeat: Heartbeat) -> Result<ClusterState, StoreError> {
        let state = self.state.clone();
        self.worker.run(async move { state.heartbeat(heartbeat).await }).await
    }

    /// Ends the membership, and leaves the node's leases vacant. An exchange that is under way may fail.
    pub async fn leave(&self) -> Result<(), StoreError> {
        let (state, node) = (self.state.clone(), Some(NodeId(self.state.node as u64)));
        let work =
            async move { membership::remove_nodes(&state.heartbeats, node, state.lease).await };
        self.worker.run(work).await
    }

    /// The bytes that its commits have held, and how many those were.
    pub fn committed(&self) -> (u64, u64) {
        *lock(&self.state.committed)
    }
}

impl ClusterSession for NodeSession {
    fn exchange(&self, commit: Option<Commit>) -> BoxFuture<'_, Result<StoreDelivery, StoreError>> {
        let state = self.state.clone();
        let work = async move {
            let parts = match commit {
                Some(commit) => state.commit(commit).await?,
                None => state.poll().await?,
            };
            offload(parts.len(), move || delivery::read(&parts)).await
        };
        Box::pin(async move { self.worker.run(work).await })
    }

    fn load(&self, id: EntityId) -> BoxFuture<'_, Result<Option<Record>, StoreError>> {
        let state = self.state.clone();
        let work = async move { rows::load(&state.exchanges, id).await };
        Box::pin(async move { self.worker.run(work).await })
    }
}

impl Drop for NodeSession {
    /// A call whose caller has gone would otherwise keep them open.
    fn drop(&mut self) {
        self.state.heartbeats.close();
        self.state.exchanges.close();
    }
}

impl fmt::Debug for NodeSession {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("NodeSession").field(&self.state.node).finish()
    }
}

impl State {
    async fn heartbeat(&self, heartbeat: Heartbeat) -> Result<ClusterState, Failure> {
        let mut lease_cache = self.lease_cache.lock().await;
        let (clock_ns, load) = (heartbeat.clock.as_nanos() as i64, pack::encode(&heartbeat.load));
        let claims: Vec<_> = heartbeat.claims.iter().map(|lease| lease.0 as i64).collect();
        let (client, last_snapshot) = (&self.heartbeats.client, lease_cache.last_snapshot());
        // Two transactions in one round trip, so that no lock is held while a long lease table is sent.
        let both = async {
            tokio::try_join!(
                biased;
                async {
                    let Heartbeat { is_draining, .. } = &heartbeat;
                    client.execute(&self.heartbeat, &[&self.node, &clock_ns, is_draining, &load, &claims]).await
                },
                async { client.query_one(&self.cluster_state, &[&last_snapshot, &true]).await },
            )
        };
        let (_, row) = self.heartbeats.with_timeout(self.lease, both).await?;
        lease_cache.update(&row)
    }

    async fn poll(&self) -> Result<Vec<Row>, Failure> {
        let client = &self.exchanges.client;
        let call = async { client.query(&self.poll, &[&self.node, &(ID_BLOCK as i64)]).await };
        self.exchanges.with_timeout(self.time_limit(0), call).await
    }

    async fn commit(&self, commit: Commit) -> Result<Vec<Row>, Failure> {
        let rows = commit.entities.len() + commit.deltas.len() + commit.envelopes.len();
        let (changes, commit) = offload(rows, move || (Changes::of(&commit), commit)).await;
        let (transfers, tick) = (&commit.transfers, commit.meta.tick.0 as i64);
        let needed_leases =
            Vec::from_iter(BTreeSet::from_iter(commit.needed_leases().map(|it| it.0 as i64)));
        let departed: Vec<_> = commit.departed().map(|id| id.0 as i64).collect();
        let released: Vec<_> = transfers.releases.keys().map(|lease| lease.0 as i64).collect();
        let successors: Vec<_> = transfers.releases.values().map(|node| node.0 as i64).collect();
        let meta = transfers.meta.as_ref().map(pack::encode);
        let parameters = changes.parameters_after(&[
            (&self.node, Type::INT8),
            (&(ID_BLOCK as i64), Type::INT8),
            (&tick, Type::INT8),
            (&needed_leases, Type::INT8_ARRAY),
            (&departed, Type::INT8_ARRAY),
            (&released, Type::INT8_ARRAY),
            (&successors, Type::INT8_ARRAY),
            (&meta, Type::BYTEA),
            (&transfers.wants_ids, Type::BOOL),
        ]);
        let values: Vec<_> = parameters.iter().map(|(value, _)| *value).collect();
        let call = self.exchanges.client.query(&self.exchange, &values);
        let parts = self.exchanges.with_timeout(self.time_limit(rows), call).await?;
        *lock(&self.shared.receipt) = Some(Receipt { tick, ..self.receipt_template.clone() });
        let (bytes, commits) = &mut *lock(&self.committed);
        *bytes += changes.bytes() + meta.as_ref().map_or(0, Vec::len) as u64;
        *commits += 1;
        Ok(parts)
    }

    /// The server says nothing while it works, so a larger commit has longer.
    fn time_limit(&self, rows: usize) -> Duration {
        (TIMEOUT + Duration::from_millis(rows as u64)).min(BULK_TIMEOUT).max(self.lease)
    }
}

/// Moves work that is long enough to delay a heartbeat off the store's thread.
async fn offload<T: Send + 'static>(rows: usize, work: impl FnOnce() -> T + Send + 'static) -> T {
    const FEW_ROWS: usize = 500;
    match rows <= FEW_ROWS {
        true => work(),
        false => tokio::task::spawn_blocking(work).await.expect("encoding does not panic"),
    }
}
