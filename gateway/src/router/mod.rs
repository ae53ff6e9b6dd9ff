//! Stands between a gateway's workers and the worlds of a cluster, and presents those as one world. So
//! views, prediction and rewinding have no second case. Time arrives as an argument, measured from any
//! fixed start, and effects leave as [`RouterOutput`].

mod journey;
mod merge;
mod requests;
mod roles;
mod roster;
mod session;
mod subscription;
#[cfg(test)]
mod tests;
mod tidings;
mod unsaved;
mod watches;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use zonecast_protocol::cluster::{NodeId, WorldRoles};
use zonecast_protocol::link::{
    Netcode, SessionMessage, ToGateway, ToWorld, WorldInfo, WorldUpdate,
};
use zonecast_protocol::{EntityId, Raw, SessionId, Tick};

use self::merge::Merge;
use self::roles::RoleHolder;
use self::roster::Roster;
use self::session::Session;
pub use self::subscription::Subscription;
use self::watches::Watches;

/// Sessions, entities and zones are checked for having waited too long this often.
const SWEEP: Duration = Duration::from_millis(100);
/// The most batches that wait for the end of their tick. Past it, they are taken without it.
const MAX_UNFINISHED: usize = 1 << 16;

/// Something for a cluster router's shell to do. All but the first are for every worker.
#[derive(Clone, Debug, PartialEq)]
pub enum RouterOutput {
    /// Send this to a world.
    ToWorld(NodeId, ToWorld),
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
}

/// Routes what a gateway's workers ask to the worlds of a cluster, and merges what those say.
#[derive(Default)]
pub struct ClusterRouter {
    /// `None` while there is no link.
    cluster: Option<Cluster>,
    outputs: Vec<RouterOutput>,
}

impl ClusterRouter {
    /// A cluster router with no links.
    pub fn new() -> ClusterRouter {
        ClusterRouter::default()
    }

    /// Takes what has to be done, in order.
    pub fn outputs(&mut self) -> std::vec::Drain<'_, RouterOutput> {
        self.outputs.extend(self.cluster.iter_mut().flat_map(|it| it.outputs.drain(..)));
        self.outputs.drain(..)
    }

    /// A link to a world has opened. It replaces any earlier one to that world, and all of an older era.
    /// If its own era is older than theirs, it is ignored.
    pub fn link(&mut self, node: NodeId, world_info: Arc<WorldInfo>, now: Duration) {
        self.unlink(node, now);
        match self.cluster.as_ref().map(|cluster| cluster.world_info.epoch) {
            Some(era) if era > world_info.epoch => return,
            Some(era) if era < world_info.epoch => self.detach(),
            _ => {}
        }
        self.cluster.get_or_insert_with(|| Cluster::new(world_info)).link(node);
    }

    /// Whether a link is in use. One that is open and not in use is of a past era, and can be closed.
    pub fn is_linked(&self, node: NodeId) -> bool {
        self.cluster.as_ref().is_some_and(|cluster| cluster.links.contains_key(&node))
    }

    /// A link has ended.
    pub fn unlink(&mut self, node: NodeId, now: Duration) {
        match self.linked(node) {
            Some(cluster) if cluster.links.len() > 1 => cluster.unlink(node, now),
            Some(_) => self.detach(),
            None => {}
        }
    }

    /// A world has sent something after its world info.
    pub fn receive_from_world(&mut self, node: NodeId, message: ToGateway<'static>, now: Duration) {
        if let Some(cluster) = self.linked(node) {
            cluster.hear(node, message, now);
        }
    }

    /// A worker has a request or a status for the world.
    pub fn receive_from_worker(&mut self, message: ToWorld, now: Duration) {
        if let Some(cluster) = &mut self.cluster {
            cluster.ask(message, now);
        }
    }

    /// Gives up on whatever has taken too long. Call it every few milliseconds.
    pub fn check_timeouts(&mut self, now: Duration) {
        if let Some(cluster) = &mut self.cluster {
            cluster.wake(now);
        }
    }

    fn linked(&mut self, node: NodeId) -> Option<&mut Cluster> {
        self.cluster.as_mut().filter(|cluster| cluster.links.contains_key(&node))
    }

    fn detach(&mut self) {
        self.outputs.extend(self.cluster.take().into_iter().flat_map(|cluster| cluster.outputs));
        self.outputs.push(RouterOutput::Detached);
    }
}

