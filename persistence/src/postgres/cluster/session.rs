//! One node's membership of a cluster: its heartbeats, and its commits with what they fetch.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio_postgres::types::Type;
use tokio_postgres::{Row, Statement};
use zonecast_protocol::cluster::{
    Candidate, ClusterNodeId, ClusterState, Heartbeat, ID_BLOCK, Membership, Role, StoreDelivery,
};
use zonecast_protocol::index::{IndexKey, IndexQuery, SavedIndex, Unreadable};
use zonecast_protocol::saved::{Record, SavedEntry};
use zonecast_protocol::{EntityId, pack};

use super::lease_cache::{self, LeaseCache};
use super::{delivery, membership};
use crate::postgres::changes::{self, RowChanges};
use crate::postgres::client::{BULK_TIMEOUT, Failure, PostgresConnection, TIMEOUT};
use crate::postgres::database::Database;
use crate::postgres::{index, rows, schema};
use crate::system::lock;
use crate::{Commit, Receipt, StoreError};

/// A member's connections: one for heartbeats, one for commits, and for a world, one for lookups. It never connects again, so after an
/// error, drop it and join with [`Candidate::former`]. Dropping it does not end the membership.
pub struct ClusterSession(Arc<SessionState>);

struct SessionState {
    database: Arc<Database>,
    node: i64,
    lease: Duration,
    heartbeats: PostgresConnection,
    heartbeat: Statement,
    cluster_state: Statement,
    lease_cache: tokio::sync::Mutex<LeaseCache>,
    exchanges: PostgresConnection,
    lookups: Option<PostgresConnection>,
    poll: Statement,
    exchange: Statement,
    committed: Mutex<(u64, u64)>,
    receipt_template: Receipt,
}

impl ClusterSession {
    pub(in crate::postgres) async fn join(
        database: Arc<Database>,
        candidate: Candidate,
    ) -> Result<(Membership, ClusterSession), Failure> {
        // All that takes time comes before the lease starts to run.
        let exchanges = schema::open(&database.url).await?;
        let heartbeats = PostgresConnection::open_host(&database.url, exchanges.host).await?;
        exchanges.check_unpooled(&heartbeats).await?;
        let lookups = match candidate.role {
            Role::World => {
                Some(PostgresConnection::open_host(&database.url, exchanges.host).await?)
            }
            Role::Gateway => None,
        };
        // The server gives up on a node that takes nothing it sends, even with nobody to expel that node.
        let lease_ms = candidate.lease.as_millis().clamp(1, i32::MAX as u128);
        let limit = format!("set tcp_user_timeout = {lease_ms}");
        let commit = changes::statement("exchange", 11);
        let prepare = async |on: &PostgresConnection, sql| {
            on.with_timeout(TIMEOUT, on.client.prepare(sql)).await
        };
        let (heartbeat, cluster_state, poll, exchange, (), ()) = tokio::try_join!(
            prepare(&heartbeats, "select zonecast.beat($1, $2, $3, $4, $5)"),
            prepare(&heartbeats, lease_cache::QUERY),
            prepare(&exchanges, "select * from zonecast.poll($1, $2)"),
            prepare(&exchanges, &commit),
            heartbeats.run(TIMEOUT, &limit),
            exchanges.run(TIMEOUT, &limit),
        )?;

        let last = lock(&database.receipt).clone();
        if let Some(last) = last {
            membership::check_receipt(&exchanges, &last).await?;
        }

        let membership = membership::add_node(&exchanges, &candidate).await?;
        // Whoever expels the node finds its connections by this name.
        let name = format!("set application_name = 'zonecast node {}'", membership.node);
        heartbeats.run(candidate.lease, &name).await?;
        let receipt_template = membership::receipt_template(&heartbeats, membership.node).await?;
        let (node, lease) = (membership.node.0 as i64, candidate.lease);
        let (lease_cache, committed) = Default::default();
        let state = SessionState {
            database,
            node,
            lease,
            heartbeats,
            heartbeat,
            cluster_state,
            lease_cache,
            exchanges,
            lookups,
            poll,
            exchange,
            committed,
            receipt_template,
        };
        Ok((membership, ClusterSession(Arc::new(state))))
    }

    /// Keeps the node a member, expels those that have timed out, and gives it what it claims of the vacant
    /// leases. It waits neither for a commit nor for the disk, and fails after a lease of silence.
    pub async fn heartbeat(&self, heartbeat: Heartbeat) -> Result<ClusterState, StoreError> {
        let state = self.0.clone();
        self.0.database.run(async move { state.heartbeat(heartbeat).await }).await
    }

    /// Ends the membership, and leaves the node's leases vacant. An exchange that is under way may fail.
    pub async fn leave(&self) -> Result<(), StoreError> {
        let (state, node) = (self.0.clone(), Some(ClusterNodeId(self.0.node as u64)));
        let work =
            async move { membership::remove_nodes(&state.heartbeats, node, state.lease).await };
        self.0.database.run(work).await
    }

