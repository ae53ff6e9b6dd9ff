//! Writes a frame's lanes (motion, reliable, expiring, own, personal, crowd and chunks) without going over the
//! bytes allowed. `docs/internals/protocol.md` describes each.

use zonecast_protocol::Tick;
use zonecast_protocol::downstream::{
    ClientFrame, Emitter, Own, Reliable, put_expiring, websocket_framing,
};
use zonecast_protocol::motion_record::{Handle, Leave, Packed};

use crate::replica::TickEvent;

/// A stream that has emptied keeps this much of its memory, so that one long message costs nothing for good.
const IDLE_STREAM_BYTES: usize = 128;

/// A reliable lane: one stream of messages, which frames cut wherever they have to.
#[derive(Debug, Default)]
pub(super) struct ReliableLane {
    /// From the start of what the frame being filled carries.
    bytes: Vec<u8>,
    /// How many of them it carries.
    framed: usize,
}

impl ReliableLane {
    pub fn push(&mut self, message: &Reliable) {
        message.put(&mut self.bytes);
    }

    pub fn append(&mut self, encoded: &mut Vec<u8>) {
        self.bytes.append(encoded);
    }

    /// For appending messages.
    pub fn bytes_mut(&mut self) -> &mut Vec<u8> {
        &mut self.bytes
    }

    /// Puts up to `most` more bytes in the frame being filled, and returns how many.
    pub fn frame(&mut self, most: usize) -> usize {
        let count = (self.bytes.len() - self.framed).min(most);
        self.framed += count;
        count
    }

    /// Whether everything pushed is in this frame or an earlier one.
    pub fn is_clear(&self) -> bool {
        self.framed == self.bytes.len()
    }

    /// What the frame being filled carries.
    fn piece(&self) -> &[u8] {
        &self.bytes[..self.framed]
    }
}

/// A frame being filled.
#[derive(Debug, Default)]
pub(super) struct Lanes {
    tick: Tick,
    /// The bytes still allowed.
    pub room: usize,
    motion: Vec<u8>,
    expiring: Vec<u8>,
    expiring_ends: Vec<usize>,
    own: Vec<u8>,
    /// It has a budget of its own, and takes none of the room.
    pub crowd: Vec<u8>,
    /// The bytes of that budget that expiring events may have, and those that they have had.
    pub crowd_room: usize,
    pub crowd_events: usize,
    message: Vec<u8>,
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
        websocket_framing(size) + 4 + 4 * lane_header
    }

    pub fn begin(&mut self, tick: Tick, allowed: usize) {
        (self.tick, self.room) = (tick, allowed.saturating_sub(Lanes::overhead(allowed)));
        for lane in [&mut self.motion, &mut self.expiring, &mut self.own, &mut self.crowd] {
            lane.clear();
        }
        self.expiring_ends.clear();
        (self.crowd_room, self.crowd_events) = (0, 0);
    }

    pub fn put_own(&mut self, own: &Own) -> bool {
        fit(&mut self.own, &mut self.room, |lane| own.put(self.tick, lane))
    }

    #[inline]
    pub fn put_motion(&mut self, record: &Packed, handle: Handle, generation: bool) -> bool {
        fit(&mut self.motion, &mut self.room, |lane| record.write(handle, generation, lane))
    }

    pub fn put_leave(&mut self, leave: Leave) -> bool {
        fit(&mut self.motion, &mut self.room, |lane| leave.write(lane))
    }

    pub fn put_expiring(&mut self, event: &TickEvent, from: Option<Emitter>) -> bool {
        let (age, event) = (self.tick.since(event.tick), &event.event.event);
        let (write, before) =
            (|lane: &mut Vec<u8>| put_expiring(age, from, event, lane), self.crowd_room);
        let fits = before > 0 && fit(&mut self.expiring, &mut self.crowd_room, write)
            || fit(&mut self.expiring, &mut self.room, write);
        self.crowd_events += before - self.crowd_room;
        self.expiring_ends.extend(fits.then_some(self.expiring.len()));
        fits
    }

    /// Puts up to `most` more bytes of a stream in the frame.
    pub fn put_stream(&mut self, stream: &mut ReliableLane, most: usize) {
        self.room -= stream.frame(most.min(self.room));
    }

    /// The frame, unless it has nothing to say and is not `needed` anyway.
    pub fn finish(
        &mut self,
        advance: u64,
        streams: [&mut ReliableLane; 2],
        chunks: Option<&mut ReliableLane>,
        needed: bool,
    ) -> Option<&[u8]> {
        let starts = std::iter::once(&0).chain(&self.expiring_ends);
        let expiring =
            starts.zip(&self.expiring_ends).map(|(&start, &end)| &self.expiring[start..end]);
        let frame = ClientFrame {
            advance,
            motion: &self.motion,
            reliable: streams[0].piece(),
            expiring: expiring.collect(),
            own: &self.own,
            personal: streams[1].piece(),
            crowd: &self.crowd,
            chunks: chunks.as_ref().map_or(&[], |it| it.piece()),
        };
        let worth_sending = needed || frame != ClientFrame { advance, ..ClientFrame::default() };
        self.message.clear();
        frame.put(&mut self.message);
        for stream in streams.into_iter().chain(chunks).filter(|stream| stream.framed > 0) {
            stream.bytes.drain(..std::mem::take(&mut stream.framed));
            if stream.bytes.is_empty() {
                stream.bytes.shrink_to(IDLE_STREAM_BYTES);
            }
        }
        worth_sending.then_some(&self.message)
    }
}
