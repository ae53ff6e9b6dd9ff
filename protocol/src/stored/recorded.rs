//! What the flight recorder keeps. A recording says what happened in types that need no game code, so
//! any later release can show it. Beside that, it holds what the build that made it needs to run the
//! same ticks again, as bytes that only that build reads.
//!
//! Only the [`Header`] is stored with its field names. Elsewhere, add fields at the end, with defaults.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use super::fact::{EntitySnapshot, Fact, HandlerCause, Shape};
use super::packed_facts;
use crate::{EntityId, Tick, TickRate};
use zonecast_maths::map::Layout;

/// The version of the stored forms in this module.
pub const FORMAT: u32 = 2;

/// What stays the same while a world runs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Header {
    /// The game's name.
    pub game: Arc<str>,
    /// The engine's version.
    pub engine: String,
    /// Differs between executables.
    pub build: u64,
    /// Which start of the world this is.
    pub epoch: u64,
    /// The length of a tick.
    pub rate: TickRate,
    /// The game's kinds.
    pub kinds: Vec<RecordedKind>,
    /// The maps, by index.
    pub maps: Vec<Layout>,
}

/// One kind of entity.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RecordedKind {
    /// Its name.
    pub name: Arc<str>,
    /// The names of all its fields, by number.
    pub fields: Vec<String>,
    /// How many of them, from the first, are public.
    pub public: usize,
}

/// The whole world between two ticks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Keyframe {
    /// The tick that had just ended.
    pub tick: Tick,
    /// Everyone who was in the world.
    pub entities: Vec<(EntityId, EntitySnapshot)>,
    /// The engine's own state.
    #[serde(with = "serde_bytes")]
    pub state: Vec<u8>,
}

/// One tick.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RecordedFrame {
    /// Which.
    pub tick: Tick,
    /// When it ended, in milliseconds since 1970, by a clock that can jump.
    pub time_ms: u64,
    /// What happened, zone by zone, in order.
    #[serde(with = "packed_facts")]
    pub facts: Vec<(EntityId, Fact)>,
    /// Everything that entered the world.
    #[serde(with = "serde_bytes")]
    pub inputs: Vec<u8>,
}

/// What a world gives the recorder after each tick.
pub struct RecordedTick {
    /// The world before that tick, if it was asked for. Calling this does the encoding, which is slow.
    pub keyframe: Option<Box<dyn FnOnce() -> Keyframe + Send>>,
    /// The tick. Its time is for the recorder to fill in.
    pub frame: RecordedFrame,
}

impl fmt::Debug for RecordedTick {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RecordedTick").field("frame", &self.frame).finish_non_exhaustive()
    }
}
