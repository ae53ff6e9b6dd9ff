//! The simulator. Everything random in it comes from one seed, which a failure prints.

mod cluster;
mod disk;
mod pipe;
mod play;
mod tapes;
mod trading;
mod truth;
mod world;

use std::time::Duration;

use cluster::Cluster;
pub use cluster::LEASE;
pub use disk::Disk;
pub use pipe::Network;
use pipe::Pipe;
pub use play::{Who, distance};
use tapes::Tapes;
use truth::Truth;
use world::WorldProcess;
pub use world::{Sabotage, open};
use zonecast::client::{Close, Event, Session, Status};
use zonecast::{IVec2, Map, Random, metres};
use zonecast_gateway::{ConnectionId, Gateway, Output};
use zonecast_protocol::changes::Feed;
use zonecast_protocol::cluster::LeaseId;
use zonecast_protocol::link::{Netcode, SessionMessage, ToWorld, WorldUpdate};
use zonecast_protocol::room::recording::Recording;
use zonecast_protocol::{GatewayId, Raw, SessionId};
use zonecast_rooms::{LobbyInput, RoomKind};
use zonecast_world::{Kinds, MailInput, OpenError, SessionInput, Tuning, WorldInput, ZoneInput};

const STEP: Duration = ms(5);
/// How many messages a connection holds before its gateway finds it has no room.
const SOCKET_BUFFER: usize = 64;
const RECONNECT: Duration = ms(100);

pub const fn ms(ms: u64) -> Duration {
    Duration::from_millis(ms)
}

pub const fn seconds(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

/// A point given in metres.
pub const fn at(x: i32, y: i32) -> IVec2 {
    IVec2::new(metres(x), metres(y))
}

#[derive(Clone)]
pub struct Setup {
    pub seed: u64,
    pub kinds: fn() -> Kinds,
    pub rooms: Vec<RoomKind>,
    pub map: Map,
    pub other_maps: Vec<Map>,
    pub netcode: Netcode,
    pub tuning: Tuning,
    /// With 0 there is one, which runs alone. Otherwise they are a cluster.
    pub worlds: usize,
    pub gateways: usize,
    /// Between new players and their gateways.
    pub network: Network,
    /// Between gateways and the world.
    pub link: Network,
    pub disk_delay: Duration,
    /// How long gateways find that a tick's frames have taken them.
    pub round_time: Duration,
    pub disk: Disk,
    pub sabotage: Option<Sabotage>,
    /// Records the world, with a keyframe after this many ticks.
    pub keyframe_ticks: Option<u64>,
}

impl Default for Setup {
    /// An empty map of 4 x 4 zones, with borders at every 64 m.
    fn default() -> Setup {
        Setup {
            seed: 1,
            kinds: crate::game::kinds,
            rooms: Vec::new(),
            map: Map::new("field", at(256, 256)),
            other_maps: Vec::new(),
            netcode: Netcode::default(),
            tuning: Tuning::default(),
            worlds: 0,
            gateways: 1,
            network: Network::default(),
            link: Network::default(),
            disk_delay: ms(5),
            round_time: Duration::ZERO,
            disk: Disk::default(),
            sabotage: None,
            keyframe_ticks: None,
        }
    }
}

impl Setup {
    pub fn lagging(round_trip_ms: u64, jitter_ms: u64) -> Setup {
        Setup {
            network: Network { round_trip: ms(round_trip_ms), jitter: ms(jitter_ms) },
            ..Setup::default()
        }
    }
}

struct Link {
    id: GatewayId,
    up: Pipe<(zonecast_protocol::SessionId, SessionMessage)>,
    down: Pipe<Feed>,
    relayed: Pipe<(SessionId, Raw)>,
    /// A subscription starts with a whole tick.
    subscribed: bool,
}

struct GatewayProcess {
    gateway: Gateway,
    link: Option<Link>,
}

pub struct Player {
    pub session: Session,
    pub gateway: usize,
    connection: Option<ConnectionId>,
    reconnect_at: Duration,
    pub up: Pipe<Vec<u8>>,
    pub down: Pipe<Result<Vec<u8>, Close>>,
    /// Whether its frames and timers run.
    pub awake: bool,
    /// Sent in place of its next message.
    pub hello: Option<Vec<u8>>,
    pub events: Vec<Event>,
    /// Every message it has been sent, and when.
    pub received: Vec<(Duration, Vec<u8>)>,
    pub closed_with: Option<Close>,
    pub connections: u32,
}

pub struct Sim {
    pub now: Duration,
    pub setup: Setup,
    pub disk: Disk,
    pub truth: Truth,
    pub tapes: Tapes,
    pub matches: Vec<Recording>,
    pub random: Random,
    pub players: Vec<Player>,
    world: Option<WorldProcess>,
    cluster: Option<Cluster>,
    gateways: Vec<GatewayProcess>,
    /// Who opened each connection.
    owners: Vec<usize>,
    links_made: u64,
}

impl Drop for Sim {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("failed at {:?} with seed {}", self.now, self.setup.seed);
        }
    }
}

