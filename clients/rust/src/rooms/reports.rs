//! What a player reports to the room for desync detection: checksums, the result, and a state when
//! asked.

use std::collections::VecDeque;
use std::time::Duration;

use zonecast_protocol::room::{KEPT_STATE_SECONDS, Lockstep, MatchOffer, ToRoom};
use zonecast_protocol::{Raw, checksum};

use super::simulation::MatchSimulation;
use crate::Error;

/// Frequent checksums share a message.
const FLUSH_EVERY: Duration = Duration::from_millis(250);
const PER_MESSAGE: usize = 1_000;

#[derive(Debug, Default)]
pub(super) struct Reports {
    life: u32,
    /// Each after its frame.
    unsent: Vec<(u32, u32)>,
    flush_at: Duration,
    kept: VecDeque<(u32, Raw)>,
    has_claimed: bool,
}

impl Reports {
    /// The room has sent a start. Unless `keeps_state`, all that came of the old state is void.
    pub fn restart(&mut self, life: u32, keeps_state: bool) {
        (self.life, self.has_claimed) = (life, false);
        if !keeps_state {
            self.unsent.clear();
            self.kept.clear();
        }
    }

    /// Takes note of the frame that has just been confirmed.
    pub fn record_frame<L: Lockstep>(
        &mut self,
        simulation: &MatchSimulation<L>,
        offer: &MatchOffer,
    ) -> Result<(), Error> {
        let frame = simulation.frame;
        let is_checked = frame.is_multiple_of(offer.check_every);
        if is_checked || simulation.is_over {
            let state = Raw::of(&simulation.confirmed);
            if is_checked {
                let sum = checksum::of_packed(state.bytes()).map_err(Error::decode)?;
                self.unsent.push((frame, sum));
            }
            let oldest = frame.saturating_sub(KEPT_STATE_SECONDS * offer.frame_rate);
            while self.kept.pop_front_if(|(at, _)| *at < oldest).is_some() {}
            self.kept.push_back((frame, state));
        }
        Ok(())
    }

    pub fn state_at(&self, frame: u32) -> Option<Raw> {
        self.kept.iter().find(|(at, _)| *at == frame).map(|(_, state)| state.clone())
    }

    pub fn flush<L: Lockstep>(
        &mut self,
        simulation: &MatchSimulation<L>,
        now: Duration,
    ) -> Vec<ToRoom> {
        let (life, mut messages) = (self.life, Vec::new());
        if !self.unsent.is_empty() && (now >= self.flush_at || simulation.is_over) {
            self.flush_at = now + FLUSH_EVERY;
            for chunk in std::mem::take(&mut self.unsent).chunks(PER_MESSAGE) {
                let sums = chunk.iter().map(|&(_, sum)| sum).collect();
                messages.push(ToRoom::Sums { life, first: chunk[0].0, sums });
            }
        }
        if simulation.is_over && !std::mem::replace(&mut self.has_claimed, true) {
            let result = Raw::of(&simulation.confirmed.result());
            messages.push(ToRoom::Claim { life, frame: simulation.frame, result });
        }
        messages
    }
}
