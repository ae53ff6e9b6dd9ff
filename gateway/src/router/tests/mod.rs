//! A cluster router and a real [`Gateway`] with one client, and worlds that say what a test tells them to.

mod entities;
mod interleavings;
mod logins;
mod saves;
mod ticks;
mod zones;

use std::collections::{BTreeMap, BTreeSet};

use glam::{IVec2, IVec3};
use zonecast_maths::controller::{ControllerState, Intent, Movement};
use zonecast_maths::map::Layout;
use zonecast_protocol::account::{AccountRequest, Secret};
use zonecast_protocol::changes::{Audience, Change, Private, PublishedEvent, Timing};
use zonecast_protocol::cluster::WorldRoles;
use zonecast_protocol::downstream::{Downstream, Own, Reliable};
use zonecast_protocol::link::{Netcode, SessionMessage, WorldUpdate};
use zonecast_protocol::schema::KindSchema;
use zonecast_protocol::{EntityId, Raw, SessionId, Tick};

use zonecast_protocol::motion::Motion;
use zonecast_protocol::pack::{self, Named};
use zonecast_protocol::room::ROOMS;
use zonecast_protocol::upstream::{Hello, Input, Upstream};
use zonecast_protocol::{Space, TickRate, VERSION, ZoneKey};

use super::*;
use crate::{ConnectionId, Gateway, Output};

const WORLDS: [ClusterNodeId; 3] = [A, B, C];
const A: ClusterNodeId = ClusterNodeId(1);
const B: ClusterNodeId = ClusterNodeId(2);
const C: ClusterNodeId = ClusterNodeId(3);
const ME: EntityId = EntityId(1);
const WOLF: EntityId = EntityId(2);
const CLIENT: ConnectionId = ConnectionId(1);
const ZONE_SIZE: i32 = 64_000;
const PERIOD: Duration = Duration::from_millis(50);

/// Its map is a row of eight zones.
fn world_info(epoch: u64) -> Arc<WorldInfo> {
    let max = IVec2::new(8, 1) * ZONE_SIZE;
    // The last is for entities without a body.
    let maps = [max, IVec2::ONE]
        .map(|max| Layout { max, zone_size: ZONE_SIZE, ..Layout::default() })
        .into();
    let (game, oldest_client, netcode, files) = Default::default();
    let (name, public, owner) = ("player".into(), vec!["value".into()], Vec::new());
    let kinds = vec![KindSchema {
        name,
        radius: 400,
        height: 1_800,
        public,
        owner,
        solid: None,
        shared: false,
    }];
    let (rate, has_rooms) = (TickRate::default(), true);
    Arc::new(WorldInfo {
        epoch,
        world: 1,
        game,
        oldest_client,
        has_rooms,
        is_cluster: true,
        routes: Vec::new(),
        rate,
        kinds,
        maps,
        netcode,
        files,
        abilities: Vec::new(),
    })
}

fn zone(x: u16) -> ZoneKey {
    ZoneKey { space: Space::default(), x, y: 0 }
}

fn middle(x: u16) -> IVec3 {
    IVec3::new(i32::from(x) * ZONE_SIZE + ZONE_SIZE / 2, ZONE_SIZE / 2, 0)
}

/// An entity with one public field, standing in the middle of a zone.
fn present(id: EntityId, x: u16, value: u64) -> Change {
    let motion = Motion { position: middle(x), ..Motion::default() };
    Change::Present { id, kind: 0, motion, fields: vec![Raw::of(&value)] }
}

fn event(audience: Audience) -> Change {
    let event = Named { name: "news".into(), data: Raw::nil() };
    Change::Event(PublishedEvent { from: WOLF, audience, reliable: true, event })
}

fn attached() -> Private {
    Private::Attached { id: ME, stream: 1, fields: Vec::new() }
}

fn own(tick: Tick, x: u16) -> Private {
    let movement =
        Movement { speed: 1, acceleration: 1, radius: 1, jump: 0, gravity: 0, fractions: [0; 2] };
    let (ack, direction, facing, snaps) = Default::default();
    let kinetics = ControllerState::at(middle(x));
    Private::Own(
        Own {
            tick,
            ack,
            kinetics,
            direction,
            facing,
            snaps,
            movement,
            cooldowns: Vec::new(),
            effects: Default::default(),
            late_inputs: 0,
        }
        .into(),
    )
}

fn located(x: u16, hop: u64, taken: u64) -> Private {
    Private::Located { zone: zone(x), hop, taken }
}

fn reply(seq: u64) -> Private {
    Private::Reply(seq, Ok(Raw::nil()))
}

/// What the client has been told.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Told {
    Welcome,
    Waiting,
    Account,
    Closed(u16),
    Reply(u64),
    Answer(u32),
    Event,
}

