//! [`Node`] decides where every message between the parts of a world's process goes: its gateways, the
//! authenticator, the world, the store, the rooms and the other worlds of a cluster.
//!
//! It is a state machine, and does no I/O. Each method takes one event and queues [`Effect`]s, which the
//! caller carries out. A real server does that with actors (`host/dispatcher.rs`). `TestWorld` and the
//! simulators do it in a plain loop (`tools/testing/src/inline/node.rs`). So tests run the wiring that ships.

mod effect;
mod gateway_link;

use std::collections::{BTreeMap, VecDeque};

use zonecast_persistence::StoreReport;
use zonecast_protocol::changes::Feed;
use zonecast_protocol::cluster::ClusterNodeId;
use zonecast_protocol::http::HttpResponse;
use zonecast_protocol::link::{SessionMessage, ToWorld};
use zonecast_protocol::{GatewayId, SessionKey, Tick};
use zonecast_rooms::{LobbyInput, Output as RoomOutput};
use zonecast_world::{
    ClusterInput, MailInput, PeerUpdate, SessionInput, TickInput, WorldInput, ZoneInput,
};

pub use self::effect::{Effect, ForGateway, LinkId};
pub use self::gateway_link::GatewayLink;

/// The wiring of one run of a world.
#[derive(Default)]
pub struct Node {
    is_clustered: bool,
    has_rooms: bool,
    gateways: BTreeMap<GatewayId, AttachedGateway>,
    links_made: u64,
    phase: RunPhase,
    effects: VecDeque<Effect>,
}

struct AttachedGateway {
    link: LinkId,
    /// Whether a tick has begun since it attached. Nobody is sent a part of a tick.
    is_subscribed: bool,
}

#[derive(Default, PartialEq)]
enum RunPhase {
    #[default]
    Running,
    AskedToStop,
    InLastTick,
    /// Waiting for this last tick to reach the disk.
    Saving(Tick),
}

impl Node {
    /// For a world that has yet to tick. A game without rooms runs no lobby.
    pub fn new(is_clustered: bool, has_rooms: bool) -> Node {
        let mut node = Node { is_clustered, has_rooms, ..Node::default() };
        if is_clustered {
            node.send_to_lobby(LobbyInput::JoinedCluster);
        }
        node
    }

    /// The next thing to do. Call it after every event, until there is none.
    pub fn poll_effect(&mut self) -> Option<Effect> {
        self.effects.pop_front()
    }

    /// Makes the next tick the last, which saves everything. [`Effect::Stop`] follows.
    pub fn stop(&mut self) {
        if self.phase == RunPhase::Running {
            self.phase = RunPhase::AskedToStop;
        }
    }

    /// Attaches a gateway. In a cluster it brings its id; a world that runs alone numbers them itself.
    pub fn attach(&mut self, gateway: Option<GatewayId>) -> GatewayLink {
        self.links_made += 1;
        let gateway = gateway.unwrap_or(GatewayId(self.links_made));
        // Its old link may still look open.
        if let Some(previous) = self.gateways.get(&gateway) {
            self.detach(previous.link);
        }
        let link = LinkId { gateway, number: self.links_made };
        self.gateways.insert(gateway, AttachedGateway { link, is_subscribed: false });
        if self.is_clustered {
            self.send_to_world(WorldInput::Cluster(ClusterInput::GatewayLinked(gateway)));
        }
        GatewayLink { id: link, subscription: self.is_clustered.then(Default::default) }
    }

    /// A link has ended. That logs its gateway's players out, unless another link has replaced it.
    pub fn detach(&mut self, link: LinkId) {
        if self.is_current(link) {
            self.gateways.remove(&link.gateway);
            self.emit(Effect::Disconnect(link.gateway));
            self.send_to_world(WorldInput::Session(SessionInput::GatewayLost(link.gateway)));
            self.send_to_lobby(LobbyInput::GatewayLost(link.gateway));
        }
    }

    /// A gateway in another process has sent a message.
    pub fn on_link_message(&mut self, link: &mut GatewayLink, message: ToWorld) {
        if let (ToWorld::Watch(added, removed), Some(zones)) = (&message, &mut link.subscription) {
            zones.watch(added.clone(), removed.clone());
        }
        self.on_gateway_message(link.id, message);
    }

