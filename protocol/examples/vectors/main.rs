//! Prints seeded cases, as one JSON object, for checking a client in another language against this
//! crate. Vectors are arrays and bytes are hexadecimal. An optional argument replaces the seed.
//! With `maths` before it, this prints digests of the deterministic maths instead.

mod maths;
#[path = "../../tests/support/trees.rs"]
mod trees;

use std::error::Error;
use std::io::{self, Write};

use glam::{IVec2, IVec3};
use serde_json::{Value, json};
use zonecast_maths::Random;
use zonecast_maths::ability::Move;
use zonecast_maths::controller::{ControllerState, FULL, Intent, MAX_SPEED, Movement};
use zonecast_maths::effects::Effects;
use zonecast_maths::geometry::{bearing, with_length};
use zonecast_maths::map::{Landmark, Layout, Surface, SurfaceArea, Wall};
use zonecast_maths::terrain::{Membership, Solid, SolidShape, Terrain, TerrainEdits, TerrainView};
use zonecast_maths::tiles::{Tile, TileGrid, TileRun};
use zonecast_protocol::chunks::{Blocking, ChunkItem, ChunkMessage, Standing};
use zonecast_protocol::crowd::{CrowdEntry, HANDLES, TurnRecord};
use zonecast_protocol::downstream::{
    ClientFrame, Downstream, Emitter, EventNotice, Own, Reliable, Update, Welcome,
};
use zonecast_protocol::motion::{Motion, Track};
use zonecast_protocol::motion_record::{Leave, MAX_HANDLE, MotionRecord, unit_for};
use zonecast_protocol::pack::Named;
use zonecast_protocol::schema::KindSchema;
use zonecast_protocol::upstream::{Claim, Delivery, Hello, Input, Upstream};
use zonecast_protocol::{EntityId, Moment, Raw, Tick, TickRate, VERSION, patch};

/// Past 2^32, where a port that uses 32-bit operators on ticks goes wrong.
const LATE_TICK: Tick = Tick((1 << 32) + 7);

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1).peekable();
    let wants_maths = arguments.next_if_eq("maths").is_some();
    let seed = arguments.next().map_or(Ok(1), |seed| seed.parse())?;
    if wants_maths {
        return Ok(writeln!(io::stdout(), "{}", json!(maths::digests(seed)))?);
    }
    let random = &mut Random::new(&[seed]);
    let built = [((0, 0), (1000, 1000)), ((-803_001, 77_777), (1001, 750))];
    let built = built.map(|(focus, tile)| built_course(random, focus, tile.into()));
    let cases = json!({
        "seed": seed,
        "courses": courses().iter().chain(&built).map(|course| course.cases(random)).collect::<Vec<_>>(),
        "bearings": repeat(500, || bearing_case(random)),
        "records": repeat(500, || record_case(random)),
        "tracks": repeat(200, || track_case(random)),
        "crowds": repeat(200, || crowd_case(random)),
        "patches": repeat(300, || patch_case(random)),
        "chunks": chunk_messages(),
        "downstream": downstream(),
        "upstream": upstream(),
    });
    Ok(writeln!(io::stdout(), "{cases}")?)
}

