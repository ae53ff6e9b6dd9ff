//! A flight recorder that keeps everything in memory.

use zonecast_protocol::recorded::{Frame, Header, Keyframe, RecordedTick};
use zonecast_world::Kinds;
use zonecast_world::recording::{Difference, Replay};

#[derive(Default)]
pub struct Tapes {
    /// Of the world that is running.
    pub header: Option<Header>,
    pub reels: Vec<(Header, Keyframe, Vec<Frame>)>,
    /// Ticks have been left out since the last keyframe.
    pub has_gap: bool,
}

impl Tapes {
    pub fn add(&mut self, RecordedTick { keyframe, frame }: RecordedTick) {
        let header = self.header.as_ref().unwrap();
        self.has_gap &= keyframe.is_none();
        self.reels.extend(keyframe.map(|encode| (header.clone(), encode(), Vec::new())));
        let (_, keyframe, frames) = self.reels.last_mut().unwrap();
        self.has_gap |= frames.last().map_or(keyframe.tick, |last| last.tick) + 1 != frame.tick;
        frames.extend((!self.has_gap).then_some(frame));
    }

    /// Runs each reel again from its keyframe, and returns how many ticks that was.
    pub fn verify(&self, kinds: fn() -> Kinds) -> Result<usize, Difference> {
        for (header, keyframe, frames) in &self.reels {
            let mut replay = Replay::new("test", kinds(), header, keyframe).unwrap();
            frames.iter().try_for_each(|frame| replay.tick(frame).unwrap().map(drop))?;
        }
        Ok(self.reels.iter().map(|(_, _, frames)| frames.len()).sum())
    }
}