struct Rig {
    router: ClusterRouter,
    gateway: Gateway,
    now: Duration,
    /// The one that the worlds are running.
    tick: Tick,
    /// Those that end each tick in [`Rig::step`].
    running: Vec<ClusterNodeId>,
    /// The client's latest.
    session: SessionId,
    /// What the cluster router has said to worlds, and to workers.
    sent: Vec<(ClusterNodeId, ToWorld)>,
    switched: Vec<RouterOutput>,
    told: Vec<Told>,
    /// Where the client was last told that its body is, and the fields of others that it has had.
    body: Option<IVec3>,
    fields: Vec<Raw>,
}

impl Rig {
    /// Three worlds are running. `A` has the global shard and `C` the rooms.
    fn new() -> Rig {
        let mut rig = Rig {
            router: ClusterRouter::default(),
            gateway: Gateway::new(|| "token".into()),
            now: PERIOD * 100,
            tick: Tick(100),
            running: WORLDS.into(),
            session: SessionId(0),
            sent: Vec::new(),
            switched: Vec::new(),
            told: Vec::new(),
            body: None,
            fields: Vec::new(),
        };
        WORLDS.into_iter().for_each(|node| rig.link(node, 1));
        rig.roles(A, true, false);
        rig.roles(C, false, true);
        rig.step();
        rig
    }

    /// The client has been welcomed in zone 1, which is `A`'s, and all of that has been forgotten.
    fn playing() -> Rig {
        let mut rig = Rig::new();
        rig.hello();
        rig.attach(A);
        rig.publish(A, 1, [present(ME, 1, 0)]);
        rig.durable(A);
        rig.steps(2);
        assert_eq!(rig.told(), [Told::Welcome]);
        (rig.sent, rig.switched) = Default::default();
        rig
    }

    fn link(&mut self, node: ClusterNodeId, era: u64) {
        self.router.link(node, world_info(era), self.now);
        self.settle();
    }

    fn unlink(&mut self, node: ClusterNodeId) {
        self.running.retain(|&it| it != node);
        self.router.unlink(node, self.now);
        self.settle();
    }

    fn send_from(&mut self, node: ClusterNodeId, message: ToGateway<'static>) {
        self.router.receive_from_world(node, message, self.now);
        self.settle();
    }

    fn roles(&mut self, node: ClusterNodeId, global_shard: bool, rooms: bool) {
        self.send_from(node, ToGateway::WorldRoles(WorldRoles { global_shard, rooms }));
    }

    /// A world has saved all the ticks that have ended.
    fn durable(&mut self, node: ClusterNodeId) {
        self.send_from(node, ToGateway::WorldUpdate(WorldUpdate::Durable(self.tick.back(1))));
    }

    fn publish(&mut self, node: ClusterNodeId, x: u16, changes: impl Into<Vec<Change>>) {
        self.publish_on(self.tick, node, x, changes);
    }

    fn publish_on(
        &mut self,
        tick: Tick,
        node: ClusterNodeId,
        x: u16,
        changes: impl Into<Vec<Change>>,
    ) {
        let (changes, private) = (changes.into().into(), Vec::new());
        self.send_from(
            node,
            ToGateway::WorldUpdate(WorldUpdate::Zone { zone: zone(x), tick, changes, private }),
        );
    }

    /// A world has updates for the client on this tick.
    fn say(&mut self, node: ClusterNodeId, update: impl IntoIterator<Item = Private>) {
        let private = update.into_iter().map(|it| (self.session, std::borrow::Cow::Owned(it)));
        let (zone, tick, changes) = (zone(1), self.tick, Vec::new().into());
        let update = WorldUpdate::Zone { zone, tick, changes, private: private.collect() };
        self.send_from(node, ToGateway::WorldUpdate(update));
    }

    fn attach(&mut self, node: ClusterNodeId) {
        self.say(node, [attached(), own(self.tick, 1), located(1, 0, 0)]);
        self.step();
    }

    fn end(&mut self, node: ClusterNodeId, tick: Tick) {
        let timing = Timing { late: self.now - PERIOD * tick.0 as u32, ..Timing::default() };
        self.send_from(
            node,
            ToGateway::WorldUpdate(WorldUpdate::End { tick, timing, private: Vec::new() }),
        );
    }

    fn wait(&mut self, millis: u64) {
        for _ in 0..millis {
            self.now += Duration::from_millis(1);
            self.router.check_timeouts(self.now);
            self.settle();
        }
    }

    /// The running worlds end this tick on time, and the next begins.
    fn step(&mut self) {
        self.running.clone().into_iter().for_each(|node| self.end(node, self.tick));
        self.wait(50);
        self.tick = self.tick + 1;
    }

    fn steps(&mut self, count: usize) {
        (0..count).for_each(|_| self.step());
    }

    fn receive(&mut self, message: Upstream) {
        self.gateway.receive(CLIENT, &message.encode(), self.now);
        self.settle();
    }

