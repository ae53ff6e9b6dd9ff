//! The router's state while it has a link to any world of one era. It takes each world's tick
//! apart, and gives the workers one merged tick.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use zonecast_protocol::changes::Private;
use zonecast_protocol::cluster::{ClusterNodeId, WorldRoles};
use zonecast_protocol::http::HttpResponse;
use zonecast_protocol::link::{SessionMessage, ToGateway, ToWorld, WorldInfo, WorldUpdate};
use zonecast_protocol::room::FromRoom;
use zonecast_protocol::{SessionId, Tick};

use super::entity_owners::{ChangeOrigin, EntityOwners};
use super::links::{Links, RouterOutput};
use super::sessions::RoutedSessions;
use super::tick_merger::TickMerger;
use crate::watched_zones::WatchedZones;

/// Sessions, entities and zones are checked for having waited too long this often.
const SWEEP: Duration = Duration::from_millis(100);

/// The most batches that wait for the end of their tick. Past it, they are taken without it.
const MAX_UNFINISHED: usize = 1 << 16;

/// What a world that has gone had saved is remembered for this many, since its replies may be waiting behind those of
/// a world that has stalled.
const MAX_GONE_WORLDS: usize = 1_024;

type PrivateUpdates = Vec<(SessionId, Cow<'static, Private>)>;

pub(super) struct LinkedCluster {
    /// The one that the workers have.
    pub world_info: Arc<WorldInfo>,
    pub links: Links,
    sessions: RoutedSessions,
    owners: EntityOwners,
    watches: WatchedZones,
    next_sweep: Duration,
}

impl LinkedCluster {
    pub fn new(world_info: Arc<WorldInfo>) -> LinkedCluster {
        let world_info = Arc::new(WorldInfo { is_cluster: true, ..(*world_info).clone() });
        let outputs = vec![RouterOutput::Attached(world_info.clone())];
        LinkedCluster {
            links: Links { outputs, merger: TickMerger::new(world_info.rate), ..Links::default() },
            sessions: RoutedSessions::default(),
            owners: EntityOwners::default(),
            watches: WatchedZones::new(world_info.clone()),
            next_sweep: Duration::ZERO,
            world_info,
        }
    }

    pub fn link(&mut self, node: ClusterNodeId) {
        self.links.open.insert(node, Vec::new());
        self.links.merger.link(node);
        if let Some(watch) = self.watches.subscribe_all() {
            self.links.send(node, watch);
        }
        for (&id, session) in &self.sessions.by_id {
            if let Some(logged_in) = session.logged_in.clone() {
                self.links.send(node, ToWorld::Session(id, SessionMessage::Room(logged_in)));
            }
        }
    }

    pub fn unlink(&mut self, node: ClusterNodeId, now: Duration) {
        self.links.open.remove(&node);
        self.links.merger.unlink(node);
        self.set_roles(node, WorldRoles::default(), now);
        let durable = self.links.durable.get(&node).copied();
        self.sessions.restart_where(&mut self.links, |it| it.is_cut_off_from(node, durable));
        let Links { durable, open, .. } = &mut self.links;
        if durable.len() > open.len() + MAX_GONE_WORLDS {
            let gone = durable.iter().filter(|(node, _)| !open.contains_key(node));
            let (&first_gone, _) = gone.min_by_key(|(_, tick)| **tick).expect("many have gone");
            durable.remove(&first_gone);
        }
        self.owners.forget_world(node, now, &mut self.links.merger);
        self.merge_if_due(now);
    }

    pub fn receive_from_worker(&mut self, message: ToWorld, now: Duration) {
        match (message, self.links.global_shard.holder()) {
            (ToWorld::Session(id, message), _) => {
                self.sessions.route(id, message, &mut self.links, now);
            }
            (message @ (ToWorld::Status(_) | ToWorld::Http(..)), Some(node)) => {
                self.links.send(node, message)
            }
            (ToWorld::Http(number, _), None) => {
                let away = HttpResponse::text(503, "the world is away; try again later");
                self.links.outputs.push(RouterOutput::Http(number, away));
            }
            _ => {}
        }
    }

    pub fn receive_from_world(
        &mut self,
        node: ClusterNodeId,
        message: ToGateway<'static>,
        now: Duration,
    ) {
        match message {
            ToGateway::WorldUpdate(batch @ WorldUpdate::Zone { .. }) => {
                let unfinished = self.links.open.entry(node).or_default();
                unfinished.push(batch);
                if unfinished.len() >= MAX_UNFINISHED {
                    self.apply_batches(node, None, now);
                }
            }
            ToGateway::WorldUpdate(WorldUpdate::End { tick, timing, private }) => {
                // Or the workers would get this tick as a part of an earlier one.
                if self.links.merger.is_overtaken_by(tick) {
                    self.end_tick(now);
                }
                self.apply_batches(node, Some((tick, private)), now);
                self.links.merger.ended(node, tick, timing, now);
                self.merge_if_due(now);
            }
            ToGateway::WorldUpdate(WorldUpdate::Durable(tick)) => {
                self.links.durable.insert(node, tick);
            }
            ToGateway::WorldRoles(roles) => self.set_roles(node, roles, now),
            ToGateway::Netcode(netcode) => {
                self.watches.set_netcode(netcode);
                self.links.outputs.push(RouterOutput::Netcode(netcode));
            }
            ToGateway::Rooms(messages) => {
                for (id, _) in messages.iter().filter(|(_, it)| FromRoom::is_offer(it.bytes())) {
                    self.sessions.by_id.entry(*id).and_modify(|it| it.match_host = Some(node));
                }
                self.links.outputs.push(RouterOutput::Rooms(messages));
            }
            ToGateway::Http(number, response) => {
                self.links.outputs.push(RouterOutput::Http(number, response))
            }
            ToGateway::WorldInfo(_) | ToGateway::Node(_) => {
                tracing::warn!(%node, "a world has introduced itself twice");
            }
        }
    }

    /// Takes the batches that a world has sent, with the `end` of their tick.
    fn apply_batches(
        &mut self,
        node: ClusterNodeId,
        end: Option<(Tick, PrivateUpdates)>,
        now: Duration,
    ) {
        let LinkedCluster { links, sessions, watches, .. } = self;
        let (mut public, mut private) = (Vec::new(), Vec::new());
        for batch in links.open.entry(node).or_default().drain(..) {
            if let WorldUpdate::Zone { zone, tick, changes, private: updates } = batch {
                public.push((ChangeOrigin { node, zone, tick }, changes.into_owned()));
                private.push((tick, updates));
            }
        }
        // These go first, since they say which zones matter and who is played.
        let mut updated = BTreeSet::new();
        for (tick, updates) in private.into_iter().chain(end) {
            for (id, update) in updates {
                updated.insert(id);
                let update = (id, update.into_owned());
                sessions.receive((node, tick), update, links, watches, now);
            }
        }
        updated.into_iter().for_each(|id| sessions.forward_updates(id, links, now));
        self.announce_watches();
        for (origin, mut changes) in public {
            let is_played = |id| self.sessions.is_played(id);
            self.owners.filter_changes(origin, &mut changes, &self.watches, is_played, now);
            self.links.merger.publish(origin.zone, changes);
        }
    }

    /// If the global shard has passed to another world, that one is sent the logins that wait for it.
    fn set_roles(&mut self, node: ClusterNodeId, roles: WorldRoles, now: Duration) {
        let LinkedCluster { links, sessions, .. } = self;
        if links.global_shard.is_claimed_by(node) && !roles.global_shard {
            sessions.by_id.values_mut().for_each(|session| session.shorten_deadline(node, now));
        }
        links.global_shard.set(node, roles.global_shard);
        sessions.send_unsent(links, now);
        links.rooms.set(node, roles.rooms);
    }

    pub fn check_timeouts(&mut self, now: Duration) {
        if now >= self.next_sweep {
            self.next_sweep = now + SWEEP;
            let LinkedCluster { links, sessions, owners, watches, .. } = self;
            sessions.by_id.values_mut().for_each(|session| session.extend_deadline(owners, now));
            sessions.restart_where(links, |session| session.is_overdue(now));
            owners.sweep(|id| sessions.is_played(id), now, &mut links.merger);
            let zones = sessions.by_id.values().filter_map(|session| session.tracker.zone());
            zones.collect::<BTreeSet<_>>().into_iter().for_each(|zone| watches.need(zone, now));
            owners.forget_zones(&watches.sweep(now), now, &mut links.merger);
            self.announce_watches();
        }
        self.merge_if_due(now);
    }

    fn announce_watches(&mut self) {
        let (added, removed) = self.watches.take_changes();
        if !(added.is_empty() && removed.is_empty()) {
            self.links.send_where(&ToWorld::Watch(added, removed), |_| true);
        }
    }

    fn merge_if_due(&mut self, now: Duration) {
        if self.links.merger.is_due(now) {
            self.end_tick(now);
        }
    }

    /// Gives the workers the open tick.
    fn end_tick(&mut self, now: Duration) {
        self.sessions.release(&mut self.links, &self.owners);
        self.links.outputs.extend(self.links.merger.finish(now).map(RouterOutput::WorldUpdate));
    }
}
