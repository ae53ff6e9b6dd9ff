//! Whatever a client sends is either understood or refused with the documented close code.

use glam::IVec2;
use serde::{Deserialize, Serialize};
use zonecast_maths::Random;
use zonecast_maths::controller::Intent;
use zonecast_protocol::close::Close;
use zonecast_protocol::pack::{self, MAX_DEPTH, Named};
use zonecast_protocol::upstream::{Claim, Delivery, Hello, Input, Upstream};
use zonecast_protocol::{Moment, Raw, Tick, VERSION};

const LARGEST: u64 = (1 << 53) - 1;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
enum Command {
    Wave,
    Say(String),
    Pair(u8, f32),
    Give { to: u64, gold: u32 },
}

fn hello() -> Hello {
    Hello { version: VERSION, ..Hello::default() }
}

fn messages() -> Vec<Upstream> {
    let intent = Intent { direction: IVec2::new(-1000, 707), facing: 255, jump: true };
    let claim = Some(Claim { at: Moment(LARGEST), seen: Moment(1 << 40), frame: Tick(1 << 32) });
    let command = |delivery, command, claim| Upstream::Command {
        delivery,
        command: Named::of(&command).unwrap(),
        claim,
    };
    let give = Command::Give { to: LARGEST, gold: 5 };
    vec![
        Upstream::Hello(Hello { name: Some("Ada Ünïcode".into()), ..hello() }),
        Upstream::Hello(Hello { token: Some("secret".into()), stream: Some(LARGEST), ..hello() }),
        Upstream::Ping(u32::MAX),
        Upstream::Input(Input { seq: LARGEST, tick: Tick(LARGEST), intent, ability: None }),
        command(Delivery::Durable { seq: 65, ack: 1 }, give, claim),
        command(Delivery::Durable { seq: 1, ack: 0 }, Command::Wave, None),
        command(Delivery::Volatile { reference: 0 }, Command::Pair(1, 1.5), claim),
        command(Delivery::Volatile { reference: u32::MAX }, Command::Say("hi".into()), None),
    ]
}

fn close_code(bytes: &[u8]) -> Option<u16> {
    Upstream::decode(bytes).err().map(|close| close.code)
}

fn array(parts: &[Raw]) -> Vec<u8> {
    let mut bytes = Vec::new();
    pack::put_array(&mut bytes, parts.len());
    parts.iter().for_each(|part| bytes.extend(part.bytes()));
    bytes
}

fn send_with(args: &[u8]) -> Vec<u8> {
    array(&[Raw::of("send"), Raw::of(&0), Raw::of("say"), Raw::new(args)])
}

#[test]
fn every_message_survives_the_wire() {
    for message in messages() {
        assert_eq!(Upstream::decode(&message.encode()), Ok(message));
    }
}

#[test]
fn every_shape_of_variant_survives_being_named() {
    let give = Command::Give { to: 1, gold: 2 };
    for command in [Command::Wave, Command::Say("Wave".into()), Command::Pair(1, 2.5), give] {
        assert_eq!(Named::of(&command).unwrap().decode(), Ok(command));
    }
    assert!(Named::of(&(1, 2)).is_err());
}

#[test]
fn a_message_cut_short_or_with_bytes_after_it_is_malformed() {
    for mut bytes in messages().iter().map(Upstream::encode) {
        for cut in 0..bytes.len() {
            assert_eq!(close_code(&bytes[..cut]), Some(Close::MALFORMED));
        }
        bytes.push(pack::NIL);
        assert_eq!(close_code(&bytes), Some(Close::MALFORMED));
    }
}

#[test]
fn random_and_damaged_bytes_never_panic() {
    let originals: Vec<_> = messages().iter().map(Upstream::encode).collect();
    let mut accepted = 0;
    for seed in 0..40_000 {
        let mut random = Random::new(&[seed]);
        let mut bytes = originals[seed as usize % originals.len()].clone();
        for _ in 0..if random.chance(20) { 200 } else { random.range(1..=3) } {
            let at = random.range(0..=bytes.len() as i32 - 1) as usize;
            bytes[at] = random.range(0..=255) as u8;
        }
        match Upstream::decode(&bytes) {
            Ok(message) => {
                assert_eq!(Upstream::decode(&message.encode()), Ok(message), "seed {seed}");
                accepted += 1;
            }
            Err(Close { code, reason }) => {
                let documented = [Close::MALFORMED, Close::VERSION, Close::BAD_NAME];
                assert!(documented.contains(&code) && reason.len() <= 123, "seed {seed}");
            }
        }
    }
    assert!(accepted > 1_000, "the damage must be light enough to reach the parser");
}

