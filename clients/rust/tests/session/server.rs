//! The least of a server: it answers pings, moves one body, and sends what a test tells it to.

use glam::{IVec2, IVec3};
use serde::{Deserialize, Serialize};
use zonecast_maths::controller::{ControllerState, Intent, Movement};
use zonecast_maths::effects::NO_EFFECTS;
use zonecast_maths::map::{Layout, Wall};
use zonecast_maths::terrain::Terrain;
use zonecast_protocol::downstream::{
    ClientFrame, Downstream, Emitter, EventNotice, Own, Reliable, Welcome,
};
use zonecast_protocol::motion::Motion;
use zonecast_protocol::motion_record::{Handle, Leave, MotionRecord};
use zonecast_protocol::pack::Named;
use zonecast_protocol::schema::KindSchema;
use zonecast_protocol::upstream::{Input, Upstream};
use zonecast_protocol::{EntityId, Moment, Raw, Tick, TickRate, VERSION};

pub const ME: EntityId = EntityId(7);
pub const TICK_MS: u64 = 50;
pub const UNIT: i32 = 16;
pub const MOVEMENT: Movement = Movement {
    speed: 250,
    acceleration: 80,
    radius: 400,
    jump: 300,
    gravity: 50,
    fractions: [0; 2],
};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum TestCommand {
    Hush,
    Count(u32),
    Say(String),
    Aim(f64),
}

pub fn welcome(tick: Tick, epoch: u64) -> Welcome {
    let corners = [(3_000, -2_000), (6_000, 1_000), (3_000, 4_000)];
    let names = |names: &[&str]| names.iter().map(|name| name.to_string()).collect();
    Welcome {
        limits: Default::default(),
        version: VERSION,
        capabilities: Vec::new(),
        epoch,
        tick,
        rate: TickRate::default(),
        frame_ticks: 1,
        token: (epoch == 1).then(|| "secret".into()),
        stream: 3,
        id: ME,
        kind: 0,
        state: vec![Raw::of(&100), Raw::of(&5)],
        view_radius: 50_000,
        unit: UNIT,
        game: "test".into(),
        kinds: vec![KindSchema {
            name: "player".into(),
            radius: 400,
            height: 1_800,
            public: names(&["hp"]),
            owner: names(&["gold"]),
            solid: None,
            shared: false,
        }],
        map: Layout {
            name: "yard".into(),
            areas: Vec::new(),
            tiles: None,
            min: IVec2::splat(-100_000),
            max: IVec2::splat(100_000),
            zone_size: 100_000,
            walls: vec![Wall { tag: "rock".into(), points: corners.map(IVec2::from).into() }],
            landmarks: Vec::new(),
            projection: None,
            surfaces: Vec::new(),
        },
        abilities: Vec::new(),
        delay_ticks: 1,
        handoff_ms: 0,
    }
}

pub struct Server {
    pub tick: Tick,
    pub body: ControllerState,
    pub held: Intent,
    /// Where the body was on each tick.
    pub path: Vec<(Tick, IVec3)>,
    /// Everything the client has sent.
    pub received: Vec<Upstream>,
    pub late_inputs: u32,
    pub ack: u64,
    pub owes_own: bool,
    pub frame_ticks: u64,
    leaves: Vec<u8>,
    pub reliable: Vec<u8>,
    pub reliable_bytes_per_frame: usize,
    pub expiring: Vec<EventNotice>,
    pub epoch: u64,
    pub stream: u64,
    terrain: Terrain,
    /// The tick of the last frame or welcome; `None` while there is nobody to send frames to.
    framed: Option<Tick>,
    inputs: Vec<Input>,
    records: Vec<(Handle, bool, Motion)>,
}

impl Server {
    pub fn new(tick: Tick) -> Server {
        Server {
            tick,
            body: ControllerState::default(),
            held: Intent { facing: 99, ..Intent::default() },
            path: Vec::new(),
            received: Vec::new(),
            late_inputs: 0,
            ack: 0,
            owes_own: true,
            frame_ticks: 1,
            leaves: Vec::new(),
            reliable: Vec::new(),
            reliable_bytes_per_frame: usize::MAX,
            expiring: Vec::new(),
            epoch: 0,
            stream: 3,
            terrain: Terrain::new(welcome(tick, 0).map),
            framed: None,
            inputs: Vec::new(),
            records: Vec::new(),
        }
    }