fn repeat(count: usize, case: impl FnMut() -> Value) -> Vec<Value> {
    std::iter::repeat_with(case).take(count).collect()
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn vector(random: &mut Random, reach: i32) -> IVec2 {
    IVec2::new(random.range(-reach..=reach), random.range(-reach..=reach))
}

fn pick<T: Copy>(random: &mut Random, choices: &[T]) -> T {
    choices[random.range(0..=choices.len() as i32 - 1) as usize]
}

/// A map, and the place on it that bodies keep running at.
struct Course {
    terrain: Terrain,
    focus: IVec2,
    edits: TerrainEdits,
    /// The same edits, in order.
    changes: Vec<Value>,
}

/// Walks through every door that has a group.
#[derive(Debug)]
struct Member;

impl Membership for Member {
    fn is_in(&self, _: u64, _: u64) -> bool {
        true
    }
}

/// A course on which solids and tiles come and go while bodies walk among them.
fn built_course(random: &mut Random, focus: (i32, i32), tile_size: IVec2) -> Course {
    let (x, y) = focus;
    let Course { terrain, focus, mut edits, mut changes } = course(
        "built",
        focus,
        &[&[(x + 3000, y - 5000), (x + 5000, y - 5000), (x + 3500, y + 2000)]],
    );
    let kinds = [
        ("", Tile::FLOOR),
        ("rock", Tile::WALL),
        ("water", Tile::surface(Surface::new().speed(61))),
    ];
    let middle = focus.div_euclid(tile_size);
    let runs = vec![
        TileRun(middle.y - 2, middle.x - 3, middle.x + 1, 1),
        TileRun(middle.y + 1, middle.x - 1, middle.x + 2, 2),
    ];
    let grid =
        TileGrid { size: tile_size, kinds: kinds.map(|(name, it)| (name.into(), it)).into(), runs };
    for step in 0..90u64 {
        let since = LATE_TICK.0 + step.saturating_sub(20);
        if random.chance(35) {
            let (tile, kind) = (middle + vector(random, 4), random.range(0..=2) as u8);
            edits.set_tile(&grid, tile, kind, since);
            changes
                .push(json!({ "since": since, "tile": tile, "kind": kinds[usize::from(kind)].0 }));
            continue;
        }
        let shapes = [(500, 500, 0), (1501, 50, 0), (0, 0, 50), (0, 0, 777)]
            .map(|(x, y, r)| SolidShape(x, y, r));
        let (id, shape) = (random.range(1..=24) as u64, pick(random, &shapes));
        let at = if random.chance(50) {
            focus + vector(random, 4) * 1000
        } else {
            focus + vector(random, 4500)
        };
        let blocking = pick(random, &[None, Some(0), Some(1), Some(1), Some(1), Some(1), Some(2)]);
        let solid = |it| Solid {
            blocks: it > 0,
            passable_for: (it == 2).then_some(1),
            ..Solid::new(at, shape)
        };
        edits.set_solid(id, blocking.map(solid), since);
        changes.push(
            json!({ "since": since, "id": id, "at": at, "shape": shape, "blocking": blocking }),
        );
    }
    Course {
        terrain: Terrain::new(Layout { tiles: Some(grid), ..terrain.layout().clone() }),
        focus,
        edits,
        changes,
    }
}

/// One of each message of the chunk lane, and an event that names its entity by id.
fn chunk_messages() -> Value {
    let (id, chunk) = (EntityId(1 << 40), IVec2::new(-51, 2));
    let at = IVec2::new(-400_500, 23_999);
    let item = |standing| ChunkItem { id, since: LATE_TICK, standing };
    let fence = Standing {
        at,
        blocking: Blocking::Shots,
        shape: None,
        entity: Some((2, 64, vec![Raw::of(&30)])),
    };
    let guard = Standing {
        at,
        blocking: Blocking::Everything,
        shape: Some(SolidShape(0, 0, 600)),
        entity: None,
    };
    let messages = [
        ChunkMessage::Chunk { chunk, is_whole: true, items: vec![item(Some(fence))] },
        ChunkMessage::Chunk { chunk, is_whole: false, items: vec![item(None), item(Some(guard))] },
        ChunkMessage::Share { id, kind: 3, values: vec![Raw::of("noon")] },
        ChunkMessage::Change { id, fields: vec![(0, Update::Whole(Raw::of("dusk")))] },
        ChunkMessage::Unshare { id },
    ];
    let (mut lane, mut event) = (Vec::new(), Vec::new());
    messages.iter().for_each(|message| message.put(&mut lane));
    let notice = EventNotice {
        tick: LATE_TICK,
        from: Some(Emitter::Id(id)),
        event: named("creak", &Value::Null),
    };
    Reliable::Event(notice).put(&mut event);
    let frame =
        ClientFrame { advance: 1, personal: &event, chunks: &lane, ..ClientFrame::default() };
    json!({ "frame": hex(&Downstream::Frame(frame).encode()) })
}

fn course(name: &str, focus: (i32, i32), walls: &[&[(i32, i32)]]) -> Course {
    let wall = |points: &&[(i32, i32)]| Wall {
        tag: "stone".into(),
        points: points.iter().map(|&point| point.into()).collect(),
    };
    let area = |corners: [(i32, i32); 3], surface| SurfaceArea {
        tag: "mire".into(),
        points: corners.map(|it| IVec2::from(focus) + IVec2::from(it)).into(),
        surface,
    };
    let surfaces = vec![
        area([(-9000, -9001), (8000, -3000), (500, 2500)], Surface::new().speed(47)),
        area([(0, -9000), (9003, 9000), (1500, 9000)], Surface::new().speed(130).friction(9_001)),
        area(
            [(-9000, 0), (1000, 1), (-2000, 7000)],
            Surface::new().current(IVec2::new(1_234, -777)),
        ),
    ];
    let layout = Layout {
        name: name.into(),
        min: IVec2::new(-900_000, -700_001),
        max: IVec2::new(800_003, 600_000),
        zone_size: 100_000,
        walls: walls.iter().map(wall).collect(),
        surfaces,
        ..Layout::default()
    };
    Course {
        terrain: Terrain::new(layout),
        focus: focus.into(),
        edits: TerrainEdits::new(),
        changes: Vec::new(),
    }
}

fn courses() -> Vec<Course> {
    let room: &[_] = &[(-900, -900), (9000, -900), (9000, 0), (0, 0), (0, 9000), (-900, 9000)];
    let notch: &[_] = &[(0, 0), (12_000, 1700), (-3000, 6000), (-3000, -6000), (12_000, -1900)];
    let diagonal: &[_] = &[(-850_001, -600_000), (700_000, 550_003), (700_000, -600_000)];
    let far: &[_] = &[(-803_001, -601_003), (-798_500, -603_700), (-799_001, -597_777)];
    let left: &[_] = &[(-3000, -1000), (-350, -1000), (-350, 1000), (-3000, 1000)];
    let right: &[_] = &[(350, -1000), (3000, -1000), (3000, 1000), (3000, 1000), (350, 1000)];
    vec![
        course("box", (0, 0), &[&[(-2000, -2000), (2000, -2000), (2000, 2000), (-2000, 2000)]]),
        course("thin wall", (0, 0), &[&[(0, -20_000), (1, -20_000), (1, 20_000), (0, 20_000)]]),
        course("right-angled corner", (0, 0), &[room]),
        course("acute corner", (1000, 0), &[notch]),
        course("long diagonal", (-75_000, -25_000), &[diagonal]),
        course("negative coordinates", (-800_000, -600_000), &[far]),
        course("doorway", (0, 0), &[left, right]),
        course("least map corner", (-900_000, -700_001), &[]),
        course("greatest map corner", (800_003, 600_000), &[]),
    ]
}

impl Course {
    fn view(&self, tick: Tick) -> TerrainView<'_> {
        self.terrain.edited(Some(&self.edits), tick.0).for_walker(0, &Member)
    }

    fn cases(&self, random: &mut Random) -> Value {
        json!({
            "map": self.terrain.layout(),
            "changes": self.changes,
            "walks": repeat(24, || self.walk(random)),
            "rays": repeat(60, || {
                let reach = pick(random, &[6_000, 60_000]);
                let [from, to] = [(); 2].map(|()| self.focus + vector(random, reach));
                json!({ "from": from, "to": to, "hit": self.view(LATE_TICK + 1_000).ray(from, to) })
            }),
        })
    }

    /// Each step adds `impulse` to the body's push, starts `move` if there is one, and runs the controller to get `after`.
    fn walk(&self, random: &mut Random) -> Value {
        let movement = Movement {
            speed: pick(random, &[137, 250, 400, 1500, MAX_SPEED]),
            acceleration: pick(random, &[0, 0, 33, 120]),
            radius: pick(random, &[50, 333, 400, 1201]),
            jump: pick(random, &[0, 300, MAX_SPEED]),
            gravity: pick(random, &[25, 49, 3000]),
            fractions: pick(random, &[[0, 0], [0, 0], [77, 200]]),
        };
        let rate = TickRate::new(pick(random, &[10, 20, 20, 37, 60])).expect("it is in range");
        let (mut tick, mut effects) = (LATE_TICK, Effects::default());
        let wanted = self.focus + vector(random, 5000);
        let spot = self.terrain.free_spot(wanted, movement.radius).expect("courses have room");
        let start = ControllerState::at(spot.extend(0));
        let (mut body, mut direction) = (start, IVec2::ZERO);
        let steps = repeat(80, || {
            if random.chance(25) {
                let target = self.focus + vector(random, 1500);
                let inwards = with_length(target - body.position.truncate(), FULL);
                let anywhere = vector(random, FULL);
                direction = pick(random, &[inwards, inwards, inwards, anywhere, IVec2::ZERO]);
            }
            let impulse = if random.chance(4) { vector(random, 3000) } else { IVec2::ZERO };
            let intent =
                Intent { direction, facing: random.next_u32() as u8, jump: random.chance(8) };
            let (key, percent) = (random.range(1..=3) as u32, pick(random, &[0, 33, 150, 1000]));
            let moves = [
                Move::Dash { speed: 751, ticks: 4 },
                Move::Blink { distance: 3_001 },
                Move::AirJump { speed: 310 },
                Move::Speed { key, percent, ticks: 6 },
            ];
            let motion = Some(pick(random, &moves)).filter(|_| random.chance(15));
            (tick, body.push) = (tick + 1, body.push + impulse);
            let context = rate.step_to(tick, self.view(tick));
            let started = motion.is_some_and(|it| {
                it.start((&mut body, &mut effects), intent, &movement, context).is_ok()
            });
            body = body.step(intent, &movement, &effects, context);
            json!({ "tick": tick, "impulse": impulse, "intent": intent, "move": motion, "started": started, "after": body })
        });
        json!({ "ticks_per_second": rate.per_second(), "movement": movement, "start": start, "steps": steps })
    }
}

