//! Detects a database that has lost commits, as after a failover to a standby that was behind. A world keeps a
//! [`Receipt`] for its last commit, and has the database check it whenever the world joins.

use tokio_postgres::types::Type;
use zonecast_protocol::cluster::NodeId;

use crate::postgres::client::{Connection, Failure, Parameter, TIMEOUT};
use crate::{Receipt, StoreError};

/// What the receipts of a node that has just joined will have in common: all but the tick.
pub async fn template(on: &Connection, id: NodeId) -> Result<Receipt, Failure> {
    let sql =
        "select identity::text, token::text from zonecast.world, zonecast.seats where node = $1";
    let node = id.0 as i64;
    let mut rows = on.query(TIMEOUT, sql, &[(&node, Type::INT8)]).await?;
    let row = rows.pop().ok_or(StoreError::Expelled(id))?;
    Ok(Receipt { store: row.try_get(0)?, node, token: row.try_get(1)?, tick: 0 })
}

/// If the database lacks the receipt's commit, it lets no world join from now on.
pub async fn check(on: &Connection, receipt: &Receipt) -> Result<(), Failure> {
    let sql = "select zonecast.check_receipt($1::uuid, $2, $3::uuid, $4)";
    let values: [Parameter; _] = [
        (&receipt.store, Type::TEXT),
        (&receipt.node, Type::INT8),
        (&receipt.token, Type::TEXT),
        (&receipt.tick, Type::INT8),
    ];
    on.query(TIMEOUT, sql, &values).await.map(drop)
}
