//! The post of one world of a cluster. A saved message for another world is written to the store and
//! forgotten, and whichever world has its recipient fetches it. So it is in one world's hands at a time.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use zonecast_protocol::Tick;
use zonecast_protocol::cluster::{LeaseId, SLOTS};
use zonecast_protocol::saved::{Envelope, EnvelopeId, MailStage, Topic};

use super::{Post, bounce};

type Envelopes = Vec<(EnvelopeId, Envelope)>;

/// The messages that this world has sent and that no fetch can have seen yet, each with its tick. If their
/// recipient comes here meanwhile they are taken back, or later ones would overtake them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Outbox {
    sent: BTreeMap<EnvelopeId, (Tick, Envelope)>,
    /// The first fetch after its commit may bring one of these again.
    taken_back: BTreeMap<EnvelopeId, Tick>,
}

impl Post {
    pub fn in_slot(slot: u64) -> Post {
        Post { next_id: slot, id_gap: SLOTS - 1, ..Post::default() }
    }

    /// Ends a tick by taking out all that `is_own` denies. Returns the new messages, and the signals. The
    /// older ones are saved already, and the store passes them on with the recipient who has left.
    pub fn export(
        &mut self,
        now: Tick,
        mut is_own: impl FnMut(&Envelope) -> bool,
    ) -> (Envelopes, Vec<Envelope>) {
        let foreign = self.sorting.extract_if(.., |(_, envelope)| !is_own(envelope));
        let (signals, saved): (Envelopes, Envelopes) =
            foreign.partition(|(_, it)| it.leg == MailStage::Signal);
        let mut gone: BTreeSet<_> = saved.into_iter().map(|(id, _)| id).collect();
        for (id, envelope) in &self.changes {
            let is_foreign = |it: &Envelope| LeaseId::of_envelope(it).is_some() && !is_own(it);
            if envelope.as_ref().is_some_and(is_foreign)
                && (self.requests.remove(id).is_some() || self.undelivered.remove(id))
            {
                gone.insert(*id);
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
        let Outbox { sent, taken_back } = &mut self.outbox;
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
        self.sorting.sort_by_key(|&(id, _)| id);
        tickets
    }

    pub fn awaits_fetch(&self) -> bool {
        !self.outbox.sent.is_empty() || !self.outbox.taken_back.is_empty()
    }

    /// Answers a ticket that has just been imported as having no result, so that no room sees it.
    pub fn void(&mut self, ticket: EnvelopeId) {
        self.changes.retain(|(id, _)| *id != ticket);
        self.redeem(ticket, None);
    }

    /// Returns a saved message to its sender.
    pub fn turn_back(&mut self, id: EnvelopeId, envelope: Envelope) {
        self.changes.push((id, None));
        bounce(envelope, "the entity is gone")
            .into_iter()
            .for_each(|envelope| self.accept(envelope));
    }

    /// Forgets the messages of a lease that it has given up.
    pub fn vacate(&mut self, lease: LeaseId) {
        self.requests.retain(|_, envelope| LeaseId::of_envelope(envelope) != Some(lease));
        if lease == LeaseId::GLOBAL_SHARD {
            (self.waiting, self.undelivered) = Default::default();
        }
    }

    /// The summonses that are about to be sorted.
    pub fn summonses(&self) -> Envelopes {
        self.sorting.iter().filter(|(_, it)| it.topic == Topic::SessionCommand).cloned().collect()
    }

    /// One of those has been carried out.
    pub fn discharge(&mut self, id: EnvelopeId) {
        self.sorting.retain(|(other, _)| *other != id);
        self.changes.push((id, None));
    }
}
