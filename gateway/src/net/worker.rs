//! One of a gateway's workers: a state machine, its clock and its share of the sockets, on one thread.
//! The actor hears the world, one task for each socket reads, and one task writes all the frames.

use std::cell::RefCell;
use std::future::poll_fn;
use std::panic::AssertUnwindSafe;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use actix::{Actor, ActorContext, Addr, Context, Handler, Message};
use futures_util::{FutureExt, TryFutureExt};
use rustc_hash::{FxHashMap, FxHashSet};
use tokio::net::TcpStream;
use tokio::sync::{Notify, watch};
use tokio::task::{unconstrained, yield_now};
use tokio::time::{sleep, timeout};
use zonecast_maths::prefetch;
use zonecast_protocol::account::address_group;
use zonecast_protocol::link::{Status, ToWorld, WorldUpdate};
use zonecast_protocol::transport::Offer;
use zonecast_transport::tunnel;
use zonecast_transport::{UdpConnection, udp};

use super::connection::{Connection, Incoming};
use super::datagrams::{Datagrams, channel};
use super::door::Door;
use super::front::Route;
use super::handle::{FromWorld, Uplink};
use super::meters::{HANDSHAKE, Tally};
use super::registry::Lease;
use super::socket::PING_PATIENCE;
use super::udp::Extension;
use super::{http, webtransport};
use crate::{ConnectionId, Gateway, Limits, Output};

/// How many clients are given their frames before input is read again: about a millisecond's worth.
const SLICE: usize = 64;
/// How long a connection that has ended is given to hear why.
const LINGER: Duration = Duration::from_secs(2);

struct State {
    gateway: Gateway,
    started: Instant,
    sockets: FxHashMap<ConnectionId, Box<Connection>>,
    /// Those whose last message the kernel has not taken. A slow reader gets no frames until it has,
    /// and so fewer, fresher ones.
    behind: FxHashSet<ConnectionId>,
    to_world: Option<Uplink>,
    buffer: Vec<u8>,
    tally: Tally,
}

impl State {
    fn flush(&mut self, now: Duration) {
        let mut is_congested = self.gateway.is_congested;
        let outputs = self.gateway.outputs();
        for output in outputs.as_slice() {
            if let Output::Send(connection, _) = output {
                self.sockets.get(connection).into_iter().for_each(|socket| prefetch(&**socket));
            }
        }
        for output in outputs {
            match output {
                Output::Send(connection, message) => {
                    if let Some(socket) = self.sockets.get_mut(&connection) {
                        self.tally.sent_bytes += message.len() as u64;
                        socket.send(&message, now, &mut self.buffer);
                        self.behind.extend((!socket.has_room()).then_some(connection));
                    }
                }
                Output::Close(connection, close) => {
                    if let Some(socket) = self.sockets.get_mut(&connection) {
                        socket.end(close);
                    }
                }
                Output::Request(session, request) => {
                    if let Some(to_world) = &self.to_world {
                        is_congested = to_world(ToWorld::Session(session, request));
                    }
                }
            }
        }
        self.gateway.is_congested = is_congested;
    }

    /// Writes some frames, and returns whether there may be more.
    fn send_frames(&mut self) -> bool {
        let has_room = |connection| !self.behind.contains(&connection);
        let now = self.started.elapsed();
        let has_more = self.gateway.send_frames(SLICE, now, has_room);
        self.flush(now);
        has_more
    }

