//! The messages that are between entities when a tick ends, and their routing to zones. They are saved in the
//! same commit as their senders and recipients, which is what makes each arrive exactly once.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use zonecast_protocol::cluster::{LeaseId, SLOTS};
use zonecast_protocol::room::TicketUpdate;
use zonecast_protocol::saved::{
    ComesBack, Envelope, EnvelopeId, MailDetails, MailStage, ReplyTo, Returned, Topic,
};
use zonecast_protocol::{EntityId, Raw, Tick, Verdict, ZoneKey};

use super::bounce::{bounce, refund_mail};
use super::mailbox::Mailbox;
use super::tickets::{mark_as_taken, release_if_interrupted};
use crate::handler::OUTSIDE;
use crate::input::MailInput;
use crate::limits::{MAX_REQUESTS, REQUEST_SHARE};
use crate::trade::probe_sender;

/// Where a message's recipient is.
pub(crate) enum EntityLocation {
    Live(ZoneKey),
    /// Saved, but not in the world now.
    Offline,
    Gone,
    /// In another world of the cluster, or gone: only the store knows which.
    Remote,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct MailQueue {
    next_id: u64,
    /// How many ids after each of its own are for the other worlds of a cluster.
    id_gap: u64,
    /// For the next tick, in order.
    pub pending: Envelopes,
    /// For recipients who are offline.
    waiting: FxHashMap<EntityId, Mailbox>,
    /// For outside services and rooms, until they answer.
    pub requests: BTreeMap<EnvelopeId, Envelope>,
    /// Those that only the store has, and that wait for the operator.
    pub undelivered: BTreeSet<EnvelopeId>,
    /// What the store has yet to be sent.
    changes: Vec<(EnvelopeId, Option<Envelope>)>,
    outbox: UnfetchedMail,
}

impl MailQueue {
    /// Makes sure that its next message comes after this one.
    pub fn skip_ids_to(&mut self, last: EnvelopeId) {
        if let Some(behind) = last.0.checked_sub(self.next_id) {
            self.next_id += (behind + 1).next_multiple_of(self.id_gap + 1);
        }
    }

    /// Takes a message that the store already has. They come in order of id.
    pub fn load(&mut self, id: EnvelopeId, envelope: Envelope) {
        self.skip_ids_to(id);
        if matches!(envelope.topic, Topic::Service | Topic::Room) {
            self.requests.insert(id, envelope);
        } else if envelope.stage == MailStage::Undelivered {
            self.undelivered.insert(id);
        } else {
            self.pending.push((id, envelope));
        }
    }

    /// Has the store delete a message, in place of loading it.
    pub fn discard(&mut self, id: EnvelopeId) {
        self.skip_ids_to(id);
        self.changes.push((id, None));
    }

    pub fn send(&mut self, envelope: Envelope) {
        let id = EnvelopeId(self.next_id);
        if envelope.stage != MailStage::Signal {
            self.changes.push((id, Some(envelope.clone())));
        }
        self.load(id, envelope);
    }

    /// Returns whether someone waits for this to reach the disk.
    pub fn apply(&mut self, input: MailInput, epoch: u64) -> bool {
        let is_awaited = matches!(input, MailInput::Results(_) | MailInput::Tickets(_));
        match input {
            MailInput::Send(to, mail) => self.send_from_outside(to, MailStage::Outward, mail),
            MailInput::Signal(to, mail) => self.send_from_outside(to, MailStage::Signal, mail),
            MailInput::Ask(number, to, mail) => {
                let reply_to = Some(ReplyTo::Route { epoch, number });
                let details = Some(
                    MailDetails {
                        comes_back: ComesBack::Never,
                        reply_to,
                        ..MailDetails::default()
                    }
                    .into(),
                );
                self.send(Envelope {
                    details,
                    ..Envelope::new(OUTSIDE, to, MailStage::Prompt, Topic::Game, mail)
                });
            }
            MailInput::Answer(request, mail) => self.answer(request, Some(mail)),
            MailInput::Results(all) => all.into_iter().for_each(|(id, it)| self.answer(id, it)),
            MailInput::Settle(id, envelope) => self.settle(id, envelope.map(|it| *it)),
            MailInput::Tickets(update) => self.update_tickets(*update),
        }
        is_awaited
    }

    fn update_tickets(&mut self, TicketUpdate { removed, added, answers }: TicketUpdate) {
        let mut named = removed.iter().chain(answers.iter().map(|(id, _)| id));
        if !named.all(|id| self.requests.contains_key(id)) {
            return;
        }
        for id in removed {
            self.requests.remove(&id);
            self.changes.push((id, None));
        }
        added.into_iter().for_each(|ticket| self.send(ticket));
        answers.into_iter().for_each(|(id, mail)| self.answer(id, mail));
    }

