//! Abilities, and the effects that they and the game leave on a body for a time. The server and a client's
//! prediction start them with the same function, which has a twin in the JavaScript SDK.

use glam::IVec2;
use serde::{Deserialize, Serialize};

use crate::controller::{ControllerState, Intent, MAX_SPEED, Movement, StepContext};
use crate::geometry::{heading, length, scale, scale_vector};

/// The most speed effects that a body can have at once.
pub const MAX_SPEED_EFFECTS: usize = 16;
/// The most that one of them makes of a speed.
pub const MAX_PERCENT: i32 = 1_000;
/// The longest blink, in millimetres.
pub const MAX_BLINK: i32 = 64_000;

/// What an ability does to a body, in millimetres and ticks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Move {
    /// It goes at this speed, in the direction that it held or else faced, whatever it holds meanwhile.
    Dash { speed: i32, ticks: u64 },
    /// It is at once this far along that direction, or as far as walls let it slide.
    Blink { distance: i32 },
    /// In the air, it jumps again with this upward speed, once before it lands.
    AirJump { speed: i32 },
    /// It gets a [`SpeedEffect`].
    Speed { key: u32, percent: i32, ticks: u64 },
}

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

    /// What they make of a walking speed on `tick`.
    #[inline]
    pub fn speed(&self, speed: i32, tick: u64) -> i32 {
        let apply = |speed, percent: i32| scale(speed, percent.into(), 100).min(MAX_SPEED.into());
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

impl Move {
    /// Whether its numbers are within what a server sends.
    pub fn is_in_range(self) -> bool {
        let lasts = |ticks: u64| ticks <= u32::MAX.into();
        match self {
            Move::Dash { speed, ticks } => (0..=MAX_SPEED).contains(&speed) && lasts(ticks),
            Move::Blink { distance } => (0..=MAX_BLINK).contains(&distance),
            Move::AirJump { speed } => (0..=MAX_SPEED).contains(&speed),
            Move::Speed { percent, ticks, .. } => {
                (0..=MAX_PERCENT).contains(&percent) && lasts(ticks)
            }
        }
    }

    /// Whether it takes a body elsewhere. A client then starts it without waiting for its tick to end.
    pub fn is_sudden(self) -> bool {
        matches!(self, Move::Dash { .. } | Move::Blink { .. })
    }

    /// Starts it, before the body's step on this tick. The error says why it cannot, and nothing has then changed.
    pub fn start(
        self,
        (body, effects): (&mut ControllerState, &mut Effects),
        intent: Intent,
        movement: &Movement,
        StepContext { terrain, tick, .. }: StepContext<'_>,
    ) -> Result<(), &'static str> {
        let way =
            if intent.direction == IVec2::ZERO { heading(intent.facing) } else { intent.direction };
        // Widened, since a short direction's length is too coarse to divide by.
        let way = way.as_i64vec2() * 1024;
        let along = |distance: i32| scale_vector(way, distance.into(), length(way)).as_ivec2();
        match self {
            Move::Speed { key, percent, ticks } => {
                if !effects.add(SpeedEffect { key, percent, until: tick + ticks }, tick) {
                    return Err("too many effects are on you");
                }
            }
            _ if movement.speed == 0 || effects.is_rooted(tick) => return Err("you cannot move"),
            Move::Dash { speed, ticks } => effects.dash = Some((along(speed), tick + ticks)),
            Move::Blink { distance } => {
                let end = terrain.slide(body.position.truncate(), along(distance), movement.radius);
                body.position = end.extend(body.position.z);
            }
            Move::AirJump { .. } if body.position.z == 0 || body.has_air_jumped => {
                return Err("that works once in each jump");
            }
            Move::AirJump { speed } => (body.rise, body.has_air_jumped) = (speed, true),
        }
        Ok(())
    }
}
