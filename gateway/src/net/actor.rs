//! The gateway's actor: it gives the state machine its clock, its tokens and its sockets.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use actix::{Actor, Addr, ArbiterHandle, Context, Handler, Message};
use bytes::Bytes;
use tokio::sync::watch;
use zonecast_protocol::GatewayId;
use zonecast_protocol::changes::Feed;
use zonecast_protocol::link::{Briefing, Netcode, News, Request};

use super::registry::Registry;
use crate::{ConnectionId, Gateway, Output};

/// The game's page, once a world has supplied it.
pub(super) type Files = Option<Arc<BTreeMap<String, Bytes>>>;

/// What reaches a gateway from the world's side.
#[derive(Message)]
#[rtype(result = "()")]
pub enum FromWorld {
    /// A world is there, and this is how to pass it requests.
    Attached(Box<Briefing>, Box<dyn Fn(Request) + Send>),
    /// Its settings have changed.
    Netcode(Netcode),
    /// It has gone.
    Detached,
    /// Its changes, by reference from the same process, where the gateway has this id.
    Feed(GatewayId, Feed),
    /// Its changes, from a link.
    News(News<'static>),
}

impl FromWorld {
    fn ends_tick(&self) -> bool {
        matches!(self, FromWorld::Feed(_, Feed::End(_)) | FromWorld::News(News::End { .. }))
    }
}

/// What reaches a gateway from a connection's task.
#[derive(Message)]
#[rtype(result = "()")]
pub(super) enum FromClient {
    Opened(ConnectionId),
    Message(ConnectionId, Bytes),
    Noise(ConnectionId),
    Measured(ConnectionId, Duration),
    Closed(ConnectionId),
}

#[derive(Message)]
#[rtype(result = "()")]
struct Stop;

/// Runs a [`Gateway`].
pub struct GatewayActor {
    gateway: Gateway,
    started: Instant,
    to_world: Option<Box<dyn Fn(Request) + Send>>,
    registry: Arc<Registry>,
    files: watch::Sender<Files>,
    unread_ticks: Arc<AtomicUsize>,
}

/// The way to reach a running gateway.
#[derive(Clone)]
pub struct GatewayHandle {
    pub(super) actor: Addr<GatewayActor>,
    pub(super) registry: Arc<Registry>,
    pub(super) files: watch::Receiver<Files>,
    /// Each connection's task holds a receiver, so the sender can tell when the last has ended.
    pub(super) tasks: watch::Sender<()>,
    unread_ticks: Arc<AtomicUsize>,
}

impl GatewayActor {
    /// Starts a gateway with no world and no listener.
    pub fn start_on(arbiter: &ArbiterHandle) -> GatewayHandle {
        let (registry, unread_ticks) = (Arc::<Registry>::default(), Arc::<AtomicUsize>::default());
        let (sender, files) = watch::channel(None);
        let shared = (registry.clone(), unread_ticks.clone());
        let actor = GatewayActor::start_in_arbiter(arbiter, move |_| GatewayActor {
            gateway: Gateway::new(mint_token),
            started: Instant::now(),
            to_world: None,
            registry: shared.0,
            files: sender,
            unread_ticks: shared.1,
        });
        GatewayHandle { actor, registry, files, tasks: watch::channel(()).0, unread_ticks }
    }

    fn flush(&mut self) {
        for output in self.gateway.outputs() {
            match (output, &self.to_world) {
                (Output::Send(connection, message), _) => self.registry.send(connection, message),
                (Output::Close(connection, close), _) => self.registry.close(connection, close),
                (Output::Request(request), Some(to_world)) => to_world(request),
                (Output::Request(_), None) => {}
            }
        }
    }
}

/// 128 bits from the operating system.
fn mint_token() -> String {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).expect("the operating system supplies random bytes");
    hex::encode(bytes)
}

impl GatewayHandle {
    /// Passes on something from the world's side. It never waits: a gateway that falls behind skips
    /// frames until it has caught up, and what is left is far less work than the world did.
    pub fn tell(&self, message: FromWorld) {
        self.unread_ticks.fetch_add(message.ends_tick().into(), Ordering::Relaxed);
        self.actor.do_send(message);
    }

    /// Closes every connection, and gives the clients a moment to hear why.
    pub async fn stop(&self) {
        _ = self.actor.send(Stop).await;
        _ = tokio::time::timeout(Duration::from_secs(1), self.tasks.closed()).await;
    }

    /// Whether the actor is still running.
    pub fn is_running(&self) -> bool {
        self.actor.connected()
    }
}

impl Actor for GatewayActor {
    type Context = Context<Self>;
}

impl Handler<FromWorld> for GatewayActor {
    type Result = ();

    fn handle(&mut self, message: FromWorld, _: &mut Context<Self>) {
        let (now, ends_tick) = (self.started.elapsed(), message.ends_tick());
        match message {
            FromWorld::Attached(briefing, to_world) => {
                let files = briefing
                    .files
                    .iter()
                    .map(|(path, body)| (path.clone(), Bytes::copy_from_slice(body)));
                self.files.send_replace(Some(Arc::new(files.collect())));
                self.to_world = Some(to_world);
                self.gateway.attach(*briefing);
            }
            FromWorld::Netcode(netcode) => self.gateway.retune(netcode),
            FromWorld::Detached => {
                self.to_world = None;
                self.gateway.detach();
            }
            FromWorld::Feed(gateway, feed) => self.gateway.hear(News::of(&feed, gateway), now),
            FromWorld::News(news) => self.gateway.hear(news, now),
        }
        if ends_tick && self.unread_ticks.fetch_sub(1, Ordering::Relaxed) == 1 {
            self.gateway.send_frames(|connection| self.registry.has_room(connection));
        }
        self.flush();
    }
}

impl Handler<FromClient> for GatewayActor {
    type Result = ();

    fn handle(&mut self, message: FromClient, _: &mut Context<Self>) {
        match message {
            FromClient::Opened(id) => self.gateway.connect(id),
            FromClient::Message(id, bytes) => {
                self.gateway.receive(id, &bytes, self.started.elapsed())
            }
            FromClient::Noise(id) => self.gateway.receive_noise(id, self.started.elapsed()),
            FromClient::Measured(id, round_trip) => self.gateway.measured(id, round_trip),
            FromClient::Closed(id) => self.gateway.disconnect(id),
        }
        self.flush();
    }
}

impl Handler<Stop> for GatewayActor {
    type Result = ();

    fn handle(&mut self, _: Stop, _: &mut Context<Self>) {
        self.gateway.stop();
        self.flush();
    }
}
