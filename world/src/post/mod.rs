//! The letters that are between entities when a tick ends. They are saved in the same cut as their
//! senders and recipients, which is what makes each arrive exactly once.

mod sharing;

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use zonecast_protocol::room::Ticket;
use zonecast_protocol::saved::{Leg, Letter, LetterId, Topic};
use zonecast_protocol::{EntityId, Raw};

use crate::game::trade::prober;
use crate::limits::{MAX_REQUESTS, REQUEST_SHARE};
use crate::log_limit;

/// Stands for the outside services and the rooms in a letter. No entity has this id.
pub(crate) const OUTSIDE: EntityId = EntityId(0);
/// Once this many letters wait for one offline character, each sender may have only its share there,
/// and the rest return. So those who fill a mailbox do not shut it to anyone else.
const MAX_WAITING: usize = 1024;
const WAITING_SHARE: usize = 16;

/// What becomes of a letter that its recipient cannot or will not take.
pub(crate) fn bounce(letter: Letter, reason: &str) -> Option<Letter> {
    match letter.leg {
        _ if letter.topic == Topic::Summons => None,
        Leg::Signal => None,
        Leg::Outward | Leg::Prompt => {
            Some(Letter { from: letter.to, to: letter.from, leg: Leg::Returning, ..letter })
        }
        Leg::Returning | Leg::Undelivered => {
            let (sender, recipient) = (letter.to.0, letter.from.0);
            if let Some(repeats) = log_limit::admit("mail", reason) {
                tracing::warn!(
                    sender,
                    recipient,
                    reason,
                    repeats,
                    "mail or a timer that nobody would take is saved; see the console"
                );
            }
            Some(Letter { leg: Leg::Undelivered, ..letter })
        }
    }
}

/// The mail that takes the place of a ticket whose match has no result, if it has any.
pub(crate) fn void(ticket: &Letter) -> Option<Letter> {
    let mail = ticket.mail.decode::<Ticket>().ok()?.otherwise?;
    Some(Letter { from: OUTSIDE, to: ticket.from, leg: Leg::Outward, topic: Topic::Game, mail })
}

/// Where a letter's recipient is.
pub(crate) enum Whereabouts<Z> {
    Live(Z),
    /// Saved, but not in the world now.
    Away,
    Gone,
    /// In another world of the cluster, or gone: only the store knows which.
    Elsewhere,
}

/// The letters that wait for one entity.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Mailbox {
    letters: Vec<(LetterId, Letter)>,
    /// How many each sender has.
    counts: FxHashMap<EntityId, usize>,
}

