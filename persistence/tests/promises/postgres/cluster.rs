//! The steps that most tests of a cluster share.

use std::sync::Barrier;
use std::thread;

use zonecast_persistence::{ClusterSession, Commit, PostgresStore, Store, StoreError};
use zonecast_protocol::cluster::{
    Candidate, ClusterNodeId, ClusterState, Heartbeat, LeaseId, Role, StoreDelivery,
};

use crate::support::*;

pub const FINGERPRINT: u64 = 77;
/// The global shard come first.
pub const LEASES: [LeaseId; 6] = [
    LeaseId(0),
    LeaseId(1),
    LeaseId(1 << 32),
    LeaseId(2 << 32),
    LeaseId(3 << 32),
    LeaseId(4 << 32),
];

/// Shares out a world in which entity 1 has 100 gold.
pub fn set_up(store: &PostgresStore) {
    let setup = block_on(store.lock_for_setup(FINGERPRINT)).unwrap().unwrap();
    block_on(store.commit(saving(1, [record(1, 100)]))).unwrap();
    block_on(setup.finish(&LEASES)).unwrap();
}

#[derive(Debug)]
pub struct World {
    pub node: ClusterNodeId,
    pub session: ClusterSession,
}

impl World {
    pub fn join(store: &PostgresStore) -> World {
        World::join_as(store, candidate(Role::World, FINGERPRINT)).unwrap()
    }

    pub fn join_as(store: &PostgresStore, candidate: Candidate) -> Result<World, StoreError> {
        let (membership, session) = block_on(store.join(candidate))?;
        Ok(World { node: membership.node, session })
    }

    /// Joins in place of this one.
    pub fn rejoin(&self, store: &PostgresStore) -> Result<World, StoreError> {
        let former = Some(self.node);
        World::join_as(store, Candidate { former, ..candidate(Role::World, FINGERPRINT) })
    }

    pub fn claim(&self, leases: &[LeaseId]) -> Result<ClusterState, StoreError> {
        block_on(
            self.session.heartbeat(Heartbeat { claims: leases.into(), ..Heartbeat::default() }),
        )
    }

    pub fn exchange(&self, commit: Option<Commit>) -> Result<StoreDelivery, StoreError> {
        block_on(self.session.exchange(commit))
    }

    /// Claims the global shard, and checks that entity 1 comes with them and has this much.
    pub fn take_over(&self, gold: u64) {
        self.claim(&[LeaseId::GLOBAL_SHARD]).unwrap();
        let arrivals = self.exchange(None).unwrap().arrivals;
        assert_eq!(Vec::from_iter(arrivals.into_iter().map(|it| it.record)), [record(1, gold)]);
    }

    pub fn save(&self, gold: u64) -> Result<StoreDelivery, StoreError> {
        self.exchange(Some(saving(2, [record(1, gold)])))
    }
}

/// Runs `work` on `count` threads that start together.
pub fn at_once<T: Send>(count: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let start = Barrier::new(count);
    let run = |index| {
        start.wait();
        work(index)
    };
    thread::scope(|scope| {
        let threads: Vec<_> = (0..count).map(|index| scope.spawn(move || run(index))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}