fn bearing_case(random: &mut Random) -> Value {
    let reach = pick(random, &[2, 1000, 30_000]);
    let vector = vector(random, reach);
    json!({ "vector": vector, "bearing": bearing(vector) })
}

fn motion(random: &mut Random, tick: Tick, near: IVec2) -> Motion {
    let (reach, airborne) = (pick(random, &[0, 512, 512, 20_000]), random.chance(25));
    let (z, rise) =
        if airborne { (random.range(0..=90_000), random.range(-8000..=8000)) } else { (0, 0) };
    let velocity = vector(random, reach);
    Motion {
        tick,
        position: (near + vector(random, 60_000)).extend(z),
        velocity: velocity.extend(rise),
        facing: if random.chance(50) { bearing(velocity) } else { random.range(0..=255) as u8 },
        snap: random.chance(20),
    }
}

fn record_case(random: &mut Random) -> Value {
    let (anchor, unit) = (vector(random, 5_000_000), unit_for(pick(random, &[70_000, 300_000])));
    let (handle, age) = (random.range(1..=MAX_HANDLE.into()) as u16, random.range(0..=3) as u64);
    let motion = motion(random, LATE_TICK.back(age), anchor);
    let record = MotionRecord::new(handle, random.chance(50), &motion, LATE_TICK, unit);
    let mut bytes = Vec::new();
    record.write(LATE_TICK, unit, &mut bytes);
    json!({
        "bytes": hex(&bytes), "frame": LATE_TICK, "unit": unit, "anchor": anchor,
        "handle": handle, "generation": record.generation, "motion": record.motion,
    })
}

