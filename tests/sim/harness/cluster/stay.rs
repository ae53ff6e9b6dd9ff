//! One stay of a simulated world in its cluster.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use zonecast::Tick;
use zonecast_gateway::Subscription;
use zonecast_persistence::{Job, Journal};
use zonecast_protocol::changes::Feed;
use zonecast_protocol::cluster::{Delivery, Load, Membership, NodeId};
use zonecast_protocol::link::{ToGateway, ToWorld, WorldInfo};
use zonecast_protocol::saved::Record;
use zonecast_protocol::{GatewayId, Raw, pack};
use zonecast_rooms::{InlineRoomHost, LobbyInput, Output};
use zonecast_world::cluster::Member;
use zonecast_world::{
    ClusterInput, InlineWorld, MailInput, Rules, SessionInput, TickInput, World, WorldInput,
    ZoneInput, recording,
};

use super::super::world::{loaded, room_host};
use super::super::{Pipe, Sim, Tapes};
use super::LEASE;

pub enum Exchange {
    Asked(Job),
    Answered(Vec<Record>, Option<Tick>, Delivery),
}

/// A link from a gateway.
pub struct Line {
    pub up: Pipe<ToWorld>,
    pub down: Pipe<Vec<u8>>,
    subscription: Subscription,
    /// A subscription starts with a whole tick.
    is_subscribed: bool,
}

pub struct Stay {
    pub node: NodeId,
    pub member: Member,
    pub world: InlineWorld,
    pub journal: Journal,
    /// With when it gets one step further.
    pub exchange: Option<(Duration, Exchange)>,
    fetch_at: Option<Duration>,
    pub inbound: Vec<WorldInput>,
    room_host: InlineRoomHost,
    pub world_info: Arc<WorldInfo>,
    pub heard_store: Duration,
    pub worlds: Vec<NodeId>,
    pub load: Load,
    pub peers: BTreeMap<NodeId, Pipe<Raw>>,
    pub lines: BTreeMap<GatewayId, Line>,
    pub is_stopping: bool,
    last_tick: Option<Tick>,
    durable: Tick,
}

impl Stay {
    pub fn new(rules: &Arc<Rules>, membership: &Membership, tapes: &mut Tapes, sim: &Sim) -> Stay {
        let (node, setup) = (membership.node, &sim.setup);
        let mut realm = World::join_cluster(rules.clone(), membership, Default::default());
        if setup.keyframe_ticks.is_some() {
            tapes.header = Some(recording::header(rules, node.0, 0));
            realm.record(true);
        }
        Stay {
            node,
            member: Member::new(membership, rules.rate(), LEASE, sim.now),
            world: InlineWorld::new(realm),
            journal: Journal::shared(),
            exchange: None,
            fetch_at: None,
            inbound: Vec::new(),
            room_host: room_host(setup, node.0),
            world_info: rules.world_info(membership.era.0, setup.netcode, Arc::default()).into(),
            heard_store: sim.now,
            worlds: Vec::new(),
            load: Load::default(),
            peers: BTreeMap::new(),
            lines: BTreeMap::new(),
            is_stopping: false,
            last_tick: None,
            durable: Tick(0),
        }
    }

    pub fn tick(&mut self) -> Tick {
        self.world.world_mut().meta().tick
    }

    pub fn has_stopped(&self) -> bool {
        self.last_tick == Some(self.durable)
    }

    pub fn attach(&mut self, gateway: GatewayId, sim: &Sim) {
        let (up, down) = (Pipe::new(sim.setup.link), Pipe::new(sim.setup.link));
        let subscription = Subscription::default();
        self.lines.insert(gateway, Line { up, down, subscription, is_subscribed: false });
        self.inbound.extend([
            WorldInput::Cluster(ClusterInput::GatewayLinked(gateway)),
            WorldInput::Zone(ZoneInput::PublishAll),
        ]);
    }

    pub fn detach(&mut self, gateway: GatewayId, now: Duration) {
        if self.lines.remove(&gateway).is_some() {
            self.inbound.push(WorldInput::Session(SessionInput::GatewayLost(gateway)));
            self.room_host.apply_input(LobbyInput::GatewayLost(gateway), now);
        }
    }

    pub fn load(&mut self, records: Vec<Record>, sim: &Sim) {
        self.inbound.extend(loaded(records, &sim.setup));
    }

