//! Noticing that a player is away, and telling the others.

use std::time::Duration;

use zonecast_protocol::room::{FromRoom, Presence, Reason, Seat, ToRoom};

use super::LOADING;
use super::table::{Member, Table};

/// A client that pings at all says something at least every 2 s. Its gateway takes ten times as long
/// to give up on a connection that was cut without being closed.
const SILENCE: Duration = Duration::from_secs(3);
/// A room that runs later than this has been held up itself, with its players' messages unread.
const STALL: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Absence {
    /// It loses the seat at this time.
    Until(Duration),
    Gone(Reason),
}

fn message(seat: Seat, absence: Option<Absence>, now: Duration) -> FromRoom {
    let presence = match absence {
        None => Presence::Here,
        Some(Absence::Until(at)) => {
            Presence::Away { ms: at.saturating_sub(now).as_millis() as u32 }
        }
        Some(Absence::Gone(reason)) => Presence::Gone { reason },
    };
    FromRoom::Presence(seat, presence)
}

impl Member {
    pub fn heard(&mut self, message: &ToRoom, now: Duration) {
        if self.heard_at.is_some() || self.seat.is_some() && matches!(message, ToRoom::Ping(_)) {
            self.heard_at = Some(now);
        }
        if std::mem::take(&mut self.is_silent) {
            self.away_since = None;
            if self.joining.is_none() && (!self.is_playing || self.is_astray) {
                self.restart(Some(self.sent));
            }
        }
    }

    /// The room is `lateness` late in looking.
    pub fn check_silence(&mut self, lateness: Duration, now: Duration) {
        let (Some(heard_at), None) = (self.heard_at, self.away_since) else { return };
        if lateness > STALL {
            self.heard_at = Some(now);
        } else if now >= heard_at + SILENCE {
            (self.away_since, self.is_silent) = (Some(heard_at), true);
        }
    }

    /// When it loses its place, if it is away.
    pub fn deadline(&self, patience: Duration) -> Option<Duration> {
        // One who has never joined is still loading.
        Some(self.away_since? + if self.life == 0 { LOADING } else { patience })
    }
}

impl Table {
    /// Tells everyone of the players who have gone away or come back.
    pub fn announce_presence(&mut self, patience: Duration, now: Duration) {
        for index in 0..self.members.len() {
            let member = &self.members[index];
            // Players come before spectators.
            let Some(seat) = member.seat else { break };
            self.set_absence(seat, member.deadline(patience).map(Absence::Until), now);
        }
    }

    pub fn set_absence(&mut self, seat: Seat, absence: Option<Absence>, now: Duration) {
        if std::mem::replace(&mut self.absences[usize::from(seat)], absence) != absence {
            let message = message(seat, absence, now);
            (0..self.members.len()).for_each(|member| self.send(member, &message));
        }
    }

    /// Tells a member that has just been offered its place who is missing.
    pub fn tell_absences(&mut self, member: usize, now: Duration) {
        for (absence, seat) in self.absences.clone().into_iter().zip(0..) {
            if absence.is_some() {
                self.send(member, &message(seat, absence, now));
            }
        }
    }
}
