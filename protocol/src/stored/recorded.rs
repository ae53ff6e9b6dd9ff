//! What the flight recorder keeps. A recording says what happened in types that need no game code, so
//! any later release can show it. Beside that, it holds what the build that made it needs to run the
//! same ticks again, as bytes that only that build reads.
//!
//! Only the [`Header`] is stored with its field names. Elsewhere, add fields at the end, with defaults.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::motion::Motion;
use crate::saved::{MailStage, Topic};
use crate::{EntityId, KindId, Moment, Named, Raw, Space, Tick, TickRate};
use zonecast_maths::map::Layout;

/// The version of the stored forms in this module.
pub const FORMAT: u32 = 1;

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
    pub facts: Vec<(EntityId, Fact)>,
    /// Everything that entered the world.
    #[serde(with = "serde_bytes")]
    pub inputs: Vec<u8>,
}

/// All that can be shown of an entity.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct EntitySnapshot {
    /// Its kind.
    pub kind: KindId,
    /// Whether it is a player's character.
    pub character: bool,
    /// Its map and instance.
    pub space: Space,
    /// How it has been moving since that motion's tick.
    pub motion: Motion,
    /// Its body.
    pub shape: Shape,
    /// All its fields.
    pub fields: Arc<[Raw]>,
}

/// A body, as shots meet it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shape {
    /// In millimetres.
    pub radius: i32,
    /// Whether shots can hit it.
    pub hittable: bool,
}

/// Something that happened to one entity.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Fact {
    /// It was spawned, or loaded.
    Entered(Box<EntitySnapshot>),
    /// It was despawned, or went offline.
    Gone,
    /// A player logged in to it, or with `false`, its connection ended.
    Played(bool),
    /// It left the straight line that it was on, or turned.
    Moved(Motion),
    /// Its body changed.
    Shaped(Shape),
    /// A handler ran, and did nothing if there is a refusal. What it did follows. A timer's is left
    /// out if it only steered and set timers.
    Handled(Box<HandlerCause>, Option<String>),
    /// The field with this number changed.
    Field(u8, Raw),
    /// It sent mail to this entity.
    Sent(EntityId, MailStage, Topic, Raw),
    /// It emitted an event.
    Emitted(Named),
    /// A hash of all its state, once a second if that may have changed.
    Checksum(u32),
}

/// Why a handler ran.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum HandlerCause {
    /// The entity is new.
    Spawn,
    /// Its player gave a command.
    Command {
        /// The command.
        command: Named,
        /// The time that shots were judged at, which is when the player was drawing the others.
        seen: Moment,
    },
    /// It got mail from this entity.
    Mail(EntityId, Topic, Raw),
    /// Its mail to this entity came back.
    Returned(EntityId, Topic, Raw),
    /// A timer fired.
    Timer(Topic, Raw),
    /// The engine called the hook of this name, with this.
    Hook(String, Raw),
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
