//! Gathers a tick's inputs and the zones' facts into one tape.

use std::mem;

use zonecast_protocol::recorded::{Frame, Tape};
use zonecast_protocol::{Tick, pack};

use super::Freeze;
use crate::names::Answers;
use crate::orders::Report;
use crate::realm::Inbound;
use crate::roster::Enrolment;

#[derive(Debug, Default)]
pub(crate) struct Recording {
    pub wants_keyframe: bool,
    /// What has entered the tick in progress, and then what it looked up in the roster and by name.
    inputs: Vec<u8>,
    freeze: Option<Freeze>,
    /// Of the last tick.
    pub tape: Option<Tape>,
}

impl Recording {
    pub fn begin_tick(&mut self, freeze: Option<Freeze>, inbound: &[Inbound]) {
        *self = Recording { freeze, ..Recording::default() };
        pack::put_array(&mut self.inputs, 3);
        pack::put_compact(&mut self.inputs, inbound);
    }

    pub fn looked_up(&mut self, found: &[Enrolment]) {
        pack::put_compact(&mut self.inputs, found);
    }

    pub fn end_tick(&mut self, tick: Tick, answers: &Answers, reports: &mut [Report]) {
        pack::put_compact(&mut self.inputs, answers);
        let keyframe = self.freeze.take().map(|mut freeze| {
            let zones = reports
                .iter_mut()
                .map(|report| (report.zone, report.before.take().unwrap_or_default()));
            freeze.frozen.residents = zones.collect();
            Box::new(|| freeze.encode()) as _
        });
        let facts = reports.iter_mut().flat_map(|report| mem::take(&mut report.facts)).collect();
        let frame = Frame { tick, time_ms: 0, facts, inputs: mem::take(&mut self.inputs) };
        self.tape = Some(Tape { keyframe, frame });
    }
}
