//! Notes what happens to entities on one tick, for the flight recorder.

use zonecast_protocol::link::ClientView;
use zonecast_protocol::recorded::{Fact, HandlerCause};
use zonecast_protocol::saved::{MailStage, Topic};
use zonecast_protocol::{EntityId, Raw, Space, Tick};

use crate::entity::{EntityInput, HandlerOutput, HandlerResult, Hook, LiveEntity};
use crate::handler::HandlerEffect;
use crate::rules::RuleTables;
use crate::space::Area;

/// It holds nothing, and costs next to nothing, while the world is not recorded.
#[derive(Debug, Default)]
pub(crate) struct FactLog {
    facts: Option<Vec<(EntityId, Fact)>>,
    /// Why the running handler runs.
    cause: Option<HandlerCause>,
}

impl FactLog {
    pub fn new(recording: bool) -> FactLog {
        FactLog { facts: recording.then(Vec::new), cause: None }
    }

    pub fn note(&mut self, id: EntityId, fact: impl FnOnce() -> Fact) {
        if let Some(facts) = &mut self.facts {
            facts.push((id, fact()));
        }
    }

    /// An entity has come into the zone, perhaps only from next door.
    pub fn note_arrival(&mut self, entity: &LiveEntity, space: Space, now: Tick) {
        if entity.published.is_none() {
            self.note(entity.id, || Fact::Entered(Box::new(entity.snapshot(space, now))));
        }
    }

    /// A handler is about to run.
    pub fn note_input(
        &mut self,
        input: &EntityInput,
        view: Option<&ClientView>,
        (rules, space): (&RuleTables, Space),
    ) {
        self.cause = self.facts.is_some().then(|| match input {
            EntityInput::Spawn { .. } => HandlerCause::Spawn,
            EntityInput::Timer(timer) => HandlerCause::Timer(timer.topic, timer.mail.clone()),
            EntityInput::Mail(it) if it.stage == MailStage::Returning => {
                HandlerCause::Returned(it.from, it.topic, it.mail.clone())
            }
            EntityInput::Mail(it) => HandlerCause::Mail(it.from, it.topic, it.mail.clone()),
            EntityInput::Command(_, command) => HandlerCause::Command {
                command: command.clone(),
                seen: view.expect("a command has one").seen,
            },
            EntityInput::Hook(hook) => {
                let describe = |area: &Area| Raw::of(&[&area.tag, &area.name]);
                let with = match hook {
                    Hook::Join | Hook::Leave => Raw::nil(),
                    Hook::Enter(area) => describe(&rules.map(space).features.areas[*area as usize]),
                    Hook::Exit(area) => describe(area),
                    Hook::Walked(how) => Raw::of(how),
                    Hook::Ability(index, _) => Raw::of(&rules.abilities[usize::from(*index)].name),
                };
                HandlerCause::Hook(hook.name().into(), with)
            }
        });
    }

    /// The handler has ended, and `entity` is still as it was before.
    pub fn note_result(&mut self, entity: &LiveEntity, result: &HandlerResult) {
        let (Some(facts), Some(cause)) = (&mut self.facts, self.cause.take()) else { return };
        let (id, start) = (entity.id, facts.len());
        if let Ok(HandlerOutput { run, fields }) = result {
            let pairs = fields.iter().flat_map(|fields| fields.iter().zip(&*entity.fields));
            let changed = pairs.zip(0..).filter(|((new, old), _)| new != old);
            facts.extend(changed.map(|((new, _), field)| (id, Fact::Field(field, new.clone()))));
            if run.body.shape() != entity.body.shape()
                || matches!(cause, HandlerCause::Timer(Topic::Spawn, _))
            {
                facts.push((id, Fact::Shaped(run.body.shape())));
            }
            facts.extend(run.effects.iter().filter_map(|effect| match effect {
                HandlerEffect::Mail(envelope) => Some((
                    id,
                    Fact::Sent(envelope.to, envelope.stage, envelope.topic, envelope.mail.clone()),
                )),
                HandlerEffect::Emit(event) => Some((id, Fact::Emitted(event.event.clone()))),
                _ => None,
            }));
        }
        // Most handlers are an idle NPC's timer, and would be most of a recording.
        if facts.len() > start || result.is_err() || !matches!(cause, HandlerCause::Timer(..)) {
            let refusal = result.as_ref().err().map(|undone| undone.reason.clone());
            facts.insert(start, (id, Fact::Handled(Box::new(cause), refusal)));
        }
    }

    /// The entity has made this tick's move.
    pub fn note_move(&mut self, entity: &LiveEntity, now: Tick) {
        if let Some(motion) = entity.published.filter(|motion| motion.tick == now) {
            self.note(entity.id, || Fact::Moved(motion));
        }
    }

    /// The tick is a checkpoint, and the entity has ended it.
    pub fn note_checksum(&mut self, entity: &mut LiveEntity) {
        if std::mem::take(&mut entity.unchecked) {
            self.note(entity.id, || Fact::Checksum(entity.checksum()));
        }
    }

    pub fn reserve(&mut self, count: usize) {
        self.facts.iter_mut().for_each(|facts| facts.reserve(count));
    }

    pub fn append(&mut self, more: &mut Vec<(EntityId, Fact)>) {
        self.facts.iter_mut().for_each(|facts| facts.append(more));
    }

    pub fn into_facts(self) -> Vec<(EntityId, Fact)> {
        self.facts.unwrap_or_default()
    }
}
