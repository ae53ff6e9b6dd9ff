//! What one zone notes of one tick.

use zonecast_protocol::recorded::{Cause, Fact};
use zonecast_protocol::saved::Topic;
use zonecast_protocol::{EntityId, Space, Tick};

use crate::cell::{Done, Woken};
use crate::game::Effect;
use crate::resident::Resident;

/// It holds nothing, and costs next to nothing, while the world is not recorded.
#[derive(Debug)]
pub(crate) struct Log {
    facts: Option<Vec<(EntityId, Fact)>>,
    /// Why the running handler runs.
    cause: Option<Cause>,
}

impl Log {
    pub fn new(recording: bool) -> Log {
        Log { facts: recording.then(Vec::new), cause: None }
    }

    pub fn note(&mut self, id: EntityId, fact: impl FnOnce() -> Fact) {
        if let Some(facts) = &mut self.facts {
            facts.push((id, fact()));
        }
    }

    /// A resident has come into the zone, perhaps only from next door.
    pub fn arrived(&mut self, resident: &Resident, space: Space, now: Tick) {
        if resident.published.is_none() {
            self.note(resident.id, || Fact::Entered(Box::new(resident.portrait(space, now))));
        }
    }

    pub fn waking(&mut self, cause: impl FnOnce() -> Cause) {
        self.cause = self.facts.is_some().then(cause);
    }

    /// The handler has ended, and `resident` is still as it was before.
    pub fn woken(&mut self, resident: &Resident, woken: &Woken) {
        let (Some(facts), Some(cause)) = (&mut self.facts, self.cause.take()) else { return };
        let (id, start) = (resident.id, facts.len());
        if let Ok(Done { turn, fields }) = woken {
            let pairs = fields.iter().flat_map(|fields| fields.iter().zip(&*resident.fields));
            let changed = pairs.zip(0..).filter(|((new, old), _)| new != old);
            facts.extend(changed.map(|((new, _), field)| (id, Fact::Field(field, new.clone()))));
            if turn.body.shape() != resident.body.shape()
                || matches!(cause, Cause::Timer(Topic::Birth, _))
            {
                facts.push((id, Fact::Shaped(turn.body.shape())));
            }
            facts.extend(turn.effects.iter().filter_map(|effect| match effect {
                Effect::Post(envelope) => Some((
                    id,
                    Fact::Sent(envelope.to, envelope.leg, envelope.topic, envelope.mail.clone()),
                )),
                Effect::Emit(event) => Some((id, Fact::Emitted(event.event.clone()))),
                _ => None,
            }));
        }
        // Most handlers are an idle NPC's timer, and would be most of a recording.
        if facts.len() > start || woken.is_err() || !matches!(cause, Cause::Timer(..)) {
            let refusal = woken.as_ref().err().map(|undone| undone.reason.clone());
            facts.insert(start, (id, Fact::Handled(Box::new(cause), refusal)));
        }
    }

    /// The resident has made this tick's move.
    pub fn advanced(&mut self, resident: &mut Resident, now: Tick, checkpoint: bool) {
        if let Some(motion) = resident.published.filter(|motion| motion.tick == now) {
            self.note(resident.id, || Fact::Moved(motion));
        }
        if checkpoint && std::mem::take(&mut resident.unchecked) {
            self.note(resident.id, || Fact::Checksum(resident.checksum()));
        }
    }

    pub fn into_facts(self) -> Vec<(EntityId, Fact)> {
        self.facts.unwrap_or_default()
    }
}
