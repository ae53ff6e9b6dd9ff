//! The `cluster` commands.

use anyhow::{Context, Result, ensure};
use clap::Subcommand;
use serde_json::json;
use zonecast_persistence::PostgresStore;
use zonecast_process::CliOutput;

use super::flags::StoreUrl;
use crate::cluster::status;

#[derive(Subcommand)]
pub(super) enum ClusterCommand {
    /// Show the nodes, their load, and who has each zone
    Status(StoreUrl),
    /// Let worlds run again on a database that has lost commits, as after a failover
    AcceptLoss(StoreUrl),
}

pub(super) async fn run(command: ClusterCommand) -> Result<CliOutput> {
    let (ClusterCommand::Status(url) | ClusterCommand::AcceptLoss(url)) = &command;
    let url = url.store.as_ref();
    let url = url.context("give the cluster's database with --store or ZONECAST_STORE")?;
    let store = PostgresStore::connect(url).await?;
    if let ClusterCommand::AcceptLoss(_) = command {
        ensure!(store.accept_loss().await?, "no world has found that {store} lacks any commit");
        let text = format!("Worlds may start again, from what {store} holds");
        return Ok(CliOutput { text, json: json!({ "accepted": true }) });
    }
    let state = store.cluster_state().await?;
    Ok(CliOutput { text: status::text(&state), json: status::json(&state) })
}
