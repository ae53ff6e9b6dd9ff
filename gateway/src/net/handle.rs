//! A gateway as the rest of a process sees it. Starts the workers and the listeners, and passes the world's
//! messages to every worker.

use std::net::TcpListener;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use actix::{Actor, Addr, Arbiter};
use futures_util::future::join_all;
use tokio::sync::{Semaphore, watch};
use zonecast_http::{Token, next_connection};
use zonecast_protocol::changes::Feed;

use zonecast_protocol::link::{Files, WorldUpdate};

use super::shared::{Options, SharedState, UdpConfig};
use super::worker::{FromWorld, ToWorker, Worker, WorkerActor, WorldMessages};
use crate::Gateway;

/// A drain sends clients away this often.
const DRAIN_STEP: Duration = Duration::from_millis(100);
/// While there is no file descriptor to spare, lingering connections are asked for theirs this often.
const RECLAIM_INTERVAL: Duration = Duration::from_millis(100);
/// Addresses that have gone are forgotten this often.
const SWEEP_INTERVAL: Duration = Duration::from_secs(30);

/// Controls a running gateway.
#[derive(Clone)]
pub struct GatewayHandle(Arc<Inner>);

struct Inner {
    workers: Vec<Addr<WorkerActor>>,
    /// The updates of a tick that has not ended. A worker is woken once for all of them.
    unfinished: Mutex<Vec<FromWorld>>,
    shared: Arc<SharedState>,
    tasks: watch::Sender<()>,
    threads: Mutex<Vec<Arbiter>>,
}

fn new_token() -> String {
    Token::random().expect("the operating system supplies random bytes").to_string()
}

impl GatewayHandle {
    /// Starts a gateway with no world, on a thread for each of its workers, which share out the
    /// connections that come to `udp` and to `listener`. That must be non-blocking.
    pub fn start(listener: TcpListener, udp: Option<UdpConfig>, options: Options) -> GatewayHandle {
        let (Options { workers, limits, .. }, tasks) = (&options, watch::channel(()).0);
        let (count, limits) = (*workers, *limits);
        let port = listener.local_addr().expect("it is bound").port();
        let shared = Arc::new(SharedState::new(options, port));
        let mut arbiters: Vec<_> = (0..count).map(|_| Arbiter::new()).collect();
        let start = |(index, arbiter): (usize, &Arbiter)| {
            let (shared, table, tasks) =
                (shared.clone(), shared.connections.clone(), tasks.clone());
            WorkerActor::start_in_arbiter(&arbiter.handle(), move |_| {
                let mint = move |id, purpose| table.admit_token(id, purpose).map(|()| new_token());
                let gateway = Gateway::worker(index, count, limits, Box::new(mint));
                WorkerActor(Worker::start(gateway, shared, tasks))
            })
        };
        let workers: Vec<_> = arbiters.iter().enumerate().map(start).collect();
        // On a thread of its own, so that a flood holds up no worker, and no worker anyone's input.
        let (its_workers, its_shared) = (workers.clone(), shared.clone());
        let acceptor = Arbiter::new();
        acceptor.spawn(async move {
            if let Some(udp) = udp {
                #[cfg(feature = "udp")]
                if let Err(error) = super::udp::listen(udp, its_shared.clone(), its_workers.clone()) {
                    tracing::error!(%error, "cannot use the UDP port, so only WebSocket is offered");
                }
                #[cfg(not(feature = "udp"))]
                tracing::error!(?udp, "this build lacks the `udp` feature, so only WebSocket is offered");
            }
            accept_tcp(listener, &its_workers, &its_shared).await;
        });
        let table = shared.connections.clone();
        arbiters[0].spawn(async move {
            loop {
                tokio::time::sleep(SWEEP_INTERVAL).await;
                table.sweep();
            }
        });
        arbiters.push(acceptor);
        let (unfinished, threads) = (Mutex::default(), arbiters.into());
        GatewayHandle(Arc::new(Inner { workers, unfinished, shared, tasks, threads }))
    }

