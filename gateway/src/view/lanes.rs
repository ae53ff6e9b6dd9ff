//! Filling a frame's lanes without going over the bytes allowed.

use zonecast_protocol::Tick;
use zonecast_protocol::downstream::{Downstream, Frame, Notice, Own, Reliable};
use zonecast_protocol::motion_record::MotionRecord;

use super::budget::framing;

/// The reliable lane: one stream of messages, which frames cut wherever they have to.
#[derive(Debug, Default)]
pub(super) struct Stream {
    unsent: Vec<u8>,
    /// How many bytes have ever been put in a frame.
    sent: u64,
}

impl Stream {
    /// Adds a message, and returns the position of its end.
    pub fn push(&mut self, message: &Reliable) -> u64 {
        message.put(&mut self.unsent);
        self.sent + self.unsent.len() as u64
    }

    pub fn append(&mut self, encoded: &mut Vec<u8>) {
        self.unsent.append(encoded);
    }

    pub fn has_sent(&self, position: u64) -> bool {
        self.sent >= position
    }

    /// Whether a message added now would not have to wait behind another.
    pub fn is_clear(&self) -> bool {
        self.unsent.is_empty()
    }
}

/// A frame being filled.
#[derive(Debug, Default)]
pub(super) struct Lanes {
    tick: Tick,
    /// The bytes still allowed.
    pub room: usize,
    motion: Vec<u8>,
    reliable: Vec<u8>,
    passing: Vec<u8>,
    passing_ends: Vec<usize>,
    own: Vec<u8>,
}

/// Keeps what `write` adds to `lane` only if it fits in `room`.
fn fit(lane: &mut Vec<u8>, room: &mut usize, write: impl FnOnce(&mut Vec<u8>)) -> bool {
    let before = lane.len();
    write(lane);
    match room.checked_sub(lane.len() - before) {
        Some(left) => *room = left,
        None => lane.truncate(before),
    }
    lane.len() > before
}

impl Lanes {
    /// The most that a frame of `size` bytes spends on anything but the contents of its lanes.
    pub fn overhead(size: usize) -> usize {
        let lane_header = if size <= 65_535 { 3 } else { 5 };
        framing(size) + 4 + 3 * lane_header
    }

    pub fn begin(&mut self, tick: Tick, allowed: usize) {
        (self.tick, self.room) = (tick, allowed.saturating_sub(Lanes::overhead(allowed)));
        for lane in [&mut self.motion, &mut self.reliable, &mut self.passing, &mut self.own] {
            lane.clear();
        }
        self.passing_ends.clear();
    }

    pub fn put_own(&mut self, own: &Own) -> bool {
        fit(&mut self.own, &mut self.room, |lane| own.put(self.tick, lane))
    }

    pub fn put_motion(&mut self, record: &MotionRecord, unit: i32) -> bool {
        fit(&mut self.motion, &mut self.room, |lane| record.write(self.tick, unit, lane))
    }

    pub fn put_passing(&mut self, notice: &Notice) -> bool {
        let fits =
            fit(&mut self.passing, &mut self.room, |lane| notice.put_passing(self.tick, lane));
        self.passing_ends.extend(fits.then_some(self.passing.len()));
        fits
    }

    /// Moves up to `most` bytes of the stream into the frame.
    pub fn drain(&mut self, stream: &mut Stream, most: usize) {
        let count = stream.unsent.len().min(self.room).min(most);
        self.reliable.extend(stream.unsent.drain(..count));
        stream.sent += count as u64;
        self.room -= count;
    }

    pub fn is_empty(&self) -> bool {
        [&self.motion, &self.reliable, &self.passing, &self.own].iter().all(|lane| lane.is_empty())
    }

    pub fn encode(&self, advance: u64) -> Vec<u8> {
        let starts = std::iter::once(&0).chain(&self.passing_ends);
        let passing =
            starts.zip(&self.passing_ends).map(|(&start, &end)| &self.passing[start..end]);
        let (motion, reliable, own) = (&self.motion, &self.reliable, &self.own);
        Downstream::Frame(Frame { advance, motion, reliable, passing: passing.collect(), own })
            .encode()
    }
}
