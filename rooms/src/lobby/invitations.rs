//! Keeping both sides of an invitation told what has become of it.

use std::time::Duration;

use zonecast_protocol::EntityId;
use zonecast_protocol::room::{Cause, FromRoom};

use super::gathering::Venue;
use super::{Key, Lobby, Place};

impl Lobby {
    pub(super) fn is_invited(&self, guest: EntityId, kind: usize, host: EntityId) -> bool {
        let gathering = self.gatherings.get(&(kind, Venue::Host(host)));
        gathering.is_some_and(|it| it.invited.contains(&guest))
    }

    /// Tells a new gathering's guests of it. It does not wait for those who are in a match.
    pub(super) fn invite(&mut self, key: Key, now: Duration) {
        let gathering = self.gatherings.get_mut(&key).expect("its host has just been added");
        for guest in gathering.invited.clone() {
            if matches!(self.places.get(&guest), Some(Place::Playing(_))) {
                gathering.excuse(guest, Cause::Busy);
            }
        }
        let guests = gathering.invited.clone();
        if let Some(invitation) = gathering.invitation(now).map(FromRoom::Invited) {
            guests.into_iter().for_each(|guest| self.send(guest, &invitation));
        }
    }

    pub(super) fn uninvite(&mut self, (_, venue): Key, guest: EntityId) {
        if let Venue::Host(host) = venue {
            self.send(guest, &FromRoom::Uninvited(host));
        }
    }

    /// Has a gathering stop waiting for a guest.
    pub(super) fn excuse(&mut self, key: Key, guest: EntityId, cause: Cause, now: Duration) {
        if self.gatherings.get_mut(&key).is_some_and(|it| it.excuse(guest, cause)) {
            self.uninvite(key, guest);
            self.review(key, now);
        }
    }

    /// Ends the invitations of a player who has been given a seat.
    pub(super) fn excuse_everywhere(&mut self, guest: EntityId, now: Duration) {
        let inviting = self.gatherings.iter().filter(|(_, it)| it.invited.contains(&guest));
        for key in inviting.map(|(&key, _)| key).collect::<Vec<_>>() {
            self.excuse(key, guest, Cause::Busy, now);
        }
    }
}
