//! How a match exchanges messages with its room, through the session's connection.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use zonecast_protocol::room::{FromRoom, MatchOffer, Pace, ToRoom};

use crate::session::room_client::UnreadMessages;
use crate::{Error, Session};

/// One match's messages. It outlasts the session's knowledge of that room, so none is lost to the next.
#[derive(Debug)]
pub(super) struct RoomChannel {
    pub offer: Box<MatchOffer>,
    unread: Arc<UnreadMessages>,
}

impl RoomChannel {
    /// Its first message is the offer.
    pub fn open(session: &mut Session, has_turns: bool) -> Result<RoomChannel, Error> {
        let room = session.room_client.room.as_mut().filter(|room| room.is_open());
        let room = room.ok_or_else(|| Error::unsendable("no room is open"))?;
        let offer = room.offer.clone().expect("it is open");
        if (offer.pace == Pace::Turns) != has_turns {
            let kind = if has_turns { "Match" } else { "TurnMatch" };
            let name = room.name();
            return Err(Error::Unsendable(format!("room `{name}` is played with a `{kind}`")));
        }
        let unread =
            Arc::new(Mutex::new([(Duration::ZERO, FromRoom::Offer(offer.clone()))].into()));
        room.reader = Arc::downgrade(&unread);
        Ok(RoomChannel { offer, unread })
    }

    /// The next message, and when it arrived.
    pub fn read(&self) -> Option<(Duration, FromRoom)> {
        self.unread.lock().expect("nothing panics while holding it").pop_front()
    }

    /// Does nothing once the room has ended, or another match has joined it.
    pub fn send(&self, session: &mut Session, message: &ToRoom) {
        let now = session.now();
        if let Some(room) = &mut session.room_client.room
            && room.is_open()
            && room.reader.as_ptr() == Arc::as_ptr(&self.unread)
        {
            room.sent_at = Some(now);
            session.send_to_rooms(message);
        }
    }
}
