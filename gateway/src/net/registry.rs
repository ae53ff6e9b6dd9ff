//! The open connections of all a gateway's workers.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use dashmap::DashMap;
use rustc_hash::FxBuildHasher;

use crate::ConnectionId;

pub(super) struct Registry {
    peers: DashMap<ConnectionId, SocketAddr, FxBuildHasher>,
    /// How many connections each worker has.
    loads: Vec<AtomicUsize>,
    opened: AtomicU64,
}

/// A connection's entry, which lasts as long as this does.
pub(super) struct Lease {
    pub id: ConnectionId,
    pub worker: usize,
    registry: Arc<Registry>,
}

impl Registry {
    pub fn new(workers: usize) -> Arc<Registry> {
        let loads = (0..workers).map(|_| AtomicUsize::new(0)).collect();
        Arc::new(Registry { peers: DashMap::default(), loads, opened: AtomicU64::new(0) })
    }

    /// Gives a connection to the worker that has the fewest.
    pub fn open(self: &Arc<Registry>, peer: SocketAddr) -> Lease {
        let id = ConnectionId(self.opened.fetch_add(1, Ordering::Relaxed));
        let load = |worker: &usize| self.loads[*worker].load(Ordering::Relaxed);
        let worker = (0..self.loads.len()).min_by_key(load).expect("there is a worker");
        self.loads[worker].fetch_add(1, Ordering::Relaxed);
        self.peers.insert(id, peer);
        Lease { id, worker, registry: self.clone() }
    }
}

impl Lease {
    pub fn peer(&self) -> SocketAddr {
        *self.registry.peers.get(&self.id).expect("a lease has an entry")
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.registry.peers.remove(&self.id);
        self.registry.loads[self.worker].fetch_sub(1, Ordering::Relaxed);
    }
}