/// Records in the order received, some of which replace earlier ones, and positions at moments.
fn track_case(random: &mut Random) -> Value {
    let (mut track, mut tick) = (Track::default(), LATE_TICK);
    let records = repeat(6, || {
        tick = (tick + random.range(0..=5) as u64).back(1);
        let record = motion(random, tick, IVec2::ZERO);
        track.push(record);
        json!(record)
    });
    let positions = repeat(30, || {
        let moment = Moment(Moment::from(LATE_TICK.back(3)).0 + random.range(0..=18 * 256) as u64);
        json!({ "moment": moment, "position": track.position_at(moment) })
    });
    json!({ "records": records, "positions": positions })
}

/// One entity's entries in several frames, each some way from where the last one led.
fn crowd_case(random: &mut Random) -> Value {
    let (anchor, unit) = (vector(random, 5_000_000), unit_for(pick(random, &[70_000, 300_000])));
    let handle = random.range((*HANDLES.start()).into()..=(*HANDLES.end()).into()) as u16;
    let (mut track, mut held) = (Track::default(), None::<Motion>);
    let frames = repeat(6, || {
        let tick = held.map_or(LATE_TICK, |it| it.tick + random.range(1..=8) as u64);
        let (reach, velocity) = match held.filter(|_| random.chance(20)) {
            Some(again) => (0, again.velocity),
            None => (pick(random, &[0, 1_000, 9_000]), vector(random, 300).extend(0)),
        };
        let position =
            held.map_or(anchor.extend(0), |it| it.at(tick)) + vector(random, reach).extend(0);
        let motion =
            Motion { tick, position, velocity, facing: bearing(velocity.truncate()), snap: false };
        let motion = MotionRecord::new(0, false, &motion, tick, unit).motion;
        let turn = held.and_then(|held| TurnRecord::of(&motion, [held].iter(), unit));
        let entry =
            turn.map_or(CrowdEntry::Motion(handle, motion), |it| CrowdEntry::Turn(handle, it));
        let mut bytes = Vec::new();
        let frame = tick + random.range(0..=2) as u64;
        entry.write(frame, unit, &mut bytes);
        track.ease_to(*held.insert(motion));
        json!({ "bytes": hex(&bytes), "tick": frame, "motion": motion })
    });
    let positions = repeat(30, || {
        let moment = Moment(Moment::from(LATE_TICK).0 + random.range(0..=50 * 256) as u64);
        json!({ "moment": moment, "position": track.position_at(moment) })
    });
    json!({ "handle": handle, "unit": unit, "anchor": anchor, "frames": frames, "positions": positions })
}

