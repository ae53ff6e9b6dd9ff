//! Who should have which lease. Every world works this out for itself from the same members and shares, and
//! only the store decides who does have one, so a moment's disagreement costs nothing but a move.

use std::collections::BTreeMap;

use zonecast_protocol::cluster::{
    ClusterNode, ClusterNodeId, ClusterState, LeaseId, MATCH_HOSTS, SHARDS, Shares,
};
use zonecast_protocol::link::LINK_VERSION;
use zonecast_protocol::{Space, ZoneKey, pack};

use super::bisection::owners;
use crate::setup::Rules;

/// Every lease that a game has.
pub fn leases(rules: &Rules) -> Vec<LeaseId> {
    let maps = rules.maps.iter().zip(0..rules.nowhere().map);
    let zones = maps.filter(|(map, _)| !map.features.is_private).flat_map(|(map, index)| {
        let layout = map.terrain.layout();
        ZoneKey::within(layout, Space { map: index, instance: 0 }, layout.min, layout.max)
    });
    let rooms = [LeaseId::ROOMS].into_iter().chain((0..MATCH_HOSTS).map(LeaseId::of_match_host));
    let rooms = rooms.filter(|_| !rules.rooms.is_empty());
    [LeaseId::GLOBAL_SHARD]
        .into_iter()
        .chain(rooms)
        .chain((0..SHARDS).map(LeaseId::of_shard))
        .chain(zones.map(LeaseId::of_zone))
        .collect()
}

/// What two worlds need in common to pass entities between them. Their handlers may differ, so that a
/// fix can be rolled out one world at a time.
pub fn fingerprint(rules: &Rules) -> u64 {
    let kinds = rules.kinds.iter().map(|kind| {
        let fields = kind.fields.iter().map(|it| (it.name, it.visibility as u8, it.saved));
        (
            &kind.name,
            kind.is_singleton,
            kind.body.is_solid,
            kind.body.presence as u8,
            fields.collect::<Vec<_>>(),
        )
    });
    let objects = |map| rules.placed_objects(map).map(|it| it.hash);
    let maps =
        rules.maps.iter().map(|map| (map.terrain.layout(), map.features.is_private, objects(map)));
    let described = (
        (env!("CARGO_PKG_VERSION"), LINK_VERSION, SHARDS, rules.rate, &rules.abilities),
        (&rules.game, rules.migrations.version(), &rules.services, &rules.rooms, &rules.rankings),
        kinds.collect::<Vec<_>>(),
        maps.collect::<Vec<_>>(),
    );
    xxhash_rust::xxh3::xxh3_64(&pack::encode_compact(&described))
}

/// The worlds that may be given leases, oldest first. One whose address a newer one has is dead.
pub(super) fn eligible_nodes(state: &ClusterState) -> Vec<&ClusterNode> {
    let newest: BTreeMap<_, _> = state.worlds().map(|node| (&node.address, node.id)).collect();
    state.worlds().filter(|node| !node.is_draining && newest[&node.address] == node.id).collect()
}

/// Those of them that are ready for zones. They are in order of address, so one that restarts gets back what it had.
pub(super) fn ready_worlds(state: &ClusterState) -> Vec<ClusterNodeId> {
    let mut eligible = eligible_nodes(state);
    eligible.sort_by_key(|node| (&node.address, node.id));
    eligible.iter().filter(|node| node.load.is_ready).map(|node| node.id).collect()
}

/// The owners of the zones, the shards and the hosts of matches.
pub(super) fn assign_shares(
    state: &ClusterState,
    shares: &Shares,
) -> BTreeMap<LeaseId, ClusterNodeId> {
    let match_hosts = state.leases.keys().copied().filter(|lease| lease.match_host().is_some());
    match_hosts.zip(shares.worlds.iter().copied().cycle()).chain(owners(state, shares)).collect()
}

/// The global shard and the rooms are costly to move, so they stay where they are for as long as they can.
pub(super) fn assign_roles(state: &ClusterState) -> impl Iterator<Item = (LeaseId, ClusterNodeId)> {
    let mut eligible = eligible_nodes(state);
    eligible.sort_by_key(|node| !node.load.is_ready);
    let eligible: Vec<_> = eligible.iter().map(|node| node.id).collect();
    let owner = |lease| state.leases.get(&lease)?.owner.filter(|owner| eligible.contains(owner));
    let global_shard = owner(LeaseId::GLOBAL_SHARD).or(eligible.first().copied());
    let is_other = |node: &ClusterNodeId| Some(*node) != global_shard;
    let rooms = owner(LeaseId::ROOMS).filter(is_other).or(eligible.iter().copied().find(is_other));
    let assigned =
        [(LeaseId::GLOBAL_SHARD, global_shard), (LeaseId::ROOMS, rooms.or(global_shard))];
    let exists = |(lease, _): &(LeaseId, _)| state.leases.contains_key(lease);
    assigned.into_iter().filter(exists).filter_map(|(lease, node)| Some((lease, node?)))
}
