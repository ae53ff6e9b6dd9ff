//! What a world and a gateway say to each other, in one process or over a link.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use glam::IVec3;
use hmac::{Hmac, KeyInit, Mac};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use sha2::{Digest, Sha256};

use crate::account::{AuthRequest, TokenHash};
use crate::changes::{Change, Feed, Private, Timing};
use crate::cluster::{ClusterNodeId, SHARDS, WorldRoles};
use crate::http::{HttpRequest, HttpResponse};
use crate::room::LobbyMessage;
use crate::schema::{AbilitySchema, KindSchema};
use crate::upstream::{Delivery, Input};
use crate::{
    EntityId, GatewayId, Moment, Named, Raw, SessionId, SessionKey, Space, Tick, TickRate, ZoneKey,
};
use zonecast_maths::map::Layout;

/// The version of the link between processes. Both ends must have the same, since its messages name
/// no fields.
pub const LINK_VERSION: u32 = 7;

/// A random challenge, or the answer to one.
pub type Challenge = [u8; 32];

/// The opening of a link. Its form never changes, so that two versions can at least refuse each other.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Handshake {
    /// From the gateway: its link version, and its challenge.
    Hello(u32, Challenge),
    /// From the world: its challenge.
    Challenge(Challenge),
    /// From the gateway and then the world: proof of the secret, bound to both challenges.
    Proof(Challenge),
    /// From the world: why it will not go on.
    Refused(String),
}

/// What `role`, "gateway" or "world", sends to prove that it has `secret`. The gateway's challenge
/// comes first.
pub fn proof(secret: &str, role: &str, challenges: [Challenge; 2]) -> Challenge {
    let mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).expect("any key will do");
    mac.chain_update(role).chain_update(challenges.as_flattened()).finalize().into_bytes().into()
}

/// What a world sends over an open link.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ToGateway<'a> {
    /// The first message.
    WorldInfo(Box<WorldInfo>),
    /// Settings have changed.
    Netcode(Netcode),
    /// The world has changed.
    WorldUpdate(WorldUpdate<'a>),
    /// Rooms have these messages for these sessions.
    Rooms(Vec<(SessionId, Raw)>),
    /// In a cluster, the first message, whoever has called: the node that the world is now. A
    /// [`Caller`] is the answer.
    Node(ClusterNodeId),
    /// In a cluster, the world has these roles from the last tick's end on. It starts with none.
    WorldRoles(WorldRoles),
    /// The response to the request with this number.
    Http(u64, HttpResponse),
}

/// Who has opened a link to a world in a cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Caller {
    /// A gateway, with the id that it has at every world.
    Gateway(GatewayId),
    /// Another world. All that follows is its peer updates, with `nil` for a heartbeat.
    World(ClusterNodeId),
    /// Another world, on behalf of its console. One question follows, and its answer.
    Console,
}

/// What a gateway sends over an open link.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ToWorld {
    /// A message from one of its sessions.
    Session(SessionId, SessionMessage),
    /// The gateway is still there.
    Heartbeat,
    /// What one of its workers has, once a second.
    Status(WorkerStatus),
    /// In a cluster, a session's input or command, numbered from 1. A world takes it only if it has the
    /// character, and has taken all before it.
    Numbered(u64, SessionId, SessionMessage),
    /// The gateway starts to need these zones, and stops needing those. It starts with none. A world sends the
    /// entities of the first in full. In a cluster, it also stops sending the changes of the second.
    Watch(Vec<ZoneKey>, Vec<ZoneKey>),
    /// A request to one of the game's routes, with a number for its response.
    Http(u64, Box<HttpRequest>),
}

/// The statistics of one of a gateway's workers, for the console.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct WorkerStatus {
    /// Which.
    pub worker: usize,
    /// The payload that it has sent since its last status.
    pub sent_bytes: u64,
    /// Those who are playing.
    pub players: Vec<Connected>,
}

/// A player's connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Connected {
    /// The character.
    pub id: EntityId,
    /// As last measured.
    pub round_trip: Duration,
    /// Where it comes from, unless that is loopback.
    pub address: Option<IpAddr>,
}