fn named(name: &str, data: &Value) -> Named {
    Named { name: name.into(), data: Raw::of(data) }
}

fn welcome() -> Welcome {
    let kind = |name: &str, public: &[&str], owner: &[&str]| KindSchema {
        name: name.into(),
        radius: 400,
        height: 1800,
        public: public.iter().map(|&field| field.into()).collect(),
        owner: owner.iter().map(|&field| field.into()).collect(),
        solid: None,
        shared: false,
    };
    let mut map = courses()[0].terrain.layout().clone();
    let at = IVec2::new(-5, 6);
    map.landmarks.push(Landmark { tag: "well".into(), name: "Old Well".into(), at, radius: 900 });
    Welcome {
        limits: Default::default(),
        version: VERSION,
        capabilities: Vec::new(),
        epoch: 3,
        tick: LATE_TICK,
        rate: TickRate::default(),
        frame_ticks: 1,
        token: Some("secret".into()),
        stream: 9,
        id: EntityId((1 << 53) - 1),
        kind: 0,
        state: vec![Raw::of("Ada"), Raw::of(&80), Raw::of(&100)],
        view_radius: 50_000,
        unit: 16,
        game: "meadow".into(),
        kinds: vec![kind("player", &["name", "hp"], &["gold"]), kind("wolf", &["hp"], &[])],
        map,
        abilities: Vec::new(),
        delay_ticks: 1,
        handoff_ms: 0,
    }
}

fn patch_case(random: &mut Random) -> Value {
    loop {
        let mut tree = trees::Tree::container(random, 3);
        let old = Raw::of(&tree);
        (0..random.range(1..=6)).for_each(|_| tree.change(random));
        let new = Raw::of(&tree);
        if let Some(patch) = patch::diff(&old, &new) {
            let [old, patch, new] = [old, patch, new].map(|value| hex(value.bytes()));
            return json!({ "old": old, "patch": patch, "new": new });
        }
    }
}