    fn hello(&mut self) {
        self.gateway.connect(CLIENT);
        let capabilities = vec![ROOMS.into()];
        self.receive(Upstream::Hello(Hello { version: VERSION, capabilities, ..Hello::default() }));
    }

    fn auth_request(&mut self) {
        self.gateway.connect(CLIENT);
        let token = Some(Secret("token".into()));
        let request = AccountRequest { version: VERSION, token, ..AccountRequest::default() };
        self.receive(Upstream::Account(request.into()));
    }

    fn input(&mut self, seq: u64) {
        self.receive(Upstream::Input(Input {
            seq,
            tick: self.tick,
            intent: Intent::default(),
            ability: None,
        }));
    }

    fn told(&mut self) -> Vec<Told> {
        std::mem::take(&mut self.told)
    }

    /// The worlds that have been sent a kind of request since this was last asked.
    fn asked(&mut self, is_wanted: impl Fn(&SessionMessage) -> bool) -> Vec<ClusterNodeId> {
        let wanted = |(_, it): &mut _| matches!(it, ToWorld::Session(_, it) if is_wanted(it));
        self.sent.extract_if(.., wanted).map(|(node, _)| node).collect()
    }

    /// The entities that the workers have been told are gone.
    fn gone(&self) -> Vec<EntityId> {
        let changes = self.switched.iter().flat_map(|it| match it {
            RouterOutput::WorldUpdate(WorldUpdate::Zone { changes, .. }) => &changes[..],
            _ => &[],
        });
        changes.filter_map(|it| if let Change::Gone(id) = it { Some(*id) } else { None }).collect()
    }

    /// Passes things between the cluster router, the gateway and the client until there are no more.
    fn settle(&mut self) {
        loop {
            let switched: Vec<_> = self.router.outputs().collect();
            let is_quiet = switched.is_empty();
            switched.into_iter().for_each(|it| self.switch(it));
            while self.gateway.send_frames(1, self.now, |_| true) {}
            let outputs: Vec<_> = self.gateway.outputs().collect();
            if is_quiet && outputs.is_empty() {
                return;
            }
            outputs.into_iter().for_each(|it| self.carry_out(it));
        }
    }

    fn switch(&mut self, switched: RouterOutput) {
        match switched.clone() {
            RouterOutput::ToWorld(node, message) => return self.sent.push((node, message)),
            RouterOutput::Attached(world_info) => self.gateway.attach(world_info),
            RouterOutput::Detached => self.gateway.detach(),
            RouterOutput::Netcode(netcode) => self.gateway.set_netcode(netcode),
            RouterOutput::WorldUpdate(update) => self.gateway.apply_update(&update, self.now),
            RouterOutput::Rooms(_) | RouterOutput::Http(..) => {}
            RouterOutput::Restart(session) => self.gateway.restart(session),
        }
        self.switched.push(switched);
    }

    fn carry_out(&mut self, output: Output) {
        match output {
            Output::Request(session, request) => {
                self.session = self.session.max(session);
                self.router.receive_from_worker(ToWorld::Session(session, request), self.now);
            }
            Output::Watch(_) => panic!("the router chooses the zones"),
            Output::Close(_, close) => self.told.push(Told::Closed(close.code)),
            Output::Send(_, bytes) => match Downstream::decode(&bytes).unwrap().unwrap() {
                Downstream::Welcome(_) => self.told.push(Told::Welcome),
                Downstream::Waiting => self.told.push(Told::Waiting),
                Downstream::Account(..) => self.told.push(Told::Account),
                Downstream::Frame(frame) => {
                    let own = Own::decode(frame.own, self.tick).ok();
                    self.body = own.map(|own| own.kinetics.position).or(self.body);
                    [frame.personal, frame.reliable].into_iter().for_each(|it| self.read(it));
                }
                _ => {}
            },
        }
    }

    /// These tests send so little that no message is split between frames.
    fn read(&mut self, mut lane: &[u8]) {
        while !lane.is_empty() {
            let message = lane.split_off(..pack::value_length(lane).unwrap()).unwrap();
            match Reliable::decode(message).unwrap().unwrap() {
                Reliable::Radius { .. } => {}
                Reliable::Reply { seq, .. } => self.told.push(Told::Reply(seq)),
                Reliable::Answer { reference, .. } => self.told.push(Told::Answer(reference)),
                Reliable::Event(_) => self.told.push(Told::Event),
                Reliable::Gap { .. } => panic!("these tests send too little to lose any"),
                Reliable::Meet { values, .. } => self.fields.extend(values),
                Reliable::Change { fields, .. } => {
                    let values = fields.into_iter().map(|(_, it)| it.resolve(&Raw::nil()).unwrap());
                    self.fields.extend(values);
                }
            }
        }
    }
}

fn is_join(action: &SessionMessage) -> bool {
    matches!(action, SessionMessage::Join(_))
}

fn is_leave(action: &SessionMessage) -> bool {
    *action == SessionMessage::Leave
}
