//! Formats the state of a cluster as text or JSON, for `cluster status` and the console.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde_json::{Value, json};

use zonecast_protocol::ZoneKey;
use zonecast_protocol::cluster::{ClusterNode, ClusterNodeId, ClusterState, Lease, LeaseId, Role};

/// A wider map's zones are only in the JSON.
const WIDEST_GRID: u16 = 16;

fn zones(cluster_state: &ClusterState) -> impl Iterator<Item = (ZoneKey, Lease)> {
    cluster_state.leases.iter().filter_map(|(id, lease)| Some((id.zone()?, *lease)))
}

fn count_zones(cluster_state: &ClusterState) -> impl Fn(Option<ClusterNodeId>) -> usize {
    let mut counts = BTreeMap::<_, usize>::new();
    zones(cluster_state).for_each(|(_, lease)| *counts.entry(lease.owner).or_default() += 1);
    move |owner| counts.get(&owner).copied().unwrap_or(0)
}

fn count_shards(cluster_state: &ClusterState, node: ClusterNodeId) -> usize {
    cluster_state
        .leases
        .iter()
        .filter(|(id, it)| id.shard().is_some() && it.owner == Some(node))
        .count()
}

fn state(node: &ClusterNode) -> &'static str {
    match node.role {
        _ if node.is_draining => "draining",
        Role::World if !node.load.is_ready => "starting",
        _ => "up",
    }
}

pub(crate) fn json(cluster_state: &ClusterState) -> Value {
    let count = count_zones(cluster_state);
    let node = |node: &ClusterNode| {
        let ClusterNode { id, role, address, tick, load, .. } = node;
        json!({
            "id": id,
            "role": role,
            "address": address,
            "state": state(node),
            "zones": count(Some(*id)),
            "shards": count_shards(cluster_state, *id),
            "saved_tick": tick,
            "load": {
                "players": load.players,
                "entities": load.entities,
                "cost": load.cost,
                "tick_us": load.tick_us,
                "peer_bytes": load.peer_bytes,
                "gateway_bytes": load.gateway_bytes,
                "commit_bytes": load.commit_bytes,
                "commits": load.commits,
            },
        })
    };
    let zone = |(ZoneKey { space, x, y }, Lease { owner, epoch })| json!({ "map": space.map, "x": x, "y": y, "owner": owner, "epoch": epoch });
    let costs = cluster_state.worlds().flat_map(|node| node.load.lease_costs.iter());
    let costs = costs.filter_map(|(lease, cost)| {
        let ZoneKey { space, x, y } = lease.zone()?;
        Some(json!({ "map": space.map, "x": x, "y": y, "cost": cost }))
    });
    let role = |id| {
        cluster_state.leases.get(&id).map(|it| json!({ "owner": it.owner, "epoch": it.epoch }))
    };
    json!({
        "nodes": cluster_state.nodes.iter().map(node).collect::<Value>(),
        "commons": role(LeaseId::GLOBAL_SHARD),
        "rooms": role(LeaseId::ROOMS),
        "zones": zones(cluster_state).map(zone).collect::<Value>(),
        "costs": costs.collect::<Value>(),
    })
}

fn lease_text(Lease { owner, epoch }: Lease) -> String {
    format!("{}/{epoch}", owner.map_or("-".into(), |owner| owner.to_string()))
}

pub(crate) fn text(cluster_state: &ClusterState) -> String {
    let count = count_zones(cluster_state);
    let row = |node: &ClusterNode| {
        let role = if node.role == Role::World { "world" } else { "gateway" };
        let state = state(node);
        let ClusterNode { id, address, load, tick, .. } = node;
        let common =
            [id.to_string(), role.into(), address.escape_debug().to_string(), state.into()];
        let tick_ms = format!("{:.1}", load.tick_us as f64 / 1_000.0);
        let own = [
            count(Some(*id)).to_string(),
            count_shards(cluster_state, *id).to_string(),
            load.entities.to_string(),
            load.cost.to_string(),
            tick_ms,
            tick.to_string(),
        ];
        let own = own.into_iter().filter(|_| node.role == Role::World);
        common.into_iter().chain([load.players.to_string()]).chain(own).collect()
    };
    let head = [
        "Node",
        "Role",
        "Address",
        "State",
        "Players",
        "Zones",
        "Shards",
        "Entities",
        "Cost",
        "Tick ms",
        "Saved tick",
    ];
    let mut text = match &cluster_state.nodes[..] {
        [] => "No node is running\n".into(),
        nodes => columns(
            [head.map(String::from).into()].into_iter().chain(nodes.iter().map(row)).collect(),
        ),
    };
    _ = writeln!(text, "\nLeases, as node/epoch. Zones with no owner: {}", count(None));
    for (name, id) in [("Global shard", LeaseId::GLOBAL_SHARD), ("Rooms", LeaseId::ROOMS)] {
        if let Some(&lease) = cluster_state.leases.get(&id) {
            _ = writeln!(text, "{name}: {}", lease_text(lease));
        }
    }
    let mut maps = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
    for (ZoneKey { space, y, .. }, lease) in zones(cluster_state) {
        maps.entry(space.map).or_default().entry(y).or_default().push(lease_text(lease));
    }
    for (map, rows) in maps {
        _ = match rows.values().any(|row| row.len() > usize::from(WIDEST_GRID)) {
            true => writeln!(text, "Map {map} is over {WIDEST_GRID} zones wide; --json lists them"),
            false => write!(text, "Map {map}:\n{}", columns(rows.into_values().collect())),
        };
    }
    text.trim_end().into()
}

fn columns(rows: Vec<Vec<String>>) -> String {
    let width = |column| rows.iter().filter_map(|row| row.get(column)).map(String::len).max();
    let widths: Vec<_> = (0..).map_while(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}  "));
        format!("{}\n", cells.collect::<String>().trim_end())
    };
    rows.iter().map(line).collect()
}
