//! What the lobby is configured with, what goes into it, and what comes out.

use zonecast_protocol::changes::Feed;
use zonecast_protocol::room::recording::Recording;
use zonecast_protocol::room::{LobbyMessage, TicketUpdate};
use zonecast_protocol::saved::EnvelopeId;
use zonecast_protocol::{EntityId, GatewayId, Raw, SessionKey};

use crate::RoomKind;

/// What a world's rooms are run with.
pub struct LobbyConfig {
    /// The game's name.
    pub game: String,
    /// Tells this executable from others.
    pub build: String,
    /// Which start of the world this is.
    pub epoch: u64,
    /// The game's kinds of room.
    pub rooms: Vec<RoomKind>,
    /// Makes a seed that nobody can guess.
    pub entropy: Box<dyn FnMut() -> [u32; 4] + Send>,
}

/// A message to the rooms, from the world or a gateway.
#[derive(Debug)]
pub enum LobbyInput {
    /// The world is one of a cluster. This comes first, if at all.
    JoinedCluster,
    /// What the world tells its observers.
    Feed(Feed),
    /// A message about one session.
    Message(SessionKey, LobbyMessage),
    /// A login has ended.
    SessionEnded(SessionKey),
    /// A gateway has gone, and its logins with it.
    GatewayLost(GatewayId),
}

/// Something for the rooms' host to do.
#[derive(Debug)]
pub enum Output {
    /// Send this message to a login's client.
    Send(SessionKey, Raw),
    /// Give the world these answers to tickets, all together.
    Results(Vec<(EnvelopeId, Option<Raw>)>),
    /// Give a cluster's world these changes to its tickets.
    Tickets(Box<TicketUpdate>),
    /// Give this character this mail, if it is online.
    Signal(EntityId, Raw),
    /// Keep this.
    Recorded(Box<Recording>),
    /// This many rooms are now open.
    Open(usize),
    /// A room's rules have panicked, with this message. It has been logged.
    Panicked(String),
}
