//! One node's stay in a cluster.

use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio_postgres::types::Type;
use tokio_postgres::{Row, Statement};
use zonecast_protocol::cluster::{
    Candidate, ClusterState, Delivery, Heartbeat, ID_BLOCK, LeaseId, Membership, NodeId, Placement,
};
use zonecast_protocol::saved::Record;
use zonecast_protocol::{EntityId, pack};

use super::changes::{self, Changes};
use super::cluster_state::{self, Register};
use super::connection::{BULK_PATIENCE, Connection, PATIENCE};
use super::failure::Failure;
use super::worker::Worker;
use super::{PostgresStore, Receipt, Shared, delivery, joining, lock, rows, schema};
use crate::{Commit, StoreError};

/// A member's two connections: one for beats, and one for all else. It never connects again, so after an
/// error, drop it and join with [`Candidate::former`]. Dropping it does not end the membership.
pub struct NodeSession {
    worker: Worker,
    state: Arc<State>,
}

struct State {
    node: i64,
    lease: Duration,
    beats: Connection,
    beat: Statement,
    cluster_state: Statement,
    register: tokio::sync::Mutex<Register>,
    exchanges: Connection,
    poll: Statement,
    exchange: Statement,
    committed: Mutex<(u64, u64)>,
    blank_receipt: Receipt,
    shared: Arc<Shared>,
}

impl NodeSession {
    pub(super) async fn take(
        PostgresStore { worker, shared }: PostgresStore,
        candidate: Candidate,
    ) -> Result<(Membership, NodeSession), Failure> {
        // All that takes time comes before the lease starts to run.
        let exchanges = schema::open(worker.url()).await?;
        let beats = Connection::to(worker.url(), exchanges.host).await?;
        exchanges.check_unpooled(&beats).await?;
        // The server gives up on a node that takes nothing it sends, even with nobody to expel that node.
        let lease_ms = candidate.lease.as_millis().clamp(1, i32::MAX as u128);
        let limit = format!("set tcp_user_timeout = {lease_ms}");
        let commit = changes::call("exchange", 9);
        let prepare =
            async |on: &Connection, sql| on.within(PATIENCE, on.client.prepare(sql)).await;
        let (beat, cluster_state, poll, exchange, (), ()) = tokio::try_join!(
            prepare(&beats, "select zonecast.beat($1, $2, $3, $4, $5)"),
            prepare(&beats, cluster_state::QUERY),
            prepare(&exchanges, "select * from zonecast.poll($1, $2)"),
            prepare(&exchanges, &commit),
            beats.run(PATIENCE, &limit),
            exchanges.run(PATIENCE, &limit),
        )?;

        let last = lock(&shared.receipt).clone();
        if let Some(receipt) = last {
            receipt.show(&exchanges).await?;
        }

        let membership = joining::admit(&exchanges, &candidate).await?;
        // Whoever expels the node finds its connections by this name.
        let name = format!("set application_name = 'zonecast node {}'", membership.node);
        beats.run(candidate.lease, &name).await?;
        let blank_receipt = Receipt::blank(&beats, membership.node).await?;
        let (node, lease) = (membership.node.0 as i64, candidate.lease);
        let (register, committed) = Default::default();
        let state = State {
            node,
            lease,
            beats,
            beat,
            cluster_state,
            register,
            exchanges,
            poll,
            exchange,
            committed,
            blank_receipt,
            shared,
        };
        Ok((membership, NodeSession { worker, state: Arc::new(state) }))
    }

    /// Keeps the node a member, expels those that have lapsed, and gives it what it claims of the vacant
    /// leases. It waits neither for a commit nor for the disk, and fails after a lease of silence.
    pub async fn heartbeat(&self, beat: Heartbeat) -> Result<ClusterState, StoreError> {
        let state = self.state.clone();
        self.worker.run(async move { state.heartbeat(beat).await }).await
    }

    /// Makes a world's commit, if it has one, and in the same transaction fetches what has become its own.
    /// `Ok` means that the commit is durable; after an error it may or may not be.
    pub async fn exchange(&self, commit: Option<Commit>) -> Result<Delivery, StoreError> {
        let state = self.state.clone();
        self.worker
            .run(async move {
                let parts = match commit {
                    Some(commit) => state.commit(commit).await?,
                    None => state.poll().await?,
                };
                aside(parts.len(), move || delivery::read(&parts)).await
            })
            .await
    }

    /// The record of one entity as of the last commit, whoever has it.
    pub async fn load(&self, id: EntityId) -> Result<Option<Record>, StoreError> {
        let state = self.state.clone();
        self.worker.run(async move { rows::load(&state.exchanges, id).await }).await
    }

    /// Ends the membership, and leaves the node's leases vacant. An exchange that is under way may fail.
    pub async fn leave(&self) -> Result<(), StoreError> {
        let (state, node) = (self.state.clone(), NodeId(self.state.node as u64));
        self.worker
            .run(async move { joining::sweep(&state.beats, Some(node), state.lease).await })
            .await
    }

