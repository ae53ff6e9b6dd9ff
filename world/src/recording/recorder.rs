//! Gathers a tick's inputs, and what the zones report of it, into one [`RecordedTick`].

use std::mem;

use zonecast_protocol::recorded::{RecordedFrame, RecordedTick};
use zonecast_protocol::{Tick, pack};

use super::keyframe::PendingKeyframe;
use crate::characters::{NameSearches, RosterEntry};
use crate::cluster::Cluster;
use crate::input::WorldInput;
use crate::sessions::Sessions;
use crate::simulation::Simulation;
use crate::zone::{FactLog, ZoneReport};

#[derive(Debug, Default)]
pub(crate) struct TickRecorder {
    pub wants_keyframe: bool,
    /// What has entered the tick in progress, and then what it looked up in the roster and by name.
    inputs: Vec<u8>,
    keyframe: Option<PendingKeyframe>,
    /// The last tick.
    pub recorded: Option<RecordedTick>,
}

impl TickRecorder {
    /// Call it before the tick changes anything.
    pub fn begin_tick(
        &mut self,
        inputs: &[WorldInput],
        sessions: &Sessions,
        cluster: Option<&Cluster>,
        sim: &mut Simulation,
    ) {
        let takes_keyframe = self.wants_keyframe && !sim.commits.has_skipped_lately();
        self.wants_keyframe &= !takes_keyframe;
        self.keyframe = takes_keyframe.then(|| PendingKeyframe::capture(sessions, cluster, sim));
        (self.recorded, sim.log) = (None, FactLog::new(true));
        pack::put_array(&mut self.inputs, 3);
        pack::put_compact(&mut self.inputs, inputs);
    }

    pub fn is_taking_keyframe(&self) -> bool {
        self.keyframe.is_some()
    }

    pub fn take_facts(&mut self, reports: &mut [ZoneReport], sim: &mut Simulation) {
        if let Some(keyframe) = &mut self.keyframe {
            let zones =
                reports.iter_mut().map(|it| (it.zone, it.before.take().unwrap_or_default()));
            keyframe.world.entities = zones.collect();
        }
        reports.iter_mut().for_each(|report| sim.log.append(&mut report.facts));
    }

    pub fn end_tick(
        &mut self,
        tick: Tick,
        log: &mut FactLog,
        found: &[RosterEntry],
        searches: &NameSearches,
    ) {
        pack::put_compact(&mut self.inputs, found);
        pack::put_compact(&mut self.inputs, searches);
        let keyframe = self.keyframe.take().map(|pending| Box::new(|| pending.encode()) as _);
        let (facts, inputs) = (mem::take(log).into_facts(), mem::take(&mut self.inputs));
        self.recorded = Some(RecordedTick {
            keyframe,
            frame: RecordedFrame { tick, time_ms: 0, facts, inputs },
        });
    }
}
