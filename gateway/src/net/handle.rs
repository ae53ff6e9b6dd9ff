//! A gateway as the rest of a process sees it: some workers, which all hear the same world.

use std::net::{IpAddr, TcpListener};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use actix::{Actor, Addr, Arbiter, AsyncContext};
use futures_util::future::join_all;
use tokio::sync::{Semaphore, watch};
use zonecast_protocol::changes::Feed;
use zonecast_protocol::link::{Netcode, ToWorld, WorldInfo, WorldUpdate};
use zonecast_protocol::{GatewayId, Raw, SessionId};

use super::door::{Door, Options};
use super::http::next_connection;
use super::page::Page;
use super::registry::Lease;
use super::udp::{self, Udp};
use super::worker::{Call, Drain, Hear, Stop, WorkerActor};
use crate::Gateway;

/// A drain sends clients away this often.
const DRAIN_STEP: Duration = Duration::from_millis(100);
/// While there is no file descriptor to spare, lingering connections are asked for theirs this often.
const RECLAIM: Duration = Duration::from_millis(100);
/// Addresses that have gone are forgotten this often.
const SWEEP: Duration = Duration::from_secs(30);

/// Tells a world something, and returns whether the way there is congested.
pub(super) type Uplink = Arc<dyn Fn(ToWorld) -> bool + Send + Sync>;

/// What reaches a gateway from the world's side.
pub enum FromWorld {
    /// A world is there, and this is how to tell it things.
    Attached(Arc<WorldInfo>, Uplink),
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
    /// The part of it that has this session has gone.
    Restart(SessionId),
}

/// The way to reach a running gateway.
#[derive(Clone)]
pub struct GatewayHandle(Arc<Shared>);

struct Shared {
    workers: Vec<Addr<WorkerActor>>,
    /// The news of a tick that has not ended. A worker is woken once for all of it.
    unfinished: Mutex<Vec<FromWorld>>,
    door: Arc<Door>,
    tasks: watch::Sender<()>,
}

/// 128 bits from the operating system.
fn mint_token() -> String {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).expect("the operating system supplies random bytes");
    hex::encode(bytes)
}

impl GatewayHandle {
    /// Starts a gateway with no world, on a thread for each of its workers, which share out the
    /// connections that come to `udp` and to `listener`. That must not block.
    pub fn start(listener: TcpListener, udp: Option<Udp>, options: Options) -> GatewayHandle {
        let (Options { workers, limits, .. }, tasks) = (&options, watch::channel(()).0);
        let (count, limits) = (*workers, *limits);
        let port = listener.local_addr().expect("it is bound").port();
        let door = Arc::new(Door::new(options, port));
        let arbiters: Vec<_> = (0..count).map(|_| Arbiter::new()).collect();
        let start = |(index, arbiter): (usize, &Arbiter)| {
            let (door, registry, tasks) = (door.clone(), door.registry.clone(), tasks.clone());
            WorkerActor::start_in_arbiter(&arbiter.handle(), move |ctx| {
                let mint = move |id, purpose| registry.admit(id, purpose).map(|()| mint_token());
                let gateway = Gateway::worker(index, count, limits, Box::new(mint));
                WorkerActor::new(gateway, door, tasks, ctx.address())
            })
        };
        let workers: Vec<_> = arbiters.iter().enumerate().map(start).collect();
        let crew = Crew { workers: workers.as_slice().into(), door: door.clone() };
        // On a thread of its own, so that a flood holds up no worker, and no worker anyone's input.
        Arbiter::new().spawn(async move {
            if let Some(Err(error)) = udp.map(|udp| udp::open(udp, crew.clone())) {
                *crew.door.offer() = Default::default();
                tracing::error!(%error, "cannot use the UDP port, so only WebSocket is offered");
            }
            accept(listener, crew).await;
        });
        let registry = door.registry.clone();
        arbiters[0].spawn(async move {
            loop {
                tokio::time::sleep(SWEEP).await;
                registry.sweep();
            }
        });
        GatewayHandle(Arc::new(Shared { workers, unfinished: Mutex::default(), door, tasks }))
    }