    /// Passes on what a connection has sent. It is ready, with the socket, once that has ended.
    fn attend(
        &mut self,
        id: ConnectionId,
        waker: &Waker,
        offer: impl Fn() -> Vec<u8>,
    ) -> Poll<Box<Connection>> {
        const OWNED: &str = "only its own task removes a socket";
        self.sockets.get_mut(&id).expect(OWNED).wake(waker);
        let now = self.started.elapsed();
        while let Some(incoming) = self.sockets.get_mut(&id).expect(OWNED).receive(now) {
            match incoming {
                Incoming::Message(bytes) => {
                    self.tally.received_bytes += bytes.len() as u64;
                    self.gateway.receive(id, &bytes, now);
                }
                Incoming::Pong(round_trip) => self.gateway.record_round_trip(id, round_trip),
                Incoming::Inquiry => {
                    let socket = self.sockets.get_mut(&id).expect(OWNED);
                    socket.send(&offer().into(), now, &mut self.buffer);
                    self.gateway.receive_control_frame(id, now);
                }
                Incoming::Noise => self.gateway.receive_control_frame(id, now),
            }
            self.flush(now);
        }
        if self.sockets[&id].has_room() || self.sockets[&id].has_ended() {
            self.behind.remove(&id);
        }
        if !self.sockets[&id].has_ended() {
            return Poll::Pending;
        }
        self.gateway.disconnect(id);
        self.flush(now);
        Poll::Ready(self.sockets.remove(&id).expect(OWNED))
    }
}

/// What a worker's tasks share.
pub(super) struct Worker {
    state: RefCell<State>,
    has_frames: Notify,
    pub door: Arc<Door>,
    /// Each connection's task holds a receiver, so the sender can tell when the last has ended.
    tasks: watch::Sender<()>,
    actor: Addr<WorkerActor>,
}

impl Worker {
    /// Runs a task that uses the state. If it panics, that cannot be trusted, and the actor stops.
    pub fn spawn(&self, task: impl Future<Output = ()> + 'static) {
        let actor = self.actor.clone();
        actix::spawn(AssertUnwindSafe(task).catch_unwind().map_err(move |_| actor.do_send(Fail)));
    }

    /// Serves a connection whose handshake is done.
    pub async fn serve(
        self: Rc<Self>,
        open: impl FnOnce(&Limits, Duration) -> Connection,
        lease: Arc<Lease>,
        Route { client, is_relayed, is_cleartext, udp_port }: Route,
    ) {
        let (_running, id, options) = (self.tasks.subscribe(), lease.id, &self.door.options);
        let admitted = lease.admit_socket(client).and_then(|()| self.door.check_open());
        let is_tcp = lease.descriptor.is_some();
        let place = admitted.and_then(|()| is_tcp.then(|| self.door.admit_websocket()).transpose());
        {
            let state = &mut *self.state.borrow_mut();
            let mut socket = Box::new(open(&options.limits, state.started.elapsed()));
            // It is refused only now because a page can read a close frame, and not an HTTP status.
            match &place {
                Ok(_) => state.gateway.connect_from(id, address_group(client), is_cleartext),
                Err(close) => socket.end(close.clone()),
            }
            state.sockets.insert(id, socket);
        }
        let offer = || match &*self.door.offer() {
            (offer, true) => offer.encode(),
            (offer, false) if !is_relayed => {
                let mut offer = offer.clone();
                offer.webtransport.iter_mut().for_each(|it| it.port = it.port.or(udp_port));
                offer.encode()
            }
            _ => Offer::default().encode(),
        };
        let socket = poll_fn(|cx| self.state.borrow_mut().attend(id, cx.waker(), offer)).await;
        if let Some(close) = socket.reason() {
            let (code, reason) = (close.code, &close.reason);
            options.meters.closed(close);
            tracing::debug!(connection = id.0, %client, code, reason, "closing a connection");
        }
        let linger = async {
            tokio::select! {
                biased;
                _ = timeout(LINGER, socket.finish(options)) => {}
                () = self.door.crowded.notified() => {}
            }
        };
        // Boxed, or every open connection's task would keep room for it.
        Box::pin(linger).await;
    }

    fn adopt(self: Rc<Self>, line: UdpConnection, lease: Arc<Lease>) {
        let open = |limits: &_, now| Connection::Datagrams(Datagrams::new(line, limits, now));
        let route =
            Route { client: lease.peer, is_relayed: false, is_cleartext: false, udp_port: None };
        self.spawn(self.clone().serve(open, lease, route));
    }

    async fn write_frames(self: Rc<Self>) {
        loop {
            self.has_frames.notified().await;
            // Or tokio would pass some of the writes on to their sockets' tasks.
            while unconstrained(async { self.state.borrow_mut().send_frames() }).await {
                yield_now().await;
            }
        }
    }

