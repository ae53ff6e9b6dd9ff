//! Consecutive lockstep frames, and their encoding. Only the events in them are held or sent, so an empty
//! frame takes no space.

use super::Seat;
use crate::Raw;
use crate::pack::{self, Elements, PackError};

/// Something that happens in a frame.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FrameEvent {
    /// A player's input.
    Input(Seat, Raw),
    /// A player has gone for good.
    Left(Seat),
    /// The referee's input.
    Planted(Raw),
}

/// Some consecutive frames.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FrameRun {
    /// How many.
    pub frames: u32,
    /// What happens, in order, each with its frame: 1 is the first of the run.
    pub events: Vec<(u32, FrameEvent)>,
}

impl FrameRun {
    /// Adds a frame at the end.
    pub fn push(&mut self, events: impl IntoIterator<Item = FrameEvent>) {
        self.frames += 1;
        self.events.extend(events.into_iter().map(|event| (self.frames, event)));
    }

    /// What happens after frame `after`, up to and including frame `through`.
    pub fn between(&self, after: u32, through: u32) -> &[(u32, FrameEvent)] {
        let place = |frame| self.events.partition_point(|&(at, _)| at <= frame);
        &self.events[place(after)..place(through.max(after))]
    }

    /// What happens in one frame.
    pub fn at(&self, frame: u32) -> impl Iterator<Item = &FrameEvent> + Clone {
        self.between(frame - 1, frame).iter().map(|(_, event)| event)
    }

    /// Drops the frames after this one.
    pub fn truncate(&mut self, frames: u32) {
        self.events.truncate(self.between(0, frames).len());
        self.frames = self.frames.min(frames);
    }

    /// The message that brings a client from frame `after` to the end of this run.
    pub fn message(&self, after: u32) -> Vec<u8> {
        let (events, mut out) = (self.between(after, self.frames), Vec::with_capacity(32));
        pack::put_array(&mut out, 2 + 3 * events.len());
        pack::put(&mut out, super::MARK);
        pack::put(&mut out, &(self.frames - after));
        let mut previous = after;
        for (frame, event) in events {
            let (seat, input) = match event {
                FrameEvent::Input(seat, input) => (Some(seat), input.bytes()),
                FrameEvent::Left(seat) => (Some(seat), &[pack::NIL][..]),
                FrameEvent::Planted(input) => (None, input.bytes()),
            };
            pack::put(&mut out, &(frame - std::mem::replace(&mut previous, *frame)));
            pack::put(&mut out, &seat);
            out.extend_from_slice(input);
        }
        out
    }

    /// Reads what follows the number of frames in a [`FrameRun::message`].
    pub(super) fn take(frames: u32, mut parts: Elements<'_>) -> Result<FrameRun, PackError> {
        let (mut run, mut frame) = (FrameRun { frames, events: Vec::new() }, 0u32);
        while !parts.is_empty() {
            frame = frame.saturating_add(parts.take("gap")?);
            if !(1..=frames).contains(&frame) {
                return Err(PackError::Shape(format!("frame {frame} is not in a run of {frames}")));
            }
            let event = match (parts.take("seat")?, parts.raw()?) {
                (Some(seat), [pack::NIL]) => FrameEvent::Left(seat),
                (Some(seat), input) => FrameEvent::Input(seat, Raw::new(input)),
                (None, input) => FrameEvent::Planted(Raw::new(input)),
            };
            run.events.push((frame, event));
        }
        Ok(run)
    }
}
