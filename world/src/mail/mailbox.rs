//! The mail that waits for one offline character, and the limit on it.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use zonecast_protocol::EntityId;
use zonecast_protocol::saved::{Envelope, EnvelopeId, MailStage, Topic};

use crate::handler::OUTSIDE;

/// Once this many messages wait for one offline character, each sender may have only its share there,
/// and the rest return. So those who fill a mailbox do not shut it to anyone else.
const MAX_WAITING: usize = 1024;

const WAITING_SHARE: usize = 16;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Mailbox {
    pub(super) envelopes: Vec<(EnvelopeId, Envelope)>,
    /// How many each sender has.
    pub(super) counts: FxHashMap<EntityId, usize>,
}

impl Mailbox {
    pub(super) fn has_room_for(&self, envelope: &Envelope) -> bool {
        // A match's payout, an answer and mail that is coming back have nowhere else to go. A
        // trade cannot end without its last message, and sends few to someone who is away.
        let is_owed = envelope.from == OUTSIDE
            || envelope.stage == MailStage::Returning
            || matches!(envelope.topic, Topic::Trade | Topic::Answer);
        is_owed
            || self.envelopes.len() < MAX_WAITING
            || self.counts.get(&envelope.from).is_none_or(|&count| count < WAITING_SHARE)
    }
}
