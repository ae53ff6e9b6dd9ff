//! A checksum of a value that is the same whichever language encoded it.

use serde::Serialize;

use crate::pack::{self, PackError};

/// XXH32 of a value's canonical MessagePack, in which the order of a map does not count. It equals
/// `checksum` in JavaScript. It finds accidents, and is no defence against forgery.
///
/// ```
/// # use std::collections::{BTreeMap, HashMap};
/// # use zonecast_protocol::checksum::checksum;
/// let scores = [("Ada", 3), ("Bo", 1)];
/// assert_eq!(checksum(&HashMap::from(scores)), checksum(&BTreeMap::from(scores)));
/// ```
///
/// # Panics
/// If the value holds NaN or an infinity, or is nested more than 16 deep.
pub fn checksum(value: &impl Serialize) -> u32 {
    of_packed(&pack::encode(value)).unwrap_or_else(|error| panic!("there is no checksum: {error}"))
}

/// The checksum of a value that is already encoded.
pub fn of_packed(bytes: &[u8]) -> Result<u32, PackError> {
    Ok(xxhash_rust::xxh32::xxh32(&pack::canonical(bytes)?, 0))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use zonecast_maths::Random;

    #[test]
    fn every_encoding_of_a_value_has_one_checksum() {
        let shortest = b"\x82\xa1b\x91\xc4\x01x\xa210\x05";
        assert_eq!(pack::canonical(shortest).unwrap(), shortest);
        let others: [&[u8]; 3] = [
            b"\x82\x0a\xca\x40\xa0\0\0\xa1b\x91\xc5\0\x01x",
            b"\xde\0\x02\xd9\x0210\xd1\0\x05\xda\0\x01b\xdc\0\x01\xc4\x01x",
            b"\x82\xd0\x0a\xcf\0\0\0\0\0\0\0\x05\xa1b\x91\xc4\x01x",
        ];
        for other in others {
            assert_eq!(pack::canonical(other).unwrap(), shortest, "{other:02x?}");
        }
        assert_eq!(checksum(&0.5f32), checksum(&0.5f64));
        assert_eq!(checksum(&-0.0), checksum(&0));
        assert_eq!(checksum(&BTreeMap::from([(-1, 0)])), checksum(&BTreeMap::from([("-1", 0)])));
    }

    #[test]
    fn bytes_that_are_not_one_finite_value_have_no_checksum() {
        assert_eq!(of_packed(b"\x92\x01"), Err(PackError::Truncated));
        assert_eq!(of_packed(b"\x01\x01"), Err(PackError::Trailing(1)));
        assert_eq!(of_packed(&pack::encode(&f64::NAN)), Err(PackError::NotFinite));
    }

    #[test]
    fn a_generator_is_saved_as_four_numbers_and_goes_on_alike() {
        assert_eq!(checksum(&Random::from([9, 8, 7, u32::MAX])), checksum(&[9, 8, 7, u32::MAX]));
        let mut random = Random::new(&[7]);
        random.next_u32();
        let mut loaded: Random = pack::decode(&pack::encode(&random)).unwrap();
        assert_eq!(loaded.range(0..=i32::MAX), random.range(0..=i32::MAX));
    }
}
