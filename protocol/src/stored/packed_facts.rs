//! A tick's facts as a recording stores them. Nearly all are turns and checksums, so those two have a short form,
//! which is quick to write and leaves nothing to compress. `docs/internals/storage.md` has the layout.

use std::fmt;

use glam::{IVec2, IVec3};
use serde::de::value::SeqAccessDeserializer;
use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serializer};

use super::fact::Fact;
use crate::motion::Motion;
use crate::{EntityId, PackError, pack};

type Facts = Vec<(EntityId, Fact)>;

const ANY: u8 = 0;
const CHECKSUM: u8 = 1;
/// Motion on the ground, without a snap, of the same tick as the last.
const TURN: u8 = 2;

/// Seven bits to a byte, lowest first, after moving the sign to the lowest bit.
fn put_number(out: &mut Vec<u8>, number: i64) {
    let mut rest = ((number << 1) ^ (number >> 63)) as u64;
    while rest >= 0x80 {
        out.push(rest as u8 | 0x80);
        rest >>= 7;
    }
    out.push(rest as u8);
}

fn take_number(bytes: &mut &[u8]) -> Result<i64, PackError> {
    let mut bits = 0;
    for shift in (0..u64::BITS).step_by(7) {
        let [byte] = take(bytes)?;
        bits |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok((bits >> 1) as i64 ^ -((bits & 1) as i64));
        }
    }
    Err(PackError::Shape("a number is too long".into()))
}

fn take_vector(bytes: &mut &[u8]) -> Result<IVec2, PackError> {
    Ok(IVec2::new(take_number(bytes)? as i32, take_number(bytes)? as i32))
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Result<[u8; N], PackError> {
    let (taken, rest) = bytes.split_first_chunk().ok_or(PackError::Truncated)?;
    *bytes = rest;
    Ok(*taken)
}

fn encode(facts: &[(EntityId, Fact)]) -> Vec<u8> {
    let mut out = Vec::with_capacity(16 * facts.len());
    let (mut last_id, mut last) = (0, Motion::default());
    for (id, fact) in facts {
        put_number(&mut out, id.0.wrapping_sub(last_id) as i64);
        last_id = id.0;
        match *fact {
            Fact::Checksum(checksum) => {
                out.push(CHECKSUM);
                out.extend(checksum.to_be_bytes());
            }
            Fact::Moved(Motion {
                tick,
                position: position @ IVec3 { z: 0, .. },
                velocity: velocity @ IVec3 { z: 0, .. },
                facing,
                snap: false,
            }) if tick == last.tick => {
                let offset = position.wrapping_sub(last.position);
                out.push(TURN);
                for number in [offset.x, offset.y, velocity.x, velocity.y] {
                    put_number(&mut out, number.into());
                }
                out.push(facing);
            }
            _ => {
                out.push(ANY);
                pack::put_compact(&mut out, fact);
            }
        }
        if let Fact::Moved(motion) = fact {
            last = *motion;
        }
    }
    out
}

fn decode(mut bytes: &[u8]) -> Result<Facts, PackError> {
    let (mut facts, mut id, mut last) = (Vec::new(), 0u64, Motion::default());
    while !bytes.is_empty() {
        id = id.wrapping_add_signed(take_number(&mut bytes)?);
        let fact = match take(&mut bytes)? {
            [CHECKSUM] => Fact::Checksum(u32::from_be_bytes(take(&mut bytes)?)),
            [TURN] => Fact::Moved(Motion {
                tick: last.tick,
                position: last.position.truncate().wrapping_add(take_vector(&mut bytes)?).extend(0),
                velocity: take_vector(&mut bytes)?.extend(0),
                facing: u8::from_be_bytes(take(&mut bytes)?),
                snap: false,
            }),
            [ANY] => {
                let value;
                (value, bytes) = bytes.split_at(pack::value_length(bytes)?);
                pack::decode(value)?
            }
            [form] => return Err(PackError::Shape(format!("a fact has the unknown form {form}"))),
        };
        if let Fact::Moved(motion) = fact {
            last = motion;
        }
        facts.push((EntityId(id), fact));
    }
    Ok(facts)
}

pub fn serialize<S: Serializer>(facts: &Facts, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(&encode(facts))
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Facts, D::Error> {
    deserializer.deserialize_any(FactsVisitor)
}

struct FactsVisitor;

impl<'de> Visitor<'de> for FactsVisitor {
    type Value = Facts;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a tick's facts")
    }

    fn visit_bytes<E: Error>(self, bytes: &[u8]) -> Result<Facts, E> {
        decode(bytes).map_err(E::custom)
    }

    /// Format 1 has a plain list.
    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Facts, A::Error> {
        Facts::deserialize(SeqAccessDeserializer::new(list))
    }
}

#[cfg(test)]
mod tests {
    use zonecast_maths::Random;

    use super::*;
    use crate::Tick;

    fn random_fact(random: &mut Random) -> (EntityId, Fact) {
        let mut number =
            || [i32::MIN, i32::MAX, random.range(-300..=300)][random.range(0..=2) as usize];
        let [position, velocity] = [(); 2].map(|()| IVec2::new(number(), number()));
        let [position, velocity] =
            [position, velocity].map(|it| it.extend(random.chance(10).into()));
        let (tick, snap) = (Tick(random.chance(90).into()), random.chance(10));
        let fact = match random.range(0..=5) {
            0 => Fact::Gone,
            1 => Fact::Checksum(random.next_u32()),
            _ => Fact::Moved(Motion {
                tick,
                position,
                velocity,
                facing: random.next_u32() as u8,
                snap,
            }),
        };
        (EntityId(u64::MAX >> random.range(0..=63)), fact)
    }

    #[test]
    fn any_facts_read_back_the_same_and_a_cut_is_never_misread() {
        for seed in 0..20 {
            let random = &mut Random::new(&[seed]);
            let facts = Vec::from_iter((0..50).map(|_| random_fact(random)));
            let bytes = encode(&facts);
            assert_eq!(decode(&bytes).as_ref(), Ok(&facts), "seed {seed}");
            for read in (0..bytes.len()).flat_map(|end| decode(&bytes[..end])) {
                assert!(facts.starts_with(&read), "seed {seed}");
            }
        }
    }
}
