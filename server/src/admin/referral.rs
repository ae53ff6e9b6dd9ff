//! Lets any world's console speak for its cluster, by asking the world that knows over their link.

use std::net::SocketAddr;

use anyhow::{Context, Result, anyhow, ensure};
use hyper::{Method, Request, StatusCode};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use zonecast_protocol::cluster::{ClusterState, LeaseId, Node};
use zonecast_protocol::saved::Record;
use zonecast_protocol::{EntityId, Raw, Space, ZoneKey};

use super::call::{Call, Referred, Unavailable, status_of};
use super::looking::look;
use super::server::attend;
use crate::host::Host;
use crate::link;

const MOVING: &str = "the accounts are moving to another world";

/// What one world asks another.
#[derive(Serialize, Deserialize)]
pub(crate) enum Referral {
    /// The answer is a status, and JSON or an error's text.
    Call { is_change: bool, uri: String, body: String, from: Option<SocketAddr> },
    /// The answer is the entity's record, if it is there.
    Inspect(EntityId),
}

pub(crate) async fn answer(referral: Referral, host: &Host) -> Result<Raw> {
    let (is_change, uri, body, from) = match referral {
        Referral::Inspect(id) => return Ok(Raw::of(&host.world.inspect(id).await?)),
        Referral::Call { is_change, uri, body, from } => (is_change, uri, body, from),
    };
    let method = if is_change { Method::POST } else { Method::GET };
    let (mut head, ()) = Request::builder().method(method).uri(uri).body(())?.into_parts();
    from.map(|from| head.extensions.insert(from));
    let (status, text) =
        match attend(&Call { head, body: body.into(), is_referred: true }, host).await {
            Ok(value) => (StatusCode::OK, value.to_string()),
            Err(error) => (status_of(&error), format!("{error:#}")),
        };
    Ok(Raw::of(&(status.as_u16(), text)))
}

async fn cluster_state(host: &Host) -> Result<ClusterState> {
    let Some(cluster) = &host.cluster else { return Ok(ClusterState::default()) };
    cluster.store.cluster_state().await.context(Unavailable)
}

fn owner(cluster_state: &ClusterState, lease: LeaseId) -> Option<&Node> {
    cluster_state
        .worlds()
        .find(|node| cluster_state.leases.get(&lease).is_some_and(|it| it.owner == Some(node.id)))
}

async fn ask<T: DeserializeOwned>(node: &Node, referral: Referral, host: &Host) -> Result<T> {
    let secret = host.cluster.as_ref().and_then(|cluster| cluster.secret.as_deref());
    let answer = link::refer((node.id, &node.address), secret, &referral).await;
    Ok(answer.with_context(|| format!("node {}", node.id)).context(Unavailable)?.decode()?)
}

async fn refer(node: &Node, call: &Call, host: &Host) -> Result<Value> {
    let (is_change, uri) = (call.head.method == Method::POST, call.head.uri.to_string());
    let (body, from) = (str::from_utf8(&call.body)?.into(), call.head.extensions.get().copied());
    let (status, text): (u16, String) =
        ask(node, Referral::Call { is_change, uri, body, from }, host).await?;
    ensure!(status == StatusCode::OK, Referred(StatusCode::from_u16(status)?, text));
    Ok(serde_json::from_str(&text)?)
}

/// The answer of the world that has the global shard, unless that is this one.
pub(super) async fn to_global_shard(call: &Call, host: &Host) -> Result<Option<Value>> {
    if look(host, |realm| realm.has_global_shard()).await? {
        return Ok(None);
    }
    let cluster_state = cluster_state(host).await?;
    let global_shard = owner(&cluster_state, LeaseId::GLOBAL_SHARD).filter(|_| !call.is_referred);
    refer(global_shard.ok_or_else(|| anyhow!(MOVING).context(Unavailable))?, call, host)
        .await
        .map(Some)
}

/// Fails if the global shard may have left before a change reached them.
pub(super) async fn check_global_shard(host: &Host) -> Result<()> {
    let is_here = look(host, |realm| realm.has_global_shard()).await?;
    is_here
        .then_some(())
        .ok_or_else(|| anyhow!("{MOVING}, so this may not have been done").context(Unavailable))
}

/// Repeats an operator's call to every other world.
pub(super) async fn to_all(call: &Call, host: &Host) -> Result<()> {
    if !call.is_referred {
        let (cluster_state, own) =
            (cluster_state(host).await?, host.world.current_run().context(Unavailable)?.epoch);
        for node in cluster_state.worlds().filter(|node| node.id.0 != own) {
            refer(node, call, host).await?;
        }
    }
    Ok(())
}

/// An entity as it is now, if it is in the world that has the zone where it was last saved.
pub(super) async fn inspect(saved: &Record, host: &Host) -> Result<Option<Record>> {
    let found = host.info.maps.iter().zip(0..).find(|(map, _)| *map.name == *saved.map);
    let Some((layout, map)) = found else { return Ok(None) };
    let zone = ZoneKey::at(layout, Space { map, instance: 0 }, saved.position.truncate());
    match owner(&cluster_state(host).await?, LeaseId::of_zone(zone)) {
        Some(node) => ask(node, Referral::Inspect(saved.id), host).await,
        None => Ok(None),
    }
}
