//! A character's request for a match. It is saved as a ticket until it is answered, which is what makes a
//! match pay exactly once.

use serde::{Deserialize, Serialize};

use crate::{EntityId, Raw};

/// What is asked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BookingRequest {
    /// To play whoever else waits in this bracket.
    Queue(u32),
    /// To play these characters, if they accept.
    Invite(Vec<EntityId>),
    /// To play the character who has invited it.
    Accept(EntityId),
    /// To watch the match that this character is in.
    Watch(EntityId),
    /// To leave whatever it waits for, plays or watches.
    Leave,
}

/// One request, as it is saved in a message.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BookingTicket {
    /// The kind of room. Empty for watching and leaving.
    pub room: String,
    /// What is asked.
    pub ask: BookingRequest,
    /// What the player brings to the match.
    pub entry: Raw,
    /// The game's mail for when there is no result, if the ticket could have had one.
    pub otherwise: Option<Raw>,
}
