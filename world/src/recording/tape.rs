//! Gathers a tick's inputs and the zones' facts into one tape.

use std::mem;

use zonecast_protocol::recorded::{Fact, Frame, RecordedTick};
use zonecast_protocol::{EntityId, Tick, pack};

use super::Freeze;
use crate::input::WorldInput;
use crate::names::Answers;
use crate::orders::Report;
use crate::roster::Enrolment;

#[derive(Debug, Default)]
pub(crate) struct Recording {
    pub wants_keyframe: bool,
    /// What has entered the tick in progress, and then what it looked up in the roster and by name.
    inputs: Vec<u8>,
    facts: Vec<(EntityId, Fact)>,
    freeze: Option<Freeze>,
    /// Of the last tick.
    pub tape: Option<RecordedTick>,
}

impl Recording {
    pub fn begin_tick(&mut self, freeze: Option<Freeze>, inbound: &[WorldInput]) {
        let wants_keyframe = self.wants_keyframe && freeze.is_none();
        *self = Recording { freeze, wants_keyframe, ..Recording::default() };
        pack::put_array(&mut self.inputs, 3);
        pack::put_compact(&mut self.inputs, inbound);
    }

    pub fn take_facts(&mut self, reports: &mut [Report]) {
        if let Some(freeze) = &mut self.freeze {
            let zones =
                reports.iter_mut().map(|it| (it.zone, it.before.take().unwrap_or_default()));
            freeze.frozen.residents = zones.collect();
        }
        self.facts.extend(reports.iter_mut().flat_map(|report| mem::take(&mut report.facts)));
    }

    /// An entity has left for another world.
    pub fn note_gone(&mut self, id: EntityId) {
        self.facts.push((id, Fact::Gone));
    }

    pub fn end_tick(&mut self, tick: Tick, found: &[Enrolment], answers: &Answers) {
        pack::put_compact(&mut self.inputs, found);
        pack::put_compact(&mut self.inputs, answers);
        let keyframe = self.freeze.take().map(|freeze| Box::new(|| freeze.encode()) as _);
        let (facts, inputs) = (mem::take(&mut self.facts), mem::take(&mut self.inputs));
        self.tape =
            Some(RecordedTick { keyframe, frame: Frame { tick, time_ms: 0, facts, inputs } });
    }
}
