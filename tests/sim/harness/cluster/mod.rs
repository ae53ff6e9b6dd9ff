//! A simulated cluster: worlds and gateways around a store in memory.

mod gateway_links;
mod machine;
mod world_run;

use std::iter;
use std::sync::Arc;
use std::time::Duration;

use zonecast::{EntityId, IVec2};
use zonecast_persistence::{Commit, Image, MemoryClusterStore};
use zonecast_protocol::cluster::{ClusterNodeId, ClusterState, LeaseId};
use zonecast_protocol::{Raw, Space, ZoneKey};
use zonecast_world::recording::Difference;
use zonecast_world::{PeerUpdate, Rules, cluster};

pub use self::gateway_links::GatewayLinks;
pub use self::machine::Machine;
use self::world_run::{Exchange, WorldRun};
use super::{Pipe, Setup, Sim, ms, open};

/// How long a node stays a member after each heartbeat.
pub const LEASE: Duration = ms(2_500);

/// How long a world that is drained lets its matches go on.
pub const DRAIN: Duration = ms(120_000);

pub struct Cluster {
    rules: Arc<Rules>,
    pub store: MemoryClusterStore,
    pub machines: Vec<Machine>,
    /// One for each gateway.
    pub routers: Vec<GatewayLinks>,
    pub store_away_until: Duration,
    /// How many commits the store has refused from worlds that it had expelled.
    pub fenced: usize,
}

impl Cluster {
    pub fn new(setup: &Setup) -> Cluster {
        let ((rules, opened), mut image) =
            (open(setup, &setup.disk).unwrap(), setup.disk.0.clone());
        image.apply(Commit::new(opened.world.meta().clone()));
        Cluster {
            store: MemoryClusterStore::new(image, cluster::leases(&rules)),
            rules,
            machines: (0..setup.worlds).map(Machine::new).collect(),
            routers: (0..setup.gateways).map(|index| GatewayLinks::new(index as u64)).collect(),
            store_away_until: Duration::ZERO,
            fenced: 0,
        }
    }

    fn machine_of(&self, node: ClusterNodeId) -> Option<usize> {
        self.machines.iter().position(|it| it.run.as_ref().is_some_and(|it| it.id == node))
    }
}

impl Sim {
    /// Has the worlds that start from now on run these.
    pub fn deploy(&mut self, kinds: fn() -> zonecast_world::Kinds) {
        self.setup.kinds = kinds;
        self.cluster.as_mut().unwrap().rules = open(&self.setup, &self.setup.disk).unwrap().0;
    }

    pub fn cluster(&mut self) -> &mut Cluster {
        self.cluster.as_mut().unwrap()
    }

    pub fn machine(&mut self, index: usize) -> &mut Machine {
        &mut self.cluster().machines[index]
    }

    pub fn cluster_state(&self) -> ClusterState {
        self.cluster.as_ref().unwrap().store.cluster_state(self.now)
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

    /// The cost of the busiest world over the mean, as the heartbeats have it.
    pub fn cost_ratio(&self) -> f64 {
        let costs = Vec::from_iter(self.cluster_state().worlds().map(|it| it.load.cost));
        (costs.iter().max().unwrap() * costs.len() as u64) as f64 / costs.iter().sum::<u64>() as f64
    }

    /// Replays what every world has recorded, and returns how many ticks that was.
    pub fn verify_recordings(&self) -> Result<usize, Difference> {
        let machines = self.cluster.iter().flat_map(|cluster| &cluster.machines);
        let all = machines.map(|machine| &machine.recordings).chain([&self.recordings]);
        all.map(|it| it.verify("test", &(self.setup.kinds)()).map_err(|it| it.1)).sum()
    }

    /// The machines in which an entity is running.
    pub fn hosts_of(&self, id: EntityId) -> Vec<usize> {
        let machines = self.cluster.as_ref().unwrap().machines.iter().zip(0..);
        let has = |run: &WorldRun| {
            !run.inline.member.as_ref().unwrap().has_lapsed(self.now)
                && run.inline.world.entities().any(|it| it.id() == id)
        };
        machines.filter(|(it, _)| it.run.as_ref().is_some_and(has)).map(|it| it.1).collect()
    }

    /// Whether a machine has a commit on its way to the store that saves an entity.
    pub fn is_committing(&self, index: usize, id: EntityId) -> bool {
        let run = self.cluster.as_ref().unwrap().machines[index].run.as_ref().unwrap();
        let Some((_, Exchange::Asked(job))) = &run.exchange else { return false };
        job.commit.as_ref().is_some_and(|commit| commit.entities.contains_key(&id))
    }

    /// The link on which one machine sends another its updates.
    pub fn peer_link(&mut self, from: usize, to: usize) -> &mut Pipe<Raw> {
        let peer = self.machine(to).run.as_ref().unwrap().id;
        self.machine(from).run.as_mut().unwrap().peers.get_mut(&peer).unwrap()
    }

    /// Makes one machine send another everything, as over a new link.
    pub fn resend_all(&mut self, from: usize, to: usize) {
        let (now, peer) = (self.now, self.machine(to).run.as_ref().unwrap().id);
        self.machine(from).run.as_mut().unwrap().inline.dispatch(now, |it| it.on_peer_linked(peer));
        self.run(ms(200));
    }

    /// Takes what one machine sends another during `act` off their link, for [`Sim::deliver_late`].
    pub fn hold_updates(&mut self, from: usize, to: usize, act: impl FnOnce(&mut Sim)) -> Vec<Raw> {
        self.peer_link(from, to).stalled_until = Duration::MAX;
        act(self);
        let link = self.peer_link(from, to);
        let held = Vec::from_iter(iter::from_fn(|| link.pop(Duration::MAX)));
        link.stalled_until = Duration::ZERO;
        assert!(!held.is_empty());
        held
    }

    pub fn deliver_late(&mut self, to: usize, updates: Vec<Raw>) {
        let (now, run) = (self.now, self.machine(to).run.as_mut().unwrap());
        for bytes in updates {
            run.inline.dispatch(now, |it| it.on_peer_update(PeerUpdate::decode(&bytes).unwrap()));
        }
        self.run(ms(1_000));
    }

    /// Starts the cluster afresh on a world that nothing has checked.
    pub fn replace_store(&mut self, image: Image) {
        self.crash_world();
        self.cluster().store =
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
            let is_running = |it: &Machine| it.is_up == it.run.is_some();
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
        (0..cluster.routers.len()).for_each(|index| cluster.step_gateway_links(index, self));
        self.cluster = Some(cluster);
    }
}
