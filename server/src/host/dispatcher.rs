//! Carries out a [`Node`]'s effects on real actors and links. It holds its lock only to pass messages on, so
//! it is called directly on whichever thread has an event.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError, Weak};

use actix::Addr;
use anyhow::{Error, anyhow};
use tokio::sync::mpsc;
use zonecast_protocol::changes::Feed;
use zonecast_protocol::cluster::ClusterNodeId;
use zonecast_protocol::{GatewayId, Raw};
use zonecast_world::actors::{Inbox, SharedMember, WorldActor, WorldCommand};

use super::rooms::Rooms;
use super::stats::HostStats;
use crate::auth::{Authenticator, PendingRequest};
use crate::node::{Effect, ForGateway, GatewayLink, LinkId, Node};
use crate::routes::RouteRunner;

const CANNOT_SAVE: &str = "the world has stopped because it cannot save";

/// The node, and the links that its effects name. One lock keeps effects in order across threads.
#[derive(Default)]
pub(super) struct Wiring {
    node: Node,
    gateways: BTreeMap<GatewayId, Box<dyn Fn(ForGateway) + Send>>,
    peers: BTreeMap<ClusterNodeId, Box<dyn Fn(Raw) + Send>>,
}

impl Wiring {
    pub fn new(node: Node) -> Mutex<Wiring> {
        Mutex::new(Wiring { node, ..Wiring::default() })
    }
}

/// The parts of one run of a world.
pub(crate) struct Dispatcher {
    pub(super) wiring: Mutex<Wiring>,
    pub(super) world: Addr<WorldActor>,
    pub(super) inbox: Inbox,
    /// The world's actor owns it, so that the store is released as soon as the world ends.
    pub(super) persistence: Weak<dyn Fn(Feed) + Send + Sync>,
    pub(super) authenticator: Authenticator,
    pub(super) stats: HostStats,
    pub(super) rooms: Option<Rooms>,
    /// `None` if the game has no routes.
    pub(super) routes: Option<RouteRunner>,
    /// Itself, for what ends on another thread.
    pub(super) this: Weak<Dispatcher>,
    pub(super) member: Option<SharedMember>,
    pub(super) failures: mpsc::UnboundedSender<Error>,
}

impl Dispatcher {
    /// Gives the node an event, and carries out what follows.
    pub fn dispatch(&self, event: impl FnOnce(&mut Node)) {
        let wiring = &mut self.wiring();
        event(&mut wiring.node);
        self.perform_effects(wiring);
    }

    /// Attaches a gateway, as [`Node::attach`] does. `connect` returns how to send to it, which is dropped
    /// once the link has ended or been replaced.
    pub fn attach<F: Fn(ForGateway) + Send + 'static>(
        &self,
        gateway: Option<GatewayId>,
        connect: impl FnOnce(LinkId) -> F,
    ) -> GatewayLink {
        let wiring = &mut self.wiring();
        let link = wiring.node.attach(gateway);
        self.perform_effects(wiring);
        wiring.gateways.insert(link.id.gateway, Box::new(connect(link.id)));
        link
    }

    /// Starts sending updates to another world of the cluster.
    pub fn add_peer(&self, peer: ClusterNodeId, send: impl Fn(Raw) + Send + 'static) {
        self.wiring().peers.insert(peer, Box::new(send));
        self.dispatch(|node| node.on_peer_linked(peer));
    }

    pub fn remove_peer(&self, peer: ClusterNodeId) {
        self.wiring().peers.remove(&peer);
    }

    fn wiring(&self) -> MutexGuard<'_, Wiring> {
        // A link that has panicked still has to be detached.
        self.wiring.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn perform_effects(&self, wiring: &mut Wiring) {
        while let Some(effect) = wiring.node.poll_effect() {
            self.perform(effect, wiring);
        }
    }

    fn perform(&self, effect: Effect, wiring: &mut Wiring) {
        let rooms = self.rooms.as_ref();
        match effect {
            Effect::World(input) => self.inbox.deliver(input),
            Effect::Authenticate(session, request) => {
                let (world, inbox) = (self.world.clone(), self.inbox.clone());
                self.authenticator.queue_request(PendingRequest { session, request, world, inbox });
            }
            Effect::Route(link, number, request) => {
                let this = self.this.clone();
                let done = move |it| {
                    _ = this
                        .upgrade()
                        .map(|this| this.dispatch(|node| node.on_route_response(link, number, it)))
                };
                _ = self.routes.as_ref().map(|routes| routes.respond(*request, done));
            }
            Effect::Save(feed) => _ = self.persistence.upgrade().map(|save| save(feed)),
            Effect::PublishDurable(tick) => self.world.do_send(WorldCommand::Durable(tick)),
            Effect::Fail(error) => _ = self.failures.send(anyhow!(error).context(CANNOT_SAVE)),
            Effect::Stop => self.world.do_send(WorldCommand::Stop),
            Effect::SendToGateway(gateway, item) => wiring.gateways[&gateway](item),
            Effect::Disconnect(gateway) => {
                wiring.gateways.remove(&gateway);
                self.stats.remove_gateway(gateway);
            }
            Effect::GatewayStatus(gateway, status) => self.stats.record_status(gateway, status),
            Effect::Lobby(input) => _ = rooms.map(|it| it.host.send_input(input)),

            Effect::RecordMatch(recording) => _ = rooms.map(|it| it.record_match(recording)),
            Effect::RoomsOpen(count) => _ = rooms.map(|it| it.set_open_count(count)),
            Effect::RoomPanicked(_) => {}
            Effect::ClusterMember(delivery) => {
                let member = self.member.as_ref().expect("only a cluster's store delivers");
                member.with(|it, _| it.receive(*delivery));
            }
            Effect::SendToPeer(peer, update) => {
                _ = wiring.peers.get(&peer).map(|send| send(update))
            }
        }
    }
}
