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
    /// Those that have not been sent.
    fresh: VecDeque<Raw>,
    /// Those that have, each with the frame that it is meant for.
    pub stamped: VecDeque<(u32, Raw)>,
    /// How many have come back.
    pub applied: u32,
}

impl Commands {
    pub fn push(&mut self, input: &impl Serialize) -> Result<(), Error> {
        let input = encode(input)?;
        if input == Raw::nil() {
            return Err(Error::Unsendable("an input cannot be nil".into()));
        }
        if self.fresh.len() + self.stamped.len() >= MAX_WAITING_INPUTS {
            return Err(Error::Unsendable(format!(
                "{MAX_WAITING_INPUTS} inputs already wait for their frames"
            )));
        }
        self.fresh.push_back(input);
        Ok(())
    }

    /// Takes the next for a frame that is made here.
    pub fn take(&mut self) -> Option<Raw> {
        self.fresh.pop_front()
    }

    /// Gives the fresh ones a frame each, from `earliest` on, and returns them after the first's number.
    pub fn stamp(&mut self, earliest: u32) -> (u32, Vec<(u32, Raw)>) {
        let seq = self.applied + self.stamped.len() as u32 + 1;
        let first = self.stamped.back().map_or(earliest, |(last, _)| earliest.max(last + 1));
        let stamped: Vec<_> = (first..).zip(self.fresh.drain(..)).collect();
        self.stamped.extend(stamped.iter().cloned());
        (seq, stamped)
    }

    /// The oldest has come back.
    pub fn acknowledge(&mut self) {
        self.applied += 1;
        self.stamped.pop_front();
    }

    /// The room has run so many, and dropped the rest, which are to be sent again.
    pub fn restart(&mut self, applied: u32) {
        let done = applied.saturating_sub(std::mem::replace(&mut self.applied, applied));
        for (_, input) in self.stamped.drain(..).skip(done as usize).rev() {
            self.fresh.push_front(input);
        }
    }
}