impl Sim {
    pub fn new(setup: Setup) -> Sim {
        let mut sim = Sim {
            now: Duration::ZERO,
            disk: setup.disk.clone(),
            truth: Truth::default(),
            tapes: Tapes::default(),
            matches: Vec::new(),
            random: Random::new(&[setup.seed]),
            players: Vec::new(),
            world: None,
            cluster: (setup.worlds > 0).then(|| Cluster::new(&setup)),
            gateways: Vec::new(),
            owners: Vec::new(),
            links_made: 0,
            setup,
        };
        sim.gateways = (0..sim.setup.gateways).map(|_| sim.new_gateway()).collect();
        sim.start_world().unwrap();
        sim.cluster.is_some().then(|| sim.settle());
        sim
    }

    fn new_gateway(&mut self) -> GatewayProcess {
        let mut random = Random::new(&[self.random.range(0..=i32::MAX) as u64]);
        let mint =
            move || format!("{:08x}{:08x}", random.range(0..=i32::MAX), random.range(0..=i32::MAX));
        GatewayProcess { gateway: Gateway::new(mint), link: None }
    }

    pub fn start_world(&mut self) -> Result<(), OpenError> {
        if let Some(cluster) = &mut self.cluster {
            cluster.machines.iter_mut().for_each(|machine| machine.is_up = true);
            return Ok(());
        }
        self.world =
            Some(WorldProcess::start(&self.setup, &mut self.disk, &mut self.tapes, self.now)?);
        self.truth.bodies.clear();
        Ok(())
    }

    /// In a cluster, all of them.
    pub fn crash_world(&mut self) {
        self.cluster.iter_mut().flat_map(|it| &mut it.machines).for_each(|it| it.kill());
        if let Some(world) = self.world.take() {
            world.crash(&mut self.disk, self.random.chance(50));
        }
        (0..self.gateways.len()).for_each(|gateway| self.cut_link(gateway));
    }

    pub fn restart_world(&mut self) {
        self.crash_world();
        self.start_world().unwrap();
    }

    pub fn world(&mut self) -> &mut WorldProcess {
        self.world.as_mut().unwrap()
    }

    /// What enters the world, or in a cluster the one with the accounts, on its next tick.
    pub fn inbound(&mut self) -> &mut Vec<WorldInput> {
        if self.cluster.is_none() {
            return &mut self.world().inbound;
        }
        let global_shard = self.holder(LeaseId::GLOBAL_SHARD).unwrap();
        &mut self.machine(global_shard).stay.as_mut().unwrap().inbound
    }

    pub fn pause_world(&mut self, span: Duration) {
        self.world().paused_until = self.now + span;
    }

    /// The link is made again on the next step, if the world is there.
    pub fn cut_link(&mut self, gateway: usize) {
        if let Some(cluster) = &mut self.cluster {
            return cluster.cut_links(gateway, None, self.now);
        }
        let process = &mut self.gateways[gateway];
        process.gateway.detach();
        if let (Some(link), Some(world)) = (process.link.take(), &mut self.world) {
            world.inbound.push(WorldInput::Session(SessionInput::GatewayLost(link.id)));
            world.room_host.apply_input(LobbyInput::GatewayLost(link.id), self.now);
        }
    }

