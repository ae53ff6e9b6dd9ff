//! What a world and a gateway say to each other, in one process or over a link.

use std::collections::BTreeMap;
use std::sync::Arc;

use glam::IVec3;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::map::Layout;
use crate::pack::Named;
use crate::saved::TokenHash;
use crate::schema::Kind;
use crate::upstream::{Delivery, Input};
use crate::{EntityId, GatewayId, Moment, SessionId, TickRate};

/// All that a gateway knows of a game. It gets this each time it attaches to a world.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Briefing {
    /// The gateway's name in this world's batches.
    pub gateway: GatewayId,
    /// Which start of the world this is.
    pub epoch: u64,
    /// The game's name.
    pub game: String,
    /// The length of a tick.
    pub rate: TickRate,
    /// The game's kinds.
    pub kinds: Vec<Kind>,
    /// The maps, by index.
    pub maps: Vec<Layout>,
    /// How views are made.
    pub netcode: Netcode,
    /// The files to serve, by path without the leading slash.
    pub files: Arc<BTreeMap<String, ByteBuf>>,
}

/// The settings that shape what clients are sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Netcode {
    /// How far a client sees, in millimetres.
    pub view_radius: i32,
    /// The most bytes a client is sent in a second, WebSocket framing included.
    pub budget_bytes: u32,
    /// The extra bytes allowed on arriving somewhere.
    pub burst_bytes: u32,
    /// The most frames a client is sent in a second.
    pub frames_per_second: u32,
    /// How far back a shot may be judged, in milliseconds. 0 turns rewinding off.
    pub max_rewind_ms: u32,
}

impl Default for Netcode {
    fn default() -> Netcode {
        Netcode {
            view_radius: 50_000,
            budget_bytes: 1024,
            burst_bytes: 8192,
            frames_per_second: 20,
            max_rewind_ms: 600,
        }
    }
}

/// A gateway's request on behalf of one login.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Request {
    /// The login.
    pub session: SessionId,
    /// What it wants.
    pub action: Action,
}

/// What a login wants.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Action {
    /// To play a character.
    Join(Login),
    /// To steer it.
    Input(Input),
    /// To give it a command.
    Command(Command),
    /// Nothing more: its connection has ended.
    Leave,
}

/// A claim to a character.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Login {
    /// The token's hash.
    pub token: TokenHash,
    /// If the gateway made this token, the name of the guest to create unless it already exists.
    pub new_guest: Option<String>,
    /// The stream to resume; `None` starts a new one.
    pub stream: Option<u64>,
}

/// A player's command.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Command {
    /// Durable or volatile.
    pub delivery: Delivery,
    /// The game's command.
    pub command: Named,
    /// What the player had on screen.
    pub sight: Option<Box<Sight>>,
}

/// What a player had on screen, as its difference from the world's own history.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sight {
    /// When the player's own character was drawn.
    pub at: Moment,
    /// When the others were drawn.
    pub seen: Moment,
    /// Who was on screen.
    pub shown: Shown,
    /// Who was drawn somewhere other than where they were, and where, in order of id.
    pub stale: Vec<(EntityId, IVec3)>,
}

/// The entities on a screen, in whichever form is shorter. Lists are in order of id.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Shown {
    /// These and no others.
    Only(Vec<EntityId>),
    /// Everyone within this many millimetres of the player, except these.
    Within(i32, Vec<EntityId>),
}