    /// A gateway has sent a message. Every input and command of every player passes through here.
    pub fn on_gateway_message(&mut self, link: LinkId, message: ToWorld) {
        let gateway = link.gateway;
        match message {
            _ if !self.is_current(link) => {}
            ToWorld::Session(id, message) => {
                self.on_session_message(SessionKey { gateway, id }, message)
            }
            ToWorld::Status(status) => self.emit(Effect::GatewayStatus(gateway, status)),
            ToWorld::Http(number, request) => self.emit(Effect::Route(link, number, request)),
            ToWorld::Heartbeat => {}
            ToWorld::Watch(added, _) if added.is_empty() => {}
            ToWorld::Watch(added, _) => {
                self.send_to_world(WorldInput::Zone(ZoneInput::Publish(added)))
            }
            // Only a cluster's gateways send these.
            ToWorld::Numbered(..) if !self.is_clustered => {}
            ToWorld::Numbered(number, id, message) => {
                let input = ClusterInput::Numbered(number, SessionKey { gateway, id }, message);
                self.send_to_world(WorldInput::Cluster(input));
            }
        }
    }

    fn on_session_message(&mut self, session: SessionKey, message: SessionMessage) {
        match message {
            SessionMessage::Account(request) => self.emit(Effect::Authenticate(session, request)),
            SessionMessage::Room(message) => {
                self.send_to_lobby(LobbyInput::Message(session, message))
            }
            SessionMessage::Leave => {
                self.send_to_lobby(LobbyInput::SessionEnded(session));
                self.send_to_world(WorldInput::Message(session, message));
            }
            _ => self.send_to_world(WorldInput::Message(session, message)),
        }
    }

    /// The world is about to take its inputs for a tick.
    pub fn on_tick_start(&mut self) {
        if self.gateways.values().any(|it| !it.is_subscribed) {
            self.gateways.values_mut().for_each(|it| it.is_subscribed = true);
            self.send_to_world(WorldInput::Zone(ZoneInput::PublishAll));
        }
        if self.phase == RunPhase::AskedToStop {
            self.phase = RunPhase::InLastTick;
            self.send_to_world(WorldInput::Tick(TickInput::Stop));
        }
    }

    /// The world has published a zone's changes, the end of a tick, or that a tick is on disk.
    pub fn on_feed(&mut self, feed: Feed) {
        for (&gateway, _) in self.gateways.iter().filter(|(_, it)| it.is_subscribed) {
            self.effects.push_back(Effect::SendToGateway(gateway, ForGateway::Feed(feed.clone())));
        }
        match &feed {
            Feed::Zone(_) => self.emit(Effect::Save(feed)),
            Feed::End(end) => {
                if self.phase == RunPhase::InLastTick {
                    self.phase = RunPhase::Saving(end.meta.tick);
                }
                for (peer, update) in end.cluster_changes.iter().flat_map(|it| &it.peer_updates) {
                    self.emit(Effect::SendToPeer(*peer, update.clone()));
                }
                self.send_to_lobby(LobbyInput::Feed(feed.clone()));
                self.emit(Effect::Save(feed));
            }
            &Feed::Durable(tick) => {
                self.send_to_lobby(LobbyInput::Feed(feed));
                if self.phase == RunPhase::Saving(tick) {
                    self.emit(Effect::Stop);
                }
            }
        }
    }

    /// The store has finished something, or has failed.
    pub fn on_store_report(&mut self, report: StoreReport) {
        self.emit(match report {
            StoreReport::Durable(tick) => Effect::PublishDurable(tick),
            StoreReport::Loaded(record) => {
                Effect::World(WorldInput::Session(SessionInput::Loaded(record)))
            }
            StoreReport::Delivered(delivery) => Effect::ClusterMember(delivery),
            StoreReport::Failed(error) => Effect::Fail(error),
        })
    }

