//! In a cluster, decides when a session's held replies are on disk. The replies themselves go to
//! the worker at once, whose `clients::wait_for_disk` holds them as it would for one world, and so
//! in the same order.

use std::collections::{BTreeMap, VecDeque};

use zonecast_protocol::Tick;
use zonecast_protocol::cluster::ClusterNodeId;

use super::character_tracker::UpdateSource;

/// Oldest first, each with the last merged tick that the workers had before it.
#[derive(Default)]
pub(super) struct UnsavedUpdates(VecDeque<(Tick, UpdateSource)>);

impl UnsavedUpdates {
    pub fn push(&mut self, after: Tick, source: UpdateSource) {
        self.0.push_back((after, source));
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// The tick of the newest from a world.
    pub fn newest_from(&self, node: ClusterNodeId) -> Option<Tick> {
        self.0.iter().rev().find(|(_, source)| source.node == node).map(|(_, source)| source.tick)
    }

    /// Drops what is safe. If there was any, returns the merged tick up to which all is, which is `open` at most.
    pub fn release(&mut self, durable: &BTreeMap<ClusterNodeId, Tick>, open: Tick) -> Option<Tick> {
        // Only its own world can say so. The character's arrival in another proves nothing, since it may have come
        // from a third, which took over from this one and never knew what it had done.
        let is_safe = |(_, it): &mut (Tick, UpdateSource)| {
            durable.get(&it.node).is_some_and(|&durable| it.tick <= durable)
        };
        std::iter::from_fn(|| self.0.pop_front_if(is_safe)).last()?;
        Some(self.0.front().map_or(open, |&(after, _)| after))
    }
}
