//! A world's process in a cluster, and its dealings with the store and the other worlds.

use std::time::Duration;

use zonecast::Tick;
use zonecast_persistence::{Job, StoreError};
use zonecast_protocol::changes::Feed;
use zonecast_protocol::cluster::{Candidate, NodeId, Role};
use zonecast_world::cluster::Member;
use zonecast_world::{ClusterInput, PeerUpdate, WorldInput};

use super::super::{Pipe, Sabotage, Sim, Tapes};
use super::stay::{Exchange, Stay};
use super::{Cluster, LEASE};

pub struct Machine {
    pub address: String,
    pub is_up: bool,
    pub stay: Option<Stay>,
    former: Option<NodeId>,
    reached: Tick,
    pub paused_until: Duration,
    pub cut_from_store_until: Duration,
    pub cut_from_peers_until: Duration,
    pub is_draining: bool,
    pub tapes: Tapes,
}

impl Machine {
    pub fn new(index: usize) -> Machine {
        Machine {
            address: format!("world{index}"),
            is_up: true,
            stay: None,
            former: None,
            reached: Tick(0),
            paused_until: Duration::ZERO,
            cut_from_store_until: Duration::ZERO,
            cut_from_peers_until: Duration::ZERO,
            is_draining: false,
            tapes: Tapes::default(),
        }
    }

    /// Setting `is_up` starts another process in its place.
    pub fn kill(&mut self) {
        (self.is_up, self.is_draining, self.paused_until) = (false, false, Duration::ZERO);
        (self.stay, self.former, self.reached) = (None, None, Tick(0));
    }
}

impl Cluster {
    pub(super) fn step_machine(&mut self, index: usize, sim: &mut Sim) {
        let (now, machine) = (sim.now, &mut self.machines[index]);
        if !machine.is_up || now < machine.paused_until {
            return;
        }
        let has_store = now >= machine.cut_from_store_until.max(self.store_away_until);
        let Some(mut stay) = machine.stay.take() else {
            return if has_store {
                self.join(index, sim)
            };
        };
        let answered = match has_store {
            true => self.exchange(&mut stay, sim).and_then(|()| self.beat(index, &mut stay, now)),
            false => Ok(()),
        };
        if answered.is_err()
            || now > stay.heard_store.max(self.machines[index].paused_until) + LEASE
        {
            return;
        }
        self.meet_peers(index, &mut stay, sim);
        let machine = &mut self.machines[index];
        if stay.member.is_drained() && !stay.has_stopped() {
            stay.is_stopping = true;
        }
        stay.step(&mut machine.tapes, sim);
        machine.reached = stay.tick();
        if stay.has_stopped() && has_store {
            self.ledger.leave(stay.node);
            self.boards.iter_mut().for_each(|board| board.keep_last_words(&mut stay));
            return machine.kill();
        }
        machine.stay = Some(stay);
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
        let membership = self.ledger.join(candidate, sim.now);
        machine.former = Some(membership.node);
        machine.stay = Some(Stay::new(&self.rules, &membership, &mut machine.tapes, sim));
    }

    fn beat(&mut self, index: usize, stay: &mut Stay, now: Duration) -> Result<(), StoreError> {
        if now < stay.heard_store + Member::HEARTBEAT_INTERVAL
            && !stay.member.has_claims()
            && !stay.worlds.is_empty()
        {
            return Ok(());
        }
        self.machines[index].is_draining.then(|| stay.member.drain());
        let cluster_state =
            self.ledger.heartbeat(stay.node, stay.member.heartbeat(stay.load, now), now)?;
        (stay.worlds, stay.heard_store) = (cluster_state.worlds().map(|it| it.id).collect(), now);
        stay.member.apply_state(cluster_state, now, now);
        Ok(())
    }

    /// A job takes half of the disk's time to reach the store, and its answer the other half to come back.
    fn exchange(&mut self, stay: &mut Stay, sim: &mut Sim) -> Result<(), StoreError> {
        let (now, half) = (sim.now, sim.setup.disk_delay / 2);
        loop {
            stay.exchange = match stay.exchange.take_if(|(due, _)| now >= *due) {
                Some((_, Exchange::Asked(Job { loads, commit }))) => {
                    let loaded = loads.iter().map(|id| self.ledger.image().entities[id].clone());
                    let (loaded, tick) = (loaded.collect(), commit.as_ref().map(|it| it.meta.tick));
                    let delivery =
                        self.ledger.exchange(stay.node, commit).inspect_err(|error| {
                            assert!(matches!(error, StoreError::Expelled(_)), "{error}");
                            self.fenced += usize::from(tick.is_some());
                        })?;
                    tick.inspect(|_| sim.disk.0 = self.ledger.image().clone());
                    Some((now + half, Exchange::Answered(loaded, tick, delivery)))
                }
                Some((_, Exchange::Answered(loaded, tick, delivery))) => {
                    stay.load(loaded, sim);
                    tick.into_iter().for_each(|tick| stay.publish(Feed::Durable(tick), sim));
                    stay.member.receive(delivery);
                    stay.journal.finish_job();
                    None
                }
                None => {
                    let Some(job) = stay.journal.start_job() else { return Ok(()) };
                    let is_early = sim.setup.sabotage == Some(Sabotage::AcknowledgeBeforeSync);
                    for commit in job.commit.iter().filter(|_| is_early) {
                        stay.publish(Feed::Durable(commit.meta.tick), sim);
                    }
                    Some((now + half, Exchange::Asked(job)))
                }
            };
        }
    }

    fn meet_peers(&mut self, index: usize, stay: &mut Stay, sim: &Sim) {
        let is_cut = |machine: &Machine| sim.now < machine.cut_from_peers_until;
        let reachable: Vec<_> = (stay.worlds.iter())
            .filter_map(|&node| Some((node, self.machine_of(node)?)))
            .filter(|&(_, other)| !is_cut(&self.machines[index]) && !is_cut(&self.machines[other]))
            .collect();
        stay.peers.retain(|node, _| reachable.iter().any(|it| it.0 == *node));
        for (node, other) in reachable {
            let pipe = stay.peers.entry(node).or_insert_with(|| {
                stay.inbound.push(WorldInput::Cluster(ClusterInput::PeerLinked(node)));
                Pipe::new(sim.setup.link)
            });
            let inbound = &mut self.machines[other].stay.as_mut().unwrap().inbound;
            while let Some(bytes) = pipe.pop(sim.now) {
                inbound.push(WorldInput::Cluster(ClusterInput::PeerUpdate(
                    PeerUpdate::decode(&bytes).unwrap(),
                )));
            }
        }
    }
}
