//! The interface between a room and its way of playing, which is either lockstep or turns.

use std::time::Duration;

use zonecast_protocol::Raw;
use zonecast_protocol::room::recording::Recording;
use zonecast_protocol::room::{FromRoom, Reason, Seat, ToRoom};

use super::roster::Roster;

/// A match's result, or why it has none.
pub(super) type MatchResult = Result<Raw, Reason>;

/// A way of playing, once everyone has loaded.
pub(super) trait Mode: Send {
    /// Brings a member who has joined up to date.
    fn start(&mut self, roster: &mut Roster, member: usize, have: Option<u32>, now: Duration);
    fn apply_message(&mut self, roster: &mut Roster, seat: Seat, message: ToRoom, now: Duration);
    /// Does what is due. It sends nothing that would tell the result.
    fn advance(&mut self, roster: &mut Roster, now: Duration) -> Option<MatchResult>;
    /// Sends what `advance` has made.
    fn publish(&mut self, roster: &mut Roster, is_last: bool);
    /// When it next has something to do, other than time someone out.
    fn due(&self) -> Option<Duration>;
    /// What tells a seat the last of a match that has ended, whatever it has missed.
    fn final_message(&self, _seat: Option<Seat>) -> Option<FromRoom> {
        None
    }
    fn awaits_desync_states(&self) -> bool {
        false
    }
    fn record(&self, recording: &mut Recording);
}
