//! Forwards admin requests over the links between worlds, so that any world's console works for its whole cluster.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use axum::http::{Method, StatusCode};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use zonecast_http::StatusError;
use zonecast_protocol::cluster::{ClusterNode, ClusterState, LeaseId, Role, shard_of};
use zonecast_protocol::saved::Record;
use zonecast_protocol::{EntityId, Raw, Space, ZoneKey};

use super::request::{AdminRequest, UNAVAILABLE, read_world};
use crate::cluster;
use crate::host::Host;

const MOVING: &str = "the accounts are moving to another world";

/// A world that has died is expelled well within this, with the default lease.
const SETTINGS_TIMEOUT: Duration = Duration::from_secs(5);

/// What one world asks another.
#[derive(Serialize, Deserialize)]
pub(super) enum PeerRequest {
    /// The answer is a status, and JSON or an error's text.
    Http { is_post: bool, uri: String, body: String, from: Option<SocketAddr> },
    /// The answer is the entity's record, if it is there.
    Inspect(EntityId),
}

pub(super) async fn cluster_state(host: &Host) -> Result<ClusterState> {
    let Some(cluster) = &host.cluster else { return Ok(ClusterState::default()) };
    cluster.store.cluster_state().await.context(UNAVAILABLE)
}

fn owner(cluster_state: &ClusterState, lease: LeaseId) -> Option<&ClusterNode> {
    cluster_state
        .worlds()
        .find(|node| cluster_state.leases.get(&lease).is_some_and(|it| it.owner == Some(node.id)))
}

async fn ask_peer<T: DeserializeOwned>(
    node: &ClusterNode,
    request: PeerRequest,
    host: &Host,
) -> Result<T> {
    let secret = host.cluster.as_ref().and_then(|cluster| cluster.secret.as_deref());
    let answer = cluster::ask_peer((node.id, &node.address), secret, &Raw::of(&request)).await;
    Ok(answer.with_context(|| format!("node {}", node.id)).context(UNAVAILABLE)?.decode()?)
}

async fn forward(node: &ClusterNode, request: &AdminRequest, host: &Host) -> Result<Value> {
    let (is_post, uri) = (request.head.method == Method::POST, request.head.uri.to_string());
    let (body, from) =
        (str::from_utf8(&request.body)?.into(), request.head.extensions.get().copied());
    let (status, text): (u16, String) =
        ask_peer(node, PeerRequest::Http { is_post, uri, body, from }, host).await?;
    ensure!(status == StatusCode::OK, StatusError::new(StatusCode::from_u16(status)?, text));
    Ok(serde_json::from_str(&text)?)
}

pub(super) async fn has_global_shard(host: &Host) -> Result<bool> {
    read_world(host, |world| world.has_global_shard()).await
}

/// The answer of the other world that has the global shard. A request is never forwarded twice.
pub(super) async fn forward_to_global_shard(request: &AdminRequest, host: &Host) -> Result<Value> {
    let cluster_state = cluster_state(host).await?;
    let global_shard =
        owner(&cluster_state, LeaseId::GLOBAL_SHARD).filter(|_| !request.is_forwarded());
    forward(global_shard.ok_or_else(|| anyhow!(MOVING).context(UNAVAILABLE))?, request, host).await
}

/// Fails if the global shard may have left before a change reached it.
pub(super) async fn check_global_shard(host: &Host) -> Result<()> {
    if !has_global_shard(host).await? {
        return Err(anyhow!("{MOVING}, so this may not have been done").context(UNAVAILABLE));
    }
    Ok(())
}

/// Waits until the heartbeat of every world has this one's live settings, or newer ones.
pub(super) async fn wait_for_settings(host: &Host) -> Result<()> {
    let (changes, deadline) = (host.live_settings.changes(), Instant::now() + SETTINGS_TIMEOUT);
    let has_all = |node: &ClusterNode| {
        changes.iter().all(|(key, it)| node.load.settings.get(key) >= Some(it))
    };
    while let Some(ClusterNode { id, .. }) =
        cluster_state(host).await?.nodes.iter().find(|it| it.role == Role::World && !has_all(it))
    {
        if Instant::now() > deadline {
            return Err(
                anyhow!("the change is made, but has yet to reach node {id}").context(UNAVAILABLE)
            );
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    Ok(())
}

/// An entity as it is now, if it is in the world that has the zone where it was last saved.
pub(super) async fn inspect(saved: &Record, host: &Host) -> Result<Option<Record>> {
    let found = host.info.maps.iter().zip(0..).find(|(map, _)| *map.name == *saved.map);
    let Some((layout, map)) = found else { return Ok(None) };
    let lease = match (Space { map, instance: saved.instance }) {
        space if space == host.info.nowhere() => LeaseId::of_shard(shard_of(saved.id.0)),
        space @ Space { instance: 0, .. } => {
            LeaseId::of_zone(ZoneKey::at(layout, space, saved.position.truncate()))
        }
        Space { instance, .. } => LeaseId::of_instance(instance),
    };
    match owner(&cluster_state(host).await?, lease) {
        Some(node) => ask_peer(node, PeerRequest::Inspect(saved.id), host).await,
        None => Ok(None),
    }
}
