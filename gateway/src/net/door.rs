//! What all of a gateway's workers share.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, RwLock};
use std::time::Duration;

use tokio::sync::{Notify, Semaphore, SemaphorePermit};
use zonecast_protocol::close::Close;
use zonecast_protocol::transport::Offer;

use super::page::Page;
use super::registry::Registry;
use super::{Front, Meters, Tls};
use crate::Limits;

/// How a gateway meets its clients.
#[derive(Debug)]
pub struct Options {
    /// How many threads share out the connections.
    pub workers: usize,
    /// What clients may ask of it.
    pub limits: Limits,
    /// What stands between it and them.
    pub front: Front,
    /// `None` serves plain HTTP.
    pub tls: Option<Tls>,
    /// How long an encrypted connection keeps its keys.
    pub key_rotation: Option<Duration>,
    /// Where it counts what happens.
    pub meters: Meters,
}

pub(super) struct Door {
    pub options: Options,
    pub registry: Arc<Registry>,
    /// `None` until a world has supplied it.
    page: RwLock<Option<Arc<Page>>>,
    /// Its id, likewise.
    pub world: RwLock<Option<u64>>,
    /// The number of the client port.
    pub port: u16,
    offer: Mutex<(Offer, bool)>,
    websockets: Semaphore,
    /// Told while there is no file descriptor for the next connection. Those that only linger give way.
    pub crowded: Notify,
    pub has_world: AtomicBool,
    pub is_draining: AtomicBool,
}

impl Door {
    pub fn new(options: Options, port: u16) -> Door {
        let (page, world, offer, crowded, has_world, is_draining) = Default::default();
        let websockets = Semaphore::new(options.limits.websockets());
        let registry = Registry::new(options.workers, options.limits);
        Door {
            options,
            registry,
            page,
            world,
            port,
            offer,
            websockets,
            crowded,
            has_world,
            is_draining,
        }
    }

    pub fn page(&self) -> Option<Arc<Page>> {
        self.page.read().expect("nothing panics while holding it").clone()
    }

    pub fn set_page(&self, page: Page) {
        *self.page.write().expect("nothing panics while holding it") = Some(page.into());
    }

    /// What it has beside WebSocket, and whether those who come through a proxy can reach that.
    pub fn offer(&self) -> MutexGuard<'_, (Offer, bool)> {
        self.offer.lock().expect("nothing panics while holding it")
    }

    /// A place for one more WebSocket.
    pub fn admit_websocket(&self) -> Result<SemaphorePermit<'_>, Close> {
        let reason = "the server has no file descriptor for another player; try again later";
        self.websockets.try_acquire().map_err(|_| Close::limit(Close::BUSY, reason, "ulimit -n"))
    }

    /// Whether a new connection may stay.
    pub fn check_open(&self) -> Result<(), Close> {
        match self.is_draining.load(Relaxed) {
            true => Err(Close::new(Close::DRAINING, "this gateway is draining")),
            false => Ok(()),
        }
    }

    /// Why a load balancer should send newcomers elsewhere, if it should.
    pub fn unreadiness(&self) -> Option<&'static str> {
        let draining = self.is_draining.load(Relaxed).then_some("this gateway is draining");
        draining.or((!self.has_world.load(Relaxed)).then_some("the world is away"))
    }
}
