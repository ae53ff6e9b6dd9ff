//! What a recording says has happened to an entity. It is stored without field names, so add fields at the end,
//! with defaults.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::motion::Motion;
use crate::saved::{MailStage, Topic};
use crate::{EntityId, KindId, Moment, Named, Raw, Space};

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
