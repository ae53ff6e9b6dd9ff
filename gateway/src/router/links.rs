//! The router's links to the worlds: which are open, which world has which role, and what is to be
//! sent.

use std::collections::BTreeMap;
use std::sync::Arc;

use zonecast_protocol::cluster::ClusterNodeId;
use zonecast_protocol::http::HttpResponse;
use zonecast_protocol::link::{Netcode, ToWorld, WorldInfo, WorldUpdate};
use zonecast_protocol::room::ToRoom;
use zonecast_protocol::room::recording::Recording;
use zonecast_protocol::{Raw, SessionId, Tick};

use super::tick_merger::TickMerger;

/// Something for a cluster router's shell to do. All but the first are for every worker.
#[derive(Clone, Debug, PartialEq)]
pub enum RouterOutput {
    /// Send this to a world.
    ToWorld(ClusterNodeId, ToWorld),
    /// Call [`Gateway::attach`](crate::Gateway::attach).
    Attached(Arc<WorldInfo>),
    /// Call [`Gateway::detach`](crate::Gateway::detach).
    Detached,
    /// Call [`Gateway::set_netcode`](crate::Gateway::set_netcode).
    Netcode(Netcode),
    /// Call [`Gateway::apply_update`](crate::Gateway::apply_update).
    WorldUpdate(WorldUpdate<'static>),
    /// Call [`Gateway::send_room_message`](crate::Gateway::send_room_message) for each.
    Rooms(Vec<(SessionId, Raw)>),
    /// Call [`Gateway::restart`](crate::Gateway::restart).
    Restart(SessionId),
    /// Give this to the HTTP request of that number.
    Http(u64, HttpResponse),
}

#[derive(Default)]
pub(super) struct Links {
    /// What the workers are to be sent with the next tick.
    pub merger: TickMerger,
    /// Each with the batches of the tick that its world has not ended.
    pub open: BTreeMap<ClusterNodeId, Vec<WorldUpdate<'static>>>,
    /// The last tick on each world's disk. It outlasts a link, so that its last report counts.
    pub durable: BTreeMap<ClusterNodeId, Tick>,
    pub global_shard: RoleHolder,
    /// Matchmaking. The matches themselves run on any world.
    pub rooms: RoleHolder,
    pub outputs: Vec<RouterOutput>,
}

impl Links {
    pub fn send(&mut self, node: ClusterNodeId, message: ToWorld) {
        self.outputs.push(RouterOutput::ToWorld(node, message));
    }

    /// Sends a message to each linked world that `is_for` picks.
    pub fn send_where(&mut self, message: &ToWorld, is_for: impl Fn(ClusterNodeId) -> bool) {
        let nodes = self.open.keys().filter(|&&node| is_for(node));
        self.outputs.extend(nodes.map(|&node| RouterOutput::ToWorld(node, message.clone())));
    }

    /// The worlds that a client's message to the rooms is for. It is lost if they are away: the client is
    /// sent its state when they are back, and repeats itself.
    pub fn lobbies_for(
        &self,
        message: &ToRoom,
        match_host: Option<ClusterNodeId>,
    ) -> [Option<ClusterNodeId>; 2] {
        let linked = |node: Option<_>| node.filter(|node| self.open.contains_key(node));
        let (matchmaker, match_host) = (self.rooms.holder(), linked(match_host));
        match message {
            // Either may be away, and only matchmaking knows of a room that has yet to be offered.
            ToRoom::Leave => [matchmaker, match_host.filter(|_| match_host != matchmaker)],
            ToRoom::Seen | ToRoom::Decline(_) => [matchmaker, None],
            ToRoom::Recording(name) => {
                [linked(Recording::epoch_in(name).map(ClusterNodeId)).or(matchmaker), None]
            }
            _ => [match_host, None],
        }
    }
}

/// The worlds that say they have a lease, in the order that they came to. Links are not in step, so
/// there may be several, and the last may be the first to take it back.
#[derive(Default)]
pub(super) struct RoleHolder(Vec<ClusterNodeId>);

impl RoleHolder {
    pub fn holder(&self) -> Option<ClusterNodeId> {
        self.0.last().copied()
    }

    pub fn is_claimed_by(&self, node: ClusterNodeId) -> bool {
        self.0.contains(&node)
    }

    pub fn set(&mut self, node: ClusterNodeId, claims: bool) {
        if !claims {
            self.0.retain(|&claimant| claimant != node);
        } else if !self.is_claimed_by(node) {
            self.0.push(node);
        }
    }
}
