//! The actor through which other threads reach a worker.

use std::rc::Rc;
use std::sync::{Arc, OnceLock};

use actix::{
    Actor, ActorContext, ActorFutureExt, AsyncContext, Context, Handler, Message, WrapFuture,
};
use tokio::net::TcpStream;
use zonecast_protocol::changes::Feed;
use zonecast_protocol::http::HttpResponse;
use zonecast_protocol::link::{Netcode, WorldInfo, WorldUpdate};
use zonecast_protocol::{GatewayId, Raw, SessionId};

use super::tasks::Worker;
use crate::net::permits::ConnectionPermit;
use crate::net::world_sender::WorldSender;
use crate::{Gateway, SharedReplica, TickSummary};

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
    /// Its response to the HTTP request with this number.
    Http(u64, HttpResponse),
}

/// What has come from the world's side, for all the workers: a tick's updates, or else one message. So frames
/// are never made from a part of a tick.
pub(crate) struct WorldMessages {
    messages: Vec<FromWorld>,
    /// The first worker to get the messages sets whichever of these they lead to.
    replica: OnceLock<SharedReplica>,
    summary: OnceLock<Option<TickSummary>>,
}

impl WorldMessages {
    pub fn new(messages: Vec<FromWorld>) -> WorldMessages {
        WorldMessages { messages, replica: OnceLock::new(), summary: OnceLock::new() }
    }
}

pub(crate) struct WorkerActor(pub Rc<Worker>);

impl Actor for WorkerActor {
    type Context = Context<Self>;

    /// The actor stops if one of the worker's tasks panics.
    fn started(&mut self, ctx: &mut Context<Self>) {
        let has_failed = self.0.has_failed.clone();
        let failure = async move { has_failed.notified().await };
        ctx.spawn(failure.into_actor(self).map(|(), _, ctx| ctx.terminate()));
    }
}

pub(crate) enum ToWorker {
    World(Arc<WorldMessages>),
    /// A new connection, with its handshake still to do.
    Tcp(std::net::TcpStream, ConnectionPermit),
    /// Closes one in this many of the connections, so that their clients move to another gateway.
    Drain(usize),
    /// Closes every connection.
    Stop,
}

impl Message for ToWorker {
    type Result = ();
}

impl Handler<ToWorker> for WorkerActor {
    type Result = ();

    fn handle(&mut self, message: ToWorker, _: &mut Context<Self>) {
        match message {
            ToWorker::World(messages) => self.apply_world_messages(&messages),
            ToWorker::Tcp(stream, permit) => match TcpStream::from_std(stream) {
                Ok(stream) => _ = actix::spawn(self.0.clone().accept_tcp(stream, permit.into())),
                Err(error) => tracing::warn!(%error, "could not take a connection"),
            },
            ToWorker::Drain(parts) => self.update_gateway(|gateway| gateway.drain(parts)),
            ToWorker::Stop => self.update_gateway(Gateway::stop),
        }
    }
}

impl WorkerActor {
    fn update_gateway(&self, update: impl FnOnce(&mut Gateway)) {
        let state = &mut *self.0.state.borrow_mut();
        update(&mut state.gateway);
        state.flush(state.started.elapsed());
    }

    fn apply_world_messages(&self, WorldMessages { messages, replica, summary }: &WorldMessages) {
        let state = &mut *self.0.state.borrow_mut();
        let now = state.started.elapsed();
        let mut updates = Vec::new();
        for message in messages {
            match message {
                FromWorld::Attached(world_info, to_world) => {
                    state.to_world = Some(to_world.clone());
                    let replica = replica.get_or_init(|| SharedReplica::new(world_info.clone()));
                    state.gateway.attach_shared(replica.clone());
                }
                FromWorld::Netcode(netcode) => state.gateway.set_netcode(*netcode),
                FromWorld::Detached => {
                    state.to_world = None;
                    state.gateway.detach();
                }
                FromWorld::Feed(gateway, feed) => updates.push(WorldUpdate::of(feed, *gateway)),
                FromWorld::WorldUpdate(update) => updates.push(update.borrowed()),
                FromWorld::Restart(session) => state.gateway.restart(*session),
                FromWorld::Http(..) => unreachable!("the handle passes those to the request"),
                FromWorld::Rooms(messages) => {
                    for (session, message) in messages {
                        state.gateway.send_room_message(*session, message.bytes());
                    }
                    // Frames are not due, so their task can sleep on.
                    return state.flush(now);
                }
            }
        }
        if !updates.is_empty() {
            state.gateway.apply_shared_updates(&updates, summary, now);
        }
        state.flush(now);
        self.0.has_frames.notify_one();
    }
}
