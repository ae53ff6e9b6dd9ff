//! One player or spectator of a room: its connection, how far it has been brought, and whether it is away.

use std::time::Duration;

use zonecast_protocol::room::{Seat, ToRoom};
use zonecast_protocol::{EntityId, Raw, SessionKey};

use super::RoomEffect;

/// How long players have to load.
pub(super) const LOADING: Duration = Duration::from_secs(30);
/// A client that pings at all says something at least every 2 s. Its gateway takes ten times as long
/// to give up on a connection that was cut without being closed.
const SILENCE: Duration = Duration::from_secs(3);
/// A room that runs later than this has been held up itself, with its players' messages unread.
const STALL: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub(super) struct RoomMember {
    pub id: EntityId,
    pub seat: Option<Seat>,
    pub session: Option<SessionKey>,
    /// Until it has joined on its present login, and while it is silent.
    pub away_since: Option<Duration>,
    /// When it last spoke, if it is a player that has pinged on this login and so will go on.
    pub active_at: Option<Duration>,
    pub is_silent: bool,
    /// How many of its inputs or choices have made the rules panic.
    pub panics: u8,
    /// Set while it waits for a start, to the last frame that it has.
    pub joining: Option<Option<u32>>,
    /// Whether it has had its start, and is sent all that follows.
    pub is_playing: bool,
    pub predicts: bool,
    /// Whether its state is known to be wrong, so that its next start has to replace it.
    pub is_desynced: bool,
    /// How many starts it has had. Checksums from before the last no longer count.
    pub life: u32,
    /// It gets no other start before this.
    pub start_at: Duration,
    /// The last frame that it was sent.
    pub sent: u32,
}

impl RoomMember {
    pub fn new(id: EntityId, seat: Option<Seat>, now: Duration) -> RoomMember {
        RoomMember {
            id,
            seat,
            session: None,
            away_since: Some(now),
            active_at: None,
            is_silent: false,
            panics: 0,
            joining: None,
            is_playing: false,
            predicts: false,
            is_desynced: false,
            life: 0,
            start_at: now,
            sent: 0,
        }
    }

    /// Has it wait for another start.
    pub fn restart(&mut self, have: Option<u32>) {
        (self.joining, self.is_playing) = (Some(have), false);
    }

    pub fn send_effect(&self, message: Raw) -> Option<RoomEffect> {
        Some(RoomEffect::Send(self.id, self.session?, message))
    }

    pub fn record_activity(&mut self, message: &ToRoom, now: Duration) {
        if self.active_at.is_some() || self.seat.is_some() && matches!(message, ToRoom::Ping(_)) {
            self.active_at = Some(now);
        }
        if std::mem::take(&mut self.is_silent) {
            self.away_since = None;
            if self.joining.is_none() && (!self.is_playing || self.is_desynced) {
                self.restart(Some(self.sent));
            }
        }
    }

    /// The room is `lateness` late in looking.
    pub fn check_silence(&mut self, lateness: Duration, now: Duration) {
        let (Some(active_at), None) = (self.active_at, self.away_since) else { return };
        if lateness > STALL {
            self.active_at = Some(now);
        } else if now >= active_at + SILENCE {
            (self.away_since, self.is_silent) = (Some(active_at), true);
        }
    }

    /// When it loses its place, if it is away.
    pub fn deadline(&self, patience: Duration) -> Option<Duration> {
        // One who has never joined is still loading.
        Some(self.away_since? + if self.life == 0 { LOADING } else { patience })
    }
}