    async fn watch_sockets(self: Rc<Self>) {
        let (options, mut reported) = (&self.door.options, Tally::default());
        loop {
            sleep(PING_PATIENCE).await;
            let State { gateway, sockets, behind, started, buffer, tally, to_world } =
                &mut *self.state.borrow_mut();
            let (now, pace) = (started.elapsed(), gateway.pace());
            (tally.census, tally.sockets, tally.behind) =
                (gateway.client_counts(), [0; 3], behind.len());
            for socket in sockets.values_mut() {
                socket.watch(now, pace, options, buffer);
                tally.sockets[socket.transport() as usize] += 1;
            }
            if let Some(to_world) = to_world {
                let sent_bytes = tally.sent_bytes - reported.sent_bytes;
                gateway.is_congested =
                    to_world(ToWorld::Status(Status { sent_bytes, ..gateway.status() }));
            }
            options.meters.update(std::mem::replace(&mut reported, *tally), *tally);
        }
    }
}

pub(super) struct WorkerActor(Rc<Worker>);

impl WorkerActor {
    pub fn new(
        gateway: Gateway,
        door: Arc<Door>,
        tasks: watch::Sender<()>,
        actor: Addr<WorkerActor>,
    ) -> WorkerActor {
        let (sockets, behind, to_world, buffer, tally, has_frames) = Default::default();
        let started = Instant::now();
        let state = State { gateway, started, sockets, behind, to_world, buffer, tally }.into();
        WorkerActor(Rc::new(Worker { state, has_frames, door, tasks, actor }))
    }
}

impl Actor for WorkerActor {
    type Context = Context<Self>;

    fn started(&mut self, _: &mut Context<Self>) {
        self.0.spawn(self.0.clone().write_frames());
        self.0.spawn(self.0.clone().watch_sockets());
    }
}

/// What has come from the world's side, in order. A tick's news comes whole, so frames are never made
/// from a part of one.
#[derive(Message)]
#[rtype(result = "()")]
pub(super) struct Hear(pub Arc<[FromWorld]>);

impl Handler<Hear> for WorkerActor {
    type Result = ();

    fn handle(&mut self, Hear(messages): Hear, _: &mut Context<Self>) {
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
                FromWorld::WorldUpdate(news) => state.gateway.apply_update(news, now),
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
pub(super) enum Call {
    Tcp(std::net::TcpStream, Lease),
    Quic(Box<webtransport::Caller>, Arc<Lease>),
    Tunnel(tunnel::Incoming, Extension, Lease),
}

impl Handler<Call> for WorkerActor {
    type Result = ();

    fn handle(&mut self, call: Call, _: &mut Context<Self>) {
        let (worker, options) = (self.0.clone(), &self.0.door.options);
        match call {
            Call::Tcp(stream, lease) => match TcpStream::from_std(stream) {
                Ok(stream) => _ = actix::spawn(http::converse(stream, lease, worker)),
                Err(error) => tracing::warn!(%error, "could not take a connection"),
            },
            Call::Quic(caller, lease) => {
                _ = actix::spawn(async move {
                    if let Some(line) = webtransport::accept(*caller, &worker.door.options).await {
                        worker.adopt(line, lease);
                    }
                })
            }
            Call::Tunnel(caller, port, lease) => match caller.accept() {
                Some(tunnel) => worker
                    .adopt(udp::connection(tunnel, port, channel(&options.limits)), lease.into()),
                None => options.meters.refused(HANDSHAKE),
            },
        }
    }
}

/// Sends away one in so many of the connections.
#[derive(Message)]
#[rtype(result = "()")]
pub(super) struct Drain(pub usize);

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
pub(super) struct Stop;

impl Handler<Stop> for WorkerActor {
    type Result = ();

    fn handle(&mut self, _: Stop, _: &mut Context<Self>) {
        let state = &mut *self.0.state.borrow_mut();
        state.gateway.stop();
        state.flush(state.started.elapsed());
    }
}

#[derive(Message)]
#[rtype(result = "()")]
struct Fail;

impl Handler<Fail> for WorkerActor {
    type Result = ();

    fn handle(&mut self, _: Fail, ctx: &mut Context<Self>) {
        ctx.terminate();
    }
}
