//! One player's inputs on their way into frames. Each runs once, in order, and one a frame.

use std::collections::VecDeque;

use zonecast_protocol::Raw;
use zonecast_protocol::room::MAX_WAITING_INPUTS;

/// A match keeps all its inputs. The limit is each player's, so that none can use up another's.
const MAX_BYTES: usize = 1 << 20;

#[derive(Debug, Default)]
pub(super) struct Inputs {
    /// Each with the first frame in which it may run.
    waiting: VecDeque<(u32, Raw)>,
    /// How many have gone into frames.
    pub applied: u32,
    /// The player has sent all that it has for the frames up to this one.
    pub through: u32,
    bytes: usize,
}

impl Inputs {
    /// The number of the next input.
    pub fn expected(&self) -> u32 {
        self.applied + self.waiting.len() as u32 + 1
    }

    pub fn push(&mut self, frame: u32, input: Raw) -> Result<(), String> {
        self.bytes += input.bytes().len();
        if self.waiting.len() >= MAX_WAITING_INPUTS {
            return Err(format!("over {MAX_WAITING_INPUTS} inputs wait for their frames"));
        }
        if self.bytes > MAX_BYTES {
            return Err(format!("a player's inputs take over {MAX_BYTES} bytes"));
        }
        self.waiting.push_back((frame, input));
        Ok(())
    }

    pub fn take(&mut self, frame: u32) -> Option<Raw> {
        let (_, input) = self.waiting.pop_front_if(|(due, _)| *due <= frame)?;
        self.applied += 1;
        Some(input)
    }

    /// Drops those that wait. A client that starts again sends what it still wants.
    pub fn forget(&mut self) {
        self.bytes -= self.waiting.drain(..).map(|(_, input)| input.bytes().len()).sum::<usize>();
    }
}
