//! Everything that can enter a world, grouped by the part of the world that takes it. A world is a pure
//! function of these, so recording them is enough to replay it.

mod accounts;
mod cluster;

use std::sync::Arc;

use glam::IVec2;
use serde::{Deserialize, Serialize};
use zonecast_protocol::account::{AuthRequest, TokenHash};
use zonecast_protocol::cluster::{ClusterNodeId, StoreDelivery};
use zonecast_protocol::link::SessionMessage;
use zonecast_protocol::saved::{Envelope, EnvelopeId, Record};
use zonecast_protocol::{Close, EntityId, GatewayId, Named, Raw, SessionKey, ZoneKey};

use crate::characters::Ranked;
use zonecast_scripting::Script;

pub use self::accounts::{AccountTarget, Admission, Moderation, VerifiedSecrets};
pub(crate) use self::cluster::{Ghost, GlobalState, PeerSignal, ZoneStates};
pub use self::cluster::{LeasePlan, PeerUpdate};

/// One of the things that enter a world. They take effect, in order, on the next tick.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum WorldInput {
    /// What a gateway says on behalf of one of its sessions.
    Message(SessionKey, SessionMessage),
    /// For the accounts.
    Account(AccountInput),
    /// For sessions and their characters.
    Session(SessionInput),
    /// For the mail.
    Mail(MailInput),
    /// For the zones.
    Zone(ZoneInput),
    /// For the tick as a whole.
    Tick(TickInput),
    /// For a world in a cluster.
    Cluster(ClusterInput),
    /// An operator swaps the game's script for this one. The other worlds of a cluster follow.
    Swap(Script),
}

/// An input for the accounts. They turn it into [`SessionInput`]s, so it is never recorded.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum AccountInput {
    /// A request about an account, with the result of checking its password or JWT.
    Verified(SessionKey, Box<AuthRequest>, Result<Box<VerifiedSecrets>, Close>),
    /// An operator kicks, mutes, bans or deletes an account, or sets its password.
    Moderate(AccountTarget, Box<Moderation>),
}

/// An input about sessions and their characters. A [`TokenHash`] here is a character's key.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum SessionInput {
    /// A gateway has gone, and its sessions with it.
    GatewayLost(GatewayId),
    /// A session has sent more than there is room for, and the rest has been dropped.
    Overflowed(SessionKey),
    /// The accounts have accepted a login.
    Admit(SessionKey, Admission),
    /// The accounts end a character's sessions.
    Disconnect(TokenHash, Close),
    /// The accounts mute a character until this time.
    Mute(TokenHash, u64),
    /// The accounts send a character's player this event, unless it is offline.
    Notify(TokenHash, Named),
    /// The accounts delete a character.
    Delete(TokenHash),
    /// The store has read a character that an earlier tick's `loads` asked for.
    Loaded(Box<Record>),
    /// An operator moves a character, online or not.
    Move(EntityId, Box<Destination>),
    /// These are now the first places of each ranking.
    Leaders(Arc<[Vec<Ranked>]>),
    /// These are all the characters that are muted, and until when.
    Muted(Vec<(EntityId, u64)>),
}

/// Mail, or an answer to mail, from outside the world.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum MailInput {
    /// The game's mail for an entity.
    Send(EntityId, Raw),
    /// The same, but dropped unless it can be handled now.
    Signal(EntityId, Raw),
    /// The game's mail for an entity, whose answer a route waits for under this number.
    Ask(u64, EntityId, Raw),
    /// An outside service's answer to the request in this message.
    Answer(EnvelopeId, Raw),
    /// The rooms answer these tickets, all in one commit: each with mail, or as having no result.
    Results(Vec<(EnvelopeId, Option<Raw>)>),
    /// An operator replaces an undelivered message, or drops it.
    Settle(EnvelopeId, Option<Box<Envelope>>),
    /// In a cluster, the rooms pass tickets on or answer them, all in one commit.
    Tickets(Box<zonecast_protocol::room::TicketUpdate>),
}

/// An input for one zone or for all.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ZoneInput {
    /// There is a new observer, who needs every entity in full.
    PublishAll,
    /// A gateway has begun to watch these zones, and needs every entity there in full.
    Publish(Vec<ZoneKey>),
    /// An operator tells every player something.
    Announcement(String),
    /// Moves an entity that is in the world to a point of its map.
    Teleport(EntityId, IVec2),
    /// For tests: gives an entity that is in the world these fields.
    SetFields(EntityId, Arc<[Raw]>),
    /// For tests: spawns an entity of this kind, with these fields, at a point of this shared map.
    Spawn(String, Arc<[Raw]>, String, IVec2),
}

/// An input about time and saving.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum TickInput {
    /// The time of day, in seconds since 1970.
    Clock(u64),
    /// The last tick took too long, so the characters whose commands cost the most should wait.
    Overloaded,
    /// Someone waits for the next tick to reach the disk.
    Commit,
    /// The next tick is the last.
    Stop,
    /// A world that is behind its cluster skips this many ticks. It must be a tick's first input.
    Skip(u64),
}

/// An input that only a world in a cluster gets.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ClusterInput {
    /// The store has fetched the leases, entities and mail that have become this world's.
    Delivered(Box<StoreDelivery>),
    /// Who has which lease, and who should.
    Plan(Box<LeasePlan>),
    /// A link to another world has been made.
    PeerLinked(ClusterNodeId),
    /// Another world has sent its update for a tick.
    PeerUpdate(Box<PeerUpdate>),
    /// A gateway has linked to this world.
    GatewayLinked(GatewayId),
    /// A session's input or command, with its number.
    Numbered(u64, SessionKey, SessionMessage),
}

/// Where an operator sends a character. With neither field, that is a start of the first map.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Destination {
    /// A shared map. The default for a `position` is where the character is.
    pub map: Option<String>,
    /// The default is one of the map's starts.
    pub position: Option<IVec2>,
}
