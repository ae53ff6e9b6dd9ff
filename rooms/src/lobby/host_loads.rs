//! Chooses where a cluster's next match runs.

use std::collections::BTreeMap;
use std::sync::Arc;

use zonecast_protocol::cluster::MatchHost;

#[derive(Default)]
pub(super) struct HostLoads {
    /// Which world has each host, in order.
    pub listed: Arc<[MatchHost]>,
    /// How many play or watch on each host.
    members: BTreeMap<u16, usize>,
}

impl HostLoads {
    pub fn add(&mut self, host: u16) {
        *self.members.entry(host).or_default() += 1;
    }

    pub fn remove(&mut self, host: u16) {
        *self.members.get_mut(&host).expect("it was added") -= 1;
    }

    pub fn is_any_open(&self) -> bool {
        self.listed.iter().any(|it| it.is_open)
    }

    /// The first open host of the world that has the fewest members. Its other hosts stay empty, and so can move
    /// to a world that joins.
    pub fn least_loaded(&self) -> Option<u16> {
        let mut by_world = BTreeMap::<_, usize>::new();
        for MatchHost { host, node, .. } in &*self.listed {
            *by_world.entry(node).or_default() += self.members.get(host).unwrap_or(&0);
        }
        let open = self.listed.iter().filter(|it| it.is_open);
        Some(open.min_by_key(|it| by_world[&it.node])?.host)
    }
}
