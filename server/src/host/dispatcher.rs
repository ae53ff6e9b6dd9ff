//! Carries out a [`Node`]'s effects on real actors and links. It decides nothing and never waits, so it is
//! called directly on whichever thread has an event.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, Weak};

use actix::Addr;
use anyhow::{Error, anyhow};
use tokio::sync::mpsc;
use zonecast_protocol::changes::Feed;
use zonecast_protocol::cluster::NodeId;
use zonecast_protocol::{GatewayId, Raw, SessionId};
use zonecast_world::actors::{Inbox, Observer, ObserverId, SharedMember, WorldActor, WorldCommand};

use super::rooms::Rooms;
use super::stats::Stats;
use crate::auth::{Authenticator, PendingRequest};
use crate::node::{Effect, Node};

const CANNOT_SAVE: &str = "the world has stopped because it cannot save";

/// How to send things to one gateway.
pub(super) struct GatewaySender {
    pub feed: Observer,
    pub rooms: RoomMessageSender,
}

type RoomMessageSender = Box<dyn Fn(Vec<(SessionId, Raw)>) + Send>;
type PeerSender = Box<dyn Fn(Raw) + Send>;

/// The parts of one run of a world.
pub(crate) struct Dispatcher {
    pub node: Node,
    pub(super) world: Addr<WorldActor>,
    pub(super) inbox: Inbox,
    /// The world's actor owns it, so that the store is released as soon as the world ends.
    pub(super) persistence: Weak<dyn Fn(Feed) + Send + Sync>,
    pub(super) authenticator: Authenticator,
    pub(super) stats: Stats,
    pub(super) rooms: Option<Rooms>,
    pub(super) member: Option<SharedMember>,
    pub(super) failures: mpsc::UnboundedSender<Error>,
    pub(super) gateways: Mutex<BTreeMap<GatewayId, GatewaySender>>,
    pub(super) peers: Mutex<BTreeMap<NodeId, PeerSender>>,
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("nothing panics while holding it")
}

impl Dispatcher {
    /// What to pass as `emit` to the [`Node`]'s methods.
    pub fn emit(&self) -> impl FnMut(Effect) {
        |effect| self.perform(effect)
    }

    /// Starts sending updates to another world of the cluster.
    pub fn add_peer(&self, peer: NodeId, send: impl Fn(Raw) + Send + 'static) {
        lock(&self.peers).insert(peer, Box::new(send));
        self.node.on_peer_linked(peer, self.emit());
    }

    pub fn remove_peer(&self, peer: NodeId) {
        lock(&self.peers).remove(&peer);
    }

    fn perform(&self, effect: Effect) {
        let rooms = self.rooms.as_ref();
        match effect {
            Effect::World(input) => self.inbox.deliver(input),
            Effect::Authenticate(session, request) => {
                let (world, inbox) = (self.world.clone(), self.inbox.clone());
                self.authenticator.queue_request(PendingRequest { session, request, world, inbox });
            }
            Effect::Save(feed) => _ = self.persistence.upgrade().map(|save| save(feed)),
            Effect::PublishDurable(tick) => self.world.do_send(WorldCommand::Durable(tick)),
            Effect::Fail(error) => _ = self.failures.send(anyhow!(error).context(CANNOT_SAVE)),
            Effect::Subscribe(gateway) => {
                let observer = lock(&self.gateways)[&gateway].feed.clone();
                self.world.do_send(WorldCommand::Subscribe(ObserverId(gateway.0), observer));
            }
            Effect::Unsubscribe(gateway) => {
                self.world.do_send(WorldCommand::Unsubscribe(ObserverId(gateway.0)));
                lock(&self.gateways).remove(&gateway);
                self.stats.remove_gateway(gateway);
            }
            Effect::GatewayStatus(gateway, status) => self.stats.record_status(gateway, status),
            Effect::Lobby(input) => _ = rooms.map(|it| it.host.send_input(input)),
            Effect::SendRoomMessages(gateway, messages) => {
                _ = lock(&self.gateways).get(&gateway).map(|it| (it.rooms)(messages))
            }
            Effect::RecordMatch(recording) => _ = rooms.map(|it| it.record_match(recording)),
            Effect::RoomsOpen(count) => _ = rooms.map(|it| it.set_open_count(count)),
            Effect::RoomPanicked(_) => {}
            Effect::ClusterMember(delivery) => {
                let member = self.member.as_ref().expect("only a cluster's store delivers");
                member.with(|it, _| it.receive(*delivery));
            }
            Effect::SendToPeer(peer, update) => {
                _ = lock(&self.peers).get(&peer).map(|send| send(update))
            }
        }
    }
}
