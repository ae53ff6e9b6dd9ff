//! Notices a database that has gone back in time, as after a failover to a standby that was behind. A world
//! keeps a receipt for its last commit, and shows it whenever it joins.

use serde::{Deserialize, Serialize};
use tokio_postgres::types::Type;
use zonecast_protocol::cluster::NodeId;
use zonecast_protocol::saved::Entry;

use super::changes::Parameter;
use super::connection::{Connection, PATIENCE};
use super::failure::Failure;
use super::{PostgresStore, lock};
use crate::snapshot::unix_time;
use crate::{Commit, Store, StoreError};

/// Names a commit that a database has acknowledged. A database that has it has all those before it too.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Receipt {
    store: String,
    node: i64,
    token: String,
    tick: i64,
}

impl Receipt {
    /// What the receipts of a node that has just joined will have in common.
    pub(super) async fn blank(on: &Connection, id: NodeId) -> Result<Receipt, Failure> {
        let sql = "select identity::text, token::text from zonecast.world, zonecast.seats where node = $1";
        let node = id.0 as i64;
        let call = async { on.client.query_typed_opt(sql, &[(&node, Type::INT8)]).await };
        let row = on.within(PATIENCE, call).await?.ok_or(StoreError::Expelled(id))?;
        Ok(Receipt { store: row.try_get(0)?, node, token: row.try_get(1)?, tick: 0 })
    }

    pub(super) fn at(&self, tick: i64) -> Receipt {
        Receipt { tick, ..self.clone() }
    }

    /// If the store lacks this commit, it lets no world join from now on.
    pub(super) async fn show(&self, on: &Connection) -> Result<(), Failure> {
        let sql = "select zonecast.check_receipt($1::uuid, $2, $3::uuid, $4)";
        let values: [Parameter; _] = [
            (&self.store, Type::TEXT),
            (&self.node, Type::INT8),
            (&self.token, Type::TEXT),
            (&self.tick, Type::INT8),
        ];
        on.within(PATIENCE, on.client.query_typed(sql, &values)).await.map(drop)
    }
}

impl PostgresStore {
    /// For the last commit of the worlds that have joined through this store or its clones.
    pub fn receipt(&self) -> Option<Receipt> {
        lock(&self.shared.receipt).clone()
    }

    /// Has worlds that join show the receipt of an earlier process, until they have their own.
    pub fn set_receipt(&self, receipt: Receipt) {
        *lock(&self.shared.receipt) = Some(receipt);
    }

    /// Lets worlds join again after [`StoreError::LostCommits`], with none of the ids or epochs that the
    /// lost commits may have had. Returns whether there was a loss. It blocks.
    pub async fn accept_loss(&self) -> Result<bool, StoreError> {
        if !self.matches_row("select from zonecast.world where lost_tick is not null").await? {
            return Ok(false);
        }
        if let Some(Entry::Meta(meta)) = self.cut().next().transpose()? {
            self.commit(Commit::new(meta.restored(unix_time()))).await?;
        }
        self.matches_row("update zonecast.world set lost_tick = null, accepted_below = epoch").await
    }

    async fn matches_row(&self, sql: &'static str) -> Result<bool, StoreError> {
        let store = self.clone();
        let work = async move {
            let connection = store.borrow().await?;
            let rows =
                connection.within(PATIENCE, connection.client.execute_typed(sql, &[])).await?;
            store.give_back(connection);
            Ok(rows > 0)
        };
        self.worker.run(work).await
    }
}