    /// The bytes that its commits have held, and how many those were.
    pub fn committed(&self) -> (u64, u64) {
        *lock(&self.state.committed)
    }
}

impl Drop for NodeSession {
    /// A call whose caller has gone would otherwise keep them open.
    fn drop(&mut self) {
        self.state.beats.close();
        self.state.exchanges.close();
    }
}

impl fmt::Debug for NodeSession {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Seat").field(&self.state.node).finish()
    }
}

impl State {
    async fn heartbeat(&self, beat: Heartbeat) -> Result<ClusterState, Failure> {
        let mut register = self.register.lock().await;
        let (clock_ns, load) = (beat.clock.as_nanos() as i64, pack::encode(&beat.load));
        let claims: Vec<_> = beat.claims.iter().map(|lease| lease.0 as i64).collect();
        let (client, seen) = (&self.beats.client, register.seen());
        // Two transactions in one round trip, so that no lock is held while a long roll is sent.
        let both = async {
            tokio::try_join!(
                biased;
                async {
                    let Heartbeat { is_draining, .. } = &beat;
                    client.execute(&self.beat, &[&self.node, &clock_ns, is_draining, &load, &claims]).await
                },
                async { client.query_one(&self.cluster_state, &[&seen, &true]).await },
            )
        };
        let (_, row) = self.beats.within(self.lease, both).await?;
        register.update(&row)
    }

    async fn poll(&self) -> Result<Vec<Row>, Failure> {
        let client = &self.exchanges.client;
        let call = async { client.query(&self.poll, &[&self.node, &(ID_BLOCK as i64)]).await };
        self.exchanges.within(self.patience(0), call).await
    }

    async fn commit(&self, commit: Commit) -> Result<Vec<Row>, Failure> {
        let rows = commit.entities.len() + commit.deltas.len() + commit.envelopes.len();
        let (changes, commit) = aside(rows, move || (Changes::of(&commit), commit)).await;
        let (transfers, tick) = (&commit.transfers, commit.meta.tick.0 as i64);
        let (needed, departed) = (needed(&commit), departed(&commit));
        let (released, heirs): (Vec<_>, Vec<_>) =
            transfers.releases.iter().map(|(lease, heir)| (lease.0 as i64, heir.0 as i64)).unzip();
        let meta = transfers.meta.as_ref().map(pack::encode);
        let parameters = changes.after(&[
            (&self.node, Type::INT8),
            (&(ID_BLOCK as i64), Type::INT8),
            (&tick, Type::INT8),
            (&needed, Type::INT8_ARRAY),
            (&departed, Type::INT8_ARRAY),
            (&released, Type::INT8_ARRAY),
            (&heirs, Type::INT8_ARRAY),
            (&meta, Type::BYTEA),
            (&transfers.wants_ids, Type::BOOL),
        ]);
        let values: Vec<_> = parameters.iter().map(|(value, _)| *value).collect();
        let call = self.exchanges.client.query(&self.exchange, &values);
        let parts = self.exchanges.within(self.patience(rows), call).await?;
        *lock(&self.shared.receipt) = Some(self.blank_receipt.at(tick));
        let (bytes, commits) = &mut *lock(&self.committed);
        *bytes += changes.bytes() + meta.as_ref().map_or(0, Vec::len) as u64;
        *commits += 1;
        Ok(parts)
    }

    /// The server says nothing while it works, so a larger commit has longer.
    fn patience(&self, rows: usize) -> Duration {
        (PATIENCE + Duration::from_millis(rows as u64)).min(BULK_PATIENCE).max(self.lease)
    }
}

/// Does work that is long enough to hold up a beat on another thread than the store's.
async fn aside<T: Send + 'static>(rows: usize, work: impl FnOnce() -> T + Send + 'static) -> T {
    const FEW_ROWS: usize = 500;
    match rows <= FEW_ROWS {
        true => work(),
        false => tokio::task::spawn_blocking(work).await.expect("encoding does not panic"),
    }
}

/// The leases that a commit's world must have, besides those of the entities that it touches.
fn needed(commit: &Commit) -> Vec<i64> {
    let mut needed: Vec<_> = commit.needed_leases().map(|LeaseId(id)| id as i64).collect();
    needed.sort_unstable();
    needed.dedup();
    needed
}

/// The entities that a commit deletes or sends away.
fn departed(commit: &Commit) -> Vec<i64> {
    let deleted = commit.entities.iter().filter(|(_, record)| record.is_none()).map(|(id, _)| id);
    let placements = commit.transfers.placements.iter();
    let sent = placements.filter(|(_, it)| matches!(it, Placement::Sent(..) | Placement::Retired));
    deleted.chain(sent.map(|(id, _)| id)).map(|id| id.0 as i64).collect()
}
