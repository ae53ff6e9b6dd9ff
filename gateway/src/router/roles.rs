//! Which world has the global shard and which the rooms, and what follows when they pass to another.

use std::time::Duration;

use zonecast_protocol::cluster::{NodeId, WorldRoles};
use zonecast_protocol::link::{SessionMessage, ToWorld};

use super::{Cluster, RouterOutput};

/// The worlds that say they have a lease, in the order that they came to. Links are not in step, so
/// there may be several, and the last may be the first to take it back.
#[derive(Default)]
pub(super) struct RoleHolder(Vec<NodeId>);

impl RoleHolder {
    pub fn holder(&self) -> Option<NodeId> {
        self.0.last().copied()
    }

    pub fn is_claimed_by(&self, node: NodeId) -> bool {
        self.0.contains(&node)
    }

    fn set(&mut self, node: NodeId, claims: bool) {
        if !claims {
            self.0.retain(|&claimant| claimant != node);
        } else if !self.is_claimed_by(node) {
            self.0.push(node);
        }
    }
}

impl Cluster {
    pub(super) fn appoint(&mut self, node: NodeId, roles: WorldRoles, now: Duration) {
        if self.global_shard.is_claimed_by(node) && !roles.global_shard {
            self.sessions.values_mut().for_each(|session| session.doubt(node, now));
        }
        self.global_shard.set(node, roles.global_shard);
        self.send_unsent(now);

        let before = self.rooms.holder();
        self.rooms.set(node, roles.rooms);
        let Some(rooms) = self.rooms.holder().filter(|&holder| Some(holder) != before) else {
            return;
        };
        self.outputs.extend(self.sessions.iter().filter_map(|(&session, known)| {
            let action = SessionMessage::Room(known.arrival.clone()?);
            Some(RouterOutput::ToWorld(rooms, ToWorld::Session(session, action)))
        }));
    }
}
