//! A flight recorder that keeps everything in memory.

use zonecast_protocol::recorded::{Header, Keyframe, RecordedFrame, RecordedTick};
use zonecast_world::recording::{self, Difference, Replay};
use zonecast_world::{Kinds, Rules, World};

/// What one or more runs of a world have recorded.
#[derive(Default)]
pub struct Recordings {
    /// What would be one file each: a keyframe, and the ticks that follow it.
    pub files: Vec<(Header, Keyframe, Vec<RecordedFrame>)>,
    /// The running world's header, and how many ticks there are between its keyframes.
    current: Option<(Header, u64)>,
    /// Whether ticks have been skipped since the last keyframe.
    has_gap: bool,
}

impl Recordings {
    /// Starts recording a world that has yet to tick.
    pub fn start(&mut self, rules: &Rules, world: &mut World, keyframe_ticks: u64) {
        self.current = Some((recording::header(rules, world.meta().epoch, 0), keyframe_ticks));
        world.record(true);
    }

    /// Keeps the tick that `world` has just run, if it is being recorded.
    pub fn add_tick(&mut self, world: &mut World) {
        let Some((header, keyframe_ticks)) = &self.current else { return };
        let RecordedTick { keyframe, frame } = world.take_recorded_tick().expect("it is recorded");
        self.has_gap &= keyframe.is_none();
        self.files.extend(keyframe.map(|encode| (header.clone(), encode(), Vec::new())));
        let (_, keyframe, frames) = self.files.last_mut().expect("the first tick has a keyframe");
        self.has_gap |= frames.last().map_or(keyframe.tick, |last| last.tick) + 1 != frame.tick;
        world.record(frame.tick.0.is_multiple_of(*keyframe_ticks) || self.has_gap);
        frames.extend((!self.has_gap).then_some(frame));
    }

    /// Runs each file again from its keyframe. Returns how many ticks that was, or else the first
    /// difference, with the index of its file.
    pub fn verify(&self, game: &str, kinds: &Kinds) -> Result<usize, (usize, Difference)> {
        for (index, (header, keyframe, frames)) in self.files.iter().enumerate() {
            let replay = Replay::new(game, kinds.clone(), header, keyframe);
            let mut replay = replay.expect("this build recorded it");
            for frame in frames {
                replay.tick(frame).expect("this build recorded it").map_err(|it| (index, it))?;
            }
        }
        Ok(self.files.iter().map(|(_, _, frames)| frames.len()).sum())
    }
}
