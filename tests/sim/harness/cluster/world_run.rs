//! One run of a simulated world in its cluster: the real `Node`, with simulated links.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use zonecast::Tick;
use zonecast_persistence::{Job, MemoryIndex, StoreReport};
use zonecast_protocol::changes::Feed;
use zonecast_protocol::cluster::{ClusterNodeId, Load, Membership};
use zonecast_protocol::link::{ToWorld, WorldInfo};
use zonecast_protocol::{GatewayId, Raw, pack};
use zonecast_server::node::GatewayLink;
use zonecast_testing::inline::{InlineNode, Recordings};
use zonecast_world::cluster::ClusterMember;
use zonecast_world::{Rules, TickInput, World, WorldInput};

use super::super::world::{lobby_config, sabotage_inputs};
use super::super::{Pipe, Sim};
use super::LEASE;

/// A job on its way to the store, or the store's reports on their way back.
#[expect(clippy::large_enum_variant, reason = "few exist at once")]
pub enum Exchange {
    Asked(Job),
    Answered(Vec<StoreReport>),
}

/// A link from a gateway.
pub struct Link {
    pub up: Pipe<ToWorld>,
    pub down: Pipe<Vec<u8>>,
    state: GatewayLink,
}

pub struct WorldRun {
    pub id: ClusterNodeId,
    pub inline: InlineNode,
    /// With when it gets one step further.
    pub exchange: Option<(Duration, Exchange)>,
    fetch_at: Option<Duration>,
    pub world_info: Arc<WorldInfo>,
    pub last_heartbeat: Duration,
    pub worlds: Vec<ClusterNodeId>,
    pub load: Load,
    pub peers: BTreeMap<ClusterNodeId, Pipe<Raw>>,
    pub links: BTreeMap<GatewayId, Link>,
}

impl WorldRun {
    pub fn new(
        rules: &Arc<Rules>,
        membership: &Membership,
        index: Arc<MemoryIndex>,
        recordings: &mut Recordings,
        sim: &Sim,
    ) -> WorldRun {
        let (id, setup) = (membership.node, &sim.setup);
        let mut world = World::join_cluster(rules.clone(), membership, setup.account_policy, index);
        setup.keyframe_ticks.inspect(|&ticks| recordings.start(rules, &mut world, ticks));
        let member = ClusterMember::new(membership, rules.rate(), LEASE, sim.now);
        WorldRun {
            id,
            inline: InlineNode::in_cluster(world, lobby_config(setup, id.0), member),
            exchange: None,
            fetch_at: None,
            world_info: rules.world_info(membership.era.0, setup.netcode, Arc::default()).into(),
            last_heartbeat: sim.now,
            worlds: Vec::new(),
            load: Load::default(),
            peers: BTreeMap::new(),
            links: BTreeMap::new(),
        }
    }

    pub fn member(&mut self) -> &mut ClusterMember {
        self.inline.member.as_mut().unwrap()
    }

    pub fn tick(&mut self) -> Tick {
        self.inline.world.world_mut().meta().tick
    }

    pub fn attach(&mut self, gateway: GatewayId, sim: &Sim) {
        let (up, down) = (Pipe::new(sim.setup.link), Pipe::new(sim.setup.link));
        let state = self.inline.dispatch(sim.now, |node| node.attach(Some(gateway)));
        self.links.insert(gateway, Link { up, down, state });
    }

    pub fn detach(&mut self, gateway: GatewayId, now: Duration) {
        if let Some(link) = self.links.remove(&gateway) {
            self.inline.dispatch(now, |node| node.detach(link.state.id));
        }
    }

    pub fn step(&mut self, recordings: &mut Recordings, sim: &mut Sim) {
        let now = sim.now;
        for link in self.links.values_mut() {
            while let Some(message) = link.up.pop(now) {
                self.inline.dispatch(now, |node| node.on_link_message(&mut link.state, message));
            }
        }
        while self.is_tick_due(now) {
            self.run_tick(recordings, sim);
        }
        if self.fetch_at.take_if(|due| now >= *due).is_some() {
            self.inline.commits.ask_for_fetch();
        }
        self.inline.run_rooms(now);
        self.send_outbox(sim);
    }

    fn is_tick_due(&mut self, now: Duration) -> bool {
        let next = self.tick() + 1;
        now >= self.member().due(next)
            && !self.member().has_lapsed(now)
            && !self.inline.world.world_mut().has_stopped()
    }

    fn run_tick(&mut self, recordings: &mut Recordings, sim: &mut Sim) {
        let (now, last) = (sim.now, self.tick());
        let first = self.member().inputs(last, now);
        let skipped =
            if let [WorldInput::Tick(TickInput::Skip(ticks)), ..] = first[..] { ticks } else { 0 };
        self.inline.inputs.splice(..0, first);

        let tick = last + 1 + skipped;

        self.fetch_at = Some(now + self.world_info.rate.period() / 2);
        sabotage_inputs(&mut self.inline, &sim.setup);
        let timing = self.member().timing(tick, now);
        self.inline.tick(timing, now);
        self.send_outbox(sim);
        recordings.add_tick(self.inline.world.world_mut());
    }

    /// Puts what the node has sent onto its links.
    pub fn send_outbox(&mut self, sim: &mut Sim) {
        let outbox = std::mem::take(&mut self.inline.outbox);
        for feed in outbox.feed {
            sim.truth.observe(&feed);
            if let Feed::End(end) = feed {
                self.load = end.cluster_changes.as_ref().unwrap().load.clone();
            }
        }
        for (gateway, item) in outbox.to_gateways {
            let link = self.links.get_mut(&gateway).unwrap();
            for message in link.state.messages_for(&item, &self.world_info.maps) {
                link.down.push(pack::encode_compact(&message), sim.now, &mut sim.random);
            }
        }
        for (peer, update) in outbox.peer_updates {
            if let Some(pipe) = self.peers.get_mut(&peer) {
                pipe.push(update, sim.now, &mut sim.random);
            }
        }
        sim.matches.extend(outbox.matches);
    }
}
