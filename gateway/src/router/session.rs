//! One login or account request: what it has asked, what it is owed, and when to give up on it.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use zonecast_protocol::changes::Private;
use zonecast_protocol::cluster::NodeId;
use zonecast_protocol::downstream::Own;
use zonecast_protocol::link::SessionMessage;
use zonecast_protocol::room::LobbyMessage;
use zonecast_protocol::{EntityId, SessionId, Tick};

use super::journey::Journey;
use super::merge::Merge;
use super::roster::Roster;
use super::unsaved::Unsaved;

/// How long a character may go unfound, after its login was sent or between two worlds. It may be in a
/// dead world's zone until that is taken over, and asking more often would only load a slow one.
pub(super) const PATIENCE: Duration = Duration::from_secs(3);
/// How long an answer may still take once the world that was asked no longer has the global shard.
pub(super) const GRACE: Duration = Duration::from_millis(500);
/// An account request may queue for its password to be checked, and cannot be tried again. But nobody says when
/// its client has gone, so it cannot wait for ever.
pub(super) const AUTH_REQUEST_PATIENCE: Duration = Duration::from_secs(30);
/// How many inputs and commands are kept for the next world: a few seconds of a busy client's.
pub(super) const RECENT: usize = 256;
/// The most news that may wait for an earlier hop's or for the disk. Past it, the session restarts.
pub(super) const MAX_HELD: usize = 4096;

#[derive(Default)]
pub(super) struct Session {
    pub is_auth_request: bool,
    pub character: Option<EntityId>,
    /// What it last told the rooms of its welcome.
    pub arrival: Option<LobbyMessage>,
    pub journey: Journey,
    /// The world that its login or account request went to, until any world answers.
    asked: Option<NodeId>,
    /// When it restarts, unless it gets further.
    deadline: Option<Duration>,
    /// Its last inputs and commands, and the number of the newest.
    recent: VecDeque<SessionMessage>,
    numbered: u64,
    unsaved: Unsaved,
    /// The body's latest state, if its worker has not had it.
    own: Option<Own>,
    /// Whether its worker has had any, and so can make a welcome.
    has_body: bool,
}

impl Session {
    pub fn new(is_auth_request: bool, now: Duration) -> Session {
        let deadline = is_auth_request.then_some(now + AUTH_REQUEST_PATIENCE);
        Session { is_auth_request, deadline, ..Session::default() }
    }

    /// Its login or account request has gone to this world.
    pub fn sent(&mut self, global_shard: NodeId, now: Duration) {
        self.asked = Some(global_shard);
        self.deadline.get_or_insert(now + PATIENCE);
    }

    /// This world no longer has the global shard, and may have dropped what it was asked.
    pub fn doubt(&mut self, node: NodeId, now: Duration) {
        if self.asked == Some(node) {
            self.deadline = self.deadline.min(Some(now + GRACE));
        }
    }

    /// Puts off its deadline while all is well.
    pub fn review(&mut self, roster: &Roster, now: Duration) {
        if self.journey.is_settled() && self.character.is_some_and(|id| roster.is_resident(id)) {
            self.deadline = Some(now + PATIENCE);
        }
    }

    pub fn is_overdue(&self, now: Duration) -> bool {
        self.deadline.is_some_and(|deadline| now > deadline)
    }

    pub fn is_overwhelmed(&self) -> bool {
        self.journey.untold() + self.unsaved.len() > MAX_HELD
    }

    /// Whether it cannot go on without a world, whose disk had come as far as `durable`.
    pub fn is_cut_off_from(&self, node: NodeId, durable: Option<Tick>) -> bool {
        self.journey.depends_on(node) && !(self.is_auth_request && self.unsaved.newest() <= durable)
    }

    /// Keeps an input or a command, and returns its number.
    pub fn number(&mut self, action: SessionMessage) -> u64 {
        if self.recent.len() == RECENT {
            self.recent.pop_front();
        }
        self.recent.push_back(action);
        self.numbered += 1;
        self.numbered
    }

    /// Those after the number `heard`, unless some are no longer kept.
    pub fn requests_after(
        &self,
        heard: u64,
    ) -> Option<impl Iterator<Item = (u64, SessionMessage)>> {
        let unheard = usize::try_from(self.numbered.checked_sub(heard)?).ok()?;
        let first = self.recent.len().checked_sub(unheard)?;
        Some((heard + 1..).zip(self.recent.range(first..).cloned()))
    }

    /// Gives the next merged tick as much of its news as is in order.
    pub fn pass_on(&mut self, id: SessionId, merge: &mut Merge, now: Duration) {
        while let Some((source, news)) = self.journey.next() {
            match news {
                Private::Located { .. } | Private::Abroad(_) => {
                    (self.asked, self.deadline) = (None, Some(now + PATIENCE));
                    continue;
                }
                Private::Own(own) => {
                    self.own = Some(own);
                    continue;
                }
                Private::Profile { .. } => {
                    (self.asked, self.deadline) = (None, Some(now + AUTH_REQUEST_PATIENCE));
                }
                Private::Attached { id, .. } => _ = self.character.get_or_insert(id),
                _ => {}
            }
            if news.waits_for_disk() {
                self.unsaved.push(merge.merged(), source);
            }
            merge.tell(id, news);
        }
    }

    /// Adds what it has waited for to the tick that is about to end. Returns whether any had waited for
    /// the disk.
    pub fn release(
        &mut self,
        id: SessionId,
        durable: &BTreeMap<NodeId, Tick>,
        roster: &Roster,
        merge: &mut Merge,
    ) -> bool {
        if let Some(character) = self.character {
            // A client reads motion against its body's position, which must not run ahead of its view.
            if let Some(own) = self.own.take_if(|own| roster.has_followed(character, own.tick)) {
                merge.tell(id, Private::Own(own));
                self.has_body = true;
            }
            // A welcome is made of both.
            if !(self.has_body && roster.is_shown(character)) {
                return false;
            }
        }
        let open = merge.open().expect("a tick is about to end");
        let saved = self.unsaved.release(durable, self.journey.hop(), open);
        saved.map(|tick| merge.tell(id, Private::Saved(tick))).is_some()
    }

    pub fn is_owed(&self) -> bool {
        self.own.is_some() || self.unsaved.len() > 0
    }
}