#[test]
fn nesting_is_accepted_to_the_limit_and_no_further() {
    for opening in [&[0x91][..], &[0x81, 0]] {
        let nested = |depth: usize| send_with(&[opening.repeat(depth - 1), vec![0]].concat());
        assert_eq!(close_code(&nested(MAX_DEPTH)), None);
        assert_eq!(close_code(&nested(MAX_DEPTH + 1)), Some(Close::MALFORMED));
        assert_eq!(close_code(&nested(8_000)), Some(Close::MALFORMED));
    }
}

#[test]
fn huge_lengths_and_extension_types_are_malformed() {
    let huge = [0xc6, 0xdb, 0xdd, 0xdf].map(|marker| vec![marker, 0xff, 0xff, 0xff, 0xff]);
    for args in huge.into_iter().chain([vec![0xc1], vec![0xd4, 1, 0], vec![0xc7, 1, 1, 0]]) {
        assert_eq!(close_code(&send_with(&args)), Some(Close::MALFORMED), "{args:x?}");
    }
}

#[test]
fn a_number_that_is_not_finite_or_not_whole_is_refused_in_every_field() {
    let wild = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY];
    let not_finite = wild.map(|it| [Raw::of(&it), Raw::of(&(it as f32))]).concat();
    for number in &not_finite {
        assert_eq!(close_code(&send_with(number.bytes())), Some(Close::MALFORMED));
    }
    let input = [&[Raw::of("input")], &vec![Raw::of(&1); 5][..], &[Raw::of(&false)]].concat();
    assert_eq!(close_code(&array(&input)), None);
    for number in not_finite.iter().chain(&[Raw::of(&1e308), Raw::of(&1.5)]) {
        for field in 1..=5 {
            let mut parts = input.clone();
            parts[field] = number.clone();
            assert_eq!(close_code(&array(&parts)), Some(Close::MALFORMED), "{parts:?}");
        }
    }
}

#[test]
fn whole_floats_count_as_integers() {
    for whole in [1, 1 << 32, 1_760_000_000_000, LARGEST] {
        let as_floats = ("input", whole as f64, whole as f64, -1000f32, -0.0, 255.0, false);
        let as_integers = ("input", whole, whole, -1000, 0, 255, false);
        let expected = Upstream::decode(&pack::encode(&as_integers)).unwrap();
        assert_eq!(Upstream::decode(&pack::encode(&as_floats)), Ok(expected));
    }
    let bytes = pack::encode(&("send", 0, "Pair", (7.0, 2.0)));
    let Ok(Upstream::Command { command, .. }) = Upstream::decode(&bytes) else { panic!("refused") };
    assert_eq!(command.decode(), Ok(Command::Pair(7, 2.0)));
}

#[test]
fn a_direction_beyond_full_speed_is_clamped() {
    let bytes = pack::encode(&("input", 1, 1, i32::MIN, i32::MAX, 0, false));
    let Ok(Upstream::Input(input)) = Upstream::decode(&bytes) else { panic!("refused") };
    assert_eq!(input.intent.direction, IVec2::new(-1000, 1000));
}

#[test]
fn each_broken_rule_has_its_close_code() {
    let code = |hello| close_code(&Upstream::Hello(hello).encode());
    assert_eq!(code(Hello { version: VERSION + 1, ..hello() }), Some(Close::VERSION));
    assert_eq!(code(Hello { stream: Some(1), ..hello() }), Some(Close::MALFORMED));
    assert_eq!(code(Hello { name: Some("é".repeat(24)), ..hello() }), None);
    for name in ["", " ", "a\nb", "\u{1b}[31m", "a\u{202e}b", &"é".repeat(25)] {
        assert_eq!(code(Hello { name: Some(name.into()), ..hello() }), Some(Close::BAD_NAME));
    }
    for (seq, ack) in [(0, 0), (5, 5), (5, 6), (65, 0), (LARGEST + 1, LARGEST)] {
        let call = pack::encode(&("call", seq, ack, "Wave", ()));
        assert_eq!(close_code(&call), Some(Close::MALFORMED), "seq {seq}, ack {ack}");
    }
    assert_eq!(close_code(&pack::encode(&("é".repeat(200),))), Some(Close::MALFORMED));
}