    /// Passes on something from the world's side. It never waits: a worker that falls behind skips
    /// frames until it has caught up, and what is left is far less work than the world did.
    pub fn send(&self, message: FromWorld) {
        let mut unfinished = self.0.unfinished.lock().expect("nothing panics while holding it");
        let messages = match &message {
            FromWorld::Feed(_, Feed::Zone(_))
            | FromWorld::WorldUpdate(WorldUpdate::Zone { .. }) => {
                return unfinished.push(message);
            }
            FromWorld::Feed(_, Feed::End(_)) | FromWorld::WorldUpdate(WorldUpdate::End { .. }) => {
                unfinished.drain(..).chain([message]).collect()
            }
            FromWorld::Attached(world_info, to_world) => {
                self.0.shared.game_routes.set_world(Some(to_world.clone()));
                unfinished.clear();
                self.0.shared.attach_world(world_info);
                vec![message]
            }
            FromWorld::Detached => {
                self.0.shared.game_routes.set_world(None);
                self.0.shared.has_world.store(false, Relaxed);
                vec![message]
            }
            FromWorld::Http(number, response) => {
                return self.0.shared.game_routes.finish(*number, response.clone());
            }
            _ => vec![message],
        };
        let messages = Arc::new(WorldMessages::new(messages));
        self.0.workers.iter().for_each(|worker| worker.do_send(ToWorker::World(messages.clone())));
    }

    /// Serves these in place of its world's files, until a world next attaches.
    pub fn set_files(&self, files: &Files) {
        let (world_id, routes) =
            self.0.shared.site().map(|it| (it.world_id, it.routes.clone())).unwrap_or_default();
        self.0.shared.set_site(world_id, files, routes);
    }

    /// Takes no more sockets, and sends its clients to find another gateway, evenly over `span`.
    pub async fn drain(&self, span: Duration) {
        self.0.shared.is_draining.store(true, Relaxed);
        for steps_left in (1..=span.div_duration_f32(DRAIN_STEP) as usize + 1).rev() {
            join_all(self.0.workers.iter().map(|it| it.send(ToWorker::Drain(steps_left)))).await;
            tokio::select! {
                () = self.0.tasks.closed() => return,
                () = tokio::time::sleep(DRAIN_STEP) => {}
            }
        }
    }

    /// Closes every connection, and gives the clients a moment to receive the reason.
    pub async fn stop(&self) {
        self.0.shared.game_routes.set_world(None);
        join_all(self.0.workers.iter().map(|worker| worker.send(ToWorker::Stop))).await;
        _ = tokio::time::timeout(Duration::from_secs(1), self.0.tasks.closed()).await;
    }

    /// Ends its threads, and blocks until they have closed its ports.
    pub fn join_threads(&self) {
        for thread in self.0.threads.lock().expect("nothing panics while holding it").drain(..) {
            thread.stop();
            _ = thread.join();
        }
    }

    /// Whether it has been told to [drain](GatewayHandle::drain).
    pub fn is_draining(&self) -> bool {
        self.0.shared.is_draining.load(Relaxed)
    }

    /// How many connections were logged in a moment ago.
    pub fn players(&self) -> u64 {
        self.0.shared.options.metrics.players.get() as u64
    }

    /// Whether every worker is still running.
    pub fn is_running(&self) -> bool {
        self.0.workers.iter().all(Addr::connected)
    }
}

async fn accept_tcp(listener: TcpListener, workers: &[Addr<WorkerActor>], shared: &SharedState) {
    let listener = tokio::net::TcpListener::from_std(listener).expect("it does not block");
    let descriptors = Arc::new(Semaphore::new(shared.options.limits.sockets));
    loop {
        let Ok(descriptor) =
            tokio::time::timeout(RECLAIM_INTERVAL, descriptors.clone().acquire_owned()).await
        else {
            shared.out_of_descriptors.notify_waiters();
            continue;
        };
        let (stream, peer) = next_connection(&listener).await;
        let is_proxy = shared.options.http.is_proxy(peer.ip());
        if let Some(mut permit) = shared.admit_connection(peer.ip(), is_proxy)
            && let Ok(stream) = stream.into_std()
        {
            permit.descriptor = descriptor.ok();
            workers[permit.worker].do_send(ToWorker::Tcp(stream, permit));
        }
    }
}