    pub fn welcome(&mut self) -> Vec<u8> {
        (self.framed, self.ack, self.owes_own) = (Some(self.tick), 0, true);
        self.epoch += 1;
        self.inputs.clear();
        self.reliable.clear();
        let welcome = Welcome { stream: self.stream, ..welcome(self.tick, self.epoch) };
        Downstream::Welcome(Box::new(welcome)).encode()
    }

    pub fn fall_silent(&mut self) {
        self.framed = None;
    }

    pub fn receive(&mut self, bytes: &[u8], time: Moment) -> Option<Vec<u8>> {
        let message = Upstream::decode(bytes).expect("the client keeps to the protocol");
        self.received.push(message.clone());
        match message {
            Upstream::Hello(_) => return Some(self.welcome()),
            Upstream::Ping(number) => return Some(Downstream::Pong(number, time).encode()),
            Upstream::Input(input) => self.inputs.push(input),
            Upstream::Command { .. }
            | Upstream::Account(_)
            | Upstream::Room(_)
            | Upstream::Ready(_) => {}
        }
        None
    }

    pub fn send_reliable(&mut self, message: Reliable) {
        message.put(&mut self.reliable);
    }

    pub fn leave(&mut self, handle: Handle) {
        Leave { handle, generation: false }.write(&mut self.leaves);
    }

    pub fn meet(&mut self, handle: Handle, id: u64) {
        self.send_reliable(Reliable::Meet {
            handle,
            id: EntityId(id),
            kind: 0,
            values: vec![Raw::of(&50)],
        });
    }

    pub fn notice(&self, from: Option<Handle>, word: &TestCommand) -> EventNotice {
        EventNotice {
            tick: self.tick + 1,
            from: from.map(Emitter::Handle),
            event: Named::of(word).unwrap(),
        }
    }

    /// Puts a record in the next frame, and returns it as the client will read it.
    pub fn place(&mut self, handle: Handle, generation: bool, at: IVec2, pace: IVec2) -> Motion {
        let (tick, position, velocity) = (self.tick + 1, at.extend(0), pace.extend(0));
        let motion = Motion { tick, position, velocity, ..Motion::default() };
        self.records.push((handle, generation, motion));
        MotionRecord::new(handle, generation, &motion, tick, UNIT).motion
    }

    /// Runs a tick, and returns its frame if one is due.
    pub fn step(&mut self) -> Option<Vec<u8>> {
        self.tick = self.tick + 1;
        let (tick, mut jump) = (self.tick, false);
        for input in self.inputs.extract_if(.., |input| input.tick <= tick) {
            self.late_inputs += u32::from(input.tick < tick);
            self.owes_own |= input.tick < tick;
            (self.held, self.ack, jump) = (input.intent, input.seq, jump || input.intent.jump);
        }
        let context = TickRate::default().step_to(tick, self.terrain.view());
        self.body = self.body.step(Intent { jump, ..self.held }, &MOVEMENT, &NO_EFFECTS, context);
        self.path.push((tick, self.body.position));
        self.owes_own |= tick.0.is_multiple_of(40) && !self.body.is_at_rest();
        let advance = tick.since(self.framed?);
        (advance >= self.frame_ticks).then(|| self.frame(advance))
    }

    fn frame(&mut self, advance: u64) -> Vec<u8> {
        let tick = self.tick;
        self.framed = Some(tick);
        let (mut own, mut motion) = (Vec::new(), std::mem::take(&mut self.leaves));
        if std::mem::take(&mut self.owes_own) {
            let (ack, kinetics, Intent { direction, facing, .. }) =
                (self.ack, self.body, self.held);
            Own {
                tick,
                ack,
                kinetics,
                direction,
                facing,
                snaps: 0,
                movement: MOVEMENT,
                cooldowns: Vec::new(),
                effects: Default::default(),
                late_inputs: 0,
            }
            .put(tick, &mut own);
        }
        for (handle, generation, record) in self.records.drain(..) {
            MotionRecord::new(handle, generation, &record, tick, UNIT).write(
                tick,
                UNIT,
                &mut motion,
            );
        }
        let piece = self.reliable.len().min(self.reliable_bytes_per_frame);
        let reliable: Vec<u8> = self.reliable.drain(..piece).collect();
        let mut notices = vec![Vec::new(); self.expiring.len()];
        self.expiring.drain(..).zip(&mut notices).for_each(|(it, out)| it.put_expiring(tick, out));
        let expiring = notices.iter().map(Vec::as_slice).collect();
        let frame = ClientFrame {
            advance,
            motion: &motion,
            reliable: &reliable,
            expiring,
            own: &own,
            ..ClientFrame::default()
        };
        Downstream::Frame(frame).encode()
    }
}
