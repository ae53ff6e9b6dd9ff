//! [`Node`] decides where every message between the parts of a world's process goes: its gateways, the
//! authenticator, the world, the store, the rooms and the other worlds of a cluster.
//!
//! It does no I/O. Each method takes one event and emits [`Effect`]s, which the caller carries out. A real
//! server does that with actors (`host/dispatcher.rs`). `TestWorld` and the simulators do it in a plain
//! loop (`tools/testing/src/inline/node.rs`). So tests run the routing that ships.

mod effect;
mod gateway_link;

use std::collections::BTreeMap;

use zonecast_persistence::Report;
use zonecast_protocol::changes::Feed;
use zonecast_protocol::cluster::NodeId;
use zonecast_protocol::link::{SessionMessage, ToWorld};
use zonecast_protocol::pack::PackError;
use zonecast_protocol::{GatewayId, Raw, Session};
use zonecast_rooms::{LobbyInput, Output as RoomOutput};
use zonecast_world::{ClusterInput, MailInput, PeerUpdate, SessionInput, WorldInput, ZoneInput};

pub use self::effect::Effect;
pub use self::gateway_link::GatewayLink;

/// The routing of one world's process.
///
/// Events arise on the threads of gateways, zones, rooms and the store, and each is routed where it
/// arises, with no lock and no extra hop. So a `Node` never changes. The state that routing needs is in
/// each [`GatewayLink`], which belongs to the task that serves that link.
#[derive(Clone, Copy, Debug)]
pub struct Node {
    /// Whether the world is one of a cluster.
    pub is_clustered: bool,
    /// Whether the game has rooms. Without them, no lobby runs.
    pub has_rooms: bool,
}

impl Node {
    /// The state to keep for a new link from a gateway in another process.
    pub fn new_gateway_link(self, gateway: GatewayId) -> GatewayLink {
        GatewayLink { gateway, subscription: self.is_clustered.then(Default::default) }
    }

    /// A gateway is ready for the world's changes.
    pub fn on_gateway_attached(self, gateway: GatewayId, mut emit: impl FnMut(Effect)) {
        if self.is_clustered {
            emit(Effect::World(WorldInput::Cluster(ClusterInput::GatewayLinked(gateway))));
        }
        emit(Effect::Subscribe(gateway));
    }

    /// A gateway has gone, which logs its players out.
    pub fn on_gateway_lost(self, gateway: GatewayId, mut emit: impl FnMut(Effect)) {
        emit(Effect::Unsubscribe(gateway));
        emit(Effect::World(WorldInput::Session(SessionInput::GatewayLost(gateway))));
        self.emit_for_lobby(LobbyInput::GatewayLost(gateway), emit);
    }

    /// A gateway in another process has sent a message.
    pub fn on_link_message(
        self,
        link: &mut GatewayLink,
        message: ToWorld,
        emit: impl FnMut(Effect),
    ) {
        if let (ToWorld::Watch(added, removed), Some(zones)) = (&message, &mut link.subscription) {
            zones.watch(added.clone(), removed.clone());
        }
        self.on_gateway_message(link.gateway, message, emit);
    }

    /// A gateway has sent a message. Every input and command of every player passes through here.
    pub fn on_gateway_message(
        self,
        gateway: GatewayId,
        message: ToWorld,
        mut emit: impl FnMut(Effect),
    ) {
        match message {
            ToWorld::Session(id, message) => {
                self.on_session_message(Session { gateway, id }, message, emit)
            }
            ToWorld::Status(status) => emit(Effect::GatewayStatus(gateway, status)),
            ToWorld::Heartbeat => {}
            // Only a cluster's gateways send the rest.
            _ if !self.is_clustered => {}
            ToWorld::Numbered(number, id, message) => {
                let input = ClusterInput::Numbered(number, Session { gateway, id }, message);
                emit(Effect::World(WorldInput::Cluster(input)));
            }
            ToWorld::Watch(added, _) if added.is_empty() => {}
            ToWorld::Watch(added, _) => {
                emit(Effect::World(WorldInput::Zone(ZoneInput::Publish(added))))
            }
        }
    }

