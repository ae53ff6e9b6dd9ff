//! Matchmaking. A pool is the players who wait for one match: either a queue's bracket, or a host with its
//! guests.

use std::sync::Arc;
use std::time::Duration;

use zonecast_protocol::room::{Cause, Invitation, MatchPlayer};
use zonecast_protocol::saved::EnvelopeId;
use zonecast_protocol::{EntityId, Raw};

use crate::game::kind::RoomSpec;

const INVITATION: Duration = Duration::from_secs(30);
const LONGEST_QUEUE: Duration = Duration::from_mins(5);
/// How long a player who waits may be disconnected.
const ABSENCE: Duration = Duration::from_secs(10);

/// Names a pool, among those for one kind of room.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum PoolId {
    Queue(u32),
    Host(EntityId),
}

#[derive(Debug)]
pub(super) struct WaitingPlayer {
    pub ticket: EnvelopeId,
    pub player: MatchPlayer,
    /// Its mail if there is no result.
    pub otherwise: Option<Raw>,
    since: Duration,
    seen_at: Duration,
}

/// The matches that a pool has made, and the players for whom it has given up.
#[derive(Debug)]
pub(super) struct PoolOutcome {
    pub matches: Vec<Vec<WaitingPlayer>>,
    pub turned_away: Vec<(WaitingPlayer, Cause)>,
}

pub(super) struct Pool {
    pub kind: Arc<RoomSpec>,
    pool_id: PoolId,
    opened: Duration,
    /// In order of arrival.
    waiting: Vec<WaitingPlayer>,
    /// Guests who have yet to answer.
    pub invited: Vec<EntityId>,
    /// What the others are told if too few come.
    cause_if_too_few: Cause,
}

impl Pool {
    pub fn new(
        kind: Arc<RoomSpec>,
        pool_id: PoolId,
        invited: Vec<EntityId>,
        now: Duration,
    ) -> Pool {
        let (waiting, cause_if_too_few) = (Vec::new(), Cause::Unanswered);
        Pool { kind, pool_id, opened: now, waiting, invited, cause_if_too_few }
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    pub fn invitation(&self, now: Duration) -> Option<Invitation> {
        let PoolId::Host(host) = self.pool_id else { return None };
        let left = (self.opened + INVITATION).saturating_sub(now);
        Some(Invitation::new(self.kind.name.clone(), host, left.as_millis() as u32))
    }

    pub fn add(
        &mut self,
        ticket: EnvelopeId,
        player: MatchPlayer,
        otherwise: Option<Raw>,
        now: Duration,
    ) {
        self.invited.retain(|guest| *guest != player.id);
        self.waiting.push(WaitingPlayer { ticket, player, otherwise, since: now, seen_at: now });
    }

    /// Stops waiting for a guest, and says whether it was invited.
    pub fn drop_guest(&mut self, guest: EntityId, cause: Cause) -> bool {
        let was_invited = self.invited.extract_if(.., |it| *it == guest).count() > 0;
        if was_invited {
            self.cause_if_too_few = cause;
        }
        was_invited
    }

    pub fn remove(&mut self, id: EntityId) -> Option<WaitingPlayer> {
        self.waiting.extract_if(.., |waiter| waiter.player.id == id).next()
    }

    /// Without `may_start`, there is nowhere to run a match just now, and those who have one wait.
    pub fn find_matches(
        &mut self,
        may_start: bool,
        is_here: impl Fn(EntityId) -> bool,
        now: Duration,
    ) -> PoolOutcome {
        let is_here = |waiter: &WaitingPlayer| is_here(waiter.player.id);
        self.waiting.iter_mut().filter(|it| is_here(it)).for_each(|it| it.seen_at = now);
        let gives_up =
            |it: &mut WaitingPlayer| now >= (it.seen_at + ABSENCE).min(it.since + LONGEST_QUEUE);
        let with_cause = |it: WaitingPlayer| match now >= it.seen_at + ABSENCE {
            true => (it, Cause::Disconnected),
            false => (it, Cause::Unanswered),
        };
        let turned_away = self.waiting.extract_if(.., gives_up).map(with_cause).collect();
        let mut outcome = PoolOutcome { matches: Vec::new(), turned_away };
        let RoomSpec { fewest, most, gather, .. } = *self.kind;
        if let PoolId::Host(host) = self.pool_id {
            let has_host = self.waiting.first().is_some_and(|it| it.player.id == host);
            let is_due = !has_host
                || self.invited.is_empty()
                || self.waiting.len() >= most
                || now >= self.opened + INVITATION;
            let is_enough = has_host && self.waiting.len() >= fewest;
            if is_due && (may_start || !is_enough) {
                if is_enough {
                    outcome
                        .matches
                        .push(self.waiting.drain(..most.min(self.waiting.len())).collect());
                }
                let cause =
                    if has_host && !is_enough { self.cause_if_too_few } else { Cause::Withdrawn };
                outcome.turned_away.extend(self.waiting.drain(..).map(|it| (it, cause)));
            }
            return outcome;
        }
        loop {
            let ready: Vec<_> = self.waiting.iter().filter(|it| is_here(it)).take(most).collect();
            if !may_start
                || ready.len() < most
                    && (ready.len() < fewest || now.saturating_sub(ready[0].since) < gather)
            {
                return outcome;
            }
            let seated = self.waiting.extract_if(.., |it| is_here(it)).take(most);
            outcome.matches.push(seated.collect());
        }
    }
}