    /// Replaces a request with its answer, in one commit. A ticket that has none is replaced with its refund.
    /// A second answer finds no request.
    fn answer(&mut self, id: EnvelopeId, mail: Option<Raw>) {
        let Some(request) = self.requests.remove(&id) else { return };
        self.changes.push((id, None));
        match mail {
            Some(mail) => self.send_from_outside(request.from, MailStage::Outward, mail),
            None => refund_mail(&request).into_iter().for_each(|refund| self.send(refund)),
        }
    }

    /// Replaces an undelivered message, or drops it, in one commit. A second attempt finds no message.
    fn settle(&mut self, id: EnvelopeId, replacement: Option<Envelope>) {
        if self.undelivered.remove(&id) {
            self.changes.push((id, None));
            replacement.into_iter().for_each(|envelope| self.send(envelope));
        }
    }

    fn send_from_outside(&mut self, to: EntityId, stage: MailStage, mail: Raw) {
        self.send(Envelope::new(OUTSIDE, to, stage, Topic::Game, mail));
    }

    /// A recipient is back. Its older messages go first.
    pub fn release_mailbox(&mut self, id: EntityId) {
        self.pending.splice(..0, self.waiting.remove(&id).unwrap_or_default().envelopes);
    }

    /// Takes the answers to what routes have asked. Those of an earlier epoch have nobody waiting for them.
    pub fn take_answers(&mut self, epoch: u64) -> Vec<(u64, Verdict)> {
        let answers =
            self.pending.extract_if(.., |(_, it)| it.topic == Topic::Answer && it.to == OUTSIDE);
        let answers = answers.filter_map(|(id, envelope)| {
            self.changes.push((id, None));
            match envelope.mail.decode().ok()? {
                (ReplyTo::Route { epoch: asked_in, number }, verdict) if asked_in == epoch => {
                    Some((number, verdict))
                }
                _ => None,
            }
        });
        answers.collect()
    }