    /// The bytes that its commits have held, and how many those were.
    pub fn committed(&self) -> (u64, u64) {
        *lock(&self.0.committed)
    }

    /// Applies a world's commit, if it has one, and in the same transaction fetches the leases, entities and mail
    /// that have become its own. `Ok` means that the commit is durable; after an error it may or may not be.
    pub async fn exchange(&self, commit: Option<Commit>) -> Result<StoreDelivery, StoreError> {
        let state = self.0.clone();
        let work = async move {
            let parts = match commit {
                Some(commit) => state.commit(commit).await?,
                None => state.poll().await?,
            };
            offload(parts.len(), move || delivery::read(&parts)).await
        };
        self.0.database.run(work).await
    }

    /// The record of one entity as of the last commit, whichever node owns it.
    pub async fn load(&self, id: EntityId) -> Result<Option<Record>, StoreError> {
        let state = self.0.clone();
        self.0.database.run(async move { rows::load(&state.exchanges, id).await }).await
    }
}

impl SavedIndex for ClusterSession {
    fn find(&self, queries: &[IndexQuery]) -> Result<Vec<Vec<SavedEntry>>, Unreadable> {
        let (state, queries) = (self.0.clone(), queries.to_vec());
        match queries.iter().any(|it| it.skip > 0) {
            true => self.scan(|on| async move { index::find(&on, &queries).await }),
            false => self.look_up(async move { index::find(state.lookups()?, &queries).await }),
        }
    }

    fn count(&self, keys: RangeInclusive<IndexKey>) -> Result<usize, Unreadable> {
        self.scan(|on| async move { index::count(&on, keys).await })
    }
}

impl ClusterSession {
    /// Runs a long query on a spare connection, where neither its time nor its failure touches the world.
    fn scan<T: Send + 'static, F: Future<Output = Result<T, Failure>> + Send>(
        &self,
        query: impl FnOnce(Arc<PostgresConnection>) -> F + Send + 'static,
    ) -> Result<T, Unreadable> {
        let database = self.0.database.clone();
        let work = async move {
            let connection = Arc::new(database.take_connection().await?);
            let answer = query(connection.clone()).await?;
            Arc::into_inner(connection).into_iter().for_each(|it| database.return_connection(it));
            Ok(answer)
        };
        self.0.database.start_call(work).wait().map_err(|error| {
            tracing::warn!("cannot read a ranking: {error}");
            Unreadable
        })
    }

    fn look_up<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T, Failure>> + Send + 'static,
    ) -> Result<T, Unreadable> {
        self.0.database.start_call(work).wait().map_err(|error| {
            tracing::warn!("cannot look a character or an account up: {error}");
            self.0.exchanges.close();
            Unreadable
        })
    }
}

impl Drop for ClusterSession {
    /// A call whose caller has gone would otherwise keep them open.
    fn drop(&mut self) {
        self.0.heartbeats.close();
        self.0.exchanges.close();
        self.0.lookups.iter().for_each(PostgresConnection::close);
    }
}

impl fmt::Debug for ClusterSession {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("NodeSession").field(&self.0.node).finish()
    }
}

impl SessionState {
    fn lookups(&self) -> Result<&PostgresConnection, Failure> {
        self.lookups
            .as_ref()
            .ok_or_else(|| Failure::Refused("only a world looks anything up".into()))
    }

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
        let (changes, commit) = offload(rows, move || (RowChanges::of(&commit), commit)).await;
        let (transfers, tick) = (&commit.transfers, commit.meta.tick.0 as i64);
        let needed_leases =
            Vec::from_iter(BTreeSet::from_iter(commit.needed_leases().map(|it| it.0 as i64)));
        let departed: Vec<_> = commit.departed().map(|id| id.0 as i64).collect();
        let released: Vec<_> = transfers.releases.keys().map(|lease| lease.0 as i64).collect();
        let successors: Vec<_> = transfers.releases.values().map(|node| node.0 as i64).collect();
        let meta = transfers.meta.as_ref().map(pack::encode);
        let (shards, lists) = changes::instance_columns(&transfers.instances);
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
            (&shards, Type::INT8_ARRAY),
            (&lists, Type::BYTEA_ARRAY),
        ]);
        let values: Vec<_> = parameters.iter().map(|(value, _)| *value).collect();
        let call = self.exchanges.client.query(&self.exchange, &values);
        let parts = self.exchanges.with_timeout(self.time_limit(rows), call).await?;
        *lock(&self.database.receipt) = Some(Receipt { tick, ..self.receipt_template.clone() });
        let (bytes, commits) = &mut *lock(&self.committed);
        *bytes += changes.bytes() + meta.iter().chain(&lists).map(Vec::len).sum::<usize>() as u64;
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