    pub fn step(&mut self, tapes: &mut Tapes, sim: &mut Sim) {
        let now = sim.now;
        self.hear_gateways(now);
        while now >= {
            let next = self.tick() + 1;
            self.member.due(next)
        } && !self.member.has_lapsed(now)
            && self.last_tick.is_none()
        {
            self.run_tick(tapes, sim);
        }
        if self.fetch_at.take_if(|due| now >= *due).is_some() {
            self.journal.ask_for_fetch();
        }
        for output in self.room_host.wake(now) {
            match output {
                Output::Send(to, message) => {
                    let message = pack::encode_compact(&ToGateway::Rooms(vec![(to.id, message)]));
                    if let Some(line) = self.lines.get_mut(&to.gateway) {
                        line.down.push(message, now, &mut sim.random);
                    }
                }
                Output::Results(results) => {
                    self.inbound.push(WorldInput::Mail(MailInput::Results(results)))
                }
                Output::Recorded(recording) => sim.matches.push(*recording),
                Output::Signal(to, mail) => {
                    self.inbound.push(WorldInput::Mail(MailInput::Signal(to, mail)))
                }
                Output::Open(_) | Output::Panicked(_) => {}
            }
        }
    }

    fn hear_gateways(&mut self, now: Duration) {
        for (&id, line) in &mut self.lines {
            while let Some(message) = line.up.pop(now) {
                match message {
                    ToWorld::Session(session, request) => {
                        let session = zonecast_protocol::Session { gateway: id, id: session };
                        let (lobby_input, request) = LobbyInput::split(session, request);
                        lobby_input
                            .into_iter()
                            .for_each(|lobby_input| self.room_host.apply_input(lobby_input, now));
                        self.inbound.extend(request.map(|it| WorldInput::Message(session, it)));
                    }
                    ToWorld::Numbered(number, session, request) => {
                        let session = zonecast_protocol::Session { gateway: id, id: session };
                        self.inbound.push(WorldInput::Cluster(ClusterInput::Numbered(
                            number, session, request,
                        )));
                    }
                    ToWorld::Watch(add, remove) => {
                        line.subscription.watch(add.clone(), remove);
                        self.inbound.push(WorldInput::Zone(ZoneInput::Publish(add)));
                    }
                    ToWorld::Heartbeat | ToWorld::Status(_) => {}
                }
            }
        }
    }

    fn run_tick(&mut self, tapes: &mut Tapes, sim: &mut Sim) {
        let (now, last) = (sim.now, self.tick());
        let mut inputs = self.member.inputs(last, now);
        let skipped =
            if let [WorldInput::Tick(TickInput::Skip(ticks)), ..] = inputs[..] { ticks } else { 0 };
        inputs.extend(
            self.inbound
                .drain(..)
                .chain(self.is_stopping.then_some(WorldInput::Tick(TickInput::Stop))),
        );
        let tick = last + 1 + skipped;
        self.last_tick = self.is_stopping.then_some(tick);
        self.fetch_at = Some(now + self.world_info.rate.period() / 2);
        for feed in self.world.tick(inputs, self.member.timing(tick, now)) {
            sim.truth.observe(&feed);
            let pending = self.journal.observe(feed.clone()).unwrap();
            self.load(pending, sim);
            self.publish(feed, sim);
        }
        let realm = self.world.world_mut();
        if let Some((tape, every)) = realm.take_recorded_tick().zip(sim.setup.keyframe_ticks) {
            realm.record(tick.0.is_multiple_of(every) || skipped > 0 || tapes.has_gap);
            tapes.add(tape);
        }
    }

    pub fn publish(&mut self, feed: Feed, sim: &mut Sim) {
        for (&id, line) in &mut self.lines {
            line.is_subscribed |= !matches!(feed, Feed::Durable(_));
            let messages = line.subscription.messages(&feed, id, &self.world_info.maps);
            for message in messages.filter(|_| line.is_subscribed) {
                line.down.push(pack::encode_compact(&message), sim.now, &mut sim.random);
            }
        }
        match &feed {
            Feed::End(end) => {
                self.load = end.cluster_changes.as_ref().unwrap().load;
                for (node, bytes) in end.cluster_changes.iter().flat_map(|it| &it.peer_updates) {
                    if let Some(pipe) = self.peers.get_mut(node) {
                        pipe.push(bytes.clone(), sim.now, &mut sim.random);
                    }
                }
            }
            Feed::Durable(tick) => self.durable = *tick,
            Feed::Zone(_) => {}
        }
        self.room_host.apply_input(LobbyInput::Feed(feed), sim.now);
    }
}
