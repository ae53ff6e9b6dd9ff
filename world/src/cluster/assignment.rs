//! Who should have which lease. Every world works this out for itself from the same list of members, and
//! only the store decides who does have one, so a moment's disagreement costs nothing but a move.

use std::collections::BTreeMap;

use zonecast_protocol::cluster::{ClusterNode, ClusterNodeId, ClusterState, LeaseId, MATCH_HOSTS};
use zonecast_protocol::link::LINK_VERSION;
use zonecast_protocol::{Space, ZoneKey, pack};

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
    [LeaseId::GLOBAL_SHARD].into_iter().chain(rooms).chain(zones.map(LeaseId::of_zone)).collect()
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
        (env!("CARGO_PKG_VERSION"), LINK_VERSION, rules.rate, &rules.abilities),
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

/// Shares the zones out evenly between the worlds that are eligible and ready. They are taken in order of
/// address, so one that restarts gets back what it had.
pub(super) fn assign_zones(state: &ClusterState) -> BTreeMap<LeaseId, ClusterNodeId> {
    let mut eligible = eligible_nodes(state);
    eligible.retain(|node| node.load.is_ready);
    eligible.sort_by_key(|node| (&node.address, node.id));
    let mut zones: Vec<_> = state.leases.keys().filter_map(|lease| lease.zone()).collect();
    let mut assigned = BTreeMap::new();
    bisect(&mut zones, &eligible, &mut assigned);
    let match_hosts = state.leases.keys().filter(|lease| lease.match_host().is_some());
    assigned.extend(match_hosts.copied().zip(eligible.iter().map(|node| node.id).cycle()));
    assigned
}

/// Cuts across the longer side each time, which keeps a share in one piece and its border short.
fn bisect(
    zones: &mut [ZoneKey],
    nodes: &[&ClusterNode],
    assigned: &mut BTreeMap<LeaseId, ClusterNodeId>,
) {
    if let [] | [_] = nodes {
        for node in nodes {
            assigned.extend(zones.iter().map(|&zone| (LeaseId::of_zone(zone), node.id)));
        }
        return;
    }
    let extent = |along: fn(&ZoneKey) -> u16| {
        zones.iter().map(along).max().unwrap_or(0) - zones.iter().map(along).min().unwrap_or(0)
    };
    match extent(|zone| zone.x) >= extent(|zone| zone.y) {
        true => zones.sort_by_key(|zone| (zone.space, zone.x, zone.y)),
        false => zones.sort_by_key(|zone| (zone.space, zone.y, zone.x)),
    }
    let (first, second) = nodes.split_at(nodes.len() / 2);
    let (near, far) =
        zones.split_at_mut((zones.len() * first.len() + nodes.len() / 2) / nodes.len());
    bisect(near, first, assigned);
    bisect(far, second, assigned);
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

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use zonecast_protocol::Tick;
    use zonecast_protocol::cluster::{Lease, Load, Role};

    use super::*;

    fn zone(x: u16, y: u16) -> LeaseId {
        LeaseId::of_zone(ZoneKey { space: Space::default(), x, y })
    }

    #[test]
    fn shares_are_even_and_each_is_in_one_piece() {
        for (width, height, worlds) in [(4, 4, 3), (16, 16, 8), (30, 5, 7), (9, 11, 5), (2, 1, 2)] {
            let node = |id| ClusterNode {
                id: ClusterNodeId(id),
                role: Role::World,
                address: id.to_string(),
                is_draining: false,
                tick: Tick(0),
                load: Load { is_ready: true, ..Load::default() },
            };
            let zones = (0..width).flat_map(|x| (0..height).map(move |y| zone(x, y)));
            let leases = Arc::new(zones.map(|lease| (lease, Lease::default())).collect());
            let assigned = assign_zones(&ClusterState {
                nodes: (0..worlds).map(node).collect(),
                leases,
                clock: None,
            });
            for world in 0..worlds {
                let own = assigned.iter().filter(|(_, owner)| owner.0 == world);
                let mut rest: Vec<_> = own.map(|(lease, _)| lease.zone().unwrap()).collect();
                assert!(rest.len().abs_diff(assigned.len() / worlds as usize) <= 1);
                let mut reached = vec![rest.pop().unwrap()];
                while let Some(at) = reached.pop() {
                    let touches = |it: &mut ZoneKey| it.x.abs_diff(at.x) + it.y.abs_diff(at.y) == 1;
                    reached.extend(rest.extract_if(.., touches));
                }
                assert_eq!(rest, [], "{width} by {height} in {worlds}");
            }
        }
    }
}
