//! A character's request for a match. It is saved as a ticket until it is answered, which is what makes a
//! match pay exactly once.

use serde::{Deserialize, Serialize};

use super::MatchEnding;
use crate::saved::{Envelope, EnvelopeId, MailDetails, MailStage, Topic};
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
    /// Not a game's request, but a step in hosting the booking that had this id.
    Hosting(EnvelopeId, HostingStep),
}

/// What matchmaking and the host of a match tell each other about one booking. In a cluster each is saved as a
/// ticket, so it arrives once, whichever worlds have the two by then.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HostingStep {
    /// For a host: seat this player. A match's tickets are saved together, in order of seat, and stay
    /// until it ends.
    Play {
        /// The booking of the first seat, which tells one match's tickets from another's.
        first: EnvelopeId,
        /// How many tickets the match has.
        seats: usize,
        /// Set by the world that has the host, as it takes the ticket. Until then no match has begun, and so
        /// none is lost if the host moves.
        is_taken: bool,
    },
    /// For a host: let it watch this player's match. The ticket stays for as long as it does.
    Watch(EntityId),
    /// For a host: it leaves.
    Leave,
    /// Matchmaking's own note of where the character is, until it is released.
    Hosted {
        /// One of the [`MATCH_HOSTS`](crate::cluster::MATCH_HOSTS).
        host: u16,
        /// Whether it has a seat there.
        is_player: bool,
    },
    /// For matchmaking: it is in the match no longer. There is no ending if its host was lost, or had no
    /// place for it.
    Released(Option<Box<LastMessages>>),
}

/// What a client is sent when its part in a match is over.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LastMessages {
    /// What comes before the ending.
    pub final_message: Option<Raw>,
    /// The ending.
    pub ending: MatchEnding,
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

impl BookingTicket {
    /// One that holds only a step in hosting a booking.
    pub fn hosting(booking: EnvelopeId, step: HostingStep) -> BookingTicket {
        let ask = BookingRequest::Hosting(booking, step);
        BookingTicket { room: String::new(), ask, entry: Raw::nil(), otherwise: None }
    }

    /// As it is saved for a host of matches, or with no `match_host`, for matchmaking.
    pub fn to_envelope(&self, character: EntityId, match_host: Option<u16>) -> Envelope {
        let details = match_host.map(|_| MailDetails { match_host, ..Default::default() }.into());
        let (outside, mail) = (EntityId(0), Raw::of(self));
        Envelope {
            details,
            ..Envelope::new(character, outside, MailStage::Outward, Topic::Room, mail)
        }
    }
}

/// What the lobby of a cluster's world changes in one commit. None of it happens unless the world still has
/// every ticket that it names, since they may have gone with their lease.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TicketUpdate {
    /// Tickets that are deleted with no mail.
    pub removed: Vec<EnvelopeId>,
    /// New tickets. They come before the answers' mail, which may cause new bookings.
    pub added: Vec<Envelope>,
    /// Tickets that are answered: each with mail, or as having no result.
    pub answers: Vec<(EnvelopeId, Option<Raw>)>,
}
