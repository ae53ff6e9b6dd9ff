//! What goes into a room, and what comes out of it.

use zonecast_protocol::room::recording::Recording;
use zonecast_protocol::room::{MatchEnding, Reason, ToRoom};
use zonecast_protocol::saved::EnvelopeId;
use zonecast_protocol::{EntityId, Raw, SessionKey};

/// What the lobby tells a room about one character.
#[derive(Debug)]
pub(crate) enum RoomInput {
    /// It is to be a spectator.
    Watch,
    /// It is on this login, or on none.
    SessionChanged(Option<SessionKey>),
    Message(ToRoom),
    Leave,
}

#[derive(Debug)]
pub(crate) enum RoomEffect {
    Send(EntityId, SessionKey, Raw),
    Report(RoomReport),
}

/// What a room tells the lobby.
#[derive(Debug)]
pub(crate) enum RoomReport {
    Released(EntityId, Reason),
    Panicked(String),
    Decided(Box<Decision>),
    /// The room's last report. A match that never started has no recording.
    Closed(Option<Box<Recording>>),
}

#[derive(Debug)]
pub(crate) struct Decision {
    pub results: Vec<(EnvelopeId, Option<Raw>)>,
    pub ending: MatchEnding,
    /// The last frames, which give the result away and so wait for the disk too.
    pub final_frames: Vec<(EntityId, SessionKey, Raw)>,
    /// What each member is to get before the ending, on whichever login it has by then.
    pub final_messages: Vec<(EntityId, Raw)>,
    /// The players' copy of the recording.
    pub copy: Option<Vec<u8>>,
}

impl Decision {
    pub fn final_message(&self, member: EntityId) -> Option<&Raw> {
        self.final_messages.iter().find(|(to, _)| *to == member).map(|(_, message)| message)
    }
}
