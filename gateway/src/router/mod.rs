//! Stands between a gateway's workers and the worlds of a cluster, and presents those as one world. So
//! views, prediction and rewinding have no second case. Time arrives as an argument, measured from any
//! fixed start, and effects leave as [`RouterOutput`].

mod character_tracker;
mod cluster;
mod entity_owners;
mod links;
mod session;
mod sessions;
mod subscription;
#[cfg(test)]
mod tests;
mod tick_merger;
mod wait_for_disk;

use std::sync::Arc;
use std::time::Duration;

use zonecast_protocol::cluster::ClusterNodeId;
use zonecast_protocol::link::{ToGateway, ToWorld, WorldInfo};

use self::cluster::LinkedCluster;
pub use self::links::RouterOutput;
pub use self::subscription::ZoneSubscription;

/// Routes what a gateway's workers ask to the worlds of a cluster, and merges what those say.
#[derive(Default)]
pub struct ClusterRouter {
    /// `None` while there is no link.
    cluster: Option<LinkedCluster>,
    outputs: Vec<RouterOutput>,
}

impl ClusterRouter {
    /// Takes what has to be done, in order.
    pub fn outputs(&mut self) -> std::vec::Drain<'_, RouterOutput> {
        self.outputs.extend(self.cluster.iter_mut().flat_map(|it| it.links.outputs.drain(..)));
        self.outputs.drain(..)
    }

    /// A link to a world has opened. It replaces any earlier one to that world, and all of an older era.
    /// If its own era is older than theirs, it is ignored.
    pub fn link(&mut self, node: ClusterNodeId, world_info: Arc<WorldInfo>, now: Duration) {
        self.unlink(node, now);
        match self.cluster.as_ref().map(|cluster| cluster.world_info.epoch) {
            Some(era) if era > world_info.epoch => return,
            Some(era) if era < world_info.epoch => self.detach(),
            _ => {}
        }
        self.cluster.get_or_insert_with(|| LinkedCluster::new(world_info)).link(node);
    }

    /// Whether a link is in use. One that is open and not in use is of a past era, and can be closed.
    pub fn is_linked(&self, node: ClusterNodeId) -> bool {
        self.cluster.as_ref().is_some_and(|cluster| cluster.links.open.contains_key(&node))
    }

    /// A link has ended.
    pub fn unlink(&mut self, node: ClusterNodeId, now: Duration) {
        match self.linked(node) {
            Some(cluster) if cluster.links.open.len() > 1 => cluster.unlink(node, now),
            Some(_) => self.detach(),
            None => {}
        }
    }

    /// A world has sent something after its world info.
    pub fn receive_from_world(
        &mut self,
        node: ClusterNodeId,
        message: ToGateway<'static>,
        now: Duration,
    ) {
        if let Some(cluster) = self.linked(node) {
            cluster.receive_from_world(node, message, now);
        }
    }

    /// A worker has a request or a status for the world.
    pub fn receive_from_worker(&mut self, message: ToWorld, now: Duration) {
        if let Some(cluster) = &mut self.cluster {
            cluster.receive_from_worker(message, now);
        }
    }

    /// Gives up on whatever has taken too long. Call it every few milliseconds.
    pub fn check_timeouts(&mut self, now: Duration) {
        if let Some(cluster) = &mut self.cluster {
            cluster.check_timeouts(now);
        }
    }

    fn linked(&mut self, node: ClusterNodeId) -> Option<&mut LinkedCluster> {
        self.cluster.as_mut().filter(|cluster| cluster.links.open.contains_key(&node))
    }

    fn detach(&mut self) {
        if let Some(cluster) = self.cluster.take() {
            self.outputs.extend(cluster.links.outputs);
        }
        self.outputs.push(RouterOutput::Detached);
    }
}