    pub fn restart_gateway(&mut self, gateway: usize) {
        self.cut_link(gateway);
        if let Some(cluster) = &mut self.cluster {
            self.links_made += 1;
            cluster.cut_links(
                gateway,
                Some(self.gateways.len() as u64 + self.links_made),
                self.now,
            );
        }
        self.gateways[gateway] = self.new_gateway();
        let cut_off: Vec<_> =
            (0..self.players.len()).filter(|&who| self.players[who].gateway == gateway).collect();
        cut_off.into_iter().for_each(|who| _ = self.abandon_connection(Who(who)));
    }

    pub fn retune(&mut self, netcode: Netcode) {
        self.gateways.iter_mut().for_each(|process| process.gateway.set_netcode(netcode));
    }

    /// The client gives its connection up and will open another. The gateway is not told.
    pub fn abandon_connection(&mut self, who: Who) -> Option<ConnectionId> {
        let player = &mut self.players[who.0];
        player.session.closed(player.closed_with.clone().filter(Close::is_final), self.now);
        player.up.clear();
        player.down.clear();
        player.reconnect_at = self.now + RECONNECT;
        player.connection.take()
    }

    pub fn tell_gateway_closed(&mut self, gateway: usize, connection: Option<ConnectionId>) {
        connection.inspect(|&connection| self.gateways[gateway].gateway.disconnect(connection));
    }

    pub fn drop_connection(&mut self, who: Who) {
        let connection = self.abandon_connection(who);
        self.tell_gateway_closed(self.players[who.0].gateway, connection);
    }

    pub fn log_out(&mut self, who: Who) {
        self.players[who.0].closed_with = Some(Close::new(4099, "logged out"));
        self.drop_connection(who);
    }

    /// Adds a client, which connects on the next step.
    pub fn arrive(&mut self, session: Session) -> Who {
        self.players.push(Player {
            session,
            gateway: self.players.len() % self.gateways.len(),
            connection: None,
            reconnect_at: self.now,
            up: Pipe::new(self.setup.network),
            down: Pipe::new(self.setup.network),
            awake: true,
            hello: None,
            events: Vec::new(),
            received: Vec::new(),
            closed_with: None,
            connections: 0,
        });
        Who(self.players.len() - 1)
    }

    pub fn step(&mut self) {
        self.now += STEP;
        (0..self.players.len()).for_each(|who| self.send_from(who));
        (0..self.gateways.len()).for_each(|gateway| self.route(gateway));
        if self.cluster.is_some() {
            self.step_cluster()
        } else {
            self.step_world()
        }
        (0..self.gateways.len()).for_each(|gateway| self.step_gateway(gateway));
        (0..self.players.len()).for_each(|who| self.step_player(who));
    }

    fn send_from(&mut self, who: usize) {
        let (now, player) = (self.now, &mut self.players[who]);
        let gateway = &mut self.gateways[player.gateway].gateway;
        if player.connection.is_none()
            && now >= player.reconnect_at
            && player.session.status() != Status::Closed
        {
            let connection = *player.connection.insert(ConnectionId(self.owners.len() as u64));
            self.owners.push(who);
            player.connections += 1;
            gateway.connect(connection);
            gateway.record_round_trip(
                connection,
                player.up.network.round_trip + player.up.network.jitter / 2,
            );
            player.session.opened(now);
        }
        let Some(connection) = player.connection else { return };
        while let Some(message) = player.session.poll_transmit() {
            player.up.push(player.hello.take().unwrap_or(message), now, &mut self.random);
        }
        while let Some(message) = player.up.pop(now) {
            gateway.receive(connection, &message, now);
        }
    }

