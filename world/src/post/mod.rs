//! The messages that are between entities when a tick ends. They are saved in the same cut as their
//! senders and recipients, which is what makes each arrive exactly once.

mod sharing;

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use zonecast_protocol::room::Ticket;
use zonecast_protocol::saved::{Envelope, EnvelopeId, MailStage, Topic};
use zonecast_protocol::{EntityId, Raw};

use crate::game::trade::prober;
use crate::limits::{MAX_REQUESTS, REQUEST_SHARE};
use crate::log_limit;

/// Stands for the outside services and the rooms in a message. No entity has this id.
pub(crate) const OUTSIDE: EntityId = EntityId(0);
/// Once this many messages wait for one offline character, each sender may have only its share there,
/// and the rest return. So those who fill a mailbox do not shut it to anyone else.
const MAX_WAITING: usize = 1024;
const WAITING_SHARE: usize = 16;

/// What becomes of a message that its recipient cannot or will not take.
pub(crate) fn bounce(envelope: Envelope, reason: &str) -> Option<Envelope> {
    match envelope.leg {
        _ if envelope.topic == Topic::SessionCommand => None,
        MailStage::Signal => None,
        MailStage::Outward | MailStage::Prompt => Some(Envelope {
            from: envelope.to,
            to: envelope.from,
            leg: MailStage::Returning,
            ..envelope
        }),
        MailStage::Returning | MailStage::Undelivered => {
            let (sender, recipient) = (envelope.to.0, envelope.from.0);
            if let Some(repeats) = log_limit::admit("mail", reason) {
                tracing::warn!(
                    sender,
                    recipient,
                    reason,
                    repeats,
                    "mail or a timer that nobody would take is saved; see the console"
                );
            }
            Some(Envelope { leg: MailStage::Undelivered, ..envelope })
        }
    }
}

/// The mail that takes the place of a ticket whose match has no result, if it has any.
pub(crate) fn void(ticket: &Envelope) -> Option<Envelope> {
    let mail = ticket.mail.decode::<Ticket>().ok()?.otherwise?;
    Some(Envelope {
        from: OUTSIDE,
        to: ticket.from,
        leg: MailStage::Outward,
        topic: Topic::Game,
        mail,
    })
}

/// Where a message's recipient is.
pub(crate) enum Whereabouts<Z> {
    Live(Z),
    /// Saved, but not in the world now.
    Away,
    Gone,
    /// In another world of the cluster, or gone: only the store knows which.
    Elsewhere,
}

/// The messages that wait for one entity.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Mailbox {
    envelopes: Vec<(EnvelopeId, Envelope)>,
    /// How many each sender has.
    counts: FxHashMap<EntityId, usize>,
}

