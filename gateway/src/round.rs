//! One tick's frames. They are made a few at a time, so that input is read in between, and a round
//! that the next tick cuts short starts that one with those whom it did not reach.

use zonecast_protocol::{Moment, Tick};

use crate::governor::Span;

#[derive(Debug)]
pub(crate) struct Round {
    tick: Tick,
    began: Moment,
    /// How many clients have yet to be visited.
    pub left: usize,
    /// How many frames are made and may not have been written yet.
    pub unwritten: usize,
    written: usize,
    late: usize,
}

impl Round {
    pub fn new(tick: Tick, clients: usize, now: Moment) -> Round {
        Round { tick, began: now, left: clients, unwritten: 0, written: 0, late: 0 }
    }

    /// The frames made so far have been written.
    pub fn note_written(&mut self, now: Moment) {
        let count = std::mem::take(&mut self.unwritten);
        self.written += count;
        self.late += if now.floor() > self.tick { count } else { 0 };
    }

    pub fn end(mut self, now: Moment) -> Span {
        self.note_written(now);
        let Round { tick, written: frames, late, left: unreached, .. } = self;
        tracing::trace!(target: "frames", tick = tick.0, frames, late, unreached);
        let since_due = |moment: Moment| {
            moment.0.saturating_sub(Moment::from(tick).0) as f32 / Moment::PER_TICK as f32
        };
        // With nothing to do, it cannot have been the frames that took the time.
        let began = if frames + unreached == 0 { now } else { self.began };
        Span { began: since_due(began), ended: since_due(now) }
    }
}
