//! What a server writes is what a client reads.

use glam::{IVec2, IVec3};
use zonecast_maths::controller::{ControllerState, Movement};
use zonecast_maths::effects::SpeedEffect;
use zonecast_maths::map::{Landmark, Layout, Wall};
use zonecast_protocol::downstream::{
    ClientFrame, Downstream, Emitter, EventNotice, Own, Reliable, Update, Welcome,
};
use zonecast_protocol::pack::{self, Named};
use zonecast_protocol::schema::KindSchema;
use zonecast_protocol::{EntityId, Moment, Raw, Tick, TickRate};

const LARGEST: u64 = (1 << 53) - 1;
const NOW: Tick = Tick((1 << 32) + 1);

fn welcome() -> Downstream<'static> {
    let points = vec![IVec2::new(-5, 0), IVec2::new(5, 0), IVec2::new(0, 9)];
    Downstream::Welcome(Box::new(Welcome {
        limits: Default::default(),
        version: 1,
        capabilities: vec!["datagrams".into()],
        epoch: 3,
        tick: NOW,
        rate: TickRate::new(30).unwrap(),
        frame_ticks: 2,
        token: Some("secret".into()),
        stream: LARGEST,
        id: EntityId(LARGEST),
        kind: 0,
        state: vec![Raw::of("Ada"), Raw::of(&[1.5, -2.0]), Raw::nil()],
        view_radius: 50_000,
        unit: 16,
        game: "meadow".into(),
        kinds: vec![KindSchema {
            name: "player".into(),
            radius: 400,
            height: 1_800,
            public: vec!["name".into(), "aim".into()],
            owner: vec!["quest".into()],
            solid: None,
            shared: false,
        }],
        map: Layout {
            name: "yard".into(),
            areas: Vec::new(),
            tiles: None,
            min: IVec2::splat(-9_000),
            max: IVec2::splat(9_000),
            zone_size: 6_000,
            walls: vec![Wall { tag: "rock".into(), points }],
            landmarks: vec![Landmark {
                tag: "pond".into(),
                name: "Étang".into(),
                at: IVec2::NEG_ONE,
                radius: 7,
            }],
            projection: None,
            surfaces: Vec::new(),
        },
        abilities: Vec::new(),
        delay_ticks: 1,
        handoff_ms: 0,
    }))
}

fn notice(from: Option<u16>) -> EventNotice {
    EventNotice {
        tick: NOW.back(2),
        from: from.map(Emitter::Handle),
        event: Named { name: "hit".into(), data: Raw::of(&(1, "x")) },
    }
}

#[test]
fn every_message_survives_the_wire_and_no_part_of_one_is_accepted() {
    let (expiring, own) = (pack::encode(&(0, (), "hit", 1)), pack::encode(&[1, 2, 3]));
    let frames = (0..128).map(|lanes| {
        let has = |lane: u8| lanes >> lane & 1 == 1;
        Downstream::Frame(ClientFrame {
            advance: 300,
            motion: if has(0) { &[7; 264] } else { &[] },
            reliable: if has(1) { &[0x93, 1] } else { &[] },
            expiring: if has(2) { vec![&expiring, &expiring] } else { Vec::new() },
            own: if has(3) { &own } else { &[] },
            personal: if has(4) { &[0x94, 2] } else { &[] },
            crowd: if has(5) { &[0x80] } else { &[] },
            chunks: if has(6) { &[0x92, 3] } else { &[] },
        })
    });
    let pong = Downstream::Pong(u32::MAX, Moment(LARGEST));
    for message in frames.chain([welcome(), pong, Downstream::Waiting, Downstream::Pace(5, 6)]) {
        let bytes = message.encode();
        assert_eq!(pack::value_length(&bytes), Ok(bytes.len()));
        assert_eq!(Downstream::decode(&bytes), Ok(Some(message)));
        assert!((0..bytes.len()).all(|cut| Downstream::decode(&bytes[..cut]).is_err()));
    }
}

#[test]
fn a_frame_with_nothing_to_say_takes_two_bytes() {
    assert_eq!(
        Downstream::Frame(ClientFrame { advance: 5, ..ClientFrame::default() }).encode(),
        [0x91, 5]
    );
}

