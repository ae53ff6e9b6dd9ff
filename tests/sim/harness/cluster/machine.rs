//! A world's process in a cluster, and its dealings with the store and the other worlds.

use std::time::Duration;

use zonecast::Tick;
use zonecast_persistence::{Job, StoreError, StoreReport};

use zonecast_protocol::cluster::{Candidate, ClusterNodeId, Role};
use zonecast_server::node::Node;
use zonecast_testing::inline::Recordings;
use zonecast_world::PeerUpdate;
use zonecast_world::cluster::ClusterMember;

use super::super::world::start_job;
use super::super::{Pipe, Sim};
use super::world_run::{Exchange, WorldRun};
use super::{Cluster, DRAIN, LEASE};

pub struct Machine {
    pub address: String,
    pub is_up: bool,
    pub run: Option<WorldRun>,
    former: Option<ClusterNodeId>,
    reached: Tick,
    pub paused_until: Duration,
    pub cut_from_store_until: Duration,
    pub cut_from_peers_until: Duration,
    pub is_draining: bool,
    pub recordings: Recordings,
}

impl Machine {
    pub fn new(index: usize) -> Machine {
        Machine {
            address: format!("world{index}"),
            is_up: true,
            run: None,
            former: None,
            reached: Tick(0),
            paused_until: Duration::ZERO,
            cut_from_store_until: Duration::ZERO,
            cut_from_peers_until: Duration::ZERO,
            is_draining: false,
            recordings: Recordings::default(),
        }
    }

    /// Setting `is_up` starts another process in its place.
    pub fn kill(&mut self) {
        (self.is_up, self.is_draining, self.paused_until) = (false, false, Duration::ZERO);
        (self.run, self.former, self.reached) = (None, None, Tick(0));
    }
}

impl Cluster {
    pub(super) fn step_machine(&mut self, index: usize, sim: &mut Sim) {
        let (now, machine) = (sim.now, &mut self.machines[index]);
        if !machine.is_up || now < machine.paused_until {
            return;
        }
        let has_store = now >= machine.cut_from_store_until.max(self.store_away_until);
        let Some(mut run) = machine.run.take() else {
            return if has_store {
                self.join(index, sim)
            };
        };
        let answered = match has_store {
            true => self
                .exchange(&mut run, sim)
                .and_then(|()| self.send_heartbeat(index, &mut run, now)),
            false => Ok(()),
        };
        if answered.is_err()
            || now > run.last_heartbeat.max(self.machines[index].paused_until) + LEASE
        {
            return;
        }
        self.exchange_peer_updates(index, &mut run, sim);
        let machine = &mut self.machines[index];
        if run.member().is_drained() {
            run.inline.dispatch(now, Node::stop);
        }
        run.step(&mut machine.recordings, sim);
        machine.reached = run.tick();
        if run.inline.has_stopped && has_store {
            self.store.leave(run.id);
            self.routers
                .iter_mut()
                .for_each(|gateway_links| gateway_links.keep_closing_link(&mut run));
            return machine.kill();
        }
        machine.run = Some(run);
    }

    fn join(&mut self, index: usize, sim: &Sim) {
        let machine = &mut self.machines[index];
        let candidate = Candidate {
            role: Role::World,
            address: machine.address.clone(),
            lease: LEASE,
            former: machine.former,
            period: self.rules.rate().period(),
            reached: machine.reached,
            fingerprint: 0,
        };
        let membership = self.store.join(candidate, sim.now);
        machine.former = Some(membership.node);
        machine.run = Some(WorldRun::new(
            &self.rules,
            &membership,
            self.store.index(),
            &mut machine.recordings,
            sim,
        ));
    }

    fn send_heartbeat(
        &mut self,
        index: usize,
        run: &mut WorldRun,
        now: Duration,
    ) -> Result<(), StoreError> {
        if now < run.last_heartbeat + ClusterMember::HEARTBEAT_INTERVAL
            && !run.member().has_claims()
            && !run.worlds.is_empty()
        {
            return Ok(());
        }
        self.machines[index].is_draining.then(|| run.member().drain(now + DRAIN));
        let (id, load) = (run.id, run.load.clone());
        let cluster_state = self.store.heartbeat(id, run.member().heartbeat(load, now), now)?;
        (run.worlds, run.last_heartbeat) = (cluster_state.worlds().map(|it| it.id).collect(), now);
        run.member().apply_state(cluster_state, now, now);
        Ok(())
    }

    /// A job takes half of the disk's time to reach the store, and its answer the other half to come back.
    fn exchange(&mut self, run: &mut WorldRun, sim: &mut Sim) -> Result<(), StoreError> {
        let (now, half) = (sim.now, sim.setup.disk_delay / 2);
        loop {
            run.exchange = match run.exchange.take_if(|(due, _)| now >= *due) {
                Some((_, Exchange::Asked(Job { loads, commit }))) => {
                    let loaded = loads.iter().map(|id| self.store.image().entities[id].clone());
                    let mut reports: Vec<_> =
                        loaded.map(Box::new).map(StoreReport::Loaded).collect();
                    let tick = commit.as_ref().map(|it| it.meta.tick);
                    let delivery = self.store.exchange(run.id, commit).inspect_err(|error| {
                        assert!(matches!(error, StoreError::Expelled(_)), "{error}");
                        self.fenced += usize::from(tick.is_some());
                    })?;
                    tick.inspect(|_| sim.disk.0 = self.store.image().clone());
                    reports.extend(tick.map(StoreReport::Durable));
                    reports.push(StoreReport::Delivered(Box::new(delivery)));
                    Some((now + half, Exchange::Answered(reports)))
                }
                Some((_, Exchange::Answered(reports))) => {
                    reports.into_iter().for_each(|report| run.inline.report(report, now));
                    run.inline.commits.finish_job();
                    run.send_outbox(sim);
                    None
                }
                None => {
                    let Some(job) = start_job(&mut run.inline, &sim.setup, now) else {
                        return Ok(());
                    };
                    run.send_outbox(sim);
                    Some((now + half, Exchange::Asked(job)))
                }
            };
        }
    }

    fn exchange_peer_updates(&mut self, index: usize, run: &mut WorldRun, sim: &Sim) {
        let is_cut = |machine: &Machine| sim.now < machine.cut_from_peers_until;
        let reachable: Vec<_> = (run.worlds.iter())
            .filter_map(|&node| Some((node, self.machine_of(node)?)))
            .filter(|&(_, other)| !is_cut(&self.machines[index]) && !is_cut(&self.machines[other]))
            .collect();
        run.peers.retain(|node, _| reachable.iter().any(|it| it.0 == *node));
        for (node, other) in reachable {
            let pipe = run.peers.entry(node).or_insert_with(|| {
                run.inline.dispatch(sim.now, |it| it.on_peer_linked(node));
                Pipe::new(sim.setup.link)
            });
            let other = &mut self.machines[other].run.as_mut().unwrap().inline;
            while let Some(bytes) = pipe.pop(sim.now) {
                other
                    .dispatch(sim.now, |it| it.on_peer_update(PeerUpdate::decode(&bytes).unwrap()));
            }
        }
    }
}
