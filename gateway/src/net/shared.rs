//! A gateway's options, and the state that its listeners and workers share across threads.

use std::net::{IpAddr, UdpSocket};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, RwLock};
use std::time::{Duration, Instant};

use tokio::sync::{Notify, Semaphore, SemaphorePermit};
use zonecast_http::StaticFiles;
use zonecast_protocol::close::Close;
use zonecast_protocol::link::{Files, WorldInfo};
use zonecast_protocol::transport::{Transport, TransportOffer};

use super::game_routes::GameRoutes;
use super::metrics::Metrics;
use super::permits::{ConnectionPermit, ConnectionTable};
use super::proxy::{ClientInfo, HttpConfig};
use super::tls::Tls;
use crate::Limits;

/// How a gateway serves its clients.
#[derive(Debug)]
pub struct Options {
    /// How many threads share out the connections.
    pub workers: usize,
    /// The limits on clients.
    pub limits: Limits,
    /// Which proxies and origins it trusts.
    pub http: HttpConfig,
    /// `None` serves plain HTTP.
    pub tls: Option<Tls>,
    /// How long an encrypted connection keeps its keys.
    pub key_rotation: Option<Duration>,
    /// Where it counts what happens.
    pub metrics: Metrics,
}

/// A gateway's UDP port, and what clients are told about it.
#[derive(Debug)]
pub struct UdpConfig {
    /// Already bound.
    pub socket: UdpSocket,
    /// Which to serve on it.
    pub transports: Vec<Transport>,
    /// The host that clients are told to use. `None` means the same as for the WebSocket.
    pub host: Option<String>,
    /// The port that they are told to use, likewise.
    pub port: Option<u16>,
    /// Whether that address works for clients that come through a proxy too.
    pub is_public: bool,
}

/// What the client port serves of a world.
pub(super) struct Site {
    pub world_id: u64,
    pub files: StaticFiles,
    /// The paths of the game's own routes.
    pub routes: Vec<String>,
}

/// The UDP transports that clients are told about.
#[derive(Default)]
pub(super) struct UdpOffer {
    pub offer: TransportOffer,
    /// Whether clients that come through a proxy can reach them too.
    pub is_public: bool,
}

pub(super) struct SharedState {
    pub options: Options,
    pub connections: Arc<ConnectionTable>,
    /// `None` until a world has attached. It stays while that world is away.
    site: RwLock<Option<Arc<Site>>>,
    pub game_routes: GameRoutes,
    /// What all the workers measure time from, since they share one estimate of the world's clock.
    pub started: Instant,
    /// The number of the client port.
    pub port: u16,
    udp_offer: Mutex<UdpOffer>,
    websockets: Semaphore,
    /// Notified while there is no file descriptor for the next connection. Those that only linger then close.
    pub out_of_descriptors: Notify,
    pub has_world: AtomicBool,
    pub is_draining: AtomicBool,
}

impl SharedState {
    pub fn new(options: Options, port: u16) -> SharedState {
        SharedState {
            connections: ConnectionTable::new(options.workers, options.limits),
            site: RwLock::default(),
            game_routes: GameRoutes::default(),
            started: Instant::now(),
            port,
            udp_offer: Mutex::default(),
            websockets: Semaphore::new(options.limits.websockets()),
            out_of_descriptors: Notify::new(),
            has_world: false.into(),
            is_draining: false.into(),
            options,
        }
    }

    pub fn site(&self) -> Option<Arc<Site>> {
        self.site.read().expect("nothing panics while holding it").clone()
    }

    pub fn attach_world(&self, info: &WorldInfo) {
        self.set_site(info.world, &info.files, info.routes.clone());
        self.has_world.store(true, Relaxed);
    }

    pub fn set_site(&self, world_id: u64, files: &Files, routes: Vec<String>) {
        let files = StaticFiles::new(files.iter().map(|(path, body)| (&path[..], &body[..])));
        *self.site.write().expect("nothing panics while holding it") =
            Some(Site { world_id, files, routes }.into());
    }

    pub fn udp_offer(&self) -> MutexGuard<'_, UdpOffer> {
        self.udp_offer.lock().expect("nothing panics while holding it")
    }

    /// The UDP transports that this client can reach.
    pub fn offer_for(&self, client: ClientInfo) -> TransportOffer {
        match &*self.udp_offer() {
            UdpOffer { offer, is_public: true } => offer.clone(),
            UdpOffer { offer, .. } if !client.is_relayed => {
                let mut offer = offer.clone();
                offer.webtransport.iter_mut().for_each(|it| it.port = it.port.or(client.udp_port));
                offer
            }
            _ => TransportOffer::default(),
        }
    }

    /// Admits a new connection. `None` if its address has too many even to be told so.
    pub fn admit_connection(&self, peer: IpAddr, is_proxy: bool) -> Option<ConnectionPermit> {
        let permit = self.connections.open(peer, is_proxy);
        permit.inspect_err(|close| self.options.metrics.count_close(close)).ok()
    }

    /// Reserves a slot for one more WebSocket.
    pub fn admit_websocket(&self) -> Result<SemaphorePermit<'_>, Close> {
        let reason = "the server has no file descriptor for another player; try again later";
        self.websockets.try_acquire().map_err(|_| Close::limit(Close::BUSY, reason, "ulimit -n"))
    }

    /// Fails if new connections are being refused.
    pub fn check_open(&self) -> Result<(), Close> {
        match self.is_draining.load(Relaxed) {
            true => Err(Close::new(Close::DRAINING, "this gateway is draining")),
            false => Ok(()),
        }
    }

    /// Why a load balancer should send new clients elsewhere, if it should.
    pub fn why_not_ready(&self) -> Option<&'static str> {
        let draining = self.is_draining.load(Relaxed).then_some("this gateway is draining");
        draining.or((!self.has_world.load(Relaxed)).then_some("the world is away"))
    }
}
