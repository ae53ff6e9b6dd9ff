//! Divides the zones between worlds by cutting across the longer side again and again, which keeps a share in one
//! piece and its border short. [`Shares`] say where the cuts are. The shards are divided likewise, as one row.

use std::collections::BTreeMap;

use zonecast_protocol::cluster::{ClusterNodeId, ClusterState, LeaseId, Shares};

/// Among up to this many worlds, a cut is tried on both sides of the ideal place. Beyond, that takes too long.
const SEARCHED_WORLDS: usize = 8;

fn zones_and_shards(state: &ClusterState) -> [Vec<LeaseId>; 2] {
    let all = state.leases.keys().copied();
    [
        all.clone().filter(|it| it.zone().is_some()).collect(),
        all.filter(|it| it.shard().is_some()).collect(),
    ]
}

fn sort_along_longer_side(leases: &mut [LeaseId]) {
    let zones = || leases.iter().filter_map(|lease| lease.zone());
    let [width, height] = [0, 1].map(|axis| {
        let along = || zones().map(|zone| [zone.x, zone.y][axis]);
        along().max().unwrap_or(0) - along().min().unwrap_or(0)
    });
    match width >= height {
        true => leases.sort(),
        false => leases.sort_by_key(|lease| lease.zone().map(|it| (it.space, it.y, it.x))),
    }
}

/// Who has which zone and shard.
pub(super) fn owners(state: &ClusterState, shares: &Shares) -> BTreeMap<LeaseId, ClusterNodeId> {
    let mut owners = BTreeMap::new();
    for (mut leases, counts) in
        zones_and_shards(state).into_iter().zip([&shares.zones, &shares.shards])
    {
        arrange(&mut leases, counts);
        let worlds = shares
            .worlds
            .iter()
            .zip(counts)
            .flat_map(|(&id, &count)| std::iter::repeat_n(id, count));
        owners.extend(leases.into_iter().zip(worlds));
    }
    owners
}

/// Puts the first world's leases first, and so on.
fn arrange(leases: &mut [LeaseId], counts: &[usize]) {
    if counts.len() > 1 {
        sort_along_longer_side(leases);
        let (first, second) = counts.split_at(counts.len() / 2);
        let (near, far) = leases.split_at_mut(first.iter().sum::<usize>().min(leases.len()));
        arrange(near, first);
        arrange(far, second);
    }
}

/// The same number for each world.
pub(super) fn shares_by_count(state: &ClusterState, worlds: &[ClusterNodeId]) -> Shares {
    fn halve(count: usize, worlds: usize) -> Vec<usize> {
        if worlds <= 1 {
            return vec![count; worlds];
        }
        let near = (count * (worlds / 2) + worlds / 2) / worlds;
        [halve(near, worlds / 2), halve(count - near, worlds - worlds / 2)].concat()
    }
    let [zones, shards] = zones_and_shards(state).map(|it| halve(it.len(), worlds.len()));
    Shares { worlds: worlds.to_vec(), zones, shards }
}

/// About the same cost for each world.
pub(super) fn shares_by_cost(
    state: &ClusterState,
    worlds: &[ClusterNodeId],
    cost: impl Fn(LeaseId) -> u64,
) -> Shares {
    // Empty leases count a little, so that they too are spread.
    let [zones, shards] = zones_and_shards(state)
        .map(|mut it| cut(&mut it, worlds.len(), &|lease| cost(lease) + 1).1);
    Shares { worlds: worlds.to_vec(), zones, shards }
}