/// All that a gateway knows of a game. It gets this each time it attaches to a world.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorldInfo {
    /// Which start of the world this is; in a cluster, the era.
    pub epoch: u64,
    /// Tells this world from every other, whatever its address and however often it starts. It is public.
    pub world: u64,
    /// The game's name.
    pub game: String,
    /// The lowest version of the game's client that may play.
    pub oldest_client: u32,
    /// Whether the game has rooms.
    pub has_rooms: bool,
    /// Whether it is the worlds of a cluster, which a gateway's router presents as one.
    pub is_cluster: bool,
    /// The length of a tick.
    pub rate: TickRate,
    /// The game's kinds.
    pub kinds: Vec<KindSchema>,
    /// The players' abilities.
    pub abilities: Vec<AbilitySchema>,
    /// The maps, by index.
    pub maps: Vec<Layout>,
    /// How views are made.
    pub netcode: Netcode,
    /// The game's page, and the SDK.
    pub files: Files,
    /// The paths of the game's own routes.
    pub routes: Vec<String>,
}

impl WorldInfo {
    /// The last map, which has the entities without a body.
    pub fn nowhere(&self) -> Space {
        Space { map: self.maps.len().saturating_sub(1) as u16, instance: 0 }
    }

    /// Its zones. In a cluster there is one for the singletons, and then one for each shard.
    pub fn nowhere_zones(&self) -> impl Iterator<Item = ZoneKey> + use<> {
        let (space, last) = (self.nowhere(), if self.is_cluster { SHARDS } else { 0 });
        (0..=last).map(move |x| ZoneKey { space, x, y: 0 })
    }
}

/// The [`WorldInfo::world`] of the world that has this seed. The seed itself would let players foresee
/// the game's randomness.
pub fn world_id(seed: u64) -> u64 {
    let hash = Sha256::digest(format!("world {seed}"));
    u64::from_be_bytes(*hash.first_chunk().expect("a hash has 32 bytes"))
}

/// Files to serve, by path without the leading slash.
pub type Files = Arc<BTreeMap<String, ByteBuf>>;

/// The settings that shape what clients are sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Netcode {
    /// How far a client sees, in millimetres.
    pub view_radius: i32,
    /// A change within this many millimetres of a client is sent on its tick. On a busy worker, others may wait two.
    pub near_radius: i32,
    /// A gateway worker is busy from this many players on.
    pub busy_players: u32,
    /// The most bytes a client is sent in a second, WebSocket framing included.
    pub budget_bytes: u32,
    /// The bytes a second that it may be sent besides, to show a crowd that those cannot hold.
    pub crowd_bytes: u32,
    /// The bytes a second that it may be sent besides, of solids, changed tiles and shared entities.
    pub chunk_bytes: u32,
    /// The extra bytes allowed on arriving somewhere.
    pub burst_bytes: u32,
    /// The most frames a client is sent in a second.
    pub frames_per_second: u32,
    /// The shape of the region within which a client's extrapolation counts as right.
    pub tolerance_shape: Region,
    /// That region's radius, or half its side, for an entity beside the player, in millimetres.
    pub tolerance: i32,
    /// The same for an entity at the view radius. In between it grows with the distance squared.
    pub far_tolerance: i32,
    /// The longest that a moving or misplaced entity goes without a motion record, in milliseconds.
    pub longest_interval_ms: u32,
    /// How far back a shot may be judged, in milliseconds. 0 turns rewinding off.
    pub max_rewind_ms: u32,
}

/// The shape of a region around a point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Region {
    /// Within a distance.
    Circle,
    /// Within a distance along each axis.
    Box,
}

impl Netcode {
    /// How much further back a shot may be judged at the lowest frame rate.
    pub const MAX_EXTRA_REWIND: std::time::Duration = std::time::Duration::from_millis(400);
    /// A gateway knows what a crowd's screens showed for this many ticks.
    pub const MAX_REWIND_TICKS: u64 = 40;
}

impl Default for Netcode {
    fn default() -> Netcode {
        Netcode {
            view_radius: 50_000,
            near_radius: 15_000,
            busy_players: 1_000,
            budget_bytes: 1024,
            crowd_bytes: 16_384,
            chunk_bytes: 16_384,
            burst_bytes: 8192,
            frames_per_second: 60,
            tolerance_shape: Region::Circle,
            tolerance: 40,
            far_tolerance: 400,
            longest_interval_ms: 3_000,
            max_rewind_ms: 600,
        }
    }
}

