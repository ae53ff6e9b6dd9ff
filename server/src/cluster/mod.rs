//! What every process of a cluster does with the store: reaching it, standing in it, and reporting on it.

mod lookout;
mod standing;
pub(crate) mod status;

use anyhow::Result;
use clap::Args;
use tokio::sync::watch;
use zonecast_persistence::PostgresStore;
use zonecast_protocol::cluster::{ClusterState, NodeId};

pub(crate) use self::lookout::Lookout;
use self::standing::Complaints;
pub(crate) use self::standing::Standing;

/// A cluster's worlds, each with the address of its link port.
pub(crate) type Worlds = Vec<(NodeId, String)>;

#[derive(Args)]
pub(crate) struct StoreUrl {
    /// The PostgreSQL database of a cluster, as `postgres://USER:PASSWORD@HOST/NAME`
    #[arg(long, value_name = "URL", env = "ZONECAST_STORE", hide_env_values = true)]
    pub store: Option<String>,
}

/// Waits for a database that is away, so processes may start in any order.
pub(crate) async fn connect(url: &str) -> Result<PostgresStore> {
    let mut complaints = Complaints::default();
    loop {
        match PostgresStore::connect(url).await {
            Ok(store) => return Ok(store),
            Err(error) if error.is_transient() => complaints.wait_out(&error).await,
            Err(error) => return Err(error.into()),
        }
    }
}

/// Tells whoever links to the worlds who they are, if that has changed.
pub(crate) fn announce(cluster_state: &ClusterState, worlds: &watch::Sender<Worlds>) {
    let listed: Worlds = cluster_state.worlds().map(|it| (it.id, it.address.clone())).collect();
    worlds.send_if_modified(|known| {
        for (node, world) in known.iter().filter(|it| !listed.contains(it)) {
            tracing::info!(world, node = node.0, "a world has left the cluster, or been expelled");
        }
        std::mem::replace(known, listed) != *known
    });
}
