//! How a match exchanges messages with its room, through the session's connection.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use zonecast_protocol::room::{FromRoom, Offer, Pace, ToRoom};

use crate::session::room_client::Unread;
use crate::{Error, Session};

/// One match's messages. It outlasts the session's knowledge of that room, so none is lost to the next.
#[derive(Debug)]
pub(super) struct RoomChannel {
    pub offer: Box<Offer>,
    unread: Arc<Unread>,
}

impl RoomChannel {
    /// Its first message is the offer.
    pub fn open(session: &mut Session, has_turns: bool) -> Result<RoomChannel, Error> {
        let room = session.room_client.room.as_mut().filter(|room| room.is_open());
        let room = room.ok_or_else(|| Error::Unsendable("no room is open".into()))?;
        let offer = room.offer.clone().expect("it is open");
        if (offer.pace == Pace::Turns) != has_turns {
            let kind = if has_turns { "Match" } else { "TurnMatch" };
            return Err(Error::Unsendable(format!(
                "room `{}` is played with a `{kind}`",
                room.name()
            )));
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

    pub fn is_current(&self, session: &Session) -> bool {
        session
            .room()
            .is_some_and(|room| room.is_open() && room.reader.as_ptr() == Arc::as_ptr(&self.unread))
    }

    pub fn send(&self, session: &mut Session, message: &ToRoom) {
        if self.is_current(session) {
            let now = session.now();
            session.room_client.room.iter_mut().for_each(|room| room.sent_at = Some(now));
            session.send_to_rooms(message);
        }
    }
}