#[test]
fn every_reliable_message_survives_the_wire() {
    let values = vec![Raw::of(&100); 20];
    let messages = [
        Reliable::Meet { handle: 4095, id: EntityId(LARGEST), kind: 300, values },
        Reliable::Meet { handle: 1, id: EntityId(1), kind: 0, values: Vec::new() },
        Reliable::Change {
            handle: 0,
            fields: vec![(0, Update::Whole(Raw::nil())), (255, Update::Whole(Raw::of("é")))],
        },
        Reliable::Reply { seq: LARGEST, verdict: Ok(Raw::of(&[1, 2])) },
        Reliable::Reply { seq: 1, verdict: Err("too poor".into()) },
        Reliable::Answer { reference: u32::MAX, verdict: Ok(Raw::nil()) },
        Reliable::Answer { reference: 1, verdict: Err(String::new()) },
        Reliable::Event(notice(Some(0))),
        Reliable::Event(notice(None)),
    ];
    for message in messages {
        let mut bytes = Vec::new();
        message.put(&mut bytes);
        assert_eq!(pack::value_length(&bytes), Ok(bytes.len()));
        assert_eq!(Reliable::decode(&bytes), Ok(Some(message)));
    }
}

#[test]
fn a_expiring_event_keeps_its_tick() {
    for notice in [notice(Some(4095)), notice(None)] {
        let mut bytes = Vec::new();
        notice.put_expiring(NOW, &mut bytes);
        assert_eq!(EventNotice::decode_expiring(&bytes, NOW), Ok(notice));
    }
}

#[test]
fn the_own_lane_is_in_the_documented_order() {
    let own = Own {
        tick: NOW.back(1),
        ack: 2,
        kinetics: ControllerState {
            position: IVec3::new(-3, 4, 5),
            walk: IVec2::new(6, -7),
            push: IVec2::new(8, 9),
            rise: -10,
            has_air_jumped: false,
        },
        direction: IVec2::new(11, -12),
        facing: 213,
        snaps: 214,
        movement: Movement {
            speed: 15,
            acceleration: 16,
            radius: 17,
            jump: 18,
            gravity: 19,
            fractions: [0; 2],
        },
        cooldowns: Vec::new(),
        effects: Default::default(),
        late_inputs: 0,
    };
    let mut bytes = Vec::new();
    own.put(NOW, &mut bytes);
    let documented = [1, 2, -3, 4, 5, 6, -7, 8, 9, -10, 11, -12, 213, 214, 15, 16, 17, 18, 19];
    assert_eq!(bytes, pack::encode(&documented));
    assert_eq!(Own::decode(&bytes, NOW).as_ref(), Ok(&own));

    let (mut own, mut bytes) =
        (Own { late_inputs: 20, cooldowns: vec![(23, NOW + 23)], ..own }, Vec::new());
    (own.movement.fractions, own.kinetics.has_air_jumped) = ([21, 22], true);
    own.effects.dash = Some((IVec2::new(25, 26), NOW.0 + 26));
    own.effects.speeds.push(SpeedEffect { key: 28, percent: 29, until: NOW.0 + 29 });
    own.put(NOW, &mut bytes);
    let optional = pack::encode(&(20, [21, 22], [[23, 24]], [25, 26, 27], [[28, 29, 30]], true));
    assert!(bytes.ends_with(&optional[1..]));
    assert_eq!(Own::decode(&bytes, NOW), Ok(own));
}

#[test]
fn what_a_newer_server_adds_is_ignored() {
    assert_eq!(Downstream::decode(&pack::encode(&("weather", 1))), Ok(None));
    assert_eq!(Reliable::decode(&pack::encode(&(99, "news"))), Ok(None));
    assert_eq!(
        Downstream::decode(&pack::encode(&("pace", 2, 3, 0))),
        Ok(Some(Downstream::Pace(2, 3)))
    );

    let mut bytes = welcome().encode();
    let map_at = 1 + pack::encode("welcome").len();
    let mut pairs = &bytes[map_at..];
    let count = rmp::decode::read_map_len(&mut pairs).unwrap() as usize;
    let pairs = pairs.to_vec();
    bytes.truncate(map_at);
    pack::put_map(&mut bytes, count + 1);
    pack::put(&mut bytes, "season");
    pack::put(&mut bytes, &["late", "winter"]);
    bytes.extend(pairs);
    assert_eq!(Downstream::decode(&bytes), Ok(Some(welcome())));
}
