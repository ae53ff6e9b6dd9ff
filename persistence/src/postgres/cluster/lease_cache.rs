//! Keeps a copy of the lease table, so that each heartbeat fetches only the rows that have changed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use tokio_postgres::Row;
use tokio_postgres::types::FromSql;
use zonecast_protocol::cluster::{ClusterNode, ClusterNodeId, ClusterState, Lease, LeaseId, Role};
use zonecast_protocol::{Tick, pack};

use crate::postgres::client::Failure;
use crate::postgres::rows::{number, optional_number};

/// Takes [`LeaseCache::last_snapshot`], and whether to list nodes that have timed out.
pub const QUERY: &str = "select * from zonecast.roll($1::text::pg_snapshot, $2)";

/// A snapshot in which no transaction has committed.
const NOTHING: &str = "1:1:";

#[derive(Default)]
pub struct LeaseCache {
    /// The store's snapshot when it last answered, and how often the world had been set up.
    last: Option<(String, u64)>,
    members: BTreeSet<ClusterNodeId>,
    leases: Arc<BTreeMap<LeaseId, Lease>>,
}

impl LeaseCache {
    pub fn last_snapshot(&self) -> &str {
        self.last.as_ref().map_or(NOTHING, |(snapshot, _)| snapshot)
    }

    /// Takes in the answer to [`QUERY`].
    pub fn update(&mut self, row: &Row) -> Result<ClusterState, Failure> {
        let (nodes, setup_count) = (nodes(row)?, number(row, "founding")?);
        // Setting up replaces every row, so this answer has them all.
        if self.last.as_ref().is_some_and(|(_, last)| *last != setup_count) {
            self.leases = Arc::default();
        }
        let members: BTreeSet<_> = nodes.iter().map(|node| node.id).collect();
        let is_orphaned = |lease: &Lease| lease.owner.is_some_and(|it| !members.contains(&it));
        let (ids, owners) = (list::<i64>(row, "lease_ids")?, list::<Option<i64>>(row, "owners")?);
        let has_changes = !ids.is_empty() || !self.members.is_subset(&members);
        for ((id, owner), epoch) in ids.into_iter().zip(owners).zip(list::<i64>(row, "epochs")?) {
            let lease =
                Lease { owner: owner.map(|it| ClusterNodeId(it as u64)), epoch: epoch as u64 };
            Arc::make_mut(&mut self.leases).insert(LeaseId(id as u64), lease);
        }
        // The store leaves the rows of a node that has gone as they were.
        if has_changes && self.leases.values().any(is_orphaned) {
            for lease in Arc::make_mut(&mut self.leases).values_mut().filter(|it| is_orphaned(it)) {
                *lease = Lease { owner: None, epoch: lease.epoch + 1 };
            }
        }
        (self.last, self.members) = (Some((row.try_get("moment")?, setup_count)), members);
        let clock = optional_number(row, "clock")?.map(Duration::from_nanos);
        Ok(ClusterState { nodes, leases: self.leases.clone(), clock })
    }
}

fn nodes(row: &Row) -> Result<Vec<ClusterNode>, Failure> {
    let (are_worlds, are_draining) = (list(row, "are_worlds")?, list(row, "are_draining")?);
    let (addresses, ticks) = (list::<&str>(row, "addresses")?, list::<i64>(row, "ticks")?);
    let loads = list::<Option<&[u8]>>(row, "loads")?;
    let mut nodes = Vec::new();
    for (index, id) in list::<i64>(row, "ids")?.into_iter().enumerate() {
        nodes.push(ClusterNode {
            id: ClusterNodeId(id as u64),
            role: if are_worlds[index] { Role::World } else { Role::Gateway },
            address: addresses[index].into(),
            is_draining: are_draining[index],
            tick: Tick(ticks[index] as u64),
            load: loads[index].map(pack::decode).transpose()?.unwrap_or_default(),
        });
    }
    nodes.sort_by_key(|node| node.id);
    Ok(nodes)
}

/// An aggregate of no rows is null.
fn list<'a, T: FromSql<'a>>(row: &'a Row, column: &str) -> Result<Vec<T>, Failure> {
    Ok(row.try_get::<_, Option<Vec<T>>>(column)?.unwrap_or_default())
}
