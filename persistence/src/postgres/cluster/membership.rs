//! Adds a node to a cluster, and removes nodes that have left or timed out.
//!
//! Joining also detects a database that has lost commits, as after a failover to a standby that was behind. A
//! world keeps a [`Receipt`] for its last commit, and has the database check it whenever the world joins.

use std::time::Duration;

use tokio::time::{Instant, sleep};
use tokio_postgres::Row;
use tokio_postgres::types::Type;
use zonecast_protocol::cluster::{Candidate, ClusterNodeId, ID_BLOCK, Membership, Role, SLOTS};
use zonecast_protocol::saved::{EnvelopeId, Meta};

use crate::postgres::client::{Failure, Parameter, PostgresConnection, TIMEOUT};
use crate::postgres::rows::{self, number, optional_number};
use crate::{Receipt, StoreError};

/// Between two tries at what another transaction was in the way of.
const RETRY: Duration = Duration::from_millis(20);

/// Removes `leaving`, or with `None`, the nodes that have timed out, and waits until they are gone.
pub async fn remove_nodes(
    connection: &PostgresConnection,
    leaving: Option<ClusterNodeId>,
    time_limit: Duration,
) -> Result<(), Failure> {
    let (leaving, deadline) = (leaving.map(|node| node.0 as i64), Instant::now() + time_limit);
    let parameters: [Parameter; _] = [(&leaving, Type::INT8)];
    while Instant::now() < deadline {
        let call = connection.client.query_typed_one("select zonecast.sweep($1)", &parameters);
        if connection.with_timeout(time_limit, call).await?.try_get(0)? {
            return Ok(());
        }
        sleep(RETRY).await;
    }
    Err(Failure::Unreachable(format!("a node that has gone kept its locks for {time_limit:?}")))
}

pub async fn add_node(
    connection: &PostgresConnection,
    candidate: &Candidate,
) -> Result<Membership, Failure> {
    let Candidate { role, address, lease, former, period, reached, fingerprint } = candidate;
    let is_world = *role == Role::World;
    let (lease_us, period_ns) = (lease.as_micros() as u64, period.as_nanos() as u64);
    let numbers = [lease_us, period_ns, reached.0, *fingerprint, SLOTS, ID_BLOCK].map(|n| n as i64);
    let mut parameters: Vec<Parameter> = vec![(&is_world, Type::BOOL), (address, Type::TEXT)];
    parameters.extend(numbers.iter().map(|number| (number as _, Type::INT8)));

    let sql = "select * from zonecast.admit($1, $2, $3, $4, $5, $6, $7, $8)";
    if former.is_some() {
        remove_nodes(connection, *former, TIMEOUT).await?;
    }
    let deadline = Instant::now() + TIMEOUT;
    loop {
        remove_nodes(connection, None, TIMEOUT).await?;
        match connection.query(TIMEOUT, sql, &parameters).await {
            Err(failure) if failure.is_busy() && Instant::now() < deadline => sleep(RETRY).await,
            rows => return membership(&rows?[0]),
        }
    }
}

fn membership(row: &Row) -> Result<Membership, Failure> {
    // Only a gateway can join before there is a world.
    let meta = rows::meta(row, Some(Meta::new("", 0, 0)))?.expect("it has a blank to go on");
    let meta = Meta { instances: Default::default(), ..meta };
    Ok(Membership {
        node: ClusterNodeId(meta.epoch),
        slot: optional_number(row, "slot")?.unwrap_or(0),
        era: ClusterNodeId(number(row, "era")?),
        clock: Duration::from_nanos(number(row, "clock_ns")?),
        meta,
        last_envelope: optional_number(row, "last_letter")?.map(EnvelopeId),
    })
}

/// What the receipts of a node that has just joined will have in common: all but the tick.
pub async fn receipt_template(
    on: &PostgresConnection,
    id: ClusterNodeId,
) -> Result<Receipt, Failure> {
    let sql =
        "select identity::text, token::text from zonecast.world, zonecast.seats where node = $1";
    let node = id.0 as i64;
    let mut rows = on.query(TIMEOUT, sql, &[(&node, Type::INT8)]).await?;
    let row = rows.pop().ok_or(StoreError::Expelled(id))?;
    Ok(Receipt { store: row.try_get(0)?, node, token: row.try_get(1)?, tick: 0 })
}

/// If the database lacks the receipt's commit, it lets no world join from now on.
pub async fn check_receipt(on: &PostgresConnection, receipt: &Receipt) -> Result<(), Failure> {
    let sql = "select zonecast.check_receipt($1::uuid, $2, $3::uuid, $4)";
    let values: [Parameter; _] = [
        (&receipt.store, Type::TEXT),
        (&receipt.node, Type::INT8),
        (&receipt.token, Type::TEXT),
        (&receipt.tick, Type::INT8),
    ];
    on.query(TIMEOUT, sql, &values).await.map(drop)
}