    fn on_session_message(
        self,
        session: Session,
        message: SessionMessage,
        mut emit: impl FnMut(Effect),
    ) {
        match message {
            SessionMessage::Account(request) => emit(Effect::Authenticate(session, request)),
            SessionMessage::Room(message) => {
                self.emit_for_lobby(LobbyInput::Message(session, message), emit)
            }
            SessionMessage::Leave => {
                self.emit_for_lobby(LobbyInput::SessionEnded(session), &mut emit);
                emit(Effect::World(WorldInput::Message(session, message)));
            }
            _ => emit(Effect::World(WorldInput::Message(session, message))),
        }
    }

    /// The world has published a zone's changes, the end of a tick, or that a tick is on disk.
    ///
    /// Gateways get it through [`Effect::Subscribe`], since only the world knows where a tick begins.
    pub fn on_feed(self, feed: Feed, mut emit: impl FnMut(Effect)) {
        match &feed {
            Feed::Zone(_) => emit(Effect::Save(feed)),
            Feed::End(end) => {
                for (peer, update) in end.cluster_changes.iter().flat_map(|it| &it.peer_updates) {
                    emit(Effect::SendToPeer(*peer, update.clone()));
                }
                self.emit_for_lobby(LobbyInput::Feed(feed.clone()), &mut emit);
                emit(Effect::Save(feed));
            }
            Feed::Durable(_) => self.emit_for_lobby(LobbyInput::Feed(feed), emit),
        }
    }

    /// The store has finished something, or has failed.
    pub fn on_store_report(self, report: Report, mut emit: impl FnMut(Effect)) {
        emit(match report {
            Report::Durable(tick) => Effect::PublishDurable(tick),
            Report::Loaded(record) => {
                Effect::World(WorldInput::Session(SessionInput::Loaded(Box::new(record))))
            }
            Report::Delivered(delivery) => Effect::ClusterMember(delivery),
            Report::Failed(error) => Effect::Fail(error),
        })
    }

    /// The rooms have run. Their messages are grouped, so that each gateway is woken once for them all.
    pub fn on_room_outputs(self, outputs: Vec<RoomOutput>, mut emit: impl FnMut(Effect)) {
        let mut messages = BTreeMap::<_, Vec<_>>::new();
        for output in outputs {
            emit(match output {
                RoomOutput::Send(to, message) => {
                    messages.entry(to.gateway).or_default().push((to.id, message));
                    continue;
                }
                RoomOutput::Results(results) => {
                    Effect::World(WorldInput::Mail(MailInput::Results(results)))
                }
                RoomOutput::Signal(to, mail) => {
                    Effect::World(WorldInput::Mail(MailInput::Signal(to, mail)))
                }
                RoomOutput::Recorded(recording) => Effect::RecordMatch(recording),
                RoomOutput::Open(count) => Effect::RoomsOpen(count),
                RoomOutput::Panicked(cause) => Effect::RoomPanicked(cause),
            });
        }
        for (gateway, messages) in messages {
            emit(Effect::SendRoomMessages(gateway, messages));
        }
    }

    /// A link to another world of the cluster has opened.
    pub fn on_peer_linked(self, peer: NodeId, mut emit: impl FnMut(Effect)) {
        emit(Effect::World(WorldInput::Cluster(ClusterInput::PeerLinked(peer))));
    }

    /// Another world of the cluster has sent its update for a tick.
    pub fn on_peer_update(
        self,
        update: &Raw,
        mut emit: impl FnMut(Effect),
    ) -> Result<(), PackError> {
        let input = ClusterInput::PeerUpdate(PeerUpdate::decode(update)?);
        emit(Effect::World(WorldInput::Cluster(input)));
        Ok(())
    }

    fn emit_for_lobby(self, input: LobbyInput, mut emit: impl FnMut(Effect)) {
        if self.has_rooms {
            emit(Effect::Lobby(input));
        }
    }
}
