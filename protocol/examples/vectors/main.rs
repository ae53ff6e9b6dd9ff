//! Prints seeded cases, as one JSON object, for checking a client in another language against this
//! crate. Vectors are arrays and bytes are hexadecimal. An optional argument replaces the seed.
//! With `maths` before it, this prints digests of the deterministic maths instead.

mod courses;
mod inputs;
mod maths;
#[path = "../../tests/support/trees.rs"]
mod trees;

use std::error::Error;
use std::io::{self, Write};

use glam::{IVec2, IVec3};
use serde_json::{Value, json};
use zonecast_maths::Random;
use zonecast_maths::controller::{ControllerState, Intent, Movement};
use zonecast_maths::geometry::bearing;
use zonecast_maths::map::Landmark;
use zonecast_maths::terrain::SolidShape;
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

use crate::inputs::{LATE_TICK, pick, repeat, vector};

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1).peekable();
    let wants_maths = arguments.next_if_eq("maths").is_some();
    let seed = arguments.next().map_or(Ok(1), |seed| seed.parse())?;
    if wants_maths {
        return Ok(writeln!(io::stdout(), "{}", json!(maths::digests(seed)))?);
    }
    let random = &mut Random::new(&[seed]);
    let cases = json!({
        "seed": seed,
        "courses": courses::cases(random),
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

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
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
    let mut map = courses::courses()[0].terrain.layout().clone();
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