    fn step_world(&mut self) {
        let (now, Some(world)) = (self.now, &mut self.world) else { return };
        for GatewayProcess { gateway, link } in &mut self.gateways {
            let link = link.get_or_insert_with(|| {
                self.links_made += 1;
                world.inbound.push(WorldInput::Zone(ZoneInput::PublishAll));
                gateway.attach(world.world_info.clone());
                let (up, down) = (Pipe::new(self.setup.link), Pipe::new(self.setup.link));
                Link {
                    id: GatewayId(self.links_made),
                    up,
                    down,
                    relayed: Pipe::new(self.setup.link),
                    subscribed: false,
                }
            });
            while let Some((session, request)) = link.up.pop(now) {
                let session = zonecast_protocol::Session { gateway: link.id, id: session };
                let (lobby_input, request) = LobbyInput::split(session, request);
                lobby_input
                    .into_iter()
                    .for_each(|lobby_input| world.room_host.apply_input(lobby_input, now));
                world.inbound.extend(request.map(|it| WorldInput::Message(session, it)));
            }
        }
        for feed in world.step(now, &mut self.disk, &mut self.tapes, &self.setup) {
            self.truth.observe(&feed);
            world.room_host.apply_input(LobbyInput::Feed(feed.clone()), now);
            for link in self.gateways.iter_mut().flat_map(|process| &mut process.link) {
                link.subscribed |= !matches!(feed, Feed::Durable(_));
                if link.subscribed {
                    link.down.push(feed.clone(), now, &mut self.random);
                }
            }
        }
        for output in world.room_host.wake(now) {
            match output {
                zonecast_rooms::Output::Send(to, message) => {
                    let mut links = self.gateways.iter_mut().flat_map(|process| &mut process.link);
                    if let Some(link) = links.find(|link| link.id == to.gateway) {
                        link.relayed.push((to.id, message), now, &mut self.random);
                    }
                }
                zonecast_rooms::Output::Results(results) => {
                    world.inbound.push(WorldInput::Mail(MailInput::Results(results)))
                }
                zonecast_rooms::Output::Recorded(recording) => self.matches.push(*recording),
                zonecast_rooms::Output::Signal(to, mail) => {
                    world.inbound.push(WorldInput::Mail(MailInput::Signal(to, mail)))
                }
                zonecast_rooms::Output::Open(_) | zonecast_rooms::Output::Panicked(_) => {}
            }
        }
    }

    fn step_gateway(&mut self, index: usize) {
        let GatewayProcess { gateway, link } = &mut self.gateways[index];
        while let Some((session, message)) = link.as_mut().and_then(|it| it.relayed.pop(self.now)) {
            gateway.send_room_message(session, message.bytes());
        }
        while let Some((id, feed)) = (self.gateways[index].link.as_mut())
            .and_then(|link| Some((link.id, link.down.pop(self.now)?)))
        {
            self.tell_gateway(index, &WorldUpdate::of(&feed, id));
        }
        self.route(index);
    }

    fn tell_gateway(&mut self, index: usize, news: &WorldUpdate<'_>) {
        let gateway = &mut self.gateways[index].gateway;
        gateway.apply_update(news, self.now);
        if let WorldUpdate::End { .. } = news {
            let has_room = |connection: ConnectionId| {
                self.players[self.owners[connection.0 as usize]].down.len() < SOCKET_BUFFER
            };
            while gateway.send_frames(7, self.now + self.setup.round_time, has_room) {}
        }
    }

    fn route(&mut self, index: usize) {
        let GatewayProcess { gateway, link } = &mut self.gateways[index];
        for output in gateway.outputs() {
            let (connection, message) = match output {
                Output::Send(connection, message) => (connection, Ok(message.to_vec())),
                Output::Close(connection, close) => (connection, Err(close)),
                Output::Request(session, request) => {
                    for board in self.cluster.iter_mut().map(|it| &mut it.boards[index]) {
                        board.router.receive_from_worker(
                            ToWorld::Session(session, request.clone()),
                            self.now,
                        );
                    }
                    link.iter_mut().for_each(|link| {
                        link.up.push((session, request.clone()), self.now, &mut self.random)
                    });
                    continue;
                }
            };
            let player = &mut self.players[self.owners[connection.0 as usize]];
            if player.connection == Some(connection) {
                player.received.extend(message.iter().map(|message| (self.now, message.clone())));
                player.down.push(message, self.now, &mut self.random);
            }
        }
    }

    fn step_player(&mut self, who: usize) {
        let now = self.now;
        while let Some(message) = self.players[who].down.pop(now) {
            match message {
                Ok(message) => self.players[who].session.receive(&message, now).unwrap(),
                Err(close) => {
                    self.players[who].closed_with = Some(close);
                    self.abandon_connection(Who(who));
                }
            }
        }
        let player = &mut self.players[who];
        if player.awake {
            player.session.update(now);
        }
        player.events.extend(std::iter::from_fn(|| player.session.poll_event()));
    }
}