/// The cost of the costliest share, and how many leases each has.
fn cut(leases: &mut [LeaseId], worlds: usize, cost: &dyn Fn(LeaseId) -> u64) -> (u64, Vec<usize>) {
    let total: u64 = leases.iter().map(|&lease| cost(lease)).sum();
    if worlds <= 1 {
        return (total, vec![leases.len(); worlds]);
    }
    sort_along_longer_side(leases);
    let (first, second) = (worlds / 2, worlds - worlds / 2);
    let (ideal, mut sum, mut below) = (total * first as u64 / worlds as u64, 0, 0);
    while let Some(next) =
        leases.get(below).map(|&lease| sum + cost(lease)).filter(|&it| it <= ideal)
    {
        (sum, below) = (next, below + 1);
    }
    let is_above_nearer = leases.get(below).is_some_and(|&it| sum + cost(it) - ideal < ideal - sum);
    let places = if is_above_nearer { [below + 1, below] } else { [below, below + 1] };
    let tried =
        places.into_iter().take(if worlds <= SEARCHED_WORLDS { 2 } else { 1 }).map(|place| {
            // Every world gets one, if there are enough.
            let place = place.min(leases.len().saturating_sub(second)).max(first.min(leases.len()));
            let (near, far) = leases.split_at(place);
            let (near, far) =
                (cut(&mut near.to_vec(), first, cost), cut(&mut far.to_vec(), second, cost));
            (near.0.max(far.0), [near.1, far.1].concat())
        });
    tried.min_by_key(|it| it.0).expect("there is a place")
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use zonecast_protocol::cluster::Lease;
    use zonecast_protocol::{Space, ZoneKey};

    use super::*;

    fn cluster(width: u16, height: u16, worlds: u64) -> (ClusterState, Vec<ClusterNodeId>) {
        let zone = |x, y| LeaseId::of_zone(ZoneKey { space: Space::default(), x, y });
        let zones = (0..width).flat_map(|x| (0..height).map(move |y| zone(x, y)));
        let leases = Arc::new(zones.map(|lease| (lease, Lease::default())).collect());
        (
            ClusterState { leases, ..ClusterState::default() },
            (0..worlds).map(ClusterNodeId).collect(),
        )
    }

    #[test]
    fn shares_are_even_and_each_is_in_one_piece() {
        for (width, height, count) in [(4, 4, 3), (16, 16, 8), (30, 5, 7), (9, 11, 5), (2, 1, 2)] {
            let (state, worlds) = cluster(width, height, count);
            let assigned = owners(&state, &shares_by_count(&state, &worlds));
            for world in &worlds {
                let own = assigned.iter().filter(|(_, owner)| *owner == world);
                let mut rest: Vec<_> = own.map(|(lease, _)| lease.zone().unwrap()).collect();
                assert!(rest.len().abs_diff(assigned.len() / worlds.len()) <= 1);
                let mut reached = vec![rest.pop().unwrap()];
                while let Some(at) = reached.pop() {
                    let touches = |it: &mut ZoneKey| it.x.abs_diff(at.x) + it.y.abs_diff(at.y) == 1;
                    reached.extend(rest.extract_if(.., touches));
                }
                assert_eq!(rest, [], "{width} by {height} in {count}");
            }
        }
    }

    #[test]
    fn a_crowd_in_any_quarter_is_shared_by_any_number_of_worlds() {
        for (side, count) in [(4, 4), (6, 4), (8, 3), (16, 7), (32, 20), (90, 50)] {
            for quarter in 0..4 {
                let (state, worlds) = cluster(side, side, count);
                let is_crowded = |it: ZoneKey| it.x * 2 / side + it.y * 2 / side * 2 == quarter;
                let cost =
                    |lease: LeaseId| if lease.zone().is_some_and(is_crowded) { 1200 } else { 100 };
                let mut loads = vec![0; worlds.len()];
                let assigned = owners(&state, &shares_by_cost(&state, &worlds, cost));
                assigned.iter().for_each(|(&lease, owner)| loads[owner.0 as usize] += cost(lease));
                assert_eq!(assigned.len(), state.leases.len());
                let (most, total) = (loads.iter().max().unwrap(), loads.iter().sum::<u64>());
                assert!(most * count * 100 <= total * 135, "{side} in {count}: {loads:?}");
            }
        }
    }
}
