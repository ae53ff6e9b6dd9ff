//! The queue of a player's match inputs, from when the game gives one until it comes back in a
//! frame. Each runs once, in order.

use std::collections::VecDeque;

use serde::Serialize;
use zonecast_protocol::room::{MAX_INPUT_BYTES, MAX_WAITING_INPUTS, ToRoom};
use zonecast_protocol::{Raw, pack};

use crate::Error;

/// So many of the largest inputs still fit a message.
const PER_MESSAGE: usize = 8;

/// Encodes an input or a choice, if the server would take it.
pub(super) fn encode(value: &impl Serialize) -> Result<Raw, Error> {
    // The message around it takes one level of nesting.
    let bytes = pack::clean(&pack::encode(&(value,))).map_err(Error::unsendable)?;
    match bytes.len() - 1 {
        _ if !pack::is_exact_in_javascript(&bytes) => {
            Err(Error::unsendable("it holds an integer beyond 2^53"))
        }
        ..=MAX_INPUT_BYTES => Ok(Raw::new(&bytes[1..])),
        size => Err(Error::Unsendable(format!(
            "it has {size} bytes, over the limit of {MAX_INPUT_BYTES}"
        ))),
    }
}

/// Messages that carry `inputs`, the first of which has the number `seq`, and then promise `through`.
pub(super) fn messages(seq: u32, inputs: &[(u32, Raw)], through: u32) -> Vec<ToRoom> {
    let mut chunks: Vec<_> = inputs.chunks(PER_MESSAGE).collect();
    let last = chunks.pop().unwrap_or_default();
    let chunks =
        chunks.into_iter().map(|chunk| (chunk, chunk[PER_MESSAGE - 1].0)).chain([(last, through)]);
    let numbered = chunks.zip((seq..).step_by(PER_MESSAGE));
    numbered
        .map(|((chunk, through), seq)| ToRoom::Inputs { through, seq, inputs: chunk.to_vec() })
        .collect()
}

#[derive(Debug, Default)]
pub(super) struct PendingInputs {
    /// All that have not come back, oldest first.
    pending: VecDeque<Raw>,
    /// The frames that the first of them have been sent for, since the room's last start.
    frames: VecDeque<u32>,
    /// How many of them have ever been sent. One that was on its way at a start may still run.
    sent: usize,
    /// How many have come back.
    pub applied: u32,
}

impl PendingInputs {
    pub fn push(&mut self, input: &impl Serialize) -> Result<(), Error> {
        let input = encode(input)?;
        if input == Raw::nil() {
            return Err(Error::unsendable("an input cannot be nil"));
        }
        if self.pending.len() >= MAX_WAITING_INPUTS {
            return Err(Error::Unsendable(format!(
                "{MAX_WAITING_INPUTS} inputs already wait for their frames"
            )));
        }
        self.pending.push_back(input);
        Ok(())
    }

    /// Takes the next for a frame that is made here.
    pub fn take(&mut self) -> Option<Raw> {
        self.pending.pop_front()
    }

    /// Puts back some that were taken, and that the room never got.
    pub fn give_back(&mut self, inputs: impl DoubleEndedIterator<Item = Raw>) {
        inputs.rev().for_each(|input| self.pending.push_front(input));
    }

    /// Gives the unsent ones a frame each, from `earliest` on, and returns them after the first's number.
    pub fn assign_frames(&mut self, earliest: u32) -> (u32, Vec<(u32, Raw)>) {
        let done = self.frames.len();
        let first = self.frames.back().map_or(earliest, |last| earliest.max(last + 1));
        let stamped: Vec<_> = (first..).zip(self.pending.range(done..).cloned()).collect();
        self.frames.extend(stamped.iter().map(|(frame, _)| frame));
        self.sent = self.pending.len();
        (self.applied + done as u32 + 1, stamped)
    }

    /// The input with so many before it, if it is meant for this frame or an earlier one.
    pub fn due(&self, index: usize, frame: u32) -> Option<&Raw> {
        self.frames.get(index).filter(|&&target| target <= frame).map(|_| &self.pending[index])
    }

    /// The room has run so many in all.
    pub fn acknowledge(&mut self, applied: u32) {
        let done = applied.saturating_sub(std::mem::replace(&mut self.applied, applied));
        let done = self.sent.min(done as usize);
        self.pending.drain(..done);
        self.frames.drain(..done.min(self.frames.len()));
        self.sent -= done;
    }

    /// The room has run so many, and dropped the rest, which are to be sent again.
    pub fn restart(&mut self, applied: u32) {
        self.acknowledge(applied);
        self.frames.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_input_that_was_on_its_way_at_a_start_and_then_ran_is_not_sent_again() {
        let mut inputs = PendingInputs::default();
        inputs.push(&"first").unwrap();
        inputs.assign_frames(5);
        inputs.push(&"second").unwrap();
        inputs.restart(0);
        inputs.acknowledge(1);
        assert_eq!(inputs.assign_frames(9), (2, vec![(9, Raw::of(&"second"))]));
    }
}