    /// Takes the messages that can be delivered now, each with its recipient's zone.
    pub fn route(
        &mut self,
        mut locate: impl FnMut(EntityId) -> EntityLocation,
    ) -> Vec<(ZoneKey, Envelope)> {
        let mut deliveries = Vec::new();
        for (id, envelope) in std::mem::take(&mut self.pending) {
            let (saved, location) = (envelope.stage != MailStage::Signal, locate(envelope.to));
            if matches!(location, EntityLocation::Remote)
                || envelope.topic == Topic::Answer && envelope.to == OUTSIDE
            {
                self.pending.push((id, envelope));
                continue;
            }
            // It asks afresh when it is back. Everyone is offline after a restart, so an answer from
            // then would end a trade that both sides return to.
            if probe_sender(&envelope)
                .is_some_and(|asker| matches!(locate(asker), EntityLocation::Offline))
            {
                self.changes.push((id, None));
                continue;
            }
            let mut why = if matches!(location, EntityLocation::Offline) {
                Returned::Offline
            } else {
                Returned::Gone
            };
            if saved
                && envelope.stage != MailStage::Prompt
                && matches!(location, EntityLocation::Offline)
            {
                let mailbox = self.waiting.entry(envelope.to).or_default();
                if mailbox.has_room_for(&envelope) {
                    *mailbox.counts.entry(envelope.from).or_default() += 1;
                    mailbox.envelopes.push((id, envelope));
                    continue;
                }
                why = Returned::MailboxFull;
            }
            self.changes.extend(saved.then_some((id, None)));
            if let EntityLocation::Live(zone) = location {
                deliveries.push((zone, envelope));
            } else {
                bounce(envelope, why).for_each(|bounced| self.send(bounced));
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

type Envelopes = Vec<(EnvelopeId, Envelope)>;

/// The messages that this world has sent and that no fetch can have seen yet, each with its tick. If their
/// recipient comes here meanwhile they are taken back, or later ones would overtake them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct UnfetchedMail {
    sent: BTreeMap<EnvelopeId, (Tick, Envelope)>,
    /// The first fetch after its commit may bring one of these again.
    taken_back: BTreeMap<EnvelopeId, Tick>,
}

// In a cluster, a saved message for another world is written to the store and forgotten, and whichever
// world has its recipient fetches it. So one world has it at a time.
impl MailQueue {
    pub fn in_slot(slot: u64) -> MailQueue {
        MailQueue { next_id: slot, id_gap: SLOTS - 1, ..MailQueue::default() }
    }

    /// Ends a tick by taking out all that `is_own` denies. Returns the new messages, and the signals. The
    /// older ones are saved already, and the store passes them on with the recipient who has left.
    pub fn export(
        &mut self,
        now: Tick,
        mut is_own: impl FnMut(&Envelope) -> bool,
    ) -> (Envelopes, Vec<Envelope>) {
        let foreign = self.pending.extract_if(.., |(_, envelope)| !is_own(envelope));
        let (signals, saved): (Envelopes, Envelopes) =
            foreign.partition(|(_, it)| it.stage == MailStage::Signal);
        let mut gone: BTreeSet<_> = saved.into_iter().map(|(id, _)| id).collect();
        for (id, envelope) in &mut self.changes {
            let Some(envelope) = envelope.as_mut().filter(|it| LeaseId::of_envelope(it).is_some())
            else {
                continue;
            };
            if !is_own(envelope) {
                if self.requests.remove(id).is_some() || self.undelivered.remove(id) {
                    gone.insert(*id);
                }
            } else if envelope.match_host().is_some() {
                mark_as_taken(envelope);
            }
        }
        let posted = self.changes.extract_if(.., |(id, _)| gone.contains(id));
        let posted: Envelopes = posted.filter_map(|(id, envelope)| Some((id, envelope?))).collect();
        let sent = posted.iter().filter(|(_, envelope)| LeaseId::of_envelope(envelope).is_none());
        self.outbox.sent.extend(sent.map(|(id, envelope)| (*id, (now, envelope.clone()))));
        (posted, signals.into_iter().map(|(_, signal)| signal).collect())
    }

    /// Takes the messages that were fetched after this world's commit of `after`, and returns the tickets
    /// among them. `has_arrivals` says whether recipients came too.
    pub fn import(
        &mut self,
        after: Tick,
        mut envelopes: Envelopes,
        has_arrivals: bool,
        mut is_own: impl FnMut(&Envelope) -> bool,
    ) -> Vec<EnvelopeId> {
        let UnfetchedMail { sent, taken_back } = &mut self.outbox;
        envelopes.retain(|(id, envelope)| !taken_back.contains_key(id) && is_own(envelope));
        taken_back.retain(|_, tick| *tick > after);
        sent.retain(|_, (tick, _)| *tick > after);
        for (id, (tick, envelope)) in sent.extract_if(.., |_, it| has_arrivals && is_own(&it.1)) {
            taken_back.insert(id, tick);
            envelopes.push((id, envelope));
        }
        let tickets = envelopes.iter().filter(|(_, it)| it.topic == Topic::Room);
        let tickets = tickets.map(|&(id, _)| id).collect();
        for (id, envelope) in envelopes {
            // Services and rooms act on what they see this world save.
            let is_request = matches!(envelope.topic, Topic::Service | Topic::Room);
            self.changes.extend(is_request.then(|| (id, Some(envelope.clone()))));
            self.load(id, envelope);
        }
        self.pending.sort_by_key(|&(id, _)| id);
        tickets
    }

    pub fn awaits_fetch(&self) -> bool {
        !self.outbox.sent.is_empty() || !self.outbox.taken_back.is_empty()
    }

    /// Refunds those of the tickets that have just been imported whose matches ended with the world that ran
    /// them, and tells matchmaking. The lobby goes on from the others.
    pub fn take_over_tickets(&mut self, tickets: Vec<EnvelopeId>, granted: &[LeaseId]) {
        for id in tickets {
            let ticket = &self.requests[&id];
            let is_granted = |host| granted.contains(&LeaseId::of_match_host(host));
            if ticket.match_host().is_some_and(is_granted)
                && let Some(released) = release_if_interrupted(ticket)
            {
                self.send(released);
                self.changes.retain(|(other, _)| *other != id);
                self.answer(id, None);
            }
        }
    }

    /// Returns a saved message to its sender.
    pub fn return_to_sender(&mut self, id: EnvelopeId, envelope: Envelope) {
        self.changes.push((id, None));
        bounce(envelope, Returned::Gone).for_each(|envelope| self.send(envelope));
    }

    /// Forgets the messages of a lease that it has given up.
    pub fn forget_lease(&mut self, lease: LeaseId) {
        self.requests.retain(|_, envelope| LeaseId::of_envelope(envelope) != Some(lease));
        if lease == LeaseId::GLOBAL_SHARD {
            (self.waiting, self.undelivered) = Default::default();
        }
    }

    /// The session commands that are about to be routed.
    pub fn session_commands(&self) -> Envelopes {
        self.pending.iter().filter(|(_, it)| it.topic == Topic::SessionCommand).cloned().collect()
    }

    /// One of those has been carried out.
    pub fn remove_session_command(&mut self, id: EnvelopeId) {
        self.pending.retain(|(other, _)| *other != id);
        self.changes.push((id, None));
    }
}
