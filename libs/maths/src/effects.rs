//! What acts on a body for a time: a dash, and changes to its speed.

use glam::IVec2;
use serde::{Deserialize, Serialize};

use crate::geometry::scale;

/// The most speed effects that a body can have at once.
pub const MAX_SPEED_EFFECTS: usize = 16;
/// The most that one of them makes of a speed.
pub const MAX_PERCENT: i32 = 1_000;

/// A change to a body's walking speed. All of a body's multiply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SpeedEffect {
    /// A hash of its name. An effect replaces one with the same key.
    pub key: u32,
    /// 100 changes nothing, and 0 roots the body.
    pub percent: i32,
    /// The first tick on which it no longer applies.
    pub until: u64,
}

/// What acts on a body for a time.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Effects {
    /// A dash's velocity, and the first tick on which it no longer applies.
    pub dash: Option<(IVec2, u64)>,
    /// Oldest first.
    pub speeds: Vec<SpeedEffect>,
}

/// What most bodies have.
pub static NO_EFFECTS: Effects = Effects { dash: None, speeds: Vec::new() };

impl Effects {
    fn percents(&self, tick: u64) -> impl Iterator<Item = i32> {
        self.speeds.iter().filter(move |it| tick < it.until).map(|it| it.percent)
    }

    /// What they make of a walking speed on `tick`, up to `most`.
    #[inline]
    pub fn speed(&self, speed: i32, tick: u64, most: i32) -> i32 {
        let apply = |speed, percent: i32| scale(speed, percent.into(), 100).min(most.into());
        self.percents(tick).fold(speed.into(), apply) as i32
    }

    /// Whether one of them holds the body in place on `tick`.
    pub fn is_rooted(&self, tick: u64) -> bool {
        self.percents(tick).any(|percent| percent == 0)
    }

    /// The velocity of a dash on `tick`.
    #[inline]
    pub fn dash_at(&self, tick: u64) -> Option<IVec2> {
        self.dash.filter(|&(_, until)| tick < until).map(|it| it.0)
    }

    /// Those that apply on `tick` or later.
    #[must_use]
    pub fn left_at(&self, tick: u64) -> Effects {
        let speeds = self.speeds.iter().copied().filter(|it| tick < it.until).collect();
        Effects { dash: self.dash.filter(|&(_, until)| tick < until), speeds }
    }

    /// Adds a speed effect on `tick`. A root ends a dash. Returns false if the body has as many others as it can.
    pub fn add(&mut self, effect: SpeedEffect, tick: u64) -> bool {
        self.speeds.retain(|it| tick < it.until && it.key != effect.key);
        let has_room = self.speeds.len() < MAX_SPEED_EFFECTS;
        self.speeds.extend(has_room.then_some(effect));
        self.dash.take_if(|_| has_room && effect.percent == 0);
        has_room
    }
}
