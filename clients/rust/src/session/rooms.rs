//! The methods about rooms that need no match: leaving, declining and fetching a recording.

use std::time::Duration;

use zonecast_protocol::EntityId;
use zonecast_protocol::room::ToRoom;

use super::{Phase, Session};
use crate::Room;

/// Rooms. It is the game's rules that put a player in one.
impl Session {
    /// The room that this player waits for, is in, or was last in. [`Event::Room`](crate::Event::Room)
    /// tells when that changes.
    pub fn room(&self) -> Option<&Room> {
        self.room_client.room.as_ref()
    }

    /// Stops waiting, playing or watching.
    pub fn leave_room(&mut self) {
        self.room_client.room.iter_mut().for_each(|room| room.is_leaving = true);
        self.send_to_rooms(&ToRoom::Leave);
    }

    /// Turns down the invitation of `host`, so that its match need not wait.
    pub fn decline(&mut self, host: EntityId) {
        self.send_to_rooms(&ToRoom::Decline(host));
    }

    /// Asks for the file of the match that has just ended, for [`Room::recording`]. The server keeps
    /// it for ten minutes, and sends it three times at most.
    pub fn fetch_recording(&mut self) {
        if let Some(id) = self.room().and_then(Room::id) {
            self.send_to_rooms(&ToRoom::Recording(id.into()));
        }
    }

    pub(crate) fn send_to_rooms(&mut self, message: &ToRoom) {
        if self.phase == Phase::Welcomed {
            self.outbox.push(message.encode());
        }
    }

    pub(crate) fn now(&self) -> Duration {
        self.outbox.now
    }
}