/// A world's changes, as far as they concern one gateway.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum WorldUpdate<'a> {
    /// What changed in one zone.
    Zone {
        /// Which.
        zone: ZoneKey,
        /// When.
        tick: Tick,
        /// What anyone nearby may see.
        changes: Cow<'a, [Change]>,
        /// What is for this gateway's sessions.
        private: Vec<(SessionId, Cow<'a, Private>)>,
    },
    /// The tick is over.
    End {
        /// Which.
        tick: Tick,
        /// How it stands to real time.
        timing: Timing,
        /// What is for this gateway's sessions, and comes from no zone.
        private: Vec<(SessionId, Cow<'a, Private>)>,
    },
    /// Everything up to the end of this tick is on disk.
    Durable(Tick),
}

impl<'a> WorldUpdate<'a> {
    /// A copy that borrows its contents.
    pub fn borrowed(&'a self) -> WorldUpdate<'a> {
        let borrow = |items: &'a [(SessionId, Cow<'a, Private>)]| {
            items.iter().map(|(session, private)| (*session, Cow::Borrowed(&**private))).collect()
        };
        match *self {
            WorldUpdate::Zone { zone, tick, ref changes, ref private } => WorldUpdate::Zone {
                zone,
                tick,
                changes: Cow::Borrowed(changes),
                private: borrow(private),
            },
            WorldUpdate::End { tick, timing, ref private } => {
                WorldUpdate::End { tick, timing, private: borrow(private) }
            }
            WorldUpdate::Durable(tick) => WorldUpdate::Durable(tick),
        }
    }

    /// Leaves out what is for the disk or for other gateways, and borrows the rest.
    pub fn of(feed: &'a Feed, gateway: GatewayId) -> WorldUpdate<'a> {
        let own = |items: &'a [(SessionKey, Private)]| {
            let own = items.iter().filter(|(session, _)| session.gateway == gateway);
            own.map(|(session, private)| (session.id, Cow::Borrowed(private))).collect()
        };
        match feed {
            Feed::Zone(batch) => WorldUpdate::Zone {
                zone: batch.zone,
                tick: batch.tick,
                changes: Cow::Borrowed(&batch.changes),
                private: own(&batch.private),
            },
            Feed::End(end) => WorldUpdate::End {
                tick: end.meta.tick,
                timing: end.timing,
                private: own(&end.private),
            },
            Feed::Durable(tick) => WorldUpdate::Durable(*tick),
        }
    }
}

/// What a gateway says on behalf of one session, which is one login of one connection. An input or a
/// command travels in this form from the gateway to the zone that has the character.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SessionMessage {
    /// Asks to play a character.
    Join(Box<Login>),
    /// What a `Join` becomes inside the world once its token has been checked. No gateway sends it.
    Admitted {
        /// The stream to resume; `None` starts a new one.
        stream: Option<u64>,
    },
    /// Steers the character.
    Input(Input),
    /// Gives the character a command.
    Command(PlayerCommand),
    /// Acts on an account. Such a session sends nothing else, not even `Leave`.
    Account(Box<AuthRequest>),
    /// For the rooms. The world never sees it.
    Room(LobbyMessage),
    /// The session has ended.
    Leave,
}

/// A request to play a character, with the token that proves the right to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Login {
    /// The token's hash.
    pub token: TokenHash,
    /// Whether the gateway made this token, for a guest who may not exist yet.
    pub is_new: bool,
    /// What to call a character that has to be made.
    pub name: Option<String>,
    /// Which of an account's characters it wants.
    pub character: Option<String>,
    /// The very one, if it has played it before.
    pub id: Option<EntityId>,
    /// Whether this connection has been let in before. A token that expires does not end its play.
    pub is_repeat: bool,
    /// Where it comes from, unless that is loopback.
    pub address: Option<IpAddr>,
    /// The stream to resume; `None` starts a new one.
    pub stream: Option<u64>,
}

/// A player's command.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlayerCommand {
    /// Durable or volatile.
    pub delivery: Delivery,
    /// The game's command.
    pub command: Named,
    /// What the player had on screen.
    pub client_view: Box<ClientView>,
}

/// What a player had on screen, as its difference from the world's own history.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClientView {
    /// When the player's own character was drawn.
    pub at: Moment,
    /// When the others were drawn.
    pub seen: Moment,
    /// Who was on screen.
    pub shown: VisibleSet,
    /// Who was drawn somewhere other than where they were, and where, in order of id.
    pub drawn_elsewhere: Vec<(EntityId, IVec3)>,
}

/// The entities on a screen, in whichever form is shorter. Lists are in order of id.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum VisibleSet {
    /// These and no others.
    Only(Vec<EntityId>),
    /// Everyone within this many millimetres of the player, except these.
    Within(i32, Vec<EntityId>),
}