impl Mailbox {
    fn has_room_for(&self, envelope: &Envelope) -> bool {
        // A match's payout, a service's answer and mail that is coming back have nowhere else to go. A
        // trade cannot end without its last message, and sends few to someone who is away.
        let is_owed = envelope.from == OUTSIDE
            || envelope.leg == MailStage::Returning
            || envelope.topic == Topic::Trade;
        is_owed
            || self.envelopes.len() < MAX_WAITING
            || self.counts.get(&envelope.from).is_none_or(|&count| count < WAITING_SHARE)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Post {
    next_id: u64,
    /// How many ids after each of its own are for the other worlds of a cluster.
    id_gap: u64,
    /// For the next tick, in order.
    sorting: Vec<(EnvelopeId, Envelope)>,
    /// For recipients who are away.
    waiting: FxHashMap<EntityId, Mailbox>,
    /// For outside services and rooms, until they answer.
    pub requests: BTreeMap<EnvelopeId, Envelope>,
    /// Those that only the store has, and that wait for the operator.
    pub undelivered: BTreeSet<EnvelopeId>,
    /// What the store has yet to hear.
    changes: Vec<(EnvelopeId, Option<Envelope>)>,
    outbox: sharing::Outbox,
}

impl Post {
    /// Makes sure that its next message comes after this one.
    pub fn follow(&mut self, last: EnvelopeId) {
        if let Some(behind) = last.0.checked_sub(self.next_id) {
            self.next_id += (behind + 1).next_multiple_of(self.id_gap + 1);
        }
    }

    /// Takes a message that the store already has. They come in order of id.
    pub fn load(&mut self, id: EnvelopeId, envelope: Envelope) {
        self.follow(id);
        if matches!(envelope.topic, Topic::Service | Topic::Room) {
            self.requests.insert(id, envelope);
        } else if envelope.leg == MailStage::Undelivered {
            self.undelivered.insert(id);
        } else {
            self.sorting.push((id, envelope));
        }
    }

    /// Has the store delete a message, in place of loading it.
    pub fn discard(&mut self, id: EnvelopeId) {
        self.follow(id);
        self.changes.push((id, None));
    }

    pub fn accept(&mut self, envelope: Envelope) {
        let id = EnvelopeId(self.next_id);
        if envelope.leg != MailStage::Signal {
            self.changes.push((id, Some(envelope.clone())));
        }
        self.load(id, envelope);
    }

    /// Replaces a request with its answer, in one cut. A second answer finds no request.
    pub fn answer(&mut self, request: EnvelopeId, mail: Raw) {
        if let Some(Envelope { from, .. }) = self.requests.remove(&request) {
            self.changes.push((request, None));
            self.accept_from_outside(from, mail);
        }
    }

    /// Replaces a ticket with the mail that tells its result, or else with its own for having none.
    pub fn redeem(&mut self, ticket: EnvelopeId, result: Option<Raw>) {
        match result {
            Some(mail) => self.answer(ticket, mail),
            None => {
                let Some(envelope) = self.requests.remove(&ticket) else { return };
                self.changes.push((ticket, None));
                void(&envelope).into_iter().for_each(|envelope| self.accept(envelope));
            }
        }
    }

    /// Replaces an undelivered message, or drops it, in one cut. A second order finds no message.
    pub fn settle(&mut self, id: EnvelopeId, replacement: Option<Envelope>) {
        if self.undelivered.remove(&id) {
            self.changes.push((id, None));
            replacement.into_iter().for_each(|envelope| self.accept(envelope));
        }
    }

    pub fn accept_from_outside(&mut self, to: EntityId, mail: Raw) {
        self.accept(Envelope {
            from: OUTSIDE,
            to,
            leg: MailStage::Outward,
            topic: Topic::Game,
            mail,
        });
    }

    /// A recipient is back. Its older messages go first.
    pub fn release(&mut self, id: EntityId) {
        self.sorting.splice(..0, self.waiting.remove(&id).unwrap_or_default().envelopes);
    }

    /// Takes the messages that can be delivered now, each with its recipient's zone.
    pub fn sort<Z>(
        &mut self,
        mut locate: impl FnMut(EntityId) -> Whereabouts<Z>,
    ) -> Vec<(Z, Envelope)> {
        let mut deliveries = Vec::new();
        for (id, envelope) in std::mem::take(&mut self.sorting) {
            let (saved, whereabouts) = (envelope.leg != MailStage::Signal, locate(envelope.to));
            if matches!(whereabouts, Whereabouts::Elsewhere) {
                self.sorting.push((id, envelope));
                continue;
            }
            // It asks afresh when it is back. Everyone is away after a restart, so an answer from
            // then would end a trade that both sides return to.
            if prober(&envelope).is_some_and(|asker| matches!(locate(asker), Whereabouts::Away)) {
                self.changes.push((id, None));
                continue;
            }
            let mut reason = "the entity is gone";
            if saved
                && envelope.leg != MailStage::Prompt
                && matches!(whereabouts, Whereabouts::Away)
            {
                let waiting = self.waiting.entry(envelope.to).or_default();
                if waiting.has_room_for(&envelope) {
                    *waiting.counts.entry(envelope.from).or_default() += 1;
                    waiting.envelopes.push((id, envelope));
                    continue;
                }
                reason = "too much mail is waiting for it";
            }
            self.changes.extend(saved.then_some((id, None)));
            if let Whereabouts::Live(zone) = whereabouts {
                deliveries.push((zone, envelope));
            } else if let Some(bounced) = bounce(envelope, reason) {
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

    pub fn take_changes(&mut self) -> Vec<(EnvelopeId, Option<Envelope>)> {
        std::mem::take(&mut self.changes)
    }
}