    /// The rooms have run. Their messages are grouped, so that each gateway is woken once for them all.
    pub fn on_room_outputs(&mut self, outputs: Vec<RoomOutput>) {
        let mut messages = BTreeMap::<_, Vec<_>>::new();
        for output in outputs {
            self.emit(match output {
                RoomOutput::Send(to, message) => {
                    messages.entry(to.gateway).or_default().push((to.id, message));
                    continue;
                }
                RoomOutput::Results(results) => {
                    Effect::World(WorldInput::Mail(MailInput::Results(results)))
                }
                RoomOutput::Tickets(update) => {
                    Effect::World(WorldInput::Mail(MailInput::Tickets(update)))
                }
                RoomOutput::Signal(to, mail) => {
                    Effect::World(WorldInput::Mail(MailInput::Signal(to, mail)))
                }
                RoomOutput::Recorded(recording) => Effect::RecordMatch(recording),
                RoomOutput::Open(count) => Effect::RoomsOpen(count),
                RoomOutput::Panicked(cause) => Effect::RoomPanicked(cause),
            });
        }
        messages.retain(|gateway, _| self.gateways.contains_key(gateway));
        for (gateway, messages) in messages {
            self.emit(Effect::SendToGateway(gateway, ForGateway::Rooms(messages)));
        }
    }

    /// A route has answered the request that came over a link.
    pub fn on_route_response(&mut self, link: LinkId, number: u64, response: HttpResponse) {
        if self.is_current(link) {
            self.emit(Effect::SendToGateway(link.gateway, ForGateway::Http(number, response)));
        }
    }

    /// A link to another world of the cluster has opened.
    pub fn on_peer_linked(&mut self, peer: ClusterNodeId) {
        self.send_to_world(WorldInput::Cluster(ClusterInput::PeerLinked(peer)));
    }

    /// Another world of the cluster has sent its update for a tick.
    pub fn on_peer_update(&mut self, update: Box<PeerUpdate>) {
        self.send_to_world(WorldInput::Cluster(ClusterInput::PeerUpdate(update)));
    }

    fn is_current(&self, link: LinkId) -> bool {
        self.gateways.get(&link.gateway).is_some_and(|it| it.link == link)
    }

    fn emit(&mut self, effect: Effect) {
        self.effects.push_back(effect);
    }

    fn send_to_world(&mut self, input: WorldInput) {
        self.emit(Effect::World(input));
    }

    fn send_to_lobby(&mut self, input: LobbyInput) {
        if self.has_rooms {
            self.emit(Effect::Lobby(input));
        }
    }
}

#[cfg(test)]
mod tests {
    use zonecast_protocol::SessionId;

    use super::*;

    fn take_effects(node: &mut Node) -> Vec<Effect> {
        std::iter::from_fn(|| node.poll_effect()).collect()
    }

    #[test]
    fn a_replaced_link_can_neither_speak_for_its_gateway_nor_log_its_players_out() {
        let (mut node, gateway) = (Node::new(true, false), GatewayId(7));
        let old = node.attach(Some(gateway)).id;
        take_effects(&mut node);
        let new = node.attach(Some(gateway)).id;
        assert!(matches!(
            take_effects(&mut node)[..],
            [
                Effect::Disconnect(GatewayId(7)),
                Effect::World(WorldInput::Session(SessionInput::GatewayLost(_))),
                Effect::World(WorldInput::Cluster(ClusterInput::GatewayLinked(_))),
            ]
        ));

        let leave = || ToWorld::Session(SessionId(1), SessionMessage::Leave);
        node.on_gateway_message(old, leave());
        node.detach(old);
        assert!(take_effects(&mut node).is_empty());
        node.on_gateway_message(new, leave());
        assert!(matches!(take_effects(&mut node)[..], [Effect::World(WorldInput::Message(..))]));
    }

    #[test]
    fn a_gateway_is_sent_nothing_until_a_tick_starts_that_has_every_entity() {
        let mut node = Node::new(false, false);
        node.attach(None);
        node.on_feed(Feed::Durable(Tick(1)));
        assert!(take_effects(&mut node).is_empty());
        node.on_tick_start();
        node.on_feed(Feed::Durable(Tick(2)));
        assert!(matches!(
            take_effects(&mut node)[..],
            [Effect::World(WorldInput::Zone(ZoneInput::PublishAll)), Effect::SendToGateway(..)]
        ));
    }
}
