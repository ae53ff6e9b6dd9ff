//! A room's members and seats. It queues messages for them, and tells them who is away.

use std::time::Duration;

use zonecast_protocol::room::{FromRoom, Presence, Reason, Seat};
use zonecast_protocol::{EntityId, Raw};

use super::member::RoomMember;
use super::{RoomEffect, RoomReport};

/// How many of a player's inputs or choices may make the rules panic before it loses its seat. Each
/// costs the server some work, but the first few may well be the game's fault.
const MAX_PANICS: u8 = 8;

#[derive(Debug)]
pub(super) struct Roster {
    pub members: Vec<RoomMember>,
    /// By seat, whether its player still has it.
    pub seated: Vec<bool>,
    /// Those who have left since the match last looked.
    pub departed: Vec<Seat>,
    /// By seat, what the members have been told.
    absences: Vec<Option<Absence>>,
    pub effects: Vec<RoomEffect>,
}

impl Roster {
    pub fn new(players: Vec<RoomMember>) -> Roster {
        let (seated, absences) = (vec![true; players.len()], vec![None; players.len()]);
        Roster { members: players, seated, departed: Vec::new(), absences, effects: Vec::new() }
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

    pub fn is_empty(&self) -> bool {
        self.seats().next().is_none()
    }

    pub fn is_playing(&self, seat: Seat) -> bool {
        self.at(seat).is_some_and(|member| self.members[member].is_playing)
    }

    pub fn send(&mut self, member: usize, message: &FromRoom) {
        self.effects.extend(self.members[member].send_effect(Raw::new(&message.encode())));
    }

    pub fn send_to(&mut self, seat: Seat, message: &FromRoom) {
        self.at(seat).into_iter().for_each(|member| self.send(member, message));
    }

    /// Sends everyone who is playing or watching the message for their seat.
    pub fn broadcast(&mut self, message: impl Fn(Option<Seat>) -> FromRoom) {
        let mut for_spectators = None;
        for member in self.members.iter().filter(|member| member.is_playing) {
            let make = || Raw::new(&message(member.seat).encode());
            let message = match member.seat {
                Some(_) => make(),
                None => for_spectators.get_or_insert_with(make).clone(),
            };
            self.effects.extend(member.send_effect(message));
        }
    }

    pub fn report(&mut self, report: RoomReport) {
        self.effects.push(RoomEffect::Report(report));
    }

    /// Removes a member, and has the lobby tell it why.
    pub fn remove(&mut self, member: usize, reason: Reason) {
        self.report(RoomReport::Released(self.members[member].id, reason));
        self.drop_member(member, reason);
    }

    pub fn drop_member(&mut self, member: usize, reason: Reason) {
        let RoomMember { id, seat, .. } = self.members.remove(member);
        if let Some(seat) = seat {
            tracing::debug!(player = id.0, seat, %reason, "a player has lost its seat");
            self.seated[usize::from(seat)] = false;
            self.departed.push(seat);
            self.set_absence(seat, Some(Absence::Gone(reason)), Duration::ZERO);
        }
    }

    /// Notes that a seat's input or choice made the rules panic, and was left out.
    pub fn record_panic(&mut self, seat: Seat, cause: &str) {
        self.report(RoomReport::Panicked(cause.into()));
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

    /// Tells everyone of the players who have gone away or come back.
    pub fn announce_presence(&mut self, patience: Duration, now: Duration) {
        for index in 0..self.members.len() {
            let member = &self.members[index];
            // Players come before spectators.
            let Some(seat) = member.seat else { break };
            self.set_absence(seat, member.deadline(patience).map(Absence::Until), now);
        }
    }

    fn set_absence(&mut self, seat: Seat, absence: Option<Absence>, now: Duration) {
        if std::mem::replace(&mut self.absences[usize::from(seat)], absence) != absence {
            let message = presence_message(seat, absence, now);
            (0..self.members.len()).for_each(|member| self.send(member, &message));
        }
    }

    /// Tells a member that has just been offered its place who is missing.
    pub fn send_absences(&mut self, member: usize, now: Duration) {
        for (absence, seat) in self.absences.clone().into_iter().zip(0..) {
            if absence.is_some() {
                self.send(member, &presence_message(seat, absence, now));
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Absence {
    /// It loses the seat at this time.
    Until(Duration),
    Gone(Reason),
}

fn presence_message(seat: Seat, absence: Option<Absence>, now: Duration) -> FromRoom {
    let presence = match absence {
        None => Presence::Here,
        Some(Absence::Until(at)) => {
            Presence::Away { ms: at.saturating_sub(now).as_millis() as u32 }
        }
        Some(Absence::Gone(reason)) => Presence::Gone { reason },
    };
    FromRoom::Presence(seat, presence)
}
