//! One player's queue of inputs. Each runs once, in order, and at most one a frame.

use std::collections::VecDeque;
use std::time::Duration;

use zonecast_protocol::Raw;
use zonecast_protocol::room::MAX_WAITING_INPUTS;

/// A match keeps all its inputs. The limit is each player's, so that none can use up another's.
const MAX_BYTES: usize = 1 << 20;

#[derive(Debug, Default)]
pub(super) struct InputQueue {
    /// Each with the first frame in which it may run.
    waiting: VecDeque<(u32, Raw)>,
    /// How many have gone into frames.
    pub applied: u32,
    /// The player has sent all that it has for the frames up to this one.
    pub through: u32,
    bytes: usize,
    /// Whether the room has entered its away input for this player since the player's last start.
    has_released: bool,
    /// That input, until it has a frame.
    release: Option<Raw>,
    /// Since when the next frame has waited for this player.
    held_since: Option<Duration>,
    /// How long it has held up earlier frames, less what has been forgiven.
    debt: Duration,
}

impl InputQueue {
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
        if self.release.is_some() {
            return self.release.take();
        }
        let (_, input) = self.waiting.pop_front_if(|(due, _)| *due <= frame)?;
        self.applied += 1;
        Some(input)
    }

    /// Notes whether the next frame waits for this player, and returns how long it has held the match up.
    pub fn hold(&mut self, is_holding: bool, now: Duration) -> Duration {
        let since = std::mem::replace(&mut self.held_since, is_holding.then_some(now));
        self.debt += since.map_or(Duration::ZERO, |since| now - since);
        self.debt
    }

    pub fn forgive(&mut self, span: Duration) {
        self.debt = self.debt.saturating_sub(span);
    }

    /// Has the next frame run `release` for this player, once, and nothing after it.
    pub fn release_once(&mut self, release: &Raw) {
        if !std::mem::replace(&mut self.has_released, true) {
            self.forget();
            self.release = Some(release.clone());
        }
    }

    /// A client that starts again sends what it still wants.
    pub fn restart(&mut self) {
        self.forget();
        self.has_released = false;
    }

    fn forget(&mut self) {
        self.bytes -= self.waiting.drain(..).map(|(_, input)| input.bytes().len()).sum::<usize>();
    }
}
