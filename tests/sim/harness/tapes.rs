//! A flight recorder that keeps everything in memory.

use zonecast_protocol::recorded::{Frame, Header, Keyframe, Tape};
use zonecast_world::Kinds;
use zonecast_world::recording::{Difference, Replay};

#[derive(Default)]
pub struct Tapes {
    /// Of the world that is running.
    pub header: Option<Header>,
    pub reels: Vec<(Header, Keyframe, Vec<Frame>)>,
}

impl Tapes {
    pub fn add(&mut self, Tape { keyframe, frame }: Tape) {
        let header = self.header.as_ref().unwrap();
        self.reels.extend(keyframe.map(|encode| (header.clone(), encode(), Vec::new())));
        self.reels.last_mut().unwrap().2.push(frame);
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