impl Mailbox {
    fn has_room_for(&self, letter: &Letter) -> bool {
        // A match's payout, a service's answer and mail that is coming back have nowhere else to go. A
        // trade cannot end without its last letter, and sends few to someone who is away.
        let is_owed =
            letter.from == OUTSIDE || letter.leg == Leg::Returning || letter.topic == Topic::Trade;
        is_owed
            || self.letters.len() < MAX_WAITING
            || self.counts.get(&letter.from).is_none_or(|&count| count < WAITING_SHARE)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Post {
    next_id: u64,
    /// How many ids after each of its own are for the other worlds of a cluster.
    id_gap: u64,
    /// For the next tick, in order.
    sorting: Vec<(LetterId, Letter)>,
    /// For recipients who are away.
    waiting: FxHashMap<EntityId, Mailbox>,
    /// For outside services and rooms, until they answer.
    pub requests: BTreeMap<LetterId, Letter>,
    /// Those that only the store has, and that wait for the operator.
    pub undelivered: BTreeSet<LetterId>,
    /// What the store has yet to hear.
    changes: Vec<(LetterId, Option<Letter>)>,
    outbox: sharing::Outbox,
}

impl Post {
    /// Makes sure that its next letter comes after this one.
    pub fn follow(&mut self, last: LetterId) {
        if let Some(behind) = last.0.checked_sub(self.next_id) {
            self.next_id += (behind + 1).next_multiple_of(self.id_gap + 1);
        }
    }

    /// Takes a letter that the store already has. They come in order of id.
    pub fn load(&mut self, id: LetterId, letter: Letter) {
        self.follow(id);
        if matches!(letter.topic, Topic::Service | Topic::Room) {
            self.requests.insert(id, letter);
        } else if letter.leg == Leg::Undelivered {
            self.undelivered.insert(id);
        } else {
            self.sorting.push((id, letter));
        }
    }

    /// Has the store delete a letter, in place of loading it.
    pub fn discard(&mut self, id: LetterId) {
        self.follow(id);
        self.changes.push((id, None));
    }

    pub fn accept(&mut self, letter: Letter) {
        let id = LetterId(self.next_id);
        if letter.leg != Leg::Signal {
            self.changes.push((id, Some(letter.clone())));
        }
        self.load(id, letter);
    }

    /// Replaces a request with its answer, in one cut. A second answer finds no request.
    pub fn answer(&mut self, request: LetterId, mail: Raw) {
        if let Some(Letter { from, .. }) = self.requests.remove(&request) {
            self.changes.push((request, None));
            self.accept_from_outside(from, mail);
        }
    }

    /// Replaces a ticket with the mail that tells its result, or else with its own for having none.
    pub fn redeem(&mut self, ticket: LetterId, result: Option<Raw>) {
        match result {
            Some(mail) => self.answer(ticket, mail),
            None => {
                let Some(letter) = self.requests.remove(&ticket) else { return };
                self.changes.push((ticket, None));
                void(&letter).into_iter().for_each(|letter| self.accept(letter));
            }
        }
    }

    /// Replaces an undelivered letter, or drops it, in one cut. A second order finds no letter.
    pub fn settle(&mut self, id: LetterId, replacement: Option<Letter>) {
        if self.undelivered.remove(&id) {
            self.changes.push((id, None));
            replacement.into_iter().for_each(|letter| self.accept(letter));
        }
    }

    pub fn accept_from_outside(&mut self, to: EntityId, mail: Raw) {
        self.accept(Letter { from: OUTSIDE, to, leg: Leg::Outward, topic: Topic::Game, mail });
    }

    /// A recipient is back. Its older letters go first.
    pub fn release(&mut self, id: EntityId) {
        self.sorting.splice(..0, self.waiting.remove(&id).unwrap_or_default().letters);
    }

    /// Takes the letters that can be delivered now, each with its recipient's zone.
    pub fn sort<Z>(
        &mut self,
        mut locate: impl FnMut(EntityId) -> Whereabouts<Z>,
    ) -> Vec<(Z, Letter)> {
        let mut deliveries = Vec::new();
        for (id, letter) in std::mem::take(&mut self.sorting) {
            let (saved, whereabouts) = (letter.leg != Leg::Signal, locate(letter.to));
            if matches!(whereabouts, Whereabouts::Elsewhere) {
                self.sorting.push((id, letter));
                continue;
            }
            // It asks afresh when it is back. Everyone is away after a restart, so an answer from
            // then would end a trade that both sides return to.
            if prober(&letter).is_some_and(|asker| matches!(locate(asker), Whereabouts::Away)) {
                self.changes.push((id, None));
                continue;
            }
            let mut reason = "the entity is gone";
            if saved && letter.leg != Leg::Prompt && matches!(whereabouts, Whereabouts::Away) {
                let waiting = self.waiting.entry(letter.to).or_default();
                if waiting.has_room_for(&letter) {
                    *waiting.counts.entry(letter.from).or_default() += 1;
                    waiting.letters.push((id, letter));
                    continue;
                }
                reason = "too much mail is waiting for it";
            }
            self.changes.extend(saved.then_some((id, None)));
            if let Whereabouts::Live(zone) = whereabouts {
                deliveries.push((zone, letter));
            } else if let Some(bounced) = bounce(letter, reason) {
                self.accept(bounced);
            }
        }
        deliveries
    }

    /// Those who have their share of the requests, if there are too many.
    pub fn heavy_askers(&self) -> BTreeSet<EntityId> {
        let mut counts = FxHashMap::<_, usize>::default();
        if self.requests.len() >= MAX_REQUESTS {
            self.requests.values().for_each(|it| *counts.entry(it.from).or_default() += 1);
        }
        counts.into_iter().filter(|&(_, count)| count >= REQUEST_SHARE).map(|(id, _)| id).collect()
    }

    pub fn take_changes(&mut self) -> Vec<(LetterId, Option<Letter>)> {
        std::mem::take(&mut self.changes)
    }
}
