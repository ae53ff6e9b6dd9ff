//! The router's state for one login or account request: its recent messages, the updates that wait
//! for it, and its timeout.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use zonecast_protocol::changes::Private;
use zonecast_protocol::cluster::ClusterNodeId;
use zonecast_protocol::downstream::Own;
use zonecast_protocol::link::SessionMessage;
use zonecast_protocol::room::LobbyMessage;
use zonecast_protocol::{EntityId, SessionId, Tick};

use super::character_tracker::CharacterTracker;
use super::entity_owners::EntityOwners;
use super::tick_merger::TickMerger;
use super::wait_for_disk::UnsavedUpdates;

/// How long a character may go unfound, after its login was sent or between two worlds. It may be in a
/// dead world's zone until that is taken over, and asking more often would only load a slow one.
pub(super) const LOCATE_TIMEOUT: Duration = Duration::from_secs(3);
/// How long an answer may still take once the world that was asked no longer has the global shard.
pub(super) const GRACE: Duration = Duration::from_millis(500);
/// An account request may queue for its password to be checked, and cannot be tried again. But nobody says when
/// its client has gone, so it cannot wait for ever.
pub(super) const AUTH_REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
/// How many inputs and commands are kept for the next world: a few seconds of a busy client's.
pub(super) const RECENT: usize = 256;
/// The most updates that may wait for an earlier hop's or for the disk. Past it, the session restarts.
pub(super) const MAX_HELD: usize = 4096;

#[derive(Default)]
pub(super) struct RoutedSession {
    pub is_auth_request: bool,
    pub character: Option<EntityId>,
    /// What it last told the rooms of its welcome.
    pub logged_in: Option<LobbyMessage>,
    /// The world that last offered it a room.
    pub match_host: Option<ClusterNodeId>,
    pub tracker: CharacterTracker,
    /// The world that its login or account request went to, until any world answers.
    asked: Option<ClusterNodeId>,
    /// When it restarts, unless it gets further.
    deadline: Option<Duration>,
    /// Its last inputs and commands, and the number of the newest.
    recent: VecDeque<SessionMessage>,
    numbered: u64,
    unsaved: UnsavedUpdates,
    /// The body's latest state, if its worker has not had it.
    own: Option<Box<Own>>,
    /// Whether its worker has had any, and so can make a welcome.
    has_body: bool,
}

impl RoutedSession {
    pub fn new(is_auth_request: bool, now: Duration) -> RoutedSession {
        let deadline = is_auth_request.then_some(now + AUTH_REQUEST_TIMEOUT);
        RoutedSession { is_auth_request, deadline, ..RoutedSession::default() }
    }

    /// Its login or account request has gone to this world.
    pub fn sent(&mut self, global_shard: ClusterNodeId, now: Duration) {
        self.asked = Some(global_shard);
        self.deadline.get_or_insert(now + LOCATE_TIMEOUT);
    }

    /// This world no longer has the global shard, and may have dropped what it was asked.
    pub fn shorten_deadline(&mut self, node: ClusterNodeId, now: Duration) {
        if self.asked == Some(node) {
            self.deadline = self.deadline.min(Some(now + GRACE));
        }
    }

    /// Puts off its deadline while all is well.
    pub fn extend_deadline(&mut self, owners: &EntityOwners, now: Duration) {
        if self.tracker.is_settled() && self.character.is_some_and(|id| owners.is_present(id)) {
            self.deadline = Some(now + LOCATE_TIMEOUT);
        }
    }

    pub fn is_overdue(&self, now: Duration) -> bool {
        self.deadline.is_some_and(|deadline| now > deadline)
    }

    pub fn is_overwhelmed(&self) -> bool {
        self.tracker.buffered() + self.unsaved.len() > MAX_HELD
    }

    /// Whether it cannot go on without a world, whose disk had come as far as `durable`.
    pub fn is_cut_off_from(&self, node: ClusterNodeId, durable: Option<Tick>) -> bool {
        let newest = self.unsaved.newest_from(node).max(self.tracker.newest_for_disk(node));
        newest > durable || self.tracker.depends_on(node) && !self.is_auth_request
    }

    /// Keeps an input or a command, and returns its number.
    pub fn number(&mut self, message: SessionMessage) -> u64 {
        if self.recent.len() == RECENT {
            self.recent.pop_front();
        }
        self.recent.push_back(message);
        self.numbered += 1;
        self.numbered
    }

    /// Those after the number `taken`, unless some are no longer kept.
    pub fn requests_after(
        &self,
        taken: u64,
    ) -> Option<impl Iterator<Item = (u64, SessionMessage)>> {
        let missed = usize::try_from(self.numbered.checked_sub(taken)?).ok()?;
        let first = self.recent.len().checked_sub(missed)?;
        Some((taken + 1..).zip(self.recent.range(first..).cloned()))
    }

    /// Gives the next merged tick as many of its updates as are in order.
    pub fn forward_updates(&mut self, id: SessionId, merger: &mut TickMerger, now: Duration) {
        while let Some((source, update)) = self.tracker.next() {
            match update {
                Private::Located { .. } | Private::HandedOff(_) => {
                    (self.asked, self.deadline) = (None, Some(now + LOCATE_TIMEOUT));
                    continue;
                }
                Private::Own(own) => {
                    self.own = Some(own);
                    continue;
                }
                Private::Profile { .. } => {
                    (self.asked, self.deadline) = (None, Some(now + AUTH_REQUEST_TIMEOUT));
                }
                Private::Attached { id, .. } => _ = self.character.get_or_insert(id),
                _ => {}
            }
            if update.waits_for_disk() {
                self.unsaved.push(merger.merged(), source);
            }
            merger.push_private(id, update);
        }
    }

    /// Adds what it has waited for to the tick that is about to end. Returns whether any had waited for
    /// the disk.
    pub fn release(
        &mut self,
        id: SessionId,
        durable: &BTreeMap<ClusterNodeId, Tick>,
        owners: &EntityOwners,
        merger: &mut TickMerger,
    ) -> bool {
        if let Some(character) = self.character {
            // A client reads motion against its body's position, which must not run ahead of its view.
            if let Some(own) = self.own.take_if(|own| owners.has_followed(character, own.tick)) {
                merger.push_private(id, Private::Own(own));
                self.has_body = true;
            }
            // A welcome is made of both.
            if !(self.has_body && owners.is_shown(character)) {
                return false;
            }
        }
        let open = merger.open().expect("a tick is about to end");
        let saved = self.unsaved.release(durable, open);
        saved.map(|tick| merger.push_private(id, Private::Saved(tick))).is_some()
    }

    pub fn has_pending(&self) -> bool {
        self.own.is_some() || self.unsaved.len() > 0
    }
}
