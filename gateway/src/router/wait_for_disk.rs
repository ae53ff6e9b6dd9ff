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

    /// The tick of the newest.
    pub fn newest(&self) -> Option<Tick> {
        self.0.back().map(|(_, source)| source.tick)
    }

    /// Drops what is safe, now that the character has been located on `hop`. If there was any, returns
    /// the merged tick up to which all is, which is `open` at most.
    pub fn release(
        &mut self,
        durable: &BTreeMap<ClusterNodeId, Tick>,
        hop: u64,
        open: Tick,
    ) -> Option<Tick> {
        // A character reaches another world only through a commit, which has all that came before.
        let is_safe = |(_, it): &mut (Tick, UpdateSource)| {
            it.hop < hop || durable.get(&it.node).is_some_and(|&durable| it.tick <= durable)
        };
        std::iter::from_fn(|| self.0.pop_front_if(is_safe)).last()?;
        Some(self.0.front().map_or(open, |&(after, _)| after))
    }
}