/// All that is known of one era's worlds, for as long as there is a link to any.
struct Cluster {
    /// The one that the workers have.
    world_info: Arc<WorldInfo>,
    /// Each with the batches of the tick that its world has not ended.
    links: BTreeMap<NodeId, Vec<WorldUpdate<'static>>>,
    /// How far each world's disk has come. It outlasts a link by a tick, so that its last word counts.
    durable: BTreeMap<NodeId, Tick>,
    global_shard: RoleHolder,
    rooms: RoleHolder,
    sessions: BTreeMap<SessionId, Session>,
    /// The logins and account requests that wait for a world to have the global shard.
    unsent: BTreeMap<SessionId, SessionMessage>,
    /// The sessions that may have something for the next merged tick.
    owed: BTreeSet<SessionId>,
    /// Whom the sessions play.
    characters: BTreeSet<(EntityId, SessionId)>,
    roster: Roster,
    watches: Watches,
    merge: Merge,
    next_sweep: Duration,
    outputs: Vec<RouterOutput>,
}

impl Cluster {
    fn new(world_info: Arc<WorldInfo>) -> Cluster {
        Cluster {
            links: BTreeMap::new(),
            durable: BTreeMap::new(),
            global_shard: RoleHolder::default(),
            rooms: RoleHolder::default(),
            sessions: BTreeMap::new(),
            unsent: BTreeMap::new(),
            owed: BTreeSet::new(),
            characters: BTreeSet::new(),
            roster: Roster::default(),
            watches: Watches::new(world_info.clone()),
            merge: Merge::new(world_info.rate),
            next_sweep: Duration::ZERO,
            outputs: vec![RouterOutput::Attached(world_info.clone())],
            world_info,
        }
    }

    fn send(&mut self, node: NodeId, message: ToWorld) {
        self.outputs.push(RouterOutput::ToWorld(node, message));
    }

    fn link(&mut self, node: NodeId) {
        self.links.insert(node, Vec::new());
        self.merge.link(node);
        if let Some(watch) = self.watches.whole() {
            self.send(node, watch);
        }
    }

    fn unlink(&mut self, node: NodeId, now: Duration) {
        self.links.remove(&node);
        self.merge.unlink(node);
        self.appoint(node, WorldRoles::default(), now);
        let durable = self.durable.get(&node).copied();
        self.restart_where(|session| session.is_cut_off_from(node, durable));
        self.roster.forget_world(node, now, &mut self.merge);
        self.merge_if_due(now);
    }

    fn hear(&mut self, node: NodeId, message: ToGateway<'static>, now: Duration) {
        match message {
            ToGateway::WorldUpdate(batch @ WorldUpdate::Zone { .. }) => {
                let unfinished = self.links.entry(node).or_default();
                unfinished.push(batch);
                if unfinished.len() >= MAX_UNFINISHED {
                    self.digest(node, None, now);
                }
            }
            ToGateway::WorldUpdate(WorldUpdate::End { tick, timing, private }) => {
                // Or the workers would hear of this tick as a part of an earlier one.
                if self.merge.is_overtaken_by(tick) {
                    self.end_tick(now);
                }
                self.digest(node, Some((tick, private)), now);
                self.merge.ended(node, tick, timing, now);
                self.merge_if_due(now);
            }
            ToGateway::WorldUpdate(WorldUpdate::Durable(tick)) => {
                _ = self.durable.insert(node, tick)
            }
            ToGateway::WorldRoles(roles) => self.appoint(node, roles, now),
            ToGateway::Netcode(netcode) => {
                self.watches.retune(netcode);
                self.outputs.push(RouterOutput::Netcode(netcode));
            }
            ToGateway::Rooms(messages) => self.outputs.push(RouterOutput::Rooms(messages)),
            ToGateway::WorldInfo(_) | ToGateway::Node(_) => {
                tracing::warn!(%node, "a world has introduced itself twice");
            }
        }
    }

    fn wake(&mut self, now: Duration) {
        if now >= self.next_sweep {
            self.next_sweep = now + SWEEP;
            self.sweep(now);
        }
        self.merge_if_due(now);
    }

    fn sweep(&mut self, now: Duration) {
        self.sessions.values_mut().for_each(|session| session.review(&self.roster, now));
        self.restart_where(|session| session.is_overdue(now));
        self.roster.sweep(|id| is_played(&self.characters, id), now, &mut self.merge);
        let zones = self.sessions.values().filter_map(|session| session.journey.zone());
        zones.collect::<BTreeSet<_>>().into_iter().for_each(|zone| self.watches.need(zone, now));
        let dropped = self.watches.sweep(now);
        self.roster.forget_zones(&dropped, now, &mut self.merge);
        self.announce_watches();
    }

    fn announce_watches(&mut self) {
        if let Some(watch) = self.watches.difference() {
            let copies = self.links.keys().map(|&node| RouterOutput::ToWorld(node, watch.clone()));
            self.outputs.extend(copies);
        }
    }

    fn merge_if_due(&mut self, now: Duration) {
        if self.merge.is_due(now) {
            self.end_tick(now);
        }
    }
}

fn is_played(characters: &BTreeSet<(EntityId, SessionId)>, id: EntityId) -> bool {
    characters.range((id, SessionId(0))..=(id, SessionId(u64::MAX))).next().is_some()
}
