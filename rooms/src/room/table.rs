//! Who is in a room, and the way to tell them things.

use std::time::Duration;

use zonecast_protocol::room::{FromRoom, Reason, Seat};
use zonecast_protocol::{EntityId, Raw, Session};

use super::{Effect, Report};

/// A player or a spectator.
#[derive(Debug)]
pub(super) struct Member {
    pub id: EntityId,
    pub seat: Option<Seat>,
    pub session: Option<Session>,
    /// Until it has joined on its present login.
    pub away_since: Option<Duration>,
    /// Set while it waits for a start, to the last frame that it has.
    pub joining: Option<Option<u32>>,
    /// Whether it has had its start, and is sent all that follows.
    pub is_playing: bool,
    pub predicts: bool,
    /// Whether its state is known to be wrong, so that its next start has to replace it.
    pub is_astray: bool,
    /// How many starts it has had. Checksums from before the last no longer count.
    pub life: u32,
    /// It gets no other start before this.
    pub start_at: Duration,
    /// The last frame that it was sent.
    pub sent: u32,
}

impl Member {
    pub fn new(id: EntityId, seat: Option<Seat>, now: Duration) -> Member {
        Member {
            id,
            seat,
            session: None,
            away_since: Some(now),
            joining: None,
            is_playing: false,
            predicts: false,
            is_astray: false,
            life: 0,
            start_at: now,
            sent: 0,
        }
    }

    /// Has it wait for another start.
    pub fn restart(&mut self, have: Option<u32>) {
        (self.joining, self.is_playing) = (Some(have), false);
    }

    pub fn letter(&self, message: Raw) -> Option<Effect> {
        Some(Effect::Send(self.id, self.session?, message))
    }
}

#[derive(Debug, Default)]
pub(super) struct Table {
    pub members: Vec<Member>,
    /// By seat, whether its player still has it.
    pub seated: Vec<bool>,
    /// Those who have left since the match last looked.
    pub departed: Vec<Seat>,
    pub effects: Vec<Effect>,
}

impl Table {
    pub fn find(&self, id: EntityId) -> Option<usize> {
        self.members.iter().position(|member| member.id == id)
    }

    pub fn at(&self, seat: Seat) -> Option<usize> {
        self.members.iter().position(|member| member.seat == Some(seat))
    }

    /// The seats that are still taken.
    pub fn seats(&self) -> impl Iterator<Item = Seat> + '_ {
        (0..).zip(&self.seated).filter_map(|(seat, &is_taken)| is_taken.then_some(seat))
    }

    pub fn is_deserted(&self) -> bool {
        self.seats().next().is_none()
    }

    pub fn is_playing(&self, seat: Seat) -> bool {
        self.at(seat).is_some_and(|member| self.members[member].is_playing)
    }

    pub fn send(&mut self, member: usize, message: &FromRoom) {
        self.effects.extend(self.members[member].letter(Raw::new(&message.encode())));
    }

    pub fn send_to(&mut self, seat: Seat, message: &FromRoom) {
        self.at(seat).into_iter().for_each(|member| self.send(member, message));
    }

    /// Sends everyone who is playing or watching the message for their seat.
    pub fn tell_each(&mut self, message: impl Fn(Option<Seat>) -> FromRoom) {
        let mut for_spectators = None;
        for member in self.members.iter().filter(|member| member.is_playing) {
            let make = || Raw::new(&message(member.seat).encode());
            let message = match member.seat {
                Some(_) => make(),
                None => for_spectators.get_or_insert_with(make).clone(),
            };
            self.effects.extend(member.letter(message));
        }
    }

    /// Removes a member, and has the lobby tell it why.
    pub fn remove(&mut self, member: usize, reason: Reason) {
        self.effects.push(Effect::Report(Report::Released(self.members[member].id, reason)));
        self.vacate(member, reason);
    }

    pub fn vacate(&mut self, member: usize, reason: Reason) {
        let Member { id, seat, .. } = self.members.remove(member);
        if let Some(seat) = seat {
            tracing::debug!(player = id.0, seat, %reason, "a player has lost its seat");
            self.seated[usize::from(seat)] = false;
            self.departed.push(seat);
        }
    }

    pub fn unseat(&mut self, seat: Seat, reason: Reason) {
        self.at(seat).into_iter().for_each(|member| self.remove(member, reason));
    }
}
