//! Who is in a room, and the way to tell them things.

use std::time::Duration;

use zonecast_protocol::room::{FromRoom, Reason, Seat};
use zonecast_protocol::{EntityId, Raw, Session};

use super::presence::Absence;
use super::{Effect, Report};

/// How many of a player's inputs or choices may make the rules panic before it loses its seat. Each
/// costs the server some work, but the first few may well be the game's fault.
const MAX_PANICS: u8 = 8;

/// A player or a spectator.
#[derive(Debug)]
pub(super) struct Member {
    pub id: EntityId,
    pub seat: Option<Seat>,
    pub session: Option<Session>,
    /// Until it has joined on its present login, and while it is silent.
    pub away_since: Option<Duration>,
    /// When it last spoke, if it is a player that has pinged on this login and so will go on.
    pub heard_at: Option<Duration>,
    pub is_silent: bool,
    /// How many of its inputs or choices have made the rules panic.
    panics: u8,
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
            heard_at: None,
            is_silent: false,
            panics: 0,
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

    pub fn envelope(&self, message: Raw) -> Option<Effect> {
        Some(Effect::Send(self.id, self.session?, message))
    }
}

#[derive(Debug)]
pub(super) struct Table {
    pub members: Vec<Member>,
    /// By seat, whether its player still has it.
    pub seated: Vec<bool>,
    /// Those who have left since the match last looked.
    pub departed: Vec<Seat>,
    /// By seat, what the members have been told.
    pub absences: Vec<Option<Absence>>,
    pub effects: Vec<Effect>,
}

impl Table {
    pub fn new(players: Vec<Member>) -> Table {
        let (seated, absences) = (vec![true; players.len()], vec![None; players.len()]);
        Table { members: players, seated, departed: Vec::new(), absences, effects: Vec::new() }
    }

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
        self.effects.extend(self.members[member].envelope(Raw::new(&message.encode())));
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
            self.effects.extend(member.envelope(message));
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
            self.set_absence(seat, Some(Absence::Gone(reason)), Duration::ZERO);
        }
    }

    /// Notes that a seat's input or choice made the rules panic, and was left out.
    pub fn blame(&mut self, seat: Seat, cause: &str) {
        self.effects.push(Effect::Report(Report::Panicked(cause.into())));
        let Some(index) = self.at(seat) else { return };
        let member = &mut self.members[index];
        member.panics += 1;
        if member.panics == 1 {
            let player = member.id.0;
            tracing::error!(seat, player, cause, "an input made the rules panic, and was left out");
        }
        if member.panics >= MAX_PANICS {
            self.remove(index, Reason::Removed);
        }
    }

    pub fn unseat(&mut self, seat: Seat, reason: Reason) {
        self.at(seat).into_iter().for_each(|member| self.remove(member, reason));
    }
}
