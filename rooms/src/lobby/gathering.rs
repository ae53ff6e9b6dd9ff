//! Queues and invitations: who waits for whom, and when they have a match.

use std::sync::Arc;
use std::time::Duration;

use zonecast_protocol::EntityId;
use zonecast_protocol::room::{Cause, Invitation, Player};
use zonecast_protocol::saved::EnvelopeId;

use crate::kind::Kind;

const INVITATION: Duration = Duration::from_secs(30);
const LONGEST_QUEUE: Duration = Duration::from_mins(5);
/// How long a player who waits may be disconnected.
const ABSENCE: Duration = Duration::from_secs(10);

/// Names a gathering, among those for one kind of room.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Venue {
    Queue(u32),
    Host(EntityId),
}

#[derive(Debug)]
pub(super) struct Entrant {
    pub ticket: EnvelopeId,
    pub player: Player,
    since: Duration,
    seen_at: Duration,
}

/// What has come of a gathering.
#[derive(Debug, Default)]
pub(super) struct Outcome {
    pub matches: Vec<Vec<Entrant>>,
    pub turned_away: Vec<(Entrant, Cause)>,
}

pub(super) struct Gathering {
    pub kind: Arc<Kind>,
    venue: Venue,
    opened: Duration,
    /// In order of arrival.
    waiting: Vec<Entrant>,
    /// Guests who have yet to answer.
    pub invited: Vec<EntityId>,
    /// What the others are told if too few come.
    shortfall: Cause,
}

impl Gathering {
    pub fn new(kind: Arc<Kind>, venue: Venue, invited: Vec<EntityId>, now: Duration) -> Gathering {
        let (waiting, shortfall) = (Vec::new(), Cause::Unanswered);
        Gathering { kind, venue, opened: now, waiting, invited, shortfall }
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    pub fn invitation(&self, now: Duration) -> Option<Invitation> {
        let Venue::Host(host) = self.venue else { return None };
        let left = (self.opened + INVITATION).saturating_sub(now);
        Some(Invitation::new(self.kind.name.clone(), host, left.as_millis() as u32))
    }

    pub fn add(&mut self, ticket: EnvelopeId, player: Player, now: Duration) {
        self.invited.retain(|guest| *guest != player.id);
        self.waiting.push(Entrant { ticket, player, since: now, seen_at: now });
    }

    /// Stops waiting for a guest, and says whether it was invited.
    pub fn excuse(&mut self, guest: EntityId, cause: Cause) -> bool {
        let was_invited = self.invited.extract_if(.., |it| *it == guest).count() > 0;
        if was_invited {
            self.shortfall = cause;
        }
        was_invited
    }

    pub fn remove(&mut self, id: EntityId) -> Option<Entrant> {
        self.waiting.extract_if(.., |entrant| entrant.player.id == id).next()
    }

    pub fn review(&mut self, is_here: impl Fn(EntityId) -> bool, now: Duration) -> Outcome {
        let is_here = |entrant: &Entrant| is_here(entrant.player.id);
        self.waiting.iter_mut().filter(|it| is_here(it)).for_each(|it| it.seen_at = now);
        let gives_up =
            |it: &mut Entrant| now >= (it.seen_at + ABSENCE).min(it.since + LONGEST_QUEUE);
        let with_cause = |it: Entrant| match now >= it.seen_at + ABSENCE {
            true => (it, Cause::Disconnected),
            false => (it, Cause::Unanswered),
        };
        let mut outcome = Outcome {
            turned_away: self.waiting.extract_if(.., gives_up).map(with_cause).collect(),
            ..Outcome::default()
        };
        let Kind { fewest, most, gather, .. } = *self.kind;
        if let Venue::Host(host) = self.venue {
            let has_host = self.waiting.first().is_some_and(|it| it.player.id == host);
            if !has_host
                || self.invited.is_empty()
                || self.waiting.len() == most
                || now >= self.opened + INVITATION
            {
                let all = std::mem::take(&mut self.waiting);
                let cause = if has_host { self.shortfall } else { Cause::Withdrawn };
                match has_host && all.len() >= fewest {
                    true => outcome.matches.push(all),
                    false => outcome.turned_away.extend(all.into_iter().map(|it| (it, cause))),
                }
            }
            return outcome;
        }
        loop {
            let ready: Vec<_> = self.waiting.iter().filter(|it| is_here(it)).take(most).collect();
            if ready.len() < most
                && (ready.len() < fewest || now.saturating_sub(ready[0].since) < gather)
            {
                return outcome;
            }
            outcome
                .matches
                .push(self.waiting.extract_if(.., |it| is_here(it)).take(most).collect());
        }
    }
}
