//! The simulator. Everything random in it comes from one seed, which a failure prints.

mod cluster;
mod disk;
mod pipe;
mod play;
mod setup;
mod trading;
mod truth;
mod world;

use std::io::ErrorKind;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use cluster::Cluster;
pub use cluster::LEASE;
pub use disk::Disk;
pub use pipe::Network;
use pipe::Pipe;
pub use play::{Who, distance};
pub use setup::{Sabotage, Setup, at, ms, seconds};
use truth::Truth;
use world::WorldProcess;
pub use world::open;
use zonecast::Random;
use zonecast::client::{Close, Event, Session, Status};
use zonecast_gateway::{ConnectionId, Gateway, Output, TickSummary};
use zonecast_persistence::{StoreError, StoreReport};
use zonecast_protocol::changes::Feed;
use zonecast_protocol::cluster::LeaseId;
use zonecast_protocol::link::{Netcode, ToWorld, WorldUpdate};
use zonecast_protocol::room::recording::Recording;
use zonecast_protocol::{Raw, SessionId};
use zonecast_server::node::{Effect, ForGateway, LinkId};
use zonecast_testing::inline::Recordings;
use zonecast_world::{OpenError, WorldInput};

const STEP: Duration = ms(5);
/// How many messages a connection holds before its gateway finds it has no room.
const SOCKET_BUFFER: usize = 64;
const RECONNECT: Duration = ms(100);

struct Link {
    id: LinkId,
    up: Pipe<ToWorld>,
    down: Pipe<Feed>,
    relayed: Pipe<(SessionId, Raw)>,
    /// What the replica has and the worker has yet to get, and when the worker next looks.
    backlog: Vec<(Feed, OnceLock<Option<TickSummary>>)>,
    worker_wakes_at: Duration,
}

