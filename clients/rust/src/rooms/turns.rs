//! Playing a turn-based match.

use std::time::Duration;

use serde::Serialize;
use zonecast_protocol::Raw;
use zonecast_protocol::room::{FromRoom, Seat, ToRoom};

use super::channel::RoomChannel;
use super::inputs::encode;
use crate::{Ending, Error, Session, Value};

/// Something that has happened in a [`TurnMatch`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TurnEvent {
    /// A turn is open. It comes again after a lost connection.
    #[non_exhaustive]
    Turn {
        /// The first is 1.
        number: u32,
        /// The game's `View` for this seat.
        view: Value,
        /// Those who have yet to choose.
        choosing: Vec<Seat>,
        /// How long they have.
        time_left: Duration,
    },
    /// A seat has chosen.
    Chosen(Seat),
    /// This player's choice is not allowed, for this reason. It may choose again.
    Refused(String),
    /// One or more turns have been resolved. Show it, and then call [`TurnMatch::played`].
    #[non_exhaustive]
    Log {
        /// The last of them.
        turn: u32,
        /// A list of the game's `Event`.
        events: Value,
        /// The `View` after them.
        view: Value,
    },
    /// It is over.
    End(Ending),
}

/// One player's or spectator's side of a turn-based match. It rejoins by itself after a lost connection.
#[derive(Debug)]
pub struct TurnMatch {
    channel: RoomChannel,
    turn: u32,
    /// Kept until the room has it.
    choice: Option<Raw>,
    /// The last turn whose log has come.
    log_turn: u32,
    is_log_played: bool,
}

impl TurnMatch {
    /// Joins the session's open room. The first [`TurnMatch::poll`] tells it that this player has loaded.
    ///
    /// # Errors
    /// [`Error::Unsendable`] if no turn-based room is open.
    pub fn join(session: &mut Session) -> Result<TurnMatch, Error> {
        let channel = RoomChannel::open(session, true)?;
        Ok(TurnMatch { channel, turn: 0, choice: None, log_turn: 0, is_log_played: false })
    }

    /// This player's seat; `None` for a spectator.
    pub fn seat(&self) -> Option<Seat> {
        self.channel.offer.seat
    }

    /// The next thing that has happened.
    pub fn poll(&mut self, session: &mut Session) -> Option<TurnEvent> {
        loop {
            match self.channel.read()?.1 {
                FromRoom::Offer(offer) => {
                    let join = ToRoom::Join { id: offer.id, have: None, predicts: false };
                    self.channel.send(session, &join);
                }
                FromRoom::Turn(turn) => {
                    let is_same = std::mem::replace(&mut self.turn, turn.number) == turn.number;
                    self.choice = self.choice.take().filter(|_| is_same);
                    self.send_choice(session);
                    return Some(TurnEvent::Turn {
                        number: turn.number,
                        view: Value(turn.view),
                        choosing: turn.choosing,
                        time_left: Duration::from_millis(turn.ms.into()),
                    });
                }
                FromRoom::Chosen(seat) => return Some(TurnEvent::Chosen(seat)),
                FromRoom::Refused(reason) => {
                    self.choice = None;
                    return Some(TurnEvent::Refused(reason));
                }
                FromRoom::Log { turn, events, view } if turn != self.log_turn => {
                    (self.log_turn, self.is_log_played) = (turn, false);
                    return Some(TurnEvent::Log { turn, events: Value(events), view: Value(view) });
                }
                FromRoom::Log { .. } if self.is_log_played => self.played(session),
                FromRoom::End(ending) => return Some(TurnEvent::End(ending.into())),
                _ => {}
            }
        }
    }

    /// Chooses for the open turn. The first choice that the room accepts stands.
    ///
    /// # Errors
    /// [`Error::Unsendable`] if it is over 1 KiB.
    pub fn choose(&mut self, session: &mut Session, choice: &impl Serialize) -> Result<(), Error> {
        self.choice = Some(encode(choice)?);
        self.send_choice(session);
        Ok(())
    }

    fn send_choice(&self, session: &mut Session) {
        if let Some(choice) = self.choice.clone() {
            self.channel.send(session, &ToRoom::Choose(self.turn, choice));
        }
    }

    /// Tells the room that the last log has been shown.
    pub fn played(&mut self, session: &mut Session) {
        self.is_log_played = true;
        self.channel.send(session, &ToRoom::Played(self.log_turn));
    }
}
