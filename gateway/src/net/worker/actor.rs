//! The actor through which other threads reach a worker.

use std::rc::Rc;
use std::sync::Arc;

use actix::{
    Actor, ActorContext, ActorFutureExt, AsyncContext, Context, Handler, Message, WrapFuture,
};
use tokio::net::TcpStream;
use tokio::sync::watch;
use zonecast_protocol::changes::Feed;
use zonecast_protocol::link::{Netcode, WorldInfo, WorldUpdate};
use zonecast_protocol::{GatewayId, Raw, SessionId};

use super::state::WorldSender;
use super::tasks::Worker;
use crate::Gateway;
use crate::net::permits::ConnectionPermit;
use crate::net::shared::Shared;
use crate::net::udp::UdpHandshake;

/// What reaches a gateway from the world's side.
pub enum FromWorld {
    /// A world has attached, and this sends messages to it.
    Attached(Arc<WorldInfo>, WorldSender),
    /// Its settings have changed.
    Netcode(Netcode),
    /// It has gone.
    Detached,
    /// Its changes, by reference from the same process, where the gateway has this id.
    Feed(GatewayId, Feed),
    /// Its changes, from a link.
    WorldUpdate(WorldUpdate<'static>),
    /// Its rooms' messages.
    Rooms(Vec<(SessionId, Raw)>),
    /// The node that had this session has gone, so the client must log in again.
    Restart(SessionId),
}

pub(crate) struct WorkerActor(Rc<Worker>);

impl WorkerActor {
    pub fn new(gateway: Gateway, shared: Arc<Shared>, tasks: watch::Sender<()>) -> WorkerActor {
        WorkerActor(Worker::start(gateway, shared, tasks))
    }
}

impl Actor for WorkerActor {
    type Context = Context<Self>;

    /// The actor stops if one of the worker's tasks panics.
    fn started(&mut self, ctx: &mut Context<Self>) {
        let has_failed = self.0.has_failed.clone();
        let failure = async move { has_failed.notified().await };
        ctx.spawn(failure.into_actor(self).map(|(), _, ctx| ctx.terminate()));
    }
}

/// What has come from the world's side, in order. A tick's updates come together, so frames are never
/// made from a part of one.
#[derive(Message)]
#[rtype(result = "()")]
pub(crate) struct WorldMessages(pub Arc<[FromWorld]>);

impl Handler<WorldMessages> for WorkerActor {
    type Result = ();

    fn handle(&mut self, WorldMessages(messages): WorldMessages, _: &mut Context<Self>) {
        let state = &mut *self.0.state.borrow_mut();
        let now = state.started.elapsed();
        for message in &*messages {
            match message {
                FromWorld::Attached(world_info, to_world) => {
                    state.to_world = Some(to_world.clone());
                    state.gateway.attach(world_info.clone());
                }
                FromWorld::Netcode(netcode) => state.gateway.set_netcode(*netcode),
                FromWorld::Detached => {
                    state.to_world = None;
                    state.gateway.detach();
                }
                FromWorld::Feed(gateway, feed) => {
                    state.gateway.apply_update(&WorldUpdate::of(feed, *gateway), now);
                }
                FromWorld::WorldUpdate(update) => state.gateway.apply_update(update, now),
                FromWorld::Restart(session) => state.gateway.restart(*session),
                FromWorld::Rooms(messages) => {
                    for (session, message) in messages {
                        state.gateway.send_room_message(*session, message.bytes());
                    }
                    // Frames are not due, so their task can sleep on.
                    return state.flush(now);
                }
            }
        }
        state.flush(now);
        self.0.has_frames.notify_one();
    }
}

/// A new connection for this worker, with its handshake still to do.
#[derive(Message)]
#[rtype(result = "()")]
pub(crate) enum NewConnection {
    Tcp(std::net::TcpStream, ConnectionPermit),
    Udp(UdpHandshake, Arc<ConnectionPermit>),
}

impl Handler<NewConnection> for WorkerActor {
    type Result = ();

    fn handle(&mut self, connection: NewConnection, _: &mut Context<Self>) {
        match connection {
            NewConnection::Tcp(stream, permit) => match TcpStream::from_std(stream) {
                Ok(stream) => _ = actix::spawn(self.0.clone().accept_tcp(stream, permit.into())),
                Err(error) => tracing::warn!(%error, "could not take a connection"),
            },
            NewConnection::Udp(handshake, permit) => {
                actix::spawn(self.0.clone().accept_udp(handshake, permit));
            }
        }
    }
}

/// Closes one in this many of the connections, so that their clients move to another gateway.
#[derive(Message)]
#[rtype(result = "()")]
pub(crate) struct Drain(pub usize);

impl Handler<Drain> for WorkerActor {
    type Result = ();

    fn handle(&mut self, Drain(parts): Drain, _: &mut Context<Self>) {
        let state = &mut *self.0.state.borrow_mut();
        state.gateway.drain(parts);
        state.flush(state.started.elapsed());
    }
}

/// Closes every connection.
#[derive(Message)]
#[rtype(result = "()")]
pub(crate) struct Stop;

impl Handler<Stop> for WorkerActor {
    type Result = ();

    fn handle(&mut self, _: Stop, _: &mut Context<Self>) {
        let state = &mut *self.0.state.borrow_mut();
        state.gateway.stop();
        state.flush(state.started.elapsed());
    }
}
