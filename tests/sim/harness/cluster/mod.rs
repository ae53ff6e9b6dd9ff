//! A simulated cluster: worlds and gateways around a store in memory, wired as the real hosts are.

mod board;
mod machine;
mod stay;

use std::sync::Arc;
use std::time::Duration;

use zonecast::{EntityId, IVec2};
use zonecast_persistence::{Commit, Image, MemoryClusterStore};
use zonecast_protocol::cluster::{ClusterState, LeaseId, NodeId};
use zonecast_protocol::{Space, ZoneKey};
use zonecast_world::recording::Difference;
use zonecast_world::{Rules, cluster};

pub use self::board::Board;
pub use self::machine::Machine;
use self::stay::{Exchange, Stay};
use super::{Setup, Sim, ms, open};

/// How long a node stays a member after each beat.
pub const LEASE: Duration = ms(2_500);

pub struct Cluster {
    rules: Arc<Rules>,
    pub ledger: MemoryClusterStore,
    pub machines: Vec<Machine>,
    /// One for each gateway.
    pub boards: Vec<Board>,
    pub store_away_until: Duration,
    /// How many commits the store has refused from worlds that it had expelled.
    pub fenced: usize,
}

impl Cluster {
    pub fn new(setup: &Setup) -> Cluster {
        let ((rules, realm), mut image) = (open(setup, &setup.disk).unwrap(), setup.disk.0.clone());
        image.apply(Commit::new(realm.meta().clone()));
        Cluster {
            ledger: MemoryClusterStore::new(image, cluster::leases(&rules)),
            rules,
            machines: (0..setup.worlds).map(Machine::new).collect(),
            boards: (0..setup.gateways).map(|index| Board::new(index as u64)).collect(),
            store_away_until: Duration::ZERO,
            fenced: 0,
        }
    }

    fn machine_of(&self, node: NodeId) -> Option<usize> {
        self.machines.iter().position(|it| it.stay.as_ref().is_some_and(|it| it.node == node))
    }
}

impl Sim {
    pub fn cluster(&mut self) -> &mut Cluster {
        self.cluster.as_mut().unwrap()
    }

    pub fn machine(&mut self, index: usize) -> &mut Machine {
        &mut self.cluster().machines[index]
    }

    pub fn cluster_state(&self) -> ClusterState {
        self.cluster.as_ref().unwrap().ledger.cluster_state(self.now)
    }

    /// The running machine that has a lease.
    pub fn holder(&self, lease: LeaseId) -> Option<usize> {
        self.cluster.as_ref().unwrap().machine_of(self.cluster_state().leases[&lease].owner?)
    }

    /// The one that has a point of the first map.
    pub fn holder_at(&self, point: IVec2) -> Option<usize> {
        let (x, y) = (point / zonecast::metres(64)).as_u16vec2().into();
        self.holder(LeaseId::of_zone(ZoneKey { space: Space::default(), x, y }))
    }

    /// Replays what every world has recorded, and returns how many ticks that was.
    pub fn verify_tapes(&self) -> Result<usize, Difference> {
        let machines = self.cluster.iter().flat_map(|cluster| &cluster.machines);
        let all = machines.map(|machine| &machine.tapes).chain([&self.tapes]);
        all.map(|tapes| tapes.verify(self.setup.kinds)).sum()
    }

    /// The machines in which an entity is running.
    pub fn hosts_of(&self, id: EntityId) -> Vec<usize> {
        let machines = self.cluster.as_ref().unwrap().machines.iter().zip(0..);
        let has = |stay: &Stay| {
            !stay.member.has_lapsed(self.now) && stay.world.entities().any(|it| it.id() == id)
        };
        machines.filter(|(it, _)| it.stay.as_ref().is_some_and(has)).map(|it| it.1).collect()
    }

    /// Whether a machine has a commit on its way to the store that saves an entity.
    pub fn is_committing(&self, index: usize, id: EntityId) -> bool {
        let stay = self.cluster.as_ref().unwrap().machines[index].stay.as_ref().unwrap();
        let Some((_, Exchange::Asked(job))) = &stay.exchange else { return false };
        job.commit.as_ref().is_some_and(|commit| commit.entities.contains_key(&id))
    }

    /// Starts the cluster afresh on a world that nothing has checked.
    pub fn replace_store(&mut self, image: Image) {
        self.crash_world();
        self.cluster().ledger =
            MemoryClusterStore::new(image, cluster::leases(&self.cluster().rules));
        self.run(ms(500));
        self.start_world().unwrap();
        self.settle();
    }

    /// Runs until every lease has an owner that is running, and none has changed hands for a while.
    pub fn settle(&mut self) {
        for _ in 0..20 {
            let before = self.cluster_state().leases;
            self.run(ms(2_000));
            let is_running = |it: &Machine| it.is_up == it.stay.is_some();
            if self.cluster_state().leases == before
                && before.keys().all(|&lease| self.holder(lease).is_some())
                && self.cluster().machines.iter().all(is_running)
            {
                return;
            }
        }
        panic!("the cluster never settles: {:?}", self.cluster_state());
    }

    pub(super) fn step_cluster(&mut self) {
        let mut cluster = self.cluster.take().unwrap();
        (0..cluster.machines.len()).for_each(|index| cluster.step_machine(index, self));
        (0..cluster.boards.len()).for_each(|index| cluster.step_board(index, self));
        self.cluster = Some(cluster);
    }
}
