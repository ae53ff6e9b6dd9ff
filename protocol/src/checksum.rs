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
