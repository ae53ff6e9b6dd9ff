//! The tasks on a worker's thread: one for each connection, one that writes frames, and one that watches.

use std::cell::RefCell;
use std::future::poll_fn;
use std::panic::AssertUnwindSafe;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use futures_util::{FutureExt, TryFutureExt};
use tokio::net::TcpStream;
use tokio::sync::{Notify, watch};
use tokio::task::{unconstrained, yield_now};
use tokio::time::{sleep, timeout};
use zonecast_protocol::account::address_group;

use super::state::WorkerState;
use crate::Gateway;
use crate::net::connection::ClientConnection;
use crate::net::http;
use crate::net::permits::ConnectionPermit;
use crate::net::proxy::ClientInfo;
use crate::net::shared::SharedState;
use crate::net::websocket::{WATCH_INTERVAL, WebSocketClient};

/// How long a connection that has ended is given to receive the reason.
const LINGER: Duration = Duration::from_secs(2);

/// What a worker's tasks share.
pub(crate) struct Worker {
    pub(super) state: RefCell<WorkerState>,
    pub has_frames: Notify,
    /// Notified if a task has panicked, after which the state cannot be trusted.
    pub has_failed: Rc<Notify>,
    pub shared: Arc<SharedState>,
    router: Router,
    /// Each connection's task holds a receiver, so the sender can tell when the last has ended.
    tasks: watch::Sender<()>,
}

impl Worker {
    /// Starts its standing tasks on the calling thread.
    pub fn start(
        gateway: Gateway,
        shared: Arc<SharedState>,
        tasks: watch::Sender<()>,
    ) -> Rc<Worker> {
        let (state, router) =
            (WorkerState::new(gateway, shared.started).into(), http::router(shared.clone()));
        let (has_frames, has_failed) = Default::default();
        let worker = Rc::new(Worker { state, has_frames, has_failed, shared, router, tasks });
        worker.spawn(worker.clone().write_frames());
        worker.spawn(worker.clone().watch_connections());
        worker
    }

    /// The time, as its state machine is given it.
    pub fn now(&self) -> Duration {
        self.state.borrow().started.elapsed()
    }

    /// Runs a task that uses the state.
    pub fn spawn(&self, task: impl Future<Output = ()> + 'static) {
        let has_failed = self.has_failed.clone();
        actix::spawn(
            AssertUnwindSafe(task).catch_unwind().map_err(move |_| has_failed.notify_one()),
        );
    }

    /// Serves HTTP, and then a WebSocket if the client asks for one.
    pub async fn accept_tcp(self: Rc<Self>, stream: TcpStream, permit: Arc<ConnectionPermit>) {
        let Some(it) = http::serve(stream, &permit, &self.router, &self.shared).await else {
            return;
        };
        let limits = &self.shared.options.limits;
        let socket = WebSocketClient::new(it.stream, it.read.into(), limits, self.now());
        self.spawn(self.clone().serve(Box::new(socket), permit, it.client));
    }

    /// Serves a connection whose handshake is done.
    pub async fn serve(
        self: Rc<Self>,
        mut socket: Box<dyn ClientConnection>,
        permit: Arc<ConnectionPermit>,
        client: ClientInfo,
    ) {
        let (_running, id, options) = (self.tasks.subscribe(), permit.id, &self.shared.options);
        let admitted = permit.admit_socket(client.address).and_then(|()| self.shared.check_open());
        let address = address_group(client.address);
        let is_tcp = permit.descriptor.is_some();
        let slot =
            admitted.and_then(|()| is_tcp.then(|| self.shared.admit_websocket()).transpose());
        {
            let state = &mut *self.state.borrow_mut();
            // It is refused only now because a page can read a close frame, and not an HTTP status.
            match &slot {
                Ok(_) => state.gateway.connect_from(id, address, client.is_cleartext),
                Err(close) => socket.end(Some(close.clone())),
            }
            state.sockets.by_id.insert(id, socket);
        }
        let offer = || self.shared.offer_for(client).encode();
        let socket =
            poll_fn(|cx| self.state.borrow_mut().poll_connection(id, cx.waker(), offer)).await;
        if let Some(Some(close)) = socket.ending() {
            let (code, reason) = (close.code, &close.reason);
            options.metrics.count_close(close);
            tracing::debug!(connection = id.0, client = %client.address, code, reason, "closing a connection");
        }
        let linger = async {
            tokio::select! {
                biased;
                _ = timeout(LINGER, socket.finish(options)) => {}
                () = self.shared.out_of_descriptors.notified() => {}
            }
        };
        // Boxed, or every open connection's task would keep room for it.
        Box::pin(linger).await;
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

    async fn watch_connections(self: Rc<Self>) {
        loop {
            sleep(WATCH_INTERVAL).await;
            self.state.borrow_mut().watch(&self.shared.options);
        }
    }
}
