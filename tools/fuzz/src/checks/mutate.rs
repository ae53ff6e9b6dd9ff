//! Seeded changes to inputs. Most replace one whole value, since the first wrong byte ends a parse.

use std::ops::Range;

use zonecast_maths::Random;
use zonecast_protocol::pack;

fn below(random: &mut Random, limit: usize) -> usize {
    random.range(0..=limit as i32 - 1) as usize
}

fn pick<T: Clone>(random: &mut Random, items: &[T]) -> Option<T> {
    items.get(below(random, items.len())).cloned()
}

/// Changes, adds, drops or repeats some bytes.
pub fn bytes(input: &mut Vec<u8>, random: &mut Random) {
    let start = below(random, input.len() + 1);
    let end = input.len().min(start + 1 + below(random, 8));
    let noise = random.range(0..=255) as u8;
    match (random.range(0..=9), input.get_mut(start)) {
        (0..=2, Some(byte)) => *byte ^= 1 << (noise % 8),
        (3..=5, Some(byte)) => *byte = noise,
        (6, _) => _ = input.drain(start..end),
        (7, _) => _ = input.splice(start..start, input[start..end].repeat(noise.into())),
        (8, _) => input.truncate(start),
        _ => input.insert(start, noise),
    }
}

/// For MessagePack values, with a byte before them that says what they are.
pub fn packed(input: &mut Vec<u8>, random: &mut Random) {
    let values = values(input);
    // Half of what is stored is the names of fields, and a changed name is only a missing field.
    let is_name = |value: &Range<usize>| matches!(input[value.start], 0xa0..=0xbf);
    let old = pick(random, &values).filter(|it| !is_name(it)).or_else(|| pick(random, &values));
    let (Some(old), Some(other)) = (old, pick(random, &values)) else {
        return bytes(input, random);
    };
    let bits = pick(random, &[8, 33, 64]).unwrap_or_default();
    let edge = (1u64 << below(random, bits)).wrapping_sub(below(random, 2) as u64);
    let (times, own) = (1 << below(random, 8), &input[old.clone()]);
    let new = match random.range(0..=13) {
        0 | 1 => pack::encode(&edge),
        2 => pack::encode(&(edge as i64).wrapping_neg()),
        3 => pack::encode(&pick(random, &[edge as f64, -0.0, 0.5, 1e308, f64::NAN])),
        4 => pack::encode(
            &pick(random, &["", " ", "é", "\n", "\u{202e}"]).map(|it| it.repeat(times)),
        ),
        5 => vec![pick(random, b"\x00\x01\x80\x90\xc0\xc2\xc3\xff").unwrap_or_default()],
        // A length that the rest does not have.
        6 => [&[pick(random, b"\xc6\xdb\xdd\xdf").unwrap_or_default()], &[0xff; 4][..]].concat(),
        7 => [&vec![0x91; times], own].concat(),
        8 => [&vec![0x81; times], own, &vec![0; times]].concat(),
        9 => [&[0xdc, 0, times as u8], &own.repeat(times)[..]].concat(),
        10 | 11 => input[other].to_vec(),
        _ => return bytes(input, random),
    };
    input.splice(old, new);
}

/// Where the values are, at every depth.
fn values(input: &[u8]) -> Vec<Range<usize>> {
    let (mut found, mut at) = (Vec::new(), 1);
    while let Some(&marker) = input.get(at) {
        let length = pack::value_length(&input[at..]).ok();
        found.extend(length.map(|length| at..at + length));
        at += match marker {
            0x80..=0x9f => 1,
            0xdc | 0xde => 3,
            0xdd | 0xdf => 5,
            _ => length.unwrap_or(1),
        };
    }
    found
}

const NUMBERS: &str = "0 1 -1 2 3 0.01 0.5 45 100 4096 -4097 80000 500000 -500000 268435455 \
    2147483647 -2147483648 2684354562 4294967295 1e19 1e308 -1e308 1e-320";

/// For XML and JSON.
pub fn text(input: &mut Vec<u8>, random: &mut Random) {
    let numbers: Vec<_> = NUMBERS.split(' ').collect();
    let cluster_state = random.range(0..=9);
    let parts = match cluster_state {
        0..=4 => stretches(input, |byte| matches!(byte, b'0'..=b'9' | b'-' | b'.')),
        5 | 6 => stretches(input, |byte| byte.is_ascii_alphabetic()),
        7 | 8 => stretches(input, |byte| byte != b'\n'),
        _ => Vec::new(),
    };
    let (Some(old), Some(other)) = (pick(random, &parts), pick(random, &parts)) else {
        return bytes(input, random);
    };
    let new = match cluster_state {
        0..=4 => pick(random, &numbers).unwrap_or_default().into(),
        5..=7 => input[other].to_vec(),
        _ => input[old.clone()].repeat(pick(random, &[0, 2, 70]).unwrap_or_default()),
    };
    input.splice(old, new);
}

fn stretches(input: &[u8], fits: impl Fn(u8) -> bool) -> Vec<Range<usize>> {
    let (mut found, mut at) = (Vec::new(), 0);
    for stretch in input.chunk_by(|&one, &next| fits(one) == fits(next)) {
        found.extend(fits(stretch[0]).then_some(at..at + stretch.len()));
        at += stretch.len();
    }
    found
}