/// One short visit. The first frame uses every lane, and ends in the middle of a reliable message.
fn downstream() -> Value {
    let tick = LATE_TICK + 1;
    let numbers =
        json!([1, 1.5, 1u64 << 32, 1_700_000_000_000u64, (1u64 << 53) - 1, -(1i64 << 40)]);
    let (mut reliable, mut personal, mut leaves) = (Vec::new(), Vec::new(), Vec::new());
    Reliable::Meet { handle: 7, id: EntityId(1 << 40), kind: 1, values: vec![Raw::of(&30)] }
        .put(&mut reliable);
    Reliable::Change { handle: 300, fields: vec![(0, Update::Whole(Raw::of(&5)))] }
        .put(&mut reliable);
    Leave { handle: 7, generation: false }.write(&mut leaves);
    Leave { handle: 4095, generation: true }.write(&mut leaves);
    for message in [
        Reliable::Change {
            handle: 0,
            fields: vec![(1, Update::Whole(Raw::of(&70))), (2, Update::Whole(Raw::of(&105)))],
        },
        Reliable::Reply { seq: 1, verdict: Ok(Raw::of(&numbers)) },
        Reliable::Answer { reference: 2, verdict: Err("too far".into()) },
        Reliable::Event(EventNotice {
            tick,
            from: Some(Emitter::Handle(7)),
            event: named("howl", &json!({"pitch": 3})),
        }),
    ] {
        message.put(&mut personal);
    }
    let (first, second) = reliable.split_at(reliable.len() - 2);

    let (mut motion, mut notice, mut own) = (Vec::new(), Vec::new(), Vec::new());
    let (position, velocity) = (IVec3::new(-400_000, 3200, 0), IVec3::new(0, 200, 0));
    let wolf = Motion { tick, position, velocity, facing: 64, snap: false };
    MotionRecord::new(7, false, &wolf, tick, 16).write(tick, 16, &mut motion);
    EventNotice { tick: tick.back(2), from: None, event: named("thunder", &Value::Null) }
        .put_expiring(tick, &mut notice);
    let kinetics = ControllerState {
        position: IVec3::new(-401_000, 2, 3),
        walk: IVec2::new(4, 5),
        push: IVec2::new(-6, 7),
        rise: 8,
        has_air_jumped: false,
    };
    let movement = Movement {
        speed: 250,
        acceleration: 60,
        radius: 400,
        jump: 300,
        gravity: 25,
        fractions: [0; 2],
    };
    let direction = IVec2::new(-1000, 9);
    Own {
        tick: tick.back(1),
        ack: 1 << 33,
        kinetics,
        direction,
        facing: 200,
        snaps: 10,
        movement,
        cooldowns: Vec::new(),
        effects: Default::default(),
        late_inputs: 0,
    }
    .put(tick, &mut own);

    let full = ClientFrame {
        advance: 1,
        motion: &motion,
        reliable: first,
        expiring: vec![&notice],
        own: &own,
        personal: &personal,
        crowd: &[],
        chunks: &[],
    };
    let bytes = |message: Downstream| hex(&message.encode());
    json!({
        "welcome": bytes(Downstream::Welcome(Box::new(welcome()))),
        "pong": bytes(Downstream::Pong(1, tick.into())),
        "pace": bytes(Downstream::Pace(4, 4)),
        "waiting": bytes(Downstream::Waiting),
        "frames": [
            bytes(Downstream::Frame(full)),
            bytes(Downstream::Frame(ClientFrame { advance: 2, motion: &leaves, reliable: second, ..ClientFrame::default() })),
            bytes(Downstream::Frame(ClientFrame { advance: 5, ..ClientFrame::default() })),
        ],
    })
}

/// Each message's bytes, beside the plain value that they encode.
fn upstream() -> Vec<Value> {
    let hello = Hello { version: VERSION, name: Some("Ada".into()), ..Hello::default() };
    let intent = Intent { direction: IVec2::new(-707, 707), facing: 96, jump: true };
    let command = named("give", &json!({"to": (1u64 << 53) - 1, "share": 1.5}));
    let claim = Claim { at: (LATE_TICK + 3).into(), seen: LATE_TICK.into(), frame: LATE_TICK + 1 };
    let call = Delivery::Durable { seq: (1 << 32) + 1, ack: 1 << 32 };
    let send = Delivery::Volatile { reference: 0 };
    [
        Upstream::Hello(hello),
        Upstream::Ping(u32::MAX),
        Upstream::Input(Input { seq: 1 << 32, tick: LATE_TICK, intent, ability: None }),
        Upstream::Command { delivery: call, command: command.clone(), claim: Some(claim) },
        Upstream::Command { delivery: send, command, claim: None },
    ]
    .iter()
    .map(|message| {
        let bytes = message.encode();
        let value: Value = Raw::new(&bytes).decode().expect("the message was just encoded");
        json!({ "bytes": hex(&bytes), "value": value })
    })
    .collect()
}