    /// Passes on something from the world's side. It never waits: a worker that falls behind skips
    /// frames until it has caught up, and what is left is far less work than the world did.
    pub fn tell(&self, message: FromWorld) {
        let mut unfinished = self.0.unfinished.lock().expect("nothing panics while holding it");
        let messages: Arc<[_]> = match &message {
            FromWorld::Feed(_, Feed::Zone(_))
            | FromWorld::WorldUpdate(WorldUpdate::Zone { .. }) => {
                return unfinished.push(message);
            }
            FromWorld::Feed(_, Feed::End(_)) | FromWorld::WorldUpdate(WorldUpdate::End { .. }) => {
                unfinished.drain(..).chain([message]).collect()
            }
            FromWorld::Attached(world_info, _) => {
                unfinished.clear();
                let files = world_info.files.iter().map(|(path, body)| (&path[..], &body[..]));
                self.0.door.set_page(Page::new(files));
                *self.0.door.world.write().expect("nothing panics while holding it") =
                    Some(world_info.world);
                self.0.door.has_world.store(true, Relaxed);
                [message].into()
            }
            FromWorld::Detached => {
                self.0.door.has_world.store(false, Relaxed);
                [message].into()
            }
            _ => [message].into(),
        };
        self.0.workers.iter().for_each(|worker| worker.do_send(Hear(messages.clone())));
    }

    /// Takes no more sockets, and sends its clients to find another gateway, evenly over `span`.
    pub async fn drain(&self, span: Duration) {
        self.0.door.is_draining.store(true, Relaxed);
        for steps_left in (1..=span.div_duration_f32(DRAIN_STEP) as usize + 1).rev() {
            join_all(self.0.workers.iter().map(|worker| worker.send(Drain(steps_left)))).await;
            tokio::select! {
                () = self.0.tasks.closed() => return,
                () = tokio::time::sleep(DRAIN_STEP) => {}
            }
        }
    }

    /// Closes every connection, and gives the clients a moment to hear why.
    pub async fn stop(&self) {
        join_all(self.0.workers.iter().map(|worker| worker.send(Stop))).await;
        _ = tokio::time::timeout(Duration::from_secs(1), self.0.tasks.closed()).await;
    }

    /// Whether it has been told to [drain](GatewayHandle::drain).
    pub fn is_draining(&self) -> bool {
        self.0.door.is_draining.load(Relaxed)
    }

    /// How many connections were logged in a moment ago.
    pub fn players(&self) -> u64 {
        self.0.door.options.meters.players.get() as u64
    }

    /// Whether every worker is still running.
    pub fn is_running(&self) -> bool {
        self.0.workers.iter().all(Addr::connected)
    }
}

/// The workers, as those who take new connections see them.
#[derive(Clone)]
pub(super) struct Crew {
    workers: Arc<[Addr<WorkerActor>]>,
    pub door: Arc<Door>,
}

impl Crew {
    /// Who is to serve a connection; `None` if its address has too many even to be told so.
    pub fn assign(&self, peer: IpAddr, is_proxy: bool) -> Option<(&Addr<WorkerActor>, Lease)> {
        let lease = self.door.registry.open(peer, is_proxy);
        let lease = lease.inspect_err(|close| self.door.options.meters.closed(close)).ok()?;
        Some((&self.workers[lease.worker], lease))
    }
}

async fn accept(listener: TcpListener, crew: Crew) {
    let listener = tokio::net::TcpListener::from_std(listener).expect("it does not block");
    let descriptors = Arc::new(Semaphore::new(crew.door.options.limits.sockets));
    loop {
        let Ok(descriptor) =
            tokio::time::timeout(RECLAIM, descriptors.clone().acquire_owned()).await
        else {
            crew.door.crowded.notify_waiters();
            continue;
        };
        let (stream, peer) = next_connection(&listener).await;
        let is_proxy = crew.door.options.front.is_proxy(peer.ip());
        if let Some((worker, mut lease)) = crew.assign(peer.ip(), is_proxy)
            && let Ok(stream) = stream.into_std()
        {
            lease.descriptor = descriptor.ok();
            worker.do_send(Call::Tcp(stream, lease));
        }
    }
}
