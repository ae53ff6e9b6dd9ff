//! A player's inputs, from being given to coming back in a frame. Each runs once, in order.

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
    let bytes =
        pack::clean(&pack::encode(&(value,))).map_err(|it| Error::Unsendable(it.to_string()))?;
    match bytes.len() - 1 {
        _ if !pack::is_exact_in_javascript(&bytes) => {
            Err(Error::Unsendable("it holds an integer beyond 2^53".into()))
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
pub(super) struct Commands {
    /// All that have not come back, oldest first.
    pending: VecDeque<Raw>,
    /// The frames that the first of them have been sent for, since the room's last start.
    stamps: VecDeque<u32>,
    /// How many of them have ever been sent. One that was on its way at a start may still run.
    sent: usize,
    /// How many have come back.
    pub applied: u32,
}

impl Commands {
    pub fn push(&mut self, input: &impl Serialize) -> Result<(), Error> {
        let input = encode(input)?;
        if input == Raw::nil() {
            return Err(Error::Unsendable("an input cannot be nil".into()));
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
    pub fn stamp(&mut self, earliest: u32) -> (u32, Vec<(u32, Raw)>) {
        let done = self.stamps.len();
        let first = self.stamps.back().map_or(earliest, |last| earliest.max(last + 1));
        let stamped: Vec<_> = (first..).zip(self.pending.range(done..).cloned()).collect();
        self.stamps.extend(stamped.iter().map(|(frame, _)| frame));
        self.sent = self.pending.len();
        (self.applied + done as u32 + 1, stamped)
    }

    /// The input with so many before it, if it is meant for this frame or an earlier one.
    pub fn due(&self, index: usize, frame: u32) -> Option<&Raw> {
        self.stamps.get(index).filter(|&&stamp| stamp <= frame).map(|_| &self.pending[index])
    }

    /// The room has run so many in all.
    pub fn acknowledge(&mut self, applied: u32) {
        let done = applied.saturating_sub(std::mem::replace(&mut self.applied, applied));
        let done = self.sent.min(done as usize);
        self.pending.drain(..done);
        self.stamps.drain(..done.min(self.stamps.len()));
        self.sent -= done;
    }

    /// The room has run so many, and dropped the rest, which are to be sent again.
    pub fn restart(&mut self, applied: u32) {
        self.acknowledge(applied);
        self.stamps.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_input_that_was_on_its_way_at_a_start_and_then_ran_is_not_sent_again() {
        let mut commands = Commands::default();
        commands.push(&"first").unwrap();
        commands.stamp(5);
        commands.push(&"second").unwrap();
        commands.restart(0);
        commands.acknowledge(1);
        assert_eq!(commands.stamp(9), (2, vec![(9, Raw::of(&"second"))]));
    }
}