pub enum CommitFate {
    Kept,
    Lost,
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
    pub recordings: Recordings,
    pub matches: Vec<Recording>,
    pub random: Random,
    pub players: Vec<Player>,
    world: Option<WorldProcess>,
    cluster: Option<Cluster>,
    gateways: Vec<GatewayProcess>,
    /// Who opened each connection.
    owners: Vec<usize>,
    gateway_restarts: u64,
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
            recordings: Recordings::default(),
            matches: Vec::new(),
            random: Random::new(&[setup.seed]),
            players: Vec::new(),
            world: None,
            cluster: (setup.worlds > 0).then(|| Cluster::new(&setup)),
            gateways: Vec::new(),
            owners: Vec::new(),
            gateway_restarts: 0,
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
            Some(WorldProcess::start(&self.setup, &mut self.disk, &mut self.recordings, self.now)?);
        self.truth.bodies.clear();
        Ok(())
    }

    /// In a cluster, all of them.
    pub fn crash_world(&mut self) {
        self.crash_world_noting_commit();
    }

    /// Also says what became of the commit that a world which runs alone was writing.
    pub fn crash_world_noting_commit(&mut self) -> Option<CommitFate> {
        self.cluster.iter_mut().flat_map(|it| &mut it.machines).for_each(|it| it.kill());
        let fate = self.world.take().and_then(|world| {
            let (before, is_kept) = (self.disk.clone(), self.random.chance(50));
            world.crash(&mut self.disk, true);
            let had_commit = self.disk.meta != before.meta;
            if !is_kept {
                self.disk = before;
            }
            had_commit.then_some(if is_kept { CommitFate::Kept } else { CommitFate::Lost })
        });
        (0..self.gateways.len()).for_each(|gateway| self.cut_link(gateway));
        fate
    }

    /// Tells a world that runs alone that its disk is full. It has to ask to exit, and to do nothing else.
    pub fn fail_write(&mut self) {
        let error =
            StoreError::Io { dir: "data".into(), cause: Arc::new(ErrorKind::StorageFull.into()) };
        let now = self.now;
        self.world().inline.dispatch(now, |node| {
            node.on_store_report(StoreReport::Failed(error));
            assert!(matches!(node.poll_effect(), Some(Effect::Fail(_))));
            assert!(node.poll_effect().is_none());
        });
    }

    pub fn restart_world(&mut self) {
        self.crash_world();
        self.start_world().unwrap();
    }

    pub fn world(&mut self) -> &mut WorldProcess {
        self.world.as_mut().unwrap()
    }

    /// What enters the world, or in a cluster the one with the accounts, on its next tick.
    pub fn inputs(&mut self) -> &mut Vec<WorldInput> {
        self.try_inputs().unwrap()
    }

    /// `None` while that world is down.
    pub fn try_inputs(&mut self) -> Option<&mut Vec<WorldInput>> {
        if self.cluster.is_none() {
            return Some(&mut self.world.as_mut()?.inline.inputs);
        }
        let global_shard = self.holder(LeaseId::GLOBAL_SHARD)?;
        Some(&mut self.machine(global_shard).run.as_mut()?.inline.inputs)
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
            world.inline.dispatch(self.now, |node| node.detach(link.id));
        }
    }

    pub fn restart_gateway(&mut self, gateway: usize) {
        self.cut_link(gateway);
        if let Some(cluster) = &mut self.cluster {
            self.gateway_restarts += 1;
            cluster.cut_links(
                gateway,
                Some(self.gateways.len() as u64 + self.gateway_restarts),
                self.now,
            );
        }
        self.gateways[gateway] = self.new_gateway();
        let cut_off: Vec<_> =
            (0..self.players.len()).filter(|&who| self.players[who].gateway == gateway).collect();
        cut_off.into_iter().for_each(|who| _ = self.abandon_connection(Who(who)));
    }

    pub fn replica_size(&self, gateway: usize) -> usize {
        self.gateways[gateway].gateway.replica().unwrap().entity_count()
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
        (0..self.gateways.len()).for_each(|gateway| self.deliver_outputs(gateway));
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
                let id = world.inline.dispatch(now, |node| node.attach(None)).id;
                gateway.attach(world.world_info.clone());
                let (up, down) = (Pipe::new(self.setup.link), Pipe::new(self.setup.link));
                Link {
                    id,
                    up,
                    down,
                    relayed: Pipe::new(self.setup.link),
                    backlog: Vec::new(),
                    worker_wakes_at: now,
                }
            });
            while let Some(message) = link.up.pop(now) {
                world.inline.dispatch(now, |node| node.on_gateway_message(link.id, message));
            }
        }
        world.step(now, &mut self.disk, &mut self.recordings, &self.setup);
        let outbox = std::mem::take(&mut world.inline.outbox);
        let mut links: Vec<_> = self.gateways.iter_mut().flat_map(|it| &mut it.link).collect();
        outbox.feed.iter().for_each(|feed| self.truth.observe(feed));
        for (gateway, item) in outbox.to_gateways {
            let link = links.iter_mut().find(|link| link.id.gateway == gateway).unwrap();
            match item {
                ForGateway::Feed(feed) => link.down.push(feed, now, &mut self.random),
                ForGateway::Http(..) => {}
                ForGateway::Rooms(messages) => {
                    messages.into_iter().for_each(|it| link.relayed.push(it, now, &mut self.random))
                }
            }
        }
        self.matches.extend(outbox.matches);
    }

    fn step_gateway(&mut self, index: usize) {
        let GatewayProcess { gateway, link } = &mut self.gateways[index];
        while let Some((session, message)) = link.as_mut().and_then(|it| it.relayed.pop(self.now)) {
            gateway.send_room_message(session, message.bytes());
        }
        if let Some(link) = link {
            let (now, id, mut backlog) = (self.now, link.id.gateway, Vec::new());
            let is_lagging = !self.setup.worker_lag.is_zero();
            while let Some(feed) = link.down.pop(now) {
                let apply = || gateway.replica().unwrap().apply(&[WorldUpdate::of(&feed, id)], now);
                let summary = if is_lagging { apply().into() } else { OnceLock::new() };
                link.backlog.push((feed, summary));
            }
            if now >= link.worker_wakes_at {
                let lag = if is_lagging { self.random.range(0..=100) as u32 } else { 0 };
                link.worker_wakes_at = now + self.setup.worker_lag * lag / 100;
                backlog = std::mem::take(&mut link.backlog);
            }
            for (feed, summary) in backlog {
                self.apply_update(index, WorldUpdate::of(&feed, id), &summary);
            }
        }
        self.deliver_outputs(index);
    }

    fn apply_update(
        &mut self,
        index: usize,
        update: WorldUpdate<'_>,
        summary: &OnceLock<Option<TickSummary>>,
    ) {
        let gateway = &mut self.gateways[index].gateway;
        gateway.apply_shared_updates(std::slice::from_ref(&update), summary, self.now);
        if let WorldUpdate::End { .. } = update {
            let has_room = |connection: ConnectionId| {
                self.players[self.owners[connection.0 as usize]].down.len() < SOCKET_BUFFER
            };
            while gateway.send_frames(7, self.now + self.setup.round_time, has_room) {}
        }
    }

    fn deliver_outputs(&mut self, index: usize) {
        let GatewayProcess { gateway, link } = &mut self.gateways[index];
        for output in gateway.outputs() {
            let (connection, message) = match output {
                Output::Send(connection, message) => (connection, Ok(message.to_vec())),
                Output::Close(connection, close) => (connection, Err(close)),
                Output::Watch(zones) => {
                    if let Some(link) = link {
                        link.up.push(ToWorld::Watch(zones, Vec::new()), self.now, &mut self.random);
                    }
                    continue;
                }
                Output::Request(session, message) => {
                    let message = ToWorld::Session(session, message);
                    if let Some(cluster) = &mut self.cluster {
                        cluster.routers[index].router.receive_from_worker(message, self.now);
                    } else if let Some(link) = link {
                        link.up.push(message, self.now, &mut self.random);
                    }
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
